// A language model repeats each head of its cache by a gather. It becomes a plain broadcast.
// passes: --pack-matmuls="target=avx512"
// expect: tensor.extract=0 scf.if=0 linalg.generic=1
// inputs: 2x1x5x4
func.func @main(%x: tensor<2x1x?x4xf32>) -> tensor<2x3x?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %length = tensor.dim %x, %c2 : tensor<2x1x?x4xf32>
  %init = tensor.empty(%length) : tensor<2x3x?x4xf32>
  %repeated = linalg.generic {indexing_maps = [affine_map<(h, r, t, d) -> (h, r, t, d)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} outs(%init : tensor<2x3x?x4xf32>) {
  ^bb0(%out: f32):
    %h = linalg.index 0 : index
    %t = linalg.index 2 : index
    %d = linalg.index 3 : index
    %is_one = arith.cmpi eq, %length, %c1 : index
    %token = arith.select %is_one, %c0, %t : index
    %element = tensor.extract %x[%h, %c0, %token, %d] : tensor<2x1x?x4xf32>
    linalg.yield %element : f32
  } -> tensor<2x3x?x4xf32>
  return %repeated : tensor<2x3x?x4xf32>
}
