//! Copies of ops and their regions.

use rustc_hash::FxHashMap;

use crate::ir::{BlockId, Draft, Module, OpId, OpRef, ValueId};

/// The new value for each old one. Values that it lacks stand for themselves.
pub type Mapping = FxHashMap<ValueId, ValueId>;

/// Whether `mapping` already has a value for the result of `op`, which then needs no copy.
pub fn is_mapped(op: OpRef<'_>, mapping: &Mapping) -> bool {
    op.name() == "linalg.index" && op.results().iter().any(|result| mapping.contains_key(result))
}

/// A copy of `op` in no block, after `change` has had its say. `mapping` gains what it defines.
pub fn copy_op(
    module: &mut Module,
    op: OpId,
    mapping: &mut Mapping,
    change: impl FnOnce(&mut Draft),
) -> OpId {
    let old = module.op(op);
    let (kind, place, regions) = (old.kind.clone(), old.place.clone(), old.regions().to_vec());
    let mut draft = Draft {
        operands: old.operands().iter().map(|value| *mapping.get(value).unwrap_or(value)).collect(),
        types: old.result_types().cloned().collect(),
        attrs: old.attrs.clone(),
        regions: vec![],
        successors: old.successors.clone(),
        spelling: old.spelling,
    };
    draft.regions = regions.iter().map(|blocks| copy_region(module, blocks, mapping)).collect();
    change(&mut draft);
    let new = module.add_op(kind, draft, place);
    let results = |op| module.op(op).results().iter().copied();
    mapping.extend(results(op).zip(results(new)));
    new
}

fn copy_region(module: &mut Module, blocks: &[BlockId], mapping: &mut Mapping) -> Vec<BlockId> {
    let copies: Vec<_> = blocks.iter().map(|&block| copy_header(module, block, mapping)).collect();
    let mut created = Vec::new();
    for (&old, &new) in blocks.iter().zip(&copies) {
        for op in module
            .ops_of(old)
            .filter(|&op| !is_mapped(op, mapping))
            .map(|op| op.id)
            .collect::<Vec<_>>()
        {
            let copy = copy_op(module, op, mapping, |draft| {
                for target in &mut draft.successors {
                    *target = blocks
                        .iter()
                        .position(|block| block == target)
                        .map_or(*target, |p| copies[p]);
                }
            });
            module.insert(copy, new, None);
            created.push(copy);
        }
    }
    // With several blocks, a use may have been copied before its definition.
    if blocks.len() > 1 {
        for op in created.clone() {
            module.op(op).walk(&mut |inner| (created.push(inner.id), true).1);
        }
        for op in created {
            for (position, operand) in module.op(op).operands().to_vec().into_iter().enumerate() {
                module.set_operand(op, position, *mapping.get(&operand).unwrap_or(&operand));
            }
        }
    }
    copies
}

fn copy_header(module: &mut Module, old: BlockId, mapping: &mut Mapping) -> BlockId {
    let new = module.add_block([]);
    for argument in module[old].arguments.clone() {
        let copy = module.add_argument(new, module[argument].ty.clone());
        module[copy].name = module[argument].name;
        mapping.insert(argument, copy);
    }
    (module[new].name, module[new].dominance) = (module[old].name, module[old].dominance);
    module[new].places = module[old].places.clone();
    new
}
