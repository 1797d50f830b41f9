//! Linalg's loop nests: their maps, their loops and their rules.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::control::terminator;
use super::verify::{are_distinct_dims, same_types, single_block, yields};
use super::{Table, named, require, tensor};
use crate::ir::schema::Group::{Many, One};
use crate::ir::schema::Step::{Dictionary, Integer, TypesOf, Use, Word, Written};
use crate::ir::schema::Ty::{Listed, T};
use crate::ir::schema::{Family, Group, Syntax, Traits};
use crate::ir::{AffineMap, Attr, Container, DYNAMIC, Expr, MAX_RANK, OpRef, Type, TypeKind};

type Maps = Vec<Arc<AffineMap>>;
/// One entry per loop. Most nests have few loops, and then need no allocation.
type PerLoop<T> = SmallVec<[T; 8]>;

pub const fn nest(
    syntax: Syntax,
    operands: &'static [Group],
    properties: &'static [&str],
) -> Family {
    Family { syntax, operands, results: &[Listed], regions: 1, properties, rule, ..Family::PLAIN }
}

pub const LISTS: &[Group] = &[Many(Listed); 2];
const PAIR: &[Group] = &[One(Listed); 2];

#[rustfmt::skip]
pub const TABLE: Table = &[
    (nest(Syntax::Generic, LISTS, &["indexing_maps", "iterator_types", "doc", "library_call"]),
        "linalg.generic"),
    (nest(Syntax::Shorthand(Some("permutation")), PAIR, &["permutation"]), "linalg.transpose"),
    (nest(Syntax::Shorthand(Some("dimensions")), PAIR, &["dimensions"]), "linalg.broadcast"),
    (nest(Syntax::Shorthand(Some("dimensions")), LISTS, &["dimensions"]), "linalg.reduce"),
    (nest(Syntax::Shorthand(None), &[Many(Listed), One(Listed)], &[]), "linalg.map"),
    (terminator(&[Many(Listed)], &[Use(0), Dictionary, TypesOf(0)], |op| owner(op, op.parent()).map(drop)),
        "linalg.yield"),
    (Traits::EXACT.of(tensor::family(&[], &[T(0)], &[Integer("dim"), Dictionary, Word(":"), Written(0)], index)),
        "linalg.index"),
];

/// The attribute, unless it is a stray one that MLIR ignores on this op.
fn listed<'m>(op: OpRef<'m>, key: &str) -> Option<&'m Attr> {
    op.attr(key).filter(|_| op.family().is_some_and(|family| family.models(key)))
}

/// The entries of `strides` or `dilations`, which default to 1.
fn window(op: OpRef<'_>, key: &str, count: usize) -> Result<Vec<i64>, String> {
    let Some(attr) = listed(op, key) else { return Ok(vec![1; count]) };
    let bad = || format!("needs {count} positive integers for {key}");
    let Attr::Elements(elements) = attr else { return Err(bad()) };
    let data =
        elements.data().filter(|d| d.shape() == [count] && elements.ty.element().text() == "i64");
    let bytes = data.and_then(|data| data.to_vec().ok()).ok_or_else(bad)?;
    let entries: Vec<_> =
        bytes.as_chunks().0.iter().map(|&entry| i64::from_le_bytes(entry)).collect();
    if entries.iter().all(|&entry| entry > 0) { Ok(entries) } else { Err(bad()) }
}

fn from_table(op: OpRef<'_>, spec: &str) -> Result<Maps, String> {
    let position = |digit: u8| usize::from(digit - b'0');
    let loops = spec.bytes().filter(u8::is_ascii_digit).max().map_or(0, position) + 1;
    let windows = spec.matches('+').count();
    let [strides, dilations] = ["strides", "dilations"].map(|key| window(op, key, windows));
    let mut factors = strides?.into_iter().zip(dilations?);
    let mut result = |word: &str| match (word.as_bytes(), word.len() > 1) {
        (&[outer, _, inner], true) => {
            let (stride, dilation) = factors.next().unwrap_or((1, 1));
            let terms = [(outer, stride), (inner, dilation)];
            Expr::Sum(terms.map(|(dim, n)| (false, Expr::Dim(position(dim)).times(n))).into())
        }
        (digits, _) => Expr::Dim(position(digits[0])),
    };
    let map =
        |map: &str| AffineMap::new(loops, 0, map.split_whitespace().map(&mut result).collect());
    Ok(spec.split(',').map(map).collect())
}

