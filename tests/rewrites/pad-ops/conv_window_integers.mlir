// An integer window can grow: a zero weight cancels any real element.
// passes: --pad-ops="dims=1 multiples=4"
// expect: tensor.pad=2
// CHECK: linalg.conv_1d ins({{.*}} : tensor<6xi32>, tensor<4xi32>)
func.func @main(%a: tensor<5xi32>, %b: tensor<3xi32>, %c: tensor<3xi32>) -> (tensor<3xi32>) {
  %r = linalg.conv_1d ins(%a, %b : tensor<5xi32>, tensor<3xi32>) outs(%c : tensor<3xi32>) -> tensor<3xi32>
  return %r : tensor<3xi32>
}
