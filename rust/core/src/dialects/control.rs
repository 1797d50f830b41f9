//! Modules, functions, globals, branches and structured control flow.

use super::verify::{same_types, single_block, yields};
use super::{Table, require};
use crate::ir::schema::Group::{Many, One};
use crate::ir::schema::Step::{
    Dictionary, Flag, Maybe, Properties, Signature, Successor, Tight, TypedValue, TypesOf, Use,
    Value, Word, Written,
};
use crate::ir::schema::Ty::{Bool, Listed, T};
use crate::ir::schema::{Effect, Family, Group, Rule, Step, Syntax, Traits};
use crate::ir::{Attr, OpRef, Type, TypeKind};

const ANY: &[Group] = &[Many(Listed)];

pub const fn terminator(operands: &'static [Group], steps: &'static [Step], rule: Rule) -> Family {
    Family {
        operands,
        syntax: Syntax::Steps(steps),
        effect: Effect::Terminator,
        traits: Traits { traps: false, ..Family::PLAIN.traits },
        rule,
        ..Family::PLAIN
    }
}

const fn definition(
    syntax: Syntax,
    regions: usize,
    properties: &'static [&'static str],
    rule: Rule,
) -> Family {
    Family { syntax, regions, properties, effect: Effect::Writes, rule, ..Family::PLAIN }
}

const fn nest(syntax: Syntax, operands: &'static [Group], regions: usize, rule: Rule) -> Family {
    Family { syntax, operands, results: &[Listed], regions, rule, ..Family::PLAIN }
}

const fn load(steps: &'static [Step], rule: Rule) -> Family {
    Family {
        results: &[T(0)],
        syntax: Syntax::Steps(steps),
        effect: Effect::Reads,
        traits: Traits { traps: false, ..Family::PLAIN.traits },
        rule,
        ..Family::PLAIN
    }
}

const YIELD: &[Step] = &[Dictionary, Use(0), TypesOf(0)];
const FUNCTION: &[&str] = &[
    "sym_name",
    "sym_visibility",
    "function_type",
    "arg_attrs",
    "res_attrs",
    "no_inline",
    "tied_operands",
    "inlining_policy",
];
const CALL: &[&str] = &["arg_attrs", "res_attrs", "no_inline", "tied_operands"];
const GLOBAL: &[&str] =
    &["sym_name", "sym_visibility", "type", "initial_value", "is_mutable", "inlining_policy"];

#[rustfmt::skip]
pub const TABLE: Table = &[
    (Family {
        versioned: &["sym_visibility"],
        ..definition(Syntax::Module, 1, &["sym_name", "sym_visibility"], module)
    }, "builtin.module"),
    (Family { hints: &["noinline"], ..definition(Syntax::Function, 1, FUNCTION, function) },
        "func.func util.func"),
    (Family {
        hints: &["noinline"],
        versioned: &["inlining_policy"],
        ..definition(Syntax::Global, 0, GLOBAL, global)
    }, "util.global"),
    (load(&[Flag("immutable", "is_immutable"), Value("global"), Dictionary, Word(":"), Written(0)],
        |op| symbol(op, "global").map(drop)), "util.global.load"),
    (load(&[Dictionary, TypedValue("value")], typed), "flow.tensor.constant"),
    (Family {
        operands: ANY,
        results: &[Listed],
        syntax: Syntax::Steps(&[Value("callee"), Tight, Word("("), Use(0), Word(")"), Properties,
            Dictionary, Word(":"), Signature]),
        properties: CALL,
        versioned: CALL,
        effect: Effect::Writes,
        rule: call,
        ..Family::PLAIN
    }, "func.call util.call"),
    (Family {
        properties: &["value"],
        unmodelled: &["value"],
        effect: Effect::Pure,
        traits: Traits { exact: false, ..Traits::MAY_POISON },
        ..load(&[Dictionary, Word(":"), Written(0)], |_| Ok(()))
    }, "ub.poison"),
    (terminator(ANY, YIELD, returns), "func.return util.return"),
    (terminator(ANY, YIELD, |_| Ok(())), "scf.yield"),
    (terminator(&[One(Bool), Many(Listed)],
        &[Tight, Word("("), Use(0), Word(")"), Dictionary, Use(1), TypesOf(1)], |_| Ok(())),
        "scf.condition"),
    (terminator(ANY, &[Successor(0), Dictionary], branch), "cf.br"),
    (terminator(&[One(Bool), Many(Listed), Many(Listed)],
        &[Use(0), Maybe(&[Word("weights"), Tight, Word("("), Step::Integers("branch_weights"), Word(")")]),
          Word(","), Successor(1), Word(","), Successor(2), Dictionary], branch),
        "cf.cond_br"),
    (Family {
        effect: Effect::Writes,
        traits: Traits::MAY_TRAP,
        ..terminator(&[One(Bool)], &[Use(0), Word(","), Value("msg"), Dictionary], assert)
    }, "cf.assert"),
    (Family {
        properties: &["unsignedCmp"],
        ..nest(Syntax::For, &[One(T(0)), One(T(0)), One(T(0)), Many(Listed)], 1, for_loop)
    }, "scf.for"),
    (nest(Syntax::If, &[One(Bool)], 2, conditional), "scf.if"),
    // It may never end, so it stays.
    (Family { effect: Effect::Writes, ..nest(Syntax::While, ANY, 2, while_loop) }, "scf.while"),
];

