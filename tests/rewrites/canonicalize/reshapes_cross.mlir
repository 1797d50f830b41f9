// 2x3 to 3x2 needs both steps.
// passes: --canonicalize
// expect: tensor.collapse_shape=1 tensor.expand_shape=1
func.func @main(%a: tensor<2x3xi32>) -> tensor<3x2xi32> {
  %f = tensor.collapse_shape %a [[0, 1]] : tensor<2x3xi32> into tensor<6xi32>
  %r = tensor.expand_shape %f [[0, 1]] output_shape [3, 2] : tensor<6xi32> into tensor<3x2xi32>
  return %r : tensor<3x2xi32>
}
