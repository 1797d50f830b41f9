//! Digests that cover an op and everything that it names, however indirectly.
//!
//! Functions and globals name each other, perhaps in circles. Each is encoded once, with symbols
//! by name. A circle of them then shares one digest, which covers those of all that it reaches.

use std::sync::Arc;

use indexmap::IndexSet;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::encode::{Encoder, Encoding, Memo};
use crate::error::Result;
use crate::io::Watch;
use crate::ir::schema::Syntax;
use crate::ir::{Attr, Module, OpId, OpKind, OpRef, Piece, Type, ValueId};

/// None for something that holds data which the file leaves out: it equals nothing.
pub type Digest = Option<[u8; 32]>;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Node {
    Op(OpId),
    /// It leads to the ops that may give the symbol its value, such as initializers.
    Symbol(Arc<str>),
}

/// A digest with symbols by name only, and the nodes that it leaves out.
#[derive(Clone)]
struct Local {
    digest: Digest,
    named: Vec<Node>,
}

/// The digests of one module, which must not change while they are in use.
#[derive(Default)]
pub struct Digests {
    memo: Memo,
    locals: FxHashMap<OpId, Local>,
    complete: FxHashMap<Node, Digest>,
    definers: Option<FxHashMap<Arc<str>, Vec<Node>>>,
    resources: Option<blake3::Hash>,
}

/// One digest for a set of them.
fn combined(digests: impl IntoIterator<Item = Digest>) -> Digest {
    let mut all = digests.into_iter().collect::<Option<Vec<_>>>()?;
    all.sort_unstable();
    all.dedup();
    Some(blake3::hash(all.as_flattened()).into())
}

fn paired(first: Digest, second: Digest) -> Digest {
    Some(blake3::hash([first?, second?].as_flattened()).into())
}

/// Whether nothing outside its module can name the op.
pub fn is_private(op: OpRef<'_>) -> bool {
    let (text, properties) = match &op.kind {
        OpKind::Foreign(foreign) => (foreign.pieces.iter().flatten().next(), &foreign.properties),
        OpKind::Known(_) => (None, &None),
    };
    if let Some(Piece::Text(text)) = text {
        return matches!(text.split_whitespace().next(), Some("private" | "\"private\""));
    }
    let attrs = if let Some(Attr::Dict(entries)) = properties { entries } else { &op.attrs };
    attrs.get("sym_visibility").and_then(Attr::as_str) == Some("private")
}

impl Digests {
    /// With `by_identity`, no weight is read, and the digests serve only among living clones.
    pub fn new(by_identity: bool) -> Self {
        let mut digests = Self::default();
        digests.memo.by_identity = by_identity;
        digests
    }

    /// The op, with its regions and its weights.
    pub fn op(&mut self, module: &Module, op: OpId, watch: &Watch) -> Result<Digest> {
        let local = self.local(module, op, watch)?;
        self.completed(module, &local, watch)
    }

    /// The op without the tensor constants in its regions, and a list of those.
    pub fn outline(
        &mut self,
        module: &Module,
        op: OpId,
        watch: &Watch,
    ) -> Result<(Digest, Vec<ValueId>)> {
        let mut holes = None;
        let local = self.encoded(module, watch, |encoder, out| {
            encoder.holes = Some(Vec::new());
            encoder.op(module.op(op), out).map(|()| holes = encoder.holes.take())
        })?;
        Ok((self.completed(module, &local, watch)?, holes.unwrap_or_default()))
    }

    /// From now on, `op` counts as no more than `label` in the digests of the ops that name it.
    pub fn relabel(&mut self, op: OpId, label: &str) {
        let digest = blake3::derive_key("padfold: a relabelled op", label.as_bytes());
        self.complete.insert(Node::Op(op), Some(digest));
    }

    /// One attribute of an op, or its absence. Symbols count by name.
    pub fn attribute(&mut self, op: OpRef<'_>, key: &str, watch: &Watch) -> Result<Digest> {
        let encode = |encoder: &mut Encoder<'_>, out: &mut _| encoder.optional(op.attr(key), out);
        Ok(self.encoded(op.module, watch, encode)?.digest)
    }

    /// Unlike its text, this tells what the aliases inside a type stand for.
    pub fn ty(&mut self, module: &Module, ty: &Type, watch: &Watch) -> Result<Digest> {
        let mut out = Encoding::default();
        Encoder::new(module, &mut self.memo, watch).ty(ty, &mut out)?;
        Ok((!out.is_incomparable).then(|| blake3::hash(&out.bytes).into()))
    }

