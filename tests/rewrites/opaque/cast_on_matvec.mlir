// `cast` is no attribute of linalg.matvec, so MLIR sign-extends: the result is -2.
// passes: --linalg-generalize-named-ops --fold-constants
// expect: linalg.generic=0
// inputs: none
// remark: attribute cast
// CHECK: linalg.matvec {cast
func.func @main() -> tensor<1xi32> {
  %a = arith.constant dense<-1> : tensor<1x2xi8>
  %b = arith.constant dense<1> : tensor<2xi8>
  %c = arith.constant dense<0> : tensor<1xi32>
  %0 = linalg.matvec {cast = #linalg.type_fn<cast_unsigned>} ins(%a, %b : tensor<1x2xi8>, tensor<2xi8>) outs(%c : tensor<1xi32>) -> tensor<1xi32>
  return %0 : tensor<1xi32>
}
