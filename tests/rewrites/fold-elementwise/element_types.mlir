// bf16 rounds, i4 wraps, i1 compares, complex adds; rank 0 and empty tensors fold too.
// passes: --fold-constants
// expect: arith.mulf=0 arith.muli=0 arith.cmpi=0 complex.add=0 arith.negf=0 arith.divsi=0 linalg.add=0
// CHECK-DAG: dense<[-7, 1, 0]> : tensor<3xi4>
// CHECK-DAG: dense<[true, false, true]>
func.func @main() -> (tensor<2xbf16>, tensor<3xi4>, tensor<3xi1>, tensor<2xcomplex<f32>>, tensor<f32>, tensor<0xi32>) {
  %b = arith.constant dense<[1.0078125, 3.3e38]> : tensor<2xbf16>
  %n = arith.constant dense<[3, -1, 4]> : tensor<3xi4>
  %z = arith.constant dense<[(1.0, -0.0), (2.5, 3.0)]> : tensor<2xcomplex<f32>>
  %s = arith.constant dense<0.0> : tensor<f32>
  %none = arith.constant dense<> : tensor<0xi32>
  %0 = arith.mulf %b, %b : tensor<2xbf16>
  %1 = arith.muli %n, %n : tensor<3xi4>
  %2 = arith.cmpi slt, %1, %n : tensor<3xi4>
  %3 = linalg.add ins(%z, %z : tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>)
      outs(%z : tensor<2xcomplex<f32>>) -> tensor<2xcomplex<f32>>
  %4 = arith.negf %s : tensor<f32>
  %5 = arith.divsi %none, %none : tensor<0xi32>
  return %0, %1, %2, %3, %4, %5 : tensor<2xbf16>, tensor<3xi4>, tensor<3xi1>, tensor<2xcomplex<f32>>, tensor<f32>, tensor<0xi32>
}
