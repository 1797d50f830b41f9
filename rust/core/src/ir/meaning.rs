//! What an op means, as its row says: whether it is opaque, its traits, and its effect.
//!
//! A row is closed. An op with an attribute, a value or a type that its row does not list is
//! opaque: it is still read, verified and written, but it has no more meaning than an unknown op.

use std::borrow::Cow;

use super::schema::{Effect, Family, Row, Traits, is_discardable};
use super::{Attr, Container, Module, OpId, OpKind, OpRef, Spelling, ValueId};

/// How the public name of an opaque op starts.
pub const OPAQUE: &str = "opaque(";
/// The flags of `fastmath<...>`, all of which `fast` stands for.
pub const FASTMATH: [&str; 7] = ["reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"];
/// The flags of `overflow<...>`.
pub const OVERFLOW: [&str; 2] = ["nsw", "nuw"];
/// The flags that promise something of the operands. A broken promise makes the result poison.
const PROMISES: [&str; 5] = ["nsw", "nuw", "exact", "nnan", "ninf"];

impl<'m> OpRef<'m> {
    /// The row that gives the op its meaning. An unknown or an opaque op has none.
    pub fn row(self) -> Option<&'static Row> {
        let OpKind::Known(row) = self.kind else { return None };
        self.gap(row.family).is_none().then_some(row)
    }

    /// The name by which patterns know it. An opaque op goes by `opaque(NAME)`, so that code which
    /// dispatches on names cannot take it for the op that it resembles.
    pub fn public_name(self) -> Cow<'m, str> {
        match self.why_opaque() {
            Some(_) => format!("{OPAQUE}{})", self.name()).into(),
            None => self.name().into(),
        }
    }

    /// What the op has that its row does not model, worded to follow the op's name.
    pub fn why_opaque(self) -> Option<String> {
        if let OpKind::Foreign(foreign) = &self.kind {
            // A known op comes here in a form that its row lacks, such as a call with a tied result.
            let reason = "is written in a form that padfold does not model";
            return foreign.has_row.then(|| reason.into());
        }
        self.gap(self.family()?)
    }

    fn gap(self, family: &Family) -> Option<String> {
        let is_unlisted = |key: &&str| !family.models(key) && !is_discardable(key);
        if let Some(key) = self.attrs.iter().map(|(key, _)| key).find(is_unlisted) {
            return Some(format!("has the attribute {key}, which padfold does not model"));
        }
        if self.spelling == Spelling::OwnBody {
            return Some("has another body than its name implies".into());
        }
        (family.gap)(self).or_else(|| self.inner_gap(family))
    }

    /// Whoever reads an op by its name takes its terminator and its implied body for granted,
    /// so the op is opaque if one of those is.
    fn inner_gap(self, family: &Family) -> Option<String> {
        if family.regions == 0 {
            return None;
        }
        let explain = |op: Self| Some(format!("holds {}, which {}", op.name(), op.why_opaque()?));
        if self.has_implied_body() || family.effect == Effect::Terminator {
            return self.blocks().flat_map(|block| self.module.ops_of(block)).find_map(explain);
        }
        let ends = self.blocks().filter_map(|block| self.module.last_of(block));
        ends.filter(|op| op.is_terminator()).find_map(explain)
    }

    fn traits(self) -> Traits {
        self.row().map_or(Traits::UNKNOWN, |row| row.family.traits)
    }

    /// Whether some operand values could stop the program or make its behaviour undefined.
    pub fn may_trap(self) -> bool {
        let map = || self.attr("map").and_then(Attr::as_map);
        self.traits().traps || map().is_some_and(|map| map.may_divide_by_zero())
    }

    /// Whether it can make poison from operands that are not poison.
    pub fn may_poison(self) -> bool {
        self.traits().poisons || self.flags().iter().any(|flag| PROMISES.contains(flag))
    }

    /// Whether MLIR and IEEE 754 fix every bit of this scalar op's result, flags aside.
    pub fn is_exact(self) -> bool {
        self.traits().exact
    }

    /// The fastmath, overflow and `exact` flags that are set, with `fast` spelled out.
    pub fn flags(self) -> Vec<&'static str> {
        let Some(row) = self.row() else { return vec![] };
        let attr = |key| self.attr(key).filter(|_| row.family.models(key));
        let mut flags = Vec::from_iter(attr("isExact").map(|_| "exact"));
        for (key, known) in [("fastmath", &FASTMATH[..]), ("overflowFlags", &OVERFLOW[..])] {
            let Some(given) = attr(key).and_then(Attr::case) else { continue };
            let is_set =
                |flag: &&str| given.split(',').any(|w| [*flag, "fast"].contains(&w.trim()));
            flags.extend(known.iter().copied().filter(is_set));
        }
        flags
    }

    /// The strongest effect of the op and its regions.
    pub fn effect(self) -> Effect {
        let Some(own) = self.row().map(|row| row.family.effect) else { return Effect::Writes };
        if own == Effect::Writes
            || own != Effect::Terminator
                && self.operand_types().any(|ty| ty.container() == Some(Container::Memref))
        {
            return Effect::Writes;
        }
        let inside = self.blocks().flat_map(|block| self.module.ops_of(block));
        inside.map(Self::effect).fold(own, |effect, inner| match inner {
            Effect::Writes => inner,
            Effect::Reads if effect == Effect::Pure => inner,
            _ => effect,
        })
    }

    pub fn is_dead(self) -> bool {
        self.is_unused() && matches!(self.effect(), Effect::Pure | Effect::Reads)
    }

    /// Whether it is a global that nothing can store to. IREE lets an initializer store to a
    /// global that is not `mutable`, so only loads may name it.
    pub fn is_constant_global(self) -> bool {
        let is_only_loaded = |name: &str| {
            !self.module.escaped.contains(name) && !self.module.file.pinned_symbols.contains(name)
        };
        self.row().is_some_and(|row| row.name == "util.global")
            && self.attr("is_mutable").is_none()
            && self.attr("sym_name").and_then(Attr::as_str).is_some_and(is_only_loaded)
    }

    /// Visits each symbol that the op's attributes and properties name.
    pub fn symbols(self, visit: &mut impl FnMut(&'m str)) {
        fn search<'m>(attr: &'m Attr, visit: &mut impl FnMut(&'m str)) {
            match attr {
                Attr::Symbol(name) => visit(name),
                Attr::Array(items) => items.iter().for_each(|item| search(item, visit)),
                Attr::Dict(entries) => entries.iter().for_each(|(_, item)| search(item, visit)),
                _ => {}
            }
        }
        let op = &self.module[self.id];
        let properties = if let OpKind::Foreign(foreign) = &op.kind {
            foreign.properties.as_ref()
        } else {
            None
        };
        for attr in op.attrs.iter().map(|(_, attr)| attr).chain(properties) {
            search(attr, visit);
        }
    }
}

impl Module {
    /// The attribute that `value` always equals: a constant op's, or a constant global's.
    pub fn constant(&self, value: ValueId) -> Option<&Attr> {
        let op = self.definition(value)?;
        let (holder, key) = match op.name() {
            "arith.constant" | "complex.constant" | "flow.tensor.constant" => (op, "value"),
            "util.global.load" => {
                let global = op.lookup(op.attr("global")?.as_str()?)?;
                (global.is_constant_global().then_some(global)?, "initial_value")
            }
            _ => return None,
        };
        let attr = self.bound.get(&holder.id).or_else(|| holder.attr(key))?;
        (op.row().is_some() && attr.ty().is_none_or(|ty| *ty == self[value].ty)).then_some(attr)
    }

    /// Adds the symbols that a new op names to `escaped`, unless the op only loads a global.
    pub(super) fn note_escapes(&mut self, id: OpId) {
        let (op, mut names) = (self.op(id), Vec::new());
        op.symbols(&mut |name| names.push(name.to_owned()));
        if !names.is_empty() && op.row().is_none_or(|row| row.name != "util.global.load") {
            self.escaped.extend(names);
        }
    }
}
