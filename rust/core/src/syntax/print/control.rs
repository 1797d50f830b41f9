//! The custom syntax of modules, functions, globals, select and scf.

use super::{Entry, Printer, is_not_segments};
use crate::dialects::BOUNDS;
use crate::ir::text::{self, Sink};
use crate::ir::{Attr, OpRef, Type, TypeKind, ValueId};

/// Entry `position` of `arg_attrs`, `res_attrs` or `tied_operands`.
fn entry<'m>(op: OpRef<'m>, key: &str, position: usize) -> Option<&'m Attr> {
    op.attr(key)?.as_array()?.get(position).filter(|entry| **entry != Attr::Dict(<_>::default()))
}

impl<'m> Printer<'m> {
    /// The words before a symbol, and the symbol.
    fn definition(&mut self, op: OpRef<'_>, words: &[Option<&str>]) {
        for word in words.iter().flatten() {
            self.out().extend([" ", word]);
        }
        if let Some(name) = op.attr("sym_name").and_then(Attr::as_str) {
            self.put(" @");
            text::identifier(self.out(), name);
        }
    }

    pub(super) fn module_op(&mut self, op: OpRef<'m>) {
        self.definition(op, &[]);
        let in_brackets = self.properties(op);
        self.dictionary(" attributes ", op, |key| key != "sym_name" && !in_brackets(key));
        self.put(" ");
        self.region(op, 0, Entry::Arguments);
    }

    pub(super) fn function(&mut self, op: OpRef<'m>) {
        let signature = op.attr("function_type").and_then(Attr::as_type).map(Type::kind);
        let Some(TypeKind::Function(inputs, results)) = signature else { return };
        let body = op.body().map(|body| &self.module[body]);
        let ties = op.attr("tied_operands").filter(|_| op.name() == "util.func");
        let argument = |p: &mut Self, position: usize| match body {
            Some(body) => p.values(body.arguments.get(position..=position).unwrap_or_default()),
            None => p.put(&format!("%arg{position}")),
        };
        let attrs = |p: &mut Self, key, position| {
            if let Some(attrs) = entry(op, key, position) {
                p.put(" ");
                text::spelled_out(p, attrs);
            }
        };
        self.definition(op, &[op.attr("sym_visibility").and_then(Attr::as_str)]);
        self.put("(");
        text::list(self, inputs.iter().enumerate(), |p, (position, ty)| {
            if body.is_some() || op.name() == "util.func" {
                argument(p, position);
                p.put(": ");
            }
            p.put(ty.text());
            attrs(p, "arg_attrs", position);
            if let Some(body) = body {
                p.location(body.places.get(position));
            }
        });
        self.put(")");
        if ties.is_some() || op.attr("res_attrs").is_some() {
            self.put(" -> (");
            text::list(self, results.iter().enumerate(), |p, (position, ty)| {
                let tie = ties.and_then(|_| entry(op, "tied_operands", position)?.as_int());
                if let Some(tie) = tie.and_then(|tie| usize::try_from(tie).ok()) {
                    argument(p, tie);
                    p.put(" as ");
                }
                p.put(ty.text());
                attrs(p, "res_attrs", position);
            });
            self.put(")");
        } else if !results.is_empty() {
            self.put(" -> ");
            text::results(self.out(), results);
        }
        let said = ["sym_name", "sym_visibility", "function_type", "arg_attrs", "res_attrs"];
        self.dictionary(" attributes ", op, |key| {
            !(said.contains(&key) || key == "tied_operands" && ties.is_some())
        });
        if body.is_some() {
            self.put(" ");
            self.region(op, 0, Entry::Arguments);
        }
    }

    pub(super) fn global(&mut self, op: OpRef<'m>) {
        let visibility = op.attr("sym_visibility").and_then(Attr::as_str);
        self.definition(op, &[visibility, op.attr("is_mutable").map(|_| "mutable")]);
        let said = ["sym_name", "sym_visibility", "is_mutable", "type", "initial_value"];
        let in_brackets = self.properties(op);
        self.dictionary(" ", op, |key| !said.contains(&key) && !in_brackets(key));
        let (ty, value) = (op.attr("type").and_then(Attr::as_type), op.attr("initial_value"));
        if let Some(ty) = ty.filter(|_| ty != value.and_then(Attr::ty)) {
            self.out().extend([" : ", ty.text()]);
        }
        if let Some(value) = value {
            self.put(" = ");
            text::attr(self, value);
        }
    }

