// JAX writes its loops so.
// passes: --set-input-shapes=3,_
// inputs: 3 2
// CHECK-NOT: ?
func.func @main(%a: tensor<?xi32>, %count: i32) -> tensor<?xi32> {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %r:2 = scf.while (%i = %zero, %x = %a) : (i32, tensor<?xi32>) -> (i32, tensor<?xi32>) {
    %more = arith.cmpi slt, %i, %count : i32
    scf.condition(%more) %i, %x : i32, tensor<?xi32>
  } do {
  ^bb0(%i: i32, %x: tensor<?xi32>):
    %next = arith.addi %i, %one : i32
    %y = arith.muli %x, %a : tensor<?xi32>
    scf.yield %next, %y : i32, tensor<?xi32>
  }
  return %r#1 : tensor<?xi32>
}
