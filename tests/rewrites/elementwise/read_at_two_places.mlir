// p + transpose(p) needs two elements of p per iteration, so p stays apart.
// passes: --linalg-fuse-elementwise-ops
// expect: linalg.generic=2
// remark: several places
func.func @main(%a: tensor<3x3xi32>) -> tensor<3x3xi32> {
  %e = tensor.empty() : tensor<3x3xi32>
  %p = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%a : tensor<3x3xi32>) outs(%e : tensor<3x3xi32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<3x3xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%p, %p : tensor<3x3xi32>, tensor<3x3xi32>) outs(%e : tensor<3x3xi32>) {
  ^bb0(%x: i32, %y: i32, %o: i32):
    %v = arith.subi %x, %y : i32
    linalg.yield %v : i32
  } -> tensor<3x3xi32>
  return %r : tensor<3x3xi32>
}
