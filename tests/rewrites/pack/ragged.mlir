// M, N and K are all ragged. The weight's pack is folded, so only the input's is left.
// passes: --pack-matmuls="tiles=4,4,2"
// expect: linalg.matmul=0 linalg.mmt4d=1 linalg.pack=1 tensor.pad=0
// CHECK: linalg.pack %a padding_value
// CHECK: linalg.mmt4d
// CHECK: linalg.unpack
func.func @main(%a: tensor<5x7xf32>) -> tensor<5x6xf32> {
  %w = arith.constant dense<[[0.0, 0.0, 2.0, 4.0, -4.0, -3.0], [3.0, 4.0, -2.0, -2.0, 3.0, -1.0], [-2.0, 3.0, -2.0, -1.0, 1.0, 0.0], [-4.0, -4.0, 3.0, 2.0, 3.0, 0.0], [3.0, -2.0, 0.0, 3.0, -3.0, -2.0], [-3.0, 0.0, 4.0, -3.0, -1.0, -1.0], [4.0, -3.0, 0.0, -2.0, -4.0, 2.0]]> : tensor<7x6xf32>
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<5x6xf32>
  %c = linalg.fill ins(%zero : f32) outs(%e : tensor<5x6xf32>) -> tensor<5x6xf32>
  %r = linalg.matmul ins(%a, %w : tensor<5x7xf32>, tensor<7x6xf32>) outs(%c : tensor<5x6xf32>) -> tensor<5x6xf32>
  return %r : tensor<5x6xf32>
}
