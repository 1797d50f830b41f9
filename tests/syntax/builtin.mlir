// Every builtin type and attribute, aliases, locations and resources.
#shift = affine_map<(i, j)[n] -> (i * 2 + n, (j - 1) floordiv 4, -j mod 3, i ceildiv 2, 7)>
#range = affine_set<(i)[n] : (i >= 0, n - i - 1 >= 0, i mod 2 == 0)>
#where = loc("model.py":3:1)
#tagged = [#shift, "tag"]
!row = tensor<?x4xf32>
module @outer attributes {a.unit, a.list = #tagged, "a.quoted key" = "tab\09, quote\22, é\\"} {
  func.func private @numbers(i1, si8, ui64, i4, i200, index, bf16, f16, tf32, f32, f64, f80, f128)
  func.func private @small(f8E5M2, f8E4M3, f8E4M3FN, f8E5M2FNUZ, f8E4M3B11FNUZ, f8E8M0FNU, f6E2M3FN, f4E2M1FN)
  func.func private @containers(!row, tensor<*xi8>, tensor<f32>, tensor<0x0xi1>, tensor<2xvector<2xf32>, "tag">,
      vector<4x[8]xi8>, vector<f32>, memref<*xf32, 1>, memref<?x3xf32, strided<[?, 1], offset: ?>, 2>,
      memref<4x4xf32, affine_map<(i, j) -> (j, i)>>, tuple<i32, tuple<>>, complex<f64>, none,
      (i32) -> ((i8) -> i8), !made.up<"text", [1, <2>], (a) -> b>) -> (() -> ())
  func.func nested @attributes(%x: i32 {a.name = "x"} loc("arg")) -> (i32 {a.result}) attributes {
      a.integers = [0, -1, 255 : i8, 0xFF : ui8, -128 : si8, 7 : index, true, 1 : i1, 340282366920938463463374607431768211455 : i200],
      a.floats = [1.0, -0.0 : f32, 1.0e-45 : f32, 0x7FC00001 : f32, 0xFF80 : bf16, 6.5504e4 : f16, 0.125 : f80, 2.0 : f128,
                  4.9406564584124654e-324, 448.0 : f8E4M3FN, 0.3 : f8E5M2FNUZ, 4.0 : f8E8M0FNU, 1.5 : f4E2M1FN, 0.1 : tf32],
      a.arrays = [array<i64>, array<i32: -1, 2>, array<i8: 3>, array<i1: true>, array<f32: 1.5>, []],
      a.symbols = [@numbers, @inner::@leaf, @"not bare"],
      a.others = {nested = {unit}, set = #range, type = !row, typed = "text" : i32, place = #where, made = #made.up<1 > : i8},
      a.dense = [dense<1> : tensor<3xi4>, dense<[[1.5, -2.0]]> : tensor<1x2xbf16>, dense<> : tensor<0x2xi8>,
                 dense<[[], []]> : tensor<2x0xi8>, dense<"0x0100fF7F"> : tensor<2xi16>, dense<"0x2A000000"> : tensor<9xi32>,
                 dense<[(1, 2), (3, -4)]> : tensor<2xcomplex<i8>>, dense<(0.5, 1.0)> : tensor<complex<f32>>,
                 dense<[true, false]> : vector<2xi1>, dense<["a", "b"]> : tensor<2x!made.string>, dense<[1, 2]> : tensor<2xi200>,
                 sparse<[[0, 1]], [2.0]> : tensor<2x2xf32>, dense_resource<layer.weight> : tensor<2xi16>,
                 dense_resource<layer.weight> : tensor<4xi8>, dense_resource<__elided__> : tensor<8xf32>]} {
    %pair:2, %third = "made.up"(%x) <{property = 1}> ({
    ^entry(%inner: i32):
      "made.branch"(%inner)[^next] : (i32) -> ()
    ^next:
      "made.end"(%inner) : (i32) -> ()
    }, {}) {discardable} : (i32) -> (i32, i32, f32) loc(fused<"why">[#where, callsite("f" at #where)])
    %later = "made.late"() : () -> i8 loc(#after)
    return %pair#1 : i32 loc("name"("file":1:2))
  }
  module @inner {
    func.func private @leaf()
  }
  module {}
}
#after = loc("model.py":9:2)
{-#
  dialect_resources: { builtin: { layer.weight: "0x1000000001000200" } }
#-}
