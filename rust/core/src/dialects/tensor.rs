//! The tensor dialect, and the ops of bufferization that stand among tensors.

use super::control::terminator;
use super::verify::{agree, are_distinct_dims, shapes_agree, single_block, yields};
use super::{Table, require};
use crate::ir::schema::Group::{Many, One};
use crate::ir::schema::Step::{
    Dictionary, Flag, Integer, Integers, Maybe, Mixed, Properties, Region, Signature, Tight, Use,
    Value, Word, Written,
};
use crate::ir::schema::Ty::{Element, Index, Listed, T};
use crate::ir::schema::{Effect, Family, Group, Rule, Step, Syntax, Ty};
use crate::ir::{Attr, Container, DYNAMIC, OpRef, Type, TypeKind};

pub const fn family(
    operands: &'static [Group],
    results: &'static [Ty],
    steps: &'static [Step],
    rule: Rule,
) -> Family {
    Family { operands, results, syntax: Syntax::Steps(steps), rule, ..Family::PLAIN }
}

const fn regrouping(operands: &'static [Group], steps: &'static [Step], rule: Rule) -> Family {
    // An empty reassociation ties no extent to any other, so padfold needs them all to be 1.
    let gap = |op: OpRef<'_>| {
        let types = || op.operand_types().take(1).chain(op.result_types());
        let dynamic = types().find(|ty| !ty.is_static())?;
        types().any(|ty| ty.shape().is_empty()).then(|| format!("takes {dynamic} for one element"))
    };
    Family { gap, ..family(operands, &[T(1)], steps, rule) }
}

const SOURCE: Group = One(T(0));
const INDICES: Group = Many(Index);
const COLON: Step = Word(":");

