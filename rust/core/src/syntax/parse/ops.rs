//! Ops in generic form, regions and blocks, and the choice of syntax for the rest.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::Parser;
use super::scope::Mention;
use crate::dialects;
use crate::error::{Kind, Result};
use crate::ir::schema::{Row, Syntax};
use crate::ir::{
    Attr, BlockId, Draft, Foreign, Name, OpId, OpKind, Place, Spelling, Type, Wording,
};

const BYTES_PER_WATCH: usize = 4096;

/// A block's argument, named before its region opens.
pub struct Argument {
    pub name: Name,
    pub ty: Type,
    pub place: Place,
}

/// IREE's syntax changes often, so an op of its that does not fit its row passes through. So does
/// poison of a kind that another dialect defines.
fn is_lenient(name: &str) -> bool {
    name.starts_with("util.") || name.starts_with("flow.") || name == "ub.poison"
}

impl Parser<'_> {
    pub fn op(&mut self, block: BlockId) -> Result<OpId> {
        // Reading the clock takes a good part of the time of a small op.
        if self.at >= self.next_watch {
            self.next_watch = self.at + BYTES_PER_WATCH;
            self.watch.check()?;
        }
        let mut names: SmallVec<[(Name, usize, usize); 2]> = SmallVec::new();
        while if names.is_empty() { self.peek() == b'%' } else { self.eat(",") } {
            let (at, name) = (self.at, self.value_name()?);
            let count =
                if self.eat(":") { usize::try_from(self.integer()?).unwrap_or(0) } else { 1 };
            // Each result takes at least a character to use or to type.
            if count == 0 || count > (self.text.len() - at).min(1 << 16) {
                return Err(self.error_at(at, "the number of results is out of range"));
            }
            names.push((name, count, at));
        }
        if !names.is_empty() {
            self.expect("=")?;
        }
        let (offset, count) = (self.at, names.iter().map(|name| name.1).sum());
        let is_generic = self.peek() == b'"';
        let mut draft = Draft::default();
        let kind = if is_generic {
            self.generic_op(&mut draft)
        } else {
            self.custom_op(count, &mut draft)
        }?;
        if count > 0 && count != draft.types.len() {
            let results = draft.types.len();
            return Err(self
                .error_at(offset, format!("the op has {results} results, but {count} are named")));
        }
        if !self.stand_ins.is_empty() {
            for operand in &mut draft.operands {
                *operand = self.stand_ins.get(operand).copied().unwrap_or(*operand);
            }
        }
        if let OpKind::Known(row) = kind {
            dialects::normalize(row.family, &mut draft.attrs);
            self.file.spellings.packs_in_tensor |=
                matches!(row.name, "tensor.pack" | "tensor.unpack");
        }
        let place = Place { offset, written: self.location()? };
        let op = self.module.add_op(kind, draft, place);
        self.module.insert(op, block, None);
        if dialects::has_idle_memo(self.module.op(op)) {
            self.module[op].attrs.retain(|key, _| key != dialects::MEMOIZED_MAPS);
        }
        if is_generic {
            self.settle_generic(op);
        } else if let OpKind::Known(row) = self.module[op].kind
            && self.module.op(op).is_versioned()
            && self.file.spellings.wording(row).is_none()
        {
            // The syntax notes a newer wording as it reads one.
            self.file.spellings.note_wording(row, Wording::Older);
        }
        let mut first = 0;
        for (name, count, at) in names {
            self.define(
                name,
                SmallVec::from_slice(&self.module.op(op).results()[first..first + count]),
                at,
            )?;
            first += count;
        }
        Ok(op)
    }

    fn generic_op(&mut self, draft: &mut Draft) -> Result<OpKind> {
        let (start, name) = (self.at, self.identifier("an op")?);
        let row = dialects::row(&name);
        self.expect("(")?;
        let mentions = self.list(")", Self::mention)?;
        if self.eat("[") {
            draft.successors = self.list("]", |p| p.label(false))?;
        }
        let mut properties = None;
        if self.eat("<") {
            match row {
                Some(row) => {
                    self.dictionary(&mut draft.attrs)?;
                    draft
                        .attrs
                        .iter()
                        .for_each(|(key, _)| self.file.spellings.note_property(row, key));
                }
                None => properties = Some(self.attr()?),
            }
            self.expect(">")?;
        }
        if self.eat("(") {
            let isolated = row.is_some_and(|row| row.family.is_isolated());
            draft.regions = self.list(")", |p| p.region(vec![], isolated))?;
        }
        self.dictionary(&mut draft.attrs)?;
        self.expect(":")?;
        let (inputs, results) = self.signature()?;
        self.operands(&mentions, &inputs, draft)?;
        draft.types = results.into();
        if name.is_empty() {
            return Err(self.error_at(start, "the op has no name"));
        }
        let foreign =
            || Arc::new(Foreign { name, has_row: false, properties, pieces: None, locals: vec![] });
        Ok(row.map_or_else(|| OpKind::Foreign(foreign()), OpKind::Known))
    }

    /// Makes an op that came in generic form equal to what its custom form gives.
    fn settle_generic(&mut self, id: OpId) {
        let op = self.module.op(id);
        let Some(family) = op.family() else { return };
        if matches!(family.syntax, Syntax::Named)
            && dialects::takes_maps(op)
            && op.name() != "linalg.contract"
        {
            let default =
                dialects::default_maps(op).map(|maps| maps.into_iter().map(Attr::Map).collect());
            let default = default.map(Attr::Array).ok();
            self.module[id]
                .attrs
                .retain(|key, attr| key != "indexing_maps" || Some(attr) != default.as_ref());
        }
        let op = self.module.op(id);
        if let (Some(body), "linalg.map") = (op.body(), op.name()) {
            let init = op.operand_types().last().cloned();
            self.module[id].spelling =
                self.add_init_argument(body, op.operands().len(), init.as_ref());
        } else if op.has_implied_body() && dialects::has_own_body(&mut self.module, id) {
            self.module[id].spelling = Spelling::OwnBody;
        }
        let op = self.module.op(id);
        if op.spelling == Spelling::Usual && (is_lenient(op.name()) || op.row().is_none()) {
            self.module[id].spelling = Spelling::GenericOnly;
        }
    }

    /// `<key = value, flag>` or `<{key = value, flag}>`, if that comes next.
    pub fn properties(&mut self, row: &Row, draft: &mut Draft) -> Result<()> {
        if !self.eat("<") {
            return Ok(());
        }
        let (start, is_braced) = (self.at, self.eat("{"));
        let entries = self.list(if is_braced { "}" } else { ">" }, Self::entry)?;
        if is_braced {
            self.expect(">")?;
        }
        let spellings = &mut self.file.spellings;
        spellings.note_wording(row, if is_braced { Wording::Braced } else { Wording::Newer });
        for (key, _) in &entries {
            spellings.note_property(row, key);
        }
        self.add_entries(entries, &mut draft.attrs, start)
    }

    fn custom_op(&mut self, results: usize, draft: &mut Draft) -> Result<OpKind> {
        let (start, name) = (self.at, self.word("an op")?);
        let row = dialects::row(match name {
            "module" => "builtin.module",
            "return" => "func.return",
            "call" => "func.call",
            _ => name,
        });
        let Some(row) = row else {
            let full = match name {
                "unrealized_conversion_cast" => "builtin.unrealized_conversion_cast",
                "call_indirect" => "func.call_indirect",
                "constant" if self.sees("@") => "func.constant",
                _ => name,
            };
            return match dialects::refusal(full) {
                Some(cause) => Err(self.error_at(start, cause)),
                None => self.unknown_op(full, start, results, draft),
            };
        };
        let after = self.end;
        match self.known_op(row, start, draft) {
            Err(error)
                if error.kind == Kind::Syntax && is_lenient(name) && row.family.regions == 0 =>
            {
                self.advance(after);
                *draft = Draft::default();
                self.unknown_op(name, start, results, draft)
            }
            read => read.map(|()| OpKind::Known(row)),
        }
    }

    fn known_op(&mut self, row: &'static Row, start: usize, draft: &mut Draft) -> Result<()> {
        let place = Place { offset: start, written: 0..0 };
        match row.family.syntax {
            Syntax::Steps(_) => self.by_steps(row, draft),
            Syntax::Module => self.module_op(row, draft),
            Syntax::Function => self.function(draft),
            Syntax::Global => self.global(row, draft),
            Syntax::Select => self.select(draft),
            Syntax::For => self.for_loop(draft, &place),
            Syntax::Forall => self.forall(draft, &place),
            Syntax::InParallel => self.in_parallel(draft),
            Syntax::If => self.conditional(draft, &place),
            Syntax::While => self.while_loop(draft),
            Syntax::Generic => self.linalg_generic(draft),
            Syntax::Named => self.linalg_named(row, draft, &place),
            Syntax::Shorthand(key) => self.linalg_shorthand(row.name, key, draft, &place),
        }
    }

    /// Adds operands, one per type.
    pub fn operands(
        &mut self,
        mentions: &[Mention],
        types: &[Type],
        draft: &mut Draft,
    ) -> Result<()> {
        if mentions.len() != types.len() {
            let message =
                format!("there are {} operands, but {} types", mentions.len(), types.len());
            return Err(self.error_at(mentions.first().map_or(self.end, |first| first.at), message));
        }
        for (&mention, ty) in mentions.iter().zip(types) {
            draft.operands.push(self.resolve(mention, ty)?);
        }
        Ok(())
    }

    /// `%name: type`, without what may follow it.
    pub fn argument(&mut self) -> Result<Argument> {
        let (offset, name) = (self.at, self.value_name()?);
        self.expect(":")?;
        Ok(Argument { name, ty: self.ty()?, place: Place { offset, written: 0..0 } })
    }

    /// The arguments up to a `)`.
    pub fn arguments(&mut self) -> Result<Vec<Argument>> {
        self.list(")", |p| {
            let mut argument = p.argument()?;
            argument.place.written = p.location()?;
            Ok(argument)
        })
    }

    fn bind(&mut self, block: BlockId, arguments: Vec<Argument>) -> Result<()> {
        for Argument { name, ty, place } in arguments {
            let value = self.module.add_argument(block, ty);
            self.define(name, smallvec![value], place.offset)?;
            self.module[block].places.push(place);
        }
        Ok(())
    }

    /// `{ blocks }`. The entry block has no label if its `arguments` were named beforehand.
    pub fn region(&mut self, arguments: Vec<Argument>, isolated: bool) -> Result<Vec<BlockId>> {
        self.expect("{")?;
        self.open_scope(isolated);
        let mut blocks = Vec::new();
        if !arguments.is_empty() || !matches!(self.peek(), b'^' | b'}') {
            blocks.push(self.module.add_block([]));
            self.bind(blocks[0], arguments)?;
        }
        while !self.eat("}") {
            if let Some(&block) = blocks.last().filter(|_| self.peek() != b'^') {
                self.nested(|p| p.op(block))?;
                continue;
            }
            let block = self.label(true)?;
            if self.eat("(") {
                let arguments = self.arguments()?;
                self.bind(block, arguments)?;
            }
            self.expect(":")?;
            blocks.push(block);
        }
        self.close_scope(isolated)?;
        if blocks.len() > 1 {
            self.module.number_blocks(&blocks);
        }
        Ok(blocks)
    }
}
