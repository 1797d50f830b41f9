//! Reading a module: an op together with the arenas that its ids point into.

use std::ops::{Deref, Range};

use smallvec::SmallVec;

use super::schema::{Effect, Family, Group, SEGMENTS, Syntax, Ty, Written};
use super::{Attr, BlockId, Module, Op, OpId, OpKind, Owner, Piece, Spelling, Type, ValueId};

/// The positions of the operands in each group. No op has more groups than this.
pub type Groups = SmallVec<[Range<usize>; 5]>;

#[derive(Clone, Copy)]
pub struct OpRef<'m> {
    pub module: &'m Module,
    pub id: OpId,
    op: &'m Op,
}

impl Deref for OpRef<'_> {
    type Target = Op;
    fn deref(&self) -> &Op {
        self.op
    }
}

impl Module {
    pub fn op(&self, id: OpId) -> OpRef<'_> {
        OpRef { module: self, id, op: &self[id] }
    }

    pub fn ops_of(&self, block: BlockId) -> impl Iterator<Item = OpRef<'_>> {
        let first = self[block].first.map(|op| self.op(op));
        std::iter::successors(first, |op| op.next.map(|next| self.op(next)))
    }

    /// The outermost ops in order, in shares that are each worth handing to a thread.
    pub fn shares(&self) -> Vec<Vec<OpId>> {
        const OPS_PER_SHARE: usize = 4096;
        let blocks = self.op(self.top).blocks();
        let outermost: Vec<_> = blocks.flat_map(|it| self.ops_of(it)).map(|op| op.id).collect();
        let size = outermost.len() * OPS_PER_SHARE / self.ops.len().max(1);
        outermost.chunks(size.max(1)).map(Vec::from).collect()
    }

    pub fn last_of(&self, block: BlockId) -> Option<OpRef<'_>> {
        self[block].last.map(|op| self.op(op))
    }

    pub fn types_of<'m>(&'m self, values: &'m [ValueId]) -> impl Iterator<Item = &'m Type> + Clone {
        values.iter().map(|&value| &self[value].ty)
    }

    pub fn definition(&self, value: ValueId) -> Option<OpRef<'_>> {
        if let Owner::Op(op) = self[value].owner { Some(self.op(op)) } else { None }
    }

    pub fn block_of(&self, value: ValueId) -> Option<BlockId> {
        match self[value].owner {
            Owner::Op(op) => self[op].block,
            Owner::Block(block) => Some(block),
        }
    }
}

