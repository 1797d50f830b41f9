// The border must have the fill's bits: -0.0 is not 0.0.
// passes: --canonicalize
// expect: tensor.pad=1 linalg.fill=2
// inputs: 3
func.func @main(%n: index) -> (tensor<?xf32>, tensor<?xf32>) {
  %zero = arith.constant 0.0 : f32
  %again = arith.constant 0.0 : f32
  %minus = arith.constant -0.0 : f32
  %e = tensor.empty(%n) : tensor<?xf32>
  %f = linalg.fill ins(%zero : f32) outs(%e : tensor<?xf32>) -> tensor<?xf32>
  %p = tensor.pad %f low[1] high[%n] {
  ^bb0(%i0: index):
    tensor.yield %again : f32
  } : tensor<?xf32> to tensor<?xf32>
  %q = tensor.pad %f low[1] high[1] {
  ^bb0(%i0: index):
    tensor.yield %minus : f32
  } : tensor<?xf32> to tensor<?xf32>
  return %p, %q : tensor<?xf32>, tensor<?xf32>
}
