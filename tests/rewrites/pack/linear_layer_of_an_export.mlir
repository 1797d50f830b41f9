// A Linear layer as torch-mlir writes it: transpose, broadcast over the batch, batch_matmul.
// The weight is stored once, and the batch joins M.
// passes: --pack-matmuls="tiles=4,4,1"
// expect: linalg.batch_matmul=0 linalg.transpose=0 linalg.generic=0 linalg.mmt4d=1 linalg.pack=1
// CHECK: %[[W:.*]] = arith.constant {{.*}} : tensor<2x5x4x1xf32>
// CHECK: tensor.collapse_shape %a {{.*}} into tensor<6x5xf32>
// CHECK: linalg.mmt4d ins(%{{.*}}, %[[W]] :
func.func @main(%a: tensor<2x3x5xf32>) -> tensor<2x3x6xf32> {
  %w = arith.constant dense<[[3.0, -2.0, -4.0, -2.0, -1.0], [3.0, 0.0, -4.0, -1.0, 1.0], [3.0, 2.0, 4.0, -3.0, 3.0], [-4.0, 1.0, -2.0, -3.0, 1.0], [-2.0, 1.0, -2.0, -3.0, 2.0], [-1.0, 2.0, 2.0, 4.0, -1.0]]> : tensor<6x5xf32>
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<5x6xf32>
  %t = linalg.transpose ins(%w : tensor<6x5xf32>) outs(%e : tensor<5x6xf32>) permutation = [1, 0]
  %f = tensor.empty() : tensor<2x5x6xf32>
  %b = linalg.generic {indexing_maps = [affine_map<(b, k, n) -> (k, n)>, affine_map<(b, k, n) -> (b, k, n)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%t : tensor<5x6xf32>) outs(%f : tensor<2x5x6xf32>) {
  ^bb0(%x: f32, %o: f32):
    linalg.yield %x : f32
  } -> tensor<2x5x6xf32>
  %g = tensor.empty() : tensor<2x3x6xf32>
  %c = linalg.fill ins(%zero : f32) outs(%g : tensor<2x3x6xf32>) -> tensor<2x3x6xf32>
  %r = linalg.batch_matmul ins(%a, %b : tensor<2x3x5xf32>, tensor<2x5x6xf32>) outs(%c : tensor<2x3x6xf32>) -> tensor<2x3x6xf32>
  return %r : tensor<2x3x6xf32>
}
