// With no rows the nest cuts no tile, so the packing loop must not either: %b is too short.
// passes: --pad-ops="ops=linalg.matmul hoist=0,2,0"
// expect: scf.for=3
// inputs: 0x7 2x6 0x6
// CHECK: arith.minsi
// CHECK: scf.for
#rows = affine_map<(i)[m] -> (4, m - i)>
#depth = affine_map<(k)[n] -> (3, n - k)>
func.func @main(%a: tensor<?x?xf32>, %b: tensor<?x6xf32>, %c: tensor<?x6xf32>) -> tensor<?x6xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %rows = tensor.dim %a, %c0 : tensor<?x?xf32>
  %depth = tensor.dim %a, %c1 : tensor<?x?xf32>
  %r = scf.for %i = %c0 to %rows step %c4 iter_args(%c_i = %c) -> (tensor<?x6xf32>) {
    %m = affine.min #rows(%i)[%rows]
    %s = scf.for %k = %c0 to %depth step %c3 iter_args(%c_k = %c_i) -> (tensor<?x6xf32>) {
      %d = affine.min #depth(%k)[%depth]
      %ta = tensor.extract_slice %a[%i, %k] [%m, %d] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
      %tb = tensor.extract_slice %b[%k, 0] [%d, 6] [1, 1] : tensor<?x6xf32> to tensor<?x6xf32>
      %tc = tensor.extract_slice %c_k[%i, 0] [%m, 6] [1, 1] : tensor<?x6xf32> to tensor<?x6xf32>
      %mm = linalg.matmul ins(%ta, %tb : tensor<?x?xf32>, tensor<?x6xf32>) outs(%tc : tensor<?x6xf32>) -> tensor<?x6xf32>
      %in = tensor.insert_slice %mm into %c_k[%i, 0] [%m, 6] [1, 1] : tensor<?x6xf32> into tensor<?x6xf32>
      scf.yield %in : tensor<?x6xf32>
    }
    scf.yield %s : tensor<?x6xf32>
  }
  return %r : tensor<?x6xf32>
}
