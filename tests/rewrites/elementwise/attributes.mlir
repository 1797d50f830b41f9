// Fast-math flags, overflow flags and predicates move to the scalar ops.
// passes: --convert-elementwise-to-linalg
// expect: linalg.generic=3
// CHECK: arith.addf {{.*}} fastmath<contract> : f32
// CHECK: arith.cmpf ult, {{.*}} : f32
// CHECK: arith.addi {{.*}} overflow<nsw> : i32
func.func @main(%a: tensor<4xf32>, %b: tensor<4xi32>) -> (tensor<4xi1>, tensor<4xi32>) {
  %s = arith.addf %a, %a fastmath<contract> : tensor<4xf32>
  %p = arith.cmpf ult, %s, %a : tensor<4xf32>
  %n = arith.addi %b, %b overflow<nsw> : tensor<4xi32>
  return %p, %n : tensor<4xi1>, tensor<4xi32>
}
