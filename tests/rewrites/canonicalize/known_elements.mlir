// Elements of a constant and of a list of values.
// passes: --canonicalize
// expect: tensor.extract=0
func.func @main(%x: i32) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %nine = arith.constant 9 : i32
  %k = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %l = tensor.from_elements %nine, %nine, %x, %nine : tensor<2x2xi32>
  %p = tensor.extract %k[%c1, %c0] : tensor<2x2xi32>
  %q = tensor.extract %l[%c1, %c0] : tensor<2x2xi32>
  return %p, %q : i32, i32
}
