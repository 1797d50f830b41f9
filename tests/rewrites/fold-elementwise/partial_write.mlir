// Only the diagonal is written.
// passes: --fold-constants
// expect: linalg.generic=1
// remark: not a permutation
func.func @main() -> (tensor<2x2xi32>) {
  %c = arith.constant dense<[1, 2]> : tensor<2xi32>
  %init = arith.constant dense<7> : tensor<2x2xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      ins(%c : tensor<2xi32>) outs(%init : tensor<2x2xi32>) {
  ^bb0(%x: i32, %o: i32):
    %y = arith.addi %x, %x : i32
    linalg.yield %y : i32
  } -> (tensor<2x2xi32>)
  return %r : tensor<2x2xi32>
}
