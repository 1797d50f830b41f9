// A bias, an activation and a residual run on tiles, so nothing is packed between two products.
// passes: --pack-matmuls="tiles=4,4,1"
// expect: linalg.mmt4d=2 linalg.pack=1
// CHECK-LABEL: @main
// CHECK: linalg.mmt4d
// CHECK-NOT: linalg.pack
// CHECK: linalg.generic {{.*}} outs({{.*}} : tensor<2x6x4xf32>)
// CHECK-NOT: linalg.pack
// CHECK: linalg.mmt4d
func.func @main(%a: tensor<5x3xf32>, %bias: tensor<6xf32>) -> tensor<5x6xf32> {
  %zero = arith.constant 0.0 : f32
  %v = arith.constant dense<[[-4.0, -1.0, 2.0, -4.0, -1.0, 2.0], [3.0, -3.0, 0.0, 3.0, -3.0, 0.0], [1.0, 4.0, -2.0, 1.0, 4.0, -2.0]]> : tensor<3x6xf32>
  %w = arith.constant dense<[[-4.0, -1.0, 2.0, -4.0, -1.0, 2.0], [3.0, -3.0, 0.0, 3.0, -3.0, 0.0], [1.0, 4.0, -2.0, 1.0, 4.0, -2.0], [-1.0, 2.0, -4.0, -1.0, 2.0, -4.0], [-3.0, 0.0, 3.0, -3.0, 0.0, 3.0], [4.0, -2.0, 1.0, 4.0, -2.0, 1.0]]> : tensor<6x6xf32>
  %p_e = tensor.empty() : tensor<5x6xf32>
  %p_z = linalg.fill ins(%zero : f32) outs(%p_e : tensor<5x6xf32>) -> tensor<5x6xf32>
  %p = linalg.matmul ins(%a, %v : tensor<5x3xf32>, tensor<3x6xf32>) outs(%p_z : tensor<5x6xf32>) -> tensor<5x6xf32>
  %h = linalg.generic {indexing_maps = [affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (n)>, affine_map<(m, n) -> (m, n)>], iterator_types = ["parallel", "parallel"]} ins(%p, %bias : tensor<5x6xf32>, tensor<6xf32>) outs(%p_e : tensor<5x6xf32>) {
  ^bb0(%x: f32, %y: f32, %o: f32):
    %s = arith.addf %x, %y : f32
    %r = arith.maximumf %s, %zero : f32
    linalg.yield %r : f32
  } -> tensor<5x6xf32>
  %q_e = tensor.empty() : tensor<5x6xf32>
  %q_z = linalg.fill ins(%zero : f32) outs(%q_e : tensor<5x6xf32>) -> tensor<5x6xf32>
  %q = linalg.matmul ins(%h, %w : tensor<5x6xf32>, tensor<6x6xf32>) outs(%q_z : tensor<5x6xf32>) -> tensor<5x6xf32>
  %sum = linalg.generic {indexing_maps = [affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (m, n)>], iterator_types = ["parallel", "parallel"]} ins(%q, %h : tensor<5x6xf32>, tensor<5x6xf32>) outs(%p_e : tensor<5x6xf32>) {
  ^bb0(%x: f32, %y: f32, %o: f32):
    %s = arith.addf %x, %y : f32
    linalg.yield %s : f32
  } -> tensor<5x6xf32>
  return %sum : tensor<5x6xf32>
}
