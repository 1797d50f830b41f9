// Each element is read exactly once, so the assert moves into the consumer.
// passes: --linalg-fuse-elementwise-ops
// expect: linalg.generic=1 cf.assert=1
func.func @main(%a: tensor<2x3xi32>) -> tensor<3x2xi32> {
  %e = tensor.empty() : tensor<2x3xi32>
  %f = tensor.empty() : tensor<3x2xi32>
  %p = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%a : tensor<2x3xi32>) outs(%e : tensor<2x3xi32>) {
  ^bb0(%x: i32, %o: i32):
    %zero = arith.constant 0 : i32
    %ok = arith.cmpi ne, %x, %zero : i32
    cf.assert %ok, "zero"
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<2x3xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%p : tensor<2x3xi32>) outs(%f : tensor<3x2xi32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<3x2xi32>
  return %r : tensor<3x2xi32>
}
