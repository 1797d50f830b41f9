//! The bodies that linalg ops imply, built as MLIR builds them.

use super::named::{self, Body};
use super::{require, row};
use crate::ir::schema::Row;
use crate::ir::{
    Attr, Attrs, BlockId, Draft, Module, OpId, OpKind, OpRef, Place, Type, TypeKind, ValueId,
};

struct Writer<'m> {
    module: &'m mut Module,
    block: BlockId,
    place: &'m Place,
}

impl Writer<'_> {
    fn add(&mut self, name: &str, draft: Draft) -> Result<OpId, String> {
        let row = row(name).ok_or_else(|| format!("cannot apply {name}"))?;
        let op = self.module.add_op(OpKind::Known(row), draft, self.place.clone());
        self.module.insert(op, self.block, None);
        Ok(op)
    }

    fn value(
        &mut self,
        name: &str,
        operands: &[ValueId],
        ty: Type,
        attrs: Attrs,
    ) -> Result<ValueId, String> {
        let types = [ty].into_iter().collect();
        let op =
            self.add(name, Draft { operands: operands.into(), types, attrs, ..Draft::default() })?;
        Ok(self.module.op(op).results()[0])
    }

    fn finish(&mut self, value: ValueId) -> Result<(), String> {
        self.add("linalg.yield", Draft { operands: [value][..].into(), ..Draft::default() })
            .map(drop)
    }

    fn cast(&mut self, value: ValueId, to: &Type, unsigned: bool) -> Result<ValueId, String> {
        use TypeKind::{Float, Index, Int};
        let from = self.module[value].ty.clone();
        let either = |signed, other| if unsigned { other } else { signed };
        let name = match (from.kind(), to.kind()) {
            _ if from == *to => return Ok(value),
            (Int(..), Int(..)) if from.bits() < to.bits() => either("arith.extsi", "arith.extui"),
            (Int(..), Int(..)) if from.bits() > to.bits() => "arith.trunci",
            (Float(_), Float(_)) if from.bits() < to.bits() => "arith.extf",
            (Float(_), Float(_)) if from.bits() > to.bits() => "arith.truncf",
            (Int(..), Float(_)) => either("arith.sitofp", "arith.uitofp"),
            (Float(_), Int(..)) => either("arith.fptosi", "arith.fptoui"),
            (Index, Int(..)) => "arith.index_cast",
            (_, TypeKind::Complex(part)) => return self.cast_to_complex(value, to, part, unsigned),
            _ => return Err(format!("cannot convert {from} to {to}")),
        };
        self.value(name, &[value], to.clone(), Attrs::default())
    }

    fn cast_to_complex(
        &mut self,
        value: ValueId,
        to: &Type,
        part: &Type,
        unsigned: bool,
    ) -> Result<ValueId, String> {
        let from = self.module[value].ty.clone();
        let (real, imaginary) = if *from.part() == from {
            (value, self.constant(0.0, part)?)
        } else {
            let mut half = |name| self.value(name, &[value], from.part().clone(), Attrs::default());
            (half("complex.re")?, half("complex.im")?)
        };
        let parts = [self.cast(real, part, unsigned)?, self.cast(imaginary, part, unsigned)?];
        self.value("complex.create", &parts, to.clone(), Attrs::default())
    }

    fn constant(&mut self, number: f64, ty: &Type) -> Result<ValueId, String> {
        let TypeKind::Float(format) = ty.kind() else {
            return Err(format!("needs floats, not {ty}"));
        };
        let mut attrs = Attrs::default();
        attrs.set("value", Attr::Number(format.round(number), ty.clone()));
        self.value("arith.constant", &[], ty.clone(), attrs)
    }

    /// One of linalg's functions, by name.
    fn apply(&mut self, function: &str, operands: &[ValueId]) -> Result<ValueId, String> {
        let &last = operands.last().ok_or("needs an input")?;
        let ty = self.module[last].ty.clone();
        // For floats, integers, booleans and complex numbers.
        let names = match function {
            "add" => ["arith.addf", "arith.addi", "arith.ori", "complex.add"],
            "sub" => ["arith.subf", "arith.subi", "", "complex.sub"],
            "mul" => ["arith.mulf", "arith.muli", "arith.andi", "complex.mul"],
            "div" => ["arith.divf", "arith.divsi", "", "complex.div"],
            "div_unsigned" => ["", "arith.divui", "", ""],
            "max_signed" => ["arith.maximumf", "arith.maxsi", "arith.maxsi", ""],
            "min_signed" => ["arith.minimumf", "arith.minsi", "arith.minsi", ""],
            "max_unsigned" => ["arith.maximumf", "arith.maxui", "arith.maxui", ""],
            "min_unsigned" => ["arith.minimumf", "arith.minui", "arith.minui", ""],
            "select" => ["arith.select"; 4],
            "negf" => ["arith.negf"; 4],
            "abs" => ["math.absf"; 4],
            "square" => ["arith.mulf"; 4],
            "reciprocal" => ["arith.divf"; 4],
            _ => return self.value(&format!("math.{function}"), operands, ty, Attrs::default()),
        };
        let name = names[match ty.kind() {
            TypeKind::Float(_) => 0,
            TypeKind::Int(1, _) => 2,
            TypeKind::Complex(_) => 3,
            _ => 1,
        }];
        require!(!name.is_empty(), "cannot apply {function} to {ty}");
        let operands = match function {
            "square" => &[operands, &[last]].concat(),
            "reciprocal" => &[&[self.constant(1.0, &ty)?], operands].concat(),
            _ => operands,
        };
        self.value(name, operands, ty, Attrs::default())
    }

    fn body(&mut self, name: &str, attrs: &Attrs) -> Result<ValueId, String> {
        let arguments = self.module[self.block].arguments.clone();
        let (&init, inputs) = arguments.split_last().ok_or("needs an init")?;
        let ty = self.module[init].ty.clone();
        let named = named::find(name);
        let has = |key| named.is_some_and(|named| named.family.models(key));
        let case = |key| attrs.get(key).filter(|_| has(key)).and_then(Attr::case);
        let unsigned = name.ends_with("_unsigned") || case("cast") == Some("cast_unsigned");
        match (named.map(|named| named.body), inputs) {
            (None, &[input]) => Ok(input),
            (Some(Body::Cast), &[input]) => self.cast(input, &ty, unsigned),
            (Some(Body::Apply(function)), _) => self.apply(function, inputs),
            (Some(Body::Chosen("kind")), _) => {
                self.apply(case("kind").ok_or("needs a kind")?, inputs)
            }
            (Some(Body::Chosen(key)), _) => {
                let converted = inputs.iter().map(|&input| self.cast(input, &ty, unsigned));
                let inputs = converted.collect::<Result<Vec<_>, _>>()?;
                self.apply(
                    case(key).unwrap_or(if inputs.len() == 1 { "exp" } else { "add" }),
                    &inputs,
                )
            }
            (Some(Body::Pool(function)), &[input, _]) => {
                let input = self.cast(input, &ty, unsigned)?;
                self.apply(function, &[init, input])
            }
            (Some(Body::Contract), [_, _] | [_, _, _, _]) => {
                let mut factors = [init; 2];
                for (side, factor) in factors.iter_mut().enumerate() {
                    *factor = self.cast(inputs[side], &ty, unsigned)?;
                    if let Some(&zero_point) = inputs.get(side + 2) {
                        let zero_point = self.cast(zero_point, &ty, unsigned)?;
                        *factor = self.apply("sub", &[*factor, zero_point])?;
                    }
                }
                let product = self.apply("mul", &factors)?;
                self.apply("add", &[init, product])
            }
            _ => Err(format!("cannot take {} inputs", inputs.len())),
        }
    }
}

