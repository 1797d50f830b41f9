// The inner trip count varies with the outer counter, and the packed weight has room for the most.
// passes: --pad-ops="ops=linalg.matmul dims=2 hoist=0,2,0" --fold-constants
// expect: scf.for=2
// CHECK: arith.constant dense<{{.*}}> : tensor<2x2x2x3xf32>
func.func @main(%a: tensor<2x5xf32>, %c: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %b = arith.constant dense<[[2.0, 0.0, -2.0], [3.0, 1.0, -1.0], [-3.0, 2.0, 0.0], [-2.0, 3.0, 1.0], [-1.0, -3.0, 2.0]]> : tensor<5x3xf32>
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %r = scf.for %i = %c0 to %c5 step %c4 iter_args(%c_i = %c) -> (tensor<2x3xf32>) {
    %next = arith.addi %i, %c4 : index
    %end = arith.minsi %next, %c5 : index
    %s = scf.for %k = %i to %end step %c2 iter_args(%c_k = %c_i) -> (tensor<2x3xf32>) {
      %d = affine.min affine_map<(k, end) -> (2, end - k)>(%k, %end)
      %ta = tensor.extract_slice %a[0, %k] [2, %d] [1, 1] : tensor<2x5xf32> to tensor<2x?xf32>
      %tb = tensor.extract_slice %b[%k, 0] [%d, 3] [1, 1] : tensor<5x3xf32> to tensor<?x3xf32>
      %mm = linalg.matmul ins(%ta, %tb : tensor<2x?xf32>, tensor<?x3xf32>) outs(%c_k : tensor<2x3xf32>) -> tensor<2x3xf32>
      scf.yield %mm : tensor<2x3xf32>
    }
    scf.yield %s : tensor<2x3xf32>
  }
  return %r : tensor<2x3xf32>
}
