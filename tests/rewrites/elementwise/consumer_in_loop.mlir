// Fusing into a loop would run the producer once per trip.
// passes: --linalg-fuse-elementwise-ops
// expect: linalg.generic=2
// remark: outside its region
func.func @main(%a: tensor<3xi32>) -> tensor<3xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %p = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : tensor<3xi32>) outs(%a : tensor<3xi32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<3xi32>
  %r = scf.for %t = %c0 to %c4 step %c1 iter_args(%s = %a) -> (tensor<3xi32>) {
    %q = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
        ins(%p : tensor<3xi32>) outs(%s : tensor<3xi32>) {
    ^bb0(%x: i32, %o: i32):
      %v = arith.addi %x, %o : i32
      linalg.yield %v : i32
    } -> tensor<3xi32>
    scf.yield %q : tensor<3xi32>
  }
  return %r : tensor<3xi32>
}
