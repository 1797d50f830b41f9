//! A whole file: the aliases that are in use, the ops, and the blobs that are in use.

use indexmap::IndexMap;

use super::names::Names;
use super::{Aliases, Printer, Style};
use crate::constants::{Data, Document};
use crate::io::{Span, Watch, in_parallel};
use crate::ir::schema::Family;
use crate::ir::text::{self, Sink};
use crate::ir::{Aliased, Attr, Blob, Elements, Form, Module, OpId};

/// Whether an attribute is long enough for its alias to be worth keeping.
fn takes_alias(attr: &Attr) -> bool {
    matches!(
        attr,
        Attr::Map(_) | Attr::Opaque(..) | Attr::Elements(_) | Attr::Array(_) | Attr::Dict(_)
    )
}

impl Sink for Printer<'_> {
    fn out(&mut self) -> &mut String {
        &mut self.document.text
    }

    fn alias(&mut self, attr: &Attr) -> bool {
        let aliases = self.aliases.filter(|aliases| !aliases.is_empty() && takes_alias(attr));
        let Some(&position) = aliases.and_then(|aliases| aliases.get(attr)) else { return false };
        self.used_aliases.insert(position);
        self.put(self.module.file.aliases.get_index(position).map_or("", |(name, _)| name));
        true
    }

    fn resource(&mut self, elements: &Elements, key: &str) {
        let Some(blob) = elements.blob.get() else { return text::identifier(self.out(), key) };
        let position = self.blob_positions.get(&blob.data.id()).copied().unwrap_or_else(|| {
            let own = matches!(&elements.form, Form::Resource(key)
                if self.module.file.keys.get(key).is_some_and(|known| std::sync::Arc::ptr_eq(known, key)));
            let key = if own { key.to_owned() } else { self.fresh_key(key) };
            self.blobs.insert_full(key, blob.clone()).0
        });
        self.blob_positions.insert(blob.data.id(), position);
        text::identifier(
            &mut self.document.text,
            self.blobs.get_index(position).map_or("", |(key, _)| key),
        );
    }

    fn hex(&mut self, data: &Data) {
        self.document.hex(data.clone());
    }
}

enum Entry<'m> {
    Blob(Blob),
    Text(&'m Span),
}

impl<'m> Printer<'m> {
    fn new(
        module: &'m Module,
        style: Style,
        names: &'m Names,
        aliases: Option<&'m Aliases<'m>>,
    ) -> Self {
        Self {
            module,
            style,
            document: Document::default(),
            indent: 0,
            names,
            aliases,
            used_aliases: <_>::default(),
            blobs: <_>::default(),
            blob_positions: <_>::default(),
            key_counts: <_>::default(),
        }
    }

    /// Writes the outermost ops on all cores, and returns whether it did.
    pub(super) fn shares_in_parallel(&mut self) -> bool {
        let (module, shares) = (self.module, self.module.shares());
        // A new blob's key depends on the blobs before it, so those are written in order.
        if shares.len() < 2 || !module.file.keys.is_empty() {
            return false;
        }
        let fork = |_| Self {
            indent: self.indent,
            ..Self::new(module, self.style, self.names, self.aliases)
        };
        let mut forks: Vec<_> = shares.iter().map(fork).collect();
        let write = |(): &mut (), (fork, ops): (&mut Self, &Vec<OpId>)| {
            for &op in ops {
                fork.new_line();
                fork.op(module.op(op));
            }
            Ok(())
        };
        let outcome = in_parallel(forks.iter_mut().zip(&shares), &Watch::default(), write);
        if outcome.is_err() || forks.iter().any(|fork| !fork.blobs.is_empty()) {
            return false;
        }
        for fork in forks {
            self.document.append(fork.document);
            self.used_aliases.extend(fork.used_aliases);
        }
        true
    }

    /// A key after `original` that neither the input nor the output has.
    fn fresh_key(&mut self, original: &str) -> String {
        let count = self.key_counts.entry(original.to_owned()).or_default();
        loop {
            *count += 1;
            let key = if *count == 1 {
                format!("{original}_folded")
            } else {
                format!("{original}_folded{count}")
            };
            if !self.module.file.keys.contains(key.as_str()) && !self.blobs.contains_key(&key) {
                return key;
            }
        }
    }

