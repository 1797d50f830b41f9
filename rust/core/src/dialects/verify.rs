//! The checks that every op gets, before its family's own rule.

use super::{forall, require};
use crate::error::{Error, Kind, Result};
use crate::io::{Watch, in_parallel};
use crate::ir::schema::{Effect, Family, Step, Syntax, Ty};
use crate::ir::{
    Attr, BlockId, DYNAMIC, FASTMATH, MAX_NESTING, Module, OVERFLOW, OpId, OpRef, Type, text,
};

/// Checks `op` and everything in it.
pub fn verify(module: &Module, op: OpId) -> Result<()> {
    let op = module.op(op);
    if !op.regions().is_empty() && op.ancestors().count() > MAX_NESTING {
        let message = format!("nesting is deeper than the limit of {MAX_NESTING}");
        return Err(Error::new(Kind::Limit, message).at(module.locate(op.id)));
    }
    // Inner ops come first, so that a rule can rely on its regions.
    for block in op.blocks() {
        module.ops_of(block).try_for_each(|inner| verify(module, inner.id))?;
    }
    verify_op(op)
}

/// Checks a whole module, a share of its functions on each core.
pub fn verify_module(module: &Module, watch: &Watch) -> Result<()> {
    let top = module.op(module.top);
    let verify_share =
        |(): &mut (), ops: Vec<OpId>| ops.iter().try_for_each(|&op| verify(module, op));
    match in_parallel(module.shares().into_iter(), watch, verify_share) {
        // The error must be the first in the file, whichever thread came to one first.
        Err(error) if matches!(error.kind, Kind::Verify | Kind::Limit) => verify(module, top.id),
        outcome => outcome.and_then(|()| verify_op(top)),
    }
}

/// Checks `op` alone.
pub fn verify_op(op: OpRef<'_>) -> Result<()> {
    check(op).map_err(|cause| {
        Error::new(Kind::Verify, format!("{} {cause}", op.name())).at(op.module.locate(op.id))
    })
}

fn check(op: OpRef<'_>) -> Result<(), String> {
    // An unknown op may stand in a graph region, where order means nothing.
    let Some(family) = op.family() else { return Ok(()) };
    for (position, &operand) in op.operands().iter().enumerate() {
        let is_defined = op.module.dominates(operand, op.id);
        require!(is_defined, "uses operand {position} where its definition does not dominate it");
    }
    require!(
        family.effect != Effect::Terminator || op.is_last(),
        "must be the last op in its block"
    );
    let regions = op.regions().len();
    require!(regions == family.regions, "needs {} regions, not {regions}", family.regions);
    let is_branch = family.effect == Effect::Terminator;
    let targets = if is_branch { family.steps() } else { &[] }.iter();
    let successors = targets.filter(|step| matches!(step, Step::Successor(_))).count();
    require!(op.successors.len() == successors, "needs {successors} successors");
    for block in
        op.blocks().filter(|_| !matches!(family.syntax, Syntax::Module | Syntax::InParallel))
    {
        let last = op.module.last_of(block);
        let ends = last.is_some_and(|last| last.family().is_none() || last.is_terminator());
        require!(
            ends,
            "has a block that does not end in a terminator, such as a return or a yield"
        );
    }
    forall::placement(op, family)?;
    types(op, family)?;
    steps(op, family.steps(), false)?;
    (family.rule)(op)
}

fn types(op: OpRef<'_>, family: &Family) -> Result<(), String> {
    let (count, results) = (op.operands().len(), op.results().len());
    let groups =
        op.groups().ok_or_else(|| format!("cannot take {count} operands in these groups"))?;
    let written = op.written(&groups);
    let is_absent = |ty: &&Ty| matches!(ty, Ty::IfTensor(_)) && ty.resolve(&written).is_none();
    let wanted = family.results.len() - family.results.iter().filter(is_absent).count();
    let fits = family.results == [Ty::Listed] || results == wanted;
    require!(fits, "has {wanted} results, not {results}");
    let operands = family.operands.iter().zip(groups).flat_map(|(group, range)| {
        range.map(move |position| ("operand", position, group.ty(), op.operand_type(position)))
    });
    let results = (family.results.iter().zip(op.result_types()).zip(0..))
        .map(|((&ty, actual), position)| ("result", position, ty, actual));
    for (role, position, ty, actual) in operands.chain(results) {
        if let Some(wanted) = ty.resolve(&written) {
            require!(*wanted == *actual, "needs {role} {position} of type {wanted}, not {actual}");
        }
    }
    Ok(())
}

