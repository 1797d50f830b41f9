//! The arith, math and complex dialects, and affine ops on indices.

use super::{Table, require};
use crate::ir::schema::Group::{Many, One};
use crate::ir::schema::Step::{
    Case, Dictionary, Flag, Flags, MapOperands, MaybeCase, Tight, TypedValue, Use, Value, Word,
    Written,
};
use crate::ir::schema::Ty::{Bool, Index, Listed, Mask, Part, T};
use crate::ir::schema::{Family, Group, Rule, Step, Syntax, Traits, Ty};
use crate::ir::{Attr, Container, OpRef, Sign, Type, TypeKind};

const INT: u8 = 1;
const INDEX: u8 = 2;
const FLOAT: u8 = 4;
const COMPLEX: u8 = 8;
const WHOLE: u8 = INT | INDEX;

const FAST: Step = Flags("fastmath", "fastmath");
const OVERFLOW: Step = Flags("overflow", "overflowFlags");
const NO_REMAINDER: Step = Flag("exact", "isExact");
const NON_NEGATIVE: Step = Flag("nneg", "nonNeg");
const ROUNDING: Step = MaybeCase(
    &["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"],
    "roundingmode",
    32,
);
const INT_PREDICATE: Step =
    Case(&["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"], "predicate", 64);
const FLOAT_PREDICATE: Step = Case(
    &[
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult",
        "ule", "une", "uno", "true",
    ],
    "predicate",
    64,
);
const COMMA: Step = Word(",");

const EXACT: Traits = Traits::EXACT;
const APPROXIMATE: Traits = Traits::APPROXIMATE;
const MAY_TRAP: Traits = Traits::MAY_TRAP;
const MAY_POISON: Traits = Traits::MAY_POISON;

const fn family(
    operands: &'static [Group],
    results: &'static [Ty],
    steps: &'static [Step],
    rule: Rule,
) -> Family {
    Family {
        operands,
        results,
        syntax: Syntax::Steps(steps),
        elementwise: true,
        gap: |op| unsigned_float(op.operand_types().chain(op.result_types())),
        rule,
        ..Family::PLAIN
    }
}

/// `%a flags {attributes} : type`.
macro_rules! unary {
    ($rule:expr, $results:expr $(, $flag:expr)*) => {
        family(&[One(T(0))], $results, &[Use(0), $($flag,)* Dictionary, Word(":"), Written(0)], $rule)
    };
}

/// `%a, %b flags {attributes} : type`.
macro_rules! binary {
    ($rule:expr, $results:expr $(, $flag:expr)*) => {
        family(
            &[One(T(0)), One(T(0))],
            $results,
            &[Use(0), COMMA, Use(1), $($flag,)* Dictionary, Word(":"), Written(0)],
            $rule,
        )
    };
}

/// `%a flags {attributes} : type to type`.
macro_rules! cast {
    ($rule:expr $(, $flag:expr)*) => {
        family(
            &[One(T(0))],
            &[T(1)],
            &[Use(0), $($flag,)* Dictionary, Word(":"), Written(0), Word("to"), Written(1)],
            $rule,
        )
    };
}

/// `%a, %b flags {attributes} : type, type ...`.
macro_rules! mixed {
    ($rule:expr, $second:expr, $results:expr, [$($flag:expr),*] $(, $tail:expr)*) => {
        family(
            &[One(T(0)), One($second)],
            $results,
            &[Use(0), COMMA, Use(1), $($flag,)* Dictionary, Word(":"), Written(0), COMMA, Written(1) $(, $tail)*],
            $rule,
        )
    };
}

macro_rules! compare {
    ($rule:expr, $predicate:expr $(, $flag:expr)*) => {
        family(
            &[One(T(0)), One(T(0))],
            &[Mask(0)],
            &[$predicate, COMMA, Use(0), COMMA, Use(1), $($flag,)* Dictionary, Word(":"), Written(0)],
            $rule,
        )
    };
}

const SAME: &[Ty] = &[T(0)];
const THREE: &[Group] = &[One(T(0)); 3];

const fn on_scalars(family: Family) -> Family {
    Family { elementwise: false, ..on_bits(family) }
}

/// An op that moves bits without reading them as a number, and so models every float format.
const fn on_bits(family: Family) -> Family {
    Family { gap: |_| None, ..family }
}

/// A scaling op reads only the exponent of its scale, so the scale may have any format.
const fn scaling(family: Family) -> Family {
    Family {
        gap: |op| unsigned_float(op.operand_types().take(1).chain(op.result_types())),
        ..family
    }
}

/// The op is opaque if it has one of these attributes, which came after MLIR 22.
const fn without(attributes: &'static [&'static str], family: Family) -> Family {
    Family { unmodelled: attributes, versioned: attributes, ..family }
}

