// i8 into i32, over the whole range.
// passes: --pack-matmuls="tiles=4,4,2"
// expect: linalg.matmul=0
// inputs: _@-128:127 _
// CHECK: linalg.mmt4d ins({{.*}}x4x2xi8>, {{.*}}x4x2xi8>) outs({{.*}}x4x4xi32>)
func.func @main(%a: tensor<3x5xi8>, %c: tensor<3x6xi32>) -> tensor<3x6xi32> {
  %w = arith.constant dense<[[-4, -3, 0, -1, 3, 0], [-1, -1, 1, 1, -3, 2], [2, 4, 3, -2, -2, 1], [1, 2, 3, -2, 4, -4], [-4, 4, 4, -2, -3, -2]]> : tensor<5x6xi8>
  %r = linalg.matmul ins(%a, %w : tensor<3x5xi8>, tensor<5x6xi8>) outs(%c : tensor<3x6xi32>) -> tensor<3x6xi32>
  return %r : tensor<3x6xi32>
}
