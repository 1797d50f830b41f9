// An op in one branch does not stand for its twin in the other.
// passes: --cse
// expect: arith.muli=2
func.func @main(%c: i1, %x: i32) -> i32 {
  %r = scf.if %c -> (i32) {
    %v = arith.muli %x, %x : i32
    scf.yield %v : i32
  } else {
    %v = arith.muli %x, %x : i32
    scf.yield %v : i32
  }
  return %r : i32
}
