// Exports from ONNX and JAX compute a shape as a small tensor.
// passes: --set-input-shapes=4x6
// expect: linalg.generic=0 tensor.concat=0 tensor.reshape=0
// inputs: 4x6@-50:50
// CHECK-NOT: ?
func.func @main(%a: tensor<?x6xi32>) -> tensor<?x?xi32> {
  %c0 = arith.constant 0 : index
  %three = arith.constant dense<3> : tensor<1xi64>
  %two = arith.constant 2 : i64
  %d = tensor.dim %a, %c0 : tensor<?x6xi32>
  %n = arith.index_cast %d : index to i64
  %e = tensor.empty() : tensor<1xi64>
  %rows = tensor.insert %n into %e[%c0] : tensor<1xi64>
  %twice = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%rows : tensor<1xi64>) outs(%e : tensor<1xi64>) {
  ^bb0(%x: i64, %o: i64):
    %y = arith.muli %x, %two : i64
    linalg.yield %y : i64
  } -> tensor<1xi64>
  %shape = tensor.concat dim(0) %twice, %three : (tensor<1xi64>, tensor<1xi64>) -> tensor<2xi64>
  %r = tensor.reshape %a(%shape) : (tensor<?x6xi32>, tensor<2xi64>) -> tensor<?x?xi32>
  return %r : tensor<?x?xi32>
}
