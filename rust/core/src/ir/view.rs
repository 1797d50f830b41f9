//! Reading a module: an op together with the arenas that its ids point into.

use std::ops::{Deref, Range};

use smallvec::SmallVec;

use super::schema::{Family, Group, SEGMENTS, Syntax, Ty, Written};
use super::{Attr, BlockId, Module, Op, OpId, OpKind, Owner, Piece, Spelling, Type, ValueId};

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
        self.family().is_some_and(|of| of.versioned.iter().any(|key| self.attr(key).is_some()))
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
    pub fn groups(self) -> Option<SmallVec<[Range<usize>; 5]>> {
        let (family, total) = (self.family()?, self.operands().len());
        let sizes: SmallVec<[usize; 5]> = if family.is_segmented() {
            self.ints(SEGMENTS)
                .iter()
                .map(|&size| usize::try_from(size).ok())
                .collect::<Option<_>>()?
        } else if self.name() == "linalg.reduce" {
            [total / 2; 2].into_iter().collect()
        } else {
            let rest = (total + 1).checked_sub(family.operands.len())?;
            family.operands.iter().map(|g| if let Group::One(_) = g { 1 } else { rest }).collect()
        };
        let fits =
            |(group, &size)| size <= total && (size == 1 || matches!(group, &Group::Many(_)));
        if sizes.len() != family.operands.len() || !family.operands.iter().zip(&sizes).all(fits) {
            return None;
        }
        let mut end = 0;
        let ranges = sizes.iter().map(|size| {
            end += size;
            end - size..end
        });
        let ranges = ranges.collect();
        (end == total).then_some(ranges)
    }

    pub fn group(self, position: usize) -> &'m [ValueId] {
        let range = self.groups().and_then(|groups| groups.get(position).cloned());
        &self.operands()[range.unwrap_or_default()]
    }

    /// The types that its custom syntax writes.
    pub fn written(self, groups: &[Range<usize>]) -> Written {
        let mut written = Written::default();
        let Some(family) = self.family() else { return written };
        let operands = family.operands.iter().zip(groups).filter(|(_, range)| !range.is_empty());
        let operands = operands.map(|(group, range)| (group.ty(), self.operand_type(range.start)));
        for (ty, actual) in family.results.iter().copied().zip(self.result_types()).chain(operands)
        {
            if let Ty::T(number) = ty {
                written[number].get_or_insert_with(|| actual.clone());
            }
        }
        written
    }

    /// Whether its name implies its body, so that the body must stay as it is.
    pub fn has_implied_body(self) -> bool {
        self.spelling != Spelling::OwnBody
            && (self.family().is_some_and(|family| matches!(family.syntax, Syntax::Named))
                || matches!(self.name(), "linalg.transpose" | "linalg.broadcast"))
    }

    /// Visits the ops inside it, each before its regions, which `visit` can skip by returning false.
    pub fn walk(self, visit: &mut impl FnMut(Self) -> bool) {
        for block in self.blocks() {
            for op in self.module.ops_of(block) {
                if visit(op) {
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
