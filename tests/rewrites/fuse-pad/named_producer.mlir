// A named op stays named, and an unpadded side gets no slab.
// passes: --fuse-pad=fill=boundary
// expect: tensor.pad=0 linalg.transpose=1 linalg.fill=2
// CHECK: tensor.extract_slice {{.*}}[0, 0] [1, 4] [1, 1]
// CHECK: tensor.extract_slice {{.*}}[1, 2] [3, 2] [1, 1]
// CHECK: tensor.extract_slice {{.*}}[1, 0] [3, 2] [1, 1]
// CHECK: linalg.transpose
func.func @main(%a: tensor<2x3xi32>) -> tensor<4x4xi32> {
  %nine = arith.constant 9 : i32
  %e = tensor.empty() : tensor<3x2xi32>
  %g = linalg.transpose ins(%a : tensor<2x3xi32>) outs(%e : tensor<3x2xi32>) permutation = [1, 0]
  %r = tensor.pad %g low[1, 0] high[0, 2] {
  ^bb0(%i0: index, %i1: index):
    tensor.yield %nine : i32
  } : tensor<3x2xi32> to tensor<4x4xi32>
  return %r : tensor<4x4xi32>
}
