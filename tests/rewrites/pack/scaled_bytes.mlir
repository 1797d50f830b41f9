// Bytes with a scale for each group are stored as bytes, in tiles, and widened at run time.
// passes: --pack-matmuls="target=avx512"
// expect: linalg.pack=0 arith.sitofp=1
// CHECK: arith.constant {{.*}} : tensor<1x2x3x16xi8>
func.func @main(%x: tensor<2x6xf32>, %c: tensor<2x13xf32>) -> tensor<2x13xf32> {
  %bytes = arith.constant dense<[[[26, 114, -124], [-11, 85, 65]], [[-24, -1, -21], [7, -70, 73]], [[-109, -22, -56], [60, 63, 54]], [[108, 110, -81], [-99, -95, 58]], [[120, 109, 43], [119, 95, -125]], [[-98, 93, -107], [123, 83, 117]], [[-36, -90, 4], [120, -34, 99]], [[-30, 82, -70], [-6, -45, -69]], [[100, 77, -93], [108, 120, -60]], [[-19, 9, 40], [-15, -90, 110]], [[49, -118, 80], [59, -82, 29]], [[0, -121, 109], [56, -49, -124]], [[-105, 66, -90], [3, 102, 109]]]> : tensor<13x2x3xi8>
  %scales = arith.constant dense<[[-2.0, -4.0], [0.0, 3.0], [1.0, -4.0], [1.0, -1.0], [-2.0, -1.0], [3.0, 4.0], [-3.0, 1.0], [2.0, -2.0], [-2.0, -2.0], [-3.0, 3.0], [-3.0, -2.0], [-3.0, -3.0], [3.0, -2.0]]> : tensor<13x2xf32>
  %e = tensor.empty() : tensor<13x2x3xf32>
  %wide = linalg.generic {indexing_maps = [affine_map<(n, g, k) -> (n, g, k)>, affine_map<(n, g, k) -> (n, g)>, affine_map<(n, g, k) -> (n, g, k)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%bytes, %scales : tensor<13x2x3xi8>, tensor<13x2xf32>) outs(%e : tensor<13x2x3xf32>) {
  ^bb0(%byte: i8, %scale: f32, %out: f32):
    %number = arith.sitofp %byte : i8 to f32
    %weight = arith.mulf %number, %scale : f32
    linalg.yield %weight : f32
  } -> tensor<13x2x3xf32>
  %rows = tensor.collapse_shape %wide [[0], [1, 2]] : tensor<13x2x3xf32> into tensor<13x6xf32>
  %f = tensor.empty() : tensor<6x13xf32>
  %columns = linalg.transpose ins(%rows : tensor<13x6xf32>) outs(%f : tensor<6x13xf32>) permutation = [1, 0]
  %r = linalg.matmul ins(%x, %columns : tensor<2x6xf32>, tensor<6x13xf32>) outs(%c : tensor<2x13xf32>) -> tensor<2x13xf32>
  return %r : tensor<2x13xf32>
}
