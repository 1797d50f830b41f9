// The pad rises through the cast, and the weight is stored padded and still in f16.
// passes: --pad-to-multiple=4
// expect: tensor.pad=1
// CHECK: arith.constant dense<{{.*}}> : tensor<4x4xf16>
func.func @main(%x: tensor<4x3xf32>) -> tensor<4x2xf32> {
  %zero = arith.constant 0.0 : f32
  %half = arith.constant dense<[[2.0, 0.0], [-2.0, 3.0], [1.0, -1.0]]> : tensor<3x2xf16>
  %w = arith.extf %half : tensor<3x2xf16> to tensor<3x2xf32>
  %y_empty = tensor.empty() : tensor<4x2xf32>
  %y_init = linalg.fill ins(%zero : f32) outs(%y_empty : tensor<4x2xf32>) -> tensor<4x2xf32>
  %y = linalg.matmul ins(%x, %w : tensor<4x3xf32>, tensor<3x2xf32>) outs(%y_init : tensor<4x2xf32>) -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}
