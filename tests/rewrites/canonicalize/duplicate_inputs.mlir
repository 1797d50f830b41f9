// Inputs merge under equal maps only, and an unread one goes.
// passes: --canonicalize
// CHECK: ins(%a, %a : 
func.func @main(%a: tensor<3x3xi32>, %b: tensor<3xi32>) -> tensor<3x3xi32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%a, %b, %a, %a : tensor<3x3xi32>, tensor<3xi32>, tensor<3x3xi32>, tensor<3x3xi32>) outs(%a : tensor<3x3xi32>) {
  ^bb0(%x: i32, %y: i32, %z: i32, %w: i32, %o: i32):
    %m = arith.muli %x, %w : i32
    %v = arith.subi %m, %z : i32
    linalg.yield %v : i32
  } -> tensor<3x3xi32>
  return %r : tensor<3x3xi32>
}
