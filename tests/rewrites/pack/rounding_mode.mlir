// linalg.mmt4d rounds to nearest, and this sum does not.
// passes: --pack-matmuls="tiles=4,4,1"
// expect: linalg.mmt4d=0
// inputs: none
// remark: roundingmode
func.func @main(%a: tensor<3x5xf32>, %b: tensor<6x3xf32>, %c: tensor<5x6xf32>) -> tensor<5x6xf32> {
  %p = linalg.generic {indexing_maps = [affine_map<(k, n, m) -> (k, m)>, affine_map<(k, n, m) -> (n, k)>, affine_map<(k, n, m) -> (m, n)>], iterator_types = ["reduction", "parallel", "parallel"]} ins(%a, %b : tensor<3x5xf32>, tensor<6x3xf32>) outs(%c : tensor<5x6xf32>) {
  ^bb0(%x: f32, %y: f32, %o: f32):
    %t = arith.mulf %y, %x : f32
    %s = arith.addf %o, %t downward : f32
    linalg.yield %s : f32
  } -> tensor<5x6xf32>
  return %p : tensor<5x6xf32>
}
