// Reductions and loops. A version's name ends in the verdict that it must get.

#id = affine_map<(i) -> (i)>
#all = affine_map<(i) -> ()>

func.func @matmul(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}
func.func @matmul.neutral.proved(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %x = arith.constant -0.0 : f32
  %y = arith.constant 0.0 : f32
  %A = tensor.pad %a low[0, 0] high[0, 3] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f32
  } : tensor<?x?xf32> to tensor<?x?xf32>
  %B = tensor.pad %b low[0, 0] high[3, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %y : f32
  } : tensor<?x?xf32> to tensor<?x?xf32>
  %r = linalg.matmul ins(%A, %B : tensor<?x?xf32>, tensor<?x?xf32>) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}
func.func @matmul.zeros.differs(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %x = arith.constant 0.0 : f32
  %y = arith.constant 0.0 : f32
  %A = tensor.pad %a low[0, 0] high[0, 3] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f32
  } : tensor<?x?xf32> to tensor<?x?xf32>
  %B = tensor.pad %b low[0, 0] high[3, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %y : f32
  } : tensor<?x?xf32> to tensor<?x?xf32>
  %r = linalg.matmul ins(%A, %B : tensor<?x?xf32>, tensor<?x?xf32>) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}
func.func @matmul.shifted.differs(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %x = arith.constant -0.0 : f32
  %y = arith.constant 0.0 : f32
  %A = tensor.pad %a low[0, 1] high[0, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f32
  } : tensor<?x?xf32> to tensor<?x?xf32>
  %B = tensor.pad %b low[0, 0] high[1, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %y : f32
  } : tensor<?x?xf32> to tensor<?x?xf32>
  %r = linalg.matmul ins(%A, %B : tensor<?x?xf32>, tensor<?x?xf32>) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

func.func @total(%a: tensor<?x?xf32>, %s: tensor<f32>) -> tensor<f32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> ()>], iterator_types = ["reduction", "reduction"]} ins(%a : tensor<?x?xf32>) outs(%s : tensor<f32>) {
  ^bb0(%x: f32, %sum: f32):
    %next = arith.addf %sum, %x : f32
    linalg.yield %next : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}
func.func @total.by_columns.differs(%a: tensor<?x?xf32>, %s: tensor<f32>) -> tensor<f32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> ()>], iterator_types = ["reduction", "reduction"]} ins(%a : tensor<?x?xf32>) outs(%s : tensor<f32>) {
  ^bb0(%x: f32, %sum: f32):
    %next = arith.addf %sum, %x : f32
    linalg.yield %next : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}

func.func @count(%a: tensor<?x?xi32>, %s: tensor<i32>) -> tensor<i32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> ()>], iterator_types = ["reduction", "reduction"]} ins(%a : tensor<?x?xi32>) outs(%s : tensor<i32>) {
  ^bb0(%x: i32, %sum: i32):
    %next = arith.addi %sum, %x : i32
    linalg.yield %next : i32
  } -> tensor<i32>
  return %r : tensor<i32>
}
func.func @count.by_columns.proved(%a: tensor<?x?xi32>, %s: tensor<i32>) -> tensor<i32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> ()>], iterator_types = ["reduction", "reduction"]} ins(%a : tensor<?x?xi32>) outs(%s : tensor<i32>) {
  ^bb0(%x: i32, %sum: i32):
    %next = arith.addi %sum, %x : i32
    linalg.yield %next : i32
  } -> tensor<i32>
  return %r : tensor<i32>
}

func.func @doubling(%n: index, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %most = arith.minsi %n, %c40 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> i32 {
    %t = arith.addi %s, %s : i32
    scf.yield %t : i32
  }
  return %r : i32
}
func.func @doubling.by_product.proved(%n: index, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %most = arith.minsi %n, %c40 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> i32 {
    %two = arith.constant 2 : i32
    %t = arith.muli %s, %two : i32
    scf.yield %t : i32
  }
  return %r : i32
}
func.func @doubling.squaring.differs(%n: index, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %most = arith.minsi %n, %c40 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> i32 {
    %t = arith.muli %s, %s : i32
    scf.yield %t : i32
  }
  return %r : i32
}
func.func @doubling.stopping_early.tested(%n: index, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %most = arith.minsi %n, %c40 : index
  %r = scf.for %i = %c0 to %most step %c1 iter_args(%s = %x) -> i32 {
    %t = arith.addi %s, %s : i32
    scf.yield %t : i32
  }
  return %r : i32
}

