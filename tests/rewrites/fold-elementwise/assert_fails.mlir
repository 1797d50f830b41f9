// The assert fails on one element, so it stays.
// passes: --fold-constants
// expect: linalg.generic=1 cf.assert=1
// remark: assertion failed: zero element
// traps: var + eps is zero in the third element
func.func @main() -> (tensor<4xf32>) {
  %var = arith.constant dense<[1.0, 2.0, -1.0e-05, 4.0]> : tensor<4xf32>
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
