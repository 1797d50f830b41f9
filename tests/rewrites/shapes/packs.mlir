// The number of tiles follows from the number of rows.
// passes: --set-input-shapes=5x3
// inputs: 5x3@-50:50
// CHECK-NOT: ?
func.func @main(%a: tensor<?x3xi32>) -> (tensor<?x3x4xi32>, tensor<?x3xi32>) {
  %c0 = arith.constant 0 : index
  %v = arith.constant 9 : i32
  %n = tensor.dim %a, %c0 : tensor<?x3xi32>
  %tiles = affine.apply affine_map<(n) -> (n ceildiv 4)>(%n)
  %e = tensor.empty(%tiles) : tensor<?x3x4xi32>
  %k = linalg.pack %a padding_value(%v : i32) inner_dims_pos = [0] inner_tiles = [4] into %e : tensor<?x3xi32> -> tensor<?x3x4xi32>
  %u = linalg.unpack %k inner_dims_pos = [0] inner_tiles = [4] into %a : tensor<?x3x4xi32> -> tensor<?x3xi32>
  return %k, %u : tensor<?x3x4xi32>, tensor<?x3xi32>
}
