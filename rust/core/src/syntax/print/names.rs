//! Names for values and blocks. Those of the input are kept wherever they do not clash.

use rustc_hash::FxHashSet;
use slotmap::SecondaryMap;

use crate::ir::schema::Family;
use crate::ir::{BlockId, Module, Name, OpId, OpKind, OpRef, ValueId};

#[derive(Clone, Copy, PartialEq)]
enum Spelled {
    Kept(Name),
    /// A prefix from `PREFIXES`, and a number.
    Fresh(u8, u64),
}

const PREFIXES: [&str; 2] = ["", "arg"];

/// The names that a new one must avoid inside one isolated op.
#[derive(Default)]
struct Survey {
    /// The names that unknown ops define for themselves.
    reserved: FxHashSet<Name>,
    /// Per prefix, the numbers that the input's names have, and the next one to try.
    taken: [FxHashSet<u64>; 2],
    next: [u64; 2],
}

impl Survey {
    fn note(&mut self, module: &Module, name: Option<Name>) {
        let Some(name) = name else { return };
        for (prefix, taken) in PREFIXES.iter().zip(&mut self.taken) {
            taken.extend(
                module.names[name.0].strip_prefix(prefix).and_then(|n| n.parse::<u64>().ok()),
            );
        }
    }

    fn of(owner: OpRef<'_>) -> Self {
        let (module, mut survey) = (owner.module, Self::default());
        let mut visit = |op: OpRef<'_>, is_open: bool| {
            let arguments =
                op.blocks().filter(|_| is_open).flat_map(|block| &module[block].arguments);
            for &value in op.results().iter().chain(arguments) {
                survey.note(module, module[value].name);
            }
            if let OpKind::Foreign(foreign) = &op.kind {
                survey.reserved.extend(&foreign.locals);
                foreign.locals.iter().for_each(|&name| survey.note(module, Some(name)));
            }
            is_open
        };
        visit(owner, true);
        owner.walk(&mut |op| visit(op, !op.family().is_some_and(Family::is_isolated)));
        survey
    }

    fn fresh(&mut self, kind: u8) -> Spelled {
        let prefix = usize::from(kind);
        while self.taken[prefix].contains(&self.next[prefix]) {
            self.next[prefix] += 1;
        }
        self.next[prefix] += 1;
        Spelled::Fresh(kind, self.next[prefix] - 1)
    }
}

/// One isolated op. It is surveyed only if it needs to be, as most keep all their names.
struct Space<'m> {
    owner: OpRef<'m>,
    survey: Option<Survey>,
}

impl<'m> Space<'m> {
    fn of(owner: OpRef<'m>) -> Self {
        Self { owner, survey: None }
    }

    fn survey(&mut self) -> &mut Survey {
        self.survey.get_or_insert_with(|| Survey::of(self.owner))
    }

    fn reserves(&mut self, name: Name) -> bool {
        self.owner.module.file.has_local_names && self.survey().reserved.contains(&name)
    }
}

#[derive(Default)]
pub struct Names {
    /// Each with the `1` of `%name#1`, if it is one of a group.
    values: SecondaryMap<ValueId, (Spelled, Option<u32>)>,
    /// The blocks that need a new label, with their positions.
    labels: SecondaryMap<BlockId, usize>,
    show_implied: bool,
    /// Per name of the input, the isolated op in which it is visible now.
    visible: Vec<Option<OpId>>,
    /// The entries of `visible` to put back as the open regions end.
    hidden: Vec<(Name, Option<OpId>)>,
}

impl Names {
    /// Names everything in an isolated op.
    pub fn new(owner: OpRef<'_>, show_implied: bool) -> Self {
        let visible = vec![None; owner.module.names.len()];
        let mut names = Self { show_implied, visible, ..Self::default() };
        names.regions(owner, &mut Space::of(owner));
        names
    }

    fn take(&mut self, wanted: Option<Name>, prefix: u8, space: &mut Space<'_>) -> Spelled {
        let here = Some(space.owner.id);
        match wanted.filter(|&name| self.visible[name.0] != here && !space.reserves(name)) {
            Some(name) => {
                self.hidden.push((name, std::mem::replace(&mut self.visible[name.0], here)));
                Spelled::Kept(name)
            }
            None => space.survey().fresh(prefix),
        }
    }

    fn regions(&mut self, owner: OpRef<'_>, space: &mut Space<'_>) {
        let module = owner.module;
        for blocks in owner.regions() {
            let outside = self.hidden.len();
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
                    let spelled = self.take(module[argument].name, 1, space);
                    self.values.insert(argument, (spelled, None));
                }
                for op in module.ops_of(block) {
                    self.op(op, space);
                }
            }
            for (name, owner) in self.hidden.drain(outside..) {
                self.visible[name.0] = owner;
            }
        }
    }

    fn op(&mut self, op: OpRef<'_>, space: &mut Space<'_>) {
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
            let spelled = self.take(module[group[0]].name, 0, space);
            for (position, &value) in (0..).zip(group) {
                self.values.insert(value, (spelled, (group.len() > 1).then_some(position)));
            }
        }
    }

    fn write_base(&self, out: &mut String, module: &Module, value: ValueId) -> Option<u32> {
        out.push('%');
        let &(spelled, position) = self.values.get(value)?;
        match spelled {
            Spelled::Kept(name) => out.push_str(&module.names[name.0]),
            Spelled::Fresh(prefix, n) => {
                out.extend([PREFIXES[usize::from(prefix)], itoa::Buffer::new().format(n)]);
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
