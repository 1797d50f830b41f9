// The initializer overwrites @w, so the result is 10, 12.
// passes: --fold-constants
// expect: util.global.load=1 arith.addf=1
// inputs: none
util.global private @w = dense<[1.0, 2.0]> : tensor<2xf32>
util.initializer {
  %c = arith.constant dense<[5.0, 6.0]> : tensor<2xf32>
  util.global.store %c, @w : tensor<2xf32>
  util.return
}
func.func @main() -> tensor<2xf32> {
  %w = util.global.load @w : tensor<2xf32>
  %y = arith.addf %w, %w : tensor<2xf32>
  return %y : tensor<2xf32>
}
