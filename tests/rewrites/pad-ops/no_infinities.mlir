// Under ninf, -inf would be poison, so the maximum is masked instead.
// passes: --pad-ops="dims=0 multiples=4"
// expect: tensor.pad=1 linalg.index=1
// inputs: _@-5:-1 _@-9:-7
// CHECK-NOT: 0xFF800000
// CHECK: arith.select
func.func @main(%a: tensor<3xf32>, %b: tensor<f32>) -> (tensor<f32>) {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%a : tensor<3xf32>) outs(%b : tensor<f32>) {
  ^bb0(%x0: f32, %o0: f32):
    %v = arith.maximumf %x0, %o0 fastmath<ninf> : f32
    linalg.yield %v : f32
  } -> (tensor<f32>)
  return %r : tensor<f32>
}
