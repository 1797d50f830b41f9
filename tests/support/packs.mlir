// Expands each linalg.pack and linalg.unpack into ops that lower to loops.
!any = !transform.any_op
!pack = !transform.op<"linalg.pack">
!unpack = !transform.op<"linalg.unpack">
!transpose = !transform.op<"linalg.transpose">

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%module: !any {transform.readonly}) {
    %in = transform.structured.match ops{["linalg.pack"]} in %module : (!any) -> !pack
    %out = transform.structured.match ops{["linalg.unpack"]} in %module : (!any) -> !unpack
    transform.structured.lower_pack %in {lowerPadLikeWithInsertSlice = false}
      : (!pack) -> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">, !transpose)
    transform.structured.lower_unpack %out {lowerUnpadLikeWithExtractSlice = false}
      : (!unpack) -> (!transform.op<"tensor.empty">, !transpose,
                      !transform.op<"tensor.collapse_shape">, !transform.op<"tensor.extract_slice">)
    transform.yield
  }
}