func.func @looped(%n: index, %a: i32, %b: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %a) -> i32 {
    %q = arith.divui %a, %b : i32
    %t = arith.addi %s, %q : i32
    scf.yield %t : i32
  }
  return %r : i32
}
func.func @looped.hoisted.differs(%n: index, %a: i32, %b: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %q = arith.divui %a, %b : i32
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %a) -> i32 {
    %t = arith.addi %s, %q : i32
    scf.yield %t : i32
  }
  return %r : i32
}

func.func @last(%a: tensor<?xi32>, %s: tensor<i32>) -> tensor<i32> {
  %r = linalg.generic {indexing_maps = [#id, #all], iterator_types = ["reduction"]} ins(%a : tensor<?xi32>) outs(%s : tensor<i32>) {
  ^bb0(%x: i32, %sum: i32):
    linalg.yield %x : i32
  } -> tensor<i32>
  return %r : tensor<i32>
}
func.func @last.from_empty.differs(%a: tensor<?xi32>, %s: tensor<i32>) -> tensor<i32> {
  %e = tensor.empty() : tensor<i32>
  %r = linalg.generic {indexing_maps = [#id, #all], iterator_types = ["reduction"]} ins(%a : tensor<?xi32>) outs(%e : tensor<i32>) {
  ^bb0(%x: i32, %sum: i32):
    linalg.yield %x : i32
  } -> tensor<i32>
  return %r : tensor<i32>
}

func.func @sum(%a: tensor<?xi32>, %s: tensor<i32>) -> tensor<i32> {
  %r = linalg.reduce { arith.addi } ins(%a : tensor<?xi32>) outs(%s : tensor<i32>) dimensions = [0]
  return %r : tensor<i32>
}
func.func @sum.first_500.differs(%a: tensor<?xi32>, %s: tensor<i32>) -> tensor<i32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %a, %c0 : tensor<?xi32>
  %m = affine.min affine_map<(n) -> (n, 500)>(%n)
  %p = tensor.extract_slice %a[0] [%m] [1] : tensor<?xi32> to tensor<?xi32>
  %r = linalg.reduce { arith.addi } ins(%p : tensor<?xi32>) outs(%s : tensor<i32>) dimensions = [0]
  return %r : tensor<i32>
}
func.func @sum.rare_value.differs(%a: tensor<?xi32>, %s: tensor<i32>) -> tensor<i32> {
  %r = linalg.generic {indexing_maps = [#id, #all], iterator_types = ["reduction"]} ins(%a : tensor<?xi32>) outs(%s : tensor<i32>) {
  ^bb0(%x: i32, %sum: i32):
    %rare = arith.constant 987654 : i32
    %is = arith.cmpi eq, %x, %rare : i32
    %t = arith.addi %x, %sum : i32
    %v = arith.select %is, %sum, %t : i32
    linalg.yield %v : i32
  } -> tensor<i32>
  return %r : tensor<i32>
}
func.func @sum.no_wrap.differs(%a: tensor<?xi32>, %s: tensor<i32>) -> tensor<i32> {
  %r = linalg.generic {indexing_maps = [#id, #all], iterator_types = ["reduction"]} ins(%a : tensor<?xi32>) outs(%s : tensor<i32>) {
  ^bb0(%x: i32, %sum: i32):
    %t = arith.addi %x, %sum overflow<nsw> : i32
    linalg.yield %t : i32
  } -> tensor<i32>
  return %r : tensor<i32>
}
func.func @sum.called_parallel.differs(%a: tensor<?xi32>, %s: tensor<i32>) -> tensor<i32> {
  %r = linalg.generic {indexing_maps = [#id, #all], iterator_types = ["parallel"]} ins(%a : tensor<?xi32>) outs(%s : tensor<i32>) {
  ^bb0(%x: i32, %sum: i32):
    %t = arith.subi %x, %sum : i32
    linalg.yield %t : i32
  } -> tensor<i32>
  return %r : tensor<i32>
}

func.func @checked_sum(%a: tensor<?xi32>, %s: tensor<i32>) -> tensor<i32> {
  %r = linalg.generic {indexing_maps = [#id, #all], iterator_types = ["reduction"]} ins(%a : tensor<?xi32>) outs(%s : tensor<i32>) {
  ^bb0(%x: i32, %sum: i32):
    %zero = arith.constant 0 : i32
    %ok = arith.cmpi eq, %sum, %zero : i32
    cf.assert %ok, "zero"
    %t = arith.addi %x, %sum : i32
    linalg.yield %t : i32
  } -> tensor<i32>
  return %r : tensor<i32>
}
func.func @checked_sum.past_the_end.differs(%a: tensor<?xi32>, %s: tensor<i32>) -> tensor<i32> {
  %zero = arith.constant 0 : i32
  %p = tensor.pad %a low[0] high[1] {
  ^bb0(%i: index):
    tensor.yield %zero : i32
  } : tensor<?xi32> to tensor<?xi32>
  %r = linalg.generic {indexing_maps = [#id, #all], iterator_types = ["reduction"]} ins(%p : tensor<?xi32>) outs(%s : tensor<i32>) {
  ^bb0(%x: i32, %sum: i32):
    linalg.yield %x : i32
  } -> tensor<i32>
  return %r : tensor<i32>
}

func.func @from_zero(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %zero = arith.constant 0.0 : f32
  %f = linalg.fill ins(%zero : f32) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  %r = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%f : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}
func.func @from_zero.padded_with_zeros.proved(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %zero = arith.constant 0.0 : f32
  %A = tensor.pad %a low[0, 0] high[0, 3] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<?x?xf32> to tensor<?x?xf32>
  %B = tensor.pad %b low[0, 0] high[3, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<?x?xf32> to tensor<?x?xf32>
  %f = linalg.fill ins(%zero : f32) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  %r = linalg.matmul ins(%A, %B : tensor<?x?xf32>, tensor<?x?xf32>) outs(%f : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

func.func @exponentials(%a: tensor<100xf32>, %s: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce ins(%a : tensor<100xf32>) outs(%s : tensor<f32>) dimensions = [0] (%x: f32, %sum: f32) {
    %e = math.exp %x : f32
    %t = arith.addf %sum, %e : f32
    linalg.yield %t : f32
  }
  return %r : tensor<f32>
}
func.func @exponentials.padded.proved(%a: tensor<100xf32>, %s: tensor<f32>) -> tensor<f32> {
  %low = arith.constant 0xFF800000 : f32
  %p = tensor.pad %a low[0] high[28] {
  ^bb0(%i: index):
    tensor.yield %low : f32
  } : tensor<100xf32> to tensor<128xf32>
  %r = linalg.reduce ins(%p : tensor<128xf32>) outs(%s : tensor<f32>) dimensions = [0] (%x: f32, %sum: f32) {
    %e = math.exp %x : f32
    %t = arith.addf %sum, %e : f32
    linalg.yield %t : f32
  }
  return %r : tensor<f32>
}

func.func @maybe_none(%a: tensor<?xf32>, %s: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce ins(%a : tensor<?xf32>) outs(%s : tensor<f32>) dimensions = [0] (%x: f32, %sum: f32) {
    %e = math.exp %x : f32
    %t = arith.addf %sum, %e : f32
    linalg.yield %t : f32
  }
  return %r : tensor<f32>
}
func.func @maybe_none.padded.differs(%a: tensor<?xf32>, %s: tensor<f32>) -> tensor<f32> {
  %low = arith.constant 0xFF800000 : f32
  %p = tensor.pad %a low[0] high[28] {
  ^bb0(%i: index):
    tensor.yield %low : f32
  } : tensor<?xf32> to tensor<?xf32>
  %r = linalg.reduce ins(%p : tensor<?xf32>) outs(%s : tensor<f32>) dimensions = [0] (%x: f32, %sum: f32) {
    %e = math.exp %x : f32
    %t = arith.addf %sum, %e : f32
    linalg.yield %t : f32
  }
  return %r : tensor<f32>
}
