// A reversed index would go below zero in a padded iteration, so the op is left.
// passes: --pad-ops="dims=0 multiples=4"
// expect: tensor.pad=0
// CHECK: ins({{.*}} : tensor<3xi32>)
func.func @main(%a: tensor<3xi32>, %b: tensor<3xi32>) -> tensor<3xi32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (2 - i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%a : tensor<3xi32>) outs(%b : tensor<3xi32>) {
  ^bb0(%x: i32, %o: i32):
    linalg.yield %x : i32
  } -> tensor<3xi32>
  return %r : tensor<3xi32>
}
