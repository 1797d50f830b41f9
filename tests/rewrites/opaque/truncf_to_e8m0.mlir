// MLIR lowers this truncation by keeping the exponent bits; it does not round to nearest.
// passes: --fold-constants
// inputs: none
// remark: f8E8M0FNU, which padfold does not model
// CHECK: arith.truncf
func.func @main() -> tensor<6xi8> {
  %a = arith.constant dense<[3.0, 1.75, 7.9, 0.0, -2.0, 4.0]> : tensor<6xf32>
  %s = arith.truncf %a : tensor<6xf32> to tensor<6xf8E8M0FNU>
  %b = arith.bitcast %s : tensor<6xf8E8M0FNU> to tensor<6xi8>
  return %b : tensor<6xi8>
}
