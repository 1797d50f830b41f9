// A softmax's or a norm's sum runs on tiles, without the columns of the border.
// passes: --pack-matmuls="tiles=4,4,1"
// CHECK: tensor.extract_slice {{.*}} to tensor<2x6x4xf32>
// CHECK: "reduction", "parallel"]
// CHECK: linalg.unpack {{.*}} -> tensor<5xf32>
func.func @main(%a: tensor<5x3xf32>, %c: tensor<5xf32>) -> tensor<5xf32> {
  %zero = arith.constant 0.0 : f32
  %v = arith.constant dense<[[-4.0, -1.0, 2.0, -4.0, -1.0, 2.0], [3.0, -3.0, 0.0, 3.0, -3.0, 0.0], [1.0, 4.0, -2.0, 1.0, 4.0, -2.0]]> : tensor<3x6xf32>
  %p_e = tensor.empty() : tensor<5x6xf32>
  %p_z = linalg.fill ins(%zero : f32) outs(%p_e : tensor<5x6xf32>) -> tensor<5x6xf32>
  %p = linalg.matmul ins(%a, %v : tensor<5x3xf32>, tensor<3x6xf32>) outs(%p_z : tensor<5x6xf32>) -> tensor<5x6xf32>
  %sum = linalg.generic {indexing_maps = [affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (m)>], iterator_types = ["parallel", "reduction"]} ins(%p : tensor<5x6xf32>) outs(%c : tensor<5xf32>) {
  ^bb0(%x: f32, %o: f32):
    %e = math.exp %x : f32
    %s = arith.addf %o, %e : f32
    linalg.yield %s : f32
  } -> tensor<5xf32>
  return %sum : tensor<5xf32>
}
