// Mode 2 is `upward`, so 1 + 1e-10 is 1.00000012.
// passes: --fold-constants
// expect: arith.constant=2
// inputs: none
// remark: roundingmode, which padfold does not model
// CHECK: <{roundingmode = 2 : i32}>
func.func @main() -> tensor<2xf32> {
  %a = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %b = arith.constant dense<1.0e-10> : tensor<2xf32>
  %0 = "arith.addf"(%a, %b) <{roundingmode = 2 : i32}> : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
