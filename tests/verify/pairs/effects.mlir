// A call may never return, and a store is seen even if a trap follows it. So a trap of the
// original excuses nothing that comes before one. A version's name ends in its verdict.

func.func private @stop(i32)
func.func private @flag() -> i1

func.func @late(%x: i32, %y: i32) -> i32 {
  call @stop(%y) : (i32) -> ()
  %q = arith.divui %x, %y : i32
  return %q : i32
}
func.func @late.earlier.unknown(%x: i32, %y: i32) -> i32 {
  %q = arith.divui %x, %y : i32
  call @stop(%y) : (i32) -> ()
  return %q : i32
}
func.func @late.other_argument.unknown(%x: i32, %y: i32) -> i32 {
  %one = arith.constant 1 : i32
  %z = arith.maxui %y, %one : i32
  call @stop(%z) : (i32) -> ()
  %q = arith.divui %x, %y : i32
  return %q : i32
}
func.func @late.other_divisor.proved(%x: i32, %y: i32) -> i32 {
  %one = arith.constant 1 : i32
  %z = arith.maxui %y, %one : i32
  call @stop(%y) : (i32) -> ()
  %unused = arith.divui %x, %z : i32
  %q = arith.divui %x, %y : i32
  return %q : i32
}

func.func @early(%x: i32, %y: i32) -> i32 {
  %q = arith.divui %x, %y : i32
  call @stop(%y) : (i32) -> ()
  return %q : i32
}
func.func @early.later.proved(%x: i32, %y: i32) -> i32 {
  call @stop(%y) : (i32) -> ()
  %q = arith.divui %x, %y : i32
  return %q : i32
}

func.func @stored(%m: memref<i32>, %x: tensor<4xi32>, %y: i32) -> tensor<4xi32> {
  memref.store %y, %m[] : memref<i32>
  %q = arith.divui %x, %x : tensor<4xi32>
  return %q : tensor<4xi32>
}
func.func @stored.earlier.unknown(%m: memref<i32>, %x: tensor<4xi32>, %y: i32) -> tensor<4xi32> {
  %q = arith.divui %x, %x : tensor<4xi32>
  memref.store %y, %m[] : memref<i32>
  return %q : tensor<4xi32>
}
func.func @stored.same_place.proved(%m: memref<i32>, %x: tensor<4xi32>, %y: i32) -> tensor<4xi32> {
  %z = arith.ori %x, %x : tensor<4xi32>
  memref.store %y, %m[] : memref<i32>
  %q = arith.divui %x, %z : tensor<4xi32>
  return %q : tensor<4xi32>
}

func.func @vectors(%x: vector<4xi32>, %y: i32) -> vector<4xi32> {
  call @stop(%y) : (i32) -> ()
  %q = arith.divui %x, %x : vector<4xi32>
  return %q : vector<4xi32>
}
func.func @vectors.earlier.unknown(%x: vector<4xi32>, %y: i32) -> vector<4xi32> {
  %q = arith.divui %x, %x : vector<4xi32>
  call @stop(%y) : (i32) -> ()
  return %q : vector<4xi32>
}

func.func @looped(%n: index, %y: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %left = arith.subi %i, %c1 : index
    %q = arith.divui %n, %left : index
    func.call @stop(%y) : (i32) -> ()
  }
  %r = arith.divui %y, %y : i32
  return
}
func.func @looped.all_at_once.unknown(%n: index, %y: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  scf.for %i = %c0 to %c9 step %c1 {
    %runs = arith.cmpi slt, %i, %n : index
    scf.if %runs {
      %left = arith.subi %i, %c1 : index
      %q = arith.divui %n, %left : index
    }
  }
  scf.for %i = %c0 to %n step %c1 {
    func.call @stop(%y) : (i32) -> ()
  }
  return
}
func.func @looped.sunk.unknown(%n: index, %y: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    func.call @stop(%y) : (i32) -> ()
    %r = arith.divui %y, %y : i32
  }
  return
}
func.func @looped.dropped.proved(%n: index, %y: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    func.call @stop(%y) : (i32) -> ()
  }
  %r = arith.remui %y, %y : i32
  return
}

// An external function may return poison, which a select ignores and an `and` does not.
func.func @external(%c: i1) -> i1 {
  %no = arith.constant false
  %x = call @flag() : () -> i1
  %r = arith.select %c, %x, %no : i1
  return %r : i1
}
func.func @external.and.unknown(%c: i1) -> i1 {
  %x = call @flag() : () -> i1
  %r = arith.andi %c, %x : i1
  return %r : i1
}

// Its name does not make an unknown op a terminator.
func.func @pause(%x: tensor<4xi32>) -> tensor<4xi32> {
  %r = linalg.map ins(%x : tensor<4xi32>) outs(%x : tensor<4xi32>) (%a: i32, %b: i32) {
    "thread.yield"(%a) : (i32) -> ()
    linalg.yield %a : i32
  }
  return %x : tensor<4xi32>
}
func.func @pause.dropped.unknown(%x: tensor<4xi32>) -> tensor<4xi32> {
  return %x : tensor<4xi32>
}
