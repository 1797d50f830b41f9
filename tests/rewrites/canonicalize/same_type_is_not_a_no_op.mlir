// Equal dynamic types make neither a slice whole nor a pad empty, and a nofold pad stays.
// passes: --canonicalize
// expect: tensor.extract_slice=1 tensor.pad=2
// inputs: 5 2
// remark: nofold
func.func @main(%a: tensor<?xi32>, %n: index) -> (tensor<?xi32>, tensor<?xi32>, tensor<?xi32>) {
  %nine = arith.constant 9 : i32
  %s = tensor.extract_slice %a[0] [%n] [1] : tensor<?xi32> to tensor<?xi32>
  %p = tensor.pad %a low[%n] high[0] {
  ^bb0(%i0: index):
    tensor.yield %nine : i32
  } : tensor<?xi32> to tensor<?xi32>
  %q = tensor.pad %a nofold low[0] high[0] {
  ^bb0(%i0: index):
    tensor.yield %nine : i32
  } : tensor<?xi32> to tensor<?xi32>
  return %s, %p, %q : tensor<?xi32>, tensor<?xi32>, tensor<?xi32>
}
