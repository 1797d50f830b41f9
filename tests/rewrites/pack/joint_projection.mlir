// A slice that takes every row stays packed. One that leaves rows out does not.
// passes: --pack-matmuls="tiles=4,4,1"
// expect: linalg.mmt4d=2 linalg.pack=1
// CHECK: tensor.extract_slice {{.*}}[0, 3, 0] [2, 3, 4] [1, 1, 1]
// CHECK: tensor.extract_slice {{.*}}[1, 0] [4, 6] [1, 1]
func.func @main(%a: tensor<5x3xf32>) -> (tensor<5x6xf32>, tensor<4x6xf32>) {
  %zero = arith.constant 0.0 : f32
  %v = arith.constant dense<[[-4.0, -1.0, 2.0, -4.0, -1.0, 2.0], [3.0, -3.0, 0.0, 3.0, -3.0, 0.0], [1.0, 4.0, -2.0, 1.0, 4.0, -2.0]]> : tensor<3x6xf32>
  %w = arith.constant dense<[[-4.0, -1.0, 2.0, -4.0, -1.0, 2.0], [3.0, -3.0, 0.0, 3.0, -3.0, 0.0], [1.0, 4.0, -2.0, 1.0, 4.0, -2.0]]> : tensor<3x6xf32>
  %p_e = tensor.empty() : tensor<5x6xf32>
  %p_z = linalg.fill ins(%zero : f32) outs(%p_e : tensor<5x6xf32>) -> tensor<5x6xf32>
  %p = linalg.matmul ins(%a, %v : tensor<5x3xf32>, tensor<3x6xf32>) outs(%p_z : tensor<5x6xf32>) -> tensor<5x6xf32>
  %half = tensor.extract_slice %p[0, 3] [5, 3] [1, 1] : tensor<5x6xf32> to tensor<5x3xf32>
  %q_e = tensor.empty() : tensor<5x6xf32>
  %q_z = linalg.fill ins(%zero : f32) outs(%q_e : tensor<5x6xf32>) -> tensor<5x6xf32>
  %q = linalg.matmul ins(%half, %w : tensor<5x3xf32>, tensor<3x6xf32>) outs(%q_z : tensor<5x6xf32>) -> tensor<5x6xf32>
  %rest = tensor.extract_slice %p[1, 0] [4, 6] [1, 1] : tensor<5x6xf32> to tensor<4x6xf32>
  return %q, %rest : tensor<5x6xf32>, tensor<4x6xf32>
}
