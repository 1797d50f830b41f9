//! The ops that patterns have yet to be tried on.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use slotmap::SecondaryMap;

use crate::dialects;
use crate::ir::{Module, OpId, OpKind, OpRef};

#[derive(Default)]
pub struct Worklist {
    queue: VecDeque<OpId>,
    queued: SecondaryMap<OpId, ()>,
    /// Per row, whether its ops are wanted.
    rows: Vec<bool>,
    /// None for every op.
    names: Option<FxHashSet<String>>,
    /// Whether rewrites add to it.
    pub revisit: bool,
}

impl Worklist {
    pub fn new(
        module: &Module,
        names: Option<Vec<String>>,
        bottom_up: bool,
        revisit: bool,
    ) -> Self {
        let names = names.map(FxHashSet::from_iter);
        let wanted = |name| names.as_ref().is_none_or(|names| names.contains(name));
        let rows: Vec<_> = dialects::rows().iter().map(|row| wanted(row.name)).collect();
        let is_absent =
            |name: &String| dialects::row(name).is_some_and(|row| !module.has_held(row));
        let finds_nothing = names.as_ref().is_some_and(|names| names.iter().all(is_absent));
        let mut list = Self { rows, names, revisit, ..Self::default() };
        if !finds_nothing {
            list.push_inside(module.op(module.top));
        }
        if bottom_up {
            list.queue.make_contiguous().reverse();
        }
        list
    }

    pub fn push(&mut self, op: OpRef<'_>) {
        let is_wanted = match &op.kind {
            OpKind::Known(row) => self.rows[row.number],
            OpKind::Foreign(foreign) => {
                self.names.as_ref().is_none_or(|n| n.contains(&foreign.name))
            }
        };
        if is_wanted && self.queued.insert(op.id, ()).is_none() {
            self.queue.push_back(op.id);
        }
    }

    /// An implied body is not written, so a rewrite inside it would be lost.
    pub fn push_inside(&mut self, owner: OpRef<'_>) {
        if !owner.has_implied_body() {
            owner.walk(&mut |op| {
                self.push(op);
                !op.has_implied_body()
            });
        }
    }

    pub fn pop(&mut self, module: &Module) -> Option<OpId> {
        std::iter::from_fn(|| self.queue.pop_front()).find(|&op| {
            self.queued.remove(op);
            module.ops.contains_key(op)
        })
    }
}