/// The maps that an op's name and attributes imply, `indexing_maps` apart.
pub fn default_maps(op: OpRef<'_>) -> Result<Maps, String> {
    if let Some(row) = named::find(op.name()).filter(|row| !row.maps.is_empty()) {
        return from_table(op, row.maps);
    }
    let is_reduce = op.name() == "linalg.reduce";
    let mut shapes = op.operand_types().map(Type::shape);
    let rank = if is_reduce { shapes.next() } else { shapes.last() }.ok_or("needs operands")?.len();
    let identity = AffineMap::select(rank, 0..rank);
    let without = |dims: &[i64]| {
        require!(are_distinct_dims(dims, rank), "has dimensions that are out of range or repeat");
        let kept = (0..rank).zip(0..).filter(|(_, dim)| !dims.contains(dim));
        Ok(AffineMap::select(rank, kept.map(|(position, _)| position)))
    };
    Ok(match op.name() {
        "linalg.generic" | "linalg.contract" => return Err("needs indexing_maps".into()),
        "linalg.transpose" => {
            let order = op.ints("permutation");
            let fits = order.len() == rank && are_distinct_dims(order, rank);
            require!(fits, "needs a permutation of {rank} dimensions");
            let inverse = (0..).take(rank).filter_map(|dim| order.iter().position(|&d| d == dim));
            vec![AffineMap::select(rank, inverse), identity]
        }
        "linalg.broadcast" => vec![without(op.ints("dimensions"))?, identity],
        "linalg.reduce" => {
            let half = op.operands().len() / 2;
            [vec![identity; half], vec![without(op.ints("dimensions"))?; half]].concat()
        }
        _ => {
            let scalar = AffineMap::select(rank, []);
            let map = |ty: &Type| if ty.shape().is_empty() { &scalar } else { &identity }.clone();
            op.operand_types().map(map).collect()
        }
    })
}

/// Whether `indexing_maps` can override the maps that the name implies.
pub fn takes_maps(op: OpRef<'_>) -> bool {
    op.family().is_some_and(|family| family.models("indexing_maps"))
}

/// MLIR keeps a named op's maps here once it has worked them out, and from then on obeys this.
pub const MEMOIZED_MAPS: &str = "linalg.memoized_indexing_maps";

fn memoized_maps(op: OpRef<'_>) -> Option<&Attr> {
    op.attr(MEMOIZED_MAPS).filter(|_| named::find(op.name()).is_some() && !takes_maps(op))
}

/// Whether the op has memoized maps that change nothing. MLIR leaves them on a generic that it
/// makes of a named op, and never reads them there.
pub fn has_idle_memo(op: OpRef<'_>) -> bool {
    let Some(memo) = op.attr(MEMOIZED_MAPS) else { return false };
    let own = || listed(op, "indexing_maps").map_or_else(|| default_maps(op), as_maps);
    let repeats = || own().is_ok_and(|own| as_maps(memo) == Ok(own));
    op.name() == "linalg.generic" || named::find(op.name()).is_some() && repeats()
}

pub fn indexing_maps(op: OpRef<'_>) -> Result<Maps, String> {
    let given = listed(op, "indexing_maps").or_else(|| memoized_maps(op));
    given.map_or_else(|| default_maps(op), as_maps)
}

fn as_maps(given: &Attr) -> Result<Maps, String> {
    let maps =
        given.as_array().and_then(|maps| maps.iter().map(|map| map.as_map().cloned()).collect());
    maps.ok_or_else(|| "needs a list of affine maps for indexing_maps".into())
}

/// Per loop, whether it is a reduction.
pub fn reduction_loops(op: OpRef<'_>) -> Result<PerLoop<bool>, String> {
    if op.name() != "linalg.generic" {
        let init = indexing_maps(op)?.pop().ok_or("needs an init")?;
        return Ok((0..init.dims).map(|dim| !init.uses(dim)).collect());
    }
    let is_reduction = |kind: &Attr| match kind.case()? {
        "parallel" => Some(false),
        "reduction" => Some(true),
        _ => None,
    };
    let kinds = op.attr("iterator_types").and_then(Attr::as_array);
    let loops = kinds.and_then(|kinds| kinds.iter().map(is_reduction).collect());
    loops.ok_or_else(|| "needs iterator_types, each parallel or reduction".into())
}

