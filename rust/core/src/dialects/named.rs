//! The named linalg ops: what each computes, and where it reads and writes.

use std::sync::LazyLock;

use Body::{Apply, Cast, Chosen, Contract, Pool};
use rustc_hash::FxHashMap;

use super::structured::{LISTS, nest};
use crate::ir::OpRef;
use crate::ir::schema::{Family, Syntax};

const fn with(attributes: &'static [&'static str]) -> Family {
    Family { gap: unknown_cast, ..nest(Syntax::Named, LISTS, attributes) }
}

fn unknown_cast(op: OpRef<'_>) -> Option<String> {
    // `cast_signed` is the default, and so is never stored.
    let cast = op.attr("cast").filter(|cast| cast.case() != Some("cast_unsigned"))?;
    Some(format!("has the cast {cast}, which padfold does not model"))
}

// The named ops differ in their attributes.
const BARE: &Family = &with(&[]);
const CASTING: &Family = &with(&["cast"]);
const MAPPED: &Family = &with(&["cast", "indexing_maps"]);
const WINDOWED: &Family = &with(&["strides", "dilations"]);
const BY_FUNCTION: &Family = &with(&["cast", "fun"]);
const BY_KIND: &Family = &Family { versioned: &["kind"], ..with(&["kind", "indexing_maps"]) };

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
    pub family: &'static Family,
    pub body: Body,
    /// Per operand, the loops that index it. The nth `a+b` is `a * strides[n] + b * dilations[n]`.
    /// Empty if every operand has the identity map, or if an attribute gives the maps.
    pub maps: &'static str,
}

const fn op(name: &'static str, family: &'static Family, body: Body, maps: &'static str) -> Named {
    Named { name, family, body, maps }
}

