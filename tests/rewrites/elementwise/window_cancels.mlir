// i + j at j = 0 is a bare loop, which would claim that the operand has 4 elements, not 6.
// passes: --linalg-fuse-elementwise-ops
// expect: linalg.generic=2
// remark: only part of an operand
func.func @main(%a: tensor<6xi32>) -> tensor<4xi32> {
  %e = tensor.empty() : tensor<4x3xi32>
  %f = tensor.empty() : tensor<4xi32>
  %p = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i + j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%a : tensor<6xi32>) outs(%e : tensor<4x3xi32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<4x3xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i, 0)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%p : tensor<4x3xi32>) outs(%f : tensor<4xi32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<4xi32>
  return %r : tensor<4xi32>
}
