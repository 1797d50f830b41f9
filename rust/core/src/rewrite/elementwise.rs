//! Turns an elementwise op into a generic without a call into Python, if its sizes are static.
//!
//! A model may have tens of thousands of such ops. The pattern `convert_elementwise` takes the
//! others, and a test holds this to its output.

use smallvec::SmallVec;

use super::editor::Editor;
use crate::error::Result;
use crate::ir::{Attrs, DYNAMIC, Draft, Module, OpId, OpRef, Type, ValueId};

/// For a result of a generic, its init if that is a `tensor.empty`.
pub fn empty_init(module: &Module, value: ValueId) -> Option<ValueId> {
    let is = |op: &OpRef<'_>, name| op.name() == name && op.row().is_some();
    let generic = module.definition(value).filter(|op| is(op, "linalg.generic"))?;
    let init = *generic.group(1).get(module[value].position)?;
    module.definition(init).filter(|op| is(op, "tensor.empty")).map(|_| init)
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
