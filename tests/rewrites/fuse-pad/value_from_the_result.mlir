// The padding value is an element of the producer, which therefore cannot write last.
// passes: --fuse-pad
// expect: tensor.pad=1 linalg.generic=1
// remark: must run before
func.func @main(%a: tensor<3xi32>) -> tensor<5xi32> {
  %c0 = arith.constant 0 : index
  %g = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : tensor<3xi32>) outs(%a : tensor<3xi32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<3xi32>
  %first = tensor.extract %g[%c0] : tensor<3xi32>
  %r = tensor.pad %g low[1] high[1] {
  ^bb0(%i0: index):
    tensor.yield %first : i32
  } : tensor<3xi32> to tensor<5xi32>
  return %r : tensor<5xi32>
}
