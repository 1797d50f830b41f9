// Two Linear layers read one batch of inputs, which is flattened and packed once.
// passes: --pack-matmuls="tiles=4,4,1"
// expect: linalg.mmt4d=2 linalg.pack=3
#a = affine_map<(b, m, n, k) -> (b, m, k)>
#w = affine_map<(b, m, n, k) -> (n, k)>
#r = affine_map<(b, m, n, k) -> (b, m, n)>
func.func @main(%a: tensor<2x3x5xf32>, %v: tensor<6x5xf32>, %w: tensor<6x5xf32>) -> (tensor<2x3x6xf32>, tensor<2x3x6xf32>) {
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<2x3x6xf32>
  %c = linalg.fill ins(%zero : f32) outs(%e : tensor<2x3x6xf32>) -> tensor<2x3x6xf32>
  %p = linalg.contract indexing_maps = [#a, #w, #r] ins(%a, %v : tensor<2x3x5xf32>, tensor<6x5xf32>) outs(%c : tensor<2x3x6xf32>) -> tensor<2x3x6xf32>
  %q = linalg.contract indexing_maps = [#a, #w, #r] ins(%a, %w : tensor<2x3x5xf32>, tensor<6x5xf32>) outs(%c : tensor<2x3x6xf32>) -> tensor<2x3x6xf32>
  return %p, %q : tensor<2x3x6xf32>, tensor<2x3x6xf32>
}
