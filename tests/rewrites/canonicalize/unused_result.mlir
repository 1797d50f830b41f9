// The maximum does not need its position.
// passes: --canonicalize
// expect: arith.select=0
// inputs: [1,7,3,9,2] [0]
func.func @main(%a: tensor<5xi32>, %s: tensor<i32>) -> tensor<i32> {
  %r:2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%a : tensor<5xi32>) outs(%s, %s : tensor<i32>, tensor<i32>) {
  ^bb0(%x: i32, %o: i32, %u: i32):
    %n = linalg.index 0 : index
    %at = arith.index_cast %n : index to i32
    %more = arith.cmpi sgt, %x, %o : i32
    %best = arith.maxsi %x, %o : i32
    %where = arith.select %more, %at, %u : i32
    linalg.yield %best, %where : i32, i32
  } -> (tensor<i32>, tensor<i32>)
  return %r#0 : tensor<i32>
}