#[rustfmt::skip]
pub const TABLE: &[Named] = &[
    op("linalg.fill", BARE, Cast, ""),
    op("linalg.copy", CASTING, Cast, ""),
    op("linalg.elementwise", BY_KIND, Chosen("kind"), ""),
    op("linalg.contract", MAPPED, Contract, ""),
    op("linalg.matmul", MAPPED, Contract, "0 2, 2 1, 0 1"),
    op("linalg.batch_matmul", MAPPED, Contract, "0 1 3, 0 3 2, 0 1 2"),
    op("linalg.batch_reduce_matmul", MAPPED, Contract, "0 1 3, 0 3 2, 1 2"),
    op("linalg.exp", BARE, Apply("exp"), ""),
    op("linalg.log", BARE, Apply("log"), ""),
    op("linalg.abs", BARE, Apply("abs"), ""),
    op("linalg.ceil", BARE, Apply("ceil"), ""),
    op("linalg.floor", BARE, Apply("floor"), ""),
    op("linalg.negf", BARE, Apply("negf"), ""),
    op("linalg.reciprocal", BARE, Apply("reciprocal"), ""),
    op("linalg.round", BARE, Apply("round"), ""),
    op("linalg.sqrt", BARE, Apply("sqrt"), ""),
    op("linalg.rsqrt", BARE, Apply("rsqrt"), ""),
    op("linalg.square", BARE, Apply("square"), ""),
    op("linalg.tanh", BARE, Apply("tanh"), ""),
    op("linalg.erf", BARE, Apply("erf"), ""),
    op("linalg.add", BARE, Apply("add"), ""),
    op("linalg.sub", BARE, Apply("sub"), ""),
    op("linalg.mul", BARE, Apply("mul"), ""),
    op("linalg.div", BARE, Apply("div"), ""),
    op("linalg.div_unsigned", BARE, Apply("div_unsigned"), ""),
    op("linalg.max", BARE, Apply("max_signed"), ""),
    op("linalg.min", BARE, Apply("min_signed"), ""),
    op("linalg.powf", BARE, Apply("powf"), ""),
    op("linalg.select", BARE, Apply("select"), ""),
    op("linalg.quantized_matmul", BARE, Contract, "0 2, 2 1, , , 0 1"),
    op("linalg.mmt4d", BARE, Contract, "0 2 3 5, 1 2 4 5, 0 1 3 4"),
    op("linalg.batch_mmt4d", BARE, Contract, "0 1 3 4 6, 0 2 3 5 6, 0 1 2 4 5"),
    op("linalg.quantized_batch_matmul", BARE, Contract, "0 1 3, 0 3 2, , , 0 1 2"),
    op("linalg.matvec", BARE, Contract, "0 1, 1, 0"),
    op("linalg.vecmat", BARE, Contract, "1, 1 0, 0"),
    op("linalg.batch_matvec", BARE, Contract, "0 1 2, 0 2, 0 1"),
    op("linalg.batch_vecmat", BARE, Contract, "0 2, 0 2 1, 0 1"),
    op("linalg.dot", BARE, Contract, "0, 0, "),
    op("linalg.conv_1d", BARE, Contract, "0+1, 1, 0"),
    op("linalg.conv_2d", BARE, Contract, "0+2 1+3, 2 3, 0 1"),
    op("linalg.conv_3d", BARE, Contract, "0+3 1+4 2+5, 3 4 5, 0 1 2"),
    op("linalg.conv_1d_nwc_wcf", WINDOWED, Contract, "0 1+3 4, 3 4 2, 0 1 2"),
    op("linalg.conv_1d_ncw_fcw", WINDOWED, Contract, "0 3 2+4, 1 3 4, 0 1 2"),
    op("linalg.conv_2d_nhwc_hwcf", WINDOWED, Contract, "0 1+4 2+5 6, 4 5 6 3, 0 1 2 3"),
    op("linalg.conv_2d_nhwc_fhwc", WINDOWED, Contract, "0 1+4 2+5 6, 3 4 5 6, 0 1 2 3"),
    op("linalg.conv_2d_nhwc_hwcf_q", WINDOWED, Contract, "0 1+4 2+5 6, 4 5 6 3, , , 0 1 2 3"),
    op("linalg.conv_2d_nhwc_fhwc_q", WINDOWED, Contract, "0 1+4 2+5 6, 3 4 5 6, , , 0 1 2 3"),
    op("linalg.conv_2d_nchw_fchw_q", WINDOWED, Contract, "0 4 2+5 3+6, 1 4 5 6, , , 0 1 2 3"),
    op("linalg.conv_2d_nchw_fchw", WINDOWED, Contract, "0 4 2+5 3+6, 1 4 5 6, 0 1 2 3"),
    op("linalg.conv_2d_ngchw_fgchw", WINDOWED, Contract, "0 1 5 3+6 4+7, 2 1 5 6 7, 0 1 2 3 4"),
    op("linalg.conv_2d_ngchw_gfchw", WINDOWED, Contract, "0 1 5 3+6 4+7, 1 2 5 6 7, 0 1 2 3 4"),
    op("linalg.conv_2d_nhwgc_gfhwc", WINDOWED, Contract, "0 1+5 2+6 3 7, 3 4 5 6 7, 0 1 2 3 4"),
    op("linalg.conv_2d_nhwgc_gfhwc_q", WINDOWED, Contract, "0 1+5 2+6 3 7, 3 4 5 6 7, , , 0 1 2 3 4"),
    op("linalg.conv_2d_ngchw_gfchw_q", WINDOWED, Contract, "0 1 5 3+6 4+7, 1 2 5 6 7, , , 0 1 2 3 4"),
    op("linalg.conv_3d_ndhwc_dhwcf", WINDOWED, Contract, "0 1+5 2+6 3+7 8, 5 6 7 8 4, 0 1 2 3 4"),
    op("linalg.conv_3d_ndhwc_dhwcf_q", WINDOWED, Contract, "0 1+5 2+6 3+7 8, 5 6 7 8 4, , , 0 1 2 3 4"),
    op("linalg.conv_3d_ncdhw_fcdhw", WINDOWED, Contract, "0 5 2+6 3+7 4+8, 1 5 6 7 8, 0 1 2 3 4"),
    op("linalg.depthwise_conv_1d_nwc_wc", WINDOWED, Contract, "0 1+3 2, 3 2, 0 1 2"),
    op("linalg.depthwise_conv_1d_ncw_cw", WINDOWED, Contract, "0 2 1+3, 2 3, 0 2 1"),
    op("linalg.depthwise_conv_1d_nwc_wcm", WINDOWED, Contract, "0 1+4 2, 4 2 3, 0 1 2 3"),
    op("linalg.depthwise_conv_2d_nhwc_hwc", WINDOWED, Contract, "0 1+4 2+5 3, 4 5 3, 0 1 2 3"),
    op("linalg.depthwise_conv_2d_nchw_chw", WINDOWED, Contract, "0 3 1+4 2+5, 3 4 5, 0 3 1 2"),
    op("linalg.depthwise_conv_2d_nhwc_hwc_q", WINDOWED, Contract, "0 1+4 2+5 3, 4 5 3, , , 0 1 2 3"),
    op("linalg.depthwise_conv_2d_nhwc_hwcm", WINDOWED, Contract, "0 1+5 2+6 3, 5 6 3 4, 0 1 2 3 4"),
    op("linalg.depthwise_conv_2d_nhwc_hwcm_q", WINDOWED, Contract, "0 1+5 2+6 3, 5 6 3 4, , , 0 1 2 3 4"),
    op("linalg.depthwise_conv_3d_ndhwc_dhwc", WINDOWED, Contract, "0 1+4 2+5 3+6 7, 4 5 6 7, 0 1 2 3 7"),
    op("linalg.depthwise_conv_3d_ncdhw_cdhw", WINDOWED, Contract, "0 7 1+4 2+5 3+6, 7 4 5 6, 0 7 1 2 3"),
    op("linalg.depthwise_conv_3d_ndhwc_dhwcm", WINDOWED, Contract, "0 1+5 2+6 3+7 8, 5 6 7 8 4, 0 1 2 3 8 4"),
    op("linalg.pooling_nhwc_sum", WINDOWED, Pool("add"), "0 1+4 2+5 3, 4 5, 0 1 2 3"),
    op("linalg.pooling_nchw_sum", WINDOWED, Pool("add"), "0 1 2+4 3+5, 4 5, 0 1 2 3"),
    op("linalg.pooling_nhwc_max", WINDOWED, Pool("max_signed"), "0 1+4 2+5 3, 4 5, 0 1 2 3"),
    op("linalg.pooling_nhwc_max_unsigned", WINDOWED, Pool("max_unsigned"), "0 1+4 2+5 3, 4 5, 0 1 2 3"),
    op("linalg.pooling_nchw_max", WINDOWED, Pool("max_signed"), "0 1 2+4 3+5, 4 5, 0 1 2 3"),
    op("linalg.pooling_nhwc_min", WINDOWED, Pool("min_signed"), "0 1+4 2+5 3, 4 5, 0 1 2 3"),
    op("linalg.pooling_nhwc_min_unsigned", WINDOWED, Pool("min_unsigned"), "0 1+4 2+5 3, 4 5, 0 1 2 3"),
    op("linalg.pooling_nwc_sum", WINDOWED, Pool("add"), "0 1+3 2, 3, 0 1 2"),
    op("linalg.pooling_ncw_sum", WINDOWED, Pool("add"), "0 1 2+3, 3, 0 1 2"),
    op("linalg.pooling_nwc_max", WINDOWED, Pool("max_signed"), "0 1+3 2, 3, 0 1 2"),
    op("linalg.pooling_nwc_max_unsigned", WINDOWED, Pool("max_unsigned"), "0 1+3 2, 3, 0 1 2"),
    op("linalg.pooling_ncw_max", WINDOWED, Pool("max_signed"), "0 1 2+3, 3, 0 1 2"),
    op("linalg.pooling_nwc_min", WINDOWED, Pool("min_signed"), "0 1+3 2, 3, 0 1 2"),
    op("linalg.pooling_nwc_min_unsigned", WINDOWED, Pool("min_unsigned"), "0 1+3 2, 3, 0 1 2"),
    op("linalg.pooling_ndhwc_sum", WINDOWED, Pool("add"), "0 1+5 2+6 3+7 4, 5 6 7, 0 1 2 3 4"),
    op("linalg.pooling_ndhwc_max", WINDOWED, Pool("max_signed"), "0 1+5 2+6 3+7 4, 5 6 7, 0 1 2 3 4"),
    op("linalg.pooling_ndhwc_min", WINDOWED, Pool("min_signed"), "0 1+5 2+6 3+7 4, 5 6 7, 0 1 2 3 4"),
    // Gone by MLIR 22.
    op("linalg.elemwise_unary", BY_FUNCTION, Chosen("fun"), ""),
    op("linalg.elemwise_binary", BY_FUNCTION, Chosen("fun"), ""),
    op("linalg.matmul_unsigned", BARE, Contract, "0 2, 2 1, 0 1"),
    op("linalg.matmul_transpose_a", CASTING, Contract, "2 0, 2 1, 0 1"),
    op("linalg.matmul_transpose_b", CASTING, Contract, "0 2, 1 2, 0 1"),
    op("linalg.batch_matmul_transpose_a", BARE, Contract, "0 3 1, 0 3 2, 0 1 2"),
    op("linalg.batch_matmul_transpose_b", BARE, Contract, "0 1 3, 0 2 3, 0 1 2"),
];

pub fn find(name: &str) -> Option<&'static Named> {
    static BY_NAME: LazyLock<FxHashMap<&str, &Named>> =
        LazyLock::new(|| TABLE.iter().map(|op| (op.name, op)).collect());
    BY_NAME.get(name).copied()
}