fn steps(op: OpRef<'_>, list: &[Step], optional: bool) -> Result<(), String> {
    for &step in list {
        if let Step::Maybe(inner) = step {
            steps(op, inner, true)?;
        }
        let Some(key) = step.attribute() else { continue };
        let Some(attr) = op.attr(key) else {
            let may_lack = matches!(step, Step::Flag(..) | Step::Flags(..) | Step::MaybeCase(..));
            require!(optional || may_lack, "needs the attribute {key}");
            continue;
        };
        let fits = match (step, attr) {
            (Step::Mixed(group, _), Attr::Ints(64, entries)) => {
                entries.iter().filter(|&&entry| entry == DYNAMIC).count() == op.group(group).len()
            }
            (Step::Integer(_), Attr::Number(_, ty)) => ty.text() == "i64",
            (Step::Case(cases, _, bits) | Step::MaybeCase(cases, _, bits), Attr::Number(n, ty)) => {
                *n < cases.len() as u128 && ty.bits() == bits && attr.as_int().is_some()
            }
            (Step::Flags(word, _), Attr::Opaque(text, None)) => {
                let rest = text.strip_prefix("#arith.").and_then(|rest| rest.strip_prefix(word));
                let is_flag = |flag: &str| match (word, flag.trim()) {
                    (_, "none") | ("fastmath", "fast") => true,
                    ("fastmath", flag) => FASTMATH.contains(&flag),
                    (_, flag) => OVERFLOW.contains(&flag),
                };
                rest.is_some_and(|rest| rest.starts_with('<'))
                    && attr.case().is_some_and(|flags| flags.split(',').all(is_flag))
            }
            (Step::Integers(_), Attr::Ints(64, _))
            | (Step::Flag(..), Attr::Unit)
            | (Step::Value(_) | Step::TypedValue(_) | Step::Assumptions(_), _) => true,
            _ => false,
        };
        require!(fits, "has a bad attribute {key}");
    }
    Ok(())
}

pub fn same_types<'a>(
    what: &str,
    actual: impl Iterator<Item = &'a Type> + Clone,
    wanted: impl Iterator<Item = &'a Type> + Clone,
) -> Result<(), String> {
    if actual.clone().eq(wanted.clone()) {
        return Ok(());
    }
    let mut message = format!("needs {what} of type (");
    text::types(&mut message, wanted);
    message.push_str("), not (");
    text::types(&mut message, actual);
    Err(message + ")")
}

/// Checks that a region is one block with these arguments, and returns it.
pub fn single_block<'a>(
    op: OpRef<'a>,
    region: usize,
    arguments: impl Iterator<Item = &'a Type> + Clone,
) -> Result<BlockId, String> {
    let &[block] = op.regions()[region].as_slice() else {
        return Err("needs exactly one block in its region".into());
    };
    same_types("block arguments", op.module.types_of(&op.module[block].arguments), arguments)?;
    Ok(block)
}

pub fn yields<'a>(
    op: OpRef<'a>,
    block: BlockId,
    terminator: &str,
    types: impl Iterator<Item = &'a Type> + Clone,
) -> Result<(), String> {
    let last = op.module.last_of(block).filter(|last| last.name() == terminator);
    let last = last.ok_or_else(|| format!("needs {terminator} at the end of its region"))?;
    same_types("yielded values", last.operand_types(), types)
}

/// Whether `entries` are distinct numbers below `limit`.
pub fn are_distinct_dims(entries: &[i64], limit: usize) -> bool {
    let mut seen = vec![false; limit];
    entries.iter().all(|&entry| {
        let slot = usize::try_from(entry).ok().and_then(|entry| seen.get_mut(entry));
        slot.is_some_and(|seen| !std::mem::replace(seen, true))
    })
}

/// Whether two extents may be equal at run time.
pub fn agree(a: i64, b: i64) -> bool {
    a == b || a == DYNAMIC || b == DYNAMIC
}

pub fn shapes_agree(a: &[i64], b: &[i64]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| agree(a, b))
}
