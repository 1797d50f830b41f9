// The amount is computed from the producer's own extent, after another user.
// passes: --fuse-pad
// expect: tensor.pad=0 linalg.generic=1
// inputs: 5
func.func @main(%a: tensor<?xi32>) -> (tensor<?xi32>, tensor<8xi32>) {
  %g = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : tensor<?xi32>) outs(%a : tensor<?xi32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<?xi32>
  %t = arith.addi %g, %a : tensor<?xi32>
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %nine = arith.constant 9 : i32
  %n = tensor.dim %g, %c0 : tensor<?xi32>
  %h = arith.subi %c8, %n : index
  %r = tensor.pad %g low[0] high[%h] {
  ^bb0(%i0: index):
    tensor.yield %nine : i32
  } : tensor<?xi32> to tensor<8xi32>
  return %t, %r : tensor<?xi32>, tensor<8xi32>
}
