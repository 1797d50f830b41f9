//! The custom syntax of linalg's loop nests.

use super::{Entry, Printer, is_not_segments};
use crate::dialects;
use crate::ir::text::{self, Sink};
use crate::ir::{Attr, OpRef};

impl<'m> Printer<'m> {
    fn ins_and_outs(&mut self, op: OpRef<'_>) {
        for (group, open) in [" ins(", " outs("].into_iter().enumerate() {
            let operands = op.group(group);
            if !operands.is_empty() {
                self.put(open);
                self.typed_values(operands);
                self.put(")");
            }
        }
    }

    fn arrow_results(&mut self, op: OpRef<'_>) {
        if !op.results().is_empty() {
            self.put(" -> ");
            text::results(self.out(), op.result_types());
        }
    }

    pub(super) fn linalg_generic(&mut self, op: OpRef<'m>) {
        let traits = ["doc", "indexing_maps", "iterator_types", "library_call"];
        self.put(" {");
        text::list(
            self,
            op.attrs.iter().filter(|(key, _)| traits.contains(key)),
            |p, (key, attr)| {
                p.out().extend([key, " = "]);
                if key != "iterator_types" {
                    return text::attr(p, attr);
                }
                p.put("[");
                let kinds = attr.as_array().into_iter().flatten().filter_map(Attr::case);
                text::list(p.out(), kinds, |out, kind| out.extend(["\"", kind, "\""]));
                p.put("]");
            },
        );
        self.put("}");
        self.ins_and_outs(op);
        self.dictionary(" attrs = ", op, |key| is_not_segments(key) && !traits.contains(&key));
        self.put(" ");
        self.region(op, 0, Entry::Unsaid);
        self.arrow_results(op);
    }

    pub(super) fn linalg_named(&mut self, op: OpRef<'_>) {
        let is_spelled = |key: &str| {
            key == "kind" && op.name() == "linalg.elementwise"
                || key == "indexing_maps" && dialects::takes_maps(op)
        };
        for (key, equals) in [("kind", "="), ("indexing_maps", " = ")] {
            if let Some(attr) = op.attr(key).filter(|_| is_spelled(key)) {
                if key == "kind" && self.is_newer(op) {
                    self.out().extend([" <", attr.case().unwrap_or_default(), ">"]);
                } else {
                    self.out().extend([" ", key, equals]);
                    text::spelled_out(self, attr);
                }
            }
        }
        self.dictionary(" ", op, |key| is_not_segments(key) && !is_spelled(key));
        self.ins_and_outs(op);
        self.arrow_results(op);
    }

    pub(super) fn linalg_shorthand(&mut self, op: OpRef<'m>, list: Option<&str>) {
        let payload = dialects::payload(op).filter(|_| !op.has_implied_body());
        if let Some(payload) = payload {
            self.out().extend([" { ", payload.name()]);
            self.dictionary(" ", payload, |_| true);
            self.put(" }");
        }
        self.ins_and_outs(op);
        if let Some(key) = list {
            self.out().extend([" ", key, " = "]);
            self.integers(op.ints(key));
        }
        self.dictionary(" ", op, |key| Some(key) != list);
        if let Some(body) = op.body().filter(|_| payload.is_none() && !op.has_implied_body()) {
            self.indent += 2;
            self.new_line();
            self.arguments(op, body);
            self.put(" ");
            self.region(op, 0, Entry::Arguments);
            self.indent -= 2;
        }
    }
}
