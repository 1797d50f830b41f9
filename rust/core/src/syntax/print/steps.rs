//! Ops whose syntax is a list of steps.

use std::ops::Range;

use super::{Entry, Printer};
use crate::ir::schema::{Family, Step, Written};
use crate::ir::text::{self, Sink};
use crate::ir::{Attr, DYNAMIC, OpRef, ValueId};

struct Progress<'a, 'm> {
    op: OpRef<'m>,
    family: &'a Family,
    groups: &'a [Range<usize>],
    written: Written<'m>,
    successors: usize,
    /// Whether steps write the versioned attributes. Otherwise the dictionary does.
    is_newer: bool,
    /// No space comes before the next piece.
    tight: bool,
}

impl<'m> Progress<'_, 'm> {
    fn group(&self, group: usize) -> &'m [ValueId] {
        &self.op.operands()[self.groups[group].clone()]
    }

    /// Whether a step other than the dictionary writes this attribute.
    fn spells(&self, key: &str) -> bool {
        if self.family.versioned.contains(&key) { self.is_newer } else { self.family.spells(key) }
    }

    /// Whether a step has anything to write, words apart.
    fn has(&self, step: Step) -> bool {
        match step {
            Step::Word(_) | Step::Tight => false,
            Step::Use(group) | Step::TypesOf(group) => !self.group(group).is_empty(),
            Step::ResultTypes => !self.op.results().is_empty(),
            Step::Maybe(inner) => inner.iter().any(|&step| self.has(step)),
            _ => step.attribute().is_none_or(|key| self.op.attr(key).is_some() && self.spells(key)),
        }
    }
}

impl<'m> Printer<'m> {
    pub(super) fn by_steps(&mut self, op: OpRef<'m>, family: &Family) {
        let groups = op.groups().unwrap_or_default();
        let written = op.written(&groups);
        self.steps(
            family.steps(),
            &mut Progress {
                op,
                family,
                groups: &groups,
                written,
                successors: 0,
                is_newer: self.is_newer(op),
                tight: false,
            },
        );
    }

    fn steps(&mut self, steps: &[Step], at: &mut Progress<'_, 'm>) {
        for &step in steps {
            match step {
                Step::Tight => at.tight = true,
                Step::Word(word) => {
                    if !at.tight && !matches!(word, "," | ")" | "]" | "}") {
                        self.put(" ");
                    }
                    self.put(word);
                    at.tight = matches!(word, "(" | "[" | "{");
                }
                Step::Properties => drop(self.properties(at.op)),
                Step::Dictionary if at.op.attrs.is_empty() => {}
                Step::Dictionary => {
                    let has_brackets = steps.iter().any(|step| matches!(step, Step::Properties));
                    let in_brackets = self.in_angle_brackets(at.op);
                    self.dictionary(" ", at.op, |key| {
                        !(at.spells(key) || has_brackets && in_brackets(key))
                    });
                }
                _ if !at.has(step) => {}
                Step::Maybe(inner) => self.steps(inner, at),
                _ => {
                    if !std::mem::take(&mut at.tight) {
                        self.put(" ");
                    }
                    self.step(step, at);
                }
            }
        }
    }

    fn step(&mut self, step: Step, at: &mut Progress<'_, 'm>) {
        let op = at.op;
        let attr = step.attribute().and_then(|key| op.attr(key)).unwrap_or(&Attr::Unit);
        match step {
            Step::Use(group) => self.values(at.group(group)),
            Step::Mixed(group, key) => self.mixed("[", op.ints(key), at.group(group), "]"),
            Step::TypesOf(group) => {
                self.put(": ");
                text::types(self.out(), op.module.types_of(at.group(group)));
            }
            Step::Written(number) => text::types(self.out(), at.written[number]),
            Step::ResultTypes => text::types(self.out(), op.result_types()),
            Step::Signature => self.signature(op),
            Step::Value(_) | Step::TypedValue(_) => text::attr(self, attr),
            Step::Integer(_) => text::nested(self.out(), attr),
            Step::Integers(_) => self.integers(attr.as_ints().unwrap_or_default()),
            Step::Flag(word, _) => self.put(word),
            Step::Flags(word, _) => {
                self.out().extend([word, "<", attr.case().unwrap_or_default(), ">"]);
            }
            Step::Case(cases, ..) | Step::MaybeCase(cases, ..) => {
                self.put(
                    cases[attr.as_int().and_then(|n| usize::try_from(n).ok()).unwrap_or_default()],
                );
            }
            Step::MapOperands => {
                let dims = op.attr("map").and_then(Attr::as_map).map_or(0, |map| map.dims);
                let (dims, symbols) = op.operands().split_at(dims);
                self.enclosed("(", dims, ")");
                if !symbols.is_empty() {
                    self.enclosed("[", symbols, "]");
                }
            }
            Step::Assumptions(_) => {
                let lists = attr.as_array().unwrap_or_default();
                text::list(self, op.operands().iter().zip(lists), |p, (&value, list)| {
                    let list = list.as_array().unwrap_or_default();
                    let (open, close) = if list.len() == 1 { ("", "") } else { ("[", "]") };
                    p.value(value);
                    p.put(open);
                    text::list(p, list, |p, one| {
                        p.out().extend(["<", one.case().unwrap_or_default(), ">"]);
                    });
                    p.put(close);
                });
                self.put(" : ");
                text::types(self.out(), op.result_types());
            }
            Step::Successor(group) => {
                self.label(op.successors[at.successors]);
                at.successors += 1;
                if !at.group(group).is_empty() {
                    self.put("(");
                    self.typed_values(at.group(group));
                    self.put(")");
                }
            }
            Step::Region => self.region(op, 0, Entry::Unsaid),
            Step::Word(_) | Step::Tight | Step::Maybe(_) | Step::Properties | Step::Dictionary => {}
        }
    }

    /// A list of integers, with one of `values` for each `DYNAMIC`.
    pub(super) fn mixed(&mut self, open: &str, entries: &[i64], values: &[ValueId], close: &str) {
        let mut values = values.iter();
        self.put(open);
        text::list(self, entries, |p, &entry| {
            match if entry == DYNAMIC { values.next() } else { None } {
                Some(&value) => p.value(value),
                None => text::integers(p.out(), &[entry]),
            }
        });
        self.put(close);
    }

    pub(super) fn enclosed(&mut self, open: &str, values: &[ValueId], close: &str) {
        self.put(open);
        self.values(values);
        self.put(close);
    }

    pub(super) fn integers(&mut self, entries: &[i64]) {
        self.put("[");
        text::integers(self.out(), entries);
        self.put("]");
    }
}
