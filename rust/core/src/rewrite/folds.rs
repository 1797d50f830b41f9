//! Folds the plainest layout ops of small constants, all in one go.
//!
//! The patterns in `padfold.patterns.fold` define folding, and a test holds this to their output.
//! It takes only cases that leave them nothing to decide: every size is static, nothing else reads
//! the constant, so no result could be shared, and the result is within any limit on growth.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::editor::{Editor, Point};
use crate::constants::Data;
use crate::error::Result;
use crate::ir::{Attr, Draft, Elements, Module, OpId, OpRef, Type, ValueId};

type Fold = fn(OpRef<'_>, &Data) -> Option<Data>;

/// Each op, the pattern that this stands in for, and what the op makes of its first operand.
const FOLDS: [(&str, &str, Fold); 5] = [
    ("linalg.transpose", "fold_moves", |op, data| data.transpose(&sizes(op, "permutation")?).ok()),
    ("tensor.pad", "fold_pad", pad),
    ("tensor.collapse_shape", "fold_collapse", reshape),
    ("tensor.expand_shape", "fold_expand", reshape),
    ("linalg.pack", "fold_pack", pack),
];

/// Makes no constant of more than `largest` bytes. Returns the rewrites of each pattern.
pub fn fold_small_constants(
    editor: &mut Editor,
    module: &mut Module,
    largest: usize,
) -> Result<FxHashMap<&'static str, usize>> {
    let (mut roots, mut holders) = (Vec::new(), FxHashMap::<usize, isize>::default());
    module.op(module.top).walk(&mut |op| {
        roots.extend(FOLDS.iter().find(|(name, ..)| *name == op.name()).map(|fold| (op.id, fold)));
        let attrs = op.attrs.iter().map(|(_, attr)| attr).chain(module.bound.get(&op.id));
        for data in attrs.filter_map(data_of) {
            *holders.entry(data.id()).or_default() += 1;
        }
        !op.has_implied_body()
    });
    let mut applied = FxHashMap::default();
    for (root, &(_, pattern, fold)) in roots {
        let is_shared = |data: &Data| holders.get(&data.id()).is_some_and(|&count| count > 1);
        let op = module.ops.contains_key(root).then(|| module.op(root));
        let Some((home, elements)) = op.and_then(|op| folded(op, fold, is_shared, largest)) else {
            continue;
        };
        for (held, change) in
            [(module.op(home).attr("value").and_then(data_of), -1), (elements.data(), 1)]
        {
            *holders.entry(held.map_or(0, Data::id)).or_default() += change;
        }
        replace(editor, module, root, home, elements).inspect_err(|_| editor.rollback(module))?;
        *applied.entry(pattern).or_default() += 1;
    }
    Ok(applied)
}

/// The constant op that `op` reads, and the result of `op`.
fn folded(
    op: OpRef<'_>,
    fold: Fold,
    is_shared: impl Fn(&Data) -> bool,
    largest: usize,
) -> Option<(OpId, Elements)> {
    let (module, &source, &[result]) = (op.module, op.operands().first()?, op.results()) else {
        return None;
    };
    let home = module.definition(source).filter(|home| home.name() == "arith.constant")?;
    let Attr::Elements(origin) = module.constant(source)? else { return None };
    let (data, ty) = (origin.data()?, &module[result].ty);
    let is_plain = op.row().is_some()
        && [ty, &origin.ty].into_iter().all(is_plain_tensor)
        && ty.element() == origin.ty.element()
        && module[source].uses().len() == 1
        && data.as_splat().is_none()
        && !is_shared(data);
    let new = is_plain.then(|| fold(op, data))??;
    // An op that changes nothing may hand back an older constant, which keeps its name.
    let fits = ty.extents()? == new.shape() && (1..=largest).contains(&new.byte_len());
    (fits && new.id() != data.id())
        .then(|| (home.id, Elements::derived(ty.clone(), new, Some(origin))))
}

fn replace(
    editor: &mut Editor,
    module: &mut Module,
    root: OpId,
    home: OpId,
    elements: Elements,
) -> Result<()> {
    let mut draft = Draft { types: [elements.ty.clone()][..].into(), ..Draft::default() };
    draft.attrs.set("value", Attr::Elements(Arc::new(elements)));
    editor.begin(module, root)?;
    editor.enter(Point::Before(home))?;
    let constant = editor.create(module, "arith.constant", draft)?;
    let pair = (module.op(root).results()[0], module.op(constant).results()[0]);
    editor.commit(module, &[pair], &[root])
}

fn data_of(attr: &Attr) -> Option<&Data> {
    if let Attr::Elements(elements) = attr { elements.data() } else { None }
}

fn is_plain_tensor(ty: &Type) -> bool {
    ty.tensor_shape().is_some() && ty.as_shaped().is_some_and(|shaped| shaped.extras.is_empty())
}

/// `None` if an entry is negative, as the mark of a dynamic one is.
fn sizes(op: OpRef<'_>, key: &str) -> Option<Vec<usize>> {
    op.ints(key).iter().map(|&entry| usize::try_from(entry).ok()).collect()
}

/// The bytes of a constant number.
fn number(module: &Module, value: ValueId) -> Option<Vec<u8>> {
    let Attr::Number(bits, ty) = module.constant(value)? else { return None };
    let mut bytes = Vec::new();
    ty.store(*bits, &mut bytes);
    Some(bytes)
}

fn pad(op: OpRef<'_>, data: &Data) -> Option<Data> {
    let only = op.module.ops_of(op.body()?).next().filter(|inner| inner.is_terminator())?;
    let border = number(op.module, *only.operands().first()?)?;
    let (low, high) = (sizes(op, "static_low")?, sizes(op, "static_high")?);
    op.attr("nofold").is_none().then(|| data.pad(&low, &high, &border).ok())?
}

fn reshape(op: OpRef<'_>, data: &Data) -> Option<Data> {
    (op.operands().len() == 1).then(|| data.reshape(&op.result_type(0).extents()?).ok())?
}

fn pack(op: OpRef<'_>, data: &Data) -> Option<Data> {
    let (dims, tiles) = (sizes(op, "inner_dims_pos")?, sizes(op, "static_inner_tiles")?);
    let border = match op.group(2) {
        [value] => Some(number(op.module, *value)?),
        _ => None,
    };
    data.pack(&dims, &tiles, &sizes(op, "outer_dims_perm")?, border.as_deref()).ok()
}
