//! The float formats that products are summed in.
//!
//! A narrow format is held in `f32`, which has over twice its digits. So one operation in `f32`,
//! rounded again, is correctly rounded. No rounding branches, so that all of them vectorise.

use std::ops::{Add, Mul};

pub trait Format {
    type Stored: Copy
        + Default
        + Send
        + Sync
        + Add<Output = Self::Stored>
        + Mul<Output = Self::Stored>;

    /// The nearest number of this format, and at a tie the even one.
    #[inline]
    fn round(number: Self::Stored) -> Self::Stored {
        number
    }
}

pub struct F64;
pub struct F32;
pub struct Bf16;
pub struct F16;

impl Format for F64 {
    type Stored = f64;
}

impl Format for F32 {
    type Stored = f32;
}

impl Format for Bf16 {
    type Stored = f32;

    /// A NaN stays one: arithmetic on `bf16` leaves its low half zero, so nothing carries.
    #[inline]
    fn round(number: f32) -> f32 {
        let bits = number.to_bits();
        f32::from_bits(bits.wrapping_add(0x7FFF + (bits >> 16 & 1)) & 0xFFFF_0000)
    }
}

impl Format for F16 {
    type Stored = f32;

    /// Adding a power of two pushes out the 13 bits that `f16` lacks, or more for a subnormal.
    #[inline]
    fn round(number: f32) -> f32 {
        const LARGEST: f32 = 65504.0;
        let size = number.abs();
        let exponent = (size.to_bits() >> 23).clamp(127 - 14, 127 + 16);
        let power = f32::from_bits((exponent + 13) << 23);
        let rounded = size + power - power;
        (if rounded > LARGEST { f32::INFINITY } else { rounded }).copysign(number)
    }
}
