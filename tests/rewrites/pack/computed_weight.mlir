// What computes a weight is folded with its pack. Other constant ops are left as they are.
// passes: --pack-matmuls="tiles=4,4,1"
// expect: linalg.pack=1 arith.negf=0 linalg.transpose=1
func.func @main(%a: tensor<5x3xf32>) -> (tensor<5x6xf32>, tensor<6x3xf32>) {
  %zero = arith.constant 0.0 : f32
  %v = arith.constant dense<[[-4.0, -1.0, 2.0, -4.0, -1.0, 2.0], [3.0, -3.0, 0.0, 3.0, -3.0, 0.0], [1.0, 4.0, -2.0, 1.0, 4.0, -2.0]]> : tensor<3x6xf32>
  %e = tensor.empty() : tensor<3x6xf32>
  %w = linalg.generic {indexing_maps = [affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (m, n)>], iterator_types = ["parallel", "parallel"]} ins(%v : tensor<3x6xf32>) outs(%e : tensor<3x6xf32>) {
  ^bb0(%x: f32, %o: f32):
    %r = arith.negf %x : f32
    linalg.yield %r : f32
  } -> tensor<3x6xf32>
  %p_e = tensor.empty() : tensor<5x6xf32>
  %p_z = linalg.fill ins(%zero : f32) outs(%p_e : tensor<5x6xf32>) -> tensor<5x6xf32>
  %p = linalg.matmul ins(%a, %w : tensor<5x3xf32>, tensor<3x6xf32>) outs(%p_z : tensor<5x6xf32>) -> tensor<5x6xf32>
  %f = tensor.empty() : tensor<6x3xf32>
  %other = linalg.transpose ins(%v : tensor<3x6xf32>) outs(%f : tensor<6x3xf32>) permutation = [1, 0]
  return %p, %other : tensor<5x6xf32>, tensor<6x3xf32>
}
