// An integer division would trap on the zeros of a border.
// passes: --pack-matmuls="tiles=4,4,1"
// inputs: [1]
// CHECK: linalg.unpack {{.*}} inner_dims_pos = [1, 0]
// CHECK: arith.divsi
func.func @main(%a: tensor<5x1xi32>, %c: tensor<5xi32>) -> tensor<5xi32> {
  %zero = arith.constant 0 : i32
  %v = arith.constant dense<[[1, 2, 3, 4, 5, 6]]> : tensor<1x6xi32>
  %many = arith.constant 60 : i32
  %p_e = tensor.empty() : tensor<5x6xi32>
  %p_z = linalg.fill ins(%zero : i32) outs(%p_e : tensor<5x6xi32>) -> tensor<5x6xi32>
  %p = linalg.matmul ins(%a, %v : tensor<5x1xi32>, tensor<1x6xi32>) outs(%p_z : tensor<5x6xi32>) -> tensor<5x6xi32>
  %q = linalg.generic {indexing_maps = [affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (m, n)>], iterator_types = ["parallel", "parallel"]} ins(%p : tensor<5x6xi32>) outs(%p_e : tensor<5x6xi32>) {
  ^bb0(%x: i32, %o: i32):
    %r = arith.divsi %many, %x : i32
    linalg.yield %r : i32
  } -> tensor<5x6xi32>
  %sum = linalg.reduce { arith.addi } ins(%q : tensor<5x6xi32>) outs(%c : tensor<5xi32>) dimensions = [1]
  return %sum : tensor<5xi32>
}
