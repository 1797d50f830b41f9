//! Types. Each carries its canonical text, which is also its identity.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock};

use rustc_hash::FxBuildHasher;

use super::{Attr, text};
use crate::floats::FloatFormat;

/// An extent, offset or stride that is known only at run time.
pub const DYNAMIC: i64 = i64::MIN;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Signless,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Container {
    Tensor,
    Memref,
    Vector,
}

#[derive(Clone)]
pub struct Shaped {
    pub container: Container,
    /// None without a rank.
    pub shape: Option<Vec<i64>>,
    /// The dimensions of a vector that are written `[4]`.
    pub scalable: Vec<usize>,
    pub element: Type,
    /// A tensor's encoding, or a memref's layout and memory space.
    pub extras: Vec<Attr>,
}

pub enum TypeKind {
    Int(u32, Sign),
    Index,
    Float(&'static FloatFormat),
    Complex(Type),
    Shaped(Shaped),
    Function(Vec<Type>, Vec<Type>),
    Other,
    /// The result of an unknown op in custom form, until a use tells its type.
    Unknown,
}

struct Inner {
    kind: TypeKind,
    text: Box<str>,
    hash: u64,
}

#[derive(Clone)]
pub struct Type(Arc<Inner>);

macro_rules! shared {
    ($name:ident, $make:expr) => {
        pub fn $name() -> Self {
            static TYPE: LazyLock<Type> = LazyLock::new(|| $make);
            TYPE.clone()
        }
    };
}

impl Type {
    fn new(kind: TypeKind, text: impl Into<Box<str>>) -> Self {
        let text = text.into();
        Self(Arc::new(Inner { kind, hash: FxBuildHasher.hash_one(&text), text }))
    }

    shared!(index, Type::new(TypeKind::Index, "index"));
    shared!(unknown, Type::new(TypeKind::Unknown, "<unknown>"));
    shared!(bool, Type::int(1, Sign::Signless));
    shared!(i32, Type::int(32, Sign::Signless));
    shared!(i64, Type::int(64, Sign::Signless));
    shared!(f64, Type::float(FloatFormat::F64));

    pub fn int(bits: u32, sign: Sign) -> Self {
        let prefix = ["i", "si", "ui"][sign as usize];
        Self::new(TypeKind::Int(bits, sign), format!("{prefix}{bits}"))
    }

    pub fn float(format: &'static FloatFormat) -> Self {
        Self::new(TypeKind::Float(format), format.name)
    }

    pub fn complex(part: Self) -> Self {
        let text = format!("complex<{part}>");
        Self::new(TypeKind::Complex(part), text)
    }

    pub fn other(text: &str) -> Self {
        Self::new(TypeKind::Other, text)
    }

    pub fn function(inputs: Vec<Self>, results: Vec<Self>) -> Self {
        let mut text = String::with_capacity(128);
        text::signature(&mut text, &inputs, &results);
        Self::new(TypeKind::Function(inputs, results), text)
    }

    pub fn tensor(shape: Vec<i64>, element: Self, encoding: Option<Attr>) -> Self {
        let (container, extras) = (Container::Tensor, encoding.into_iter().collect());
        Self::shaped(Shaped { container, shape: Some(shape), scalable: vec![], element, extras })
    }

    pub fn shaped(shaped: Shaped) -> Self {
        let mut text = String::from(["tensor<", "memref<", "vector<"][shaped.container as usize]);
        if shaped.shape.is_none() {
            text.push_str("*x");
        }
        for (dim, &extent) in shaped.shape.iter().flatten().enumerate() {
            let mut buffer = itoa::Buffer::new();
            let digits = if extent == DYNAMIC { "?" } else { buffer.format(extent) };
            let scalable = shaped.scalable.contains(&dim);
            text.extend(if scalable { ["[", digits, "]x"] } else { ["", digits, "x"] });
        }
        text.push_str(shaped.element.text());
        for extra in &shaped.extras {
            text.push_str(", ");
            text::nested(&mut text, extra);
        }
        text.push('>');
        Self::new(TypeKind::Shaped(shaped), text)
    }

    pub fn kind(&self) -> &TypeKind {
        &self.0.kind
    }

    pub fn text(&self) -> &str {
        &self.0.text
    }

    pub fn as_shaped(&self) -> Option<&Shaped> {
        if let TypeKind::Shaped(shaped) = self.kind() { Some(shaped) } else { None }
    }

    pub fn container(&self) -> Option<Container> {
        self.as_shaped().map(|shaped| shaped.container)
    }

    /// The shape of a ranked tensor.
    pub fn tensor_shape(&self) -> Option<&[i64]> {
        self.as_shaped().filter(|shaped| shaped.container == Container::Tensor)?.shape.as_deref()
    }

    /// Empty for a scalar, and without a rank.
    pub fn shape(&self) -> &[i64] {
        self.as_shaped().and_then(|shaped| shaped.shape.as_deref()).unwrap_or_default()
    }

    pub fn is_unranked(&self) -> bool {
        self.as_shaped().is_some_and(|shaped| shaped.shape.is_none())
    }

    pub fn is_static(&self) -> bool {
        !self.is_unranked() && !self.shape().contains(&DYNAMIC)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.kind(), TypeKind::Unknown)
    }

    /// The shape, if it is static.
    pub fn extents(&self) -> Option<Vec<usize>> {
        let extents = self.shape().iter().map(|&extent| usize::try_from(extent).ok());
        if self.is_unranked() { None } else { extents.collect() }
    }

    /// A scalar is its own element.
    pub fn element(&self) -> &Self {
        self.as_shaped().map_or(self, |shaped| &shaped.element)
    }

    /// The type of a complex number's parts. Any other type is its own part.
    pub fn part(&self) -> &Self {
        if let TypeKind::Complex(part) = self.kind() { part } else { self }
    }

    pub fn with_element(&self, element: Self) -> Self {
        match self.as_shaped() {
            Some(shaped) if shaped.element == element => self.clone(),
            Some(shaped) => Self::shaped(Shaped { element, ..shaped.clone() }),
            None => element,
        }
    }

    /// Bits of one element, or 0 if it is not a number.
    pub fn bits(&self) -> u32 {
        match self.element().kind() {
            TypeKind::Int(bits, _) => *bits,
            TypeKind::Index => 64,
            TypeKind::Float(format) => format.bits,
            TypeKind::Complex(part) => 2 * part.bits(),
            _ => 0,
        }
    }

    /// Bytes that a constant stores per element.
    pub fn width(&self) -> usize {
        match self.element().kind() {
            TypeKind::Complex(part) => 2 * part.width(),
            _ => self.bits().div_ceil(8) as usize,
        }
    }
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.hash == other.0.hash && self.0.text == other.0.text
    }
}

impl Eq for Type {}

impl Hash for Type {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}
