//! Where ops stand among the calls and stores of their function.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::schema::Effect;
use crate::ir::{Container, OpId, OpRef};

/// Whether the op itself, its regions apart, may be seen from outside or may never return.
fn is_observable(op: OpRef<'_>) -> bool {
    op.row().is_none_or(|row| row.family.effect == Effect::Writes && row.name != "cf.assert")
        || op.operand_types().any(|ty| ty.container() == Some(Container::Memref))
}

struct Counter<'a> {
    ignored: &'a FxHashSet<OpId>,
    stages: FxHashMap<OpId, usize>,
    stage: usize,
}

impl Counter<'_> {
    fn holds_observable(&self, op: OpRef<'_>) -> bool {
        let mut found = is_observable(op);
        op.walk(&mut |inner| {
            let counts = !self.ignored.contains(&inner.id);
            found |= counts && is_observable(inner);
            counts && !found
        });
        found && !self.ignored.contains(&op.id)
    }

    fn visit(&mut self, owner: OpRef<'_>) {
        for op in owner.blocks().flat_map(|block| owner.module.ops_of(block)) {
            self.stages.entry(op.id).and_modify(|stage| *stage = self.stage);
            // The body of a loop follows the effects of its earlier iterations.
            let step = usize::from(self.holds_observable(op));
            self.stage += step;
            self.visit(op);
            self.stage += step;
        }
    }
}

/// A number for each of `wanted`, which grows along `function` at each observable op.
///
/// No such op runs between two ops of one number. The `ignored` ops do not count. The result is
/// None if there is no observable op at all.
pub fn stages(function: OpRef<'_>, wanted: &[OpId], ignored: &[OpId]) -> Option<Vec<usize>> {
    let stages = wanted.iter().map(|&op| (op, 0)).collect();
    let mut counter = Counter { ignored: &ignored.iter().copied().collect(), stages, stage: 0 };
    counter.visit(function);
    (counter.stage > 0).then(|| wanted.iter().map(|op| counter.stages[op]).collect())
}
