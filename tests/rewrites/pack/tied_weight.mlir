// The weight has another user, and its packed copy would be past the limit.
// passes: --pack-matmuls="tiles=4,4,1 max-growth=16"
// expect: linalg.matmul=0 linalg.mmt4d=1 linalg.pack=2
// remark: past the max-growth of 16 bytes
// CHECK: linalg.pack %v
func.func @main(%a: tensor<5x3xf32>) -> (tensor<5x6xf32>, tensor<3x6xf32>) {
  %zero = arith.constant 0.0 : f32
  %v = arith.constant dense<[[-4.0, -1.0, 2.0, -4.0, -1.0, 2.0], [3.0, -3.0, 0.0, 3.0, -3.0, 0.0], [1.0, 4.0, -2.0, 1.0, 4.0, -2.0]]> : tensor<3x6xf32>
  %p_e = tensor.empty() : tensor<5x6xf32>
  %p_z = linalg.fill ins(%zero : f32) outs(%p_e : tensor<5x6xf32>) -> tensor<5x6xf32>
  %p = linalg.matmul ins(%a, %v : tensor<5x3xf32>, tensor<3x6xf32>) outs(%p_z : tensor<5x6xf32>) -> tensor<5x6xf32>
  return %p, %v : tensor<5x6xf32>, tensor<3x6xf32>
}
