// Only the pad's type tells that there are no elements. MLIR rejects any slice of it at offset 0.
// passes: --fuse-pad
// expect: tensor.pad=0 tensor.extract_slice=0
// inputs: 0x3
func.func @main(%a: tensor<?x3xi32>) -> tensor<0x4xi32> {
  %nine = arith.constant 9 : i32
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %a, %c0 : tensor<?x3xi32>
  %none = affine.apply affine_map<()[n] -> (-n)>()[%rows]
  %g = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%a : tensor<?x3xi32>) outs(%a : tensor<?x3xi32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<?x3xi32>
  %r = tensor.pad %g low[0, 0] high[%none, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %nine : i32
  } : tensor<?x3xi32> to tensor<0x4xi32>
  return %r : tensor<0x4xi32>
}
