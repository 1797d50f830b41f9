// An undefined division is left for run time.
// passes: --canonicalize
// expect: arith.divsi=1
// remark: undefined
// traps: it divides by zero
func.func @main() -> i32 {
  %nine = arith.constant 9 : i32
  %zero = arith.constant 0 : i32
  %q = arith.divsi %nine, %zero : i32
  return %q : i32
}
