// A nofold pad asks for a copy of its own.
// passes: --cse
// expect: tensor.pad=2
func.func @main(%a: tensor<3xi32>) -> (tensor<4xi32>, tensor<4xi32>) {
  %nine = arith.constant 9 : i32
  %p = tensor.pad %a nofold low[0] high[1] {
  ^bb0(%i0: index):
    tensor.yield %nine : i32
  } : tensor<3xi32> to tensor<4xi32>
  %q = tensor.pad %a nofold low[0] high[1] {
  ^bb0(%i0: index):
    tensor.yield %nine : i32
  } : tensor<3xi32> to tensor<4xi32>
  return %p, %q : tensor<4xi32>, tensor<4xi32>
}
