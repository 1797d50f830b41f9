//! Affine maps. Expressions are not reordered, so that MLIR simplifies the output as it did the input.

use std::fmt::Write;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Mul,
    FloorDiv,
    CeilDiv,
    Mod,
}

impl Operator {
    pub const ALL: [Self; 4] = [Self::Mul, Self::FloorDiv, Self::CeilDiv, Self::Mod];

    pub fn text(self) -> &'static str {
        ["*", "floordiv", "ceildiv", "mod"][self as usize]
    }
}

#[derive(Clone, PartialEq, Eq)]
pub enum Expr {
    Constant(i64),
    Dim(usize),
    Symbol(usize),
    Negate(Box<Expr>),
    /// Each term, and whether it is subtracted.
    Sum(Vec<(bool, Expr)>),
    Binary(Operator, Box<Expr>, Box<Expr>),
}

impl Expr {
    pub fn times(self, factor: i64) -> Self {
        let constant = Box::new(Self::Constant(factor));
        if factor == 1 { self } else { Self::Binary(Operator::Mul, Box::new(self), constant) }
    }

    /// Whether `test` holds for the position of some dimension in it.
    pub fn any_dim(&self, test: &impl Fn(usize) -> bool) -> bool {
        match self {
            Self::Constant(_) | Self::Symbol(_) => false,
            Self::Dim(position) => test(*position),
            Self::Negate(inner) => inner.any_dim(test),
            Self::Sum(terms) => terms.iter().any(|(_, term)| term.any_dim(test)),
            Self::Binary(_, left, right) => left.any_dim(test) || right.any_dim(test),
        }
    }

    fn may_divide_by_zero(&self) -> bool {
        match self {
            Self::Constant(_) | Self::Dim(_) | Self::Symbol(_) => false,
            Self::Negate(inner) => inner.may_divide_by_zero(),
            Self::Sum(terms) => terms.iter().any(|(_, term)| term.may_divide_by_zero()),
            Self::Binary(Operator::Mul, a, b) => a.may_divide_by_zero() || b.may_divide_by_zero(),
            Self::Binary(_, a, b) => a.may_divide_by_zero() || !matches!(**b, Self::Constant(1..)),
        }
    }

    /// None if it has a symbol, overflows, or divides by less than 1.
    pub fn evaluate(&self, dims: &[i64]) -> Option<i64> {
        match self {
            Self::Constant(value) => Some(*value),
            Self::Dim(position) => dims.get(*position).copied(),
            Self::Symbol(_) => None,
            Self::Negate(inner) => inner.evaluate(dims)?.checked_neg(),
            Self::Sum(terms) => terms.iter().try_fold(0_i64, |sum, (minus, term)| {
                let term = term.evaluate(dims)?;
                if *minus { sum.checked_sub(term) } else { sum.checked_add(term) }
            }),
            Self::Binary(operator, left, right) => {
                let (left, right) = (left.evaluate(dims)?, right.evaluate(dims)?);
                match operator {
                    Operator::Mul => left.checked_mul(right),
                    _ if right < 1 => None,
                    Operator::FloorDiv => Some(left.div_euclid(right)),
                    Operator::CeilDiv => Some(-left.checked_neg()?.div_euclid(right)),
                    Operator::Mod => Some(left.rem_euclid(right)),
                }
            }
        }
    }

    /// Puts parentheses around whatever binds less tightly than `least`.
    fn write(&self, out: &mut String, least: u8) {
        let binding = match self {
            Self::Sum(_) => 0,
            Self::Binary(..) => 1,
            _ => 2,
        };
        out.push_str(if binding < least { "(" } else { "" });
        match self {
            Self::Constant(value) => drop(write!(out, "{value}")),
            Self::Dim(position) => drop(write!(out, "d{position}")),
            Self::Symbol(position) => drop(write!(out, "s{position}")),
            Self::Negate(inner) => {
                out.push('-');
                inner.write(out, 2);
            }
            Self::Sum(terms) => {
                for (position, (minus, term)) in terms.iter().enumerate() {
                    if position > 0 {
                        out.push_str(if *minus { " - " } else { " + " });
                    }
                    term.write(out, 1);
                }
            }
            Self::Binary(operator, left, right) => {
                left.write(out, 1);
                out.extend([" ", operator.text(), " "]);
                right.write(out, 2);
            }
        }
        out.push_str(if binding < least { ")" } else { "" });
    }
}

pub struct AffineMap {
    pub dims: usize,
    pub symbols: usize,
    pub results: Vec<Expr>,
    text: String,
}

impl AffineMap {
    pub fn new(dims: usize, symbols: usize, results: Vec<Expr>) -> Arc<Self> {
        let names = |letter: char, count: usize| {
            (0..count).map(|position| format!("{letter}{position}")).collect::<Vec<_>>().join(", ")
        };
        let mut text = format!("affine_map<({})", names('d', dims));
        if symbols > 0 {
            text.extend(["[", &names('s', symbols), "]"]);
        }
        text.push_str(" -> (");
        for (position, result) in results.iter().enumerate() {
            text.push_str(if position > 0 { ", " } else { "" });
            result.write(&mut text, 0);
        }
        text.push_str(")>");
        Arc::new(Self { dims, symbols, results, text })
    }

    /// The map whose results are these dimensions.
    pub fn select(dims: usize, positions: impl IntoIterator<Item = usize>) -> Arc<Self> {
        Self::new(dims, 0, positions.into_iter().map(Expr::Dim).collect())
    }

    pub fn uses(&self, dim: usize) -> bool {
        self.results.iter().any(|result| result.any_dim(&|position| position == dim))
    }

    /// Whether a divisor is anything but a positive constant.
    pub fn may_divide_by_zero(&self) -> bool {
        self.results.iter().any(Expr::may_divide_by_zero)
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}

impl PartialEq for AffineMap {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for AffineMap {}

impl Hash for AffineMap {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}
