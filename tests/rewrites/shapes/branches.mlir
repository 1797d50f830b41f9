// A branch on a size is taken. A branch on data stays, with the extents that both sides agree on.
// passes: --set-input-shapes=3,_
// expect: scf.if=1
// inputs: 3 1
// CHECK-NOT: ?
func.func @main(%a: tensor<?xf32>, %flag: i1) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c0 : tensor<?xf32>
  %long = arith.cmpi ugt, %n, %c1 : index
  %b = scf.if %long -> tensor<?xf32> {
    %twice = tensor.concat dim(0) %a, %a : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %twice : tensor<?xf32>
  } else {
    scf.yield %a : tensor<?xf32>
  }
  %r = scf.if %flag -> tensor<?xf32> {
    %minus = arith.negf %b : tensor<?xf32>
    scf.yield %minus : tensor<?xf32>
  } else {
    scf.yield %b : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}
