// Unsigned activations and signed weights lose their zero points, are summed in 64 bits, and are cut to 32.
// passes: --pack-matmuls="tiles=4,4,2"
// expect: linalg.mmt4d=1 linalg.matmul=0 arith.trunci=0
// inputs: _@-128:127 _@-128:127
// CHECK-NOT: arith.constant {{.*}} : tensor<5x6xi8>
#all = affine_map<(i, j) -> (i, j)>
func.func @main(%x: tensor<3x5xi8>, %point: tensor<i8>) -> tensor<3x6xi32> {
  %w = arith.constant dense<[[77, 22, 91, 13, 67, 79], [-113, 15, -12, -55, -13, -23], [-3, 81, 83, 32, 53, 117], [35, -34, -107, 13, -69, 24], [-122, 89, 113, -91, 81, -24]]> : tensor<5x6xi8>
  %points = arith.constant dense<[-9, 7, 7, -9, 1, 5]> : tensor<6xi8>
  %zero = arith.constant 0 : i64
  %e = tensor.empty() : tensor<3x5xi32>
  %left = linalg.generic {indexing_maps = [#all, affine_map<(i, j) -> ()>, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x, %point : tensor<3x5xi8>, tensor<i8>) outs(%e : tensor<3x5xi32>) {
  ^bb0(%a: i8, %b: i8, %out: i32):
    %wide_a = arith.extui %a : i8 to i32
    %wide_b = arith.extui %b : i8 to i32
    %less = arith.subi %wide_a, %wide_b : i32
    linalg.yield %less : i32
  } -> tensor<3x5xi32>
  %f = tensor.empty() : tensor<5x6xi32>
  %right = linalg.generic {indexing_maps = [#all, affine_map<(i, j) -> (j)>, #all], iterator_types = ["parallel", "parallel"]}
      ins(%w, %points : tensor<5x6xi8>, tensor<6xi8>) outs(%f : tensor<5x6xi32>) {
  ^bb0(%a: i8, %b: i8, %out: i32):
    %wide_a = arith.extsi %a : i8 to i32
    %wide_b = arith.extsi %b : i8 to i32
    %less = arith.subi %wide_a, %wide_b : i32
    linalg.yield %less : i32
  } -> tensor<5x6xi32>
  %g = tensor.empty() : tensor<3x6xi64>
  %zeros = linalg.fill ins(%zero : i64) outs(%g : tensor<3x6xi64>) -> tensor<3x6xi64>
  %sums = linalg.matmul ins(%left, %right : tensor<3x5xi32>, tensor<5x6xi32>) outs(%zeros : tensor<3x6xi64>) -> tensor<3x6xi64>
  %h = tensor.empty() : tensor<3x6xi32>
  %r = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%sums : tensor<3x6xi64>) outs(%h : tensor<3x6xi32>) {
  ^bb0(%sum: i64, %out: i32):
    %low = arith.trunci %sum : i64 to i32
    linalg.yield %low : i32
  } -> tensor<3x6xi32>
  return %r : tensor<3x6xi32>
}
