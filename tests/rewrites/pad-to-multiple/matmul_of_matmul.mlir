// With no generic between two matmuls, the mask is an op of its own.
// passes: --pad-to-multiple=4
// expect: tensor.pad=1 tensor.extract_slice=1 linalg.generic=1
// CHECK: linalg.matmul
// CHECK: arith.select
// CHECK: linalg.matmul
func.func @main(%x: tensor<2x3xf32>) -> tensor<2x2xf32> {
  %w1 = arith.constant dense<[[2.0, 0.0, -2.0], [3.0, 1.0, -1.0], [-3.0, 2.0, 0.0]]> : tensor<3x3xf32>
  %w2 = arith.constant dense<[[2.0, 0.0], [-2.0, 3.0], [1.0, -1.0]]> : tensor<3x2xf32>
  %zero = arith.constant 0.0 : f32
  %h_empty = tensor.empty() : tensor<2x3xf32>
  %h_init = linalg.fill ins(%zero : f32) outs(%h_empty : tensor<2x3xf32>) -> tensor<2x3xf32>
  %h = linalg.matmul ins(%x, %w1 : tensor<2x3xf32>, tensor<3x3xf32>) outs(%h_init : tensor<2x3xf32>) -> tensor<2x3xf32>
  %y_empty = tensor.empty() : tensor<2x2xf32>
  %y_init = linalg.fill ins(%zero : f32) outs(%y_empty : tensor<2x2xf32>) -> tensor<2x2xf32>
  %y = linalg.matmul ins(%h, %w2 : tensor<2x3xf32>, tensor<3x2xf32>) outs(%y_init : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}
