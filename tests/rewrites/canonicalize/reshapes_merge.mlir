// Each pair is one reshape.
// passes: --canonicalize
// expect: tensor.collapse_shape=2 tensor.expand_shape=2
func.func @main(%a: tensor<2x3x4xi32>, %b: tensor<24xi32>) -> (tensor<24xi32>, tensor<2x3x4xi32>, tensor<6x4xi32>, tensor<2x12xi32>) {
  %0 = tensor.collapse_shape %a [[0], [1, 2]] : tensor<2x3x4xi32> into tensor<2x12xi32>
  %p = tensor.collapse_shape %0 [[0, 1]] : tensor<2x12xi32> into tensor<24xi32>
  %1 = tensor.expand_shape %b [[0, 1]] output_shape [6, 4] : tensor<24xi32> into tensor<6x4xi32>
  %q = tensor.expand_shape %1 [[0, 1], [2]] output_shape [2, 3, 4] : tensor<6x4xi32> into tensor<2x3x4xi32>
  %r = tensor.expand_shape %p [[0, 1]] output_shape [6, 4] : tensor<24xi32> into tensor<6x4xi32>
  %s = tensor.collapse_shape %q [[0], [1, 2]] : tensor<2x3x4xi32> into tensor<2x12xi32>
  return %p, %q, %r, %s : tensor<24xi32>, tensor<2x3x4xi32>, tensor<6x4xi32>, tensor<2x12xi32>
}
