// Traps, poison and tensor.empty. A version's name ends in the verdict that it must get.

#id = affine_map<(i) -> (i)>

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

func.func @branch(%x: tensor<?xi8>) -> tensor<?xi8> {
  %r = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel"]} outs(%x : tensor<?xi8>) {
  ^bb0(%a: i8):
    %s = arith.addi %a, %a : i8
    %c = arith.cmpi sgt, %s, %a : i8
    %v = arith.select %c, %a, %s : i8
    linalg.yield %v : i8
  } -> tensor<?xi8>
  return %r : tensor<?xi8>
}
func.func @branch.on_poison.tested(%x: tensor<?xi8>) -> tensor<?xi8> {
  %r = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel"]} outs(%x : tensor<?xi8>) {
  ^bb0(%a: i8):
    %s = arith.addi %a, %a : i8
    %p = arith.addi %a, %a overflow<nsw> : i8
    %c = arith.cmpi sgt, %p, %a : i8
    %v = scf.if %c -> i8 {
      scf.yield %a : i8
    } else {
      scf.yield %s : i8
    }
    linalg.yield %v : i8
  } -> tensor<?xi8>
  return %r : tensor<?xi8>
}

func.func @zero_from_empty() -> i32 {
  %c0 = arith.constant 0 : index
  %e = tensor.empty() : tensor<2xi32>
  %a = tensor.extract %e[%c0] : tensor<2xi32>
  %zero = arith.constant 0 : i32
  %r = arith.andi %a, %zero : i32
  return %r : i32
}
func.func @zero_from_empty.two_elements.differs() -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %e = tensor.empty() : tensor<2xi32>
  %a = tensor.extract %e[%c0] : tensor<2xi32>
  %b = tensor.extract %e[%c1] : tensor<2xi32>
  %r = arith.subi %a, %b : i32
  return %r : i32
}

func.func @at_least(%x: tensor<4096xi32>) -> tensor<4096xi32> {
  %e = tensor.empty() : tensor<4096xi32>
  %r = arith.maxsi %e, %x : tensor<4096xi32>
  return %r : tensor<4096xi32>
}
func.func @at_least.commuted.proved(%x: tensor<4096xi32>) -> tensor<4096xi32> {
  %e = tensor.empty() : tensor<4096xi32>
  %r = arith.maxsi %x, %e : tensor<4096xi32>
  return %r : tensor<4096xi32>
}

func.func @quotients(%a: tensor<?xi32>, %b: tensor<?xi32>) -> tensor<?xi32> {
  return %a : tensor<?xi32>
}
func.func @quotients.named.differs(%a: tensor<?xi32>, %b: tensor<?xi32>) -> tensor<?xi32> {
  %q = linalg.div ins(%a, %a : tensor<?xi32>, tensor<?xi32>) outs(%a : tensor<?xi32>) -> tensor<?xi32>
  return %a : tensor<?xi32>
}
func.func @quotients.extents.differs(%a: tensor<?xi32>, %b: tensor<?xi32>) -> tensor<?xi32> {
  %q = linalg.copy ins(%a : tensor<?xi32>) outs(%b : tensor<?xi32>) -> tensor<?xi32>
  return %q : tensor<?xi32>
}
func.func @quotients.first.differs(%a: tensor<?xi32>, %b: tensor<?xi32>) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %v = tensor.extract %a[%c0] : tensor<?xi32>
  %q = tensor.insert %v into %a[%c0] : tensor<?xi32>
  return %q : tensor<?xi32>
}
func.func @quotients.one_place.differs(%a: tensor<?xi32>, %b: tensor<?xi32>) -> tensor<?xi32> {
  %r = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel"]} outs(%a : tensor<?xi32>) {
  ^bb0(%x: i32):
    %i = linalg.index 0 : index
    %far = arith.constant 70000 : index
    %rare = arith.constant 123456789 : i32
    %one = arith.constant 1 : i32
    %there = arith.cmpi eq, %i, %far : index
    %that = arith.cmpi eq, %x, %rare : i32
    %both = arith.andi %there, %that : i1
    %v = arith.select %both, %one, %x : i32
    linalg.yield %v : i32
  } -> tensor<?xi32>
  return %r : tensor<?xi32>
}

