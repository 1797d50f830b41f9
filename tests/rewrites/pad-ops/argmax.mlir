// Both results of an argmax stay as they are when the lanes hold -inf.
// passes: --pad-ops="dims=0 multiples=4"
// expect: tensor.pad=1 arith.select=1
// inputs: _@-5:-1 _@-9:-7 _
// CHECK: arith.constant 0xFF800000
#each = affine_map<(i) -> (i)>
#one = affine_map<(i) -> ()>
func.func @main(%a: tensor<3xf32>, %top: tensor<f32>, %place: tensor<i64>) -> (tensor<f32>, tensor<i64>) {
  %r:2 = linalg.generic {indexing_maps = [#each, #one, #one], iterator_types = ["reduction"]} ins(%a : tensor<3xf32>) outs(%top, %place : tensor<f32>, tensor<i64>) {
  ^bb0(%x: f32, %best: f32, %at: i64):
    %index = linalg.index 0 : index
    %i = arith.index_cast %index : index to i64
    %larger = arith.maximumf %x, %best : f32
    %wins = arith.cmpf ogt, %x, %best : f32
    %where = arith.select %wins, %i, %at : i64
    linalg.yield %larger, %where : f32, i64
  } -> (tensor<f32>, tensor<i64>)
  return %r#0, %r#1 : tensor<f32>, tensor<i64>
}
