// The consumer skips the element that fails the assert.
// passes: --linalg-fuse-elementwise-ops
// expect: linalg.generic=2 cf.assert=1
// inputs: [1,0,1,1]
// traps: element 1 is zero
// remark: assert
func.func @main(%a: tensor<4xi32>) -> tensor<2xi32> {
  %e = tensor.empty() : tensor<4xi32>
  %f = tensor.empty() : tensor<2xi32>
  %p = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : tensor<4xi32>) outs(%e : tensor<4xi32>) {
  ^bb0(%x: i32, %o: i32):
    %zero = arith.constant 0 : i32
    %ok = arith.cmpi ne, %x, %zero : i32
    cf.assert %ok, "zero"
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<4xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i * 2)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%p : tensor<4xi32>) outs(%f : tensor<2xi32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<2xi32>
  return %r : tensor<2xi32>
}
