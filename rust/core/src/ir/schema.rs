//! How an op is described. One description serves the parser, the printer and the verifier, and
//! tells every pass what the op means.

use std::borrow::Cow;

use super::{Key, OpRef, Type};

/// The type of an operand or a result, in terms of the types that the syntax writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ty {
    /// The written type of this number.
    T(usize),
    Index,
    Bool,
    /// The element of a written type.
    Element(usize),
    /// The part of a written complex type.
    Part(usize),
    /// A written type, with `i1` for its element.
    Mask(usize),
    /// A written type if that is a tensor. For a buffer, there is no such result.
    IfTensor(usize),
    /// The syntax lists the type of each one.
    Listed,
}

impl Ty {
    pub fn resolve<'t>(self, written: &Written<'t>) -> Option<Cow<'t, Type>> {
        Some(match self {
            Self::T(number) => Cow::Borrowed(written[number]?),
            Self::Index => Cow::Owned(Type::index()),
            Self::Bool => Cow::Owned(Type::bool()),
            Self::Element(number) => Cow::Borrowed(written[number]?.element()),
            Self::Part(number) => Cow::Borrowed(written[number]?.part()),
            Self::Mask(number) => Cow::Owned(written[number]?.with_element(Type::bool())),
            Self::IfTensor(number) => {
                Cow::Borrowed(written[number].filter(|ty| ty.tensor_shape().is_some())?)
            }
            Self::Listed => return None,
        })
    }
}

/// No syntax writes more types than this, lists apart.
pub type Written<'t> = [Option<&'t Type>; 3];

/// A group of operands.
#[derive(Clone, Copy)]
pub enum Group {
    One(Ty),
    Many(Ty),
}

impl Group {
    pub fn ty(self) -> Ty {
        let (Self::One(ty) | Self::Many(ty)) = self;
        ty
    }
}