fn module(op: OpRef<'_>) -> Result<(), String> {
    single_block(op, 0, std::iter::empty())?;
    if op.attr("sym_name").is_some() { named(op) } else { Ok(()) }
}

fn named(op: OpRef<'_>) -> Result<(), String> {
    let name =
        op.attr("sym_name").filter(|name| matches!(name, Attr::Str(_))).and_then(Attr::as_str);
    require!(name.is_some(), "needs a sym_name");
    let is_known = |word: &Attr| matches!(word.as_str(), Some("public" | "private" | "nested"));
    require!(op.attr("sym_visibility").is_none_or(is_known), "has a bad sym_visibility");
    Ok(())
}

fn symbol<'m>(op: OpRef<'m>, key: &str) -> Result<Option<OpRef<'m>>, String> {
    match op.attr(key) {
        Some(Attr::Symbol(name)) => Ok(op.lookup(name)),
        Some(Attr::Opaque(path, None)) if path.starts_with('@') => Ok(None),
        _ => Err(format!("needs a symbol for {key}")),
    }
}

fn signature(op: OpRef<'_>) -> Result<(&[Type], &[Type]), String> {
    match op.attr("function_type").and_then(Attr::as_type).map(Type::kind) {
        Some(TypeKind::Function(inputs, results)) => Ok((inputs, results)),
        _ => Err("needs a function_type".into()),
    }
}

fn function(op: OpRef<'_>) -> Result<(), String> {
    named(op)?;
    let (inputs, results) = signature(op)?;
    for (key, count) in [("arg_attrs", inputs.len()), ("res_attrs", results.len())] {
        let fit =
            |list: &[Attr]| list.len() == count && list.iter().all(|a| matches!(a, Attr::Dict(_)));
        let fits = op.attr(key).is_none_or(|list| list.as_array().is_some_and(fit));
        require!(fits, "needs {count} dictionaries in {key}");
    }
    let Some(body) = op.body() else { return Ok(()) };
    for last in op.blocks().filter_map(|block| op.module.last_of(block)) {
        let name = last.name();
        require!(!name.starts_with("scf."), "cannot end a block with {name}");
    }
    same_types("arguments", op.module.types_of(&op.module[body].arguments), inputs.iter())
}

fn global(op: OpRef<'_>) -> Result<(), String> {
    require!(op.attr("type").and_then(Attr::as_type).is_some(), "needs a type");
    named(op)
}

fn typed(op: OpRef<'_>) -> Result<(), String> {
    let ty = op.result_type(0);
    require!(op.attr("value").and_then(Attr::ty) == Some(ty), "needs a value of type {ty}");
    Ok(())
}

fn call(op: OpRef<'_>) -> Result<(), String> {
    let Some(callee) = symbol(op, "callee")? else {
        let name = op.attr("callee").and_then(Attr::as_str);
        let missing = name.filter(|&name| !op.module.file.pinned_symbols.contains(name));
        let in_module = op.ancestors().all(|ancestor| ancestor.family().is_some());
        return match missing {
            Some(name) if in_module => Err(format!("calls @{name}, which is not defined")),
            _ => Ok(()),
        };
    };
    let (inputs, results) = signature(callee).map_err(|_| "calls something that is no function")?;
    same_types("operands", op.operand_types(), inputs.iter())?;
    same_types("results", op.result_types(), results.iter())
}

fn returns(op: OpRef<'_>) -> Result<(), String> {
    let Some(parent) = op.parent().filter(|parent| parent.family().is_some()) else {
        return Ok(());
    };
    let (_, results) = signature(parent).map_err(|_| "must stand in a function")?;
    same_types("operands", op.operand_types(), results.iter())
}

fn branch(op: OpRef<'_>) -> Result<(), String> {
    let first_group = op.successors.len() - 1;
    let entry =
        op.parent().zip(op.block()).map(|(p, block)| p.regions()[op.module[block].region][0]);
    for (position, &target) in op.successors.iter().enumerate() {
        require!(Some(target) != entry, "cannot branch to the entry block");
        let wanted = op.module.types_of(&op.module[target].arguments);
        same_types("operands", op.module.types_of(op.group(first_group + position)), wanted)?;
    }
    Ok(())
}

fn assert(op: OpRef<'_>) -> Result<(), String> {
    require!(matches!(op.attr("msg"), Some(Attr::Str(_))), "needs a message");
    Ok(())
}

fn for_loop(op: OpRef<'_>) -> Result<(), String> {
    let counter = op.operand_type(0);
    let is_whole = matches!(counter.kind(), TypeKind::Index | TypeKind::Int(..));
    require!(is_whole, "counts in integers or indices, not in {counter}");
    same_types("results", op.result_types(), op.operand_types().skip(3))?;
    yields(op, single_block(op, 0, op.operand_types().skip(2))?, "scf.yield", op.result_types())
}

fn conditional(op: OpRef<'_>) -> Result<(), String> {
    let needs_else = !op.results().is_empty() || !op.regions()[1].is_empty();
    (0..=usize::from(needs_else)).try_for_each(|region| {
        yields(op, single_block(op, region, std::iter::empty())?, "scf.yield", op.result_types())
    })
}

fn while_loop(op: OpRef<'_>) -> Result<(), String> {
    let condition = Type::bool();
    let passed = std::iter::once(&condition).chain(op.result_types());
    yields(op, single_block(op, 0, op.operand_types())?, "scf.condition", passed)?;
    yields(op, single_block(op, 1, op.result_types())?, "scf.yield", op.operand_types())
}
