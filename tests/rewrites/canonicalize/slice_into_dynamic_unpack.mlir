// The slice keeps every row, however many there are, and shortens the last tile of each.
// passes: --canonicalize
// expect: tensor.extract_slice=0 linalg.unpack=1
// inputs: 2x3x4@-50:50
func.func @main(%a: tensor<2x?x4xi32>) -> tensor<?x5xi32> {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c1 : tensor<2x?x4xi32>
  %e = tensor.empty(%n) : tensor<?x8xi32>
  %u = linalg.unpack %a outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [4] into %e : tensor<2x?x4xi32> -> tensor<?x8xi32>
  %s = tensor.extract_slice %u[0, 0] [%n, 5] [1, 1] : tensor<?x8xi32> to tensor<?x5xi32>
  return %s : tensor<?x5xi32>
}
