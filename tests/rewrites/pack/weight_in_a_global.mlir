// A private global goes with its last load, so the weight is stored once.
// passes: --pack-matmuls="tiles=4,4,1"
// expect: util.global=0 linalg.pack=1
util.global private @v = dense<[[-4.0, -1.0, 2.0, -4.0, -1.0, 2.0], [3.0, -3.0, 0.0, 3.0, -3.0, 0.0], [1.0, 4.0, -2.0, 1.0, 4.0, -2.0]]> : tensor<3x6xf32>
func.func @main(%a: tensor<5x3xf32>) -> tensor<5x6xf32> {
  %zero = arith.constant 0.0 : f32
  %v = util.global.load @v : tensor<3x6xf32>
  %p_e = tensor.empty() : tensor<5x6xf32>
  %p_z = linalg.fill ins(%zero : f32) outs(%p_e : tensor<5x6xf32>) -> tensor<5x6xf32>
  %p = linalg.matmul ins(%a, %v : tensor<5x3xf32>, tensor<3x6xf32>) outs(%p_z : tensor<5x6xf32>) -> tensor<5x6xf32>
  return %p : tensor<5x6xf32>
}
