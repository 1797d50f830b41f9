//! Runs the offset code on SMT-LIB terms, so that the proofs are about the code that ships.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::BuildHasher;
use std::iter::zip;
use std::ops::{Add, Div, Mul, Rem, Sub};

use super::{Aligned, Int, Lattice, Loop, Move, View};
use crate::error::{Error, Result};

thread_local! {
    /// The text of each term of the current trace. Keeping it here lets a term be `Copy`.
    static TERMS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy)]
struct Term(usize);

impl Term {
    fn new(text: String) -> Self {
        TERMS.with_borrow_mut(|terms| {
            terms.push(text);
            Self(terms.len() - 1)
        })
    }

    fn text(self) -> String {
        TERMS.with_borrow(|terms| terms[self.0].clone())
    }

    fn apply(self, function: &str, other: Self) -> Self {
        Self::new(format!("({function} {} {})", self.text(), other.text()))
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $function:literal),*) => {$(
        impl $operator for Term {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.apply($function, other)
            }
        }
    )*};
}

// Rust's division and SMT-LIB's differ on negative numbers, so the proofs define these names.
operators!(Add add "+", Sub sub "-", Mul mul "*", Div div "quotient", Rem rem "remainder");

impl Int for Term {
    fn of(value: isize) -> Self {
        Self::new(if value < 0 {
            format!("(- {})", value.unsigned_abs())
        } else {
            value.to_string()
        })
    }

    fn larger(self, other: Self) -> Self {
        self.apply("larger", other)
    }

    fn smaller(self, other: Self) -> Self {
        self.apply("smaller", other)
    }
}

type Rows = Vec<Vec<Term>>;

/// A move as its two offsets, then the extents, the source strides and the target strides.
fn rows_of(moved: &Move<Term>) -> Rows {
    let column = |field: fn(&Loop<Term>) -> Term| moved.loops.iter().map(field).collect();
    vec![vec![moved.from, moved.to], column(|l| l.extent), column(|l| l.from), column(|l| l.to)]
}

/// Runs the function `name` on named lists of terms, and on `positions` of dimensions or loops.
/// Returns its results as lists of terms, and every term it computed on the way.
/// It is for the proofs alone, and panics if the lists do not have the lengths `name` expects.
pub fn trace(
    name: &str,
    terms: &HashMap<String, Vec<String>, impl BuildHasher>,
    positions: &[usize],
) -> Result<(Vec<Vec<String>>, Vec<String>)> {
    TERMS.take();
    let list = |key: &str| -> Vec<Term> {
        terms.get(key).into_iter().flatten().cloned().map(Term::new).collect()
    };
    let rows = run(name, &list, positions)
        .ok_or_else(|| Error::argument(format!("there is no offset function {name}")))?;
    let texts = rows.into_iter().map(|row| row.into_iter().map(Term::text).collect()).collect();
    Ok((texts, TERMS.take()))
}

fn run(name: &str, list: &dyn Fn(&str) -> Vec<Term>, positions: &[usize]) -> Option<Rows> {
    let one = |key: &str| list(key)[0];
    let shape = list("shape");
    let view =
        || View { shape: shape[..].into(), offset: one("offset"), strides: list("strides").into() };
    let view_rows = |view: View<Term>| vec![view.shape.to_vec(), vec![view.at(&list("index"))]];
    let moved = || Move {
        from: list("starts")[0],
        to: list("starts")[1],
        loops: zip(list("extents"), zip(list("sources"), list("targets")))
            .map(|(extent, (from, to))| Loop { extent, from, to })
            .collect(),
    };
    let lattice = || Lattice {
        shape: list("sizes").into(),
        offsets: list("offsets").into(),
        steps: list("steps").into(),
    };
    let aligned = || Aligned::new(moved(), &shape);
    Some(match name {
        "product" => vec![vec![super::product(&shape)]],
        "footprint" => vec![vec![super::footprint(&shape, one("width"))]],
        "strides" => vec![super::strides(&shape).to_vec()],
        "dot" => vec![vec![super::dot(&list("index"), &list("strides"))]],
        "linearize" => vec![vec![super::linearize(&list("index"), &shape)]],
        "delinearize" => vec![super::delinearize(one("offset"), &shape).to_vec()],
        "padded" => vec![super::padded(&shape, &list("low"), &list("high")).to_vec()],
        "within" => vec![vec![super::within(&view(), one("len"))]],
        "whole" => view_rows(View::whole(&shape)),
        "transposed" => view_rows(view().transposed(positions)),
        "sliced" => view_rows(view().sliced(&list("offsets"), &list("sizes"), &list("steps"))),
        "merged" => {
            let loops = moved().loops;
            let (Loop { extent, from, to }, gaps) = loops[0].merged(loops[1]);
            vec![vec![extent, from, to], gaps.to_vec()]
        }
        "split" => moved().split(positions[0], one("at")).iter().flat_map(rows_of).collect(),
        "grouped" => moved().grouped(positions[0], one("at")).iter().flat_map(rows_of).collect(),
        "reverse" => {
            let mut moved = moved();
            moved.reverse(positions[0]);
            rows_of(&moved)
        }
        "by_way_of" => moved().by_way_of(&list("strides")).iter().flat_map(rows_of).collect(),
        "in_bytes" => rows_of(&moved().in_bytes(one("width"))),
        "aligned" => {
            let piece = aligned();
            let carries = (0..shape.len()).map(|dim| piece.carry(dim, &shape)).collect();
            let steps = piece.steps.iter().map(|step| step.to_vec());
            [piece.start.to_vec(), carries].into_iter().chain(steps).collect()
        }
        "through" => rows_of(&aligned().through(&view())),
        "onto" => rows_of(&aligned().onto(&lattice())),
        "beside" => {
            let (piece, lattice) = (aligned(), lattice());
            let along = |test: fn(&Lattice<Term>, &Aligned<Term>, usize) -> Term| {
                (0..shape.len()).map(|dim| test(&lattice, &piece, dim)).collect()
            };
            vec![along(Lattice::gap), along(Lattice::overhang)]
        }
        _ => return None,
    })
}
