// Libraries disagree on the last bit of exp and rsqrt.
// passes: --fold-constants
// expect: math.exp=1 math.rsqrt=1
// remark: math.exp is not exact
func.func @main() -> (tensor<4xf32>, tensor<4xf32>) {
  %c = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %r = math.exp %c : tensor<4xf32>
  %s = math.rsqrt %c : tensor<4xf32>
  return %r, %s : tensor<4xf32>, tensor<4xf32>
}
