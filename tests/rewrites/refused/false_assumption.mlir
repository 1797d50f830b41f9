// The shape that is given breaks what the export assumes of it.
// passes: --set-input-shapes=12
// refusal: assumption is false for 12, 12
func.func @main(%a: tensor<?xf32>) -> (tensor<?xf32>, index) {
  %c0 = arith.constant 0 : index
  %d = tensor.dim %a, %c0 : tensor<?xf32>
  %m:2 = util.assume.int %d[<umax = 8>, <umin = 9>], %d[<udiv = 4>, <udiv = 8>] : index, index
  %t = flow.tensor.tie_shape %a : tensor<?xf32>{%m#0}
  return %t, %m#1 : tensor<?xf32>, index
}
