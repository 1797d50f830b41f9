// One slice drops a whole tile, one has an offset, and one has a stride.
// passes: --canonicalize
// expect: tensor.extract_slice=3
// inputs: _@-50:50
// remark: may drop a whole tile
// remark: not the low corner
func.func @main(%a: tensor<2x4xi32>) -> (tensor<4xi32>, tensor<7xi32>, tensor<4xi32>) {
  %e = tensor.empty() : tensor<8xi32>
  %u = linalg.unpack %a inner_dims_pos = [0] inner_tiles = [4] into %e : tensor<2x4xi32> -> tensor<8xi32>
  %v = linalg.unpack %a inner_dims_pos = [0] inner_tiles = [4] into %e : tensor<2x4xi32> -> tensor<8xi32>
  %tile = tensor.extract_slice %u[0] [4] [1] : tensor<8xi32> to tensor<4xi32>
  %offset = tensor.extract_slice %v[1] [7] [1] : tensor<8xi32> to tensor<7xi32>
  %stride = tensor.extract_slice %v[0] [4] [2] : tensor<8xi32> to tensor<4xi32>
  return %tile, %offset, %stride : tensor<4xi32>, tensor<7xi32>, tensor<4xi32>
}
