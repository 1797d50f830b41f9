// The generic permutes on its output side, and the pack has a border and an outer order of its own.
// passes: --canonicalize
// expect: linalg.generic=0 linalg.pack=1
// inputs: _@-50:50
func.func @main(%a: tensor<2x5x3xi32>) -> tensor<2x2x3x2x2xi32> {
  %v = arith.constant 99 : i32
  %e = tensor.empty() : tensor<5x3x2xi32>
  %t = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (j, k, i)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%a : tensor<2x5x3xi32>) outs(%e : tensor<5x3x2xi32>) {
  ^bb0(%x: i32, %o: i32):
    linalg.yield %x : i32
  } -> tensor<5x3x2xi32>
  %f = tensor.empty() : tensor<2x2x3x2x2xi32>
  %k = linalg.pack %t padding_value(%v : i32) outer_dims_perm = [1, 2, 0] inner_dims_pos = [1, 0] inner_tiles = [2, 2] into %f : tensor<5x3x2xi32> -> tensor<2x2x3x2x2xi32>
  return %k : tensor<2x2x3x2x2xi32>
}
