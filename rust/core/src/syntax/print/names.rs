//! Names for values and blocks. Those of the input are kept wherever they do not clash.

use rustc_hash::FxHashSet;
use slotmap::SecondaryMap;

use crate::ir::schema::Family;
use crate::ir::{BlockId, Module, Name, OpKind, OpRef, ValueId};

#[derive(Clone, Copy, PartialEq)]
enum Spelled {
    Kept(Name),
    /// A prefix from `PREFIXES`, and a number.
    Fresh(usize, u64),
}

const PREFIXES: [&str; 2] = ["", "arg"];

/// What is in use inside one isolated op.
#[derive(Default)]
struct Space {
    /// The names that are visible.
    live: FxHashSet<Name>,
    /// The names that unknown ops define for themselves.
    reserved: FxHashSet<Name>,
    /// Per prefix, the numbers that the input's names have, and the next one to try.
    taken: [FxHashSet<u64>; 2],
    next: [u64; 2],
}

impl Space {
    fn note(&mut self, module: &Module, name: Option<Name>) {
        let Some(name) = name else { return };
        for (prefix, taken) in PREFIXES.iter().zip(&mut self.taken) {
            taken.extend(
                module.names[name.0].strip_prefix(prefix).and_then(|n| n.parse::<u64>().ok()),
            );
        }
    }

    fn of(owner: OpRef<'_>) -> Self {
        let (module, mut space) = (owner.module, Self::default());
        let mut visit = |op: OpRef<'_>, is_open: bool| {
            let arguments =
                op.blocks().filter(|_| is_open).flat_map(|block| &module[block].arguments);
            for &value in op.results().iter().chain(arguments) {
                space.note(module, module[value].name);
            }
            if let OpKind::Foreign(foreign) = &op.kind {
                space.reserved.extend(&foreign.locals);
                foreign.locals.iter().for_each(|&name| space.note(module, Some(name)));
            }
            is_open
        };
        visit(owner, true);
        owner.walk(&mut |op| visit(op, !op.family().is_some_and(Family::is_isolated)));
        space
    }

    fn take(&mut self, wanted: Option<Name>, prefix: usize, scope: &mut Vec<Name>) -> Spelled {
        if let Some(name) =
            wanted.filter(|name| !self.reserved.contains(name) && self.live.insert(*name))
        {
            scope.push(name);
            return Spelled::Kept(name);
        }
        while self.taken[prefix].contains(&self.next[prefix]) {
            self.next[prefix] += 1;
        }
        self.next[prefix] += 1;
        Spelled::Fresh(prefix, self.next[prefix] - 1)
    }
}

#[derive(Default)]
pub struct Names {
    /// Each with the `1` of `%name#1`, if it is one of a group.
    values: SecondaryMap<ValueId, (Spelled, Option<usize>)>,
    /// The blocks that need a new label, with their positions.
    labels: SecondaryMap<BlockId, usize>,
    show_implied: bool,
}

impl Names {
    /// Names everything in an isolated op.
    pub fn new(owner: OpRef<'_>, show_implied: bool) -> Self {
        let mut names = Self { show_implied, ..Self::default() };
        names.regions(owner, &mut Space::of(owner));
        names
    }

    fn regions(&mut self, owner: OpRef<'_>, space: &mut Space) {
        let module = owner.module;
        for blocks in owner.regions() {
            let mut scope = Vec::new();
            let is_labelled = blocks.iter().skip(1).all(|&block| module[block].name.is_some());
            for (position, &block) in blocks.iter().enumerate() {
                let clashes = || {
                    blocks
                        .iter()
                        .any(|&b| module[b].name.is_some_and(|n| &*module.names[n.0] == "bb0"))
                };
                if !is_labelled || position == 0 && module[block].name.is_none() && clashes() {
                    self.labels.extend(blocks.iter().copied().zip(0..).filter(|_| position == 0));
                }
                for &argument in &module[block].arguments {
                    self.values
                        .insert(argument, (space.take(module[argument].name, 1, &mut scope), None));
                }
                for op in module.ops_of(block) {
                    self.op(op, space, &mut scope);
                }
            }
            for name in scope {
                space.live.remove(&name);
            }
        }
    }

    fn op(&mut self, op: OpRef<'_>, space: &mut Space, scope: &mut Vec<Name>) {
        let module = op.module;
        if op.family().is_some_and(Family::is_isolated) {
            // An op's results are named after its regions, as MLIR reads them.
            self.regions(op, &mut Space::of(op));
        } else if !op.regions().is_empty()
            && (self.show_implied || !op.has_implied_body() || !op.has_custom_form())
        {
            self.regions(op, space);
        }
        for group in op.results().chunk_by(|&a, &b| module[a].name == module[b].name) {
            let spelled = space.take(module[group[0]].name, 0, scope);
            for (position, &value) in group.iter().enumerate() {
                self.values.insert(value, (spelled, (group.len() > 1).then_some(position)));
            }
        }
    }

    fn write_base(&self, out: &mut String, module: &Module, value: ValueId) -> Option<usize> {
        out.push('%');
        let &(spelled, position) = self.values.get(value)?;
        match spelled {
            Spelled::Kept(name) => out.push_str(&module.names[name.0]),
            Spelled::Fresh(prefix, n) => {
                out.extend([PREFIXES[prefix], itoa::Buffer::new().format(n)]);
            }
        }
        position
    }

    pub fn write(&self, out: &mut String, module: &Module, value: ValueId) {
        if let Some(position) = self.write_base(out, module, value) {
            out.extend(["#", itoa::Buffer::new().format(position)]);
        }
    }

    /// `%a, %b:2 = `.
    pub fn write_results(&self, out: &mut String, module: &Module, results: &[ValueId]) {
        let mut groups = results.chunk_by(|&a, &b| module[a].name == module[b].name).peekable();
        while let Some(group) = groups.next() {
            if self.write_base(out, module, group[0]).is_some() {
                out.extend([":", itoa::Buffer::new().format(group.len())]);
            }
            out.push_str(if groups.peek().is_some() { ", " } else { " = " });
        }
    }

    pub fn write_label(&self, out: &mut String, module: &Module, block: BlockId) {
        match (self.labels.get(block), module[block].name) {
            (None, Some(name)) => out.extend(["^", &module.names[name.0]]),
            (position, _) => {
                out.extend(["^bb", itoa::Buffer::new().format(position.map_or(0, |p| *p))]);
            }
        }
    }
}