func.func @cropped(%c: i1, %x: tensor<4xi8>) -> tensor<4xi8> {
  %zero = arith.constant 0 : i8
  %r = scf.if %c -> tensor<4xi8> {
    %p = tensor.pad %x low[-1] high[1] {
    ^bb0(%i: index):
      tensor.yield %zero : i8
    } : tensor<4xi8> to tensor<4xi8>
    scf.yield %p : tensor<4xi8>
  } else {
    scf.yield %x : tensor<4xi8>
  }
  return %r : tensor<4xi8>
}
func.func @cropped.dropped.tested(%c: i1, %x: tensor<4xi8>) -> tensor<4xi8> {
  return %x : tensor<4xi8>
}

func.func @wide(%a: i64) -> i64 {
  %two = arith.constant 2 : i64
  %r = arith.divsi %a, %two : i64
  return %r : i64
}
func.func @wide.shift.differs(%a: i64) -> i64 {
  %one = arith.constant 1 : i64
  %r = arith.shrsi %a, %one : i64
  return %r : i64
}
func.func @wide.exact.differs(%a: i64) -> i64 {
  %two = arith.constant 2 : i64
  %r = arith.divsi %a, %two exact : i64
  return %r : i64
}

// (x & 0) | 1 is 1 for any x, so the division is defined, and its result counts.
func.func @masked(%m: i32, %z: i32) -> i32 {
  %rare = arith.constant 123456789 : i32
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %e = tensor.empty() : tensor<i32>
  %x = tensor.extract %e[] : tensor<i32>
  %g = arith.cmpi eq, %m, %rare : i32
  %u = arith.select %g, %x, %zero : i32
  %s = arith.andi %u, %zero : i32
  %d = arith.ori %s, %one : i32
  %q = arith.divui %z, %d : i32
  return %q : i32
}
func.func @masked.quotient.proved(%m: i32, %z: i32) -> i32 {
  return %z : i32
}
func.func @masked.rare.differs(%m: i32, %z: i32) -> i32 {
  %rare = arith.constant 123456789 : i32
  %g = arith.cmpi eq, %m, %rare : i32
  %r = arith.select %g, %m, %z : i32
  return %r : i32
}

func.func @masked_index(%m: index, %t: tensor<1xi32>) -> index {
  %rare = arith.constant 123456789 : index
  %zero = arith.constant 0 : index
  %e = tensor.empty() : tensor<index>
  %x = tensor.extract %e[] : tensor<index>
  %g = arith.cmpi eq, %m, %rare : index
  %u = arith.select %g, %x, %zero : index
  %i = arith.muli %u, %zero : index
  %v = tensor.extract %t[%i] : tensor<1xi32>
  %ok = arith.cmpi eq, %i, %zero : index
  cf.assert %ok, "zero"
  %r = arith.select %g, %m, %zero : index
  return %r : index
}
func.func @masked_index.rare.differs(%m: index, %t: tensor<1xi32>) -> index {
  %zero = arith.constant 0 : index
  return %zero : index
}

// A mask clears an element of tensor.empty, and does not clear poison.
func.func @cleared_scalar() -> i32 {
  %zero = arith.constant 0 : i32
  %e = tensor.empty() : tensor<i32>
  %x = tensor.extract %e[] : tensor<i32>
  %r = arith.andi %x, %zero : i32
  return %r : i32
}
func.func @cleared_scalar.poison.tested() -> i32 {
  %zero = arith.constant 0 : i32
  %x = ub.poison : i32
  %r = arith.andi %x, %zero : i32
  return %r : i32
}

// A tensor that is only asked for its extent takes no memory, however large it is.
func.func @extent(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %e = tensor.empty(%n) : tensor<?xi8>
  %r = tensor.dim %e, %c0 : tensor<?xi8>
  return %r : index
}
func.func @extent.capped.tested(%n: index) -> index {
  %cap = arith.constant 0x100000000000000 : index
  %r = arith.minsi %n, %cap : index
  return %r : index
}

// An op on tensor.empty may stand for the same op on any one value, and not on two at once.
func.func @gathered(%x: tensor<4xi32>, %y: tensor<4xi32>, %at: tensor<1x1xindex>) -> tensor<1xi32> {
  %e = tensor.empty() : tensor<4xi32>
  %a = tensor.gather %e[%at] gather_dims([0]) : (tensor<4xi32>, tensor<1x1xindex>) -> tensor<1xi32>
  %zero = arith.constant dense<0> : tensor<1xi32>
  return %zero : tensor<1xi32>
}
func.func @gathered.two_ways.differs(%x: tensor<4xi32>, %y: tensor<4xi32>, %at: tensor<1x1xindex>) -> tensor<1xi32> {
  %a = tensor.gather %x[%at] gather_dims([0]) : (tensor<4xi32>, tensor<1x1xindex>) -> tensor<1xi32>
  %b = tensor.gather %y[%at] gather_dims([0]) : (tensor<4xi32>, tensor<1x1xindex>) -> tensor<1xi32>
  %d = arith.subi %a, %b : tensor<1xi32>
  return %d : tensor<1xi32>
}

