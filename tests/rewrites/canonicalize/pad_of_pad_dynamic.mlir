// The value and an amount are known only at run time. An extent is never negative, so it adds.
// passes: --canonicalize
// expect: tensor.pad=1
// inputs: 3x2 7
func.func @main(%a: tensor<?x2xf32>, %v: f32) -> tensor<?x5xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %a, %c0 : tensor<?x2xf32>
  %p = tensor.pad %a low[%n, 1] high[0, 0] { ^bb0(%i: index, %j: index): tensor.yield %v : f32 } : tensor<?x2xf32> to tensor<?x3xf32>
  %q = tensor.pad %p low[1, 0] high[%n, 2] { ^bb0(%i: index, %j: index): tensor.yield %v : f32 } : tensor<?x3xf32> to tensor<?x5xf32>
  return %q : tensor<?x5xf32>
}
