// Calls, buffers and other ops without a meaning. A name ends in the verdict that it must get.

func.func private @sink(i32)
func.func private @source() -> i32

func.func @twice() -> i32 {
  %a = call @source() : () -> i32
  %b = call @source() : () -> i32
  %r = arith.subi %a, %b : i32
  return %r : i32
}
func.func @twice.merged.unknown() -> i32 {
  %a = call @source() : () -> i32
  %r = arith.subi %a, %a : i32
  return %r : i32
}
func.func @twice.swapped.unknown() -> i32 {
  %a = call @source() : () -> i32
  %b = call @source() : () -> i32
  %r = arith.subi %b, %a : i32
  return %r : i32
}

func.func @stored(%m: memref<i32>, %a: i32) -> i32 {
  %r = memref.load %m[] : memref<i32>
  memref.store %a, %m[] : memref<i32>
  return %r : i32
}
func.func @stored.first.unknown(%m: memref<i32>, %a: i32) -> i32 {
  memref.store %a, %m[] : memref<i32>
  %r = memref.load %m[] : memref<i32>
  return %r : i32
}
func.func @stored.renamed.proved(%m: memref<i32>, %a: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %b = arith.addi %a, %zero : i32
  %old = memref.load %m[] : memref<i32>
  memref.store %b, %m[] : memref<i32>
  return %old : i32
}

func.func @sometimes(%c: i1, %a: i32) {
  scf.if %c {
    func.call @sink(%a) : (i32) -> ()
  }
  return
}
func.func @sometimes.always.unknown(%c: i1, %a: i32) {
  call @sink(%a) : (i32) -> ()
  return
}
func.func @sometimes.otherwise.unknown(%c: i1, %a: i32) {
  scf.if %c {
  } else {
    func.call @sink(%a) : (i32) -> ()
  }
  return
}

func.func @repeated(%n: index, %a: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    func.call @sink(%a) : (i32) -> ()
    %k = arith.index_cast %i : index to i32
    func.call @sink(%k) : (i32) -> ()
  }
  return
}
func.func @repeated.split.unknown(%n: index, %a: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    func.call @sink(%a) : (i32) -> ()
  }
  scf.for %i = %c0 to %n step %c1 {
    %k = arith.index_cast %i : index to i32
    func.call @sink(%k) : (i32) -> ()
  }
  return
}

func.func @lanes(%a: vector<4xi32>) -> vector<4xi32> {
  %k = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
  %r = arith.addi %a, %k : vector<4xi32>
  return %r : vector<4xi32>
}
func.func @lanes.other.unknown(%a: vector<4xi32>) -> vector<4xi32> {
  %k = arith.constant dense<[1, 2, 3, 5]> : vector<4xi32>
  %r = arith.addi %a, %k : vector<4xi32>
  return %r : vector<4xi32>
}

func.func @unranked(%a: tensor<*xi32>) -> tensor<?xi32> {
  %r = tensor.cast %a : tensor<*xi32> to tensor<?xi32>
  return %r : tensor<?xi32>
}
func.func @unranked.fixed.unknown(%a: tensor<*xi32>) -> tensor<?xi32> {
  %s = tensor.cast %a : tensor<*xi32> to tensor<4xi32>
  %r = tensor.cast %s : tensor<4xi32> to tensor<?xi32>
  return %r : tensor<?xi32>
}

func.func @soft(%a: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = linalg.softmax dimension(1) ins(%a : tensor<?x?xf32>) outs(%a : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}
func.func @soft.other.differs(%a: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = linalg.softmax dimension(0) ins(%a : tensor<?x?xf32>) outs(%a : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

func.func @huge(%a: i128, %b: f80) -> i128 {
  %k = arith.constant 18446744073709551616 : i128
  %r = arith.addi %a, %k : i128
  return %r : i128
}
func.func @huge.low_bits.unknown(%a: i128, %b: f80) -> i128 {
  return %a : i128
}