#[rustfmt::skip]
pub const TABLE: Table = &[
    (family(&[INDICES], &[T(0)], &[Tight, Word("("), Use(0), Word(")"), Dictionary, COLON, Written(0)],
        sized), "tensor.empty"),
    (Family { regions: 1, ..family(&[INDICES], &[T(0)], &[Use(0), Region, Dictionary, COLON, Written(0)],
        |op| sized(op).and_then(|()| generates(op))) }, "tensor.generate"),
    (family(&[One(Element(0)), INDICES], &[T(0)],
        &[Use(0), Maybe(&[Tight, Word("["), Use(1), Word("]")]), Dictionary, COLON, Written(0)], sized),
        "tensor.splat"),
    (family(&[Many(Element(0))], &[T(0)], &[Use(0), Dictionary, COLON, Written(0)], from_elements),
        "tensor.from_elements"),
    (terminator(&[SOURCE], &[Use(0), Dictionary, COLON, Written(0)], yielded), "tensor.yield"),
    (family(&[SOURCE], &[T(1)], &[Use(0), Dictionary, COLON, Written(0), Word("to"), Written(1)], cast),
        "tensor.cast tensor.bitcast"),
    (family(&[SOURCE, One(Index)], &[Index], &[Dictionary, Use(0), Word(","), Use(1), COLON, Written(0)],
        |op| is_tensor(op.operand_type(0))), "tensor.dim"),
    (family(&[SOURCE], &[Index], &[Use(0), Dictionary, COLON, Written(0)],
        |op| is_tensor(op.operand_type(0))), "tensor.rank"),
    (family(&[SOURCE, INDICES], &[Element(0)],
        &[Use(0), Tight, Word("["), Use(1), Word("]"), Dictionary, COLON, Written(0)],
        indexed::<0>), "tensor.extract"),
    (family(&[One(Element(0)), SOURCE, INDICES], &[T(0)],
        &[Use(0), Word("into"), Use(1), Tight, Word("["), Use(2), Word("]"), Dictionary, COLON, Written(0)],
        indexed::<1>), "tensor.insert"),
    (family(&[SOURCE, INDICES, INDICES, INDICES], &[T(1)],
        &[Use(0), Tight, Mixed(1, "static_offsets"), Mixed(2, "static_sizes"), Mixed(3, "static_strides"),
          Dictionary, COLON, Written(0), Word("to"), Written(1)],
        |op| slice(op, op.operand_type(0), op.result_type(0))), "tensor.extract_slice"),
    (family(&[SOURCE, One(T(1)), INDICES, INDICES, INDICES], &[T(1)],
        &[Use(0), Word("into"), Use(1), Tight, Mixed(2, "static_offsets"), Mixed(3, "static_sizes"),
          Mixed(4, "static_strides"), Dictionary, COLON, Written(0), Word("into"), Written(1)],
        |op| slice(op, op.result_type(0), op.operand_type(0))), "tensor.insert_slice"),
    (Family { regions: 1, ..family(&[SOURCE, INDICES, INDICES], &[T(1)],
        &[Use(0), Flag("nofold", "nofold"), Word("low"), Tight, Mixed(1, "static_low"), Word("high"), Tight,
          Mixed(2, "static_high"), Region, Dictionary, COLON, Written(0), Word("to"), Written(1)],
        pad) }, "tensor.pad"),
    (regrouping(&[SOURCE],
        &[Use(0), Value("reassociation"), Dictionary, COLON, Written(0), Word("into"), Written(1)],
        |op| regroups(op, op.operand_type(0), op.result_type(0))), "tensor.collapse_shape"),
    (regrouping(&[SOURCE, INDICES],
        &[Use(0), Value("reassociation"), Word("output_shape"), Mixed(1, "static_output_shape"),
          Dictionary, COLON, Written(0), Word("into"), Written(1)],
        expand), "tensor.expand_shape"),
    (family(&[One(Listed), One(Listed)], &[Listed],
        &[Use(0), Tight, Word("("), Use(1), Word(")"), Dictionary, COLON, Signature], reshape),
        "tensor.reshape"),
    (family(&[Many(Listed)], &[Listed],
        &[Word("dim"), Tight, Word("("), Integer("dim"), Word(")"), Use(0), Dictionary, COLON, Signature],
        concat), "tensor.concat"),
    (family(&[One(Listed), One(Listed)], &[Listed],
        &[Use(0), Tight, Word("["), Use(1), Word("]"), Word("gather_dims"), Tight, Word("("),
          Integers("gather_dims"), Word(")"), Flag("unique", "unique"), Dictionary, COLON, Signature],
        |op| gathers(op, "gather_dims", op.operand_type(0), only_result(op)?)), "tensor.gather"),
    (family(&[One(Listed), One(Listed), One(Listed)], &[Listed],
        &[Use(0), Word("into"), Use(1), Tight, Word("["), Use(2), Word("]"), Word("scatter_dims"), Tight,
          Word("("), Integers("scatter_dims"), Word(")"), Flag("unique", "unique"), Dictionary, COLON,
          Signature],
        scatter), "tensor.scatter"),
    (Family { effect: Effect::Reads, ..family(&[One(Listed), One(Listed)], &[Listed],
        &[Use(0), Word("in"), Flag("restrict", "restrict"), Flag("writable", "writable"), Use(1),
          Dictionary, COLON, Signature],
        materialize) }, "bufferization.materialize_in_destination"),
    (Family { effect: Effect::Reads, properties: &["memory_space"], versioned: &["memory_space"], ..family(
        &[INDICES, Many(T(0)), INDICES], &[T(0)],
        &[Tight, Word("("), Use(0), Word(")"), Maybe(&[Word("copy"), Tight, Word("("), Use(1), Word(")")]),
          Maybe(&[Word("size_hint"), Word("="), Use(2)]), Properties, Dictionary, COLON, Written(0)],
        |op| if op.group(1).is_empty() { has_sizes(op, op.group(0).len()) } else { Ok(()) }) },
        "bufferization.alloc_tensor"),
];

