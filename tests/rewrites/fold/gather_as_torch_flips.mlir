// torch-mlir names the weight as an input too, and gives the generic a fill to overwrite.
// passes: --fold-constants
// expect: linalg.generic=0 linalg.fill=0
func.func @main() -> tensor<2x3xf32> {
  %w = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, -0.0, 0x7FC00001]]> : tensor<2x3xf32>
  %zero = arith.constant 0.0 : f32
  %c1 = arith.constant 1 : index
  %e = tensor.empty() : tensor<2x3xf32>
  %f = linalg.fill ins(%zero : f32) outs(%e : tensor<2x3xf32>) -> tensor<2x3xf32>
  %g = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} ins(%w : tensor<2x3xf32>) outs(%f : tensor<2x3xf32>) {
  ^bb0(%in: f32, %o: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %k = arith.subi %c1, %i : index
    %l = affine.apply affine_map<(j) -> (2 - j)>(%j)
    %x = tensor.extract %w[%k, %l] : tensor<2x3xf32>
    linalg.yield %x : f32
  } -> tensor<2x3xf32>
  return %g : tensor<2x3xf32>
}
