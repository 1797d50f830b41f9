// MLIR rejects a static offset into an extent of 0, whether the size of the slice is known or not.
// passes: --set-input-shapes=2x0,_
// inputs: 2x0 0
// expect: scf.forall=1
// CHECK: -> (tensor<2x0xf32>, tensor<2x0xf32>)
func.func @main(%a: tensor<?x?xf32>, %n: index) -> (tensor<?x?xf32>, tensor<?x?xf32>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %columns = tensor.dim %a, %one : tensor<?x?xf32>
  %r:2 = scf.forall (%i) in (2) shared_outs(%o = %a, %p = %a) -> (tensor<?x?xf32>, tensor<?x?xf32>) {
    %known = tensor.extract_slice %a[%i, %zero] [1, %columns] [1, 1] : tensor<?x?xf32> to tensor<1x?xf32>
    %open = tensor.extract_slice %a[%i, %zero] [1, %n] [1, 1] : tensor<?x?xf32> to tensor<1x?xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %known into %o[%i, %zero] [1, %columns] [1, 1] : tensor<1x?xf32> into tensor<?x?xf32>
      tensor.parallel_insert_slice %open into %p[%i, %zero] [1, %n] [1, 1] : tensor<1x?xf32> into tensor<?x?xf32>
    }
  }
  return %r#0, %r#1 : tensor<?x?xf32>, tensor<?x?xf32>
}
