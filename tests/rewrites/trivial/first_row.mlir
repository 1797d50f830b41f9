// Index 0 of a dynamic dimension may be one row of many.
// passes: --erase-trivial-generics
// expect: linalg.generic=1
// inputs: 2x3
// remark: more than unit dimensions
func.func @main(%a: tensor<?x3xi32>, %b: tensor<3xi32>) -> tensor<3xi32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (0, i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : tensor<?x3xi32>) outs(%b : tensor<3xi32>) {
  ^bb0(%x: i32, %o: i32):
    linalg.yield %x : i32
  } -> tensor<3xi32>
  return %r : tensor<3xi32>
}
