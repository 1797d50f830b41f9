//! Attributes. What padfold need not understand is kept as text.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use super::{AffineMap, Type, TypeKind};
use crate::constants::Data;

pub type Key = Cow<'static, str>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Attr {
    Unit,
    /// The bits of an integer or a float.
    Number(u128, Type),
    Str(Arc<[u8]>),
    Symbol(Arc<str>),
    Type(Type),
    Array(Arc<[Attr]>),
    Dict(Arc<Attrs>),
    /// `array<i64: ...>`, with the bits of one entry.
    Ints(u8, Arc<[i64]>),
    Map(Arc<AffineMap>),
    Elements(Arc<Elements>),
    /// Its text, and the type written after it.
    Opaque(Arc<str>, Option<Type>),
}

impl Attr {
    pub fn int(value: i64, ty: Type) -> Self {
        let bits = ty.load(&i128::from(value).to_le_bytes());
        Self::Number(bits, ty)
    }

    pub fn string(text: &str) -> Self {
        Self::Str(text.as_bytes().into())
    }

    pub fn opaque(text: &str) -> Self {
        Self::Opaque(text.into(), None)
    }

    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Number(bits, ty) if !matches!(ty.kind(), TypeKind::Float(_)) => {
                i64::try_from(ty.signed(*bits)).ok()
            }
            _ => None,
        }
    }

    pub fn as_ints(&self) -> Option<&[i64]> {
        if let Self::Ints(_, values) = self { Some(values) } else { None }
    }

    pub fn as_array(&self) -> Option<&[Self]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Arc<AffineMap>> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    pub fn as_type(&self) -> Option<&Type> {
        if let Self::Type(ty) = self { Some(ty) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Str(bytes) => str::from_utf8(bytes).ok(),
            Self::Symbol(name) => Some(name),
            _ => None,
        }
    }

    /// What stands between the angle brackets of an attribute such as `#linalg.type_fn<x>`.
    pub fn case(&self) -> Option<&str> {
        let Self::Opaque(text, _) = self else { return None };
        let open = text.bytes().position(|byte| byte == b'<')?;
        Some(text[open + 1..].strip_suffix('>')?.trim_ascii())
    }

    /// The type of the value that it stands for.
    pub fn ty(&self) -> Option<&Type> {
        match self {
            Self::Number(_, ty) | Self::Opaque(_, Some(ty)) => Some(ty),
            Self::Elements(elements) => Some(&elements.ty),
            _ => None,
        }
    }
}

/// A dictionary, sorted by key.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Attrs(Vec<(Key, Attr)>);

impl Attrs {
    /// The key that stands twice, if one does.
    pub fn extend(&mut self, entries: Vec<(Key, Attr)>) -> Result<(), Key> {
        self.0.extend(entries);
        self.0.sort_by(|a, b| a.0.cmp(&b.0));
        self.0
            .windows(2)
            .find(|pair| pair[0].0 == pair[1].0)
            .map_or(Ok(()), |p| Err(p[0].0.clone()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, key: &str) -> Option<&Attr> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, attr)| attr)
    }

    pub fn set(&mut self, key: impl Into<Key>, attr: Attr) {
        let key = key.into();
        match self.0.binary_search_by(|(name, _)| name.cmp(&key)) {
            Ok(position) => self.0[position].1 = attr,
            Err(position) => self.0.insert(position, (key, attr)),
        }
    }

    pub fn retain(&mut self, keep: impl Fn(&str, &Attr) -> bool) {
        self.0.retain(|(key, attr)| keep(key, attr));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Attr)> + Clone {
        self.0.iter().map(|(key, attr)| (key.as_ref(), attr))
    }
}

/// How dense elements are written.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Form {
    List,
    Hex,
    /// A blob of the input, by its key.
    Resource(Arc<str>),
    /// A new blob, named after the one it was made from.
    Derived(Arc<str>),
}

#[derive(Clone)]
pub struct Blob {
    pub data: Data,
    pub alignment: u32,
}

pub struct Elements {
    pub ty: Type,
    pub form: Form,
    /// A resource gets its data at the end of the file, or never.
    pub blob: OnceLock<Blob>,
}

impl Elements {
    /// More elements than this are written in hex, as MLIR does.
    const LONGEST_LIST: usize = 100;
    /// More elements than this are never compared or hashed.
    const LARGEST_COMPARED: usize = 64;

    pub fn new(ty: Type, form: Form, data: Data) -> Self {
        let alignment = u32::try_from(data.width().next_power_of_two()).unwrap_or(1);
        Self { ty, form, blob: Blob { data, alignment }.into() }
    }

    /// New elements. Those made from a resource are one too, unless they are a splat.
    pub fn derived(ty: Type, data: Data, origin: Option<&Self>) -> Self {
        let key = origin.and_then(Self::key).filter(|_| data.as_splat().is_none() && ty.bits() > 1);
        let form = match key {
            Some(key) => Form::Derived(key.clone()),
            None if data.len() > Self::LONGEST_LIST => Form::Hex,
            None => Form::List,
        };
        let mut elements = Self::new(ty, form, data);
        if let (Some(new), Some(old)) = (elements.blob.get_mut(), origin.and_then(|o| o.blob.get()))
        {
            new.alignment = new.alignment.max(old.alignment);
        }
        elements
    }

    pub fn data(&self) -> Option<&Data> {
        self.blob.get().map(|blob| &blob.data)
    }

    pub fn key(&self) -> Option<&Arc<str>> {
        if let Form::Resource(key) | Form::Derived(key) = &self.form { Some(key) } else { None }
    }

    fn identity(&self) -> Identity<'_> {
        match (self.data(), &self.form) {
            // Two elided weights are not known to be equal.
            (None, _) => Identity::Node(std::ptr::from_ref(self).addr()),
            (Some(data), Form::List | Form::Hex) if data.len() <= Self::LARGEST_COMPARED => data
                .to_vec()
                .map_or(Identity::Node(data.id()), |bytes| Identity::Bytes(bytes.into())),
            (Some(data), _) => {
                data.as_splat().map_or(Identity::Node(data.id()), |one| Identity::Bytes(one.into()))
            }
        }
    }
}

#[derive(PartialEq, Hash)]
enum Identity<'a> {
    Bytes(Cow<'a, [u8]>),
    Node(usize),
}

impl PartialEq for Elements {
    fn eq(&self, other: &Self) -> bool {
        self.ty == other.ty && self.identity() == other.identity()
    }
}

impl Eq for Elements {}

impl Hash for Elements {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.ty, self.identity()).hash(state);
    }
}
