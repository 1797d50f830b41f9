// Generics with asserts are not merged.
// passes: --cse
// expect: cf.assert=2
func.func @main(%a: tensor<3xi32>) -> (tensor<3xi32>, tensor<3xi32>) {
  %g = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : tensor<3xi32>) outs(%a : tensor<3xi32>) {
  ^bb0(%x: i32, %o: i32):
    %zero = arith.constant 0 : i32
    %ok = arith.cmpi ne, %x, %zero : i32
    cf.assert %ok, "zero"
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<3xi32>
  %h = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : tensor<3xi32>) outs(%a : tensor<3xi32>) {
  ^bb0(%x: i32, %o: i32):
    %zero = arith.constant 0 : i32
    %ok = arith.cmpi ne, %x, %zero : i32
    cf.assert %ok, "zero"
    %v = arith.muli %x, %x : i32
    linalg.yield %v : i32
  } -> tensor<3xi32>
  return %g, %h : tensor<3xi32>, tensor<3xi32>
}
