// The init's extent is a constant: a cast follows. With a run-time extent the op stays.
// passes: --fold-constants
// expect: linalg.mul=0 linalg.add=1 tensor.cast=1
// inputs: 4
func.func @main(%n: index) -> (tensor<?xi32>, tensor<?xi32>) {
  %c = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %four = arith.constant 4 : index
  %e = tensor.empty(%four) : tensor<?xi32>
  %r = linalg.mul ins(%c, %c : tensor<4xi32>, tensor<4xi32>) outs(%e : tensor<?xi32>) -> tensor<?xi32>
  %d = tensor.empty(%n) : tensor<?xi32>
  %s = linalg.add ins(%c, %c : tensor<4xi32>, tensor<4xi32>) outs(%d : tensor<?xi32>) -> tensor<?xi32>
  return %r, %s : tensor<?xi32>, tensor<?xi32>
}
