// A reduction loop splits in place, so the floats are summed in the same order.
// passes: --linalg-fuse-elementwise-ops
// expect: linalg.generic=1 tensor.collapse_shape=0
// inputs: 3x5
func.func @main(%a: tensor<?x?xf32>, %s: tensor<f32>) -> tensor<f32> {
  %p = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%a : tensor<?x?xf32>) outs(%a : tensor<?x?xf32>) {
  ^bb0(%x: f32, %o: f32):
    %v = arith.mulf %x, %x : f32
    linalg.yield %v : f32
  } -> tensor<?x?xf32>
  %flat = tensor.collapse_shape %p [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%flat : tensor<?xf32>) outs(%s : tensor<f32>) {
  ^bb0(%x: f32, %o: f32):
    %n = linalg.index 0 : index
    %c = arith.index_cast %n : index to i32
    %k = arith.sitofp %c : i32 to f32
    %m = arith.mulf %x, %k : f32
    %v = arith.subf %m, %o : f32
    linalg.yield %v : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}
