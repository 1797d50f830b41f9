// The matmul reads %x through a reshape and the residual reads it as it is: one pad serves both.
// passes: --pad-to-multiple=4
// expect: tensor.pad=1 tensor.extract_slice=1
func.func @main(%x: tensor<1x3x4xf32>, %w: tensor<4x4xf32>) -> tensor<3x4xf32> {
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<3x4xf32>
  %init = linalg.fill ins(%zero : f32) outs(%e : tensor<3x4xf32>) -> tensor<3x4xf32>
  %flat = tensor.collapse_shape %x [[0, 1], [2]] : tensor<1x3x4xf32> into tensor<3x4xf32>
  %h = linalg.matmul ins(%flat, %w : tensor<3x4xf32>, tensor<4x4xf32>) outs(%init : tensor<3x4xf32>) -> tensor<3x4xf32>
  %deep = tensor.expand_shape %h [[0, 1], [2]] output_shape [1, 3, 4] : tensor<3x4xf32> into tensor<1x3x4xf32>
  %sum = arith.addf %deep, %x : tensor<1x3x4xf32>
  %next = tensor.collapse_shape %sum [[0, 1], [2]] : tensor<1x3x4xf32> into tensor<3x4xf32>
  %r = linalg.matmul ins(%next, %w : tensor<3x4xf32>, tensor<4x4xf32>) outs(%init : tensor<3x4xf32>) -> tensor<3x4xf32>
  return %r : tensor<3x4xf32>
}
