// A bias, a pooling, a join and a sum run with channels last. Nothing is transposed.
// passes: --pack-matmuls="target=avx512"
// expect: linalg.transpose=0 linalg.pooling_nchw_max=0 linalg.depthwise_conv_2d_nhwc_hwc=1
#all = affine_map<(n, c, y, x) -> (n, c, y, x)>
!big = tensor<1x16x6x6xf32>
!small = tensor<1x16x3x3xf32>
func.func @main(%x: tensor<1x2x6x6xf32>, %bias: tensor<16xf32>) -> tensor<1x32xf32> {
  %up = arith.constant dense<[[[[3.0]], [[1.0]]], [[[0.0]], [[-2.0]]], [[[-2.0]], [[-4.0]]], [[[-4.0]], [[-4.0]]], [[[-3.0]], [[3.0]]], [[[1.0]], [[4.0]]], [[[0.0]], [[1.0]]], [[[4.0]], [[2.0]]], [[[1.0]], [[0.0]]], [[[1.0]], [[4.0]]], [[[-2.0]], [[3.0]]], [[[2.0]], [[-4.0]]], [[[-1.0]], [[3.0]]], [[[0.0]], [[-4.0]]], [[[2.0]], [[2.0]]], [[[3.0]], [[-3.0]]]]> : tensor<16x2x1x1xf32>
  %taps = arith.constant dense<[[[-4.0, 3.0], [-4.0, 0.0]], [[-4.0, -2.0], [0.0, -1.0]], [[-1.0, -4.0], [-4.0, -3.0]], [[-4.0, 2.0], [0.0, 1.0]], [[-2.0, 1.0], [2.0, -1.0]], [[0.0, 4.0], [3.0, 4.0]], [[-1.0, 2.0], [4.0, 1.0]], [[3.0, 2.0], [2.0, -1.0]], [[3.0, -3.0], [1.0, 2.0]], [[3.0, 0.0], [-1.0, -2.0]], [[-1.0, 0.0], [2.0, 4.0]], [[-4.0, 4.0], [0.0, -1.0]], [[2.0, 1.0], [-2.0, -2.0]], [[2.0, 1.0], [0.0, -1.0]], [[2.0, -1.0], [-2.0, 4.0]], [[-2.0, -2.0], [2.0, 1.0]]]> : tensor<16x2x2xf32>
  %zero = arith.constant 0.0 : f32
  %least = arith.constant 0xFF800000 : f32
  %big = tensor.empty() : !big
  %small = tensor.empty() : !small
  %zeros = linalg.fill ins(%zero : f32) outs(%big : !big) -> !big
  %wide = linalg.conv_2d_nchw_fchw ins(%x, %up : tensor<1x2x6x6xf32>, tensor<16x2x1x1xf32>) outs(%zeros : !big) -> !big
  %biased = linalg.generic {indexing_maps = [#all, affine_map<(n, c, y, x) -> (c)>, #all], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%wide, %bias : !big, tensor<16xf32>) outs(%big : !big) {
  ^bb0(%a: f32, %b: f32, %out: f32):
    %sum = arith.addf %a, %b : f32
    linalg.yield %sum : f32
  } -> !big
  %padded = tensor.pad %biased low[0, 0, 1, 1] high[0, 0, 0, 0] {
  ^bb0(%n: index, %c: index, %i: index, %j: index):
    tensor.yield %least : f32
  } : !big to tensor<1x16x7x7xf32>
  %window = tensor.empty() : tensor<3x3xf32>
  %lows = linalg.fill ins(%least : f32) outs(%small : !small) -> !small
  %pooled = linalg.pooling_nchw_max {strides = dense<2> : vector<2xi64>}
      ins(%padded, %window : tensor<1x16x7x7xf32>, tensor<3x3xf32>) outs(%lows : !small) -> !small
  %start = linalg.fill ins(%zero : f32) outs(%small : !small) -> !small
  %filtered = linalg.depthwise_conv_2d_nchw_chw {strides = dense<2> : vector<2xi64>}
      ins(%biased, %taps : !big, tensor<16x2x2xf32>) outs(%start : !small) -> !small
  %both = tensor.concat dim(1) %pooled, %filtered : (!small, !small) -> tensor<1x32x3x3xf32>
  %row = tensor.empty() : tensor<1x32xf32>
  %none = linalg.fill ins(%zero : f32) outs(%row : tensor<1x32xf32>) -> tensor<1x32xf32>
  %total = linalg.reduce {arith.addf} ins(%both : tensor<1x32x3x3xf32>) outs(%none : tensor<1x32xf32>) dimensions = [2, 3]
  return %total : tensor<1x32xf32>
}
