// Extents resolve through a pad and a generic, and the arithmetic on them folds.
// passes: --canonicalize
// expect: linalg.generic=0 tensor.pad=0 tensor.dim=1
// inputs: 4x3
// CHECK: arith.constant 10 : i64
func.func @main(%a: tensor<?x3xi32>) -> (index, i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %nine = arith.constant 9 : i32
  %g = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%a : tensor<?x3xi32>) outs(%a : tensor<?x3xi32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<?x3xi32>
  %p = tensor.pad %g low[1, 1] high[2, 1] {
  ^bb0(%i0: index, %i1: index):
    tensor.yield %nine : i32
  } : tensor<?x3xi32> to tensor<?x5xi32>
  %rows = tensor.dim %p, %c0 : tensor<?x5xi32>
  %cols = tensor.dim %p, %c1 : tensor<?x5xi32>
  %m = affine.min affine_map<(d) -> (d * 2, 12)>(%cols)
  %k = arith.index_cast %m : index to i64
  return %rows, %k : index, i64
}