func.func @allocated() -> tensor<4xi32> {
  %a = bufferization.alloc_tensor() : tensor<4xi32>
  %zero = arith.constant dense<0> : tensor<4xi32>
  return %zero : tensor<4xi32>
}
func.func @allocated.twice.tested() -> tensor<4xi32> {
  %a = bufferization.alloc_tensor() : tensor<4xi32>
  %b = bufferization.alloc_tensor() : tensor<4xi32>
  %d = arith.subi %a, %b : tensor<4xi32>
  return %d : tensor<4xi32>
}

// The division rules out a poison sum, and not one that starts from tensor.empty.
func.func @summed(%v: tensor<?xi32>, %x: tensor<i32>, %y: tensor<i32>) -> tensor<i32> {
  %e = tensor.empty() : tensor<i32>
  %a = linalg.reduce { arith.addi } ins(%v : tensor<?xi32>) outs(%e : tensor<i32>) dimensions = [0]
  %s = tensor.extract %a[] : tensor<i32>
  %one = arith.constant 1 : i32
  %odd = arith.ori %s, %one : i32
  %q = arith.divui %one, %odd : i32
  %zero = arith.constant dense<0> : tensor<i32>
  return %zero : tensor<i32>
}
func.func @summed.two_ways.differs(%v: tensor<?xi32>, %x: tensor<i32>, %y: tensor<i32>) -> tensor<i32> {
  %a = linalg.reduce { arith.addi } ins(%v : tensor<?xi32>) outs(%x : tensor<i32>) dimensions = [0]
  %b = linalg.reduce { arith.addi } ins(%v : tensor<?xi32>) outs(%y : tensor<i32>) dimensions = [0]
  %d = arith.subi %a, %b : tensor<i32>
  return %d : tensor<i32>
}

func.func @partly_written(%m: i32, %n: index, %x: tensor<4xi32>) -> tensor<4xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %e = tensor.empty() : tensor<4xi32>
  %a = scf.for %i = %c0 to %n step %c1 iter_args(%t = %e) -> tensor<4xi32> {
    %u = tensor.insert %m into %t[%i] : tensor<4xi32>
    scf.yield %u : tensor<4xi32>
  }
  return %a : tensor<4xi32>
}
func.func @partly_written.one_way.proved(%m: i32, %n: index, %x: tensor<4xi32>) -> tensor<4xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> tensor<4xi32> {
    %u = tensor.insert %m into %t[%i] : tensor<4xi32>
    scf.yield %u : tensor<4xi32>
  }
  return %a : tensor<4xi32>
}

// One element of tensor.empty steers a branch, and need not equal the one that the branch gives.
func.func @steered() -> tensor<i1> {
  %e = tensor.empty() : tensor<i1>
  %p = tensor.extract %e[] : tensor<i1>
  %yes = arith.constant true
  %r = tensor.generate {
    %v = scf.if %p -> i1 {
      scf.yield %yes : i1
    } else {
      scf.yield %yes : i1
    }
    tensor.yield %v : i1
  } : tensor<i1>
  return %r : tensor<i1>
}
func.func @steered.by_another.tested() -> tensor<i1> {
  %e = tensor.empty() : tensor<i1>
  %f = tensor.empty() : tensor<2xi1>
  %c1 = arith.constant 1 : index
  %p = tensor.extract %e[] : tensor<i1>
  %q = tensor.extract %f[%c1] : tensor<2xi1>
  %yes = arith.constant true
  %r = tensor.generate {
    %v = scf.if %p -> i1 {
      scf.yield %q : i1
    } else {
      scf.yield %yes : i1
    }
    tensor.yield %v : i1
  } : tensor<i1>
  return %r : tensor<i1>
}

func.func @unused_divisor(%x: index) -> index {
  return %x : index
}
func.func @unused_divisor.poison.tested(%x: index) -> index {
  %one = arith.constant 1 : index
  %odd = arith.addi %x, %x overflow<nsw> : index
  %d = arith.maxsi %odd, %one : index
  %q = affine.apply affine_map<(x)[d] -> (x floordiv d)>(%x)[%d]
  return %x : index
}
