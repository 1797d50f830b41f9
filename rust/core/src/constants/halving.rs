//! Cuts each float of a constant into two halves whose sum is exactly the float.

use super::data::{Content, Data};
use super::leaf::Leaf;
use super::transforms::require;
use crate::error::{Error, Result};

/// One of the two halves of each element of `source`.
pub struct Halves {
    pub source: Data,
    halve: fn(&mut [u8], bool),
    rounds_up: bool,
}

impl Halves {
    /// Turns whole elements of the source into their halves.
    pub fn apply(&self, elements: &mut [u8]) {
        (self.halve)(elements, self.rounds_up);
    }
}

/// A function that halves floats of `$bits` in place. Lowering the exponent is exact. In the two
/// lowest exponents the magnitude's bits are linear in the value, so they are divided as an
/// integer. An infinity or a NaN is its own half.
macro_rules! halver {
    ($bits:ty, $fraction:expr) => {{
        const WIDTH: usize = size_of::<$bits>();
        const MAGNITUDE: $bits = <$bits>::MAX >> 1;
        const STEP: $bits = 1 << $fraction;
        let halve: fn(&mut [u8], bool) = |elements, rounds_up| {
            for element in elements.as_chunks_mut::<WIDTH>().0 {
                let bits = <$bits>::from_le_bytes(*element);
                let magnitude = bits & MAGNITUDE;
                let small = (magnitude + <$bits>::from(!rounds_up)) >> 1;
                let less = if magnitude > MAGNITUDE - STEP { 0 } else { small.min(STEP) };
                *element = (bits - less).to_le_bytes();
            }
        };
        (WIDTH, halve)
    }};
}

impl Data {
    /// Half of each element. The last bit of a very small one goes to the half that `rounds_up`.
    pub fn halved(&self, format: &str, rounds_up: bool) -> Result<Self> {
        let (width, halve) = match format {
            "f64" => halver!(u64, 52),
            "f32" => halver!(u32, 23),
            "bf16" => halver!(u16, 7),
            "f16" => halver!(u16, 10),
            _ => return Err(Error::argument(format!("there are no exact halves of {format}"))),
        };
        require!(self.width() == width, "an element of {format} has {width} bytes");
        let halves = Halves { source: self.clone(), halve, rounds_up };
        if let Some(element) = self.as_splat() {
            let mut element = element.to_vec();
            halves.apply(&mut element);
            return Self::splat(self.shape(), &element);
        }
        Self::new(self.shape(), width, Content::Leaf(Leaf::Halves(halves)))
    }
}
