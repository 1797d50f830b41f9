// Two matmuls of one input share its pad, and their sum is cut back once.
// passes: --pad-to-multiple=4
// expect: tensor.pad=1 tensor.extract_slice=1
// CHECK: arith.addf {{.*}} : tensor<4x4xf32>
func.func @main(%x: tensor<2x3xf32>) -> tensor<2x2xf32> {
  %w = arith.constant dense<[[2.0, 0.0], [-2.0, 3.0], [1.0, -1.0]]> : tensor<3x2xf32>
  %zero = arith.constant 0.0 : f32
  %p_empty = tensor.empty() : tensor<2x2xf32>
  %p_init = linalg.fill ins(%zero : f32) outs(%p_empty : tensor<2x2xf32>) -> tensor<2x2xf32>
  %p = linalg.matmul ins(%x, %w : tensor<2x3xf32>, tensor<3x2xf32>) outs(%p_init : tensor<2x2xf32>) -> tensor<2x2xf32>
  %q_empty = tensor.empty() : tensor<2x2xf32>
  %q_init = linalg.fill ins(%zero : f32) outs(%q_empty : tensor<2x2xf32>) -> tensor<2x2xf32>
  %q = linalg.matmul ins(%x, %w : tensor<2x3xf32>, tensor<3x2xf32>) outs(%q_init : tensor<2x2xf32>) -> tensor<2x2xf32>
  %y = arith.addf %p, %q : tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}
