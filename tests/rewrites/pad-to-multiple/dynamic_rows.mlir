// The rows stay dynamic, and the features stay padded between the layers.
// passes: --pad-to-multiple=4
// expect: tensor.pad=1 tensor.extract_slice=1
// inputs: 5x3
// CHECK-COUNT-2: linalg.matmul ins({{.*}} : tensor<?x4xf32>, tensor<4x4xf32>)
#id = affine_map<(m, n) -> (m, n)>
func.func @main(%x: tensor<?x3xf32>) -> tensor<?x2xf32> {
  %w1 = arith.constant dense<[[2.0, 0.0, -2.0], [3.0, 1.0, -1.0], [-3.0, 2.0, 0.0]]> : tensor<3x3xf32>
  %w2 = arith.constant dense<[[2.0, 0.0], [-2.0, 3.0], [1.0, -1.0]]> : tensor<3x2xf32>
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x3xf32>
  %h_empty = tensor.empty(%rows) : tensor<?x3xf32>
  %h_init = linalg.fill ins(%zero : f32) outs(%h_empty : tensor<?x3xf32>) -> tensor<?x3xf32>
  %h = linalg.matmul ins(%x, %w1 : tensor<?x3xf32>, tensor<3x3xf32>) outs(%h_init : tensor<?x3xf32>) -> tensor<?x3xf32>
  %a = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel", "parallel"]} ins(%h : tensor<?x3xf32>) outs(%h_empty : tensor<?x3xf32>) {
  ^bb0(%v: f32, %o: f32):
    %e = arith.negf %v : f32
    linalg.yield %e : f32
  } -> tensor<?x3xf32>
  %y_empty = tensor.empty(%rows) : tensor<?x2xf32>
  %y_init = linalg.fill ins(%zero : f32) outs(%y_empty : tensor<?x2xf32>) -> tensor<?x2xf32>
  %y = linalg.matmul ins(%a, %w2 : tensor<?x3xf32>, tensor<3x2xf32>) outs(%y_init : tensor<?x2xf32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}
