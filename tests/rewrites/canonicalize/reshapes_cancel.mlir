// With one dynamic extent in a group, the static ones determine it.
// passes: --canonicalize
// inputs: 3x4 3
// CHECK: func.func
// CHECK-NEXT: return %a
func.func @main(%a: tensor<?x4xi32>, %n: index) -> tensor<?x4xi32> {
  %f = tensor.collapse_shape %a [[0, 1]] : tensor<?x4xi32> into tensor<?xi32>
  %r = tensor.expand_shape %f [[0, 1]] output_shape [%n, 4] : tensor<?xi32> into tensor<?x4xi32>
  return %r : tensor<?x4xi32>
}
