// The branch may never run, so an assert that fails in it is a remark and not an error.
// passes: --set-input-shapes=3,_
// expect: cf.assert=1
// inputs: 3 0
// remark: fails whenever it runs
func.func @main(%a: tensor<?xf32>, %flag: i1) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %a, %c0 : tensor<?xf32>
  scf.if %flag {
    %empty = arith.cmpi eq, %n, %c0 : index
    cf.assert %empty, "it is not empty"
  }
  return %a : tensor<?xf32>
}