fn is_tensor(ty: &Type) -> Result<(), String> {
    require!(ty.container() == Some(Container::Tensor), "needs a tensor, not {ty}");
    Ok(())
}

pub fn ranked(ty: &Type) -> Result<&[i64], String> {
    ty.tensor_shape().ok_or_else(|| format!("needs a ranked tensor, not {ty}"))
}

pub fn same_element(a: &Type, b: &Type) -> Result<(), String> {
    require!(a.element() == b.element(), "needs one element type, not those of {a} and {b}");
    Ok(())
}

fn only_result(op: OpRef<'_>) -> Result<&Type, String> {
    require!(op.results().len() == 1, "has one result");
    Ok(op.result_type(0))
}

/// A tensor type of this shape, to show in a message.
pub fn shown(shape: &[i64], like: &Type) -> Type {
    Type::tensor(shape.to_vec(), like.element().clone(), None)
}

/// `DYNAMIC` if an extent is, and None if it overflows.
fn fold(extents: &[i64], start: i64, step: fn(i64, i64) -> Option<i64>) -> Option<i64> {
    if extents.contains(&DYNAMIC) {
        return Some(DYNAMIC);
    }
    extents.iter().try_fold(start, |total, &extent| step(total, extent))
}

fn count(shape: &[i64]) -> Option<i64> {
    fold(shape, i64::from(!shape.contains(&0)), i64::checked_mul)
}

pub fn has_sizes(op: OpRef<'_>, given: usize) -> Result<(), String> {
    let wanted = ranked(op.result_type(0))?.iter().filter(|&&extent| extent == DYNAMIC).count();
    require!(given == wanted, "needs {wanted} dynamic sizes, not {given}");
    Ok(())
}

fn sized(op: OpRef<'_>) -> Result<(), String> {
    has_sizes(op, op.operands().len() - usize::from(op.name() == "tensor.splat"))
}

fn generates(op: OpRef<'_>) -> Result<(), String> {
    let (ty, index) = (op.result_type(0), Type::index());
    let body = single_block(op, 0, std::iter::repeat_n(&index, ty.shape().len()))?;
    yields(op, body, "tensor.yield", std::iter::once(ty.element()))
}

fn yielded(op: OpRef<'_>) -> Result<(), String> {
    let fits = op.parent().is_none_or(|p| p.family().is_none() || p.name().starts_with("tensor."));
    require!(fits, "must stand in a tensor.pad or a tensor.generate");
    Ok(())
}

fn from_elements(op: OpRef<'_>) -> Result<(), String> {
    let (ty, given) = (op.result_type(0), op.operands().len());
    require!(
        count(ranked(ty)?) == i64::try_from(given).ok(),
        "cannot fill {ty} with {given} elements"
    );
    Ok(())
}

fn cast(op: OpRef<'_>) -> Result<(), String> {
    let (from, to) = (op.operand_type(0), op.result_type(0));
    is_tensor(from).and(is_tensor(to))?;
    let fits = from.is_unranked() || to.is_unranked() || shapes_agree(from.shape(), to.shape());
    require!(fits, "cannot change the shape of {from} to that of {to}");
    require!(from.bits() == to.bits(), "needs elements of equal width, not {from} and {to}");
    if op.name() == "tensor.cast" { same_element(from, to) } else { Ok(()) }
}

fn indexed<const TENSOR: usize>(op: OpRef<'_>) -> Result<(), String> {
    let (rank, given) = (ranked(op.operand_type(TENSOR))?.len(), op.operands().len() - TENSOR - 1);
    require!(rank == given, "needs {rank} indices, not {given}");
    Ok(())
}

