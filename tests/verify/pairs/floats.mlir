// Each function is followed by its other versions. Their names end in the verdict they must get.

func.func @identity(%x: tensor<?xf32>) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}
func.func @identity.plus_zero.differs(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %zero = arith.constant 0.0 : f32
  %zeros = tensor.splat %zero[%n] : tensor<?xf32>
  %r = arith.addf %x, %zeros : tensor<?xf32>
  return %r : tensor<?xf32>
}
func.func @identity.negated_twice.proved(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = arith.negf %x : tensor<?xf32>
  %r = arith.negf %y : tensor<?xf32>
  return %r : tensor<?xf32>
}

func.func @sum(%a: f16, %b: f16, %c: f16) -> f16 {
  %s = arith.addf %a, %b : f16
  %r = arith.addf %s, %c : f16
  return %r : f16
}
func.func @sum.commuted.proved(%a: f16, %b: f16, %c: f16) -> f16 {
  %s = arith.addf %b, %a : f16
  %r = arith.addf %c, %s : f16
  return %r : f16
}
func.func @sum.regrouped.differs(%a: f16, %b: f16, %c: f16) -> f16 {
  %s = arith.addf %b, %c : f16
  %r = arith.addf %a, %s : f16
  return %r : f16
}
func.func @sum.no_nans.differs(%a: f16, %b: f16, %c: f16) -> f16 {
  %s = arith.addf %a, %b fastmath<nnan> : f16
  %r = arith.addf %s, %c : f16
  return %r : f16
}
func.func @sum.may_regroup.tested(%a: f16, %b: f16, %c: f16) -> f16 {
  %s = arith.addf %a, %b fastmath<reassoc> : f16
  %r = arith.addf %s, %c fastmath<reassoc> : f16
  return %r : f16
}

func.func @fast_sum(%a: f16, %b: f16, %c: f16) -> f16 {
  %s = arith.addf %a, %b fastmath<reassoc> : f16
  %r = arith.addf %s, %c fastmath<reassoc> : f16
  return %r : f16
}
func.func @fast_sum.regrouped.tested(%a: f16, %b: f16, %c: f16) -> f16 {
  %s = arith.addf %b, %c fastmath<reassoc> : f16
  %r = arith.addf %a, %s fastmath<reassoc> : f16
  return %r : f16
}

func.func @double(%x: f16) -> f16 {
  %r = arith.addf %x, %x : f16
  return %r : f16
}
func.func @double.times_two.proved(%x: f16) -> f16 {
  %two = arith.constant 2.0 : f16
  %r = arith.mulf %x, %two : f16
  return %r : f16
}
func.func @double.but_for_one_value.differs(%x: f16) -> f16 {
  %rare = arith.constant 123.25 : f16
  %is = arith.cmpf oeq, %x, %rare : f16
  %sum = arith.addf %x, %x : f16
  %r = arith.select %is, %x, %sum : f16
  return %r : f16
}

func.func @payload() -> tensor<2xf32> {
  %r = arith.constant dense<[0x7FC00001, 1.0]> : tensor<2xf32>
  return %r : tensor<2xf32>
}
func.func @payload.other.differs() -> tensor<2xf32> {
  %r = arith.constant dense<[0x7FC00002, 1.0]> : tensor<2xf32>
  return %r : tensor<2xf32>
}

func.func @elided() -> tensor<2xf32> {
  %r = arith.constant dense_resource<__elided__> : tensor<2xf32>
  return %r : tensor<2xf32>
}
func.func @elided.alike.unknown() -> tensor<2xf32> {
  %r = arith.constant dense_resource<__elided__> : tensor<2xf32>
  return %r : tensor<2xf32>
}
