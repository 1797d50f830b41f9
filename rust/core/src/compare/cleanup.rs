//! Checks the result of removing dead code and merging equal ops, without repeating either.
//!
//! A module computes what its earlier clone does if it has only lost ops without effects, and if
//! each operand that has changed is the same expression as before. Clones share their ids.

use rustc_hash::FxHashMap;

use super::encode::numbered;
use crate::ir::schema::Effect;
use crate::ir::{Attrs, BlockId, Module, OpId, OpRef, Type, ValueId};

#[derive(PartialEq, Eq, Hash)]
enum Term<'m> {
    /// An op with effects, which equals only itself.
    Unique(OpId),
    /// A value that is used before it is defined.
    Unseen(ValueId),
    /// An op without its regions.
    Head(&'m str, &'m Attrs, Vec<&'m Type>, Vec<usize>),
    /// The inside of an op: its head, and how many ops around it have the same head.
    Scope(usize, usize),
    /// An argument in a scope: its block's position, its own, and its type.
    Argument(usize, usize, usize, &'m Type),
    /// A scope, and per block its region and the ops that end it.
    Whole(usize, Vec<(usize, Vec<usize>)>),
    Result(usize, usize),
}

/// Gives two values one number only if they are equal wherever both can be used.
#[derive(Default)]
struct Numbering<'m> {
    terms: FxHashMap<Term<'m>, usize>,
    values: FxHashMap<ValueId, usize>,
    /// The head and the scope of each op around the present one.
    around: Vec<(usize, usize)>,
}

impl<'m> Numbering<'m> {
    fn term(&mut self, term: Term<'m>) -> usize {
        numbered(&mut self.terms, term)
    }

    /// A value keeps the first number that it gets.
    fn value(&mut self, value: ValueId, term: Term<'m>) -> usize {
        *self.values.entry(value).or_insert_with(|| numbered(&mut self.terms, term))
    }

    fn op(&mut self, op: OpRef<'m>) -> usize {
        let module = op.module;
        let mut inputs: Vec<_> =
            op.operands().iter().map(|&value| self.value(value, Term::Unseen(value))).collect();
        if op.name() == "linalg.index" {
            // It reads the loops of the op around it.
            inputs.extend(self.around.last().map(|&(_, scope)| scope));
        }
        let is_constant = matches!(op.results(), &[only] if module.constant(only).is_some());
        let is_pure = matches!(op.effect(), Effect::Pure | Effect::Terminator) || is_constant;
        let head = self.term(if is_pure && op.successors.is_empty() {
            Term::Head(op.name(), &module[op.id].attrs, op.result_types().collect(), inputs)
        } else {
            Term::Unique(op.id)
        });
        let shadows = self.around.iter().filter(|outer| outer.0 == head).count();
        let scope = self.term(Term::Scope(head, shadows));
        self.around.push((head, scope));
        let blocks = op.blocks().enumerate().map(|(n, block)| self.block(module, block, scope, n));
        let whole = Term::Whole(scope, blocks.collect());
        self.around.pop();
        let whole = self.term(whole);
        for (position, &result) in op.results().iter().enumerate() {
            self.value(result, Term::Result(whole, position));
        }
        whole
    }

    fn block(
        &mut self,
        module: &'m Module,
        block: BlockId,
        scope: usize,
        position: usize,
    ) -> (usize, Vec<usize>) {
        for (n, &argument) in module[block].arguments.iter().enumerate() {
            self.value(argument, Term::Argument(scope, position, n, &module[argument].ty));
        }
        // An op with results counts through those who use them.
        let numbers = module.ops_of(block).map(|op| (op.results().is_empty(), self.op(op)));
        (module[block].region, numbers.filter(|one| one.0).map(|one| one.1).collect())
    }

    fn fault(&self, old: OpRef<'_>, new: OpRef<'_>) -> Option<(OpId, &'static str)> {
        let (before, after) = (old.module, new.module);
        let same_arguments = |block: BlockId| {
            let (was, now) = (&before[block].arguments, &after[block].arguments);
            was == now && before.types_of(was).eq(after.types_of(now))
        };
        let is_kept = (old.name(), &old.attrs, &old.successors, old.regions(), old.results())
            == (new.name(), &new.attrs, &new.successors, new.regions(), new.results())
            && old.operands().len() == new.operands().len()
            && old.result_types().eq(new.result_types())
            && old.blocks().all(same_arguments);
        if !is_kept {
            return Some((old.id, "has changed"));
        }
        for (was, now) in old.operands().iter().zip(new.operands()) {
            let is_equal = || self.values.get(was) == self.values.get(now);
            if !after.values.contains_key(*now) {
                return Some((old.id, "has lost an operand"));
            }
            if was != now && !(is_equal() && after.dominates(*now, new.id)) {
                return Some((old.id, "has an operand that may not equal the one it had"));
            }
        }
        for block in old.blocks() {
            let mut kept = after.ops_of(block).peekable();
            for was in before.ops_of(block) {
                let fault = match kept.next_if(|now| now.id == was.id) {
                    Some(now) => self.fault(was, now),
                    None if matches!(was.effect(), Effect::Pure | Effect::Reads) => None,
                    None => Some((was.id, "has effects, and is gone")),
                };
                if fault.is_some() {
                    return fault;
                }
            }
            if kept.next().is_some() {
                return Some((old.id, "holds an op that is new, or has moved"));
            }
        }
        None
    }
}

/// An op of `before` that keeps this check from vouching for `after`, and what is wrong with it.
pub fn cleanup_fault(before: &Module, after: &Module) -> Option<(OpId, &'static str)> {
    let mut numbering = Numbering::default();
    numbering.op(before.op(before.top));
    numbering.fault(before.op(before.top), after.op(after.top))
}
