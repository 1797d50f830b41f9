// Traps, poison and tensor.empty. A version's name ends in the verdict that it must get.

func.func @empty() -> tensor<3xi32> {
  %r = tensor.empty() : tensor<3xi32>
  return %r : tensor<3xi32>
}
func.func @empty.ones.proved() -> tensor<3xi32> {
  %r = arith.constant dense<1> : tensor<3xi32>
  return %r : tensor<3xi32>
}

func.func @cleared() -> tensor<3xi32> {
  %e = tensor.empty() : tensor<3xi32>
  %zeros = arith.constant dense<0> : tensor<3xi32>
  %r = arith.andi %e, %zeros : tensor<3xi32>
  return %r : tensor<3xi32>
}
func.func @cleared.ones.differs() -> tensor<3xi32> {
  %r = arith.constant dense<1> : tensor<3xi32>
  return %r : tensor<3xi32>
}
func.func @cleared.empty.differs() -> tensor<3xi32> {
  %r = tensor.empty() : tensor<3xi32>
  return %r : tensor<3xi32>
}

func.func @add(%a: i32, %b: i32) -> i32 {
  %r = arith.addi %a, %b : i32
  return %r : i32
}
func.func @add.no_wrap.differs(%a: i32, %b: i32) -> i32 {
  %r = arith.addi %a, %b overflow<nsw> : i32
  return %r : i32
}
func.func @add.unused_division.differs(%a: i32, %b: i32) -> i32 {
  %q = arith.divui %a, %b : i32
  %r = arith.addi %a, %b : i32
  return %r : i32
}

func.func @guarded(%a: i32, %b: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %ok = arith.cmpi ne, %b, %zero : i32
  %r = scf.if %ok -> i32 {
    %q = arith.divui %a, %b : i32
    scf.yield %q : i32
  } else {
    scf.yield %zero : i32
  }
  return %r : i32
}
func.func @guarded.speculated.differs(%a: i32, %b: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %ok = arith.cmpi ne, %b, %zero : i32
  %q = arith.divui %a, %b : i32
  %r = arith.select %ok, %q, %zero : i32
  return %r : i32
}

func.func @asserted(%a: index) -> index {
  %one = arith.constant 1 : index
  %ok = arith.cmpi eq, %a, %one : index
  cf.assert %ok, "one"
  return %a : index
}
func.func @asserted.used.proved(%a: index) -> index {
  %one = arith.constant 1 : index
  return %one : index
}

func.func @doomed(%a: i32) -> i32 {
  %no = arith.constant false
  cf.assert %no, "never"
  return %a : i32
}
func.func @doomed.anything.unknown(%a: i32) -> i32 {
  %r = arith.muli %a, %a : i32
  return %r : i32
}

func.func @successor_is_larger(%a: index) -> i1 {
  %one = arith.constant 1 : index
  %next = arith.addi %a, %one : index
  %r = arith.cmpi sgt, %next, %a : index
  return %r : i1
}
func.func @successor_is_larger.always.differs(%a: index) -> i1 {
  %r = arith.constant true
  return %r : i1
}

func.func private @print(i32)
func.func @effects(%a: i32, %b: i32) {
  call @print(%a) : (i32) -> ()
  call @print(%b) : (i32) -> ()
  return
}
func.func @effects.same_values.proved(%a: i32, %b: i32) {
  %zero = arith.constant 0 : i32
  %same = arith.addi %a, %zero : i32
  call @print(%same) : (i32) -> ()
  call @print(%b) : (i32) -> ()
  return
}
func.func @effects.reordered.unknown(%a: i32, %b: i32) {
  call @print(%b) : (i32) -> ()
  call @print(%a) : (i32) -> ()
  return
}
func.func @effects.dropped.unknown(%a: i32, %b: i32) {
  call @print(%a) : (i32) -> ()
  return
}
