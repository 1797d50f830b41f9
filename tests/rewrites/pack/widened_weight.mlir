// Quantized exports widen both factors first. The product reads them narrow, and so the weight stays.
// passes: --pack-matmuls="target=avx2"
// expect: linalg.generic=0 linalg.pack=1
// inputs: _@-128:127
// CHECK: arith.constant {{.*}} : tensor<1x2x8x2xi8>
// CHECK: linalg.mmt4d ins({{.*}}xi8>, {{.*}}xi8>)
func.func @main(%a: tensor<5x3xi8>) -> tensor<5x6xi32> {
  %zero = arith.constant 0 : i32
  %v = arith.constant dense<[[-4, -1, 2, -4, -1, 2], [3, -3, 0, 3, -3, 0], [1, 4, -2, 1, 4, -2]]> : tensor<3x6xi8>
  %a_e = tensor.empty() : tensor<5x3xi32>
  %a_wide = linalg.generic {indexing_maps = [affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (m, n)>], iterator_types = ["parallel", "parallel"]} ins(%a : tensor<5x3xi8>) outs(%a_e : tensor<5x3xi32>) {
  ^bb0(%x: i8, %o: i32):
    %r = arith.extsi %x : i8 to i32
    linalg.yield %r : i32
  } -> tensor<5x3xi32>
  %v_e = tensor.empty() : tensor<3x6xi32>
  %v_wide = linalg.generic {indexing_maps = [affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (m, n)>], iterator_types = ["parallel", "parallel"]} ins(%v : tensor<3x6xi8>) outs(%v_e : tensor<3x6xi32>) {
  ^bb0(%x: i8, %o: i32):
    %r = arith.extsi %x : i8 to i32
    linalg.yield %r : i32
  } -> tensor<3x6xi32>
  %p_e = tensor.empty() : tensor<5x6xi32>
  %p_z = linalg.fill ins(%zero : i32) outs(%p_e : tensor<5x6xi32>) -> tensor<5x6xi32>
  %p = linalg.matmul ins(%a_wide, %v_wide : tensor<5x3xi32>, tensor<3x6xi32>) outs(%p_z : tensor<5x6xi32>) -> tensor<5x6xi32>
  return %p : tensor<5x6xi32>
}
