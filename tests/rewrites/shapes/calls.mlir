// A function gets one copy per shape that it is called with, and the dynamic original goes.
// passes: --set-input-shapes=3
// expect: func.func=3 func.call=3
// inputs: 3
// CHECK-NOT: ?
func.func private @twice(%x: tensor<?xi32>) -> tensor<?xi32> {
  %r = tensor.concat dim(0) %x, %x : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  return %r : tensor<?xi32>
}
func.func @main(%a: tensor<?xi32>) -> (tensor<?xi32>, tensor<?xi32>) {
  %b = call @twice(%a) : (tensor<?xi32>) -> tensor<?xi32>
  %c = call @twice(%b) : (tensor<?xi32>) -> tensor<?xi32>
  %square = arith.muli %a, %a : tensor<?xi32>
  %d = call @twice(%square) : (tensor<?xi32>) -> tensor<?xi32>
  return %c, %d : tensor<?xi32>, tensor<?xi32>
}
