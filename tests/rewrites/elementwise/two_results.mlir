// Both results of one producer go to one consumer.
// passes: --convert-elementwise-to-linalg --linalg-fuse-elementwise-ops
// expect: linalg.generic=1 arith.mulsi_extended=1
func.func @main(%a: tensor<3xi32>, %b: tensor<3xi32>) -> tensor<3xi32> {
  %low, %high = arith.mulsi_extended %a, %b : tensor<3xi32>
  %r = arith.subi %low, %high : tensor<3xi32>
  return %r : tensor<3xi32>
}
