// No input shape tells how long the slice is.
// passes: --set-input-shapes=5,_
// inputs: 5 3
// remark: does not follow from the input shapes
// CHECK: func.func @main(%{{.*}}: tensor<5xf32>, %{{.*}}: index) -> tensor<?xf32>
func.func @main(%a: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %s = tensor.extract_slice %a[0] [%n] [1] : tensor<?xf32> to tensor<?xf32>
  return %s : tensor<?xf32>
}