    pub(super) fn select(&mut self, op: OpRef<'_>) {
        self.put(" ");
        self.values(op.operands());
        self.dictionary(" ", op, |_| true);
        self.put(" : ");
        let condition = Some(op.operand_type(0)).filter(|ty| ty.as_shaped().is_some());
        text::types(self.out(), condition.into_iter().chain(op.result_types()));
    }

    /// `%inner = %outer, ...`.
    fn assignments(&mut self, inner: &[ValueId], outer: &[ValueId]) {
        text::list(self, inner.iter().zip(outer), |p, (&inner, &outer)| {
            p.value(inner);
            p.put(" = ");
            p.value(outer);
        });
    }

    fn arrow_list(&mut self, op: OpRef<'_>) {
        if !op.results().is_empty() {
            self.put(" -> (");
            text::types(self.out(), op.result_types());
            self.put(")");
        }
    }

    pub(super) fn for_loop(&mut self, op: OpRef<'m>) {
        let (operands, arguments) = (op.operands(), &self.module[op.regions()[0][0]].arguments);
        self.put(if op.attr("unsignedCmp").is_some() { " unsigned " } else { " " });
        self.assignments(&arguments[..1], operands);
        self.put(" to ");
        self.value(operands[1]);
        self.put(" step ");
        self.value(operands[2]);
        if operands.len() > 3 {
            self.put(" iter_args(");
            self.assignments(&arguments[1..], &operands[3..]);
            self.put(")");
        }
        self.arrow_list(op);
        if *op.operand_type(0) != Type::index() {
            self.out().extend([" : ", op.operand_type(0).text()]);
        }
        self.put(" ");
        self.region(op, 0, Entry::ArgumentsAndYield);
        self.dictionary(" ", op, |key| key != "unsignedCmp");
    }

    pub(super) fn forall(&mut self, op: OpRef<'m>) {
        let [lower, _, step] = BOUNDS.map(|key| op.ints(key));
        let (counters, shared) = op.module[op.regions()[0][0]].arguments.split_at(lower.len());
        self.enclosed(" (", counters, ")");
        let is_normalized = lower.iter().all(|&n| n == 0) && step.iter().all(|&n| n == 1);
        let leads: &[_] = if is_normalized {
            &[(1, " in (")]
        } else {
            &[(0, " = ("), (1, " to ("), (2, " step (")]
        };
        for &(group, lead) in leads {
            self.mixed(lead, op.ints(BOUNDS[group]), op.group(group), ")");
        }
        if !shared.is_empty() {
            self.put(" shared_outs(");
            self.assignments(shared, op.group(3));
            self.put(")");
        }
        self.arrow_list(op);
        self.put(" ");
        self.region(op, 0, Entry::Arguments);
        self.dictionary(" ", op, |key| is_not_segments(key) && !BOUNDS.contains(&key));
    }

    pub(super) fn in_parallel(&mut self, op: OpRef<'m>) {
        self.put(" ");
        self.region(op, 0, Entry::Arguments);
        self.dictionary(" ", op, |_| true);
    }

    pub(super) fn conditional(&mut self, op: OpRef<'m>) {
        self.put(" ");
        self.values(op.operands());
        self.arrow_list(op);
        for (region, word) in [" ", " else "].into_iter().enumerate() {
            if !op.regions()[region].is_empty() {
                self.put(word);
                self.region(op, region, Entry::ArgumentsAndYield);
            }
        }
        self.dictionary(" ", op, |_| true);
    }

    pub(super) fn while_loop(&mut self, op: OpRef<'m>) {
        if !op.operands().is_empty() {
            self.put(" (");
            self.assignments(&op.module[op.regions()[0][0]].arguments, op.operands());
            self.put(")");
        }
        self.put(" : ");
        self.signature(op);
        self.put(" ");
        self.region(op, 0, Entry::Arguments);
        self.put(" do ");
        self.region(op, 1, Entry::Unsaid);
        self.dictionary(" attributes ", op, |_| true);
    }
}
