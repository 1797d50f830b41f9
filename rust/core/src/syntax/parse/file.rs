//! The top level of a file: aliases, ops and resources.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Parser;
use crate::dialects;
use crate::error::Result;
use crate::ir::{Alias, Aliased, Attr, BlockId, Draft, Module, OpId, OpKind, Place, Resource};

/// The most that aliases may add to one alias.
const MAX_ALIAS_GROWTH: usize = 1 << 20;
/// The most that all uses of aliases may expand to: this, and `EXPANSION_PER_BYTE` of the input.
const BASE_EXPANSION: usize = 64 << 20;
const EXPANSION_PER_BYTE: usize = 64;

impl Parser<'_> {
    pub fn file(mut self) -> Result<Module> {
        let (start, block) = (self.at, self.module.add_block([]));
        self.open_scope(true);
        while !self.is_done() {
            match self.peek() {
                b'#' | b'!' => self.define_alias()?,
                b'{' if self.eat("{-#") => drop(self.list("#-}", Self::resource_section)?),
                _ => drop(self.op(block)?),
            }
        }
        self.close_scope(true)?;
        self.module.top = self.top(block, start);
        self.attach_blobs()?;
        self.list_symbols()?;
        let mut module = self.module;
        module.file = Arc::new(self.file);
        dialects::verify_module(&module, self.watch)?;
        Ok(module)
    }

    /// The file's only op if that is a module, and otherwise a new module around its ops.
    fn top(&mut self, block: BlockId, offset: usize) -> OpId {
        let only = self
            .module
            .ops_of(block)
            .next()
            .filter(|op| op.is_last() && op.name() == "builtin.module");
        match (only.map(|op| op.id), dialects::row("builtin.module")) {
            (None, Some(row)) => {
                let draft = Draft { regions: vec![vec![block]], ..Draft::default() };
                self.module.add_op(OpKind::Known(row), draft, Place { offset, written: 0..0 })
            }
            (only, _) => only.inspect(|&op| self.module.detach(op)).unwrap_or_default(),
        }
    }

    fn list_symbols(&mut self) -> Result<()> {
        let mut symbols = FxHashMap::default();
        let mut twice = None;
        self.module.op(self.module.top).walk(&mut |op| {
            let table = op.parent().filter(|parent| parent.name() == "builtin.module");
            if let (Some(table), Some(name)) = (table, op.attr("sym_name").and_then(Attr::as_str))
                && symbols.insert((table.id, name.to_owned()), op.id).is_some()
            {
                twice.get_or_insert((op.place.offset, name));
            }
            op.family().is_none() || op.name() == "builtin.module"
        });
        if let Some((at, name)) = twice {
            return Err(self.error_at(at, format!("the symbol @{name} is defined twice")));
        }
        self.module.symbols = symbols;
        Ok(())
    }

    fn define_alias(&mut self) -> Result<()> {
        let (start, sigil, is_alias) = (self.at, self.peek(), self.sees_alias());
        let name = self.name(sigil, "an alias")?;
        if !is_alias || self.file.aliases.contains_key(name) {
            let cause = if is_alias { "is defined twice" } else { "cannot hold a dot" };
            return Err(self.error_at(start, format!("the alias {name} {cause}")));
        }
        self.expect("=")?;
        let (first, before) = (self.at, self.expanded);
        self.deepest = 0;
        let value = if sigil == b'!' {
            Aliased::Type(self.ty()?)
        } else if self.sees("loc") {
            let location = self.location()?;
            Aliased::Location(self.slice(location)?.into())
        } else {
            Aliased::Attr(self.attr()?)
        };
        let growth = self.expanded - before;
        if growth > MAX_ALIAS_GROWTH {
            self.at = start;
            return Err(self.limit(format!("the alias {name} expands past the limit of 1 MiB")));
        }
        // Dense elements are shared, so their length costs nothing.
        let own = if let Aliased::Attr(Attr::Elements(_)) = value { 1 } else { self.end - first };
        let alias = Alias {
            value,
            pinned: false,
            size: own + growth,
            depth: self.deepest.saturating_sub(1),
        };
        self.file.aliases.insert(name.into(), alias);
        Ok(())
    }

    pub fn alias(&mut self) -> Result<&Aliased> {
        let (start, name) = (self.at, self.name(self.peek(), "an alias")?);
        let Some((position, _, alias)) = self.file.aliases.get_full(name) else {
            return Err(self.error_at(start, format!("the alias {name} is not defined")));
        };
        self.expanded += alias.size;
        self.reach(alias.depth)?;
        if self.expanded > BASE_EXPANSION + EXPANSION_PER_BYTE * self.at {
            return Err(self.limit(format!(
                "aliases expand past the limit of {EXPANSION_PER_BYTE} times the input"
            )));
        }
        Ok(&self.file.aliases[position].value)
    }

    /// Notes that text which passes through names this alias, if it is one.
    pub fn pin_alias(&mut self, name: &str) {
        if let Some(alias) = self.file.aliases.get_mut(name) {
            alias.pinned |= !(self.in_location && matches!(alias.value, Aliased::Location(_)));
        }
    }

    /// `name: { ... }`, with `item` for each entry.
    fn keyed(&mut self, mut item: impl FnMut(&mut Self, &str) -> Result<()>) -> Result<()> {
        let name = self.identifier("a name")?;
        self.expect(":")?;
        self.expect("{")?;
        self.list("}", |p| item(p, &name)).map(drop)
    }

    fn resource_section(&mut self) -> Result<()> {
        self.keyed(|p, section| p.keyed(|p, group| p.resource(section, group)))
    }

    fn resource(&mut self, section: &str, group: &str) -> Result<()> {
        let key = self.identifier("a resource key")?;
        self.expect(":")?;
        let start = self.at;
        let mut resource =
            Resource { section: section.into(), group: group.into(), key, value: self.span(0..0) };
        if resource.is_builtin() {
            self.hex_string()?;
        } else {
            self.pass_token()?;
        }
        resource.value.range = start..self.end;
        self.file.resources.push(resource);
        Ok(())
    }

    fn attach_blobs(&mut self) -> Result<()> {
        let mut blobs = FxHashMap::default();
        for resource in self.file.resources.iter().filter(|resource| resource.is_builtin()) {
            let range = &resource.value.range;
            if blobs.insert(resource.key.as_str(), range.start + 3..range.end - 1).is_some() {
                return Err(self.error_at(
                    range.start,
                    format!("the resource {} is defined twice", resource.key),
                ));
            }
        }
        let mut unread = Vec::new();
        for ((key, _), (at, elements)) in &self.resources {
            if let Some(digits) = blobs.get(key.as_ref())
                && !self.attach(elements, digits, *at)?
            {
                unread.push(key.to_string());
            }
        }
        self.file.pinned_keys.extend(unread);
        Ok(())
    }
}
