// Tiled code: the loop's bound, its tiles and its result all become static.
// passes: --set-input-shapes=4x3
// inputs: 4x3@-50:50
// CHECK-NOT: ?
func.func @main(%a: tensor<?x?xi32>) -> tensor<?x?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %a, %c0 : tensor<?x?xi32>
  %n = tensor.dim %a, %c1 : tensor<?x?xi32>
  %e = tensor.empty(%m, %n) : tensor<?x?xi32>
  %r = scf.forall (%i) in (%m) shared_outs(%out = %e) -> (tensor<?x?xi32>) {
    %row = tensor.extract_slice %a[%i, 0] [1, %n] [1, 1] : tensor<?x?xi32> to tensor<?xi32>
    %twice = arith.addi %row, %row : tensor<?xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %twice into %out[%i, 0] [1, %n] [1, 1] : tensor<?xi32> into tensor<?x?xi32>
    }
  }
  return %r : tensor<?x?xi32>
}
