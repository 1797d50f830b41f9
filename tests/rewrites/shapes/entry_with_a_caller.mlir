// Another function calls the entry with other shapes, so it gets a copy that stays dynamic.
// passes: --set-input-shapes=3
// inputs: 3
// CHECK: func.func private @main_dynamic(%{{.*}}: tensor<?xi32>)
// CHECK: func.func @main(%{{.*}}: tensor<3xi32>) -> tensor<3xi32>
// CHECK: call @main_dynamic
func.func @main(%a: tensor<?xi32>) -> tensor<?xi32> {
  %r = arith.addi %a, %a : tensor<?xi32>
  return %r : tensor<?xi32>
}
func.func @other(%a: tensor<?xi32>) -> tensor<?xi32> {
  %r = call @main(%a) : (tensor<?xi32>) -> tensor<?xi32>
  return %r : tensor<?xi32>
}
