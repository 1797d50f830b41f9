//! IREE's ops that hand a value on and state a fact about it. A false fact is undefined behaviour.

use super::tensor::{family, has_sizes};
use super::{Table, require};
use crate::ir::schema::Family;
use crate::ir::schema::Group::{Many, One};
use crate::ir::schema::Step::{Assumptions, Dictionary, Maybe, Tight, Use, Word, Written};
use crate::ir::schema::Ty::{Index, Listed, T};
use crate::ir::{Attr, OpRef};

/// What the text of an assumption starts with, where it is written as an attribute.
pub const ASSUMPTION: &str = "#util.int.assumption";

#[rustfmt::skip]
pub const TABLE: Table = &[
    (Family {
        gap: unknown_bound,
        ..family(&[Many(Listed)], &[Listed], &[Assumptions("assumptions"), Dictionary], assumes)
    }, "util.assume.int"),
    (family(&[One(T(0)), Many(Index)], &[T(0)],
        &[Use(0), Dictionary, Word(":"), Written(0), Maybe(&[Tight, Word("{"), Use(1), Word("}")])],
        |op| has_sizes(op, op.operands().len() - 1)), "flow.tensor.tie_shape"),
];

/// For each operand, its alternatives.
fn lists(op: OpRef<'_>) -> Option<Vec<&[Attr]>> {
    op.attr("assumptions")?.as_array()?.iter().map(Attr::as_array).collect()
}

fn assumes(op: OpRef<'_>) -> Result<(), String> {
    require!(op.operand_types().eq(op.result_types()), "must give the types that it takes");
    let lists = lists(op).filter(|lists| !lists.is_empty() && lists.len() == op.operands().len());
    let lists = lists.ok_or("needs a list of assumptions for each operand")?;
    let is_one = |attr: &Attr| {
        matches!(attr, Attr::Opaque(text, None) if text.starts_with(ASSUMPTION))
            && attr.case().is_some()
    };
    require!(lists.concat().iter().all(is_one), "takes only {ASSUMPTION}");
    Ok(())
}

fn unknown_bound(op: OpRef<'_>) -> Option<String> {
    let lists = lists(op)?;
    if lists.iter().any(|list| list.is_empty() || list.len() != lists[0].len()) {
        return Some("has unequal numbers of assumptions".into());
    }
    let is_known = |bound: &str| {
        let (key, value) = bound.split_once('=').unwrap_or_default();
        let number = value.trim().parse::<u64>();
        matches!((key.trim(), number), ("umin" | "umax", Ok(_)) | ("udiv", Ok(1..)))
    };
    let texts = lists.iter().copied().flatten().filter_map(Attr::case);
    let bound = texts.flat_map(|text| text.split_terminator(',')).find(|bound| !is_known(bound))?;
    Some(format!("has the assumption {}", bound.trim()))
}
