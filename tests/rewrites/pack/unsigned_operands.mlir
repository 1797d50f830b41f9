// linalg.mmt4d sign-extends and this product does not, so each byte is moved by 128 first.
// passes: --pack-matmuls="tiles=2,2,2"
// expect: linalg.matmul=0 linalg.mmt4d=1
// inputs: _@-128:127
func.func @main(%a: tensor<3x4xi8>, %c: tensor<3x2xi32>) -> tensor<3x2xi32> {
  %w = arith.constant dense<[[2, 4], [3, 0], [4, 4], [4, -4]]> : tensor<4x2xi8>
  %r = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%a, %w : tensor<3x4xi8>, tensor<4x2xi8>) outs(%c : tensor<3x2xi32>) -> tensor<3x2xi32>
  return %r : tensor<3x2xi32>
}
