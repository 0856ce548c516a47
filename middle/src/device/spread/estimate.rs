//! Formulas from which a launch can estimate the trips of a kernel's loops. They only shape the launch, so a wrong one
//! costs time and changes no result.

use ferry_abi::formula::{Formula, Input, Operator};

use super::behaviour::{Behaviour, ScopeId};
use super::value::{Atom, AtomId, Polynomial};
use crate::ir::*;

/// Parsers of JSON limit its nesting.
const DEEPEST_FORMULA: usize = 24;

pub(super) struct Estimator<'a> {
    pub found: &'a Behaviour,
    pub locals: &'a Locals,
    pub captures: &'a [Capture],
}

impl Estimator<'_> {
    /// The trips of the longest of some loops.
    pub fn longest(&self, loops: &[ScopeId]) -> Option<Formula> {
        let each = loops.iter().map(|scope| {
            let dimensions = self.found.scopes[*scope].trips.iter().map(|trips| self.sum(&trips.sum, 0));
            dimensions.reduce(|outer, inner| Some(outer?.apply(Operator::Multiply, inner?)))?
        });
        let mut each: Vec<Formula> = each.collect::<Option<_>>()?;
        each.dedup();
        each.into_iter()
            .reduce(|a, b| a.apply(Operator::Maximum, b))
            .filter(|it| it.depth() <= DEEPEST_FORMULA)
    }

    /// The trips of the fastest of a nest's collapsed loops, if it has several.
    pub fn innermost(&self, nest: ScopeId) -> Option<Formula> {
        let scope = Some(&self.found.scopes[nest]).filter(|it| it.trips.len() > 1)?;
        self.sum(&scope.trips[scope.fastest()].sum, 0).filter(|it| it.depth() <= DEEPEST_FORMULA)
    }

    pub fn product(&self, levels: &[Vec<ScopeId>]) -> Option<Formula> {
        let each = levels.iter().map(|level| self.longest(level));
        each.reduce(|outer, inner| Some(outer?.apply(Operator::Multiply, inner?)))?
    }

    fn sum(&self, sum: &Polynomial, depth: usize) -> Option<Formula> {
        let term = |(atoms, factor): (&Vec<AtomId>, &i64)| {
            let mut factors = atoms.iter().map(|atom| self.atom(*atom, depth + 1));
            factors.try_fold(Formula::exactly(*factor), |product, next| {
                Some(next?.apply(Operator::Multiply, product))
            })
        };
        let terms = sum.0.iter().map(term).reduce(|a, b| Some(a?.apply(Operator::Add, b?)));
        terms.unwrap_or(Some(Formula::exactly(0)))
    }

    fn atom(&self, atom: AtomId, depth: usize) -> Option<Formula> {
        let found = self.found;
        match &found.atoms[atom].atom {
            _ if depth > DEEPEST_FORMULA / 3 || found.atoms[atom].is_pointer => None,
            Atom::Argument(index) => {
                let ty = self.locals.variables[self.captures[*index].variable].scalar?;
                Some(Formula::Input(Input::Argument(*index), ty.size()))
            }
            // The iteration in the middle stands for all.
            Atom::Index(scope, place) => {
                let trips = self.sum(&found.scopes[*scope].trips[*place].sum, depth)?;
                Some(trips.apply(Operator::Divide, Formula::exactly(2)))
            }
            Atom::Choice(_, [_, positive, otherwise]) if otherwise.is_zero() => {
                Some(self.sum(&positive.sum, depth)?.apply(Operator::Maximum, Formula::exactly(0)))
            }
            Atom::Choice(_, [condition, then, otherwise]) => {
                let usual = self.sum(&otherwise.sum, depth)?;
                let operator = match found.comparison(condition)? {
                    (Predicate::Equal, ..) => return Some(usual),
                    (Predicate::NotEqual, ..) => return None,
                    (.., [low, _]) if low.sum == then.sum => Operator::Minimum,
                    (.., [_, high]) if high.sum == then.sum => Operator::Maximum,
                    _ => return None,
                };
                Some(usual.apply(operator, self.sum(&then.sum, depth)?))
            }
            Atom::Load(address, ty, _) => {
                let (base, offset) = found.split(address)?;
                let offset = offset.sum.as_constant()?;
                let input = match &found.atoms[base].atom {
                    Atom::Argument(argument) => Input::Pointee { argument: *argument, offset },
                    Atom::Global(symbol) => Input::Variable { symbol: symbol.to_string(), offset },
                    _ => return None,
                };
                Some(Formula::Input(input, ty.size()))
            }
            Atom::Operation(name, _, operands) if name.ends_with("Divide") => Some(
                self.sum(&operands[0].sum, depth)?
                    .apply(Operator::Divide, self.sum(&operands[1].sum, depth)?),
            ),
            _ => None,
        }
    }
}