impl<'m> OpRef<'m> {
    pub fn name(self) -> &'m str {
        match &self.op.kind {
            OpKind::Known(row) => row.name,
            OpKind::Foreign(foreign) => &foreign.name,
        }
    }

    /// Its syntax and its rules, which hold for an opaque op too. For its meaning, ask `row`.
    pub fn family(self) -> Option<&'static Family> {
        if let OpKind::Known(row) = self.op.kind { Some(row.family) } else { None }
    }

    /// Whether it is an unknown op that came in custom form.
    pub fn is_kept_as_text(self) -> bool {
        matches!(&self.op.kind, OpKind::Foreign(foreign) if foreign.pieces.is_some())
    }

    /// Whether it is kept as text, and that text holds a region, whose ops no pass can reach.
    pub fn hides_region(self) -> bool {
        let OpKind::Foreign(foreign) = &self.op.kind else { return false };
        // A brace that opens a region ends its line, or has definitions after it.
        let opening = if foreign.locals.is_empty() { "{\n" } else { "{" };
        let opens = |piece: &Piece| matches!(piece, Piece::Text(text) if text.contains(opening));
        foreign.pieces.iter().flatten().any(opens)
    }

    /// Whether versions of MLIR disagree on how to write it in custom form.
    pub fn is_versioned(self) -> bool {
        self.family()
            .is_some_and(|of| self.attrs.iter().any(|(key, _)| of.versioned.contains(&key)))
    }

    /// Whether it is a known op that the input's MLIR is sure to read in custom form.
    pub fn has_custom_form(self) -> bool {
        let OpKind::Known(row) = self.op.kind else { return false };
        !matches!(self.spelling, Spelling::GenericOnly | Spelling::OwnBody)
            && (!self.is_versioned() || self.module.file.spellings.wording(row).is_some())
    }

    pub fn operands(self) -> &'m [ValueId] {
        &self.op.operands
    }

    pub fn results(self) -> &'m [ValueId] {
        &self.op.results
    }

    pub fn regions(self) -> &'m [Vec<BlockId>] {
        &self.op.regions
    }

    pub fn blocks(self) -> impl Iterator<Item = BlockId> {
        self.regions().iter().flatten().copied()
    }

    pub fn body(self) -> Option<BlockId> {
        self.regions().first()?.first().copied()
    }

    pub fn block(self) -> Option<BlockId> {
        self.op.block
    }

    pub fn parent(self) -> Option<Self> {
        Some(self.module.op(self.module[self.op.block?].parent?))
    }

    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |op| op.parent())
    }

    pub fn is_terminator(self) -> bool {
        self.family().is_some_and(|family| family.effect == Effect::Terminator)
    }

    pub fn is_last(self) -> bool {
        self.op.next.is_none()
    }

    pub fn operand_type(self, position: usize) -> &'m Type {
        &self.module[self.op.operands[position]].ty
    }

    pub fn result_type(self, position: usize) -> &'m Type {
        &self.module[self.op.results[position]].ty
    }

    pub fn operand_types(self) -> impl Iterator<Item = &'m Type> + Clone {
        self.module.types_of(self.operands())
    }

    pub fn result_types(self) -> impl Iterator<Item = &'m Type> + Clone {
        self.module.types_of(self.results())
    }

    pub fn attr(self, key: &str) -> Option<&'m Attr> {
        self.op.attrs.get(key)
    }

    /// Empty if the attribute is missing.
    pub fn ints(self, key: &str) -> &'m [i64] {
        self.attr(key).and_then(Attr::as_ints).unwrap_or_default()
    }

    /// The operands of each group, or None if their number does not fit the family.
    pub fn groups(self) -> Option<Groups> {
        let (family, total) = (self.family()?, self.operands().len());
        let given = family.is_segmented().then(|| self.ints(SEGMENTS));
        if given.is_some_and(|sizes| sizes.len() != family.operands.len()) {
            return None;
        }
        let (mut groups, mut end) = (Groups::new(), 0);
        for (position, group) in family.operands.iter().enumerate() {
            let size = match (given, group) {
                (Some(sizes), _) => usize::try_from(sizes[position]).ok()?,
                (None, Group::One(_)) => 1,
                (None, _) if self.name() == "linalg.reduce" => total / 2,
                (None, _) => (total + 1).checked_sub(family.operands.len())?,
            };
            if size > total || size != 1 && matches!(group, Group::One(_)) {
                return None;
            }
            groups.push(end..end + size);
            end += size;
        }
        (end == total).then_some(groups)
    }

    pub fn group(self, position: usize) -> &'m [ValueId] {
        let range = self.groups().and_then(|groups| groups.get(position).cloned());
        &self.operands()[range.unwrap_or_default()]
    }

    /// The types that its custom syntax writes.
    pub fn written(self, groups: &[Range<usize>]) -> Written<'m> {
        let mut written = Written::default();
        let Some(family) = self.family() else { return written };
        let operands = family.operands.iter().zip(groups).filter(|(_, range)| !range.is_empty());
        let operands = operands.map(|(group, range)| (group.ty(), self.operand_type(range.start)));
        for (ty, actual) in family.results.iter().copied().zip(self.result_types()).chain(operands)
        {
            if let Ty::T(number) = ty {
                written[number].get_or_insert(actual);
            }
        }
        written
    }

    /// Whether its name implies its body, so that the body must stay as it is.
    pub fn has_implied_body(self) -> bool {
        !self.regions.is_empty()
            && self.spelling != Spelling::OwnBody
            && (self.family().is_some_and(|family| matches!(family.syntax, Syntax::Named))
                || matches!(self.name(), "linalg.transpose" | "linalg.broadcast"))
    }

    /// Visits the ops inside it, each before its regions, which `visit` can skip by returning false.
    pub fn walk(self, visit: &mut impl FnMut(Self) -> bool) {
        for block in self.blocks() {
            for op in self.module.ops_of(block) {
                if visit(op) && !op.regions.is_empty() {
                    op.walk(visit);
                }
            }
        }
    }

    pub fn is_unused(self) -> bool {
        self.results().iter().all(|&result| self.module[result].uses().is_empty())
    }

    /// The op of that name in the nearest module around this one.
    pub fn lookup(self, symbol: &str) -> Option<Self> {
        let mut outward = std::iter::once(self).chain(self.ancestors());
        let table = outward.find(|op| op.name() == "builtin.module")?;
        let &found = self.module.symbols.get(&(table.id, symbol.to_owned()))?;
        self.module.ops.contains_key(found).then(|| self.module.op(found))
    }
}
