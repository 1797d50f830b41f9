//! Shortcuts for elementwise ops, of which a model may have tens of thousands.
//!
//! The patterns in `patterns/fuse` take all other cases, and tests hold these to their output.

use smallvec::SmallVec;

use super::editor::Editor;
use crate::dialects::{indexing_maps, reduction_loops};
use crate::error::Result;
use crate::ir::schema::Effect;
use crate::ir::{Attrs, BlockId, DYNAMIC, Draft, Expr, Module, OpId, OpRef, Type, ValueId};

/// For a result of a generic, its init if that is a `tensor.empty`.
pub fn empty_init(module: &Module, value: ValueId) -> Option<ValueId> {
    let is = |op: &OpRef<'_>, name| op.name() == name && op.row().is_some();
    let generic = module.definition(value).filter(|op| is(op, "linalg.generic"))?;
    let init = *generic.group(1).get(module[value].position)?;
    module.definition(init).filter(|op| is(op, "tensor.empty")).map(|_| init)
}

/// The inputs of the pure generic in `block` that computes `value` and nothing else, element by
/// element in the same order, if `value` has one use. Nothing keeps that from fusing with its user.
pub fn plain_inputs(module: &Module, value: ValueId, block: BlockId) -> Option<&[ValueId]> {
    let op = module.definition(value).filter(|op| op.name() == "linalg.generic")?;
    let is_alone = op.results() == [value] && module[value].uses().len() == 1;
    if !is_alone || op.block() != Some(block) || op.effect() != Effect::Pure {
        return None;
    }
    let is_in_order = indexing_maps(op).ok()?.iter().all(|map| {
        map.symbols == 0 && map.results.iter().cloned().eq((0..map.dims).map(Expr::Dim))
    });
    let init = *module[op.body()?].arguments.last()?;
    let is_parallel = !reduction_loops(op).ok()?.contains(&true);
    (is_in_order && is_parallel && module[init].uses().is_empty()).then(|| op.group(0))
}

/// The types of the operands and then of the results, if [`convert_static`] takes `op`.
pub fn static_signature(op: OpRef<'_>) -> Option<SmallVec<[Type; 4]>> {
    let is_static = |ty: &Type| ty.tensor_shape().is_some_and(|shape| !shape.contains(&DYNAMIC));
    let is_taken = op.row()?.family.elementwise && op.result_types().all(is_static);
    is_taken.then(|| op.operand_types().chain(op.result_types()).cloned().collect())
}

/// Replaces `root` by a generic with these attributes, whole or not at all.
pub fn convert_static(
    editor: &mut Editor,
    module: &mut Module,
    root: OpId,
    attrs: Attrs,
) -> Result<()> {
    replace(editor, module, root, attrs).inspect_err(|_| editor.rollback(module))
}

fn replace(editor: &mut Editor, module: &mut Module, root: OpId, attrs: Attrs) -> Result<()> {
    editor.begin(module, root)?;
    let mut operands = module.op(root).operands().iter().copied();
    let like = operands.find(|&value| module[value].ty.tensor_shape().is_some());
    let shared = like.and_then(|like| empty_init(module, like));
    let (old, mut inits) = (SmallVec::<[_; 2]>::from(module.op(root).results()), Vec::new());
    for &result in &old {
        let ty = module[result].ty.clone();
        inits.push(if let Some(init) = shared.filter(|&init| module[init].ty == ty) {
            init
        } else {
            let draft = Draft { types: [ty][..].into(), ..Draft::default() };
            let empty = editor.create(module, "tensor.empty", draft)?;
            module.op(empty).results()[0]
        });
    }
    let generic = editor.generic_around(module, root, &inits, attrs)?;
    let new = module.op(generic).results().iter().copied();
    let pairs: SmallVec<[_; 2]> = old.into_iter().zip(new).collect();
    editor.commit(module, &pairs, &[root])
}
