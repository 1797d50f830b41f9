// A matmul written as a generic is aligned too.
// passes: --pad-to-multiple=4
// expect: tensor.pad=3
// CHECK: ins({{.*}} : tensor<4x8xi32>, tensor<4x8xi32>)
#maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
func.func @main(%a: tensor<2x5xi32>, %b: tensor<3x5xi32>, %c: tensor<2x3xi32>) -> tensor<2x3xi32> {
  %r = linalg.generic {indexing_maps = #maps, iterator_types = ["parallel", "parallel", "reduction"]} ins(%a, %b : tensor<2x5xi32>, tensor<3x5xi32>) outs(%c : tensor<2x3xi32>) {
  ^bb0(%x: i32, %y: i32, %sum: i32):
    %p = arith.muli %x, %y : i32
    %s = arith.addi %sum, %p : i32
    linalg.yield %s : i32
  } -> tensor<2x3xi32>
  return %r : tensor<2x3xi32>
}
