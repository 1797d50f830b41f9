// Poison, and a zero of either sign, have no bits to store.
// passes: --fold-constants
// expect: arith.shli=1 arith.addi=1 arith.fptosi=1 arith.maxnumf=1
// remark: poison
// remark: either zero
func.func @main() -> (tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xf32>) {
  %c = arith.constant dense<[1, 2, 3, 2147483647]> : tensor<4xi32>
  %f = arith.constant dense<[1.0, -0.0, 3.0e10, 4.0]> : tensor<4xf32>
  %z = arith.constant dense<0.0> : tensor<4xf32>
  %r = arith.shli %c, %c : tensor<4xi32>
  %s = arith.addi %c, %c overflow<nsw> : tensor<4xi32>
  %t = arith.fptosi %f : tensor<4xf32> to tensor<4xi32>
  %u = arith.maxnumf %f, %z : tensor<4xf32>
  return %r, %s, %t, %u : tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xf32>
}
