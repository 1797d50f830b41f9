// Only an unread operand shows that the dynamic extent is 1.
// passes: --erase-trivial-generics
// expect: linalg.generic=0 tensor.cast=1 tensor.collapse_shape=1
// inputs: 1x1
func.func @main(%a: tensor<?x1xi32>, %u: tensor<1xi32>, %b: tensor<i32>) -> tensor<i32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> ()>], iterator_types = ["parallel", "parallel"]}
      ins(%a, %u : tensor<?x1xi32>, tensor<1xi32>) outs(%b : tensor<i32>) {
  ^bb0(%x: i32, %y: i32, %o: i32):
    linalg.yield %x : i32
  } -> tensor<i32>
  return %r : tensor<i32>
}
