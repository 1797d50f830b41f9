// Unit dimensions indexed by 0 move across a dynamic one.
// passes: --erase-trivial-generics
// expect: linalg.generic=0 tensor.collapse_shape=1 tensor.expand_shape=1
// inputs: 1x4x3 4x1x3x1
func.func @main(%a: tensor<1x?x3xi32>, %b: tensor<?x1x3x1xi32>) -> tensor<?x1x3x1xi32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (0, i, j)>, affine_map<(i, j) -> (i, 0, j, 0)>], iterator_types = ["parallel", "parallel"]}
      ins(%a : tensor<1x?x3xi32>) outs(%b : tensor<?x1x3x1xi32>) {
  ^bb0(%x: i32, %o: i32):
    linalg.yield %x : i32
  } -> tensor<?x1x3x1xi32>
  return %r : tensor<?x1x3x1xi32>
}
