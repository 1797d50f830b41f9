// Narrow operands, a wide accumulator, and an odd K.
// passes: --pack-matmuls="tiles=4,4,2"
// expect: linalg.matmul=0
// CHECK: linalg.mmt4d ins({{.*}}x4x2xbf16>, {{.*}}x4x2xbf16>) outs({{.*}}x4x4xf32>)
func.func @main(%a: tensor<5x3xbf16>, %c: tensor<5x6xf32>) -> tensor<5x6xf32> {
  %w = arith.constant dense<[[3.0, -4.0, -3.0, -2.0, -3.0, 3.0], [3.0, 1.0, -4.0, -4.0, -2.0, -1.0], [1.0, 0.0, -2.0, -3.0, 2.0, 2.0]]> : tensor<3x6xbf16>
  %r = linalg.matmul ins(%a, %w : tensor<5x3xbf16>, tensor<3x6xbf16>) outs(%c : tensor<5x6xf32>) -> tensor<5x6xf32>
  return %r : tensor<5x6xf32>
}
