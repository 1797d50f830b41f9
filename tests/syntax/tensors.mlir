// Every op of the tensor dialect.
func.func @main(%t: tensor<4x?xf32>, %n: index, %f: f32, %any: tensor<*xf32>, %at: tensor<3x1xindex>, %m: memref<4x?xf32>) {
  %empty = tensor.empty(%n) {a.note} : tensor<4x?xf32>
  %generated = tensor.generate %n {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<?xindex>
  %splat = tensor.splat %f[%n] : tensor<?x2xf32>
  %fixed = tensor.splat %f : tensor<4x6xf32>
  %shape = tensor.from_elements %n, %n : tensor<2xindex>
  %none = tensor.from_elements : tensor<0xf32>
  %cast = tensor.cast %any : tensor<*xf32> to tensor<?xf32>
  %bits = tensor.bitcast %t : tensor<4x?xf32> to tensor<4x?xui32>
  %dim = tensor.dim {a.note} %any, %n : tensor<*xf32>
  %rank = tensor.rank %any : tensor<*xf32>
  %element = tensor.extract %t[%n, %n] : tensor<4x?xf32>
  %changed = tensor.insert %f into %t[%n, %n] : tensor<4x?xf32>
  %row = tensor.extract_slice %t[3, %n] [1, %n] [-1, 2] : tensor<4x?xf32> to tensor<?xf32>
  %put = tensor.insert_slice %row into %t[0, 0] [1, %n] [1, %n] : tensor<?xf32> into tensor<4x?xf32>
  %padded = tensor.pad %t nofold low[1, %n] high[0, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %f : f32
  } {a.note} : tensor<4x?xf32> to tensor<5x9xf32>
  %flat = tensor.collapse_shape %t [[0, 1]] : tensor<4x?xf32> into tensor<?xf32>
  %split = tensor.expand_shape %t [[0, 1], [2]] output_shape [2, 2, %n] : tensor<4x?xf32> into tensor<2x2x?xf32>
  %one = tensor.from_elements %f : tensor<1x1xf32>
  %scalar = tensor.collapse_shape %one [] : tensor<1x1xf32> into tensor<f32>
  %reshaped = tensor.reshape %t(%shape) : (tensor<4x?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
  %joined = tensor.concat dim(0) %t, %fixed : (tensor<4x?xf32>, tensor<4x6xf32>) -> tensor<8x6xf32>
  %rows = tensor.gather %fixed[%at] gather_dims([0]) unique : (tensor<4x6xf32>, tensor<3x1xindex>) -> tensor<3x6xf32>
  %back = tensor.scatter %rows into %fixed[%at] scatter_dims([0]) unique : (tensor<3x6xf32>, tensor<4x6xf32>, tensor<3x1xindex>) -> tensor<4x6xf32>
  %kept = bufferization.materialize_in_destination %t in %empty : (tensor<4x?xf32>, tensor<4x?xf32>) -> tensor<4x?xf32>
  bufferization.materialize_in_destination %t in restrict writable %m : (tensor<4x?xf32>, memref<4x?xf32>) -> ()
  %fresh = bufferization.alloc_tensor(%n) : tensor<?xf32>
  %copy = bufferization.alloc_tensor() copy(%t) : tensor<4x?xf32>
  return
}
