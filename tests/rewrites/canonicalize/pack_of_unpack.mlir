// With whole tiles the pair cancels. Otherwise the pack writes 9 over a border that may hold anything.
// passes: --canonicalize
// expect: linalg.pack=1 linalg.unpack=1
// remark: may not hold the pack's padding value
func.func @main(%a: tensor<2x4xi32>) -> (tensor<2x4xi32>, tensor<2x4xi32>) {
  %v = arith.constant 9 : i32
  %packed = tensor.empty() : tensor<2x4xi32>
  %e8 = tensor.empty() : tensor<8xi32>
  %whole = linalg.unpack %a inner_dims_pos = [0] inner_tiles = [4] into %e8 : tensor<2x4xi32> -> tensor<8xi32>
  %p = linalg.pack %whole padding_value(%v : i32) inner_dims_pos = [0] inner_tiles = [4] into %packed : tensor<8xi32> -> tensor<2x4xi32>
  %e6 = tensor.empty() : tensor<6xi32>
  %ragged = linalg.unpack %a inner_dims_pos = [0] inner_tiles = [4] into %e6 : tensor<2x4xi32> -> tensor<6xi32>
  %q = linalg.pack %ragged padding_value(%v : i32) inner_dims_pos = [0] inner_tiles = [4] into %packed : tensor<6xi32> -> tensor<2x4xi32>
  return %p, %q : tensor<2x4xi32>, tensor<2x4xi32>
}
