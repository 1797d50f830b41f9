// Equal strided maps copy every other element.
// passes: --erase-trivial-generics
// expect: linalg.generic=1
// remark: only part
func.func @main(%a: tensor<5xi32>, %u: tensor<3xi32>, %b: tensor<5xi32>) -> tensor<5xi32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i * 2)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i * 2)>], iterator_types = ["parallel"]}
      ins(%a, %u : tensor<5xi32>, tensor<3xi32>) outs(%b : tensor<5xi32>) {
  ^bb0(%x: i32, %y: i32, %o: i32):
    linalg.yield %x : i32
  } -> tensor<5xi32>
  return %r : tensor<5xi32>
}
