// A copy that checks its elements is not trivial.
// passes: --erase-trivial-generics
// expect: cf.assert=1
// remark: side effects
func.func @main(%a: tensor<3xi32>) -> tensor<3xi32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : tensor<3xi32>) outs(%a : tensor<3xi32>) {
  ^bb0(%x: i32, %o: i32):
    %zero = arith.constant 0 : i32
    %ok = arith.cmpi ne, %x, %zero : i32
    cf.assert %ok, "zero"
    linalg.yield %x : i32
  } -> tensor<3xi32>
  return %r : tensor<3xi32>
}
