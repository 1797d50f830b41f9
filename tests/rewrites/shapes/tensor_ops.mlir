// A size flows through each op of the tensor dialect, and into the result types.
// passes: --set-input-shapes=6x4
// inputs: 6x4@-50:50
// CHECK-NOT: ?
func.func @main(%a: tensor<?x?xi32>) -> (tensor<?xi32>, tensor<?x?xi32>, tensor<?xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %v = arith.constant 7 : i32
  %m = tensor.dim %a, %c0 : tensor<?x?xi32>
  %n = tensor.dim %a, %c1 : tensor<?x?xi32>
  %half = arith.divui %m, %c2 : index
  %top = tensor.extract_slice %a[0, 0] [%half, %n] [2, 1] : tensor<?x?xi32> to tensor<?x?xi32>
  %joined = tensor.concat dim(0) %a, %top : (tensor<?x?xi32>, tensor<?x?xi32>) -> tensor<?x?xi32>
  %padded = tensor.pad %joined low[%half, 0] high[0, %n] { ^bb0(%i: index, %j: index): tensor.yield %v : i32 } : tensor<?x?xi32> to tensor<?x?xi32>
  %flat = tensor.collapse_shape %padded [[0, 1]] : tensor<?x?xi32> into tensor<?xi32>
  %split = tensor.expand_shape %a [[0, 1], [2]] output_shape [%half, 2, %n] : tensor<?x?xi32> into tensor<?x2x?xi32>
  %odd = tensor.extract_slice %split[0, 1, 0] [%half, 1, %n] [1, 1, 1] : tensor<?x2x?xi32> to tensor<?x?xi32>
  %sevens = tensor.splat %v[%m, %n] : tensor<?x?xi32>
  %put = tensor.insert_slice %odd into %sevens[1, 0] [%half, %n] [1, 1] : tensor<?x?xi32> into tensor<?x?xi32>
  %sum = arith.addi %put, %a : tensor<?x?xi32>
  %range = tensor.generate %n { ^bb0(%i: index): tensor.yield %i : index } : tensor<?xindex>
  return %flat, %sum, %range : tensor<?xi32>, tensor<?x?xi32>, tensor<?xindex>
}
