// The pad of a tensor without elements is all border.
// passes: --fuse-pad=fill=boundary
// expect: tensor.pad=0 linalg.fill=1 tensor.insert_slice=0
func.func @main(%a: tensor<0xi32>) -> tensor<2xi32> {
  %nine = arith.constant 9 : i32
  %g = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : tensor<0xi32>) outs(%a : tensor<0xi32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<0xi32>
  %r = tensor.pad %g low[2] high[0] {
  ^bb0(%i0: index):
    tensor.yield %nine : i32
  } : tensor<0xi32> to tensor<2xi32>
  return %r : tensor<2xi32>
}
