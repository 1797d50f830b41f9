// The cast hides that the extents disagree. Padding would turn that into invalid IR.
// passes: --pad-ops="multiples=4"
// expect: tensor.pad=0
// inputs: none
// remark: do not fit its loops
func.func @main(%a: tensor<5xi32>, %b: tensor<3xi32>) -> tensor<3xi32> {
  %hidden = tensor.cast %a : tensor<5xi32> to tensor<?xi32>
  %r = linalg.copy ins(%hidden : tensor<?xi32>) outs(%b : tensor<3xi32>) -> tensor<3xi32>
  return %r : tensor<3xi32>
}
