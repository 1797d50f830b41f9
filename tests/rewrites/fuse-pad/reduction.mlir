// A reduction accumulates into its init.
// passes: --fuse-pad
// expect: tensor.pad=1
// remark: reduction
func.func @main(%a: tensor<3x2xi32>, %b: tensor<3xi32>) -> tensor<5xi32> {
  %nine = arith.constant 9 : i32
  %g = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%a : tensor<3x2xi32>) outs(%b : tensor<3xi32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.addi %x, %o : i32
    linalg.yield %v : i32
  } -> tensor<3xi32>
  %r = tensor.pad %g low[1] high[1] {
  ^bb0(%i0: index):
    tensor.yield %nine : i32
  } : tensor<3xi32> to tensor<5xi32>
  return %r : tensor<5xi32>
}
