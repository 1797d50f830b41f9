//! Ops whose syntax is a list of steps.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::Parser;
use super::scope::Mention;
use crate::dialects;
use crate::error::Result;
use crate::ir::schema::{Group, Row, SEGMENTS, Step, Ty};
use crate::ir::text::is_word_start;
use crate::ir::{Attr, DYNAMIC, Draft, Sign, Type, Wording};

/// What the steps have read so far.
#[derive(Default)]
struct Read {
    /// Each with its group.
    mentions: SmallVec<[(usize, Mention); 4]>,
    /// Each with its group, or with none if it comes from a signature.
    listed: Vec<(Option<usize>, Type)>,
    written: [Option<Type>; 3],
}

impl Read {
    fn add(&mut self, group: usize, mentions: impl IntoIterator<Item = Mention>) {
        self.mentions.extend(mentions.into_iter().map(|mention| (group, mention)));
    }

    fn count(&self, group: usize) -> usize {
        self.mentions.iter().filter(|mention| mention.0 == group).count()
    }
}

impl Parser<'_> {
    pub fn by_steps(&mut self, row: &Row, draft: &mut Draft) -> Result<()> {
        let (family, start, mut read) = (row.family, self.at, Read::default());
        self.steps(row, family.steps(), &mut read, draft)?;
        read.mentions.sort_by_key(|mention| mention.0);
        read.listed.sort_by_key(|listed| listed.0);
        let mut listed = std::mem::take(&mut read.listed).into_iter().peekable();
        let written = read.written.each_ref().map(Option::as_ref);
        for &(group, mention) in &read.mentions {
            let given = listed.next_if(|(owner, _)| owner.is_none_or(|owner| owner == group));
            let ty = given
                .map(|(_, ty)| Cow::Owned(ty))
                .or_else(|| family.operands[group].ty().resolve(&written));
            let ty =
                ty.ok_or_else(|| self.error_at(mention.at, "the operand has no type in the list"))?;
            draft.operands.push(self.resolve(mention, &ty)?);
        }
        if listed.next().is_some() {
            return Err(self.error_at(start, "there are more types than operands"));
        }
        if family.results != [Ty::Listed] {
            for ty in family.results.iter().filter_map(|ty| ty.resolve(&written)) {
                draft.types.push(ty.into_owned());
            }
        }
        if family.is_segmented() {
            let sizes = (0..family.operands.len()).map(|group| read.count(group));
            self.spelled(&mut draft.attrs, SEGMENTS, dialects::segments(sizes))?;
        }
        Ok(())
    }

    fn steps(
        &mut self,
        row: &Row,
        steps: &[Step],
        read: &mut Read,
        draft: &mut Draft,
    ) -> Result<()> {
        for &step in steps {
            match step {
                Step::Word(word) => self.expect(word)?,
                Step::Use(group) if matches!(row.family.operands[group], Group::One(_)) => {
                    read.add(group, [self.mention()?]);
                }
                Step::Use(group) => read.add(group, self.mentions()?),
                Step::TypesOf(group) if read.count(group) > 0 => self.types_of(group, read)?,
                Step::Tight | Step::TypesOf(_) => {}
                // These start with a word, and are mostly absent.
                Step::Flag(..) | Step::Flags(..) | Step::MaybeCase(..)
                    if !is_word_start(self.peek()) => {}
                Step::Written(number) => read.written[number] = Some(self.ty()?),
                Step::ResultTypes => draft.types = self.type_list()?.into(),
                Step::Signature => {
                    let (inputs, results) = self.signature()?;
                    read.listed.extend(inputs.into_iter().map(|ty| (None, ty)));
                    draft.types = results.into();
                }
                Step::MapOperands => self.map_operands(read, draft)?,
                Step::Assumptions(key) => {
                    let lists = self.assumptions(read)?;
                    self.spelled(&mut draft.attrs, key, lists)?;
                    self.types_of(0, read)?;
                    draft.types = read.listed.iter().map(|(_, ty)| ty.clone()).collect();
                }
                Step::Successor(group) => {
                    draft.successors.push(self.label(false)?);
                    if self.eat("(") && !self.eat(")") {
                        read.add(group, self.mentions()?);
                        self.types_of(group, read)?;
                        self.expect(")")?;
                    }
                }
                Step::Region => draft.regions.push(self.region(vec![], false)?),
                Step::Properties => self.properties(row, draft)?,
                Step::Dictionary => self.dictionary(&mut draft.attrs)?,
                Step::Maybe(inner) => {
                    let first = inner
                        .iter()
                        .find_map(|s| if let Step::Word(w) = s { Some(w) } else { None });
                    if first.is_some_and(|word| self.sees(word)) {
                        self.steps(row, inner, read, draft)?;
                    }
                }
                _ => {
                    if let (Some(attr), Some(key)) = (self.step_attr(step, read)?, step.attribute())
                    {
                        self.spelled(&mut draft.attrs, key, attr)?;
                        if row.family.versioned.contains(&key) {
                            self.file.spellings.note_wording(row, Wording::Newer);
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn types_of(&mut self, group: usize, read: &mut Read) -> Result<()> {
        self.expect(":")?;
        read.listed.extend(self.type_list()?.into_iter().map(|ty| (Some(group), ty)));
        Ok(())
    }

    fn assumptions(&mut self, read: &mut Read) -> Result<Attr> {
        let one = |p: &mut Self| {
            if !p.sees("<") {
                p.expect("<")?;
            }
            Ok(Attr::opaque(&format!("{}{}", dialects::ASSUMPTION, p.balanced()?)))
        };
        let mut lists = vec![];
        while lists.is_empty() || self.eat(",") {
            read.add(0, [self.mention()?]);
            let list = if self.eat("[") { self.list("]", one)? } else { vec![one(self)?] };
            lists.push(Attr::Array(list.into()));
        }
        Ok(Attr::Array(lists.into()))
    }

    fn map_operands(&mut self, read: &mut Read, draft: &Draft) -> Result<()> {
        let start = self.at;
        self.expect("(")?;
        read.add(0, self.list(")", Self::mention)?);
        let dims = draft.attrs.get("map").and_then(Attr::as_map).map(|map| map.dims);
        if let Some(dims) = dims.filter(|&dims| dims != read.count(0)) {
            return Err(self.error_at(start, format!("the map takes {dims} dimensions")));
        }
        if self.eat("[") {
            read.add(0, self.list("]", Self::mention)?);
        }
        Ok(())
    }

    /// Integers and values up to `close`. Each value goes to `found`, and is `DYNAMIC` in the list.
    pub fn mixed(&mut self, close: &str, mut found: impl FnMut(Mention)) -> Result<Attr> {
        let entries = self.list(close, |p| {
            if p.peek() == b'%' {
                p.mention().map(&mut found).map(|()| DYNAMIC)
            } else {
                p.integer()
            }
        })?;
        Ok(Attr::Ints(64, entries.into()))
    }

    /// The attribute that a step reads, if it is there.
    fn step_attr(&mut self, step: Step, read: &mut Read) -> Result<Option<Attr>> {
        let start = self.at;
        Ok(Some(match step {
            Step::Mixed(group, _) => {
                self.expect("[")?;
                self.mixed("]", |mention| read.add(group, [mention]))?
            }
            Step::Value(_) => self.attr()?,
            Step::TypedValue(_) => {
                let attr = self.attr()?;
                let ty = attr
                    .ty()
                    .ok_or_else(|| self.error_at(start, "expected a value with a type"))?;
                read.written[0] = Some(ty.clone());
                attr
            }
            Step::Integer(_) => Attr::int(self.integer()?, Type::i64()),
            Step::Integers(_) => self.integers()?,
            Step::Flag(word, _) if self.eat(word) => Attr::Unit,
            Step::Flags(word, _) if self.eat(word) => {
                Attr::opaque(&format!("#arith.{word}{}", self.balanced()?))
            }
            Step::MaybeCase(cases, ..) if !cases.contains(&self.peek_word()) => return Ok(None),
            Step::Case(cases, _, bits) | Step::MaybeCase(cases, _, bits) => {
                let word = self.identifier("a keyword")?;
                let position = cases.iter().position(|case| *case == word);
                let unknown =
                    || self.error_at(start, format!("expected one of {}", cases.join(", ")));
                Attr::Number(position.ok_or_else(unknown)? as u128, Type::int(bits, Sign::Signless))
            }
            _ => return Ok(None),
        }))
    }
}
