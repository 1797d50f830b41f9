// The producer writes under a permutation that is not its own inverse.
// passes: --linalg-fuse-elementwise-ops
// expect: linalg.generic=1
func.func @main(%a: tensor<2x3x4xi32>) -> tensor<3x4x2xi32> {
  %e = tensor.empty() : tensor<3x4x2xi32>
  %p = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (j, k, i)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%a : tensor<2x3x4xi32>) outs(%e : tensor<3x4x2xi32>) {
  ^bb0(%x: i32, %o: i32):
    %n = linalg.index 1 : index
    %c = arith.index_cast %n : index to i32
    %v = arith.addi %x, %c : i32
    linalg.yield %v : i32
  } -> tensor<3x4x2xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (i, j, k)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%p : tensor<3x4x2xi32>) outs(%e : tensor<3x4x2xi32>) {
  ^bb0(%x: i32, %o: i32):
    %n = linalg.index 1 : index
    %c = arith.index_cast %n : index to i32
    %v = arith.addi %x, %c : i32
    linalg.yield %v : i32
  } -> tensor<3x4x2xi32>
  return %r : tensor<3x4x2xi32>
}
