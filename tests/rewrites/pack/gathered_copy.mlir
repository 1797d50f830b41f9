// A gather that only copies does not end the packed layers. One that transposes becomes a generic.
// passes: --pack-matmuls="tiles=4,4,1"
// expect: tensor.extract=0 linalg.unpack=1
func.func @main(%a: tensor<5x5xf32>, %b: tensor<5x5xf32>, %c: tensor<5x5xf32>) -> tensor<5x5xf32> {
  %e = tensor.empty() : tensor<5x5xf32>
  %p = linalg.matmul ins(%a, %b : tensor<5x5xf32>, tensor<5x5xf32>) outs(%c : tensor<5x5xf32>) -> tensor<5x5xf32>
  %same = linalg.generic {indexing_maps = [affine_map<(m, n) -> (m, n)>], iterator_types = ["parallel", "parallel"]} outs(%e : tensor<5x5xf32>) {
  ^bb0(%o: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %x = tensor.extract %p[%i, %j] : tensor<5x5xf32>
    linalg.yield %x : f32
  } -> tensor<5x5xf32>
  %q = linalg.matmul ins(%same, %b : tensor<5x5xf32>, tensor<5x5xf32>) outs(%c : tensor<5x5xf32>) -> tensor<5x5xf32>
  %other = linalg.generic {indexing_maps = [affine_map<(m, n) -> (m, n)>], iterator_types = ["parallel", "parallel"]} outs(%e : tensor<5x5xf32>) {
  ^bb0(%o: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %x = tensor.extract %q[%j, %i] : tensor<5x5xf32>
    linalg.yield %x : f32
  } -> tensor<5x5xf32>
  return %other : tensor<5x5xf32>
}
