//! Integers and floats of up to 128 bits, as bits, bytes and text.

use std::fmt::Write;

use super::{Sign, Type, TypeKind};
use crate::floats::FloatFormat;

impl Type {
    /// Whether constants of this element type are understood, not just passed through.
    pub fn is_number(&self) -> bool {
        self.as_shaped().is_none() && (1..=128).contains(&self.part().bits())
    }

    pub fn mask(&self) -> u128 {
        u128::MAX >> (128 - self.bits().clamp(1, 128))
    }

    /// The bits of an integer, if it fits. A signless type takes both ranges.
    pub fn int_bits(&self, negative: bool, magnitude: u128) -> Option<u128> {
        let sign = if let TypeKind::Int(_, sign) = self.kind() { *sign } else { Sign::Signless };
        let most = match (sign, negative) {
            (Sign::Unsigned, true) => 0,
            (_, true) => self.mask() / 2 + 1,
            (Sign::Signed, false) => self.mask() / 2,
            (_, false) => self.mask(),
        };
        let bits = if negative { magnitude.wrapping_neg() } else { magnitude };
        (magnitude <= most).then_some(bits & self.mask())
    }

    /// The value of an integer's bits, read as signed.
    pub fn signed(&self, bits: u128) -> i128 {
        let spare = 128 - self.bits().clamp(1, 128);
        (bits << spare).cast_signed() >> spare
    }

    pub fn is_unsigned(&self) -> bool {
        matches!(self.element().kind(), TypeKind::Int(_, Sign::Unsigned))
    }

    /// The bits of a stored integer or float.
    pub fn load(&self, bytes: &[u8]) -> u128 {
        let mut wide = [0; 16];
        wide[..bytes.len()].copy_from_slice(bytes);
        u128::from_le_bytes(wide) & self.mask()
    }

    pub fn store(&self, bits: u128, out: &mut Vec<u8>) {
        out.extend_from_slice(&bits.to_le_bytes()[..self.width()]);
    }

    pub fn write_number(&self, out: &mut String, bits: u128) {
        match self.kind() {
            TypeKind::Float(format) => write_float(out, format, bits),
            TypeKind::Int(1, Sign::Signless) => {
                out.push_str(if bits == 0 { "false" } else { "true" });
            }
            TypeKind::Int(_, Sign::Unsigned) => out.push_str(itoa::Buffer::new().format(bits)),
            _ => out.push_str(itoa::Buffer::new().format(self.signed(bits))),
        }
    }
}

/// A decimal that reads back to `bits` both directly and by way of `f64`, or else hex.
fn write_float(out: &mut String, format: &FloatFormat, bits: u128) {
    let value = format.to_f64(bits);
    // A decimal that is exact for f64 is not exact for a wider format.
    let is_short = format.bits <= 64 || value.fract() == 0.0 && value.abs() < 1e6;
    for digits in [6, 7, 8, 15, 16].into_iter().filter(|_| value.is_finite() && is_short) {
        let text = format!("{value:.digits$e}");
        let by_f64 = text.parse().is_ok_and(|read| format.round(read) == bits);
        let directly =
            format.bits != 32 || text.parse().is_ok_and(|read: f32| bits == read.to_bits().into());
        if by_f64
            && directly
            && let Some((fraction, exponent)) = text.split_once('e')
        {
            let (sign, power) = exponent.strip_prefix('-').map_or(('+', exponent), |e| ('-', e));
            let _ = write!(out, "{fraction}e{sign}{power:0>2}");
            return;
        }
    }
    let _ = write!(out, "0x{bits:0digits$X}", digits = format.bits.div_ceil(4) as usize);
}
