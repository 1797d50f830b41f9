//! One rewrite at a time. It only adds ops until it commits, so undoing it is erasing them.

use std::sync::Arc;

use smallvec::SmallVec;

use super::cleanup::erase_dead;
use super::copy::{Mapping, copy_op, is_mapped};
use super::worklist::Worklist;
use crate::dialects;
use crate::error::{Error, Kind, Result};
use crate::ir::schema::Syntax;
use crate::ir::{
    Attr, Attrs, BlockId, Draft, Foreign, MAX_NESTING, Module, OpId, OpKind, OpRef, Place, Type,
    ValueId,
};

/// A value with more users than this does not wake them all when it loses one.
const FEW_USERS: usize = 4;

/// A list that needs no allocation for the few items of most rewrites.
type Few<T> = SmallVec<[T; 6]>;

/// Where new ops go.
#[derive(Clone, Copy)]
pub enum Point {
    Before(OpId),
    End(BlockId),
}

#[derive(Default)]
pub struct Editor {
    worklist: Worklist,
    /// The root's.
    place: Place,
    points: Vec<Point>,
    /// The new ops that stand in old blocks.
    created: Vec<OpId>,
    blocks: Vec<BlockId>,
    /// The ops that a commit may have left unused. It is a field only to keep its memory.
    suspects: Vec<OpId>,
}

fn misuse(message: impl Into<String>) -> Error {
    Error::new(Kind::Verify, message)
}

/// A test for membership.
fn among<T: Ord>(mut sorted: Few<T>) -> impl Fn(T) -> bool {
    sorted.sort_unstable();
    move |item| sorted.binary_search(&item).is_ok()
}

impl Editor {
    pub fn seed(
        &mut self,
        module: &Module,
        names: Option<Vec<String>>,
        bottom_up: bool,
        revisit: bool,
    ) {
        self.worklist = Worklist::new(module, names, bottom_up, revisit);
    }

    pub fn pop(&mut self, module: &Module) -> Option<OpId> {
        self.worklist.pop(module)
    }

    pub fn begin(&mut self, module: &mut Module, root: OpId) -> Result<()> {
        self.rollback(module);
        let op = module.ops.get(root).ok_or_else(|| misuse("the root was never committed"))?;
        self.place = op.place.clone();
        self.enter(Point::Before(root))
    }

    pub fn enter(&mut self, point: Point) -> Result<()> {
        if self.points.len() >= MAX_NESTING {
            return Err(Error::new(
                Kind::Limit,
                format!("nesting is deeper than the limit of {MAX_NESTING}"),
            ));
        }
        self.points.push(point);
        Ok(())
    }

    pub fn leave(&mut self) {
        self.points.pop();
    }

    /// The new ops that stand inside no other new op.
    pub fn created(&self, module: &Module) -> Vec<OpId> {
        let is_new = self.newness(module);
        self.created
            .iter()
            .copied()
            .filter(|&op| !module.op(op).parent().is_some_and(&is_new))
            .collect()
    }

    pub fn block(&mut self, module: &mut Module, types: impl IntoIterator<Item = Type>) -> BlockId {
        let block = module.add_block(types);
        self.blocks.push(block);
        block
    }

    /// The block for the next op, and the op to put it before.
    fn target(&self, module: &Module) -> Result<(BlockId, Option<OpId>)> {
        let target = self.points.last().and_then(|point| match *point {
            Point::Before(op) => {
                Some((module.ops.get(op).and_then(|_| module.op(op).block())?, Some(op)))
            }
            Point::End(block) => module.blocks.contains_key(block).then_some((block, None)),
        });
        target
            .ok_or_else(|| misuse("ops can only be built while a pattern runs, and inside a block"))
    }

    fn place(
        &mut self,
        module: &mut Module,
        op: OpId,
        (block, next): (BlockId, Option<OpId>),
    ) -> OpId {
        module.insert(op, block, next);
        // An op in a block that is still loose goes with that block.
        if module[block].parent.is_some() {
            self.created.push(op);
        }
        op
    }

    pub fn create(&mut self, module: &mut Module, name: &str, mut draft: Draft) -> Result<OpId> {
        let target = self.target(module)?;
        let mut given = SmallVec::<[_; 2]>::new();
        for &block in draft.regions.iter().flatten() {
            let is_open =
                self.points.iter().any(|point| matches!(point, Point::End(open) if *open == block));
            let is_loose =
                module[block].parent.is_none() && self.blocks.iter().rev().any(|&b| b == block);
            if !is_loose || is_open || block == target.0 || given.contains(&block) {
                return Err(misuse(format!("{name} needs new, finished blocks for its regions")));
            }
            given.push(block);
        }
        let kind = if let Some(row) = dialects::row(name) {
            dialects::normalize(row.family, &mut draft.attrs);
            let implies_body = matches!(row.family.syntax, Syntax::Named)
                || matches!(name, "linalg.transpose" | "linalg.broadcast");
            if implies_body {
                let body = dialects::implied_body(module, name, &draft, &self.place);
                draft.regions =
                    vec![vec![body.map_err(|cause| misuse(format!("{name} {cause}")))?]];
            }
            draft.regions.resize(draft.regions.len().max(row.family.regions), vec![]);
            OpKind::Known(row)
        } else if let Some(cause) = dialects::refusal(name) {
            return Err(misuse(cause));
        } else {
            OpKind::Foreign(Arc::new(Foreign {
                name: name.into(),
                has_row: false,
                properties: None,
                pieces: None,
                locals: vec![],
            }))
        };
        let op = module.add_op(kind, draft, self.place.clone());
        Ok(self.place(module, op, target))
    }

