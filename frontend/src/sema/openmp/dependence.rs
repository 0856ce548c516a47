//! The `depend` clause of tasks and device constructs, and the `depobj` directive (OpenMP 5.2, 15.9).

use super::keywords::DEPENDENCES;
use crate::ast::*;
use crate::sema::conversion::is_lvalue;
use crate::sema::{Checked, Sema};
use crate::syntax::{self, Argument, Directive, Identifier};
use crate::vocabulary::ClauseName;

/// The tag that `omp.h` gives the type.
const OBJECT_TAG: &str = "omp_depend_t";
const ALL_MEMORY: &str = "omp_all_memory";

impl Sema<'_> {
    pub(super) fn depend(
        &mut self,
        clause: &syntax::Clause,
        words: &[Identifier],
    ) -> Checked<Vec<ClauseKind>> {
        if matches!(words, [word] if &*word.name == "depobj") {
            return self.with_iterators(clause, |sema, iterators| {
                let objects = sema.each(&clause.arguments, Self::depend_object)?;
                Ok(vec![ClauseKind::DependOnObjects(objects, iterators)])
            });
        }
        let kind = self.keyword(clause, words, DEPENDENCES)?;
        let (all_memory, items): (Vec<_>, Vec<_>) =
            clause.arguments.iter().partition(|it| &*it.text == ALL_MEMORY);
        if let Some(all) = all_memory.first().filter(|_| !clause.has_word("out") && !clause.has_word("inout"))
        {
            let message = format!("a dependence on `{ALL_MEMORY}` must be `out` or `inout`");
            return self.error("invalid-clause", all.expression.span, message);
        }
        let items =
            self.iterated_items(clause, items, |sema, argument| sema.locator(argument, clause.name))?;
        let listed = (!items.is_empty()).then_some(ClauseKind::Depend(kind, items));
        Ok(listed.into_iter().chain(all_memory.first().map(|_| ClauseKind::DependOnAllMemory)).collect())
    }

    /// One clause of `depobj`, or the parentheses after its name.
    pub(super) fn depobj_clause(
        &mut self,
        clause: &syntax::Clause,
        words: &[Identifier],
        directive: &Directive,
    ) -> Checked<ClauseKind> {
        if clause.modifiers.iter().any(|it| matches!(it.form, syntax::ModifierForm::Iterators(_))) {
            return self.refuse(clause.span, "`iterator` in the `depobj` directive");
        }
        let texts =
            |clause: &syntax::Clause| Vec::from_iter(clause.arguments.iter().map(|it| it.text.clone()));
        let is_first = directive.clause(clause.name).is_some_and(|first| std::ptr::eq(first, clause));
        match (clause.name, &clause.arguments[..]) {
            (ClauseName::Update, _) => {
                self.keyword(clause, words, DEPENDENCES).map(ClauseKind::UpdateDependence)
            }
            (ClauseName::Destroy, []) => Ok(ClauseKind::Destroy),
            (ClauseName::Destroy, _)
                if directive.clause(ClauseName::OwnList).map(texts) == Some(texts(clause)) =>
            {
                Ok(ClauseKind::Destroy)
            }
            (ClauseName::Destroy, _) => self.error(
                "invalid-clause",
                clause.span,
                "`destroy` can only name the directive's own object",
            ),
            (ClauseName::Depend, [item]) if &*item.text == ALL_MEMORY => {
                self.refuse(item.expression.span, format!("`{ALL_MEMORY}` in a depend object"))
            }
            (ClauseName::Depend, [item]) if is_first => {
                let kind = self.keyword(clause, words, DEPENDENCES)?;
                Ok(ClauseKind::Depend(kind, vec![self.locator(item, clause.name)?]))
            }
            (ClauseName::Depend, _) => {
                self.error("invalid-clause", clause.span, "a depend object holds one dependence")
            }
            (_, [argument]) => match self.depend_object(argument)? {
                object if object.ty.qualifiers.is_const => {
                    self.error("invalid-list-item", object.span, format!("`{}` is `const`", argument.text))
                }
                object => Ok(ClauseKind::DependObject(object)),
            },
            _ => self.error("invalid-clause", clause.span, "`depobj` takes one object"),
        }
    }

    fn depend_object(&mut self, Argument { expression, text }: &Argument) -> Checked<Expression> {
        let object = self.expression(expression)?;
        match object.ty.kind {
            TypeKind::Record(id)
                if is_lvalue(&object) && self.unit.types.records[id].tag.as_deref() == Some(OBJECT_TAG) =>
            {
                Ok(object)
            }
            _ => self.error(
                "invalid-list-item",
                expression.span,
                format!("`{text}` is not an object of type `{OBJECT_TAG}`"),
            ),
        }
    }
}
