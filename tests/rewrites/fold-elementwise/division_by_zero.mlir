// A trap is left for run time.
// passes: --fold-constants
// expect: arith.divsi=1
// remark: division by zero
// traps: one divisor is zero
func.func @main() -> (tensor<4xi32>) {
  %c = arith.constant dense<[1, 0, 3, 4]> : tensor<4xi32>
  %r = arith.divsi %c, %c : tensor<4xi32>
  return %r : tensor<4xi32>
}