    pub fn copy(
        &mut self,
        module: &mut Module,
        op: OpId,
        operands: Option<Vec<ValueId>>,
        types: Option<Vec<Type>>,
        mapping: &mut Mapping,
    ) -> Result<OpId> {
        let (target, old) = (self.target(module)?, module.op(op));
        if old.is_kept_as_text()
            && (types.is_some()
                || operands.as_ref().is_some_and(|new| new.len() != old.operands().len()))
        {
            return Err(misuse(format!(
                "{} is kept as text, so its signature cannot change",
                old.name()
            )));
        }
        let copy = copy_op(module, op, mapping, |draft| {
            draft.operands =
                operands.map_or_else(|| std::mem::take(&mut draft.operands), Into::into);
            draft.types = types.map_or_else(|| std::mem::take(&mut draft.types), Into::into);
        });
        Ok(self.place(module, copy, target))
    }

    /// A `linalg.generic` on the operands of `op` and on `inits`, whose body is a copy of `op`.
    pub fn generic_around(
        &mut self,
        module: &mut Module,
        op: OpId,
        inits: &[ValueId],
        attrs: Attrs,
    ) -> Result<OpId> {
        let mut operands = SmallVec::from_slice(module.op(op).operands());
        let count = operands.len();
        operands.extend_from_slice(inits);
        let elements: Few<_> = module.types_of(&operands).map(|ty| ty.element().clone()).collect();
        let results = elements[count..].into();
        let block = self.block(module, elements);
        let arguments = SmallVec::from_slice(&module[block].arguments[..count]);
        let (old, place) = (module.op(op), self.place.clone());
        if old.family().is_none_or(|family| !family.elementwise) {
            return Err(misuse(format!("{} does not apply to each element", old.name())));
        }
        let (kind, spelling) = (old.kind.clone(), old.spelling);
        let scalar = Draft {
            operands: arguments,
            types: results,
            attrs: old.attrs.clone(),
            spelling,
            ..Draft::default()
        };
        let copy = module.add_op(kind, scalar, place);
        module.insert(copy, block, None);
        self.enter(Point::End(block))?;
        let yielded = SmallVec::from_slice(module.op(copy).results());
        self.create(module, "linalg.yield", Draft { operands: yielded, ..Draft::default() })?;
        self.leave();
        let (types, regions) = (module.types_of(inits).cloned().collect(), vec![vec![block]]);
        self.create(
            module,
            "linalg.generic",
            Draft { operands, types, attrs, regions, ..Draft::default() },
        )
    }

    /// Copies a block's ops, and returns what it yields. An op whose result is in `mapping` is left out.
    pub fn inline(
        &mut self,
        module: &mut Module,
        block: BlockId,
        arguments: &[ValueId],
        mapping: &mut Mapping,
    ) -> Result<Few<ValueId>> {
        let (target, parameters) = (self.target(module)?, &module[block].arguments);
        if parameters.len() != arguments.len() {
            return Err(misuse(format!(
                "the block takes {} arguments, not {}",
                parameters.len(),
                arguments.len()
            )));
        }
        mapping.extend(parameters.iter().copied().zip(arguments.iter().copied()));
        let mut ops: Few<_> = module.ops_of(block).map(|op| op.id).collect();
        let last = ops.pop().ok_or_else(|| misuse("the block is empty"))?;
        for op in ops {
            if !is_mapped(module.op(op), mapping) {
                let copy = copy_op(module, op, mapping, |_| {});
                self.place(module, copy, target);
            }
        }
        Ok(module
            .op(last)
            .operands()
            .iter()
            .map(|value| *mapping.get(value).unwrap_or(value))
            .collect())
    }

