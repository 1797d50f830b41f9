// A pad by nothing, a whole slice and a pair of casts all go.
// passes: --canonicalize
// inputs: 2x3
// CHECK: func.func
// CHECK-NEXT: return %a
func.func @main(%a: tensor<?x3xi32>) -> tensor<?x3xi32> {
  %c0 = arith.constant 0 : index
  %nine = arith.constant 9 : i32
  %p = tensor.pad %a low[%c0, 0] high[0, 0] {
  ^bb0(%i0: index, %i1: index):
    tensor.yield %nine : i32
  } : tensor<?x3xi32> to tensor<?x3xi32>
  %n = tensor.dim %p, %c0 : tensor<?x3xi32>
  %s = tensor.extract_slice %p[0, 0] [%n, 3] [1, 1] : tensor<?x3xi32> to tensor<?x3xi32>
  %w = tensor.insert_slice %s into %a[0, 0] [%n, 3] [1, 1] : tensor<?x3xi32> into tensor<?x3xi32>
  %d = tensor.cast %w : tensor<?x3xi32> to tensor<?x?xi32>
  %r = tensor.cast %d : tensor<?x?xi32> to tensor<?x3xi32>
  return %r : tensor<?x3xi32>
}
