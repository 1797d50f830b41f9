//! Computes the common scalar ops on stored elements.
//!
//! A float is held in `f64`, which has more than twice the digits of each narrower type here:
//! rounding its sum, product, quotient or root again gives what the narrow op would. An op that
//! reads or makes a NaN is not computed, as machines differ in its bits.

use std::cmp::Ordering;

use crate::ir::{Attr, OpRef, Type, TypeKind};

/// For each predicate in MLIR's numbering, the orders of the operands in which it holds.
const INTEGER_PREDICATES: [&str; 10] = ["=", "<>", "<", "<=", ">", ">=", "<", "<=", ">", ">="];
const FIRST_UNSIGNED_PREDICATE: i64 = 6;
/// Without a NaN, the ordered predicates and the unordered ones agree.
const FLOAT_PREDICATES: [&str; 16] =
    ["", "=", ">", ">=", "<", "<=", "<>", "<=>", "=", ">", ">=", "<", "<=", "<>", "", "<=>"];

/// How an op reads its integer operands.
#[derive(Clone, Copy, PartialEq)]
pub enum Read {
    Signed,
    Unsigned,
}

#[derive(Clone, Copy)]
pub enum Fold {
    /// The result wraps, as does that of a division or a shift.
    Integer(Read, fn(i128, i128) -> i128),
    Division(Read, fn(i128, i128) -> i128),
    Shift(Read, fn(i128, i128) -> i128),
    Resize(Read),
    /// A unary op ignores the second number.
    Float(fn(f64, f64) -> f64),
    ToFloat(Read),
    ToInteger(Read),
    CompareIntegers,
    CompareFloats,
    Select,
}

