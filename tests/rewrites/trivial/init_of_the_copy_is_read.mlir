// The copy leaves, and its init stays as an input of the computed result.
// passes: --erase-trivial-generics
// expect: linalg.generic=1
// CHECK: ins(%a, %b : 
// CHECK: return %a, 
func.func @main(%a: tensor<3xi32>, %b: tensor<3xi32>) -> (tensor<3xi32>, tensor<3xi32>) {
  %r:2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : tensor<3xi32>) outs(%b, %b : tensor<3xi32>, tensor<3xi32>) {
  ^bb0(%x: i32, %o: i32, %u: i32):
    %v = arith.subi %x, %o : i32
    linalg.yield %x, %v : i32, i32
  } -> (tensor<3xi32>, tensor<3xi32>)
  return %r#0, %r#1 : tensor<3xi32>, tensor<3xi32>
}
