// c + a @ weight, in tiles of 4 rows and 3 columns of a. The last tile of each loop is ragged.
#rows = affine_map<(i) -> (4, 10 - i)>
#depth = affine_map<(k) -> (3, 7 - k)>
func.func @main(%a: tensor<10x7xf32>, %c: tensor<10x6xf32>) -> tensor<10x6xf32> {
  %b = arith.constant dense<[[2.0, 0.0, -2.0, 3.0, 1.0, -1.0], [-3.0, 2.0, 0.0, -2.0, 3.0, 1.0], [-1.0, -3.0, 2.0, 0.0, -2.0, 3.0], [1.0, -1.0, -3.0, 2.0, 0.0, -2.0], [3.0, 1.0, -1.0, -3.0, 2.0, 0.0], [-2.0, 3.0, 1.0, -1.0, -3.0, 2.0], [0.0, -2.0, 3.0, 1.0, -1.0, -3.0]]> : tensor<7x6xf32>
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c7 = arith.constant 7 : index
  %c10 = arith.constant 10 : index
  %r = scf.for %i = %c0 to %c10 step %c4 iter_args(%c_i = %c) -> (tensor<10x6xf32>) {
    %m = affine.min #rows(%i)
    %s = scf.for %k = %c0 to %c7 step %c3 iter_args(%c_k = %c_i) -> (tensor<10x6xf32>) {
      %d = affine.min #depth(%k)
      %ta = tensor.extract_slice %a[%i, %k] [%m, %d] [1, 1] : tensor<10x7xf32> to tensor<?x?xf32>
      %tb = tensor.extract_slice %b[%k, 0] [%d, 6] [1, 1] : tensor<7x6xf32> to tensor<?x6xf32>
      %tc = tensor.extract_slice %c_k[%i, 0] [%m, 6] [1, 1] : tensor<10x6xf32> to tensor<?x6xf32>
      %mm = linalg.matmul ins(%ta, %tb : tensor<?x?xf32>, tensor<?x6xf32>) outs(%tc : tensor<?x6xf32>) -> tensor<?x6xf32>
      %in = tensor.insert_slice %mm into %c_k[%i, 0] [%m, 6] [1, 1] : tensor<?x6xf32> into tensor<10x6xf32>
      scf.yield %in : tensor<10x6xf32>
    }
    scf.yield %s : tensor<10x6xf32>
  }
  return %r : tensor<10x6xf32>
}
