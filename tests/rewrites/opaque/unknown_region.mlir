// The pad stands in an unknown op's custom form, where no pass can reach it.
// passes: --fold-constants
// inputs: none
// remark: the ops inside affine.for are skipped
// CHECK: tensor.pad
func.func @main(%init: tensor<4xf32>) -> tensor<4xf32> {
  %w = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %zero = arith.constant 0.0 : f32
  %r = affine.for %i = 0 to 2 iter_args(%sum = %init) -> tensor<4xf32> {
    %p = tensor.pad %w low[0] high[1] {
    ^bb0(%j: index):
      tensor.yield %zero : f32
    } : tensor<3xf32> to tensor<4xf32>
    affine.yield %p : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}