pub fn slice(op: OpRef<'_>, whole: &Type, part: &Type) -> Result<(), String> {
    let [offsets, sizes, strides] =
        ["static_offsets", "static_sizes", "static_strides"].map(|k| op.ints(k));
    let (shape, rank) = (ranked(whole)?, whole.shape().len());
    let counts = [offsets.len(), sizes.len(), strides.len()];
    require!(counts == [rank; 3], "needs {rank} offsets, sizes and strides");
    for dim in 0..rank {
        let (offset, size, stride, extent) = (offsets[dim], sizes[dim], strides[dim], shape[dim]);
        let is_negative = |entry: i64| entry < 0 && entry != DYNAMIC;
        require!(!is_negative(offset) && !is_negative(size), "has a negative offset or size");
        if size != 0 && ![offset, size, stride, extent].contains(&DYNAMIC) {
            let last = i128::from(offset) + i128::from(size - 1) * i128::from(stride);
            let fits = offset < extent && (0..extent.into()).contains(&last);
            require!(fits, "runs out of bounds in dimension {dim} of {whole}");
        }
    }
    let mut rest = ranked(part)?.iter().peekable();
    let fits = sizes.iter().all(|size| rest.next_if_eq(&size).is_some() || *size == 1);
    let wanted = shown(sizes, whole);
    require!(fits && rest.next().is_none(), "has a slice of type {wanted}, not {part}");
    same_element(whole, part)
}

fn pad(op: OpRef<'_>) -> Result<(), String> {
    let (source, result) = (op.operand_type(0), op.result_type(0));
    let (shape, low, high) = (ranked(source)?, op.ints("static_low"), op.ints("static_high"));
    let rank = shape.len();
    require!(low.len() == rank && high.len() == rank, "needs {rank} low and high amounts");
    let extents = (0..rank).map(|d| fold(&[low[d], shape[d], high[d]], 0, i64::checked_add));
    let wanted: Vec<_> = extents.collect::<Option<_>>().ok_or("has an extent that overflows")?;
    let actual = ranked(result)?;
    let fits =
        actual.len() == rank && wanted.iter().zip(actual).all(|(w, a)| w == a || *w == DYNAMIC);
    require!(fits, "gives the type {}, not {result}", shown(&wanted, source));
    same_element(source, result)?;
    generates(op)
}

fn regroups(op: OpRef<'_>, expanded: &Type, collapsed: &Type) -> Result<(), String> {
    let (many, few) = (ranked(expanded)?, ranked(collapsed)?);
    let groups = op.attr("reassociation").and_then(Attr::as_array);
    let groups = groups.filter(|groups| groups.len() == few.len());
    let groups = groups.ok_or_else(|| format!("needs a reassociation of {} groups", few.len()))?;
    let mut start = 0;
    for (group, &extent) in groups.iter().zip(few) {
        let dims = group.as_array().unwrap_or_default();
        let in_order =
            dims.iter().zip(start..).all(|(dim, n)| dim.as_int() == i64::try_from(n).ok());
        let parts =
            many.get(start..start + dims.len()).filter(|parts| in_order && !parts.is_empty());
        let parts =
            parts.ok_or("needs a reassociation that lists each dimension once, in order")?;
        // MLIR lets a static extent expand into dynamic ones, but not the reverse.
        let fits =
            count(parts).is_some_and(|n| n == extent || n == DYNAMIC && op.operands().len() > 1);
        require!(fits, "cannot regroup {expanded} as {collapsed}: their shapes disagree");
        start += dims.len();
    }
    let is_whole =
        start == many.len() || few.is_empty() && many.iter().all(|&extent| agree(extent, 1));
    require!(is_whole, "needs a reassociation that lists each dimension once, in order");
    same_element(expanded, collapsed)
}

fn expand(op: OpRef<'_>) -> Result<(), String> {
    let result = op.result_type(0);
    let fits = shapes_agree(op.ints("static_output_shape"), ranked(result)?);
    require!(fits, "has an output_shape that disagrees with {result}");
    regroups(op, result, op.operand_type(0))
}

