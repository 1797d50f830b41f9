// Column 3 does not exist, though the linear position of the first row's does.
// passes: --fold-constants
// expect: linalg.generic=1
// traps: it reads past the end of a row
// remark: outside its source
func.func @main() -> tensor<3xi32> {
  %w = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %e = tensor.empty() : tensor<3xi32>
  %g = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%e : tensor<3xi32>) {
  ^bb0(%o: i32):
    %i = linalg.index 0 : index
    %k = arith.subi %c3, %i : index
    %x = tensor.extract %w[%c0, %k] : tensor<2x3xi32>
    linalg.yield %x : i32
  } -> tensor<3xi32>
  return %g : tensor<3xi32>
}
