// Zeros of different signs, and different predicates, stay apart.
// passes: --cse
// expect: arith.constant=2 arith.cmpf=2
func.func @main(%x: f32) -> (f32, f32, i1, i1) {
  %p = arith.constant 0.0 : f32
  %m = arith.constant -0.0 : f32
  %lt = arith.cmpf olt, %x, %p : f32
  %gt = arith.cmpf ogt, %x, %p : f32
  return %p, %m, %lt, %gt : f32, f32, i1, i1
}
