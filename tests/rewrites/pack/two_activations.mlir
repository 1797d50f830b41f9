// Attention multiplies two activations, a pair per head.
// passes: --pack-matmuls="tiles=4,4,1"
// expect: linalg.batch_matmul=0 linalg.batch_mmt4d=1
// CHECK-COUNT-2: linalg.pack
// CHECK: linalg.batch_mmt4d
func.func @main(%q: tensor<2x5x3xf32>, %k: tensor<2x3x5xf32>) -> tensor<2x5x5xf32> {
  %zero = arith.constant 0.0 : f32
  %e0 = tensor.empty() : tensor<2x5x5xf32>
  %c0 = linalg.fill ins(%zero : f32) outs(%e0 : tensor<2x5x5xf32>) -> tensor<2x5x5xf32>
  %r = linalg.batch_matmul ins(%q, %k : tensor<2x5x3xf32>, tensor<2x3x5xf32>) outs(%c0 : tensor<2x5x5xf32>) -> tensor<2x5x5xf32>
  return %r : tensor<2x5x5xf32>
}
