// LLVM rejects a slice of a tensor without elements, so the result is a new empty one.
// passes: --pad-to-multiple=4
// expect: tensor.extract_slice=0
// CHECK: tensor.empty() : tensor<0x2xf32>
func.func @main(%a: tensor<0x5xf32>, %b: tensor<5x2xf32>, %c: tensor<0x2xf32>) -> tensor<0x2xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<0x5xf32>, tensor<5x2xf32>) outs(%c : tensor<0x2xf32>) -> tensor<0x2xf32>
  return %r : tensor<0x2xf32>
}
