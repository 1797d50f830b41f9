// Z3 constructs the value: an operand padded with its zero point contributes nothing.
// passes: --pad-ops="dims=2 multiples=4"
// expect: tensor.pad=2
// CHECK: linalg.quantized_matmul ins({{.*}} : tensor<1x4xi8>, tensor<4x1xi8>
func.func @main(%a: tensor<1x3xi8>, %b: tensor<3x1xi8>, %c: tensor<1x1xi32>) -> (tensor<1x1xi32>) {
  %za = arith.constant 3 : i32
  %zb = arith.constant -5 : i32
  %r = linalg.quantized_matmul ins(%a, %b, %za, %zb : tensor<1x3xi8>, tensor<3x1xi8>, i32, i32) outs(%c : tensor<1x1xi32>) -> tensor<1x1xi32>
  return %r : tensor<1x1xi32>
}
