// Two pads stay if their values differ, if only in the sign of a zero, or if one is nofold.
// passes: --canonicalize
// expect: tensor.pad=4
func.func @main(%a: tensor<3xf32>) -> (tensor<6xf32>, tensor<6xf32>) {
  %plus = arith.constant 0.0 : f32
  %minus = arith.constant -0.0 : f32
  %p = tensor.pad %a low[1] high[0] { ^bb0(%i: index): tensor.yield %plus : f32 } : tensor<3xf32> to tensor<4xf32>
  %q = tensor.pad %p low[0] high[2] { ^bb0(%i: index): tensor.yield %minus : f32 } : tensor<4xf32> to tensor<6xf32>
  %r = tensor.pad %a nofold low[1] high[0] { ^bb0(%i: index): tensor.yield %plus : f32 } : tensor<3xf32> to tensor<4xf32>
  %s = tensor.pad %r low[0] high[2] { ^bb0(%i: index): tensor.yield %plus : f32 } : tensor<4xf32> to tensor<6xf32>
  return %q, %s : tensor<6xf32>, tensor<6xf32>
}
