// One op of each family of arith, math, complex and affine.
func.func @main(%i: i32, %f: f32, %n: index, %c: complex<f32>, %t: tensor<?xf32>, %v: vector<4xi8>, %s: f8E8M0FNU, %p: i1) {
  %true = arith.constant true
  %c-1_i32 = arith.constant {a.note} -1 : i32
  %0 = arith.addi %i, %i overflow<nsw, nuw> : i32
  %1 = arith.shli %v, %v overflow<none> {a.note = 1} : vector<4xi8>
  %2 = arith.divsi %n, %n exact : index
  %3 = arith.ceildivui %i, %i : i32
  %low, %high = arith.mulsi_extended %i, %i : i32
  %4:2 = arith.addui_extended %v, %v : vector<4xi8>, vector<4xi1>
  %5 = math.ctpop %4#0 : vector<4xi8>
  %6 = arith.negf %t fastmath<fast> : tensor<?xf32>
  %7:2 = math.sincos %f : f32
  %8 = math.isnan %t : tensor<?xf32>
  %9 = math.atan2 %f, %f fastmath<nnan,ninf> : f32
  %10 = math.fma %f, %f, %f : f32
  %11 = math.clampf %f to [%f, %f] : f32
  %12 = math.fpowi %f, %i : f32, i32
  %13 = arith.cmpi ule, %n, %n : index
  %14 = arith.cmpf "false", %t, %t fastmath<nsz> : tensor<?xf32>
  %15 = arith.select %14, %t, %t : tensor<?xi1>, tensor<?xf32>
  %16 = arith.select %p, %t, %t {a.note} : tensor<?xf32>
  %17 = arith.extui %p : i1 to i64
  %18 = arith.extf %f fastmath<contract> : f32 to f64
  %19 = arith.trunci %i overflow<nsw> : i32 to i4
  %20 = arith.truncf %f toward_zero : f32 to bf16
  %21 = arith.uitofp %i : i32 to f16
  %22 = arith.fptosi %t : tensor<?xf32> to tensor<?xi8>
  %23 = arith.index_castui %i : i32 to index
  %24 = arith.bitcast %f : f32 to i32
  %25 = arith.scaling_extf %21, %s : f16, f8E8M0FNU to f32
  %26 = arith.scaling_truncf %f, %s : f32, f8E8M0FNU to f4E2M1FN
  %27 = complex.constant [1.0 : f32, -2.0 : f32] : complex<f32>
  %28 = complex.create %f, %f : complex<f32>
  %29 = complex.conj %c : complex<f32>
  %30 = complex.angle %c fastmath<afn> : complex<f32>
  %31 = complex.div %c, %c : complex<f32>
  %32 = complex.neq %c, %c : complex<f32>
  %33 = complex.powi %c, %i : complex<f32>, i32
  %34 = complex.bitcast %c : complex<f32> to i64
  %35 = affine.apply affine_map<(a)[b] -> (a + b * 3)>(%n)[%n]
  %36 = affine.min affine_map<()[a] -> (8, 20 - a)>()[%n]
  %37 = affine.max affine_map<(a) -> (a, 0)>(%n) {a.note}
  return
}
