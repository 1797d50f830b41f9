//! Linalg ops that are not loop nests: pack, unpack and softmax.

use super::tensor::{family, same_element, shown};
use super::verify::{agree, are_distinct_dims, same_types, shapes_agree};
use super::{Table, require};
use crate::ir::schema::Group::{Many, One};
use crate::ir::schema::Step::{
    Dictionary, Integer, Integers, Maybe, Mixed, ResultTypes, Tight, TypesOf, Use, Word, Written,
};
use crate::ir::schema::Ty::{Element, IfTensor, Index, Listed, T};
use crate::ir::schema::{Family, Group, Rule, Step};
use crate::ir::{Attr, Container, DYNAMIC, OpRef, Type};

const OUTER: Step = Maybe(&[Word("outer_dims_perm"), Word("="), Integers("outer_dims_perm")]);

const fn tiling(operands: &'static [Group], steps: &'static [Step], rule: Rule) -> Family {
    let gap = |op: OpRef<'_>| op.results().is_empty().then(|| "works on buffers".into());
    Family { gap, ..family(operands, &[IfTensor(1)], steps, rule) }
}

#[rustfmt::skip]
pub const TABLE: Table = &[
    (tiling(&[One(T(0)), One(T(1)), Many(Element(0)), Many(Index)],
        &[Use(0), Maybe(&[Word("padding_value"), Tight, Word("("), Use(2), TypesOf(2), Word(")")]), OUTER,
          Word("inner_dims_pos"), Word("="), Integers("inner_dims_pos"), Word("inner_tiles"), Word("="),
          Mixed(3, "static_inner_tiles"), Word("into"), Use(1), Dictionary, Word(":"), Written(0),
          Word("->"), Written(1)],
        pack), "linalg.pack tensor.pack"),
    (tiling(&[One(T(0)), One(T(1)), Many(Index)],
        &[Use(0), OUTER, Word("inner_dims_pos"), Word("="), Integers("inner_dims_pos"),
          Word("inner_tiles"), Word("="), Mixed(2, "static_inner_tiles"), Word("into"), Use(1),
          Dictionary, Word(":"), Written(0), Word("->"), Written(1)],
        |op| tiles(op, op.operand_type(1), op.operand_type(0))), "linalg.unpack tensor.unpack"),
    (family(&[One(Listed), One(Listed)], &[Listed],
        &[Dictionary, Word("dimension"), Tight, Word("("), Integer("dimension"), Word(")"),
          Word("ins"), Tight, Word("("), Use(0), TypesOf(0), Word(")"),
          Word("outs"), Tight, Word("("), Use(1), TypesOf(1), Word(")"), Maybe(&[Word("->"), ResultTypes])],
        softmax), "linalg.softmax"),
];

fn positions(dims: &[i64]) -> impl Iterator<Item = usize> {
    dims.iter().filter_map(|&dim| usize::try_from(dim).ok())
}

fn tiles(op: OpRef<'_>, plain: &Type, packed: &Type) -> Result<(), String> {
    let [dims, sizes, order] =
        ["inner_dims_pos", "static_inner_tiles", "outer_dims_perm"].map(|key| op.ints(key));
    let is_whole = matches!(plain.container(), Some(Container::Tensor | Container::Memref));
    let is_ranked = !plain.is_unranked() && !packed.is_unranked();
    let fits = is_whole && is_ranked && plain.container() == packed.container();
    require!(fits, "needs two ranked tensors or two ranked buffers, not {plain} and {packed}");
    let mut outer = plain.shape().to_vec();
    let rank = outer.len();
    require!(are_distinct_dims(dims, rank), "has a bad inner_dims_pos");
    let fits = order.is_empty() || order.len() == rank && are_distinct_dims(order, rank);
    require!(fits, "has an outer_dims_perm that is not a permutation");
    let fits = sizes.len() == dims.len() && sizes.iter().all(|&size| size > 0 || size == DYNAMIC);
    require!(fits, "needs one positive tile per entry of inner_dims_pos");
    for (dim, &size) in positions(dims).zip(sizes) {
        let is_static = outer[dim] != DYNAMIC && size != DYNAMIC;
        outer[dim] = if is_static { -(-outer[dim]).div_euclid(size) } else { DYNAMIC };
    }
    let mut wanted =
        if order.is_empty() { outer } else { positions(order).map(|d| outer[d]).collect() };
    wanted.extend(sizes);
    // Up to MLIR 21, there may be more tiles than the plain tensor needs.
    let actual = packed.shape();
    let fits = |(dim, (&w, &a))| if dim < rank { agree(w, a) || a > w } else { a == w };
    let fits = wanted.len() == actual.len() && wanted.iter().zip(actual).enumerate().all(fits);
    require!(fits, "tiles {plain} as {}, not as {packed}", shown(&wanted, plain));
    same_element(plain, packed)
}

fn pack(op: OpRef<'_>) -> Result<(), String> {
    let source = op.operand_type(0);
    let (packed, order) = (op.operand_type(1), op.ints("outer_dims_perm"));
    tiles(op, source, packed)?;
    let mut operands = op.group(3).iter();
    let mut sizes = positions(op.ints("inner_dims_pos")).zip(op.ints("static_inner_tiles"));
    let is_partial = sizes.any(|(dim, &size)| {
        let operand = if size == DYNAMIC { operands.next() } else { None };
        let size = operand.and_then(|&tile| op.module.constant(tile)?.as_int()).unwrap_or(size);
        // A tile of unknown size is partial if the number of tiles does not divide the extent.
        let count = packed.shape()[positions(order).position(|d| d == dim).unwrap_or(dim)];
        let (extent, divisor) = (source.shape()[dim], if size == DYNAMIC { count } else { size });
        extent != DYNAMIC && divisor > 0 && extent % divisor != 0
    });
    require!(op.group(2).len() <= 1, "takes one padding_value");
    require!(!is_partial || op.group(2).len() == 1, "needs a padding_value for its partial tiles");
    Ok(())
}

fn softmax(op: OpRef<'_>) -> Result<(), String> {
    let (input, init) = (op.operand_type(0), op.operand_type(1));
    require!(
        shapes_agree(input.shape(), init.shape()),
        "needs equal shapes, not {input} and {init}"
    );
    let dim = op.attr("dimension").and_then(Attr::as_int).unwrap_or(-1);
    require!(are_distinct_dims(&[dim], input.shape().len()), "has a dimension out of range");
    same_types(
        "results",
        op.result_types(),
        std::iter::once(init).filter(|t| t.tensor_shape().is_some()),
    )
}
