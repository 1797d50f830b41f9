// Neither the named producer nor the named consumer becomes a generic.
// passes: --convert-elementwise-to-linalg --linalg-fuse-elementwise-ops
// expect: linalg.generic=1 linalg.matmul=1 linalg.transpose=1
func.func @main(%a: tensor<3x3xi32>) -> tensor<3x3xi32> {
  %t = linalg.transpose ins(%a : tensor<3x3xi32>) outs(%a : tensor<3x3xi32>) permutation = [1, 0]
  %p = arith.muli %t, %a : tensor<3x3xi32>
  %r = linalg.matmul ins(%p, %a : tensor<3x3xi32>, tensor<3x3xi32>) outs(%a : tensor<3x3xi32>) -> tensor<3x3xi32>
  return %r : tensor<3x3xi32>
}
