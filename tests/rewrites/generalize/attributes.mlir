// Strides, dilations and casts go into the maps and the body. Another dialect's attribute stays.
// passes: --linalg-generalize-named-ops
// expect: linalg.generic=4 arith.extui=2
// CHECK: d1 * 2 + d3 * 3
// CHECK-SAME: some.note
func.func @main(%image: tensor<1x8x2xf32>, %filter: tensor<2x2x3xf32>, %init: tensor<1x3x3xf32>,
                %a: tensor<2x2xi8>, %c: tensor<2x2xi32>, %v: tensor<2xi32>)
    -> (tensor<1x3x3xf32>, tensor<2xi32>) {
  %0 = linalg.conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>, dilations = dense<3> : tensor<1xi64>, some.note}
      ins(%image, %filter : tensor<1x8x2xf32>, tensor<2x2x3xf32>) outs(%init : tensor<1x3x3xf32>) -> tensor<1x3x3xf32>
  %1 = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}
      ins(%a, %a : tensor<2x2xi8>, tensor<2x2xi8>) outs(%c : tensor<2x2xi32>) -> tensor<2x2xi32>
  %2 = linalg.transpose ins(%1 : tensor<2x2xi32>) outs(%c : tensor<2x2xi32>) permutation = [1, 0]
  %3 = linalg.reduce { arith.subi } ins(%2 : tensor<2x2xi32>) outs(%v : tensor<2xi32>) dimensions = [1]
  return %0, %3 : tensor<1x3x3xf32>, tensor<2xi32>
}
