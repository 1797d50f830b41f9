// Blocks of 2x4 positions tile the result, so the im2col copy is written packed.
// passes: --pack-matmuls="tiles=8,8,1"
// expect: linalg.pack=0 linalg.mmt4d=1
// CHECK: linalg.generic {{.*}} ins(%image : {{.*}}) outs({{.*}} : tensor<2x1x2x2x2x4xf32>)
func.func @main(%image: tensor<1x1x5x5xf32>) -> tensor<1x2x4x4xf32> {
  %zero = arith.constant 0.0 : f32
  %w = arith.constant dense<[[[[1.0, 2.0], [3.0, 4.0]]], [[[5.0, 6.0], [7.0, 8.0]]]]> : tensor<2x1x2x2xf32>
  %e = tensor.empty() : tensor<1x2x4x4xf32>
  %c = linalg.fill ins(%zero : f32) outs(%e : tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32>
  %r = linalg.conv_2d_nchw_fchw ins(%image, %w : tensor<1x1x5x5xf32>, tensor<2x1x2x2xf32>) outs(%c : tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32>
  return %r : tensor<1x2x4x4xf32>
}
