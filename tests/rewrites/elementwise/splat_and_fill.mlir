// A splat and a fill become scalars in the body.
// passes: --convert-elementwise-to-linalg --linalg-fuse-elementwise-ops
// expect: linalg.generic=1 linalg.fill=0
// CHECK: arith.constant -0.0{{.*}} : f32
// CHECK: ins(%a : tensor<4xf32>)
func.func @main(%a: tensor<4xf32>, %s: f32) -> tensor<4xf32> {
  %k = arith.constant dense<-0.0> : tensor<4xf32>
  %e = tensor.empty() : tensor<4xf32>
  %f = linalg.fill ins(%s : f32) outs(%e : tensor<4xf32>) -> tensor<4xf32>
  %p = arith.addf %a, %k : tensor<4xf32>
  %r = arith.mulf %p, %f : tensor<4xf32>
  return %r : tensor<4xf32>
}
