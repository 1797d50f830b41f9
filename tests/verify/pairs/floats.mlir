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

func.func @larger(%a: f32, %b: f32) -> f32 {
  %r = arith.maxnumf %a, %b : f32
  return %r : f32
}
func.func @larger.commuted.proved(%a: f32, %b: f32) -> f32 {
  %r = arith.maxnumf %b, %a : f32
  return %r : f32
}
func.func @larger.first_zero.tested(%a: f32, %b: f32) -> f32 {
  %above = arith.cmpf oge, %a, %b : f32
  %nan = arith.cmpf uno, %b, %b : f32
  %first = arith.ori %above, %nan : i1
  %r = arith.select %first, %a, %b : f32
  return %r : f32
}
func.func @larger.nan_wins.differs(%a: f32, %b: f32) -> f32 {
  %r = arith.maximumf %a, %b : f32
  return %r : f32
}

func.func @tanh() -> f32 {
  %x = arith.constant 0.5 : f32
  %r = math.tanh %x : f32
  return %r : f32
}
func.func @tanh.last_bit.tested() -> f32 {
  %r = arith.constant 0.4621172 : f32
  return %r : f32
}
func.func @tanh.third_digit.differs() -> f32 {
  %r = arith.constant 0.463 : f32
  return %r : f32
}

func.func @bits(%x: f32) -> i32 {
  %r = arith.bitcast %x : f32 to i32
  return %r : i32
}
func.func @bits.times_one.tested(%x: f32) -> i32 {
  %one = arith.constant 1.0 : f32
  %y = arith.mulf %x, %one : f32
  %r = arith.bitcast %y : f32 to i32
  return %r : i32
}

func.func @narrowed(%a: f32) -> f16 {
  %r = arith.truncf %a : f32 to f16
  return %r : f16
}
func.func @narrowed.upward.differs(%a: f32) -> f16 {
  %r = arith.truncf %a upward : f32 to f16
  return %r : f16
}

func.func @half(%a: f32) -> f32 {
  %k = arith.constant 3.0 : f32
  %r = arith.divf %a, %k : f32
  return %r : f32
}
func.func @half.reciprocal.differs(%a: f32) -> f32 {
  %k = arith.constant 0.333333343 : f32
  %r = arith.mulf %a, %k : f32
  return %r : f32
}

// A sum may change a NaN's payload, in a complex number too.
func.func @complex_bits(%z: complex<f32>) -> i64 {
  %r = complex.bitcast %z : complex<f32> to i64
  return %r : i64
}
func.func @complex_bits.after_a_sum.tested(%z: complex<f32>) -> i64 {
  %zero = complex.constant [-0.0 : f32, -0.0 : f32] : complex<f32>
  %s = complex.add %z, %zero : complex<f32>
  %r = complex.bitcast %s : complex<f32> to i64
  return %r : i64
}
