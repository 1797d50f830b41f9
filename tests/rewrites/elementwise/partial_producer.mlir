// A producer that writes a diagonal leaves the rest to its init.
// passes: --linalg-fuse-elementwise-ops
// expect: linalg.generic=2
// remark: exactly once
func.func @main(%a: tensor<3xi32>, %b: tensor<3x3xi32>) -> tensor<3x3xi32> {
  %p = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      ins(%a : tensor<3xi32>) outs(%b : tensor<3x3xi32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<3x3xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%p : tensor<3x3xi32>) outs(%p : tensor<3x3xi32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<3x3xi32>
  return %r : tensor<3x3xi32>
}
