//! The arithmetic that offset code may use, and its two numeric instances.

use std::ops::{Add, Div, Mul, Rem, Sub};

/// A number that offset code can compute with but cannot branch on, so that one run on symbols
/// covers every run on integers. Dividends are never negative and divisors are positive.
pub trait Int:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
{
    fn of(value: isize) -> Self;
    fn larger(self, other: Self) -> Self;
    fn smaller(self, other: Self) -> Self;
}

/// For offsets inside a shape whose [`footprint`](super::footprint) has been checked.
impl Int for isize {
    fn of(value: isize) -> Self {
        value
    }

    fn larger(self, other: Self) -> Self {
        self.max(other)
    }

    fn smaller(self, other: Self) -> Self {
        self.min(other)
    }
}

/// For sizes that come from outside: `None` once any step has overflowed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Checked(pub Option<isize>);

impl Checked {
    pub fn size(value: usize) -> Self {
        Self(isize::try_from(value).ok())
    }

    /// The value, if nothing overflowed and it is not negative.
    pub fn to_size(self) -> Option<usize> {
        usize::try_from(self.0?).ok()
    }

    fn with(self, other: Self, op: impl Fn(isize, isize) -> Option<isize>) -> Self {
        Self(self.0.zip(other.0).and_then(|(a, b)| op(a, b)))
    }
}

macro_rules! checked {
    ($($operator:ident $method:ident $checked:ident),*) => {$(
        impl $operator for Checked {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.with(other, isize::$checked)
            }
        }
    )*};
}

checked!(Add add checked_add, Sub sub checked_sub, Mul mul checked_mul);
checked!(Div div checked_div, Rem rem checked_rem);

impl Int for Checked {
    fn of(value: isize) -> Self {
        Self(Some(value))
    }

    fn larger(self, other: Self) -> Self {
        self.with(other, |a, b| Some(a.max(b)))
    }

    fn smaller(self, other: Self) -> Self {
        self.with(other, |a, b| Some(a.min(b)))
    }
}