pub enum Unfolded {
    /// The op, a type or an element is not one that is computed here.
    Unknown,
    /// Why the op traps, or gives poison, on these elements.
    Undefined(&'static str),
}

#[rustfmt::skip]
pub fn fold_of(name: &str) -> Option<Fold> {
    use {Fold::{Division, Float, Integer, Resize, Shift}, Read::{Signed, Unsigned}};
    Some(match name {
        "arith.addi" => Integer(Signed, |a, b| a + b),
        "arith.subi" => Integer(Signed, |a, b| a - b),
        "arith.muli" => Integer(Signed, |a, b| a * b),
        "arith.andi" => Integer(Signed, |a, b| a & b),
        "arith.ori" => Integer(Signed, |a, b| a | b),
        "arith.xori" => Integer(Signed, |a, b| a ^ b),
        "arith.minsi" => Integer(Signed, i128::min),
        "arith.maxsi" => Integer(Signed, i128::max),
        "arith.minui" => Integer(Unsigned, i128::min),
        "arith.maxui" => Integer(Unsigned, i128::max),
        "arith.divsi" => Division(Signed, |a, b| a / b),
        "arith.divui" => Division(Unsigned, |a, b| a / b),
        "arith.floordivsi" => Division(Signed, floor_div),
        "arith.ceildivsi" => Division(Signed, |a, b| -floor_div(-a, b)),
        "arith.ceildivui" => Division(Unsigned, |a, b| -floor_div(-a, b)),
        "arith.remsi" => Division(Signed, |a, b| a % b),
        "arith.remui" => Division(Unsigned, |a, b| a % b),
        "arith.shli" => Shift(Unsigned, |a, b| a << b),
        "arith.shrui" => Shift(Unsigned, |a, b| a >> b),
        "arith.shrsi" => Shift(Signed, |a, b| a >> b),
        "arith.extsi" | "arith.trunci" | "arith.index_cast" => Resize(Signed),
        "arith.extui" | "arith.index_castui" => Resize(Unsigned),
        "arith.addf" => Float(|a, b| a + b),
        "arith.subf" => Float(|a, b| a - b),
        "arith.mulf" => Float(|a, b| a * b),
        // A division by zero is left to run time, like a NaN.
        "arith.divf" => Float(|a, b| if b == 0.0 { f64::NAN } else { a / b }),
        "arith.negf" => Float(|a, _| -a),
        "arith.extf" | "arith.truncf" => Float(|a, _| a),
        "math.absf" => Float(|a, _| a.abs()),
        "math.sqrt" => Float(|a, _| a.sqrt()),
        "arith.sitofp" => Fold::ToFloat(Signed),
        "arith.uitofp" => Fold::ToFloat(Unsigned),
        "arith.fptosi" => Fold::ToInteger(Signed),
        "arith.fptoui" => Fold::ToInteger(Unsigned),
        "arith.cmpi" => Fold::CompareIntegers,
        "arith.cmpf" => Fold::CompareFloats,
        "arith.select" => Fold::Select,
        _ => return None,
    })
}

fn floor_div(a: i128, b: i128) -> i128 {
    (a * b.signum()).div_euclid(b.abs())
}

/// The result of `op` at each position. An operand has one element for each, or one for all.
///
/// The op's flags are ignored, which is right wherever a number may stand for poison.
pub fn fold(op: OpRef<'_>, operands: &[&[u8]]) -> Result<Vec<u8>, Unfolded> {
    let fold = op.row().and_then(|row| fold_of(row.name)).ok_or(Unfolded::Unknown)?;
    let types: Vec<_> = op.operand_types().map(Type::element).collect();
    let result = op.result_type(0).element();
    let is_known = types.iter().chain([&result]).all(|ty| is_computed(ty));
    if !is_known || types.len() != operands.len() || op.attr("roundingmode").is_some() {
        return Err(Unfolded::Unknown);
    }
    let columns = || types.iter().zip(operands);
    let count = columns().map(|(ty, raw)| raw.len() / ty.width()).max().unwrap_or(0);
    if !columns().all(|(ty, raw)| [ty.width(), count * ty.width()].contains(&raw.len())) {
        return Err(Unfolded::Unknown);
    }
    let predicate = op.attr("predicate").and_then(Attr::as_int).unwrap_or(0);
    let (mut out, mut bits) = (Vec::with_capacity(count * result.width()), [0; 3]);
    for position in 0..count {
        for ((ty, raw), bits) in columns().zip(&mut bits) {
            *bits = ty.load(&raw[position * ty.width() % raw.len()..][..ty.width()]);
            if float(ty, *bits).is_nan() {
                return Err(Unfolded::Unknown);
            }
        }
        result.store(element(fold, predicate, types[0], result, bits)?, &mut out);
    }
    Ok(out)
}

fn is_computed(ty: &Type) -> bool {
    match ty.kind() {
        TypeKind::Float(format) => ["f16", "bf16", "f32", "f64"].contains(&format.name),
        TypeKind::Int(bits, _) => (1..=64).contains(bits),
        kind => matches!(kind, TypeKind::Index),
    }
}

/// The value of a float's bits, and 0 for any other type.
fn float(ty: &Type, bits: u128) -> f64 {
    if let TypeKind::Float(format) = ty.kind() { format.to_f64(bits) } else { 0.0 }
}

#[expect(clippy::cast_possible_truncation, clippy::cast_precision_loss, reason = "each is checked")]
fn element(
    fold: Fold,
    predicate: i64,
    source: &Type,
    result: &Type,
    bits: [u128; 3],
) -> Result<u128, Unfolded> {
    let integer = |read, at: usize| match read {
        Read::Signed => source.signed(bits[at]),
        Read::Unsigned => bits[at].cast_signed(),
    };
    let wrapped = |value: i128| Ok(value.cast_unsigned() & result.mask());
    let rounded = |value: f64| match result.kind() {
        TypeKind::Float(format) if !value.is_nan() => Ok(format.round(value)),
        _ => Err(Unfolded::Unknown),
    };
    let (x, y, half) = (float(source, bits[0]), float(source, bits[1]), 1 << (result.bits() - 1));
    match fold {
        Fold::Division(read, _)
            if bits[1] == 0 || (integer(read, 0), integer(read, 1)) == (-half, -1) =>
        {
            Err(Unfolded::Undefined("the division is undefined"))
        }
        Fold::Shift(read, _) if !(0..result.bits().into()).contains(&integer(read, 1)) => {
            Err(Unfolded::Undefined("the shift is undefined"))
        }
        Fold::Integer(read, f) | Fold::Division(read, f) | Fold::Shift(read, f) => {
            wrapped(f(integer(read, 0), integer(read, 1)))
        }
        Fold::Resize(read) => wrapped(integer(read, 0)),
        Fold::Float(f) => rounded(f(x, y)),
        Fold::ToFloat(read) => match integer(read, 0) {
            whole if whole as f64 as i128 == whole => rounded(whole as f64),
            // An integer that `f64` does not hold would be rounded twice.
            _ => Err(Unfolded::Unknown),
        },
        Fold::ToInteger(read) => {
            let range = if read == Read::Signed { -half..half } else { 0..2 * half };
            if !range.contains(&(x as i128)) {
                return Err(Unfolded::Undefined("the number does not fit"));
            }
            wrapped(x as i128)
        }
        Fold::CompareIntegers => {
            let read =
                if predicate < FIRST_UNSIGNED_PREDICATE { Read::Signed } else { Read::Unsigned };
            holds(&INTEGER_PREDICATES, predicate, integer(read, 0).cmp(&integer(read, 1)))
        }
        Fold::CompareFloats => {
            let order = x.partial_cmp(&y).ok_or(Unfolded::Unknown)?;
            holds(&FLOAT_PREDICATES, predicate, order)
        }
        Fold::Select => Ok(if bits[0] == 0 { bits[2] } else { bits[1] }),
    }
}

fn holds(table: &[&str], predicate: i64, order: Ordering) -> Result<u128, Unfolded> {
    let sign = match order {
        Ordering::Less => '<',
        Ordering::Equal => '=',
        Ordering::Greater => '>',
    };
    let orders = usize::try_from(predicate).ok().and_then(|at| table.get(at));
    Ok(orders.ok_or(Unfolded::Unknown)?.contains(sign).into())
}
