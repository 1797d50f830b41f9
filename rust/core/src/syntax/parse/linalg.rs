//! The custom syntax of linalg's loop nests.

use super::Parser;
use crate::dialects;
use crate::error::{Error, Kind, Result};
use crate::ir::schema::{Row, SEGMENTS};
use crate::ir::{Attr, Attrs, BlockId, Draft, Place, Spelling, Type, Wording};

impl Parser<'_> {
    /// `ins(...) outs(...)`. Returns the number of inputs.
    fn ins_and_outs(&mut self, draft: &mut Draft) -> Result<usize> {
        let mut sizes = [0; 2];
        for (word, size) in ["ins", "outs"].into_iter().zip(&mut sizes) {
            if self.eat(word) {
                self.expect("(")?;
                let mentions = self.mentions()?;
                let types = if self.eat(":") { self.type_list()? } else { vec![] };
                self.operands(&mentions, &types, draft)?;
                self.expect(")")?;
                *size = mentions.len();
            }
        }
        self.spelled(&mut draft.attrs, SEGMENTS, dialects::segments(sizes))?;
        Ok(sizes[0])
    }

    fn arrow_results(&mut self, draft: &mut Draft) -> Result<()> {
        if self.eat("->") {
            draft.types = self.result_types()?.into();
        }
        Ok(())
    }

    pub fn linalg_generic(&mut self, draft: &mut Draft) -> Result<()> {
        if self.sees("#") {
            let Attr::Dict(traits) = self.attr()? else {
                return Err(self.expected("a dictionary"));
            };
            draft.attrs = Attrs::clone(&traits);
        }
        self.dictionary(&mut draft.attrs)?;
        if let Some(kinds) = draft.attrs.get("iterator_types").and_then(Attr::as_array) {
            let as_case = |kind: &Attr| match kind {
                Attr::Str(word) => Self::case("linalg.iterator_type", word),
                _ => kind.clone(),
            };
            draft.attrs.set("iterator_types", Attr::Array(kinds.iter().map(as_case).collect()));
        }
        self.ins_and_outs(draft)?;
        if self.eat("attrs") {
            self.expect("=")?;
            self.dictionary(&mut draft.attrs)?;
        }
        draft.regions.push(self.region(vec![], false)?);
        self.arrow_results(draft)
    }

    fn add_body(
        &self,
        body: Result<BlockId, String>,
        name: &str,
        draft: &mut Draft,
        place: &Place,
    ) -> Result<()> {
        let refuse = |cause| Error {
            kind: Kind::Verify,
            ..self.error_at(place.offset, format!("{name} {cause}"))
        };
        draft.regions.push(vec![body.map_err(refuse)?]);
        Ok(())
    }

    pub fn linalg_named(&mut self, row: &Row, draft: &mut Draft, place: &Place) -> Result<()> {
        let name = row.name;
        if row.family.models("kind") && self.eat("<") {
            let kind = self.word("the kind of op, such as add")?;
            draft.attrs.set("kind", Self::case("linalg.elementwise_kind", kind.as_bytes()));
            self.file.spellings.note_wording(row, Wording::Newer);
            self.expect(">")?;
        }
        for key in ["kind", "indexing_maps"] {
            if self.eat(key) {
                self.expect("=")?;
                let attr = self.attr()?;
                self.spelled(&mut draft.attrs, key, attr)?;
            }
        }
        if self.eat("<") {
            self.dictionary(&mut draft.attrs)?;
            self.expect(">")?;
        }
        self.dictionary(&mut draft.attrs)?;
        self.ins_and_outs(draft)?;
        self.dictionary(&mut draft.attrs)?;
        self.arrow_results(draft)?;
        let body = dialects::implied_body(&mut self.module, name, draft, place);
        self.add_body(body, name, draft, place)
    }

    /// `{ op attributes }`, if that comes next.
    fn payload(&mut self) -> Result<Option<(&'static Row, Attrs)>> {
        if !self.eat("{") {
            return Ok(None);
        }
        let (start, name) = (self.at, self.word("an op")?);
        let row = dialects::row(name)
            .ok_or_else(|| self.error_at(start, format!("unknown op {name}")))?;
        let mut attrs = Attrs::default();
        self.dictionary(&mut attrs)?;
        dialects::normalize(row.family, &mut attrs);
        self.expect("}").map(|()| Some((row, attrs)))
    }

    pub fn linalg_shorthand(
        &mut self,
        name: &str,
        key: Option<&'static str>,
        draft: &mut Draft,
        place: &Place,
    ) -> Result<()> {
        let has_region = matches!(name, "linalg.map" | "linalg.reduce");
        let payload = if has_region { self.payload()? } else { None };
        self.dictionary(&mut draft.attrs)?;
        let inputs = self.ins_and_outs(draft)?;
        let inits = self.module.types_of(&draft.operands[inputs..]);
        draft.types = inits.filter(|ty| ty.tensor_shape().is_some()).cloned().collect();
        if let Some(key) = key {
            self.expect(key)?;
            self.expect("=")?;
            let list = self.integers()?;
            self.spelled(&mut draft.attrs, key, list)?;
        }
        self.dictionary(&mut draft.attrs)?;
        let body = match payload {
            Some(op) => {
                dialects::apply_payload(&mut self.module, key.is_some(), op, &draft.operands, place)
            }
            None if has_region => return self.written_body(key.is_none(), draft),
            None => dialects::implied_body(&mut self.module, name, draft, place),
        };
        self.add_body(body, name, draft, place)
    }

    fn written_body(&mut self, is_map: bool, draft: &mut Draft) -> Result<()> {
        self.expect("(")?;
        let arguments = self.arguments()?;
        let blocks = self.region(arguments, false)?;
        if let Some(&body) = blocks.first().filter(|_| is_map) {
            let init = self.module.types_of(&draft.operands).last().cloned();
            draft.spelling = self.add_init_argument(body, draft.operands.len(), init.as_ref());
        }
        draft.regions.push(blocks);
        Ok(())
    }

    /// Before MLIR 22, the body of a `linalg.map` had no argument for the init.
    pub fn add_init_argument(
        &mut self,
        body: BlockId,
        operands: usize,
        init: Option<&Type>,
    ) -> Spelling {
        match init.filter(|_| self.module[body].arguments.len() + 1 == operands) {
            Some(init) => {
                self.module.add_argument(body, init.element().clone());
                Spelling::NoInitArgument
            }
            None => Spelling::Usual,
        }
    }
}
