//! A module's arenas of ops, values and blocks, and the edits that keep their links whole.

use std::ops::{Index, IndexMut, Range};
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use slotmap::{SlotMap, new_key_type};
use smallvec::SmallVec;

use super::schema::Row;
use super::{Attr, Attrs, File, Type};
use crate::error::Location;
use crate::io::Span;

new_key_type! {
    pub struct OpId;
    pub struct ValueId;
    pub struct BlockId;
}

/// The name of a value or a block in the input: a position in `Module::names`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name(pub usize);

/// Where something stands in the input.
#[derive(Clone, Default)]
pub struct Place {
    pub offset: usize,
    /// The text of its `loc(...)`, or nothing.
    pub written: Range<usize>,
}

/// A stretch of an unknown op in custom form.
pub enum Piece {
    Text(String),
    /// A long literal, which stays in the input.
    Long(Span),
    /// A `loc(...)` inside it.
    Location(Range<usize>),
    Operand(usize),
    Successor(usize),
}

pub struct Foreign {
    pub name: String,
    /// Whether a known op has this name, and came in a custom form that its row lacks.
    pub has_row: bool,
    pub properties: Option<Attr>,
    /// What follows the name, if it came in custom form.
    pub pieces: Option<Vec<Piece>>,
    /// The names that those pieces define for themselves.
    pub locals: Vec<Name>,
}

#[derive(Clone)]
pub enum OpKind {
    Known(&'static Row),
    Foreign(Arc<Foreign>),
}

/// What an op is, apart from where it sits.
#[derive(Default)]
pub struct Draft {
    pub operands: SmallVec<[ValueId; 4]>,
    pub types: SmallVec<[Type; 2]>,
    pub attrs: Attrs,
    pub regions: Vec<Vec<BlockId>>,
    pub successors: Vec<BlockId>,
    pub spelling: Spelling,
}

/// What the input's spelling says beyond the op's meaning.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Spelling {
    #[default]
    Usual,
    /// A `linalg.map` whose body has no argument for the init, as before MLIR 22.
    NoInitArgument,
    /// The op came in generic form, and its custom form might not say the same.
    GenericOnly,
    /// A named op in generic form whose body is not the one that its name implies.
    OwnBody,
}

#[derive(Clone)]
pub struct Op {
    pub kind: OpKind,
    pub attrs: Attrs,
    pub place: Place,
    pub spelling: Spelling,
    pub successors: Vec<BlockId>,
    pub(super) operands: SmallVec<[ValueId; 4]>,
    /// Per operand, its position in the value's uses.
    slots: SmallVec<[u32; 4]>,
    pub(super) results: SmallVec<[ValueId; 2]>,
    pub(super) regions: Vec<Vec<BlockId>>,
    pub(super) block: Option<BlockId>,
    pub(super) previous: Option<OpId>,
    pub(super) next: Option<OpId>,
    /// Grows along the block.
    pub(super) order: u64,
}

#[derive(Clone, Copy)]
pub enum Owner {
    Op(OpId),
    Block(BlockId),
}

#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub owner: Owner,
    pub position: usize,
    pub name: Option<Name>,
    /// Each user, with the position of the operand.
    uses: SmallVec<[(OpId, usize); 1]>,
}

impl Value {
    pub fn uses(&self) -> &[(OpId, usize)] {
        &self.uses
    }

    /// Returns the position of the new use.
    fn add_use(&mut self, user: OpId, operand: usize) -> u32 {
        self.uses.push((user, operand));
        u32::try_from(self.uses.len() - 1).expect("memory runs out before a value has 2^32 uses")
    }
}

#[derive(Clone, Default)]
pub struct Block {
    pub arguments: SmallVec<[ValueId; 4]>,
    /// Per argument, if any of them was read from the input.
    pub places: Vec<Place>,
    pub name: Option<Name>,
    pub parent: Option<OpId>,
    pub region: usize,
    /// When a walk of the region's dominator tree enters and leaves it.
    pub dominance: (usize, usize),
    pub(super) first: Option<OpId>,
    pub(super) last: Option<OpId>,
}

#[derive(Clone)]
pub struct Module {
    pub file: Arc<File>,
    pub top: OpId,
    pub names: IndexSet<Box<str>, FxBuildHasher>,
    /// By the module op that holds them, and their name.
    pub symbols: FxHashMap<(OpId, String), OpId>,
    /// The symbols that some op has named for anything but a load.
    pub(super) escaped: FxHashSet<String>,
    held_rows: Vec<bool>,
    /// Values for globals whose data lives in another file.
    pub bound: FxHashMap<OpId, Attr>,
    pub ops: SlotMap<OpId, Op>,
    pub values: SlotMap<ValueId, Value>,
    pub blocks: SlotMap<BlockId, Block>,
}

macro_rules! index {
    ($id:ty, $item:ty, $arena:ident) => {
        impl Index<$id> for Module {
            type Output = $item;
            fn index(&self, id: $id) -> &$item {
                &self.$arena[id]
            }
        }

        impl IndexMut<$id> for Module {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$arena[id]
            }
        }
    };
}

index!(OpId, Op, ops);
index!(ValueId, Value, values);
index!(BlockId, Block, blocks);

/// The distance between the order numbers of ops appended to a block.
const SPACING: u64 = 1 << 24;

impl Module {
    pub fn new(file: Arc<File>) -> Self {
        Self {
            file,
            top: OpId::default(),
            names: IndexSet::default(),
            symbols: FxHashMap::default(),
            escaped: FxHashSet::default(),
            held_rows: vec![],
            bound: FxHashMap::default(),
            ops: SlotMap::default(),
            values: SlotMap::default(),
            blocks: SlotMap::default(),
        }
    }

