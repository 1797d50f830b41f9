// M is dynamic.
// passes: --pack-matmuls="tiles=4,2,1"
// expect: linalg.matmul=0 linalg.mmt4d=1 linalg.pack=1
// inputs: 6x3
// CHECK: linalg.pack %a {{.*}} -> tensor<?x3x4x1xf32>
func.func @main(%a: tensor<?x3xf32>) -> tensor<?x5xf32> {
  %w = arith.constant dense<[[3.0, -4.0, -3.0, -2.0, -3.0], [3.0, 3.0, 1.0, -4.0, -4.0], [-2.0, -1.0, 1.0, 0.0, -2.0]]> : tensor<3x5xf32>
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %m = tensor.dim %a, %c0 : tensor<?x3xf32>
  %e = tensor.empty(%m) : tensor<?x5xf32>
  %c = linalg.fill ins(%zero : f32) outs(%e : tensor<?x5xf32>) -> tensor<?x5xf32>
  %r = linalg.matmul ins(%a, %w : tensor<?x3xf32>, tensor<3x5xf32>) outs(%c : tensor<?x5xf32>) -> tensor<?x5xf32>
  return %r : tensor<?x5xf32>
}
