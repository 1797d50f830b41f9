// The batch loop is not padded.
// passes: --pad-to-multiple=4
// expect: tensor.pad=3
// inputs: [-0.0] [1] [-0.0]
// CHECK: linalg.batch_matmul ins({{.*}} : tensor<3x4x8xf32>, tensor<3x8x4xf32>)
func.func @main(%a: tensor<3x2x5xf32>, %b: tensor<3x5x3xf32>, %c: tensor<3x2x3xf32>) -> tensor<3x2x3xf32> {
  %r = linalg.batch_matmul ins(%a, %b : tensor<3x2x5xf32>, tensor<3x5x3xf32>) outs(%c : tensor<3x2x3xf32>) -> tensor<3x2x3xf32>
  return %r : tensor<3x2x3xf32>
}
