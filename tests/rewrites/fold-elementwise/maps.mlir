// Transposed, broadcast, reversed and strided inputs, a read init, the index, and two results.
// passes: --fold-constants
// expect: linalg.generic=0
// CHECK-DAG: dense<{{\[\[}}116, 227, 338], [415, 526, 637]]>
func.func @main() -> (tensor<2x3xi32>, tensor<3x2xi32>) {
  %a = arith.constant dense<[[10, 10], [20, 20], [30, 30]]> : tensor<3x2xi32>
  %b = arith.constant dense<[3, 4, 5, 6, 7, 8]> : tensor<6xi32>
  %init = arith.constant dense<[[100, 200, 300], [400, 500, 600]]> : tensor<2x3xi32>
  %e = tensor.empty() : tensor<3x2xi32>
  %r:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (3 - i + j)>, affine_map<(i, j) -> (i * 2)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j, i)>], iterator_types = ["parallel", "parallel"]}
      ins(%a, %b, %b : tensor<3x2xi32>, tensor<6xi32>, tensor<6xi32>) outs(%init, %e : tensor<2x3xi32>, tensor<3x2xi32>) {
  ^bb0(%x: i32, %y: i32, %z: i32, %o: i32, %p: i32):
    %s = arith.addi %x, %y : i32
    %t = arith.addi %s, %o : i32
    %j = linalg.index 1 : index
    %n = arith.index_cast %j : index to i32
    %u = arith.muli %n, %z : i32
    linalg.yield %t, %u : i32, i32
  } -> (tensor<2x3xi32>, tensor<3x2xi32>)
  return %r#0, %r#1 : tensor<2x3xi32>, tensor<3x2xi32>
}
