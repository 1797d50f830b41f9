// An unbounded output loop is rounded up at run time, and the input grows with it.
// passes: --pad-ops="dims=0 multiples=4"
// expect: tensor.pad=2
// inputs: 8 _ 6
// CHECK: ceildiv 4
func.func @main(%a: tensor<?xf32>, %b: tensor<3xf32>, %c: tensor<?xf32>) -> (tensor<?xf32>) {
  %r = linalg.conv_1d ins(%a, %b : tensor<?xf32>, tensor<3xf32>) outs(%c : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}
