// The sum of 0 to n: only the producer's result gives the loop its extent.
// passes: --linalg-fuse-elementwise-ops
// expect: linalg.generic=1
// inputs: 6
func.func @main(%n: index, %s: tensor<i32>) -> tensor<i32> {
  %e = tensor.empty(%n) : tensor<?xi32>
  %p = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%e : tensor<?xi32>) {
  ^bb0(%o: i32):
    %k = linalg.index 0 : index
    %v = arith.index_cast %k : index to i32
    linalg.yield %v : i32
  } -> tensor<?xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%p : tensor<?xi32>) outs(%s : tensor<i32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.addi %x, %o : i32
    linalg.yield %v : i32
  } -> tensor<i32>
  return %r : tensor<i32>
}
