// Two loops, a ragged last tile, two results, and elementwise ops that fuse inside the body.
// passes: --convert-elementwise-to-linalg --linalg-fuse-elementwise-ops --cse
// expect: scf.forall=1 linalg.generic=1 tensor.parallel_insert_slice=2
// CHECK: mapping = [#gpu.block<y>, #gpu.block<x>]
func.func @main(%a: tensor<5x4xf32>, %b: tensor<5x4xf32>) -> (tensor<5x4xf32>, tensor<5x4xf32>) {
  %r:2 = scf.forall (%i, %j) = (0, 0) to (5, 4) step (2, 2)
      shared_outs(%x = %a, %y = %b) -> (tensor<5x4xf32>, tensor<5x4xf32>) {
    %n = affine.min affine_map<(i) -> (2, 5 - i)>(%i)
    %s = tensor.extract_slice %x[%i, %j] [%n, 2] [1, 1] : tensor<5x4xf32> to tensor<?x2xf32>
    %t = tensor.extract_slice %y[%i, %j] [%n, 2] [1, 1] : tensor<5x4xf32> to tensor<?x2xf32>
    %sum = arith.addf %s, %t : tensor<?x2xf32>
    %product = arith.mulf %sum, %t : tensor<?x2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %product into %x[%i, %j] [%n, 2] [1, 1] : tensor<?x2xf32> into tensor<5x4xf32>
      tensor.parallel_insert_slice %s into %y[%i, %j] [%n, 2] [1, 1] : tensor<?x2xf32> into tensor<5x4xf32>
    }
  } {mapping = [#gpu.block<y>, #gpu.block<x>]}
  return %r#0, %r#1 : tensor<5x4xf32>, tensor<5x4xf32>
}
