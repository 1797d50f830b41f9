// The consumer reads through a strided window, so the producer's index becomes an expression.
// passes: --linalg-fuse-elementwise-ops
// expect: linalg.generic=1 affine.apply=1
func.func @main(%a: tensor<9xi32>, %k: tensor<3xi32>, %s: tensor<4xi32>) -> tensor<4xi32> {
  %e = tensor.empty() : tensor<9xi32>
  %p = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : tensor<9xi32>) outs(%e : tensor<9xi32>) {
  ^bb0(%x: i32, %o: i32):
    %n = linalg.index 0 : index
    %c = arith.index_cast %n : index to i32
    %v = arith.addi %x, %c : i32
    linalg.yield %v : i32
  } -> tensor<9xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i * 2 + j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%p, %k : tensor<9xi32>, tensor<3xi32>) outs(%s : tensor<4xi32>) {
  ^bb0(%x: i32, %y: i32, %o: i32):
    %m = arith.muli %x, %y : i32
    %v = arith.addi %m, %o : i32
    linalg.yield %v : i32
  } -> tensor<4xi32>
  return %r : tensor<4xi32>
}