/// A block with an argument per operand, which `fill` completes. Nothing is left if it fails.
fn build(
    module: &mut Module,
    operands: &[ValueId],
    place: &Place,
    fill: impl FnOnce(&mut Writer<'_>) -> Result<ValueId, String>,
) -> Result<BlockId, String> {
    let types: Vec<_> = module.types_of(operands).map(|ty| ty.element().clone()).collect();
    let block = module.add_block(types);
    let mut writer = Writer { module, block, place };
    let done = fill(&mut writer).and_then(|value| writer.finish(value));
    done.inspect_err(|_| module.erase_block(block, &mut drop)).map(|()| block)
}

/// The body of a named op, a transpose or a broadcast.
pub fn implied_body(
    module: &mut Module,
    name: &str,
    draft: &Draft,
    place: &Place,
) -> Result<BlockId, String> {
    build(module, &draft.operands, place, |writer| writer.body(name, &draft.attrs))
}

/// What the `{ op }` of a map or a reduce applies to. A reduce puts its init first.
fn payload_operands(is_reduce: bool, arguments: &[ValueId]) -> Vec<ValueId> {
    let (init, inputs) = arguments.split_last().map_or((None, arguments), |(a, b)| (Some(a), b));
    init.filter(|_| is_reduce).into_iter().chain(inputs).copied().collect()
}

/// The body of a map or a reduce that is written as `{ op attributes }`.
pub fn apply_payload(
    module: &mut Module,
    is_reduce: bool,
    (row, attrs): (&Row, Attrs),
    operands: &[ValueId],
    place: &Place,
) -> Result<BlockId, String> {
    build(module, operands, place, |writer| {
        let arguments = writer.module[writer.block].arguments.clone();
        let ty = writer.module[*arguments.last().ok_or("needs an init")?].ty.clone();
        writer.value(row.name, &payload_operands(is_reduce, &arguments), ty, attrs)
    })
}

/// The op of a body that can be written as `{ op attributes }`.
pub fn payload(op: OpRef<'_>) -> Option<OpRef<'_>> {
    let body = op.body()?;
    let mut ops = op.module.ops_of(body);
    let (only, last) = (ops.next()?, ops.next()?);
    let operands = payload_operands(op.name() == "linalg.reduce", &op.module[body].arguments);
    let is_plain =
        only.row().is_some_and(|row| row.family.elementwise) && only.results().len() == 1;
    (is_plain && last.is_last() && last.operands() == only.results() && only.operands() == operands)
        .then_some(only)
}

/// Whether an op that came in generic form has another body than its name implies.
pub fn has_own_body(module: &mut Module, op: OpId) -> bool {
    let view = module.op(op);
    let (OpKind::Known(row), Some(given)) = (&view.kind, view.body()) else { return true };
    let (name, place) = (row.name, view.place.clone());
    let draft =
        Draft { operands: view.operands().into(), attrs: view.attrs.clone(), ..Draft::default() };
    let Ok(implied) = implied_body(module, name, &draft, &place) else { return true };
    let outline = |block: BlockId| {
        let mut values = module[block].arguments.clone();
        let describe = |op: OpRef<'_>| {
            let operands: Vec<_> =
                op.operands().iter().map(|o| values.iter().position(|v| v == o)).collect();
            values.extend_from_slice(op.results());
            (
                op.name().to_owned(),
                operands,
                op.attrs.clone(),
                op.result_types().cloned().collect::<Vec<_>>(),
            )
        };
        // No implied body is this long, so the rest of a longer one does not matter.
        module.ops_of(block).take(32).map(describe).collect::<Vec<_>>()
    };
    let differs = outline(given) != outline(implied);
    module.erase_block(implied, &mut drop);
    differs
}
