// A generic with no result goes when its assert holds everywhere.
// passes: --fold-constants
// expect: linalg.generic=0 cf.assert=0
func.func @main() -> (tensor<4xi32>) {
  %r = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %zero = arith.constant 0 : i32
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%r : tensor<4xi32>) {
  ^bb0(%x: i32):
    %ok = arith.cmpi sgt, %x, %zero : i32
    cf.assert %ok, "positive"
    linalg.yield
  }
  return %r : tensor<4xi32>
}
