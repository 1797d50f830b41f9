// A scale is not known to keep a zero, so the op that dequantizes masks its lanes.
// passes: --pad-to-multiple=4
// expect: tensor.pad=1
// CHECK: arith.constant dense<{{.*}}> : tensor<4x4xi8>
// CHECK: arith.select
#id = affine_map<(m, n) -> (m, n)>
func.func @main(%x: tensor<4x3xf32>) -> tensor<4x2xf32> {
  %zero = arith.constant 0.0 : f32
  %codes = arith.constant dense<[[2, 0], [-2, 3], [1, -1]]> : tensor<3x2xi8>
  %scales = arith.constant dense<[0.5, -2.0]> : tensor<2xf32>
  %room = tensor.empty() : tensor<3x2xf32>
  %w = linalg.generic {indexing_maps = [#id, affine_map<(m, n) -> (n)>, #id], iterator_types = ["parallel", "parallel"]} ins(%codes, %scales : tensor<3x2xi8>, tensor<2xf32>) outs(%room : tensor<3x2xf32>) {
  ^bb0(%code: i8, %scale: f32, %o: f32):
    %real = arith.sitofp %code : i8 to f32
    %e = arith.mulf %real, %scale : f32
    linalg.yield %e : f32
  } -> tensor<3x2xf32>
  %y_empty = tensor.empty() : tensor<4x2xf32>
  %y_init = linalg.fill ins(%zero : f32) outs(%y_empty : tensor<4x2xf32>) -> tensor<4x2xf32>
  %y = linalg.matmul ins(%x, %w : tensor<4x3xf32>, tensor<3x2xf32>) outs(%y_init : tensor<4x2xf32>) -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}
