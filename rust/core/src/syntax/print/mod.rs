//! The printer's state, ops in generic form, regions and blocks.

mod control;
mod file;
mod linalg;
mod names;
mod steps;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

pub use file::{print, print_op};

use crate::constants::Document;
use crate::dialects;
use crate::ir::schema::{Row, SEGMENTS, Syntax};
use crate::ir::text::{self, Sink};
use crate::ir::{
    Attr, Blob, BlockId, Foreign, Module, OpKind, OpRef, Piece, Place, Spelling, ValueId, Wording,
};

#[derive(Clone, Copy, Default)]
pub struct Style {
    pub generic: bool,
    pub debuginfo: bool,
}

/// The position of each attribute's alias.
type Aliases<'m> = FxHashMap<&'m Attr, usize>;

struct Printer<'m> {
    module: &'m Module,
    style: Style,
    document: Document,
    indent: usize,
    names: &'m names::Names,
    /// None spells every attribute out.
    aliases: Option<&'m Aliases<'m>>,
    used_aliases: FxHashSet<usize>,
    /// The blobs to write, by their keys in the output.
    blobs: IndexMap<String, Blob, FxBuildHasher>,
    /// The position in `blobs`, by the identity of the data.
    blob_positions: FxHashMap<usize, usize>,
    /// How many keys were tried, per key of an original.
    key_counts: FxHashMap<String, usize>,
}

/// How much of a region's entry block the op's own syntax has already said.
#[derive(Clone, Copy, PartialEq)]
enum Entry {
    Unsaid,
    Arguments,
    /// The arguments, and a terminator without operands.
    ArgumentsAndYield,
}

impl<'m> Printer<'m> {
    #[inline]
    fn put(&mut self, text: &str) {
        self.document.text.push_str(text);
    }

    fn new_line(&mut self) {
        self.document.text.push('\n');
        for _ in 0..self.indent / 2 {
            self.put("  ");
        }
    }

    fn value(&mut self, value: ValueId) {
        self.names.write(&mut self.document.text, self.module, value);
    }

    fn values(&mut self, values: &[ValueId]) {
        text::list(self, values, |p, &value| p.value(value));
    }

    /// `%a, %b : x, y`.
    fn typed_values(&mut self, values: &[ValueId]) {
        self.values(values);
        self.put(" : ");
        text::types(&mut self.document.text, self.module.types_of(values));
    }

    fn signature(&mut self, op: OpRef<'_>) {
        text::signature(self.out(), op.operand_types(), op.result_types());
    }

    /// `prefix{...}` with the attributes that pass `keep`, or nothing if none does.
    fn dictionary(&mut self, prefix: &str, op: OpRef<'_>, keep: impl Fn(&str) -> bool) {
        let mut entries = op.attrs.iter().filter(|(key, _)| keep(key)).peekable();
        if entries.peek().is_some() {
            self.put(prefix);
            text::dictionary(self, entries);
        }
    }

    /// Without a `loc` of its own, something is located by its place in the input.
    fn location(&mut self, place: Option<&Place>) {
        let (source, true) = (&self.module.file.source, self.style.debuginfo) else { return };
        self.put(" ");
        match place {
            Some(place) if place.written.is_empty() => {
                let at = source.locate(place.offset);
                self.put("loc(");
                text::quoted(self.out(), at.file.as_bytes());
                self.put(&format!(":{}:{})", at.line, at.column));
            }
            Some(place) => {
                self.put(&String::from_utf8_lossy(&source.bytes()[place.written.clone()]));
            }
            None => self.put("loc(unknown)"),
        }
    }

    fn op(&mut self, op: OpRef<'m>) {
        self.names.write_results(&mut self.document.text, self.module, op.results());
        match &op.kind {
            OpKind::Foreign(foreign) if foreign.pieces.is_some() => self.kept_text(op, foreign),
            OpKind::Known(row) if !self.style.generic && op.has_custom_form() => {
                self.custom(op, row);
            }
            _ => self.generic(op),
        }
        self.location(Some(&op.place));
    }

    /// Whether the input's MLIR has a syntax of its own for the op's versioned attributes.
    fn is_newer(&self, op: OpRef<'_>) -> bool {
        let OpKind::Known(row) = op.kind else { return false };
        !row.family.versioned.is_empty()
            && self.module.file.spellings.wording(row).is_some_and(|it| it != Wording::Older)
    }

