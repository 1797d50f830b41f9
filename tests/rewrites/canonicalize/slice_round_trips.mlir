// Reading back what was inserted, and putting back what was read. Another offset is not that.
// passes: --canonicalize
// expect: tensor.extract_slice=1 tensor.insert_slice=1
func.func @main(%a: tensor<6xi32>, %b: tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>, tensor<6xi32>) {
  %i = tensor.insert_slice %b into %a[1] [2] [2] : tensor<2xi32> into tensor<6xi32>
  %x = tensor.extract_slice %i[1] [2] [2] : tensor<6xi32> to tensor<2xi32>
  %y = tensor.extract_slice %i[2] [2] [2] : tensor<6xi32> to tensor<2xi32>
  %z = tensor.insert_slice %y into %i[2] [2] [2] : tensor<2xi32> into tensor<6xi32>
  return %x, %y, %z : tensor<2xi32>, tensor<2xi32>, tensor<6xi32>
}