    fn encoded(
        &mut self,
        module: &Module,
        watch: &Watch,
        encode: impl FnOnce(&mut Encoder<'_>, &mut Encoding) -> Result<()>,
    ) -> Result<Local> {
        let (mut encoder, mut out) = (Encoder::new(module, &mut self.memo, watch), <_>::default());
        encode(&mut encoder, &mut out)?;
        let mut named = Vec::new();
        for (user, symbol) in encoder.references {
            named.extend(module.op(user).lookup(&symbol).map(|target| Node::Op(target.id)));
            named.push(Node::Symbol(symbol));
        }
        if out.is_foreign {
            let hash = self.resources.get_or_insert_with(|| foreign_resources(module));
            out.bytes.extend(hash.as_bytes());
        }
        Ok(Local { digest: (!out.is_incomparable).then(|| blake3::hash(&out.bytes).into()), named })
    }

    fn local(&mut self, module: &Module, op: OpId, watch: &Watch) -> Result<Local> {
        if !self.locals.contains_key(&op) {
            let local =
                self.encoded(module, watch, |encoder, out| encoder.op(module.op(op), out))?;
            self.locals.insert(op, local);
        }
        Ok(self.locals[&op].clone())
    }

    /// The ops outside functions that name `symbol`, and so may define it or store to it.
    fn definers(&mut self, module: &Module, symbol: &str, watch: &Watch) -> Result<Vec<Node>> {
        if self.definers.is_none() {
            let (mut loose, mut found) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
            module.op(module.top).walk(&mut |op| {
                let syntax = op.family().map(|family| family.syntax);
                if !matches!(syntax, Some(Syntax::Module | Syntax::Function | Syntax::Global)) {
                    loose.push(op.id);
                }
                matches!(syntax, Some(Syntax::Module))
            });
            for op in loose {
                for node in self.local(module, op, watch)?.named {
                    if let Node::Symbol(name) = node {
                        found.entry(name).or_default().push(Node::Op(op));
                    }
                }
            }
            self.definers = Some(found);
        }
        Ok(self.definers.as_ref().and_then(|all| all.get(symbol)).cloned().unwrap_or_default())
    }

    /// The digest of `start` together with all that it reaches.
    fn completed(&mut self, module: &Module, start: &Local, watch: &Watch) -> Result<Digest> {
        let mut nodes = IndexSet::<Node, FxBuildHasher>::default();
        let (mut graph, mut edges) = (DiGraph::<Local, ()>::default(), Vec::new());
        nodes.extend(start.named.iter().filter(|&n| !self.complete.contains_key(n)).cloned());
        while let Some(node) = nodes.get_index(graph.node_count()).cloned() {
            let local = match &node {
                Node::Op(op) => self.local(module, *op, watch)?,
                Node::Symbol(name) => Local {
                    digest: Some(blake3::hash(name.as_bytes()).into()),
                    named: self.definers(module, name, watch)?,
                },
            };
            for next in local.named.iter().filter(|&next| !self.complete.contains_key(next)) {
                edges.push((graph.node_count(), nodes.insert_full(next.clone()).0));
            }
            graph.add_node(local);
        }
        for (from, to) in edges {
            graph.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
        }
        // Each circle comes after those that it reaches, and its own members are not complete yet.
        for circle in kosaraju_scc(&graph) {
            let named = circle.iter().flat_map(|&member| &graph[member].named);
            let reached = combined(named.filter_map(|node| self.complete.get(node).copied()));
            let shared = paired(combined(circle.iter().map(|&m| graph[m].digest)), reached);
            for member in circle {
                let digest = paired(graph[member].digest, shared);
                self.complete.insert(nodes[member.index()].clone(), digest);
            }
        }
        Ok(paired(start.digest, combined(start.named.iter().map(|node| self.complete[node]))))
    }
}

/// The hash of the other dialects' resources. Nothing here can tell which text names which.
fn foreign_resources(module: &Module) -> blake3::Hash {
    let others = module.file.resources.iter().filter(|resource| !resource.is_builtin());
    let digests = others.map(|one| {
        let parts = [&one.section, &one.group, &one.key].map(String::as_bytes);
        let hashes = parts.into_iter().chain([one.value.bytes()]).map(blake3::hash);
        hashes.map(|hash| Some(hash.into())).reduce(paired).flatten()
    });
    combined(digests).unwrap_or_default().into()
}
