// The pad joins a pack that has the same value, and not one that has another.
// passes: --canonicalize
// expect: tensor.pad=1 linalg.pack=2
// remark: different padding values
func.func @main(%a: tensor<5xf32>) -> (tensor<2x4xf32>, tensor<2x4xf32>) {
  %plus = arith.constant 0.0 : f32
  %minus = arith.constant -0.0 : f32
  %e = tensor.empty() : tensor<2x4xf32>
  %p = tensor.pad %a low[0] high[1] { ^bb0(%i: index): tensor.yield %plus : f32 } : tensor<5xf32> to tensor<6xf32>
  %same = linalg.pack %p padding_value(%plus : f32) inner_dims_pos = [0] inner_tiles = [4] into %e : tensor<6xf32> -> tensor<2x4xf32>
  %other = linalg.pack %p padding_value(%minus : f32) inner_dims_pos = [0] inner_tiles = [4] into %e : tensor<6xf32> -> tensor<2x4xf32>
  return %same, %other : tensor<2x4xf32>, tensor<2x4xf32>
}
