// The reciprocal turns the zeros of each border into infinities. The second product pads its K and
// the third sums over the rows, so each must read a fresh border.
// passes: --pack-matmuls="tiles=4,4,2"
// expect: linalg.mmt4d=3
// inputs: _@1:3 _@1:3
func.func @main(%a: tensor<5x5xf32>, %b: tensor<5x5xf32>) -> (tensor<5x5xf32>, tensor<5x5xf32>) {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %p_e = tensor.empty() : tensor<5x5xf32>
  %p_z = linalg.fill ins(%zero : f32) outs(%p_e : tensor<5x5xf32>) -> tensor<5x5xf32>
  %p = linalg.matmul ins(%a, %b : tensor<5x5xf32>, tensor<5x5xf32>) outs(%p_z : tensor<5x5xf32>) -> tensor<5x5xf32>
  %h = linalg.generic {indexing_maps = [affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (m, n)>], iterator_types = ["parallel", "parallel"]} ins(%p : tensor<5x5xf32>) outs(%p_e : tensor<5x5xf32>) {
  ^bb0(%x: f32, %o: f32):
    %r = arith.divf %one, %x : f32
    linalg.yield %r : f32
  } -> tensor<5x5xf32>
  %q_e = tensor.empty() : tensor<5x5xf32>
  %q_z = linalg.fill ins(%zero : f32) outs(%q_e : tensor<5x5xf32>) -> tensor<5x5xf32>
  %q = linalg.matmul ins(%h, %b : tensor<5x5xf32>, tensor<5x5xf32>) outs(%q_z : tensor<5x5xf32>) -> tensor<5x5xf32>
  %s_e = tensor.empty() : tensor<5x5xf32>
  %s_z = linalg.fill ins(%zero : f32) outs(%s_e : tensor<5x5xf32>) -> tensor<5x5xf32>
  %s = linalg.matmul ins(%a, %h : tensor<5x5xf32>, tensor<5x5xf32>) outs(%s_z : tensor<5x5xf32>) -> tensor<5x5xf32>
  return %q, %s : tensor<5x5xf32>, tensor<5x5xf32>
}
