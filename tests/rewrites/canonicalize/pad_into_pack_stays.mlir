// A pack pads only the high end of the dimensions that it tiles, and never by a negative amount.
// passes: --canonicalize
// expect: tensor.pad=3
// inputs: _ 1
// remark: not at the high end of tiled dimensions
// remark: may be negative
func.func @main(%a: tensor<2x7xi32>, %n: index) -> (tensor<2x2x4xi32>, tensor<3x2x4xi32>, tensor<2x2x4xi32>) {
  %v = arith.constant 9 : i32
  %e = tensor.empty() : tensor<2x2x4xi32>
  %f = tensor.empty() : tensor<3x2x4xi32>
  %low = tensor.pad %a low[0, 1] high[0, 0] { ^bb0(%i: index, %j: index): tensor.yield %v : i32 } : tensor<2x7xi32> to tensor<2x8xi32>
  %p = linalg.pack %low inner_dims_pos = [1] inner_tiles = [4] into %e : tensor<2x8xi32> -> tensor<2x2x4xi32>
  %rows = tensor.pad %a low[0, 0] high[1, 1] { ^bb0(%i: index, %j: index): tensor.yield %v : i32 } : tensor<2x7xi32> to tensor<3x8xi32>
  %q = linalg.pack %rows inner_dims_pos = [1] inner_tiles = [4] into %f : tensor<3x8xi32> -> tensor<3x2x4xi32>
  %any = tensor.pad %a low[0, 0] high[0, %n] { ^bb0(%i: index, %j: index): tensor.yield %v : i32 } : tensor<2x7xi32> to tensor<2x?xi32>
  %r = linalg.pack %any padding_value(%v : i32) inner_dims_pos = [1] inner_tiles = [4] into %e : tensor<2x?xi32> -> tensor<2x2x4xi32>
  return %p, %q, %r : tensor<2x2x4xi32>, tensor<3x2x4xi32>, tensor<2x2x4xi32>
}
