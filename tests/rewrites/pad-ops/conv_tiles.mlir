// A dilated, strided tile of at most 3 outputs reads at most 2 * 2 + 3 + 1 = 8 inputs.
// At 4 outputs it reads 10.
// passes: --pad-ops="ops=linalg.conv_1d_nwc_wcf dims=1 multiples=4 hoist=1,0,0"
// expect: scf.for=2
// CHECK: linalg.conv_1d_nwc_wcf {{.*}} : tensor<1x10x1xf32>, tensor<2x1x1xf32>) outs({{.*}} : tensor<1x4x1xf32>)
func.func @main(%a: tensor<1x16x1xf32>, %b: tensor<2x1x1xf32>, %c: tensor<1x7x1xf32>) -> tensor<1x7x1xf32> {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c7 = arith.constant 7 : index
  %r = scf.for %i = %c0 to %c7 step %c3 iter_args(%out = %c) -> (tensor<1x7x1xf32>) {
    %n = affine.min affine_map<(i) -> (3, 7 - i)>(%i)
    %at = affine.apply affine_map<(i) -> (2 * i)>(%i)
    %span = affine.apply affine_map<(n) -> (2 * n + 2)>(%n)
    %ta = tensor.extract_slice %a[0, %at, 0] [1, %span, 1] [1, 1, 1] : tensor<1x16x1xf32> to tensor<1x?x1xf32>
    %tc = tensor.extract_slice %out[0, %i, 0] [1, %n, 1] [1, 1, 1] : tensor<1x7x1xf32> to tensor<1x?x1xf32>
    %conv = linalg.conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>, dilations = dense<3> : tensor<1xi64>} ins(%ta, %b : tensor<1x?x1xf32>, tensor<2x1x1xf32>) outs(%tc : tensor<1x?x1xf32>) -> tensor<1x?x1xf32>
    %in = tensor.insert_slice %conv into %out[0, %i, 0] [1, %n, 1] [1, 1, 1] : tensor<1x?x1xf32> into tensor<1x7x1xf32>
    scf.yield %in : tensor<1x7x1xf32>
  }
  return %r : tensor<1x7x1xf32>
}
