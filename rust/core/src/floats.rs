//! MLIR's float formats, as bits to and from `f64`.

use rustc_apfloat::ieee::{Double, Quad, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

/// Which bit patterns are not numbers.
#[derive(Clone, Copy, PartialEq)]
enum Specials {
    /// The top exponent holds the infinities and NaNs.
    Ieee,
    /// All ones is NaN.
    AllOnes,
    /// Negative zero is NaN.
    NegativeZero,
    None,
}

pub struct FloatFormat {
    pub name: &'static str,
    pub bits: u32,
    mantissa: u32,
    bias: i32,
    specials: Specials,
    pub is_signed: bool,
}

const fn format(
    name: &'static str,
    bits: u32,
    mantissa: u32,
    exponent_bias: i32,
    specials: Specials,
) -> FloatFormat {
    FloatFormat { name, bits, mantissa, bias: exponent_bias, specials, is_signed: true }
}

const FORMATS: &[FloatFormat] = &[
    format("f64", 64, 52, 1023, Specials::Ieee),
    format("f32", 32, 23, 127, Specials::Ieee),
    format("f16", 16, 10, 15, Specials::Ieee),
    format("bf16", 16, 7, 127, Specials::Ieee),
    format("tf32", 19, 10, 127, Specials::Ieee),
    format("f80", 80, 64, 16383, Specials::Ieee),
    format("f128", 128, 112, 16383, Specials::Ieee),
    format("f8E5M2", 8, 2, 15, Specials::Ieee),
    format("f8E4M3", 8, 3, 7, Specials::Ieee),
    format("f8E3M4", 8, 4, 3, Specials::Ieee),
    format("f8E4M3FN", 8, 3, 7, Specials::AllOnes),
    FloatFormat { is_signed: false, ..format("f8E8M0FNU", 8, 0, 127, Specials::AllOnes) },
    FloatFormat { is_signed: false, ..format("f8E5M3FNU", 8, 3, 15, Specials::AllOnes) },
    format("f8E5M2FNUZ", 8, 2, 16, Specials::NegativeZero),
    format("f8E4M3FNUZ", 8, 3, 8, Specials::NegativeZero),
    format("f8E4M3B11FNUZ", 8, 3, 11, Specials::NegativeZero),
    format("f6E2M3FN", 6, 3, 1, Specials::None),
    format("f6E3M2FN", 6, 2, 3, Specials::None),
    format("f4E2M1FN", 4, 1, 1, Specials::None),
];

fn convert<From: FloatConvert<To>, To: Float>(bits: u128) -> u128 {
    From::from_bits(bits).convert(&mut false).value.to_bits()
}

#[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "moving bit fields")]
impl FloatFormat {
    pub const F64: &'static Self = &FORMATS[0];

    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.name == name)
    }

    /// The mask of the sign bit, if the format has one.
    fn sign(&self) -> u32 {
        u32::from(self.is_signed) << (self.bits - 1)
    }

    /// The largest finite magnitude.
    fn largest(&self) -> u32 {
        let ones = u32::MAX >> (32 - self.bits) & !self.sign();
        match self.specials {
            Specials::Ieee => ones - (1 << self.mantissa),
            Specials::AllOnes => ones - 1,
            Specials::NegativeZero | Specials::None => ones,
        }
    }

    pub fn to_f64(&self, bits: u128) -> f64 {
        match self.bits {
            64 => return f64::from_bits(bits as u64),
            80 => return f64::from_bits(convert::<X87DoubleExtended, Double>(bits) as u64),
            128 => return f64::from_bits(convert::<Quad, Double>(bits) as u64),
            _ => {}
        }
        let (negative, magnitude) = (bits as u32 & self.sign() != 0, bits as u32 & !self.sign());
        let exponent = (magnitude >> self.mantissa).cast_signed();
        let fraction =
            f64::from(magnitude & ((1 << self.mantissa) - 1)) / f64::from(1_u32 << self.mantissa);
        let value = if self.specials == Specials::Ieee && magnitude == self.largest() + 1 {
            f64::INFINITY
        } else if magnitude > self.largest()
            || self.specials == Specials::NegativeZero && negative && magnitude == 0
        {
            f64::NAN
        } else if exponent == 0 && self.mantissa > 0 {
            fraction * 2_f64.powi(1 - self.bias)
        } else {
            (1.0 + fraction) * 2_f64.powi(exponent - self.bias)
        };
        if negative { -value } else { value }
    }

    /// Rounds to nearest, ties to even. Too large a value becomes what the format has for it.
    pub fn round(&self, value: f64) -> u128 {
        let wide = u128::from(value.to_bits());
        match self.bits {
            64 => return wide,
            80 => return convert::<Double, X87DoubleExtended>(wide),
            128 => return convert::<Double, Quad>(wide),
            _ => {}
        }
        let sign = if value.is_sign_negative() { self.sign() } else { 0 };
        // A format without a mantissa has no zero and no subnormals.
        let lowest = i32::from(self.mantissa > 0) - self.bias;
        let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).max(lowest);
        let steps =
            (value.abs() / 2_f64.powi(exponent - self.mantissa.cast_signed())).round_ties_even();
        let magnitude = (i64::from(exponent + self.bias - 1) << self.mantissa)
            .saturating_add(steps as i64)
            .max(0);
        let fits = value.is_finite() && magnitude <= i64::from(self.largest());
        u128::from(match self.specials {
            Specials::NegativeZero if fits && magnitude == 0 => 0,
            _ if fits => sign | magnitude as u32,
            Specials::Ieee if value.is_nan() => {
                sign | (self.largest() + 1) | 1 << (self.mantissa - 1)
            }
            Specials::Ieee | Specials::AllOnes => sign | (self.largest() + 1),
            Specials::NegativeZero => self.sign(),
            Specials::None => sign | self.largest(),
        })
    }
}
