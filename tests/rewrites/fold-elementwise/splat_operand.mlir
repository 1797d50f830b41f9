// A splat and a scalar condition beside stored elements, and an op with two results.
// passes: --fold-constants
// expect: arith.addi=0 arith.select=0 arith.addui_extended=0
// CHECK-DAG: dense<[11, 12, 9]>
// CHECK-DAG: dense<[false, false, true]>
func.func @main() -> (tensor<3xi8>, tensor<3xi8>, tensor<3xi1>) {
  %c = arith.constant dense<[1, 2, -1]> : tensor<3xi8>
  %ten = arith.constant dense<10> : tensor<3xi8>
  %true = arith.constant true
  %sum = arith.addi %c, %ten : tensor<3xi8>
  %picked = arith.select %true, %sum, %ten : tensor<3xi8>
  %low, %carry = arith.addui_extended %c, %picked : tensor<3xi8>, tensor<3xi1>
  return %picked, %low, %carry : tensor<3xi8>, tensor<3xi8>, tensor<3xi1>
}
