// Dequantised weights, outer products and index ramps are not written out.
// passes: --fold-constants
// expect: arith.sitofp=1 linalg.generic=2
// remark: larger than the constants
func.func @main() -> (tensor<4xf32>, tensor<4x4xf32>, tensor<4xindex>) {
  %q = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi8>
  %c = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %s = arith.sitofp %q : tensor<4xi8> to tensor<4xf32>
  %e = tensor.empty() : tensor<4x4xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%c, %c : tensor<4xf32>, tensor<4xf32>) outs(%e : tensor<4x4xf32>) {
  ^bb0(%x: f32, %y: f32, %o: f32):
    %z = arith.mulf %x, %y : f32
    linalg.yield %z : f32
  } -> (tensor<4x4xf32>)
  %d = tensor.empty() : tensor<4xindex>
  %t = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%d : tensor<4xindex>) {
  ^bb0(%o: index):
    %i = linalg.index 0 : index
    linalg.yield %i : index
  } -> (tensor<4xindex>)
  return %s, %r, %t : tensor<4xf32>, tensor<4x4xf32>, tensor<4xindex>
}
