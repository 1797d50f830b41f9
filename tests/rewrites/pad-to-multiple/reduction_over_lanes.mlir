// A maximum over the padded features ignores the lanes, so no slice is needed before it.
// passes: --pad-to-multiple=4
// expect: tensor.pad=1 tensor.extract_slice=1
// inputs: [0,3,1,-2,0,3]
// CHECK: arith.maximumf
// CHECK: arith.select
#id = affine_map<(m, n) -> (m, n)>
#row = affine_map<(m, n) -> (m)>
func.func @main(%x: tensor<2x3xf32>) -> tensor<2x2xf32> {
  %w1 = arith.constant dense<[[2.0, 0.0, -2.0], [3.0, 1.0, -1.0], [-3.0, 2.0, 0.0]]> : tensor<3x3xf32>
  %w2 = arith.constant dense<[[2.0, 0.0], [-2.0, 3.0], [1.0, -1.0]]> : tensor<3x2xf32>
  %zero = arith.constant 0.0 : f32
  %h_empty = tensor.empty() : tensor<2x3xf32>
  %h_init = linalg.fill ins(%zero : f32) outs(%h_empty : tensor<2x3xf32>) -> tensor<2x3xf32>
  %h = linalg.matmul ins(%x, %w1 : tensor<2x3xf32>, tensor<3x3xf32>) outs(%h_init : tensor<2x3xf32>) -> tensor<2x3xf32>
  %low = arith.constant dense<0xFF800000> : tensor<2xf32>
  %top = linalg.generic {indexing_maps = [#id, #row], iterator_types = ["parallel", "reduction"]} ins(%h : tensor<2x3xf32>) outs(%low : tensor<2xf32>) {
  ^bb0(%v: f32, %o: f32):
    %e = arith.maximumf %v, %o : f32
    linalg.yield %e : f32
  } -> tensor<2xf32>
  %a = linalg.generic {indexing_maps = [#id, #row, #id], iterator_types = ["parallel", "parallel"]} ins(%h, %top : tensor<2x3xf32>, tensor<2xf32>) outs(%h_empty : tensor<2x3xf32>) {
  ^bb0(%v: f32, %t: f32, %o: f32):
    %e = arith.subf %v, %t : f32
    linalg.yield %e : f32
  } -> tensor<2x3xf32>
  %y_empty = tensor.empty() : tensor<2x2xf32>
  %y_init = linalg.fill ins(%zero : f32) outs(%y_empty : tensor<2x2xf32>) -> tensor<2x2xf32>
  %y = linalg.matmul ins(%a, %w2 : tensor<2x3xf32>, tensor<3x2xf32>) outs(%y_init : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}
