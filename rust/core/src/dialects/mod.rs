//! The known ops: a row each, which names a family of syntax, rules and traits.

mod bodies;
mod control;
mod folding;
mod forall;
mod hints;
mod named;
mod relayout;
mod scalar;
mod structured;
mod tensor;
mod verify;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub use bodies::{apply_payload, has_own_body, implied_body, payload};
pub use folding::{Fold, Unfolded, fold, fold_of};
pub use forall::BOUNDS;
pub use hints::ASSUMPTION;
pub use structured::{
    MEMOIZED_MAPS, default_maps, has_idle_memo, indexing_maps, reduction_loops, takes_maps,
};
pub use verify::{verify, verify_module, verify_op};

use crate::ir::schema::{COMPLETE, Family, Row, SEGMENTS};
use crate::ir::{Attr, Attrs, OPAQUE};

/// Families, each with the names of its ops.
type Table = &'static [(Family, &'static str)];

const PASSED_THROUGH: &str = "builtin.unrealized_conversion_cast func.constant func.call_indirect
    linalg.fill_rng_2d linalg.winograd_filter_transform linalg.winograd_input_transform
    linalg.winograd_output_transform linalg.scaled_contract";

/// Ops that MLIR has removed, and what took their place.
const SUCCESSORS: &[(&str, &str)] = &[
    ("linalg.init_tensor", "tensor.empty"),
    ("linalg.pad_tensor", "tensor.pad"),
    ("linalg.tensor_collapse_shape", "tensor.collapse_shape"),
    ("linalg.tensor_expand_shape", "tensor.expand_shape"),
    ("linalg.tensor_reshape", "tensor.collapse_shape or tensor.expand_shape"),
    ("linalg.indexed_generic", "linalg.generic with linalg.index"),
    ("linalg.tiled_loop", "scf.for or scf.forall"),
    ("linalg.conv", "linalg.conv_2d_nhwc_hwcf and its kin"),
    ("arith.maxf", "arith.maximumf"),
    ("arith.minf", "arith.minimumf"),
    ("math.abs", "math.absf"),
    ("scf.foreach_thread", "scf.forall"),
    ("builtin.func", "func.func"),
    ("func", "func.func"),
    ("subtensor", "tensor.extract_slice"),
    ("subtensor_insert", "tensor.insert_slice"),
    ("divi_signed", "arith.divsi"),
    ("divi_unsigned", "arith.divui"),
];

static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let tables = [
        control::TABLE,
        forall::TABLE,
        hints::TABLE,
        scalar::TABLE,
        tensor::TABLE,
        relayout::TABLE,
        structured::TABLE,
    ];
    let listed = (tables.into_iter().flatten())
        .flat_map(|(family, names)| names.split_whitespace().map(move |name| (name, family)));
    let named = named::TABLE.iter().map(|op| (op.name, op.family));
    listed
        .chain(named)
        .zip(0..)
        .map(|((name, family), number)| Row { name, family, number })
        .collect()
});

pub fn rows() -> &'static [Row] {
    &ROWS
}

pub fn row(name: &str) -> Option<&'static Row> {
    static BY_NAME: LazyLock<FxHashMap<&str, &Row>> =
        LazyLock::new(|| ROWS.iter().map(|row| (row.name, row)).collect());
    BY_NAME.get(name).copied()
}

/// Why an op without a row cannot be passed through, if that is so.
pub fn refusal(name: &str) -> Option<String> {
    if name.starts_with(OPAQUE) {
        return Some(format!("{name} can be cloned, but not built by name"));
    }
    let bare = name.strip_prefix("std.").unwrap_or(name);
    let dialect = bare.split_once('.').map(|(dialect, _)| dialect);
    let moved = || {
        let homes = ["arith", "func", "cf", "math", "tensor"];
        homes.iter().find_map(|home| row(&format!("{home}.{bare}"))).map(|row| row.name)
    };
    if let Some(new) = SUCCESSORS.iter().find(|(old, _)| *old == bare).map(|s| s.1).or_else(moved) {
        return Some(format!("MLIR has removed the op {name}; its successor is {new}"));
    }
    if dialect.is_some_and(|dialect| dialect != "tensor" && !COMPLETE.contains(&dialect))
        || PASSED_THROUGH.split_whitespace().any(|known| known == name)
    {
        return None;
    }
    let close = ROWS.iter().map(|row| (strsim::osa_distance(row.name, name), row.name)).min();
    Some(match close {
        Some((..=3, close)) => format!("unknown op {name}; did you mean {close}?"),
        _ => format!(
            "unknown op {name}; in generic form (--mlir-print-op-generic) it passes through"
        ),
    })
}

/// Drops the attributes that say nothing, so that every spelling of an op gives the same IR.
pub fn normalize(family: &Family, attrs: &mut Attrs) {
    attrs.retain(|key, attr| match key {
        "fastmath" | "overflowFlags" => attr.case() != Some("none") || !family.models(key),
        "cast" => attr.case() != Some("cast_signed") || !family.models(key),
        "value" if family.unmodelled == ["value"] => *attr != Attr::opaque("#ub.poison"),
        SEGMENTS => family.is_segmented(),
        _ => true,
    });
}

pub fn segments(sizes: impl IntoIterator<Item = usize>) -> Attr {
    Attr::Ints(32, sizes.into_iter().map(|size| i64::try_from(size).unwrap_or(-1)).collect())
}

/// Returns the formatted message from a rule, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)*));
        }
    };
}
use require;
