// Through a wider type and back is the value itself. Through a narrower one it is not.
// passes: --canonicalize
// expect: arith.index_cast=2
// inputs: 300
func.func @main(%x: index) -> (index, index) {
  %wide = arith.index_cast %x : index to i64
  %same = arith.index_cast %wide : i64 to index
  %narrow = arith.index_cast %x : index to i8
  %other = arith.index_cast %narrow : i8 to index
  return %same, %other : index, index
}
