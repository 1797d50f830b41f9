// The lookup reads the packed copy, so the table is stored once.
// passes: --pack-matmuls="target=avx2"
// expect: linalg.pack=0
// inputs: _@0:19
// CHECK-NOT: tensor<20x3xf32>
func.func @main(%ids: tensor<8xi64>) -> tensor<8x20xf32> {
  %table = arith.constant dense<[[-4.0, -4.0, -1.0], [3.0, -1.0, 3.0], [-2.0, -2.0, 3.0], [3.0, -4.0, -4.0], [2.0, -1.0, 1.0], [-3.0, 3.0, 0.0], [4.0, 3.0, 2.0], [-2.0, 2.0, -4.0], [1.0, -1.0, 4.0], [-3.0, 4.0, -4.0], [1.0, 1.0, 4.0], [-2.0, 4.0, 2.0], [4.0, -3.0, 2.0], [4.0, -4.0, -1.0], [1.0, -4.0, 0.0], [1.0, 2.0, 4.0], [-1.0, -1.0, 0.0], [4.0, -3.0, 0.0], [-4.0, -1.0, 4.0], [1.0, -1.0, 4.0]]> : tensor<20x3xf32>
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<8x3xf32>
  %rows = linalg.generic {indexing_maps = [affine_map<(i, k) -> (i)>, affine_map<(i, k) -> (i, k)>], iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<8xi64>) outs(%e : tensor<8x3xf32>) {
  ^bb0(%id: i64, %out: f32):
    %row = arith.index_cast %id : i64 to index
    %k = linalg.index 1 : index
    %element = tensor.extract %table[%row, %k] : tensor<20x3xf32>
    linalg.yield %element : f32
  } -> tensor<8x3xf32>
  %f = tensor.empty() : tensor<8x20xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%f : tensor<8x20xf32>) -> tensor<8x20xf32>
  %logits = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%rows, %table : tensor<8x3xf32>, tensor<20x3xf32>) outs(%zeros : tensor<8x20xf32>) -> tensor<8x20xf32>
  return %logits : tensor<8x20xf32>
}
