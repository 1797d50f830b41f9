// The loop may be empty, but padding a whole static weight is safe anyway, so no guard is left.
// passes: --pad-ops="ops=linalg.matmul multiples=1,4,4 hoist=0,1,0" --fold-constants
// expect: scf.for=1
// inputs: 5x2 5x3
// CHECK: arith.constant dense<{{.*}}> : tensor<4x4xf32>
func.func @main(%a: tensor<?x2xf32>, %c: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %b = arith.constant dense<[[2.0, 0.0, -2.0], [3.0, 1.0, -1.0]]> : tensor<2x3xf32>
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %rows = tensor.dim %a, %c0 : tensor<?x2xf32>
  %r = scf.for %i = %c0 to %rows step %c4 iter_args(%c_i = %c) -> (tensor<?x3xf32>) {
    %m = affine.min affine_map<(i)[m] -> (4, m - i)>(%i)[%rows]
    %ta = tensor.extract_slice %a[%i, 0] [%m, 2] [1, 1] : tensor<?x2xf32> to tensor<?x2xf32>
    %tb = tensor.extract_slice %b[0, 0] [2, 3] [1, 1] : tensor<2x3xf32> to tensor<2x3xf32>
    %tc = tensor.extract_slice %c_i[%i, 0] [%m, 3] [1, 1] : tensor<?x3xf32> to tensor<?x3xf32>
    %mm = linalg.matmul ins(%ta, %tb : tensor<?x2xf32>, tensor<2x3xf32>) outs(%tc : tensor<?x3xf32>) -> tensor<?x3xf32>
    %in = tensor.insert_slice %mm into %c_i[%i, 0] [%m, 3] [1, 1] : tensor<?x3xf32> into tensor<?x3xf32>
    scf.yield %in : tensor<?x3xf32>
  }
  return %r : tensor<?x3xf32>
}