    /// Verifies the new ops, and that each new value can stand for its old one.
    pub fn check(
        &self,
        module: &Module,
        pairs: &[(ValueId, ValueId)],
        erased: &[OpId],
    ) -> Result<()> {
        for &op in &self.created {
            dialects::verify(module, op)?;
        }
        let is_new = self.newness(module);
        let (goes, replaced) = (among(erased.into()), among(pairs.iter().map(|p| p.0).collect()));
        for &(old, new) in pairs {
            let (wanted, given) = (&module[old].ty, &module[new].ty);
            if wanted != given && !wanted.is_unknown() {
                return Err(misuse(format!(
                    "a value of type {given} cannot replace one of type {wanted}"
                )));
            }
            if module.definition(new).is_some_and(|op| goes(op.id)) {
                return Err(misuse("the replacement is a result of the op that it replaces"));
            }
            let stays = |user: &OpId| !is_new(module.op(*user)) && !goes(*user);
            let mut users = module[old].uses().iter().map(|(user, _)| *user).filter(stays);
            if users.any(|user| module.op(user).family().is_some() && !module.dominates(new, user))
            {
                return Err(misuse("the replacement is not defined where the old value is used"));
            }
        }
        for op in erased.iter().map(|&op| module.op(op)) {
            for result in op.results() {
                let is_replaced = replaced(*result);
                let users = module[*result].uses().iter().map(|(user, _)| module.op(*user));
                if users.filter(|user| !goes(user.id)).any(|user| !is_replaced || is_new(user)) {
                    return Err(misuse(format!(
                        "a result of {} is still in use, so it cannot go",
                        op.name()
                    )));
                }
            }
            let ends_block =
                op.is_last() && op.parent().is_none_or(|parent| parent.name() != "builtin.module");
            if ends_block {
                return Err(misuse(format!("{} ends its block, so it cannot go", op.name())));
            }
        }
        Ok(())
    }

    /// Tells whether an op is one of this rewrite's, or inside one.
    fn newness<'m>(&self, _: &'m Module) -> impl Fn(OpRef<'m>) -> bool + use<'m> {
        let created = among(self.created.as_slice().into());
        move |op| std::iter::once(op).chain(op.ancestors()).any(|op| created(op.id))
    }

    pub fn commit(
        &mut self,
        module: &mut Module,
        pairs: &[(ValueId, ValueId)],
        erased: &[OpId],
    ) -> Result<()> {
        self.check(module, pairs, erased)?;
        self.drop_loose_blocks(module);
        let is_new = self.newness(module);
        let moved: Few<_> = (pairs.iter())
            .flat_map(|&(old, new)| {
                module[old].uses().iter().map(move |&(user, position)| (user, position, new))
            })
            .filter(|(user, ..)| !is_new(module.op(*user)))
            .collect();
        let heirs: Few<_> =
            pairs.iter().filter(|(_, new)| module.definition(*new).is_some_and(&is_new)).collect();
        drop(is_new);
        for &(old, new) in heirs {
            module[new].name = module[new].name.or(module[old].name);
        }
        for &(user, position, new) in &moved {
            module.set_operand(user, position, new);
        }
        let mut released: SmallVec<[_; 16]> = pairs.iter().map(|(old, _)| *old).collect();
        for &op in erased {
            if module.ops.contains_key(op) {
                module.erase(op, &mut |value| released.push(value));
            }
        }
        released.retain(|&mut value| module.values.contains_key(value));
        let sources = released.iter().filter_map(|&value| module.definition(value)).map(|op| op.id);
        self.suspects.extend(sources.chain(self.created.iter().copied()));
        erase_dead(module, &mut self.suspects, &mut |value| released.push(value));
        for &op in &self.created {
            Self::list_symbol(module, op);
        }
        if self.worklist.revisit {
            self.wake(module, moved.iter().map(|(user, ..)| *user), &released);
        }
        self.created.clear();
        self.points.clear();
        Ok(())
    }

    fn list_symbol(module: &mut Module, op: OpId) {
        let op = module.ops.contains_key(op).then(|| module.op(op));
        let entry = op.and_then(|op| {
            let name = op.attr("sym_name").and_then(Attr::as_str)?;
            Some(((op.parent()?.id, name.to_owned()), op.id))
        });
        module.symbols.extend(entry);
    }

    /// Queues the new ops, the ops that now use them, and the neighbours of values that lost a use.
    fn wake(&mut self, module: &Module, users: impl Iterator<Item = OpId>, released: &[ValueId]) {
        let live = |op: OpId| module.ops.contains_key(op).then(|| module.op(op));
        for op in self.created.iter().copied().filter_map(live) {
            self.worklist.push(op);
            self.worklist.push_inside(op);
        }
        for user in users.filter_map(live) {
            self.worklist.push(user);
            // What a region uses or yields matters to the op that holds it.
            user.parent().into_iter().for_each(|parent| self.worklist.push(parent));
        }
        for &value in released.iter().filter(|&&value| module.values.contains_key(value)) {
            let few = Some(module[value].uses()).filter(|uses| uses.len() <= FEW_USERS);
            let users = few.into_iter().flatten().map(|(user, _)| module.op(*user));
            let holder = module.block_of(value).and_then(|block| live(module[block].parent?));
            for op in module.definition(value).or(holder).into_iter().chain(users) {
                self.worklist.push(op);
            }
        }
    }

    fn drop_loose_blocks(&mut self, module: &mut Module) {
        while let Some(block) = self.blocks.pop() {
            if module.blocks.get(block).is_some_and(|block| block.parent.is_none()) {
                module.erase_block(block, &mut drop);
            }
        }
    }

    pub fn rollback(&mut self, module: &mut Module) {
        self.drop_loose_blocks(module);
        while let Some(op) = self.created.pop() {
            if module.ops.contains_key(op) {
                module.erase(op, &mut drop);
            }
        }
        self.points.clear();
    }
}
