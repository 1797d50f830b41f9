// Three ops with a reshape between each pair end as one generic.
// passes: --convert-elementwise-to-linalg --linalg-fuse-elementwise-ops
// expect: linalg.generic=1 tensor.collapse_shape=0 tensor.expand_shape=1
func.func @main(%a: tensor<2x3xi32>, %b: tensor<6xi32>) -> tensor<2x3xi32> {
  %p = arith.muli %a, %a : tensor<2x3xi32>
  %f = tensor.collapse_shape %p [[0, 1]] : tensor<2x3xi32> into tensor<6xi32>
  %q = arith.subi %f, %b : tensor<6xi32>
  %s = tensor.expand_shape %q [[0, 1]] output_shape [2, 3] : tensor<6xi32> into tensor<2x3xi32>
  %r = arith.xori %s, %a : tensor<2x3xi32>
  return %r : tensor<2x3xi32>
}
