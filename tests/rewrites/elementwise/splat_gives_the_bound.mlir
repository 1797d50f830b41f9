// A splat that alone gives a loop its extent stays an operand.
// passes: --linalg-fuse-elementwise-ops
// expect: linalg.generic=1
func.func @main(%s: tensor<i32>) -> tensor<i32> {
  %k = arith.constant dense<7> : tensor<5xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%k : tensor<5xi32>) outs(%s : tensor<i32>) {
  ^bb0(%x: i32, %o: i32):
    %v = arith.addi %x, %o : i32
    linalg.yield %v : i32
  } -> tensor<i32>
  return %r : tensor<i32>
}
