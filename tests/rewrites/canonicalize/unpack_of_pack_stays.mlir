// The types agree, but one unpack swaps the tile's dimensions, and the other keeps part of the border.
// passes: --canonicalize
// expect: linalg.pack=1 linalg.unpack=2
// inputs: _@-50:50
// remark: not known to have the same extents
func.func @main(%a: tensor<3x3xi32>) -> (tensor<3x3xi32>, tensor<4x3xi32>) {
  %v = arith.constant 9 : i32
  %e = tensor.empty() : tensor<2x2x2x2xi32>
  %p = linalg.pack %a padding_value(%v : i32) inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %e : tensor<3x3xi32> -> tensor<2x2x2x2xi32>
  %f = tensor.empty() : tensor<3x3xi32>
  %swapped = linalg.unpack %p inner_dims_pos = [1, 0] inner_tiles = [2, 2] into %f : tensor<2x2x2x2xi32> -> tensor<3x3xi32>
  %g = tensor.empty() : tensor<4x3xi32>
  %longer = linalg.unpack %p inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %g : tensor<2x2x2x2xi32> -> tensor<4x3xi32>
  return %swapped, %longer : tensor<3x3xi32>, tensor<4x3xi32>
}
