// Sorts token ids into buckets of 8, and into buckets of 10.
#each = affine_map<(i) -> (i)>
func.func @main(%ids: tensor<?xi32>) -> (tensor<?xi32>, tensor<?xi32>) {
  %c8 = arith.constant 8 : i32
  %c10 = arith.constant 10 : i32
  %buckets:2 = linalg.generic {indexing_maps = [#each, #each, #each], iterator_types = ["parallel"]}
      ins(%ids : tensor<?xi32>) outs(%ids, %ids : tensor<?xi32>, tensor<?xi32>) {
  ^bb0(%id: i32, %unused: i32, %also_unused: i32):
    %small = arith.divui %id, %c8 : i32
    %large = arith.divui %id, %c10 : i32
    linalg.yield %small, %large : i32, i32
  } -> (tensor<?xi32>, tensor<?xi32>)
  return %buckets#0, %buckets#1 : tensor<?xi32>, tensor<?xi32>
}