/// MLIR's folders round to these formats, but its lowerings only cut or shift the bits.
fn unsigned_float<'a>(mut types: impl Iterator<Item = &'a Type>) -> Option<String> {
    let ty = types.find(|ty| matches!(ty.element().kind(), TypeKind::Float(f) if !f.is_signed))?;
    Some(format!("computes with {}, which padfold does not model", ty.element()))
}

#[rustfmt::skip]
pub const TABLE: Table = &[
    (EXACT.of(on_scalars(family(&[], SAME, &[Dictionary, TypedValue("value")], constant))),
        "arith.constant"),

    // Integers.
    (EXACT.of(binary!(of::<WHOLE>, SAME, OVERFLOW)), "arith.addi arith.subi arith.muli"),
    (MAY_POISON.of(binary!(of::<WHOLE>, SAME, OVERFLOW)), "arith.shli"),
    (MAY_POISON.of(binary!(of::<WHOLE>, SAME, NO_REMAINDER)), "arith.shrsi arith.shrui"),
    (MAY_TRAP.of(binary!(of::<WHOLE>, SAME, NO_REMAINDER)), "arith.divsi arith.divui"),
    (MAY_TRAP.of(binary!(of::<WHOLE>, SAME)),
        "arith.ceildivsi arith.ceildivui arith.floordivsi arith.remsi arith.remui math.ipowi"),
    (EXACT.of(binary!(of::<WHOLE>, SAME)),
        "arith.andi arith.ori arith.xori arith.maxsi arith.maxui arith.minsi arith.minui"),
    (EXACT.of(binary!(of::<WHOLE>, &[T(0), T(0)])), "arith.mulsi_extended arith.mului_extended"),
    (EXACT.of(mixed!(carry, T(0), &[T(0), T(1)], [])), "arith.addui_extended arith.subui_extended"),
    (EXACT.of(unary!(of::<WHOLE>, SAME)), "math.absi math.ctlz math.cttz math.ctpop"),
    (EXACT.of(compare!(of::<WHOLE>, INT_PREDICATE)), "arith.cmpi"),

    // Floats.
    (EXACT.of(without(&["roundingmode"], binary!(of::<FLOAT>, SAME, ROUNDING, FAST))),
        "arith.addf arith.subf arith.mulf arith.divf"),
    (EXACT.of(binary!(of::<FLOAT>, SAME, FAST)),
        "arith.remf arith.maximumf arith.minimumf arith.maxnumf arith.minnumf arith.maximumnumf
         arith.minimumnumf math.copysign"),
    (APPROXIMATE.of(binary!(of::<FLOAT>, SAME, FAST)), "math.atan2 math.powf"),
    (EXACT.of(unary!(of::<FLOAT>, SAME, FAST)),
        "arith.negf arith.flush_denormals math.absf math.ceil math.floor math.round math.roundeven
         math.sqrt math.trunc"),
    (APPROXIMATE.of(unary!(of::<FLOAT>, SAME, FAST)),
        "math.acos math.acosh math.asin math.asinh math.atan math.atanh math.cbrt math.cos math.cosh
         math.erf math.erfc math.exp math.exp2 math.expm1 math.log math.log10 math.log1p math.log2
         math.rsqrt math.sin math.sinh math.tan math.tanh"),
    (APPROXIMATE.of(unary!(of::<FLOAT>, &[T(0), T(0)], FAST)), "math.sincos"),
    (EXACT.of(Family { versioned: &["fastmath"], ..unary!(of::<FLOAT>, &[Mask(0)], FAST) }),
        "math.isfinite math.isinf math.isnan math.isnormal"),
    (EXACT.of(without(&["roundingmode"], family(THREE, SAME,
        &[Use(0), COMMA, Use(1), COMMA, Use(2), ROUNDING, FAST, Dictionary, Word(":"), Written(0)],
        of::<FLOAT>))), "math.fma"),
    (MAY_POISON.of(family(THREE, SAME,
        &[Use(0), Word("to"), Word("["), Use(1), COMMA, Use(2), Word("]"), FAST, Dictionary,
          Word(":"), Written(0)],
        of::<FLOAT>)), "math.clampf"),
    (APPROXIMATE.of(mixed!(power::<FLOAT>, T(1), SAME, [FAST])), "math.fpowi"),
    (EXACT.of(compare!(of::<FLOAT>, FLOAT_PREDICATE, FAST)), "arith.cmpf"),

    // Selection and casts.
    (EXACT.of(on_bits(Family {
        syntax: Syntax::Select,
        ..family(&[One(Listed), One(T(0)), One(T(0))], SAME, &[], select)
    })), "arith.select"),
    (EXACT.of(cast!(widens::<INT>)), "arith.extsi"),
    (EXACT.of(without(&["nonNeg"], cast!(widens::<INT>, NON_NEGATIVE))), "arith.extui"),
    (EXACT.of(cast!(narrows::<INT>, OVERFLOW)), "arith.trunci"),
    (EXACT.of(cast!(widens::<FLOAT>, FAST)), "arith.extf"),
    (EXACT.of(cast!(narrows::<FLOAT>, ROUNDING, FAST)), "arith.truncf"),
    (EXACT.of(without(&["roundingmode"], cast!(reformats, ROUNDING, FAST))), "arith.convertf"),
    (EXACT.of(cast!(converts::<INT, FLOAT>)), "arith.sitofp"),
    (EXACT.of(without(&["nonNeg"], cast!(converts::<INT, FLOAT>, NON_NEGATIVE))), "arith.uitofp"),
    (MAY_POISON.of(cast!(converts::<FLOAT, INT>)), "arith.fptosi arith.fptoui"),
    (EXACT.of(cast!(index_cast)), "arith.index_cast"),
    (EXACT.of(without(&["nonNeg"], cast!(index_cast, NON_NEGATIVE))), "arith.index_castui"),
    (EXACT.of(on_bits(cast!(bitcast::<{ INT | FLOAT }>))), "arith.bitcast"),
    (EXACT.of(scaling(
        mixed!(|op| scaled(op, widens::<FLOAT>), T(1), &[T(2)], [FAST], Word("to"), Written(2)))),
        "arith.scaling_extf"),
    (EXACT.of(scaling(
        mixed!(|op| scaled(op, narrows::<FLOAT>), T(1), &[T(2)], [ROUNDING, FAST],
            Word("to"), Written(2)))),
        "arith.scaling_truncf"),

    // Complex numbers.
    (EXACT.of(on_scalars(
        family(&[], SAME, &[Value("value"), Dictionary, Word(":"), Written(0)], complex))),
        "complex.constant"),
    (EXACT.of(family(&[One(Part(0)), One(Part(0))], SAME,
        &[Use(0), COMMA, Use(1), Dictionary, Word(":"), Written(0)],
        |op| is(op.result_type(0), COMPLEX))), "complex.create"),
    (EXACT.of(unary!(of::<COMPLEX>, SAME, FAST)), "complex.conj complex.neg"),
    (APPROXIMATE.of(unary!(of::<COMPLEX>, SAME, FAST)),
        "complex.cos complex.exp complex.expm1 complex.log complex.log1p complex.rsqrt complex.sign
         complex.sin complex.sqrt complex.tan complex.tanh"),
    (EXACT.of(unary!(of::<COMPLEX>, &[Part(0)], FAST)), "complex.im complex.re"),
    (APPROXIMATE.of(unary!(of::<COMPLEX>, &[Part(0)], FAST)), "complex.abs complex.angle"),
    (EXACT.of(binary!(of::<COMPLEX>, SAME, FAST)), "complex.add complex.sub"),
    (APPROXIMATE.of(binary!(of::<COMPLEX>, SAME, FAST)),
        "complex.atan2 complex.div complex.mul complex.pow"),
    (EXACT.of(binary!(of::<COMPLEX>, &[Bool])), "complex.eq complex.neq"),
    (APPROXIMATE.of(mixed!(power::<COMPLEX>, T(1), SAME, [FAST])), "complex.powi"),
    (EXACT.of(on_bits(cast!(complex_bitcast))), "complex.bitcast"),

    // Whether an affine op may trap depends on its map, which `OpRef::may_trap` reads.
    (EXACT.of(on_scalars(
        family(&[Many(Index)], &[Index], &[Value("map"), Tight, MapOperands, Dictionary], affine))),
        "affine.apply affine.min affine.max"),
];

/// Checks that the element of `ty` is in one of the `classes`.
fn is(ty: &Type, classes: u8) -> Result<(), String> {
    let class = match ty.element().kind() {
        TypeKind::Int(1.., Sign::Signless) => INT,
        TypeKind::Index => INDEX,
        TypeKind::Float(_) => FLOAT,
        TypeKind::Complex(part) if ty.as_shaped().is_none() && is(part, FLOAT).is_ok() => COMPLEX,
        _ => 0,
    };
    let wanted = match classes {
        FLOAT => "floats",
        COMPLEX => "complex numbers",
        INT | WHOLE => "signless integers",
        _ => "numbers",
    };
    require!(class & classes != 0, "works on {wanted}, not on {ty}");
    Ok(())
}

fn of<const CLASSES: u8>(op: OpRef<'_>) -> Result<(), String> {
    let ty = op.operand_type(0);
    require!(ty.container() != Some(Container::Memref), "does not work on buffers");
    is(ty, CLASSES)
}

fn same_shape(a: &Type, b: &Type) -> Result<(), String> {
    let alike = a.container() == b.container() && a.shape() == b.shape();
    require!(alike && a.is_unranked() == b.is_unranked(), "needs equal shapes, not {a} and {b}");
    Ok(())
}

fn converts<const FROM: u8, const TO: u8>(op: OpRef<'_>) -> Result<(), String> {
    is(op.operand_type(0), FROM)?;
    is(op.result_type(0), TO)?;
    same_shape(op.operand_type(0), op.result_type(0))
}

fn widens<const CLASS: u8>(op: OpRef<'_>) -> Result<(), String> {
    let (from, to) = (op.operand_type(0), op.result_type(0));
    require!(from.bits() < to.bits(), "needs a type wider than {from}, not {to}");
    converts::<CLASS, CLASS>(op)
}

fn narrows<const CLASS: u8>(op: OpRef<'_>) -> Result<(), String> {
    let (from, to) = (op.operand_type(0), op.result_type(0));
    require!(from.bits() > to.bits(), "needs a type narrower than {from}, not {to}");
    converts::<CLASS, CLASS>(op)
}

fn scaled(op: OpRef<'_>, conversion: Rule) -> Result<(), String> {
    is(op.operand_type(1), FLOAT)?;
    same_shape(op.operand_type(0), op.operand_type(1))?;
    conversion(op)
}

fn reformats(op: OpRef<'_>) -> Result<(), String> {
    require!(op.operand_type(0) != op.result_type(0), "needs two different types");
    bitcast::<FLOAT>(op)
}

fn bitcast<const CLASSES: u8>(op: OpRef<'_>) -> Result<(), String> {
    let (from, to) = (op.operand_type(0), op.result_type(0));
    require!(from.bits() == to.bits(), "needs types of equal width, not {from} and {to}");
    converts::<CLASSES, CLASSES>(op)
}

fn complex_bitcast(op: OpRef<'_>) -> Result<(), String> {
    let (from, to) = (op.operand_type(0), op.result_type(0));
    let is_complex = |ty| is(ty, COMPLEX).is_ok();
    require!(from == to || is_complex(from) != is_complex(to), "casts to or from a complex number");
    bitcast::<{ INT | FLOAT | COMPLEX }>(op)
}

fn index_cast(op: OpRef<'_>) -> Result<(), String> {
    let is_index = |ty: &Type| matches!(ty.element().kind(), TypeKind::Index);
    require!(is_index(op.operand_type(0)) != is_index(op.result_type(0)), "casts to or from index");
    converts::<WHOLE, WHOLE>(op)
}

fn carry(op: OpRef<'_>) -> Result<(), String> {
    let mask = op.result_type(0).with_element(Type::bool());
    require!(*op.result_type(1) == mask, "needs a carry of type {mask}");
    of::<WHOLE>(op)
}

fn power<const CLASS: u8>(op: OpRef<'_>) -> Result<(), String> {
    is(op.operand_type(1), if CLASS == COMPLEX { INT } else { WHOLE })?;
    same_shape(op.operand_type(0), op.operand_type(1))?;
    of::<CLASS>(op)
}

fn select(op: OpRef<'_>) -> Result<(), String> {
    let condition = op.operand_type(0);
    let fits =
        *condition == Type::bool() || *condition == op.result_type(0).with_element(Type::bool());
    require!(fits, "needs a condition of i1, or of the result's shape, not {condition}");
    Ok(())
}

fn constant(op: OpRef<'_>) -> Result<(), String> {
    let ty = op.result_type(0);
    require!(op.attr("value").and_then(Attr::ty) == Some(ty), "needs a value of type {ty}");
    Ok(())
}

fn complex(op: OpRef<'_>) -> Result<(), String> {
    let (ty, parts) = (op.result_type(0), op.attr("value").and_then(Attr::as_array));
    let is_part = |part: &Attr| matches!(part, Attr::Number(_, of) if of == ty.part());
    let fits = parts.is_some_and(|parts| parts.len() == 2 && parts.iter().all(is_part));
    require!(fits && ty.part() != ty, "needs the two parts of a {ty}");
    Ok(())
}

fn affine(op: OpRef<'_>) -> Result<(), String> {
    let map = op.attr("map").and_then(Attr::as_map).ok_or("needs an affine map")?;
    let inputs = map.dims + map.symbols;
    require!(op.operands().len() == inputs, "needs {inputs} operands for its map");
    let (results, is_apply) = (map.results.len(), op.name() == "affine.apply");
    require!(results == 1 || results > 1 && !is_apply, "cannot take a map with {results} results");
    Ok(())
}
