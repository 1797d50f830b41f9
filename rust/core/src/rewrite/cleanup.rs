//! Whole-module edits and counts, which are too fine-grained to drive from Python.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ir::schema::{Effect, Family};
use crate::ir::{Attr, Attrs, Module, OpId, OpKind, OpRef, Type, ValueId};

pub fn remove_dead_code(module: &mut Module) -> usize {
    let mut pending = Vec::new();
    module.op(module.top).walk(&mut |op| {
        // An op that is in use is looked at when its last user goes.
        pending.extend((op.is_unused() && !op.is_terminator()).then_some(op.id));
        !op.has_implied_body()
    });
    erase_dead(module, &mut pending, &mut drop)
}

/// Erases those of `pending` that are dead, last first, and whatever that leaves dead.
pub fn erase_dead(
    module: &mut Module,
    pending: &mut Vec<OpId>,
    released: &mut impl FnMut(ValueId),
) -> usize {
    let (mut count, mut values) = (0, Vec::new());
    while let Some(op) = pending.pop() {
        if module.ops.contains_key(op) && module.op(op).is_dead() {
            module.erase(op, &mut |value| values.push(value));
            count += 1;
        }
        for value in values.drain(..).filter(|&value| module.values.contains_key(value)) {
            pending.extend(module.definition(value).map(|op| op.id));
            released(value);
        }
    }
    count
}

/// The values that the regions of `op` use and that are defined outside it.
pub fn captures(op: OpRef<'_>) -> Vec<ValueId> {
    let module = op.module;
    let mut inside: FxHashSet<_> = op.blocks().collect();
    let mut used = IndexSet::<_, FxBuildHasher>::default();
    op.walk(&mut |inner| {
        inside.extend(inner.blocks());
        used.extend(inner.operands());
        true
    });
    used.into_iter()
        .filter(|&value| module.block_of(value).is_none_or(|b| !inside.contains(&b)))
        .collect()
}

/// A description of an op, which is the same for ops that compute the same.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Token {
    Op(usize, Attrs, SmallVec<[Type; 1]>),
    Block,
    Outer(ValueId),
    /// The nth value that the op itself defines.
    Inner(usize),
}

fn describe(op: OpRef<'_>, inner: &mut FxHashMap<ValueId, usize>, tokens: &mut Vec<Token>) {
    let OpKind::Known(row) = op.kind else { return };
    tokens.push(Token::Op(row.number, op.attrs.clone(), op.result_types().cloned().collect()));
    tokens.extend(
        op.operands().iter().map(|v| inner.get(v).map_or(Token::Outer(*v), |&n| Token::Inner(n))),
    );
    for block in op.blocks() {
        tokens.push(Token::Block);
        for &argument in &op.module[block].arguments {
            inner.insert(argument, inner.len());
        }
        for nested in op.module.ops_of(block) {
            describe(nested, inner, tokens);
            for &result in nested.results() {
                inner.insert(result, inner.len());
            }
        }
    }
}

/// Common subexpression elimination. Returns how many ops went.
pub fn merge_equal_ops(module: &mut Module) -> usize {
    merge_inside(module, module.top, &mut FxHashMap::default())
}

#[allow(clippy::mutable_key_type, reason = "a resource gets its data once, while it is parsed")]
fn merge_inside(module: &mut Module, owner: OpId, seen: &mut FxHashMap<Vec<Token>, OpId>) -> usize {
    let mut count = 0;
    for block in module.op(owner).blocks().collect::<Vec<_>>() {
        for id in module.ops_of(block).map(|op| op.id).collect::<Vec<_>>() {
            let op = module.op(id);
            // An unknown op may be isolated from the values around it.
            if op.family().is_none_or(Family::is_isolated) {
                count += merge_inside(module, id, &mut FxHashMap::default());
            } else if !op.has_implied_body() {
                count += merge_inside(module, id, seen);
            }
            let op = module.op(id);
            let is_constant = op.results().len() == 1 && module.constant(op.results()[0]).is_some();
            if op.results().is_empty() || op.effect() != Effect::Pure && !is_constant {
                continue;
            }
            // Each `nofold` pad asks for a buffer of its own.
            if op.name() == "tensor.pad" && op.attr("nofold").is_some() {
                continue;
            }
            let mut tokens = Vec::new();
            describe(op, &mut FxHashMap::default(), &mut tokens);
            let earlier = seen.entry(tokens).or_insert(id);
            let is_usable = module.ops.contains_key(*earlier)
                && module.dominates(module.op(*earlier).results()[0], id);
            if !is_usable {
                *earlier = id;
                continue;
            }
            for (old, new) in
                op.results().to_vec().into_iter().zip(module.op(*earlier).results().to_vec())
            {
                module.replace_uses(old, new);
            }
            module.erase(id, &mut drop);
            count += 1;
        }
    }
    count
}

/// The number of ops outside implied bodies, and the bytes that their constants store.
pub fn census(module: &Module) -> (usize, usize) {
    let (mut ops, mut bytes, mut seen) = (0, 0_usize, FxHashSet::default());
    module.op(module.top).walk(&mut |op| {
        ops += 1;
        for attr in op.attrs.iter().map(|(_, attr)| attr).chain(module.bound.get(&op.id)) {
            if let Attr::Elements(elements) = attr
                && let Some(data) = elements.data().filter(|data| seen.insert(data.id()))
            {
                bytes = bytes.saturating_add(data.as_splat().map_or(data.byte_len(), <[u8]>::len));
            }
        }
        !op.has_implied_body()
    });
    (ops, bytes)
}

/// How often attributes name each symbol. Text that passes through counts once.
pub fn symbol_uses(module: &Module) -> FxHashMap<String, usize> {
    let mut counts: FxHashMap<_, _> =
        module.file.pinned_symbols.iter().map(|name| (name.clone(), 1)).collect();
    for op in module.ops.keys() {
        module.op(op).symbols(&mut |name| *counts.entry(name.into()).or_default() += 1);
    }
    counts
}
