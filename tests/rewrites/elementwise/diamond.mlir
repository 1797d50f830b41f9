// A producer with two users joins once both are in the group, and is computed once.
// passes: --convert-elementwise-to-linalg --linalg-fuse-elementwise-ops
// expect: linalg.generic=1 arith.muli=1
// inputs: 4x3
// CHECK: ins(%a : tensor<?x3xi32>)
func.func @main(%a: tensor<?x3xi32>) -> tensor<?x3xi32> {
  %p = arith.muli %a, %a : tensor<?x3xi32>
  %l = arith.addi %p, %a : tensor<?x3xi32>
  %m = arith.xori %p, %a : tensor<?x3xi32>
  %r = arith.subi %l, %m : tensor<?x3xi32>
  return %r : tensor<?x3xi32>
}
