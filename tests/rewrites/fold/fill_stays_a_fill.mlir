// Neither padded init is written out: one becomes a larger fill, and the other keeps its pad.
// passes: --pad-ops="ops=linalg.matmul multiples=32,32,1" --fold-constants
// expect: linalg.fill=2 linalg.matmul=2
// CHECK-NOT: dense<
// CHECK: linalg.fill {{.*}} -> tensor<32x32xf32>
// CHECK-NOT: dense<
func.func @main(%a: tensor<30x2xf32>, %b: tensor<2x30xf32>) -> (tensor<30x30xf32>, tensor<30x30xf32>) {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %e = tensor.empty() : tensor<30x30xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%e : tensor<30x30xf32>) -> tensor<30x30xf32>
  %ones = linalg.fill ins(%one : f32) outs(%e : tensor<30x30xf32>) -> tensor<30x30xf32>
  %r = linalg.matmul ins(%a, %b : tensor<30x2xf32>, tensor<2x30xf32>) outs(%zeros : tensor<30x30xf32>) -> tensor<30x30xf32>
  %s = linalg.matmul ins(%a, %b : tensor<30x2xf32>, tensor<2x30xf32>) outs(%ones : tensor<30x30xf32>) -> tensor<30x30xf32>
  return %r, %s : tensor<30x30xf32>, tensor<30x30xf32>
}