fn reshape(op: OpRef<'_>) -> Result<(), String> {
    let (source, shape, result) = (op.operand_type(0), op.operand_type(1), only_result(op)?);
    is_tensor(source).and(is_tensor(result))?;
    let is_whole = matches!(shape.element().kind(), TypeKind::Index | TypeKind::Int(..));
    let (&[length], true) = (ranked(shape)?, is_whole) else {
        return Err(format!("needs a list of integers for the shape, not {shape}"));
    };
    let fits = result.is_unranked() || usize::try_from(length) == Ok(result.shape().len());
    require!(fits, "needs one entry in {shape} per dimension of {result}");
    let fits = !source.is_static()
        || !result.is_static()
        || count(source.shape()) == count(result.shape());
    require!(fits, "cannot change the number of elements, from {source} to {result}");
    same_element(source, result)
}

fn concat(op: OpRef<'_>) -> Result<(), String> {
    let result = only_result(op)?;
    let mut shape = ranked(result)?.to_vec();
    let dim = op.attr("dim").and_then(Attr::as_int).and_then(|dim| usize::try_from(dim).ok());
    let dim = dim.filter(|&dim| dim < shape.len()).ok_or("has a dim out of range")?;
    require!(!op.operands().is_empty(), "needs an operand");
    let (total, mut lengths) = (std::mem::replace(&mut shape[dim], DYNAMIC), vec![]);
    for part in op.operand_types() {
        require!(shapes_agree(ranked(part)?, &shape), "cannot put {part} in {result}");
        same_element(part, result)?;
        lengths.push(part.shape()[dim]);
        for other in (0..shape.len()).filter(|&other| other != dim) {
            shape[other] = shape[other].max(part.shape()[other]);
        }
    }
    let fits = fold(&lengths, 0, i64::checked_add).is_some_and(|sum| agree(sum, total));
    require!(fits, "has operands whose extents do not add up to {result}");
    Ok(())
}

/// `picked` is what the last operand's coordinates select from `whole`.
fn gathers(op: OpRef<'_>, key: &str, whole: &Type, picked: &Type) -> Result<(), String> {
    let (dims, shape) = (op.ints(key), ranked(whole)?);
    let indices = op.operand_type(op.operands().len() - 1);
    let (&length, batch) =
        ranked(indices)?.split_last().ok_or("needs indices of rank 1 or more")?;
    let is_whole = matches!(indices.element().kind(), TypeKind::Index | TypeKind::Int(..));
    let fits = are_distinct_dims(dims, shape.len()) && dims.is_sorted() && !dims.is_empty();
    require!(
        fits && is_whole && usize::try_from(length) == Ok(dims.len()),
        "has bad {key} or indices"
    );
    let rest =
        || shape.iter().zip(0..).map(|(&extent, dim)| (!dims.contains(&dim)).then_some(extent));
    let actual = || ranked(picked).unwrap_or(&[DYNAMIC, 0]).iter().copied();
    let fits = batch.iter().copied().chain(rest().flatten()).eq(actual())
        || batch.iter().copied().chain(rest().map(|extent| extent.unwrap_or(1))).eq(actual());
    require!(fits, "cannot select {picked} from {whole} with {indices}");
    same_element(whole, picked)
}

fn scatter(op: OpRef<'_>) -> Result<(), String> {
    require!(only_result(op)? == op.operand_type(1), "has the type of its destination");
    gathers(op, "scatter_dims", op.operand_type(1), op.operand_type(0))
}

fn materialize(op: OpRef<'_>) -> Result<(), String> {
    let (source, dest) = (op.operand_type(0), op.operand_type(1));
    is_tensor(source)?;
    let results = std::iter::once(dest).filter(|_| dest.container() != Some(Container::Memref));
    require!(op.result_types().eq(results), "has the type of its destination, if that is a tensor");
    let fits = dest.as_shaped().is_some() && shapes_agree(source.shape(), dest.shape());
    require!(fits, "cannot put {source} in {dest}");
    same_element(source, dest)
}