    /// Writes `<key = value>` if the input's MLIR does. Returns a test for the keys in it.
    fn properties(&mut self, op: OpRef<'m>) -> impl Fn(&str) -> bool + use<'m> {
        let is_inside = self.in_angle_brackets(op);
        let (open, close) = match op.kind {
            OpKind::Known(row)
                if self.module.file.spellings.wording(row) == Some(Wording::Braced) =>
            {
                (" <{", "}>")
            }
            _ => (" <", ">"),
        };
        let entries: Vec<_> = op.attrs.iter().filter(|(key, _)| is_inside(key)).collect();
        if !entries.is_empty() {
            self.put(open);
            text::entries(self, entries.into_iter());
            self.put(close);
        }
        is_inside
    }

    fn in_angle_brackets(&self, op: OpRef<'m>) -> impl Fn(&str) -> bool + use<'m> {
        let is_newer = self.is_newer(op);
        move |key| {
            let spellings = &op.module.file.spellings;
            is_newer
                && matches!(op.kind, OpKind::Known(row)
                if row.family.versioned.contains(&key) || spellings.is_unlisted_property(row, key))
        }
    }

    fn custom(&mut self, op: OpRef<'m>, row: &Row) {
        let family = row.family;
        let in_function = || op.parent().is_some_and(|parent| parent.name() == "func.func");
        let in_module = || op.parent().is_none_or(|parent| parent.name() == "builtin.module");
        self.put(match op.name() {
            "builtin.module" if in_module() => "module",
            "func.return" if in_function() => "return",
            "func.call" if in_function() => "call",
            name => op.module.file.spellings.name(name),
        });
        match family.syntax {
            Syntax::Steps(_) => self.by_steps(op, family),
            Syntax::Module => self.module_op(op),
            Syntax::Function => self.function(op),
            Syntax::Global => self.global(op),
            Syntax::Select => self.select(op),
            Syntax::For => self.for_loop(op),
            Syntax::Forall => self.forall(op),
            Syntax::InParallel => self.in_parallel(op),
            Syntax::If => self.conditional(op),
            Syntax::While => self.while_loop(op),
            Syntax::Generic => self.linalg_generic(op),
            Syntax::Named => self.linalg_named(op),
            Syntax::Shorthand(key) => self.linalg_shorthand(op, key),
        }
    }

    fn kept_text(&mut self, op: OpRef<'_>, foreign: &Foreign) {
        self.put(&foreign.name);
        for piece in foreign.pieces.iter().flatten() {
            match piece {
                Piece::Text(text) => {
                    for (position, line) in text.split('\n').enumerate() {
                        if position > 0 {
                            self.new_line();
                        }
                        self.put(line);
                    }
                }
                Piece::Long(span) => self.document.copy(span.clone()),
                Piece::Location(range) => {
                    self.location(Some(&Place { offset: 0, written: range.clone() }));
                }
                Piece::Operand(position) => self.value(op.operands()[*position]),
                Piece::Successor(position) => self.label(op.successors[*position]),
            }
        }
    }

    fn generic(&mut self, op: OpRef<'m>) {
        let spellings = &op.module.file.spellings;
        text::quoted(self.out(), spellings.name(op.name()).as_bytes());
        self.put("(");
        self.values(op.operands());
        self.put(")");
        if !op.successors.is_empty() {
            self.put("[");
            text::list(self, &op.successors, |p, &block| p.label(block));
            self.put("]");
        }
        let is_property = |key: &str| {
            matches!(op.kind, OpKind::Known(row)
                if row.family.is_property(key) || spellings.is_unlisted_property(row, key))
        };
        let mut properties = op.attrs.clone();
        properties.retain(|key, _| is_property(key));
        // MLIR fills in the default maps only when it reads the custom form.
        if dialects::takes_maps(op)
            && let Ok(maps) = dialects::indexing_maps(op)
        {
            properties.set("indexing_maps", Attr::Array(maps.into_iter().map(Attr::Map).collect()));
        }
        let properties = match &op.kind {
            OpKind::Foreign(foreign) => foreign.properties.clone(),
            OpKind::Known(_) => {
                properties.iter().next().map(|_| Attr::Dict(properties.clone().into()))
            }
        };
        if let Some(properties) = properties {
            self.put(" <");
            text::spelled_out(self, &properties);
            self.put(">");
        }
        if !op.regions().is_empty() {
            self.put(" (");
            text::list(self, 0..op.regions().len(), |p, region| {
                p.region(op, region, Entry::Unsaid);
            });
            self.put(")");
        }
        self.dictionary(" ", op, |key| !is_property(key));
        self.put(" : ");
        self.signature(op);
    }

    fn label(&mut self, block: BlockId) {
        self.names.write_label(&mut self.document.text, self.module, block);
    }

    /// `(%a: x, %b: y)`.
    fn arguments(&mut self, owner: OpRef<'_>, block: BlockId) {
        let block = &self.module[block];
        let mut arguments = block.arguments.as_slice();
        if let Some((init, inputs)) = arguments.split_last()
            && owner.spelling == Spelling::NoInitArgument
            && self.module[*init].uses().is_empty()
        {
            arguments = inputs;
        }
        self.put("(");
        text::list(self, arguments.iter().enumerate(), |p, (position, &argument)| {
            p.value(argument);
            p.put(": ");
            p.put(p.module[argument].ty.text());
            p.location(block.places.get(position));
        });
        self.put(")");
    }

    fn region(&mut self, owner: OpRef<'m>, region: usize, entry: Entry) {
        self.put("{");
        for (position, &block) in owner.regions()[region].iter().enumerate() {
            let has_arguments = !self.module[block].arguments.is_empty();
            let is_empty = self.module.last_of(block).is_none();
            if position > 0 || entry == Entry::Unsaid && (has_arguments || is_empty) {
                self.new_line();
                self.label(block);
                if has_arguments {
                    self.arguments(owner, block);
                }
                self.put(":");
            }
            self.indent += 2;
            let is_done = owner.id == self.module.top && self.shares_in_parallel();
            for op in self.module.ops_of(block).take_while(|_| !is_done) {
                let says_nothing = op.is_last() && op.operands().is_empty() && op.attrs.is_empty();
                if !(entry == Entry::ArgumentsAndYield && says_nothing) {
                    self.new_line();
                    self.op(op);
                }
            }
            self.indent -= 2;
        }
        self.new_line();
        self.put("}");
    }
}

fn is_not_segments(key: &str) -> bool {
    key != SEGMENTS
}
