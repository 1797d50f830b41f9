// A rank-0 producer is expanded to unit dimensions, and broadcast from there.
// passes: --linalg-fuse-elementwise-ops
// expect: linalg.generic<=2
func.func @main(%a: tensor<i32>, %b: tensor<2x3xi32>) -> tensor<2x3xi32> {
  %p = linalg.generic {indexing_maps = [affine_map<() -> ()>, affine_map<() -> ()>], iterator_types = []}
      ins(%a : tensor<i32>) outs(%a : tensor<i32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<i32>
  %s = tensor.expand_shape %p [] output_shape [1, 1] : tensor<i32> into tensor<1x1xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (0, 0)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%s, %b : tensor<1x1xi32>, tensor<2x3xi32>) outs(%b : tensor<2x3xi32>) {
  ^bb0(%x: i32, %y: i32, %o: i32):
    %v = arith.subi %x, %y : i32
    linalg.yield %v : i32
  } -> tensor<2x3xi32>
  return %r : tensor<2x3xi32>
}
