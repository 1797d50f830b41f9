// A splat without elements keeps its other extents.
// passes: --fold-constants
// expect: math.sqrt=0
func.func @main() -> tensor<2x0xf32> {
  %four = arith.constant 4.0 : f32
  %e = tensor.empty() : tensor<2x0xf32>
  %f = linalg.fill ins(%four : f32) outs(%e : tensor<2x0xf32>) -> tensor<2x0xf32>
  %r = math.sqrt %f : tensor<2x0xf32>
  return %r : tensor<2x0xf32>
}
