//! Names of values and blocks, and uses that come before their definitions.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Parser;
use crate::error::{Error, Kind, Result};
use crate::ir::{BlockId, Name, OpId, Owner, Type, ValueId};

/// An operand as written, before its type is known.
#[derive(Clone, Copy)]
pub struct Mention {
    pub name: Name,
    /// The `1` of `%name#1`.
    pub position: usize,
    pub at: usize,
}

#[derive(Clone, Default)]
struct Binding {
    values: SmallVec<[ValueId; 1]>,
    /// How many isolated regions were open at its definition.
    level: usize,
}

/// Stand-ins for values that were used early, with the place of the first use.
type Early = FxHashMap<Name, Vec<(usize, ValueId, usize)>>;

#[derive(Default)]
struct Region {
    /// What its definitions hide.
    hidden: Vec<(Name, Binding)>,
    /// Each label, and where it was first named if it is not yet defined.
    labels: FxHashMap<Name, (BlockId, Option<usize>)>,
}

#[derive(Default)]
pub struct Scopes {
    /// By name.
    bindings: Vec<Binding>,
    regions: Vec<Region>,
    /// One per isolated region.
    early: Vec<Early>,
}

impl Parser<'_> {
    pub fn open_scope(&mut self, isolated: bool) {
        self.scopes.regions.push(Region::default());
        if isolated {
            self.scopes.early.push(Early::default());
        }
    }

    pub fn close_scope(&mut self, isolated: bool) -> Result<()> {
        let region = self.scopes.regions.pop().unwrap_or_default();
        for (name, binding) in region.hidden {
            self.scopes.bindings[name.0] = binding;
        }
        let labels =
            region.labels.iter().filter_map(|(name, (_, at))| Some(((*at)?, "block ^", name)));
        let early = if isolated { self.scopes.early.pop() } else { None }.unwrap_or_default();
        let values = early.iter().map(|(name, uses)| (uses[0].2, "value %", name));
        match labels.chain(values).min_by_key(|missing| missing.0) {
            Some((at, what, name)) => Err(self
                .error_at(at, format!("the {what}{} is not defined", self.module.names[name.0]))),
            None => Ok(()),
        }
    }

    pub fn value_name(&mut self) -> Result<Name> {
        let name = self.name(b'%', "a value's name")?;
        Ok(self.module.intern(&name[1..]))
    }

    pub fn mention(&mut self) -> Result<Mention> {
        let (at, name) = (self.at, self.value_name()?);
        let mut position = 0;
        if self.peek() == b'#' && self.byte(self.at + 1).is_ascii_digit() {
            position = self.name(b'#', "a result number")?[1..].parse().unwrap_or(usize::MAX);
        }
        Ok(Mention { name, position, at })
    }

    /// None or more, with commas between.
    pub fn mentions(&mut self) -> Result<SmallVec<[Mention; 4]>> {
        let mut mentions = SmallVec::new();
        while if mentions.is_empty() { self.peek() == b'%' } else { self.eat(",") } {
            mentions.push(self.mention()?);
        }
        Ok(mentions)
    }

    pub fn visible(&self, name: Name) -> &[ValueId] {
        let binding = self.scopes.bindings.get(name.0);
        binding
            .filter(|binding| binding.level == self.scopes.early.len())
            .map_or(&[], |b| &b.values)
    }

    pub fn resolve(&mut self, mention: Mention, ty: &Type) -> Result<ValueId> {
        let Mention { name, position, at } = mention;
        let value = match self.visible(name) {
            [] => {
                let early =
                    self.scopes.early.last_mut().map(|early| early.entry(name).or_default());
                let stand_in = self.module.add_value(ty.clone(), Owner::Op(OpId::default()), 0);
                if let Some(uses) = early {
                    uses.push((position, stand_in, at));
                }
                stand_in
            }
            values => self.pick(values, mention)?,
        };
        self.unify(value, ty, mention).map(|()| value)
    }

    fn pick(&self, values: &[ValueId], mention: Mention) -> Result<ValueId> {
        values.get(mention.position).copied().ok_or_else(|| {
            let name = &self.module.names[mention.name.0];
            self.error_at(mention.at, format!("%{name} has only {} results", values.len()))
        })
    }

    /// A use tells the type of an unknown op's result, and must agree with any other.
    fn unify(&mut self, value: ValueId, ty: &Type, mention: Mention) -> Result<()> {
        let known = &mut self.module[value].ty;
        if known.is_unknown() {
            *known = ty.clone();
        } else if known != ty && !ty.is_unknown() {
            let (known, name) = (known.clone(), &self.module.names[mention.name.0]);
            let message = format!("%{name} has the type {known}, but is used as {ty}");
            return Err(Error { kind: Kind::Verify, ..self.error_at(mention.at, message) });
        }
        Ok(())
    }

    pub fn define(&mut self, name: Name, values: SmallVec<[ValueId; 1]>, at: usize) -> Result<()> {
        if !self.visible(name).is_empty() {
            return Err(
                self.error_at(at, format!("%{} is defined twice", self.module.names[name.0]))
            );
        }
        let early = self.scopes.early.last_mut().filter(|early| !early.is_empty());
        for (position, stand_in, at) in
            early.and_then(|early| early.remove(&name)).unwrap_or_default()
        {
            let mention = Mention { name, position, at };
            let value = self.pick(&values, mention)?;
            self.unify(value, &self.module[stand_in].ty.clone(), mention)?;
            self.module.replace_uses(stand_in, value);
            // The op that mentions it may still be open, if the definition is in its own region.
            self.stand_ins.insert(stand_in, value);
        }
        for &value in &values {
            self.module[value].name = Some(name);
        }
        let scopes = &mut self.scopes;
        if scopes.bindings.len() <= name.0 {
            scopes.bindings.resize_with(self.module.names.len(), Binding::default);
        }
        let binding = Binding { values, level: scopes.early.len() };
        let hidden = std::mem::replace(&mut scopes.bindings[name.0], binding);
        if let Some(region) = scopes.regions.last_mut() {
            region.hidden.push((name, hidden));
        }
        Ok(())
    }

    /// The block of the label that comes next.
    pub fn label(&mut self, defining: bool) -> Result<BlockId> {
        let (at, text) = (self.at, self.name(b'^', "a block's label")?);
        let name = self.module.intern(&text[1..]);
        let Some(region) = self.scopes.regions.last_mut() else {
            return Err(self.expected("an op"));
        };
        let (block, missing) =
            region.labels.entry(name).or_insert_with(|| (self.module.add_block([]), Some(at)));
        let block = *block;
        if defining && missing.take().is_none() {
            return Err(self.error_at(at, format!("the block {text} is defined twice")));
        }
        self.module[block].name = Some(name);
        Ok(block)
    }
}
