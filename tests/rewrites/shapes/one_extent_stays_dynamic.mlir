// Only the length is given. The batch stays dynamic, and the op that needs it stays too.
// passes: --set-input-shapes=?x4
// expect: tensor.dim=1
// inputs: 3x4
// CHECK: func.func @main(%{{.*}}: tensor<?x4xf32>) -> tensor<4x?xf32>
func.func @main(%a: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %a, %c0 : tensor<?x?xf32>
  %n = tensor.dim %a, %c1 : tensor<?x?xf32>
  %e = tensor.empty(%n, %m) : tensor<?x?xf32>
  %t = linalg.transpose ins(%a : tensor<?x?xf32>) outs(%e : tensor<?x?xf32>) permutation = [1, 0]
  return %t : tensor<?x?xf32>
}
