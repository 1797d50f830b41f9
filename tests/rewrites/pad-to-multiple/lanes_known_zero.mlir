// Integer lanes are still 0 after a matmul and a maximum, so nothing is masked.
// passes: --pad-to-multiple=4
// expect: tensor.pad=1 tensor.extract_slice=1 linalg.index=0
// CHECK-COUNT-2: linalg.matmul ins({{.*}} : tensor<4x4xi32>, tensor<4x4xi32>)
#id = affine_map<(m, n) -> (m, n)>
func.func @main(%x: tensor<2x3xi32>) -> tensor<2x2xi32> {
  %w1 = arith.constant dense<[[2, 0, -2], [3, 1, -1], [-3, 2, 0]]> : tensor<3x3xi32>
  %w2 = arith.constant dense<[[2, 0], [-2, 3], [1, -1]]> : tensor<3x2xi32>
  %zero = arith.constant 0 : i32
  %h_empty = tensor.empty() : tensor<2x3xi32>
  %h_init = linalg.fill ins(%zero : i32) outs(%h_empty : tensor<2x3xi32>) -> tensor<2x3xi32>
  %h = linalg.matmul ins(%x, %w1 : tensor<2x3xi32>, tensor<3x3xi32>) outs(%h_init : tensor<2x3xi32>) -> tensor<2x3xi32>
  %a = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel", "parallel"]} ins(%h : tensor<2x3xi32>) outs(%h_empty : tensor<2x3xi32>) {
  ^bb0(%v: i32, %o: i32):
    %e = arith.maxsi %v, %zero : i32
    linalg.yield %e : i32
  } -> tensor<2x3xi32>
  %y_empty = tensor.empty() : tensor<2x2xi32>
  %y_init = linalg.fill ins(%zero : i32) outs(%y_empty : tensor<2x2xi32>) -> tensor<2x2xi32>
  %y = linalg.matmul ins(%a, %w2 : tensor<2x3xi32>, tensor<3x2xi32>) outs(%y_init : tensor<2x2xi32>) -> tensor<2x2xi32>
  return %y : tensor<2x2xi32>
}
