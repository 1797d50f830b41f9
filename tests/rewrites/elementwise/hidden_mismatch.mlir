// A dynamic type hides that 3 is not 4. The fused op would not verify.
// passes: --linalg-fuse-elementwise-ops
// expect: linalg.generic=2
// inputs: none
// remark: contradict
func.func @main(%a: tensor<3xi32>, %b: tensor<?xi32>, %c: tensor<4xi32>) -> tensor<4xi32> {
  %p = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : tensor<3xi32>) outs(%b : tensor<?xi32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<?xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%p : tensor<?xi32>) outs(%c : tensor<4xi32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<4xi32>
  return %r : tensor<4xi32>
}
