// Channels grow, windows and the batch do not. The channel pad joins the spatial one,
// the bias is padded as a constant, and the mask goes into the activation.
// passes: --pad-to-multiple=4
// expect: tensor.pad=2 tensor.extract_slice=1 linalg.generic=1
// CHECK: linalg.conv_1d_nwc_wcf {{.*}} : tensor<1x7x4xf32>, tensor<3x4x4xf32>)
// CHECK: linalg.depthwise_conv_1d_nwc_wc {{.*}} : tensor<1x7x4xf32>, tensor<3x4xf32>)
// CHECK: linalg.conv_1d_nwc_wcf {{.*}} : tensor<1x5x4xf32>, tensor<1x4x4xf32>)
#id = affine_map<(n, w, c) -> (n, w, c)>
func.func @main(%x: tensor<1x5x2xf32>) -> tensor<1x5x3xf32> {
  %zero = arith.constant 0.0 : f32
  %first = arith.constant dense<[[[2.0, 0.0, -2.0], [3.0, 1.0, -1.0]], [[-3.0, 2.0, 0.0], [-2.0, 3.0, 1.0]], [[-1.0, -3.0, 2.0], [0.0, -2.0, 3.0]]]> : tensor<3x2x3xf32>
  %second = arith.constant dense<[[2.0, 0.0, -2.0], [3.0, 1.0, -1.0], [-3.0, 2.0, 0.0]]> : tensor<3x3xf32>
  %third = arith.constant dense<[[[2.0, 0.0, -2.0], [3.0, 1.0, -1.0], [-3.0, 2.0, 0.0]]]> : tensor<1x3x3xf32>
  %bias = arith.constant dense<[2.0, 0.0, -2.0]> : tensor<3xf32>
  %room = tensor.empty() : tensor<1x5x3xf32>
  %init = linalg.broadcast ins(%bias : tensor<3xf32>) outs(%room : tensor<1x5x3xf32>) dimensions = [0, 1]
  %framed = tensor.pad %x low[0, 1, 0] high[0, 1, 0] {
  ^bb0(%i: index, %j: index, %k: index):
    tensor.yield %zero : f32
  } : tensor<1x5x2xf32> to tensor<1x7x2xf32>
  %h = linalg.conv_1d_nwc_wcf {strides = dense<1> : tensor<1xi64>, dilations = dense<1> : tensor<1xi64>} ins(%framed, %first : tensor<1x7x2xf32>, tensor<3x2x3xf32>) outs(%init : tensor<1x5x3xf32>) -> tensor<1x5x3xf32>
  %again = tensor.pad %h low[0, 1, 0] high[0, 1, 0] {
  ^bb0(%i: index, %j: index, %k: index):
    tensor.yield %zero : f32
  } : tensor<1x5x3xf32> to tensor<1x7x3xf32>
  %d = linalg.depthwise_conv_1d_nwc_wc {strides = dense<1> : tensor<1xi64>, dilations = dense<1> : tensor<1xi64>} ins(%again, %second : tensor<1x7x3xf32>, tensor<3x3xf32>) outs(%init : tensor<1x5x3xf32>) -> tensor<1x5x3xf32>
  %relu = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel", "parallel", "parallel"]} ins(%d : tensor<1x5x3xf32>) outs(%room : tensor<1x5x3xf32>) {
  ^bb0(%v: f32, %o: f32):
    %e = arith.maximumf %v, %zero : f32
    linalg.yield %e : f32
  } -> tensor<1x5x3xf32>
  %y = linalg.conv_1d_nwc_wcf {strides = dense<1> : tensor<1xi64>, dilations = dense<1> : tensor<1xi64>} ins(%relu, %third : tensor<1x5x3xf32>, tensor<1x3x3xf32>) outs(%init : tensor<1x5x3xf32>) -> tensor<1x5x3xf32>
  return %y : tensor<1x5x3xf32>
}
