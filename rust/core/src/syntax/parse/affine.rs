//! Affine maps. As in MLIR, `d0 * 1 + 0` is `d0`, so it can give a loop its extent.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Parser;
use crate::error::Result;
use crate::ir::{AffineMap, Expr, Operator};

type Variables<'s> = FxHashMap<&'s str, Expr>;

impl<'s> Parser<'s> {
    pub fn affine_map(&mut self) -> Result<Arc<AffineMap>> {
        self.expect("affine_map")?;
        self.expect("<")?;
        self.expect("(")?;
        let mut variables = Variables::default();
        let dims = self.declare(")", Expr::Dim, &mut variables)?;
        let symbols =
            if self.eat("[") { self.declare("]", Expr::Symbol, &mut variables)? } else { 0 };
        self.expect("->")?;
        self.expect("(")?;
        let results = self.list(")", |p| p.sum(&variables))?;
        self.expect(">")?;
        Ok(AffineMap::new(dims, symbols, results))
    }

    fn declare(
        &mut self,
        close: &str,
        kind: fn(usize) -> Expr,
        variables: &mut Variables<'s>,
    ) -> Result<usize> {
        let before = variables.len();
        let declared = self.list(close, |p| {
            let (start, name) = (p.at, p.word("a name")?);
            match variables.insert(name, kind(variables.len() - before)) {
                Some(_) => Err(p.error_at(start, format!("the map declares {name} twice"))),
                None => Ok(()),
            }
        })?;
        Ok(declared.len())
    }

    fn sum(&mut self, variables: &Variables<'_>) -> Result<Expr> {
        let mut terms = vec![(false, self.product(variables)?)];
        while let sign @ (b'+' | b'-') = self.peek() {
            self.advance(self.at + 1);
            match self.product(variables)? {
                Expr::Constant(0) => {}
                term if sign == b'+' && terms == [(false, Expr::Constant(0))] => terms[0].1 = term,
                term => terms.push((sign == b'-', term)),
            }
        }
        Ok(if terms.len() == 1 { terms.remove(0).1 } else { Expr::Sum(terms) })
    }

    fn product(&mut self, variables: &Variables<'_>) -> Result<Expr> {
        // Each operator puts what came before it one level deeper.
        let outer = std::mem::replace(&mut self.deepest, self.depth);
        let mut left = self.factor(variables)?;
        while let Some(operator) =
            Operator::ALL.into_iter().find(|operator| self.sees(operator.text()))
        {
            let start = self.at;
            self.expect(operator.text())?;
            let right = self.factor(variables)?;
            self.reach(self.deepest - self.depth + 1)?;
            if right.any_dim(&|_| true) && (operator != Operator::Mul || left.any_dim(&|_| true)) {
                return Err(self.error_at(start, "the expression is not affine"));
            }
            if operator != Operator::Mul && right.evaluate(&[]) == Some(0) {
                return Err(self.error_at(start, "the expression divides by zero"));
            }
            left = match (operator, left, right) {
                (Operator::Mul, Expr::Constant(1), only)
                | (
                    Operator::Mul | Operator::FloorDiv | Operator::CeilDiv,
                    only,
                    Expr::Constant(1),
                ) => only,
                (Operator::Mul, Expr::Constant(0), _) | (Operator::Mul, _, Expr::Constant(0)) => {
                    Expr::Constant(0)
                }
                (_, left, right) => Expr::Binary(operator, left.into(), right.into()),
            };
        }
        self.deepest = self.deepest.max(outer);
        Ok(left)
    }

    fn factor(&mut self, variables: &Variables<'_>) -> Result<Expr> {
        if self.eat("(") {
            let inner = self.nested(|p| p.sum(variables))?;
            return self.expect(")").map(|()| inner);
        }
        if self.eat("-") {
            return Ok(Expr::Negate(self.nested(|p| p.factor(variables))?.into()));
        }
        if self.peek().is_ascii_digit() {
            return self.integer().map(Expr::Constant);
        }
        let (start, name) = (self.at, self.word("an affine expression")?);
        variables
            .get(name)
            .cloned()
            .ok_or_else(|| self.error_at(start, format!("the map does not declare {name}")))
    }
}
