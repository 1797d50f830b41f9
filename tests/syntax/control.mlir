// Calls, loops, and blocks whose order in the text is not the order of their definitions.
func.func private @twice(%x: i32) -> (i32, i32) {
  return %x, %x : i32, i32
}
func.func @loops(%n: index, %i: i32, %p: i1) -> i32 {
  %pair:2 = call @twice(%i) : (i32) -> (i32, i32)
  scf.for %k = %n to %n step %n {
    scf.if %p {
      %inner:2 = func.call @twice(%i) {a.note} : (i32) -> (i32, i32)
    }
  } {a.note}
  %sum = scf.for unsigned %k = %i to %i step %i iter_args(%total = %pair#0) -> (i32) : i32 {
    %next = scf.if %p -> (i32) {
      scf.yield %k : i32
    } else {
      scf.yield %total : i32
    }
    scf.yield %next : i32
  }
  %last = scf.while (%x = %sum) : (i32) -> i32 {
    scf.condition(%p) %x : i32
  } do {
  ^bb0(%y: i32):
    scf.yield %y : i32
  } attributes {a.note}
  return %last : i32
}
func.func @blocks(%p: i1, %i: i32) -> i32 {
  cf.br ^head(%i : i32)
^exit:
  return %defined_below : i32
^head(%x: i32):
  %defined_below = arith.addi %x, %i : i32
  cf.cond_br %p, ^head(%defined_below : i32), ^choose
^choose:
  cf.switch %x : i32, [
    default: ^exit,
    7: ^head(%i : i32)
  ]
}