    /// The definitions of aliases. They are spelled out, so that none needs an unused one.
    fn definitions(&mut self) {
        self.aliases = None;
        let aliases = &self.module.file.aliases;
        let is_location = |value: &Aliased| matches!(value, Aliased::Location(_));
        let locations =
            self.style.debuginfo || aliases.values().any(|a| a.pinned && is_location(&a.value));
        for (position, (name, alias)) in aliases.iter().enumerate() {
            if self.used_aliases.contains(&position)
                || alias.pinned
                || locations && is_location(&alias.value)
            {
                self.out().extend([name, " = "]);
                match &alias.value {
                    Aliased::Attr(attr) => text::attr(self, attr),
                    Aliased::Type(ty) => self.put(ty.text()),
                    Aliased::Location(location) => self.put(location),
                }
                self.put("\n");
            }
        }
    }

    /// `name: {`, each item on a line of its own, and `}`.
    fn keyed<T>(
        &mut self,
        name: &str,
        items: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Self, T),
    ) {
        text::identifier(self.out(), name);
        self.put(": {");
        self.lines(items, write);
        self.put("}");
    }

    fn lines<T>(&mut self, items: impl IntoIterator<Item = T>, write: impl Fn(&mut Self, T)) {
        self.indent += 2;
        for (position, item) in items.into_iter().enumerate() {
            self.put(if position > 0 { "," } else { "" });
            self.new_line();
            write(self, item);
        }
        self.indent -= 2;
        self.new_line();
    }

    fn resources(&mut self) {
        let file = &self.module.file;
        let mut sections: IndexMap<&str, IndexMap<&str, IndexMap<String, Entry<'m>>>> =
            IndexMap::new();
        let blobs = std::mem::take(&mut self.blobs).into_iter();
        let blobs =
            blobs.map(|(key, blob)| ("dialect_resources", "builtin", key, Entry::Blob(blob)));
        let kept = (file
            .resources
            .iter()
            .filter(|r| !r.is_builtin() || file.pinned_keys.contains(&r.key)))
        .map(|r| (r.section.as_str(), r.group.as_str(), r.key.clone(), Entry::Text(&r.value)));
        for (section, group, key, entry) in blobs.chain(kept) {
            sections.entry(section).or_default().entry(group).or_default().insert(key, entry);
        }
        if sections.is_empty() {
            return;
        }
        self.put("\n{-#");
        self.lines(sections, |p, (section, groups)| {
            p.keyed(section, groups, |p, (group, entries)| {
                p.keyed(group, entries, Self::resource_entry);
            });
        });
        self.put("#-}\n");
    }

    fn resource_entry(&mut self, (key, entry): (String, Entry<'_>)) {
        text::identifier(self.out(), &key);
        self.put(": ");
        match entry {
            Entry::Text(span) => self.document.copy(span.clone()),
            Entry::Blob(Blob { data, alignment }) => {
                self.out().extend(["\"0x", &const_hex::encode_upper(alignment.to_le_bytes())]);
                self.document.hex(data);
                self.put("\"");
            }
        }
    }
}

#[allow(clippy::mutable_key_type, reason = "a resource gets its data once, while it is parsed")]
pub fn print(module: &Module, style: Style) -> Document {
    let top = module.op(module.top);
    let names = Names::new(top, style.generic);
    let mut aliases = Aliases::default();
    for (position, alias) in module.file.aliases.values().enumerate() {
        if let Aliased::Attr(attr) = &alias.value {
            aliases.entry(attr).or_insert(position);
        }
    }
    let mut printer = Printer::new(module, style, &names, Some(&aliases));
    printer.op(top);
    printer.put("\n");
    let ops = std::mem::take(&mut printer.document);
    printer.definitions();
    printer.document.append(ops);
    printer.resources();
    if style.debuginfo {
        printer.document.quotes(module.file.source.clone());
    }
    printer.document
}

/// One verified op, to show to a person.
pub fn print_op(module: &Module, op: OpId, style: Style) -> Document {
    let op = module.op(op);
    let mut outward = std::iter::once(op).chain(op.ancestors());
    let owner = outward.find(|op| op.family().is_some_and(Family::is_isolated)).unwrap_or(op);
    let names = Names::new(owner, true);
    let mut printer = Printer::new(module, style, &names, None);
    printer.op(op);
    printer.document
}
