//! The named linalg ops: what each computes, and where it reads and writes.

use Body::{Apply, Cast, Chosen, Contract, Pool};

#[derive(Clone, Copy)]
pub enum Body {
    /// The input, as the element of the init.
    Cast,
    /// A function of the inputs, by its name in linalg.
    Apply(&'static str),
    /// The function that this attribute names.
    Chosen(&'static str),
    /// `init + a * b`. Third and fourth inputs are zero points, which are subtracted first.
    Contract,
    /// A function of the init and the first input.
    Pool(&'static str),
}

pub struct Named {
    pub name: &'static str,
    pub body: Body,
    /// Per operand, the loops that index it. The nth `a+b` is `a * strides[n] + b * dilations[n]`.
    /// Empty if every operand has the identity map, or if an attribute gives the maps.
    pub maps: &'static str,
}

const fn op(name: &'static str, body: Body, maps: &'static str) -> Named {
    Named { name, body, maps }
}

#[rustfmt::skip]
pub const TABLE: &[Named] = &[
    op("linalg.fill", Cast, ""),
    op("linalg.copy", Cast, ""),
    op("linalg.elementwise", Chosen("kind"), ""),
    op("linalg.contract", Contract, ""),
    op("linalg.matmul", Contract, "0 2, 2 1, 0 1"),
    op("linalg.batch_matmul", Contract, "0 1 3, 0 3 2, 0 1 2"),
    op("linalg.batch_reduce_matmul", Contract, "0 1 3, 0 3 2, 1 2"),
    op("linalg.exp", Apply("exp"), ""),
    op("linalg.log", Apply("log"), ""),
    op("linalg.abs", Apply("abs"), ""),
    op("linalg.ceil", Apply("ceil"), ""),
    op("linalg.floor", Apply("floor"), ""),
    op("linalg.negf", Apply("negf"), ""),
    op("linalg.reciprocal", Apply("reciprocal"), ""),
    op("linalg.round", Apply("round"), ""),
    op("linalg.sqrt", Apply("sqrt"), ""),
    op("linalg.rsqrt", Apply("rsqrt"), ""),
    op("linalg.square", Apply("square"), ""),
    op("linalg.tanh", Apply("tanh"), ""),
    op("linalg.erf", Apply("erf"), ""),
    op("linalg.add", Apply("add"), ""),
    op("linalg.sub", Apply("sub"), ""),
    op("linalg.mul", Apply("mul"), ""),
    op("linalg.div", Apply("div"), ""),
    op("linalg.div_unsigned", Apply("div_unsigned"), ""),
    op("linalg.max", Apply("max_signed"), ""),
    op("linalg.min", Apply("min_signed"), ""),
    op("linalg.powf", Apply("powf"), ""),
    op("linalg.select", Apply("select"), ""),
    op("linalg.quantized_matmul", Contract, "0 2, 2 1, , , 0 1"),
    op("linalg.mmt4d", Contract, "0 2 3 5, 1 2 4 5, 0 1 3 4"),
    op("linalg.batch_mmt4d", Contract, "0 1 3 4 6, 0 2 3 5 6, 0 1 2 4 5"),
    op("linalg.quantized_batch_matmul", Contract, "0 1 3, 0 3 2, , , 0 1 2"),
    op("linalg.matvec", Contract, "0 1, 1, 0"),
    op("linalg.vecmat", Contract, "1, 1 0, 0"),
    op("linalg.batch_matvec", Contract, "0 1 2, 0 2, 0 1"),
    op("linalg.batch_vecmat", Contract, "0 2, 0 2 1, 0 1"),
    op("linalg.dot", Contract, "0, 0, "),
    op("linalg.conv_1d", Contract, "0+1, 1, 0"),
    op("linalg.conv_2d", Contract, "0+2 1+3, 2 3, 0 1"),
    op("linalg.conv_3d", Contract, "0+3 1+4 2+5, 3 4 5, 0 1 2"),
    op("linalg.conv_1d_nwc_wcf", Contract, "0 1+3 4, 3 4 2, 0 1 2"),
    op("linalg.conv_1d_ncw_fcw", Contract, "0 3 2+4, 1 3 4, 0 1 2"),
    op("linalg.conv_2d_nhwc_hwcf", Contract, "0 1+4 2+5 6, 4 5 6 3, 0 1 2 3"),
    op("linalg.conv_2d_nhwc_fhwc", Contract, "0 1+4 2+5 6, 3 4 5 6, 0 1 2 3"),
    op("linalg.conv_2d_nhwc_hwcf_q", Contract, "0 1+4 2+5 6, 4 5 6 3, , , 0 1 2 3"),
    op("linalg.conv_2d_nhwc_fhwc_q", Contract, "0 1+4 2+5 6, 3 4 5 6, , , 0 1 2 3"),
    op("linalg.conv_2d_nchw_fchw_q", Contract, "0 4 2+5 3+6, 1 4 5 6, , , 0 1 2 3"),
    op("linalg.conv_2d_nchw_fchw", Contract, "0 4 2+5 3+6, 1 4 5 6, 0 1 2 3"),
    op("linalg.conv_2d_ngchw_fgchw", Contract, "0 1 5 3+6 4+7, 2 1 5 6 7, 0 1 2 3 4"),
    op("linalg.conv_2d_ngchw_gfchw", Contract, "0 1 5 3+6 4+7, 1 2 5 6 7, 0 1 2 3 4"),
    op("linalg.conv_2d_nhwgc_gfhwc", Contract, "0 1+5 2+6 3 7, 3 4 5 6 7, 0 1 2 3 4"),
    op("linalg.conv_2d_nhwgc_gfhwc_q", Contract, "0 1+5 2+6 3 7, 3 4 5 6 7, , , 0 1 2 3 4"),
    op("linalg.conv_2d_ngchw_gfchw_q", Contract, "0 1 5 3+6 4+7, 1 2 5 6 7, , , 0 1 2 3 4"),
    op("linalg.conv_3d_ndhwc_dhwcf", Contract, "0 1+5 2+6 3+7 8, 5 6 7 8 4, 0 1 2 3 4"),
    op("linalg.conv_3d_ndhwc_dhwcf_q", Contract, "0 1+5 2+6 3+7 8, 5 6 7 8 4, , , 0 1 2 3 4"),
    op("linalg.conv_3d_ncdhw_fcdhw", Contract, "0 5 2+6 3+7 4+8, 1 5 6 7 8, 0 1 2 3 4"),
    op("linalg.depthwise_conv_1d_nwc_wc", Contract, "0 1+3 2, 3 2, 0 1 2"),
    op("linalg.depthwise_conv_1d_ncw_cw", Contract, "0 2 1+3, 2 3, 0 2 1"),
    op("linalg.depthwise_conv_1d_nwc_wcm", Contract, "0 1+4 2, 4 2 3, 0 1 2 3"),
    op("linalg.depthwise_conv_2d_nhwc_hwc", Contract, "0 1+4 2+5 3, 4 5 3, 0 1 2 3"),
    op("linalg.depthwise_conv_2d_nchw_chw", Contract, "0 3 1+4 2+5, 3 4 5, 0 3 1 2"),
    op("linalg.depthwise_conv_2d_nhwc_hwc_q", Contract, "0 1+4 2+5 3, 4 5 3, , , 0 1 2 3"),
    op("linalg.depthwise_conv_2d_nhwc_hwcm", Contract, "0 1+5 2+6 3, 5 6 3 4, 0 1 2 3 4"),
    op("linalg.depthwise_conv_2d_nhwc_hwcm_q", Contract, "0 1+5 2+6 3, 5 6 3 4, , , 0 1 2 3 4"),
    op("linalg.depthwise_conv_3d_ndhwc_dhwc", Contract, "0 1+4 2+5 3+6 7, 4 5 6 7, 0 1 2 3 7"),
    op("linalg.depthwise_conv_3d_ncdhw_cdhw", Contract, "0 7 1+4 2+5 3+6, 7 4 5 6, 0 7 1 2 3"),
    op("linalg.depthwise_conv_3d_ndhwc_dhwcm", Contract, "0 1+5 2+6 3+7 8, 5 6 7 8 4, 0 1 2 3 8 4"),
    op("linalg.pooling_nhwc_sum", Pool("add"), "0 1+4 2+5 3, 4 5, 0 1 2 3"),
    op("linalg.pooling_nchw_sum", Pool("add"), "0 1 2+4 3+5, 4 5, 0 1 2 3"),
    op("linalg.pooling_nhwc_max", Pool("max_signed"), "0 1+4 2+5 3, 4 5, 0 1 2 3"),
    op("linalg.pooling_nhwc_max_unsigned", Pool("max_unsigned"), "0 1+4 2+5 3, 4 5, 0 1 2 3"),
    op("linalg.pooling_nchw_max", Pool("max_signed"), "0 1 2+4 3+5, 4 5, 0 1 2 3"),
    op("linalg.pooling_nhwc_min", Pool("min_signed"), "0 1+4 2+5 3, 4 5, 0 1 2 3"),
    op("linalg.pooling_nhwc_min_unsigned", Pool("min_unsigned"), "0 1+4 2+5 3, 4 5, 0 1 2 3"),
    op("linalg.pooling_nwc_sum", Pool("add"), "0 1+3 2, 3, 0 1 2"),
    op("linalg.pooling_ncw_sum", Pool("add"), "0 1 2+3, 3, 0 1 2"),
    op("linalg.pooling_nwc_max", Pool("max_signed"), "0 1+3 2, 3, 0 1 2"),
    op("linalg.pooling_nwc_max_unsigned", Pool("max_unsigned"), "0 1+3 2, 3, 0 1 2"),
    op("linalg.pooling_ncw_max", Pool("max_signed"), "0 1 2+3, 3, 0 1 2"),
    op("linalg.pooling_nwc_min", Pool("min_signed"), "0 1+3 2, 3, 0 1 2"),
    op("linalg.pooling_nwc_min_unsigned", Pool("min_unsigned"), "0 1+3 2, 3, 0 1 2"),
    op("linalg.pooling_ndhwc_sum", Pool("add"), "0 1+5 2+6 3+7 4, 5 6 7, 0 1 2 3 4"),
    op("linalg.pooling_ndhwc_max", Pool("max_signed"), "0 1+5 2+6 3+7 4, 5 6 7, 0 1 2 3 4"),
    op("linalg.pooling_ndhwc_min", Pool("min_signed"), "0 1+5 2+6 3+7 4, 5 6 7, 0 1 2 3 4"),
    // Gone by MLIR 22.
    op("linalg.elemwise_unary", Chosen("fun"), ""),
    op("linalg.elemwise_binary", Chosen("fun"), ""),
    op("linalg.matmul_unsigned", Contract, "0 2, 2 1, 0 1"),
    op("linalg.matmul_transpose_a", Contract, "2 0, 2 1, 0 1"),
    op("linalg.matmul_transpose_b", Contract, "0 2, 1 2, 0 1"),
    op("linalg.batch_matmul_transpose_a", Contract, "0 3 1, 0 3 2, 0 1 2"),
    op("linalg.batch_matmul_transpose_b", Contract, "0 1 3, 0 2 3, 0 1 2"),
];

pub fn find(name: &str) -> Option<&'static Named> {
    TABLE.iter().find(|op| op.name == name)
}
