// x * 2 leaves 0 in the lanes, which suits the sum, so the value stays padded between the ops.
// passes: --pad-ops="ops=linalg.generic dims=0 multiples=4"
// expect: tensor.pad=2 tensor.extract_slice=1
// CHECK: %[[DOUBLED:.*]] = linalg.generic
// CHECK: ins(%[[DOUBLED]] : tensor<4xi32>)
func.func @main(%a: tensor<3xi32>, %b: tensor<5xi32>, %c: tensor<i32>) -> (tensor<i32>) {
  %k = arith.constant 2 : i32
  %s = tensor.extract_slice %b[0] [3] [1] : tensor<5xi32> to tensor<3xi32>
  %g = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : tensor<3xi32>) outs(%s : tensor<3xi32>) {
  ^bb0(%x0: i32, %o0: i32):
    %v = arith.muli %x0, %k : i32
    linalg.yield %v : i32
  } -> (tensor<3xi32>)
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%g : tensor<3xi32>) outs(%c : tensor<i32>) {
  ^bb0(%x0: i32, %o0: i32):
    %v = arith.addi %x0, %o0 : i32
    linalg.yield %v : i32
  } -> (tensor<i32>)
  return %r : tensor<i32>
}
