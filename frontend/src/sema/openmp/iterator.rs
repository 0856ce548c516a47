//! The `iterator` modifier (OpenMP 5.2, 3.2.6).

use crate::ast::*;
use crate::sema::conversion::convert;
use crate::sema::scope::Symbol;
use crate::sema::{Checked, Reported, Sema};
use crate::syntax::{self, Argument, IteratorRange, IteratorSpecifier, ModifierForm};

impl Sema<'_> {
    /// Runs `check` with a clause's iterators in scope.
    pub(super) fn with_iterators<T>(
        &mut self,
        clause: &syntax::Clause,
        check: impl FnOnce(&mut Self, Vec<ItemIterator>) -> Checked<T>,
    ) -> Checked<T> {
        let specifiers = clause.modifiers.iter().flat_map(|modifier| match &modifier.form {
            ModifierForm::Iterators(specifiers) => &specifiers[..],
            _ => &[],
        });
        self.in_scope(|sema| {
            sema.each(specifiers, Self::iterator).and_then(|iterators| check(sema, iterators))
        })
    }

    /// Checks some of a clause's items, and gives its iterators to those that use them.
    pub(super) fn iterated_items<'c>(
        &mut self,
        clause: &syntax::Clause,
        arguments: impl IntoIterator<Item = &'c Argument>,
        check: impl Fn(&mut Self, &Argument) -> Checked<Locator>,
    ) -> Checked<Vec<Locator>> {
        self.with_iterators(clause, |sema, iterators| {
            sema.each(arguments, |sema, argument| {
                let mut item = Locator { iterators: iterators.clone(), ..check(sema, argument)? };
                if !item
                    .sections
                    .iter()
                    .flat_map(Section::bounds)
                    .chain([&item.base])
                    .any(|part| item.varies(part))
                {
                    item.iterators.clear();
                }
                Ok(item)
            })
        })
    }

    fn iterator(&mut self, specifier: &IteratorSpecifier) -> Checked<ItemIterator> {
        let IteratorSpecifier { specifiers, declarator, range: IteratorRange { begin, end, step } } =
            specifier;
        let name = declarator.name.as_ref().ok_or(Reported)?;
        let ty = if specifiers.is_empty() { Type::INT } else { self.type_specifiers(specifiers)?.ty };
        if !ty.is_integer() || !declarator.derivations.is_empty() {
            return self.refuse(name.span, "an iterator that is no integer");
        }
        let mut bound =
            |bound| Ok(convert(convert(self.integer_value(bound, "an iterator's bound")?, &ty), &Type::LONG));
        let (begin, end) = (bound(begin)?, bound(end)?);
        let step = match step {
            Some(step) => self.at_least(step, i128::MIN, "an iterator's step")?,
            None => Expression::integer(1, Integer::Long, name.span),
        };
        if step.as_integer() == Some(0) {
            return self.error("invalid-clause", step.span, "an iterator's step cannot be 0");
        }
        let variable = self.hidden_variable(&name.name, ty.qualified(Qualifiers::CONST), name.span);
        self.bind(name, Symbol::Variable(variable))?;
        Ok(ItemIterator { variable, range: [begin, end, step] })
    }
}