fn rule(op: OpRef<'_>) -> Result<(), String> {
    let (maps, loops) = (indexing_maps(op)?, reduction_loops(op)?.len());
    require!(loops <= MAX_RANK, "has more loops than the limit of {MAX_RANK}");
    if let Some(Syntax::Shorthand(Some(key))) = op.family().map(|family| family.syntax) {
        require!(matches!(op.attr(key), Some(Attr::Ints(64, _))), "needs the attribute {key}");
    }
    let count = op.operands().len();
    require!(maps.len() == count, "has {} indexing maps for {count} operands", maps.len());
    for (position, (map, ty)) in maps.iter().zip(op.operand_types()).enumerate() {
        require!(
            map.dims == loops && map.symbols == 0,
            "needs map {position} to take {loops} loops"
        );
        let (rank, is_whole) = (map.results.len(), ty.container() != Some(Container::Vector));
        let fits = is_whole && !ty.is_unranked() && ty.shape().len() == rank;
        require!(fits, "needs operand {position} of rank {rank}, not {ty}");
    }
    let inits = op.module.types_of(op.group(1));
    require!(inits.clone().all(|ty| ty.as_shaped().is_some()), "needs tensors or buffers in outs");
    let has = |container| op.operand_types().any(|ty| ty.container() == Some(container));
    require!(!(has(Container::Tensor) && has(Container::Memref)), "cannot mix tensors and buffers");
    same_types(
        "results",
        op.result_types(),
        inits.clone().filter(|ty| ty.tensor_shape().is_some()),
    )?;
    extents(op, &maps, loops)?;
    if op.family().is_some_and(|family| matches!(family.syntax, Syntax::Shorthand(_))) {
        equal_extents(op, &maps, loops)?;
    }
    let body = single_block(op, 0, op.operand_types().map(Type::element))?;
    yields(op, body, "linalg.yield", inits.map(Type::element))
}

/// Checks that an operand gives each loop its extent, and that static shapes fit the maps.
fn extents(op: OpRef<'_>, maps: &Maps, loops: usize) -> Result<(), String> {
    let accesses = || {
        maps.iter().zip(op.operand_types()).enumerate().flat_map(|(position, (map, ty))| {
            map.results
                .iter()
                .zip(ty.shape())
                .map(move |(result, &extent)| (position, result, extent))
        })
    };
    let mut found: PerLoop<_> = smallvec![None; loops];
    for (position, result, extent) in accesses() {
        if let Expr::Dim(dim) = *result {
            let known = found[dim].unwrap_or(DYNAMIC);
            let fits = super::verify::agree(known, extent);
            require!(
                fits,
                "needs an extent of {known} for loop {dim} in operand {position}, not {extent}"
            );
            found[dim] = Some(known.max(extent));
        }
    }
    require!(!found.contains(&None), "has a loop whose extent no operand gives");
    let is_bare = |map: &Arc<AffineMap>| map.results.iter().all(|it| matches!(it, Expr::Dim(_)));
    if maps.iter().all(is_bare) || found.iter().flatten().any(|&extent| extent <= 0) {
        return Ok(());
    }
    let corners = [vec![0; loops], found.iter().flatten().map(|extent| extent - 1).collect()];
    for (position, result, extent) in accesses().filter(|access| access.2 > 0) {
        for index in corners.iter().filter_map(|corner| result.evaluate(corner)) {
            let fits = (0..extent).contains(&index);
            require!(fits, "reaches index {index} of operand {position}, whose extent is {extent}");
        }
    }
    Ok(())
}

/// Transpose, broadcast, map and reduce are stricter than other loop nests: every operand is
/// shaped, and the operands of a loop all give it the same extent, or all leave it dynamic.
fn equal_extents(op: OpRef<'_>, maps: &Maps, loops: usize) -> Result<(), String> {
    if op.name() == "linalg.reduce" {
        require!(op.ints("dimensions").is_sorted(), "needs its dimensions in increasing order");
    }
    let mut found = vec![None; loops];
    for (map, ty) in maps.iter().zip(op.operand_types()) {
        require!(ty.as_shaped().is_some(), "needs tensors or buffers, not {ty}");
        let fits = op.name() != "linalg.map" || map.results.len() == loops;
        require!(fits, "needs operands of rank {loops}, not {ty}");
        for (result, &extent) in map.results.iter().zip(ty.shape()) {
            let &Expr::Dim(dim) = result else { continue };
            let (wanted, other) = *found[dim].get_or_insert((extent, ty));
            require!(
                wanted == extent,
                "needs {other} and {ty} to agree on which extents are dynamic"
            );
        }
    }
    Ok(())
}

/// The loop nest that is `parent`. None if `parent` is an unknown op, or `op` is not yet placed.
fn owner<'m>(op: OpRef<'_>, parent: Option<OpRef<'m>>) -> Result<Option<OpRef<'m>>, String> {
    let family = parent.and_then(OpRef::family).filter(|_| op.block().is_some());
    require!(family.is_none_or(Family::is_structured), "must stand in the body of a linalg op");
    Ok(family.and(parent))
}

fn index(op: OpRef<'_>) -> Result<(), String> {
    require!(matches!(op.result_type(0).kind(), TypeKind::Index), "has the type index");
    let nearest =
        op.ancestors().find(|a| a.family().is_none_or(|f| f.is_structured() || f.is_isolated()));
    let Some(loops) = owner(op, nearest)?.and_then(|nest| reduction_loops(nest).ok()) else {
        return Ok(());
    };
    let dim = op.attr("dim").and_then(Attr::as_int).unwrap_or(-1);
    require!(are_distinct_dims(&[dim], loops.len()), "reads loop {dim} of {} loops", loops.len());
    Ok(())
}
