// A tensor.dim of the producer, and its use as an init that is overwritten, do not keep it.
// passes: --linalg-fuse-elementwise-ops
// expect: linalg.generic=1
// inputs: 5
func.func @main(%a: tensor<?xi32>) -> (tensor<?xi32>, index) {
  %c0 = arith.constant 0 : index
  %p = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : tensor<?xi32>) outs(%a : tensor<?xi32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<?xi32>
  %q = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%p : tensor<?xi32>) outs(%p : tensor<?xi32>) {
  ^bb0(%x: i32, %o: i32):
    %n = linalg.index 0 : index
    %c = arith.index_cast %n : index to i32
    %v = arith.addi %x, %c : i32
    linalg.yield %v : i32
  } -> tensor<?xi32>
  %n = tensor.dim %q, %c0 : tensor<?xi32>
  %e = tensor.empty(%n) : tensor<?xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%q, %a : tensor<?xi32>, tensor<?xi32>) outs(%e : tensor<?xi32>) {
  ^bb0(%x: i32, %y: i32, %o: i32):
    %v = arith.subi %x, %y : i32
    linalg.yield %v : i32
  } -> tensor<?xi32>
  return %r, %n : tensor<?xi32>, index
}