    /// Whether an op of this row has ever been in the module.
    pub fn has_held(&self, row: &Row) -> bool {
        self.held_rows.get(row.number) == Some(&true)
    }

    pub fn intern(&mut self, name: &str) -> Name {
        Name(self.names.get_index_of(name).unwrap_or_else(|| self.names.insert_full(name.into()).0))
    }

    pub fn locate(&self, op: OpId) -> Location {
        self.file.source.locate(self[op].place.offset)
    }

    pub fn add_value(&mut self, ty: Type, owner: Owner, position: usize) -> ValueId {
        self.values.insert(Value { ty, owner, position, name: None, uses: SmallVec::new() })
    }

    /// A block in no region.
    pub fn add_block(&mut self, types: impl IntoIterator<Item = Type>) -> BlockId {
        let block = self.blocks.insert(Block::default());
        for ty in types {
            self.add_argument(block, ty);
        }
        block
    }

    pub fn add_argument(&mut self, block: BlockId, ty: Type) -> ValueId {
        let value = self.add_value(ty, Owner::Block(block), self[block].arguments.len());
        self[block].arguments.push(value);
        value
    }

    /// An op in no block.
    pub fn add_op(&mut self, kind: OpKind, draft: Draft, place: Place) -> OpId {
        let Draft { operands, types, attrs, regions, successors, spelling } = draft;
        if let OpKind::Known(row) = kind {
            self.held_rows.resize(self.held_rows.len().max(row.number + 1), false);
            self.held_rows[row.number] = true;
        }
        let (values, blocks) = (&mut self.values, &mut self.blocks);
        let op = self.ops.insert_with_key(|op| {
            let slots = operands
                .iter()
                .enumerate()
                .map(|(position, &value)| values[value].add_use(op, position));
            let slots = slots.collect();
            let results = types.into_iter().enumerate().map(|(position, ty)| {
                let (owner, uses) = (Owner::Op(op), SmallVec::new());
                values.insert(Value { ty, owner, position, name: None, uses })
            });
            for (region, list) in regions.iter().enumerate() {
                for &block in list {
                    (blocks[block].parent, blocks[block].region) = (Some(op), region);
                }
            }
            Op {
                kind,
                attrs,
                place,
                spelling,
                successors,
                operands,
                slots,
                results: results.collect(),
                regions,
                block: None,
                previous: None,
                next: None,
                order: 0,
            }
        });
        self.note_escapes(op);
        op
    }

    /// Puts `op` in `block`: before `next`, or at the end.
    pub fn insert(&mut self, op: OpId, block: BlockId, next: Option<OpId>) {
        let previous = next.map_or(self[block].last, |next| self[next].previous);
        (self[op].block, self[op].previous, self[op].next) = (Some(block), previous, next);
        self.link(block, previous, Some(op));
        self.link(block, Some(op), next);
        // Dietz and Sleator: spread out the shortest run of ops that has room to spare.
        let floor = previous.map_or(0, |previous| self[previous].order);
        let (mut count, mut end) = (1, next);
        while let Some(later) = end.filter(|&later| self[later].order - floor <= count * count) {
            (count, end) = (count + 1, self[later].next);
        }
        let step = end.map_or(SPACING, |end| (self[end].order - floor) / (count + 1));
        let mut current = op;
        for position in 1..=count {
            self[current].order = floor + position * step;
            current = self[current].next.unwrap_or(current);
        }
    }

    fn link(&mut self, block: BlockId, previous: Option<OpId>, next: Option<OpId>) {
        match previous {
            Some(previous) => self[previous].next = next,
            None => self[block].first = next,
        }
        match next {
            Some(next) => self[next].previous = previous,
            None => self[block].last = previous,
        }
    }

    pub fn detach(&mut self, op: OpId) {
        if let Some(block) = self[op].block.take() {
            self.link(block, self[op].previous, self[op].next);
        }
    }

    fn drop_use(&mut self, op: OpId, position: usize) {
        let (value, slot) = (self[op].operands[position], self[op].slots[position]);
        // A value in an erased region may go before its users do.
        let Some(value) = self.values.get_mut(value) else { return };
        value.uses.swap_remove(slot as usize);
        if let Some(&(moved, operand)) = value.uses.get(slot as usize) {
            self[moved].slots[operand] = slot;
        }
    }

    pub fn set_operand(&mut self, op: OpId, position: usize, value: ValueId) {
        self.drop_use(op, position);
        self[op].slots[position] = self[value].add_use(op, position);
        self[op].operands[position] = value;
    }

    pub fn replace_uses(&mut self, old: ValueId, new: ValueId) {
        while let Some(&(op, position)) = self[old].uses.last().filter(|_| old != new) {
            self.set_operand(op, position, new);
        }
    }

    /// Erases `op` and its regions. `released` hears of each use that this ends.
    pub fn erase(&mut self, op: OpId, released: &mut impl FnMut(ValueId)) {
        self.detach(op);
        for position in 0..self[op].operands.len() {
            released(self[op].operands[position]);
            self.drop_use(op, position);
        }
        for block in std::mem::take(&mut self[op].regions).into_iter().flatten() {
            self.erase_block(block, released);
        }
        for result in self.ops.remove(op).into_iter().flat_map(|op| op.results) {
            self.values.remove(result);
        }
    }

    pub fn erase_block(&mut self, block: BlockId, released: &mut impl FnMut(ValueId)) {
        while let Some(op) = self[block].last {
            self.erase(op, released);
        }
        for argument in self.blocks.remove(block).into_iter().flat_map(|block| block.arguments) {
            self.values.remove(argument);
        }
    }
}