/// One piece of an op's custom syntax. A string after the first names an attribute.
#[derive(Clone, Copy)]
pub enum Step {
    /// A keyword or punctuation.
    Word(&'static str),
    /// No space before the next piece.
    Tight,
    /// The operands of a group.
    Use(usize),
    /// `[%n, 4]`: a group, and the attribute that holds the integers.
    Mixed(usize, &'static str),
    /// `: a, b`, the types of a group, if it has operands.
    TypesOf(usize),
    /// The written type of this number.
    Written(usize),
    /// The types of all results, as a plain list.
    ResultTypes,
    /// `(operands) -> results`.
    Signature,
    /// An attribute in full.
    Value(&'static str),
    /// An attribute whose type is written type 0.
    TypedValue(&'static str),
    Integer(&'static str),
    /// `[1, 2]`.
    Integers(&'static str),
    /// An optional keyword, for a unit attribute.
    Flag(&'static str, &'static str),
    /// An optional `word<flags>`, for an attribute `#arith.word<flags>`.
    Flags(&'static str, &'static str),
    /// A keyword, for its position as an integer of so many bits.
    Case(&'static [&'static str], &'static str, u32),
    /// The same, but optional.
    MaybeCase(&'static [&'static str], &'static str, u32),
    /// `(dims)[symbols]` of the attribute `map`, which are group 0.
    MapOperands,
    /// `%a<umin = 1>, %b[<udiv = 2>, <udiv = 3>] : index, index`: group 0, with IREE's
    /// assumptions about each value. The results have the same types.
    Assumptions(&'static str),
    /// A block, and a group as its arguments.
    Successor(usize),
    Region,
    /// An optional `<key = value>`: the versioned attributes, as MLIR writes them after 22.
    Properties,
    /// `{...}`: the attributes that no other step writes.
    Dictionary,
    /// Steps that are present if their first word is.
    Maybe(&'static [Step]),
}

impl Step {
    pub fn attribute(self) -> Option<&'static str> {
        match self {
            Self::Mixed(_, name)
            | Self::Assumptions(name)
            | Self::Value(name)
            | Self::TypedValue(name)
            | Self::Integer(name)
            | Self::Integers(name)
            | Self::Flag(_, name)
            | Self::Flags(_, name)
            | Self::Case(_, name, _)
            | Self::MaybeCase(_, name, _) => Some(name),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Syntax {
    Steps(&'static [Step]),
    Module,
    Function,
    Global,
    Select,
    For,
    Forall,
    InParallel,
    If,
    While,
    Generic,
    /// A named linalg op: `ins(...) outs(...) -> results`.
    Named,
    /// A linalg op whose results go unwritten, and the list of integers after its operands.
    Shorthand(Option<&'static str>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// It may be erased when unused, and merged with an equal op, if its regions allow.
    Pure,
    /// It may be erased when unused.
    Reads,
    /// It stays.
    Writes,
    /// It ends a block, and has no effect of its own.
    Terminator,
    /// It stands in a terminator and hands a value to the loop, with no effect of its own.
    Combines,
}

/// What a pass may assume of an op's results.
#[derive(Clone, Copy)]
pub struct Traits {
    /// Some operand values stop the program, or make its behaviour undefined.
    pub traps: bool,
    /// Some operand values give poison, even without flags.
    pub poisons: bool,
    /// It works on scalars, and MLIR and IEEE 754 fix every bit of its result.
    pub exact: bool,
}

impl Traits {
    pub const UNKNOWN: Self = Self { traps: true, poisons: true, exact: false };
    pub const EXACT: Self = Self { traps: false, poisons: false, exact: true };
    /// The last bits depend on the target's math library.
    pub const APPROXIMATE: Self = Self { exact: false, ..Self::EXACT };
    pub const MAY_TRAP: Self = Self { traps: true, ..Self::EXACT };
    pub const MAY_POISON: Self = Self { poisons: true, ..Self::EXACT };

    /// `family`, with these traits.
    pub const fn of(self, family: Family) -> Family {
        Family { traits: self, ..family }
    }
}

/// An op's own rules, checked once its operands, results and attributes fit its family.
pub type Rule = fn(OpRef<'_>) -> Result<(), String>;

/// Names a type or an attribute value of the op that padfold does not model, if it has one.
pub type Gap = fn(OpRef<'_>) -> Option<String>;

/// What ops with the same syntax, rules and traits share.
#[derive(Clone, Copy)]
pub struct Family {
    pub operands: &'static [Group],
    /// `[Listed]` is any number of results.
    pub results: &'static [Ty],
    pub regions: usize,
    pub syntax: Syntax,
    /// Its inherent attributes, besides those of the steps.
    pub properties: &'static [&'static str],
    /// Attributes of the steps that padfold reads and writes but gives no meaning.
    pub unmodelled: &'static [&'static str],
    /// Attributes that are neither inherent nor prefixed, and are known to change no value.
    pub hints: &'static [&'static str],
    /// Attributes whose custom form differs between versions of MLIR.
    pub versioned: &'static [&'static str],
    pub gap: Gap,
    pub traits: Traits,
    pub effect: Effect,
    pub elementwise: bool,
    pub rule: Rule,
}

pub const SEGMENTS: &str = "operandSegmentSizes";

impl Family {
    pub const PLAIN: Self = Self {
        operands: &[],
        results: &[],
        regions: 0,
        syntax: Syntax::Steps(&[]),
        properties: &[],
        unmodelled: &[],
        hints: &[],
        versioned: &[],
        gap: |_| None,
        traits: Traits { poisons: false, ..Traits::UNKNOWN },
        effect: Effect::Pure,
        elementwise: false,
        rule: |_| Ok(()),
    };

    /// Whether an attribute has to say where each group of operands ends.
    pub fn is_segmented(&self) -> bool {
        self.operands.iter().filter(|group| matches!(group, Group::Many(_))).count() > 1
            && !matches!(self.syntax, Syntax::Shorthand(_))
    }

    pub fn is_structured(&self) -> bool {
        matches!(self.syntax, Syntax::Generic | Syntax::Named | Syntax::Shorthand(_))
    }

    /// Whether its regions cannot use values from outside.
    pub fn is_isolated(&self) -> bool {
        matches!(self.syntax, Syntax::Module | Syntax::Function)
    }

    pub fn steps(&self) -> &'static [Step] {
        if let Syntax::Steps(steps) = self.syntax { steps } else { &[] }
    }

    /// Whether the steps write this attribute outside the dictionary.
    pub fn spells(&self, key: &str) -> bool {
        fn any(steps: &[Step], key: &str) -> bool {
            steps.iter().any(|step| match step {
                Step::Maybe(inner) => any(inner, key),
                _ => step.attribute() == Some(key),
            })
        }
        if key == SEGMENTS { self.is_segmented() } else { any(self.steps(), key) }
    }

    /// The inherent attributes, modelled or not.
    pub fn attributes(&self) -> impl Iterator<Item = &'static str> {
        let steps = self.steps().iter().flat_map(|step| match step {
            Step::Maybe(inner) => inner,
            _ => std::slice::from_ref(step),
        });
        steps.filter_map(|step| step.attribute()).chain(self.properties.iter().copied())
    }

    /// `name` as a key of `Attrs`. An inherent attribute's needs no allocation.
    pub fn key(&self, name: &str) -> Key {
        let is_it = |key: &&str| *key == name;
        let listed = self.properties.iter().copied().chain([SEGMENTS]).find(is_it);
        let inherent = listed.or_else(|| self.attributes().find(is_it));
        inherent.map_or_else(|| name.to_owned().into(), Key::from)
    }

    /// Whether the generic form writes this attribute in angle brackets.
    pub fn is_property(&self, key: &str) -> bool {
        self.properties.contains(&key) || self.spells(key)
    }

    /// Whether padfold knows what this attribute means for the op.
    pub fn models(&self, key: &str) -> bool {
        self.is_property(key) && !self.unmodelled.contains(&key) || self.hints.contains(&key)
    }
}

/// A known op.
pub struct Row {
    pub name: &'static str,
    pub family: &'static Family,
    /// Its position in the table.
    pub number: usize,
}

/// Dialects whose every op has a row or is known to pass through: any other is a mistake.
pub const COMPLETE: [&str; 6] = ["arith", "builtin", "complex", "func", "linalg", "math"];
/// MLIR's other dialects of ops that compute values.
const PARTIAL: [&str; 4] = ["affine", "cf", "scf", "tensor"];

/// Whether an attribute that no row lists is known to change no value. By MLIR's convention, one
/// with a dialect's prefix may be discarded; yet the dialects of the known ops read their own.
pub fn is_discardable(key: &str) -> bool {
    let is_read = |dialect| COMPLETE.contains(&dialect) || PARTIAL.contains(&dialect);
    key.split_once('.').is_some_and(|(dialect, _)| !is_read(dialect))
}
