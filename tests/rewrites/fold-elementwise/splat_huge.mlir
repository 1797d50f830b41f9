// Splats and fills give a splat, in constant time.
// passes: --fold-constants
// expect: linalg.add=0 arith.mulf=0 linalg.fill=0
// inputs: none
// CHECK: dense<{{-7.5(0*e\+00)?}}> : tensor<1000000x1000000xf32>
func.func @main() -> (tensor<1000000x1000000xf32>) {
  %c = arith.constant dense<1.5> : tensor<1000000x1000000xf32>
  %k = arith.constant -6.5 : f32
  %e = tensor.empty() : tensor<1000000x1000000xf32>
  %f = linalg.fill ins(%k : f32) outs(%e : tensor<1000000x1000000xf32>) -> tensor<1000000x1000000xf32>
  %s = linalg.add ins(%c, %f : tensor<1000000x1000000xf32>, tensor<1000000x1000000xf32>) outs(%e : tensor<1000000x1000000xf32>) -> tensor<1000000x1000000xf32>
  %r = arith.mulf %s, %c : tensor<1000000x1000000xf32>
  return %r : tensor<1000000x1000000xf32>
}
