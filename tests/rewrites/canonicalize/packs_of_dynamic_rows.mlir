// The pad fills up the last tile whatever the number of rows, and the unpack gives those rows back.
// passes: --canonicalize
// expect: tensor.pad=0 linalg.pack=1 linalg.unpack=0
// inputs: 5x3@-50:50
func.func @main(%a: tensor<?x3xi32>) -> (tensor<?x3x4xi32>, tensor<?x3xi32>) {
  %c0 = arith.constant 0 : index
  %v = arith.constant 9 : i32
  %n = tensor.dim %a, %c0 : tensor<?x3xi32>
  %tiles = affine.apply affine_map<(n) -> (n ceildiv 4)>(%n)
  %rest = affine.apply affine_map<(n) -> ((n ceildiv 4) * 4 - n)>(%n)
  %p = tensor.pad %a low[0, 0] high[%rest, 0] { ^bb0(%i: index, %j: index): tensor.yield %v : i32 } : tensor<?x3xi32> to tensor<?x3xi32>
  %e = tensor.empty(%tiles) : tensor<?x3x4xi32>
  %k = linalg.pack %p inner_dims_pos = [0] inner_tiles = [4] into %e : tensor<?x3xi32> -> tensor<?x3x4xi32>
  %f = tensor.empty(%n) : tensor<?x3xi32>
  %u = linalg.unpack %k inner_dims_pos = [0] inner_tiles = [4] into %f : tensor<?x3x4xi32> -> tensor<?x3xi32>
  return %k, %u : tensor<?x3x4xi32>, tensor<?x3xi32>
}
