// The first gather only copies. The second may repeat a row, so it stays for sizes that differ.
// passes: --pack-matmuls="tiles=4,4,1"
// expect: tensor.extract=1 scf.if=1
// inputs: 1x3 4
func.func @main(%x: tensor<?x3xf32>, %n: index) -> (tensor<?x3xf32>, tensor<?x3xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %rows = tensor.dim %x, %c0 : tensor<?x3xf32>
  %size = arith.index_cast %rows : index to i64
  %is_inferred = arith.cmpi slt, %size, %zero : i64
  %chosen = arith.select %is_inferred, %one, %size : i64
  %again = arith.index_cast %chosen : i64 to index
  %copy_init = tensor.empty(%again) : tensor<?x3xf32>
  %copy = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} outs(%copy_init : tensor<?x3xf32>) {
  ^bb0(%out: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %is_one = arith.cmpi eq, %rows, %c1 : index
    %row = arith.select %is_one, %c0, %i : index
    %element = tensor.extract %x[%row, %j] : tensor<?x3xf32>
    linalg.yield %element : f32
  } -> tensor<?x3xf32>
  %repeated_init = tensor.empty(%n) : tensor<?x3xf32>
  %repeated = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} outs(%repeated_init : tensor<?x3xf32>) {
  ^bb0(%out: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %is_one = arith.cmpi eq, %rows, %c1 : index
    %row = arith.select %is_one, %c0, %i : index
    %element = tensor.extract %x[%row, %j] : tensor<?x3xf32>
    linalg.yield %element : f32
  } -> tensor<?x3xf32>
  return %copy, %repeated : tensor<?x3xf32>, tensor<?x3xf32>
}
