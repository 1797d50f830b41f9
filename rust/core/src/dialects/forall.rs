//! `scf.forall`, and the ops with which its iterations write their parts of the results.

use super::tensor::{family, ranked, slice};
use super::verify::{same_types, single_block};
use super::{Table, require};
use crate::ir::schema::Group::{Many, One};
use crate::ir::schema::Step::{Dictionary, Mixed, Tight, Use, Word, Written};
use crate::ir::schema::Ty::{Index, Listed, T};
use crate::ir::schema::{Effect, Family, Syntax};
use crate::ir::{Attr, DYNAMIC, OpRef, Type};

/// The attributes that hold the static lower bounds, upper bounds and steps. The dynamic ones are
/// the first three groups of operands.
pub const BOUNDS: [&str; 3] = ["staticLowerBound", "staticUpperBound", "staticStep"];

#[rustfmt::skip]
pub const TABLE: Table = &[
    (Family {
        operands: &[Many(Index), Many(Index), Many(Index), Many(Listed)],
        results: &[Listed],
        regions: 1,
        syntax: Syntax::Forall,
        properties: &[BOUNDS[0], BOUNDS[1], BOUNDS[2], "mapping"],
        rule: forall,
        ..Family::PLAIN
    }, "scf.forall"),
    (Family {
        regions: 1,
        syntax: Syntax::InParallel,
        effect: Effect::Terminator,
        rule: in_parallel,
        ..Family::PLAIN
    }, "scf.forall.in_parallel"),
    (Family { effect: Effect::Combines, ..family(
        &[One(T(0)), One(T(1)), Many(Index), Many(Index), Many(Index)], &[],
        &[Use(0), Word("into"), Use(1), Tight, Mixed(2, "static_offsets"), Mixed(3, "static_sizes"),
          Mixed(4, "static_strides"), Dictionary, Word(":"), Written(0), Word("into"), Written(1)],
        |op| slice(op, op.operand_type(1), op.operand_type(0))) },
        "tensor.parallel_insert_slice"),
];

fn forall(op: OpRef<'_>) -> Result<(), String> {
    let (rank, index) = (op.ints(BOUNDS[0]).len(), Type::index());
    for (group, key) in BOUNDS.into_iter().enumerate() {
        let dynamic = op.ints(key).iter().filter(|&&entry| entry == DYNAMIC).count();
        let fits = matches!(op.attr(key), Some(Attr::Ints(64, entries)) if entries.len() == rank);
        require!(fits && dynamic == op.group(group).len(), "needs {rank} entries in {key}");
    }
    let inits = op.module.types_of(op.group(3));
    inits.clone().try_for_each(|ty| ranked(ty).map(drop))?;
    same_types("results", op.result_types(), inits.clone())?;
    let body = single_block(op, 0, std::iter::repeat_n(&index, rank).chain(inits))?;
    let ends = op.module.last_of(body).is_some_and(|last| last.name() == "scf.forall.in_parallel");
    require!(ends, "needs scf.forall.in_parallel at the end of its region");
    Ok(())
}

fn in_parallel(op: OpRef<'_>) -> Result<(), String> {
    let body = single_block(op, 0, std::iter::empty())?;
    let Some(parent) = op.parent() else { return Ok(()) };
    require!(parent.name() == "scf.forall", "must stand in an scf.forall");
    let arguments = op.block().map_or(&[][..], |block| &op.module[block].arguments);
    for insert in op.module.ops_of(body).filter(|insert| insert.family().is_some()) {
        let is_shared = insert.operands().get(1).is_some_and(|dest| arguments.contains(dest));
        require!(is_shared, "may only insert into the shared_outs of its loop");
    }
    Ok(())
}

/// Checks that the known ops in an `scf.forall.in_parallel` are the combining ones, and no others.
pub fn placement(op: OpRef<'_>, family: &Family) -> Result<(), String> {
    let Some(parent) = op.parent().and_then(OpRef::family) else { return Ok(()) };
    match (family.effect == Effect::Combines, matches!(parent.syntax, Syntax::InParallel)) {
        (true, false) => Err("must stand in an scf.forall.in_parallel".into()),
        (false, true) => Err("cannot stand in an scf.forall.in_parallel".into()),
        _ => Ok(()),
    }
}
