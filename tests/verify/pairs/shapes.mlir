// Extents and index maps. A version's name ends in the verdict that it must get.

func.func @same(%x: tensor<?x?xi8>) -> tensor<?x?xi8> {
  return %x : tensor<?x?xi8>
}
func.func @same.regrouped.proved(%x: tensor<?x?xi8>) -> tensor<?x?xi8> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : tensor<?x?xi8>
  %n = tensor.dim %x, %c1 : tensor<?x?xi8>
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xi8> into tensor<?xi8>
  %r = tensor.expand_shape %flat [[0, 1]] output_shape [%m, %n] : tensor<?xi8> into tensor<?x?xi8>
  return %r : tensor<?x?xi8>
}
func.func @same.extents_swapped.differs(%x: tensor<?x?xi8>) -> tensor<?x?xi8> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : tensor<?x?xi8>
  %n = tensor.dim %x, %c1 : tensor<?x?xi8>
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xi8> into tensor<?xi8>
  %r = tensor.expand_shape %flat [[0, 1]] output_shape [%n, %m] : tensor<?xi8> into tensor<?x?xi8>
  return %r : tensor<?x?xi8>
}
func.func @same.up_to_1000_rows.differs(%x: tensor<?x?xi8>) -> tensor<?x?xi8> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : tensor<?x?xi8>
  %n = tensor.dim %x, %c1 : tensor<?x?xi8>
  %rows = affine.min affine_map<(m) -> (m, 1000)>(%m)
  %r = tensor.extract_slice %x[0, 0] [%rows, %n] [1, 1] : tensor<?x?xi8> to tensor<?x?xi8>
  return %r : tensor<?x?xi8>
}
func.func @same.up_to_a_trillion_rows.tested(%x: tensor<?x?xi8>) -> tensor<?x?xi8> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : tensor<?x?xi8>
  %n = tensor.dim %x, %c1 : tensor<?x?xi8>
  %rows = affine.min affine_map<(m) -> (m, 1000000000000)>(%m)
  %r = tensor.extract_slice %x[0, 0] [%rows, %n] [1, 1] : tensor<?x?xi8> to tensor<?x?xi8>
  return %r : tensor<?x?xi8>
}

func.func @vast() -> tensor<4294967296x4294967296xi8> {
  %one = arith.constant 1 : i8
  %r = tensor.splat %one : tensor<4294967296x4294967296xi8>
  return %r : tensor<4294967296x4294967296xi8>
}
func.func @vast.constant.proved() -> tensor<4294967296x4294967296xi8> {
  %one = arith.constant 1 : i8
  %s = arith.constant dense<1> : tensor<2x2xi8>
  %r = tensor.pad %s low[0, 0] high[4294967294, 4294967294] {
  ^bb0(%i: index, %j: index):
    tensor.yield %one : i8
  } : tensor<2x2xi8> to tensor<4294967296x4294967296xi8>
  return %r : tensor<4294967296x4294967296xi8>
}
func.func @vast.other_corner.unknown() -> tensor<4294967296x4294967296xi8> {
  %one = arith.constant 1 : i8
  %s = arith.constant dense<2> : tensor<2x2xi8>
  %r = tensor.pad %s low[0, 0] high[4294967294, 4294967294] {
  ^bb0(%i: index, %j: index):
    tensor.yield %one : i8
  } : tensor<2x2xi8> to tensor<4294967296x4294967296xi8>
  return %r : tensor<4294967296x4294967296xi8>
}

func.func @tiles(%x: tensor<5x3xi8>) -> tensor<5x3xi8> {
  return %x : tensor<5x3xi8>
}
func.func @tiles.there_and_back.proved(%x: tensor<5x3xi8>) -> tensor<5x3xi8> {
  %zero = arith.constant 0 : i8
  %e = tensor.empty() : tensor<2x2x2x4xi8>
  %p = linalg.pack %x padding_value(%zero : i8) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [2, 4] into %e : tensor<5x3xi8> -> tensor<2x2x2x4xi8>
  %r = linalg.unpack %p outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [2, 4] into %x : tensor<2x2x2x4xi8> -> tensor<5x3xi8>
  return %r : tensor<5x3xi8>
}
func.func @tiles.back_in_another_order.differs(%x: tensor<5x3xi8>) -> tensor<5x3xi8> {
  %zero = arith.constant 0 : i8
  %e = tensor.empty() : tensor<2x2x2x4xi8>
  %p = linalg.pack %x padding_value(%zero : i8) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [2, 4] into %e : tensor<5x3xi8> -> tensor<2x2x2x4xi8>
  %r = linalg.unpack %p inner_dims_pos = [1, 0] inner_tiles = [2, 4] into %x : tensor<2x2x2x4xi8> -> tensor<5x3xi8>
  return %r : tensor<5x3xi8>
}
