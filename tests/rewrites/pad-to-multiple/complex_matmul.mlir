// No complex product of zeros is -0.0 in both parts, but a sum that starts at +0.0 needs none.
// passes: --pad-to-multiple=4
// CHECK: linalg.matmul ins({{.*}} : tensor<4x4xcomplex<f32>>, tensor<4x4xcomplex<f32>>)
func.func @main(%a: tensor<2x3xcomplex<f32>>, %b: tensor<3x2xcomplex<f32>>) -> tensor<2x2xcomplex<f32>> {
  %zero = complex.constant [0.0 : f32, 0.0 : f32] : complex<f32>
  %e = tensor.empty() : tensor<2x2xcomplex<f32>>
  %init = linalg.fill ins(%zero : complex<f32>) outs(%e : tensor<2x2xcomplex<f32>>) -> tensor<2x2xcomplex<f32>>
  %r = linalg.matmul ins(%a, %b : tensor<2x3xcomplex<f32>>, tensor<3x2xcomplex<f32>>) outs(%init : tensor<2x2xcomplex<f32>>) -> tensor<2x2xcomplex<f32>>
  return %r : tensor<2x2xcomplex<f32>>
}
