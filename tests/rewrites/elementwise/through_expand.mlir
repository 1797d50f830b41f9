// The producer's loops split, its index with them, and then it fuses.
// passes: --linalg-fuse-elementwise-ops
// expect: linalg.generic=1
// inputs: 6x6 _ 3
func.func @main(%a: tensor<?x6xi32>, %b: tensor<6xi32>, %n: index) -> tensor<?x2x2x3xi32> {
  %f = tensor.empty(%n) : tensor<?x2x2x3xi32>
  %p = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%a, %b : tensor<?x6xi32>, tensor<6xi32>) outs(%a : tensor<?x6xi32>) {
  ^bb0(%x: i32, %y: i32, %o: i32):
    %row = linalg.index 0 : index
    %c = arith.index_cast %row : index to i32
    %m = arith.muli %x, %y : i32
    %v = arith.addi %m, %c : i32
    linalg.yield %v : i32
  } -> tensor<?x6xi32>
  %s = tensor.expand_shape %p [[0, 1], [2, 3]] output_shape [%n, 2, 2, 3] : tensor<?x6xi32> into tensor<?x2x2x3xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j, k, l) -> (i, j, k, l)>, affine_map<(i, j, k, l) -> (i, j, k, l)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%s : tensor<?x2x2x3xi32>) outs(%f : tensor<?x2x2x3xi32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<?x2x2x3xi32>
  return %r : tensor<?x2x2x3xi32>
}
