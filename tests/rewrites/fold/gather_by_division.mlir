// Indices that are not linear in the loops: a pixel shuffle, and a clamp at the edge.
// passes: --fold-constants
// expect: linalg.generic=0
func.func @main() -> tensor<6xi32> {
  %w = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %e = tensor.empty() : tensor<6xi32>
  %g = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%e : tensor<6xi32>) {
  ^bb0(%o: i32):
    %i = linalg.index 0 : index
    %row = arith.remui %i, %c2 : index
    %half = arith.divui %i, %c2 : index
    %column = arith.minsi %half, %c1 : index
    %x = tensor.extract %w[%row, %column] : tensor<2x3xi32>
    linalg.yield %x : i32
  } -> tensor<6xi32>
  return %g : tensor<6xi32>
}
