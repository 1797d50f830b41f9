// Anything agrees with a program that always traps, so that proves nothing.
// A version's name ends in its verdict.

#id = affine_map<(i) -> (i)>

// Only the middle index traps.
func.func @pole(%x: index) -> tensor<9xindex> {
  %four = arith.constant 4 : index
  %r = tensor.generate {
  ^bb0(%i: index):
    %d = arith.subi %i, %four : index
    %q = arith.divui %x, %d : index
    tensor.yield %x : index
  } : tensor<9xindex>
  return %r : tensor<9xindex>
}
func.func @pole.splat.unknown(%x: index) -> tensor<9xindex> {
  %r = tensor.splat %x : tensor<9xindex>
  return %r : tensor<9xindex>
}

// The read past the end is masked, and traps all the same, unless there is no element.
func.func @next(%x: tensor<?xi32>) -> tensor<?xi32> {
  %c1 = arith.constant 1 : index
  %r = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel"]} outs(%x : tensor<?xi32>) {
  ^bb0(%old: i32):
    %i = linalg.index 0 : index
    %j = arith.addi %i, %c1 : index
    %v = tensor.extract %x[%j] : tensor<?xi32>
    linalg.yield %old : i32
  } -> tensor<?xi32>
  return %r : tensor<?xi32>
}
func.func @next.dropped.tested(%x: tensor<?xi32>) -> tensor<?xi32> {
  return %x : tensor<?xi32>
}

// It traps only if the table is too short, and that excuses just those inputs.
func.func @lookup(%x: tensor<?xi32>, %table: tensor<5xi32>) -> tensor<?xi32> {
  %r = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel"]} outs(%x : tensor<?xi32>) {
  ^bb0(%old: i32):
    %i = linalg.index 0 : index
    %v = tensor.extract %table[%i] : tensor<5xi32>
    linalg.yield %old : i32
  } -> tensor<?xi32>
  return %r : tensor<?xi32>
}
func.func @lookup.dropped.proved(%x: tensor<?xi32>, %table: tensor<5xi32>) -> tensor<?xi32> {
  return %x : tensor<?xi32>
}

func.func @bad_entry(%x: tensor<5xi32>) -> tensor<5xi32> {
  %places = arith.constant dense<[0, 1, 9, 3, 4]> : tensor<5xi32>
  %r = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel"]} ins(%places : tensor<5xi32>) outs(%x : tensor<5xi32>) {
  ^bb0(%place: i32, %old: i32):
    %i = arith.index_cast %place : i32 to index
    %v = tensor.extract %x[%i] : tensor<5xi32>
    linalg.yield %old : i32
  } -> tensor<5xi32>
  return %r : tensor<5xi32>
}
func.func @bad_entry.dropped.unknown(%x: tensor<5xi32>) -> tensor<5xi32> {
  return %x : tensor<5xi32>
}

func.func @zero_divisor(%x: tensor<3xi32>) -> tensor<3xi32> {
  %d = arith.constant dense<[1, 0, 1]> : tensor<3xi32>
  %q = arith.divsi %x, %d : tensor<3xi32>
  return %x : tensor<3xi32>
}
func.func @zero_divisor.dropped.unknown(%x: tensor<3xi32>) -> tensor<3xi32> {
  return %x : tensor<3xi32>
}

func.func @last_trip(%x: tensor<4xi32>, %s: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %r = scf.for %i = %c0 to %c5 step %c1 iter_args(%t = %s) -> i32 {
    %v = tensor.extract %x[%i] : tensor<4xi32>
    scf.yield %v : i32
  }
  return %s : i32
}
func.func @last_trip.dropped.unknown(%x: tensor<4xi32>, %s: i32) -> i32 {
  return %s : i32
}

func.func @last_tile(%x: tensor<7xi32>) -> tensor<7xi32> {
  %r = scf.forall (%i) = (0) to (7) step (2) shared_outs(%o = %x) -> tensor<7xi32> {
    %t = tensor.extract_slice %x[%i] [2] [1] : tensor<7xi32> to tensor<2xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %t into %o[%i] [2] [1] : tensor<2xi32> into tensor<7xi32>
    }
  }
  return %r : tensor<7xi32>
}
func.func @last_tile.dropped.unknown(%x: tensor<7xi32>) -> tensor<7xi32> {
  return %x : tensor<7xi32>
}

// The assert holds on each trip, though for no one carried value on all of them.
func.func @counted(%s: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %r = scf.for %i = %c0 to %c5 step %c1 iter_args(%t = %c0) -> index {
    %same = arith.cmpi eq, %t, %i : index
    cf.assert %same, "in step"
    %u = arith.addi %t, %c1 : index
    scf.yield %u : index
  }
  return %s : i32
}
func.func @counted.dropped.proved(%s: i32) -> i32 {
  return %s : i32
}
