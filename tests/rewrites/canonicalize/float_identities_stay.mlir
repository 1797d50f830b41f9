// x + 0.0 changes -0.0, and x * 0.0 may be a NaN.
// passes: --canonicalize
// expect: arith.addf=1 arith.mulf=1
// inputs: -0.0
func.func @main(%x: f32) -> (f32, f32) {
  %zero = arith.constant 0.0 : f32
  %s = arith.addf %x, %zero : f32
  %m = arith.mulf %x, %zero : f32
  return %s, %m : f32, f32
}
