// Values that are given are checked, and then used.
// passes: --pad-ops="dims=2 multiples=4 values=-2,0,7"
// expect: tensor.pad=2
// inputs: [-0.0] [1] [-0.0]
// CHECK: arith.constant -2.0
func.func @main(%a: tensor<1x3xf32>, %b: tensor<3x1xf32>, %c: tensor<1x1xf32>) -> (tensor<1x1xf32>) {
  %r = linalg.matmul ins(%a, %b : tensor<1x3xf32>, tensor<3x1xf32>) outs(%c : tensor<1x1xf32>) -> tensor<1x1xf32>
  return %r : tensor<1x1xf32>
}
