// Each spelling of linalg. The named ops are all checked in test_named_ops.py.
#each = affine_map<(i, j) -> (i, j)>
#trait = {indexing_maps = [#each, #each], iterator_types = ["parallel", "parallel"], doc = "copy"}
func.func @main(%a: tensor<4x4xf32>, %b: tensor<4x4xi8>, %c: tensor<4x4xi32>, %v: tensor<4xf32>, %m: memref<4x4xf32>,
                %f: f32, %n: index, %p: i1, %tiles: tensor<2x2x2x3xf32>, %loose: tensor<?x4x?xf32>) {
  %0 = linalg.generic #trait ins(%a : tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) attrs = {a.note} {
  ^bb0(%in: f32, %out: f32):
    %i = linalg.index 1 : index
    linalg.yield %in : f32
  } -> tensor<4x4xf32>
  linalg.generic {indexing_maps = [#each], iterator_types = ["parallel", "reduction"]} ins(%a : tensor<4x4xf32>) {
  ^bb0(%in: f32):
    cf.assert %p, "checked"
    linalg.yield
  }
  linalg.fill ins(%f : f32) outs(%m : memref<4x4xf32>)
  linalg.matmul ins(%m, %m : memref<4x4xf32>, memref<4x4xf32>) outs(%m : memref<4x4xf32>)
  %1 = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%b, %b : tensor<4x4xi8>, tensor<4x4xi8>) outs(%c : tensor<4x4xi32>) -> tensor<4x4xi32>
  %2 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%a, %v : tensor<4x4xf32>, tensor<4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  %3 = linalg.contract indexing_maps = [#each, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>]
      ins(%a, %v : tensor<4x4xf32>, tensor<4xf32>) outs(%v : tensor<4xf32>) -> tensor<4xf32>
  %4 = linalg.map { arith.subf {fastmath = #arith.fastmath<fast>} } ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>)
  %5 = linalg.map ins(%a : tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) (%x: f32, %init: f32) {
    %y = arith.addf %x, %f : f32
    linalg.yield %y : f32
  }
  %6 = linalg.reduce { arith.subf } ins(%a : tensor<4x4xf32>) outs(%v : tensor<4xf32>) dimensions = [0]
  %7:2 = linalg.reduce ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%v, %v : tensor<4xf32>, tensor<4xf32>) dimensions = [1]
    (%x: f32, %y: f32, %s: f32, %t: f32) {
      linalg.yield %y, %s : f32, f32
    }
  %8 = linalg.transpose ins(%a : tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) permutation = [1, 0]
  %9 = linalg.broadcast ins(%v : tensor<4xf32>) outs(%a : tensor<4x4xf32>) dimensions = [1] {a.note}
  %10 = linalg.pack %a padding_value(%f : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 3] into %tiles : tensor<4x4xf32> -> tensor<2x2x2x3xf32>
  %11 = linalg.unpack %loose inner_dims_pos = [0] inner_tiles = [%n] into %a : tensor<?x4x?xf32> -> tensor<4x4xf32>
  %12 = linalg.softmax dimension(1) ins(%a : tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}
