// With no real term the sum may still be -0.0, which exp(-inf) would turn into +0.0: it is masked.
// passes: --pad-ops
// inputs: _ [-0.0] 0
// CHECK: arith.select
func.func @main(%a: tensor<3xf32>, %b: tensor<f32>, %n: index) -> tensor<f32> {
  %size = affine.min affine_map<(n) -> (n, 3)>(%n)
  %part = tensor.extract_slice %a[0] [%size] [1] : tensor<3xf32> to tensor<?xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%part : tensor<?xf32>) outs(%b : tensor<f32>) {
  ^bb0(%x: f32, %sum: f32):
    %term = math.exp %x : f32
    %new = arith.addf %term, %sum : f32
    linalg.yield %new : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}
