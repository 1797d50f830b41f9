// A tile that is a constant operand stays an operand, as the packed type does not state it.
// passes: --canonicalize
// expect: linalg.transpose=0 tensor.pad=0 tensor.extract_slice=0 linalg.pack=2 linalg.unpack=1
// inputs: _ _ 2x3
func.func @main(%a: tensor<6x2xi32>, %b: tensor<5xi32>, %c: tensor<2x?xi32>)
    -> (tensor<2x2x?xi32>, tensor<2x?xi32>, tensor<4xi32>) {
  %three = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %e = tensor.empty() : tensor<2x6xi32>
  %t = linalg.transpose ins(%a : tensor<6x2xi32>) outs(%e : tensor<2x6xi32>) permutation = [1, 0]
  %f = tensor.empty(%three) : tensor<2x2x?xi32>
  %k = linalg.pack %t inner_dims_pos = [1] inner_tiles = [%three] into %f : tensor<2x6xi32> -> tensor<2x2x?xi32>
  %p = tensor.pad %b low[0] high[1] {
  ^bb0(%i: index):
    tensor.yield %zero : i32
  } : tensor<5xi32> to tensor<6xi32>
  %g = tensor.empty(%three) : tensor<2x?xi32>
  %l = linalg.pack %p inner_dims_pos = [0] inner_tiles = [%three] into %g : tensor<6xi32> -> tensor<2x?xi32>
  %h = tensor.empty() : tensor<6xi32>
  %u = linalg.unpack %c inner_dims_pos = [0] inner_tiles = [%three] into %h : tensor<2x?xi32> -> tensor<6xi32>
  %s = tensor.extract_slice %u[0] [4] [1] : tensor<6xi32> to tensor<4xi32>
  return %k, %l, %s : tensor<2x2x?xi32>, tensor<2x?xi32>, tensor<4xi32>
}
