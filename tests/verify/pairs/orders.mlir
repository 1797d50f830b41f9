// Where MLIR leaves an order or a rounding open, one of the right results proves nothing.
// A version's name ends in its verdict.

#id = affine_map<(i) -> (i)>
#all = affine_map<(i) -> ()>

func.func @folded(%a: tensor<?xf32>, %s: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.addf } ins(%a : tensor<?xf32>) outs(%s : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}
func.func @folded.in_parallel.tested(%a: tensor<?xf32>, %s: tensor<f32>) -> tensor<f32> {
  %r = linalg.generic {indexing_maps = [#id, #all], iterator_types = ["parallel"]} ins(%a : tensor<?xf32>) outs(%s : tensor<f32>) {
  ^bb0(%x: f32, %sum: f32):
    %t = arith.addf %x, %sum : f32
    linalg.yield %t : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}

func.func @last(%a: tensor<8xi32>, %s: tensor<1xi32>) -> tensor<1xi32> {
  %r = tensor.extract_slice %a[7] [1] [1] : tensor<8xi32> to tensor<1xi32>
  return %r : tensor<1xi32>
}
func.func @last.racing_writes.tested(%a: tensor<8xi32>, %s: tensor<1xi32>) -> tensor<1xi32> {
  %r = scf.forall (%i) in (8) shared_outs(%o = %s) -> tensor<1xi32> {
    %x = tensor.extract_slice %a[%i] [1] [1] : tensor<8xi32> to tensor<1xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %x into %o[0] [1] [1] : tensor<1xi32> into tensor<1xi32>
    }
  }
  return %r : tensor<1xi32>
}

func.func @shifted(%a: tensor<8xi32>) -> tensor<8xi32> {
  %x = tensor.extract_slice %a[1] [7] [1] : tensor<8xi32> to tensor<7xi32>
  %r = tensor.insert_slice %x into %a[0] [7] [1] : tensor<7xi32> into tensor<8xi32>
  return %r : tensor<8xi32>
}
func.func @shifted.from_the_input.proved(%a: tensor<8xi32>) -> tensor<8xi32> {
  %r = scf.forall (%i) in (7) shared_outs(%o = %a) -> tensor<8xi32> {
    %j = affine.apply affine_map<(i) -> (i + 1)>(%i)
    %x = tensor.extract_slice %a[%j] [1] [1] : tensor<8xi32> to tensor<1xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %x into %o[%i] [1] [1] : tensor<1xi32> into tensor<8xi32>
    }
  }
  return %r : tensor<8xi32>
}
func.func @shifted.from_a_neighbour.tested(%a: tensor<8xi32>) -> tensor<8xi32> {
  %r = scf.forall (%i) in (7) shared_outs(%o = %a) -> tensor<8xi32> {
    %j = affine.apply affine_map<(i) -> (i + 1)>(%i)
    %x = tensor.extract_slice %o[%j] [1] [1] : tensor<8xi32> to tensor<1xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %x into %o[%i] [1] [1] : tensor<1xi32> into tensor<8xi32>
    }
  }
  return %r : tensor<8xi32>
}

func.func @quotient(%x: index, %y: index) -> index {
  %r = arith.floordivsi %x, %y : index
  return %r : index
}
func.func @quotient.affine.tested(%x: index, %y: index) -> index {
  %r = affine.apply affine_map<(x)[y] -> (x floordiv y)>(%x)[%y]
  return %r : index
}

// A race of the original may be run in order.
func.func @lone_race(%a: tensor<?xf32>, %s: tensor<f32>) -> tensor<f32> {
  %r = linalg.generic {indexing_maps = [#id, #all], iterator_types = ["parallel"]} ins(%a : tensor<?xf32>) outs(%s : tensor<f32>) {
  ^bb0(%x: f32, %sum: f32):
    %t = arith.addf %x, %sum : f32
    linalg.yield %t : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}
func.func @lone_race.in_order.proved(%a: tensor<?xf32>, %s: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.addf } ins(%a : tensor<?xf32>) outs(%s : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}

// It may also stay as it is, and then stands for no other op.
func.func @racing(%a: tensor<?xf32>, %s: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %race = linalg.generic {indexing_maps = [#id, #all], iterator_types = ["parallel"]} ins(%a : tensor<?xf32>) outs(%s : tensor<f32>) {
  ^bb0(%x: f32, %sum: f32):
    %t = arith.addf %x, %sum : f32
    linalg.yield %t : f32
  } -> tensor<f32>
  %r = linalg.reduce { arith.addf } ins(%a : tensor<?xf32>) outs(%s : tensor<f32>) dimensions = [0]
  return %race, %r : tensor<f32>, tensor<f32>
}
func.func @racing.moved.proved(%a: tensor<?xf32>, %s: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %r = linalg.reduce { arith.addf } ins(%a : tensor<?xf32>) outs(%s : tensor<f32>) dimensions = [0]
  %race = linalg.generic {indexing_maps = [#id, #all], iterator_types = ["parallel"]} ins(%a : tensor<?xf32>) outs(%s : tensor<f32>) {
  ^bb0(%x: f32, %sum: f32):
    %t = arith.addf %x, %sum : f32
    linalg.yield %t : f32
  } -> tensor<f32>
  return %race, %r : tensor<f32>, tensor<f32>
}
func.func @racing.for_both.tested(%a: tensor<?xf32>, %s: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %race = linalg.generic {indexing_maps = [#id, #all], iterator_types = ["parallel"]} ins(%a : tensor<?xf32>) outs(%s : tensor<f32>) {
  ^bb0(%x: f32, %sum: f32):
    %t = arith.addf %x, %sum : f32
    linalg.yield %t : f32
  } -> tensor<f32>
  return %race, %race : tensor<f32>, tensor<f32>
}

// Iterations that all write one value do not race. torch-mlir counts a pool's window so.
func.func @same_value(%a: tensor<4xf32>, %s: tensor<f32>, %v: f32) -> tensor<f32> {
  %r = tensor.splat %v : tensor<f32>
  return %r : tensor<f32>
}
func.func @same_value.in_parallel.proved(%a: tensor<4xf32>, %s: tensor<f32>, %v: f32) -> tensor<f32> {
  %r = linalg.generic {indexing_maps = [#id, #all], iterator_types = ["parallel"]} ins(%a : tensor<4xf32>) outs(%s : tensor<f32>) {
  ^bb0(%x: f32, %old: f32):
    linalg.yield %v : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}

// MLIR leaves a negative divisor undefined, so the interpreter's quotient proves nothing.
func.func @negative() -> tensor<2xindex> {
  %r = tensor.generate {
  ^bb0(%i: index):
    %q = affine.apply affine_map<(i) -> ((i + 7) mod -2)>(%i)
    tensor.yield %q : index
  } : tensor<2xindex>
  return %r : tensor<2xindex>
}
func.func @negative.folded.tested() -> tensor<2xindex> {
  %r = arith.constant dense<[-1, 0]> : tensor<2xindex>
  return %r : tensor<2xindex>
}
