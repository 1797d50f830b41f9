// BatchNorm's 1 / sqrt(var + eps) becomes one resource, and its assert goes.
// passes: --fold-constants
// expect: linalg.generic=0 cf.assert=0 arith.constant=1
// CHECK: arith.constant dense_resource<
func.func @main() -> (tensor<4xf32>) {
  %var = arith.constant dense_resource<var> : tensor<4xf32>
  %eps = arith.constant 1.0e-05 : f64
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %e = tensor.empty() : tensor<4xf32>
  %root = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%var : tensor<4xf32>) outs(%e : tensor<4xf32>) {
  ^bb0(%x: f32, %o: f32):
    %small = arith.truncf %eps : f64 to f32
    %y = arith.addf %x, %small : f32
    %z = math.sqrt %y : f32
    linalg.yield %z : f32
  } -> (tensor<4xf32>)
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%root : tensor<4xf32>) outs(%e : tensor<4xf32>) {
  ^bb0(%x: f32, %o: f32):
    %ok = arith.cmpf one, %x, %zero : f32
    cf.assert %ok, "zero element"
    %y = arith.divf %one, %x : f32
    linalg.yield %y : f32
  } -> (tensor<4xf32>)
  return %r : tensor<4xf32>
}
{-#
  dialect_resources: { builtin: { var: "0x040000000000803F00000040000000000000803E" } }
#-}
