// One carried tensor keeps its shape, and the other grows with each iteration.
// passes: --set-input-shapes=3
// inputs: 3
// CHECK: func.func @main(%{{.*}}: tensor<3xi32>) -> (tensor<3xi32>, tensor<?xi32>)
func.func @main(%a: tensor<?xi32>) -> (tensor<?xi32>, tensor<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c0 : tensor<?xi32>
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%same = %a, %long = %a) -> (tensor<?xi32>, tensor<?xi32>) {
    %sum = arith.addi %same, %a : tensor<?xi32>
    %longer = tensor.concat dim(0) %long, %sum : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
    scf.yield %sum, %longer : tensor<?xi32>, tensor<?xi32>
  }
  return %r#0, %r#1 : tensor<?xi32>, tensor<?xi32>
}
