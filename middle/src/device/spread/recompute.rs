//! Computes, just before a loop, values that the walk has found inside it.

use super::behaviour::{Action, Event, ScopeId};
use super::edit::CodeBuilder;
use super::legality::Legality;
use super::value::{Atom, AtomId, Polynomial};
use crate::ir::*;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Address(Factor, Sum);

/// A polynomial in things that code before the loop can read.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Sum(Vec<(i64, Vec<Factor>)>);

#[derive(Clone, Debug, PartialEq)]
enum Factor {
    Symbol(Operand),
    Argument(VariableId),
    Index(VariableId),
    Load(Box<Address>, Scalar),
    /// If the first two compare so, the third, and otherwise the fourth.
    Choice(Predicate, Scalar, Box<[Sum; 4]>),
}

/// Turns the walk's values into what can be read just before a loop.
pub(super) struct Reader<'a> {
    pub legality: &'a Legality<'a>,
    pub inner: ScopeId,
}

impl Reader<'_> {
    pub fn address(&self, base: AtomId, offset: &Polynomial) -> Option<Address> {
        Some(Address(self.factor(base)?, self.sum(offset)?))
    }

    pub fn sum(&self, sum: &Polynomial) -> Option<Sum> {
        let factor =
            |atom: &AtomId| self.factor(*atom).filter(|_| !self.legality.found.atoms[*atom].is_pointer);
        let terms = sum
            .0
            .iter()
            .map(|(atoms, times)| Some((*times, atoms.iter().map(factor).collect::<Option<_>>()?)));
        Some(Sum(terms.collect::<Option<_>>()?))
    }

    fn factor(&self, atom: AtomId) -> Option<Factor> {
        let Legality { found, locals, captures, dependences, .. } = self.legality;
        dependences.is_steady(atom, self.inner).then_some(())?;
        match &found.atoms[atom].atom {
            Atom::Global(name) => Some(Factor::Symbol(Operand::Global(name.clone()))),
            Atom::Index(scope, place) => {
                let nest = found.scopes[*scope].nest().filter(|_| found.is_within(self.inner, *scope))?;
                Some(Factor::Index(nest.dimensions[*place].index))
            }
            Atom::Argument(index) => {
                let variable = captures[*index].variable;
                if locals.variables[variable].is_alias || locals.variables[variable].scalar.is_none() {
                    return Some(Factor::Symbol(variable.into()));
                }
                // Its first event is that the kernel receives it.
                let is_constant =
                    found.events_of(variable).skip(1).all(|(_, it)| matches!(it.action, Action::Read(_)));
                is_constant.then_some(Factor::Argument(variable))
            }
            Atom::Load(address, ty, _) => {
                let (base, offset) = found.split(address).filter(|_| !address.wraps)?;
                let is_made = |event: &Event| {
                    (event.base, &event.offset, event.bytes) == (base, &offset, Some(ty.size()))
                        && event.is_aligned
                        && event.is_certain
                        && self.is_entered(event.scope)
                };
                found.events[..found.scopes[self.inner].events.end].iter().any(is_made).then_some(())?;
                Some(Factor::Load(self.address(base, &offset.sum)?.into(), *ty))
            }
            Atom::Choice(ty, [condition, then, otherwise]) => {
                let (predicate, _, [left, right]) = found.comparison(condition).filter(|it| it.1 == *ty)?;
                (*ty == Scalar::I32 || !then.wraps && !otherwise.wraps).then_some(())?;
                let [a, b, c, d] = [left, right, then, otherwise].map(|it| self.sum(&it.sum));
                Some(Factor::Choice(predicate, *ty, [a?, b?, c?, d?].into()))
            }
            _ => None,
        }
    }

    /// Whether a scope runs whenever the loop has an iteration.
    fn is_entered(&self, scope: ScopeId) -> bool {
        let (found, own) = (self.legality.found, &self.legality.found.scopes[scope]);
        found.is_within(self.inner, scope)
            || own.parent == Some(self.inner)
                && own.runs_once
                && matches!(own.kind, Some(ConstructKind::Lanes(_)))
    }
}

impl Address {
    pub fn emit(&self, builder: &mut CodeBuilder) -> Operand {
        let (base, offset) = (self.0.emit(builder), self.1.emit(builder));
        builder.offset(base, offset, 1)
    }
}

impl Sum {
    pub fn emit(&self, builder: &mut CodeBuilder) -> Operand {
        self.0.iter().fold(Operand::i64(0), |sum, (times, factors)| {
            let product = factors.iter().fold(Operand::i64(*times), |product, factor| {
                let value = factor.emit(builder);
                let value = builder.resize(value, Scalar::I64, !matches!(factor, Factor::Index(_)));
                builder.binary(BinaryOp::Multiply, product, value)
            });
            builder.binary(BinaryOp::Add, sum, product)
        })
    }
}

impl Factor {
    fn emit(&self, builder: &mut CodeBuilder) -> Operand {
        match self {
            Self::Symbol(address) => address.clone(),
            Self::Argument(variable) | Self::Index(variable) => builder.read(*variable),
            Self::Load(address, ty) => {
                let address = address.emit(builder);
                builder.value(*ty, Operation::Load { address, access: Access::plain(*ty) })
            }
            Self::Choice(predicate, ty, parts) => {
                let [left, right, then, otherwise] = parts.each_ref().map(|part| {
                    let wide = part.emit(builder);
                    builder.resize(wide, *ty, true)
                });
                let holds = builder.compare(*predicate, left, right);
                builder.select(holds, then, otherwise)
            }
        }
    }
}
