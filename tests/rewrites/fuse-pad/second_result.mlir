// The padded value is the second result, and the first has a user before the pad.
// passes: --fuse-pad
// expect: tensor.pad=0 linalg.generic=1
func.func @main(%a: tensor<2x3xi32>) -> (tensor<2x3xi32>, tensor<4x4xi32>) {
  %e = tensor.empty() : tensor<2x3xi32>
  %f = tensor.empty() : tensor<3x2xi32>
  %g:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j, i)>], iterator_types = ["parallel", "parallel"]}
      ins(%a : tensor<2x3xi32>) outs(%e, %f : tensor<2x3xi32>, tensor<3x2xi32>) {
  ^bb0(%x: i32, %o: i32, %u: i32):
    %v = arith.muli %x, %x : i32
    linalg.yield %x, %v : i32, i32
  } -> (tensor<2x3xi32>, tensor<3x2xi32>)
  %t = arith.addi %g#0, %a : tensor<2x3xi32>
  %nine = arith.constant 9 : i32
  %r = tensor.pad %g#1 low[1, 0] high[0, 2] {
  ^bb0(%i0: index, %i1: index):
    tensor.yield %nine : i32
  } : tensor<3x2xi32> to tensor<4x4xi32>
  return %t, %r : tensor<2x3xi32>, tensor<4x4xi32>
}
