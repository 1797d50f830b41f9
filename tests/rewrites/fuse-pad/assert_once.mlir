// A producer with an assert is replaced, not left beside its copy.
// passes: --fuse-pad
// expect: tensor.pad=0 cf.assert=1
func.func @main(%a: tensor<3xi32>) -> tensor<5xi32> {
  %nine = arith.constant 9 : i32
  %g = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : tensor<3xi32>) outs(%a : tensor<3xi32>) {
  ^bb0(%x: i32, %o: i32):
    %zero = arith.constant 0 : i32
    %ok = arith.cmpi ne, %x, %zero : i32
    cf.assert %ok, "zero"
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<3xi32>
  %r = tensor.pad %g low[1] high[1] {
  ^bb0(%i0: index):
    tensor.yield %nine : i32
  } : tensor<3xi32> to tensor<5xi32>
  return %r : tensor<5xi32>
}
