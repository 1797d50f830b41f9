//! The custom syntax of modules, functions, globals, select and scf.

use super::Parser;
use super::ops::Argument;
use super::scope::Mention;
use crate::dialects;
use crate::error::Result;
use crate::ir::schema::{Effect, Row, SEGMENTS};
use crate::ir::{Attr, Attrs, BlockId, Draft, OpKind, OpRef, Place, Type};

impl Parser<'_> {
    /// `attributes {...}`, if that comes next.
    fn keyword_attrs(&mut self, draft: &mut Draft) -> Result<()> {
        if self.eat("attributes") { self.dictionary(&mut draft.attrs) } else { Ok(()) }
    }

    fn visibility(&mut self, draft: &mut Draft) {
        if let Some(word) = ["public", "private", "nested"].into_iter().find(|word| self.eat(word))
        {
            draft.attrs.set("sym_visibility", Attr::string(word));
        }
    }

    /// A region that has a block even when it is written `{}`.
    fn filled_region(&mut self, arguments: Vec<Argument>, isolated: bool) -> Result<Vec<BlockId>> {
        let blocks = self.region(arguments, isolated)?;
        Ok(if blocks.is_empty() { vec![self.module.add_block([])] } else { blocks })
    }

    pub fn module_op(&mut self, row: &Row, draft: &mut Draft) -> Result<()> {
        if self.sees("@") {
            draft.attrs.set("sym_name", Attr::string(&self.symbol()?));
        }
        self.properties(row, draft)?;
        self.keyword_attrs(draft)?;
        draft.regions.push(self.filled_region(vec![], true)?);
        Ok(())
    }

    pub fn function(&mut self, draft: &mut Draft) -> Result<()> {
        self.visibility(draft);
        draft.attrs.set("sym_name", Attr::string(&self.symbol()?));
        self.expect("(")?;
        let mut arguments = Vec::new();
        let inputs = self.list(")", |p| {
            let argument = (p.peek() == b'%').then(|| p.argument()).transpose()?;
            let ty =
                argument.as_ref().map_or_else(|| p.ty(), |argument| Ok(argument.ty.clone()))?;
            let mut attrs = Attrs::default();
            p.dictionary(&mut attrs)?;
            let written = p.location()?;
            arguments
                .extend(argument.map(|a| Argument { place: Place { written, ..a.place }, ..a }));
            Ok((ty, attrs))
        })?;
        let (mut results, mut ties) = (Vec::new(), Vec::new());
        if self.eat("->") {
            if self.eat("(") {
                results = self.list(")", |p| {
                    let (ty, mut attrs) = (p.tied_result(&arguments, &mut ties)?, Attrs::default());
                    p.dictionary(&mut attrs).map(|()| (ty, attrs))
                })?;
            } else {
                results.push((self.tied_result(&arguments, &mut ties)?, Attrs::default()));
            }
        }
        if ties.iter().any(|&tie| tie >= 0) {
            let ties = ties.into_iter().map(|tie| Attr::int(tie, Type::index()));
            draft.attrs.set("tied_operands", Attr::Array(ties.collect()));
        }
        let [inputs, results] =
            [("arg_attrs", inputs), ("res_attrs", results)].map(|(key, list)| {
                let (types, attrs): (Vec<_>, Vec<_>) = list.into_iter().unzip();
                if attrs.iter().any(|attrs| *attrs != Attrs::default()) {
                    draft.attrs.set(
                        key,
                        Attr::Array(attrs.into_iter().map(|a| Attr::Dict(a.into())).collect()),
                    );
                }
                types
            });
        draft.attrs.set("function_type", Attr::Type(Type::function(inputs, results)));
        self.keyword_attrs(draft)?;
        let has_body = self.sees("{") && !self.sees("{-#");
        draft.regions.push(if has_body { self.filled_region(arguments, true)? } else { vec![] });
        Ok(())
    }

    /// A result's type. IREE ties a result to an argument as `%name` or `%name as type`.
    fn tied_result(&mut self, arguments: &[Argument], ties: &mut Vec<i64>) -> Result<Type> {
        if self.peek() != b'%' {
            ties.push(-1);
            return self.ty();
        }
        let (start, name) = (self.at, self.value_name()?);
        let found = arguments.iter().zip(0..).find(|(argument, _)| argument.name == name);
        let (argument, position) =
            found.ok_or_else(|| self.error_at(start, "expected an argument's name"))?;
        ties.push(position);
        if self.eat("as") { self.ty() } else { Ok(argument.ty.clone()) }
    }

    pub fn global(&mut self, row: &Row, draft: &mut Draft) -> Result<()> {
        self.visibility(draft);
        if self.eat("mutable") {
            draft.attrs.set("is_mutable", Attr::Unit);
        }
        draft.attrs.set("sym_name", Attr::string(&self.symbol()?));
        self.properties(row, draft)?;
        self.dictionary(&mut draft.attrs)?;
        let mut ty = self.maybe_type()?;
        if self.eat("=") {
            let value = self.attr()?;
            ty = ty.or_else(|| value.ty().cloned());
            self.spelled(&mut draft.attrs, "initial_value", value)?;
        }
        let ty = ty.ok_or_else(|| self.expected("the global's type"))?;
        self.spelled(&mut draft.attrs, "type", Attr::Type(ty))
    }

    pub fn select(&mut self, draft: &mut Draft) -> Result<()> {
        let mentions = self.mentions()?;
        self.dictionary(&mut draft.attrs)?;
        self.expect(":")?;
        let first = self.ty()?;
        let (condition, ty) =
            if self.eat(",") { (first, self.ty()?) } else { (Type::bool(), first) };
        draft.types.push(ty.clone());
        self.operands(&mentions, &[condition, ty.clone(), ty], draft)
    }

    /// `%inner = %outer, ...)`. The types of the arguments are filled in later.
    fn assignments(&mut self) -> Result<(Vec<Argument>, Vec<Mention>)> {
        Ok(self.list(")", Self::assignment)?.into_iter().unzip())
    }

    fn assignment(&mut self) -> Result<(Argument, Mention)> {
        let argument = self.untyped_argument()?;
        self.expect("=")?;
        Ok((argument, self.mention()?))
    }

    fn untyped_argument(&mut self) -> Result<Argument> {
        let (offset, name) = (self.at, self.value_name()?);
        Ok(Argument {
            name,
            ty: Type::unknown(),
            place: Place { offset, written: self.location()? },
        })
    }

    /// A region whose terminator may go unwritten if it says nothing.
    fn scf_region(
        &mut self,
        arguments: Vec<Argument>,
        terminator: &str,
        place: &Place,
    ) -> Result<Vec<BlockId>> {
        let blocks = self.filled_region(arguments, false)?;
        let last = self.module.last_of(blocks[0]).and_then(OpRef::family);
        if let Some(row) = dialects::row(terminator)
            .filter(|_| last.is_none_or(|f| f.effect != Effect::Terminator))
        {
            let regions =
                (0..row.family.regions).map(|_| vec![self.module.add_block([])]).collect();
            let draft = Draft { regions, ..Draft::default() };
            let op = self.module.add_op(OpKind::Known(row), draft, place.clone());
            self.module.insert(op, blocks[0], None);
        }
        Ok(blocks)
    }

    /// `(%i) = (lower) to (upper) step (step)` or `(%i) in (upper)`, then the shared results.
    pub fn forall(&mut self, draft: &mut Draft, place: &Place) -> Result<()> {
        self.expect("(")?;
        let mut arguments = self.list(")", Self::untyped_argument)?;
        let (rank, is_normalized) = (arguments.len(), self.sees("in"));
        let leads =
            if is_normalized { [Err(0), Ok("in"), Err(1)] } else { ["=", "to", "step"].map(Ok) };
        let (mut mentions, mut sizes) = (Vec::new(), Vec::new());
        for (key, lead) in dialects::BOUNDS.into_iter().zip(leads) {
            let before = mentions.len();
            let entries = match lead {
                Ok(word) => {
                    self.expect(word)?;
                    self.expect("(")?;
                    self.mixed(")", |mention| mentions.push(mention))?
                }
                Err(implied) => Attr::Ints(64, vec![implied; rank].into()),
            };
            draft.attrs.set(key, entries);
            sizes.push(mentions.len() - before);
        }
        let mut types = vec![Type::index(); mentions.len()];
        if self.eat("shared_outs") {
            self.expect("(")?;
            let (shared, inits) = self.assignments()?;
            arguments.extend(shared);
            mentions.extend(inits);
            self.expect("->")?;
            draft.types = self.result_types()?.into();
        }
        types.extend(draft.types.iter().cloned());
        self.operands(&mentions, &types, draft)?;
        sizes.push(draft.types.len());
        draft.attrs.set(SEGMENTS, dialects::segments(sizes));
        let types = std::iter::repeat_n(Type::index(), rank).chain(draft.types.iter().cloned());
        arguments.iter_mut().zip(types).for_each(|(argument, ty)| argument.ty = ty);
        draft.regions.push(self.scf_region(arguments, "scf.forall.in_parallel", place)?);
        self.dictionary(&mut draft.attrs)
    }

    pub fn in_parallel(&mut self, draft: &mut Draft) -> Result<()> {
        draft.regions.push(self.filled_region(vec![], false)?);
        self.dictionary(&mut draft.attrs)
    }

    pub fn for_loop(&mut self, draft: &mut Draft, place: &Place) -> Result<()> {
        if self.eat("unsigned") {
            draft.attrs.set("unsignedCmp", Attr::Unit);
        }
        let (counter, lower) = self.assignment()?;
        let (mut arguments, mut mentions) = (vec![counter], vec![lower]);
        for word in ["to", "step"] {
            self.expect(word)?;
            mentions.push(self.mention()?);
        }
        if self.eat("iter_args") {
            self.expect("(")?;
            let (carried, inits) = self.assignments()?;
            arguments.extend(carried);
            mentions.extend(inits);
            self.expect("->")?;
            draft.types = self.result_types()?.into();
        }
        let types =
            [&vec![self.maybe_type()?.unwrap_or_else(Type::index); 3], &draft.types[..]].concat();
        self.operands(&mentions, &types, draft)?;
        arguments.iter_mut().zip(&types[2..]).for_each(|(argument, ty)| argument.ty = ty.clone());
        draft.regions.push(self.scf_region(arguments, "scf.yield", place)?);
        self.dictionary(&mut draft.attrs)
    }

    pub fn conditional(&mut self, draft: &mut Draft, place: &Place) -> Result<()> {
        let condition = self.mention()?;
        self.operands(&[condition], &[Type::bool()], draft)?;
        if self.eat("->") {
            draft.types = self.result_types()?.into();
        }
        draft.regions.push(self.scf_region(vec![], "scf.yield", place)?);
        draft.regions.push(if self.eat("else") {
            self.scf_region(vec![], "scf.yield", place)?
        } else {
            vec![]
        });
        self.dictionary(&mut draft.attrs)
    }

    pub fn while_loop(&mut self, draft: &mut Draft) -> Result<()> {
        let (mut arguments, mentions) =
            if self.eat("(") { self.assignments()? } else { (vec![], vec![]) };
        self.expect(":")?;
        let (inputs, results) = self.signature()?;
        self.operands(&mentions, &inputs, draft)?;
        arguments.iter_mut().zip(inputs).for_each(|(argument, ty)| argument.ty = ty);
        draft.types = results.into();
        draft.regions.push(self.region(arguments, false)?);
        self.expect("do")?;
        draft.regions.push(self.region(vec![], false)?);
        self.keyword_attrs(draft)
    }
}
