//! `metadirective` (OpenMP 5.2, 7.4). Its statement is checked once for each variant that may be chosen, and `if`
//! statements choose among the results.

use ferry_diagnostics::{Diagnostic, Span};

use super::selector::Choice;
use crate::ast::*;
use crate::sema::statement::block;
use crate::sema::{Checked, Reported, Sema};
use crate::syntax::{self, Directive, StatementKind as Syntax};
use crate::vocabulary::{ClauseName, DirectiveName};

/// The directive of each clause, and the statement that they share.
pub(super) struct Variants<'s> {
    pub directives: Vec<&'s Directive>,
    statement: &'s syntax::Statement,
}

impl<'s> Variants<'s> {
    /// The parser has put the directives between the metadirective and its statement.
    pub fn of(metadirective: &Directive, mut statement: &'s syntax::Statement) -> Self {
        let mut directives = Vec::new();
        while let Syntax::Directive(directive, Some(inner)) = &statement.kind
            && directives.len() < metadirective.clauses.len()
        {
            directives.push(&**directive);
            statement = inner;
        }
        Self { directives, statement }
    }
}

fn holds(statement: &Statement, is_wanted: impl Fn(&StatementKind) -> bool) -> bool {
    Node::Statement(statement)
        .path_to(&|node| matches!(node, Node::Statement(it) if is_wanted(&it.kind)))
        .is_some()
}

impl Sema<'_> {
    pub(super) fn metadirective(
        &mut self,
        directive: &Directive,
        body: &syntax::Statement,
        span: Span,
    ) -> Checked<Statement> {
        self.check_clause_names(directive)?;
        let variants = Variants::of(directive, body);
        if variants.directives.len() < directive.clauses.len() {
            return Err(Reported);
        }
        let whens = directive.clauses.iter().take_while(|it| it.name == ClauseName::When);
        let selectors = self.each(whens, Self::selector)?;
        if let Some(late) = directive.clauses.get(selectors.len() + 1) {
            return self.error("invalid-clause", late.span, "`when` cannot follow `otherwise`");
        }
        // Of equal scores, a variant that is left out comes last. The parser has given it the place of its `when`.
        let mut order = Vec::from_iter(0..selectors.len());
        order.sort_by_key(|at| {
            let (variant, when) = (&variants.directives[*at].head, directive.clauses[*at].span);
            variant.name == DirectiveName::NOTHING && variant.span == when
        });
        let ordered = Vec::from_iter(order.iter().map(|at| &selectors[*at]));
        let choice = Choice::among(&ordered, self.contexts(false), directive.head.span);
        let otherwise = variants.directives.get(selectors.len()).copied();
        let is_repeated = matches!(choice, Choice::If(..));
        let reported = self.diagnostics.len();
        let statement = self.chosen_statement(choice, &mut |sema, index| {
            let variant = index.map(|index| variants.directives[order[index]]).or(otherwise);
            let (first_variable, reported) = (sema.unit.variables.next_idx(), sema.diagnostics.len());
            let statement = sema.variant(variant, variants.statement, span)?;
            if sema.diagnostics[reported..].iter().any(Diagnostic::is_fatal) {
                return Err(Reported);
            }
            is_repeated.then(|| sema.check_repeatable(&statement, first_variable)).transpose()?;
            Ok(statement)
        });
        // Each variant has had the statement's warnings.
        for diagnostic in self.diagnostics.split_off(reported) {
            if !self.diagnostics[reported..].contains(&diagnostic) {
                self.diagnostics.push(diagnostic);
            }
        }
        statement
    }

    fn chosen_statement(
        &mut self,
        choice: Choice,
        check: &mut impl FnMut(&mut Self, Option<usize>) -> Checked<Statement>,
    ) -> Checked<Statement> {
        let (condition, [then, otherwise]) = match choice {
            Choice::Take(index) => return check(self, index),
            Choice::If(condition, choices) => (condition, *choices),
        };
        let (then, otherwise) =
            (self.chosen_statement(then, check)?, self.chosen_statement(otherwise, check)?);
        let (span, is_static) = (then.span, condition.asks_for_side());
        let at = condition.span;
        let kind =
            StatementKind::If { condition, then: Box::new(then), otherwise: Some(Box::new(otherwise)) };
        let statement = Statement { kind, span };
        // The host fixes a kernel's teams before the kernel can test anything.
        if !is_static
            && self.openmp.enclosing.last().is_some_and(|it| it.leaf == Leaf::Target)
            && holds(&statement, |it| matches!(it, StatementKind::OpenMp(it) if it.leaves[0] == Leaf::Teams))
        {
            let refusal = Diagnostic::unsupported(at, "choosing `teams` at run time, inside `target`");
            return self.report(refusal.with_help("put `target` into each variant, as in `target teams`"));
        }
        Ok(statement)
    }

    /// The statement under one variant, or under none.
    fn variant(
        &mut self,
        variant: Option<&Directive>,
        statement: &syntax::Statement,
        span: Span,
    ) -> Checked<Statement> {
        let mut statements = Vec::new();
        let variant = variant.filter(|it| it.head.name != DirectiveName::NOTHING || !it.clauses.is_empty());
        let body = variant.and_then(|it| it.head.name.takes_statement().then_some(statement));
        variant.map(|variant| self.directive(variant, body, span, &mut statements)).transpose()?;
        if body.is_none() {
            statements.push(self.substatement(statement));
        }
        Ok(block(statements, span))
    }

    /// Refuses what must be one thing in all variants.
    fn check_repeatable(&mut self, statement: &Statement, first_variable: VariableId) -> Checked<()> {
        let keeps_state = |it: &&Variable| {
            matches!(&it.storage, Storage::Static(storage) if storage.linkage == Linkage::Internal)
                && !it.ty.innermost_element().qualifiers.is_const
        };
        let (what, span) = match self.unit.variables[first_variable..].iter().find(keeps_state) {
            Some(variable) => ("a static variable", variable.span),
            None if holds(statement, |it| matches!(it, StatementKind::Goto(_))) => ("`goto`", statement.span),
            None => return Ok(()),
        };
        let refusal =
            Diagnostic::unsupported(span, format!("{what} under a `metadirective` that has a choice"));
        self.report(refusal.with_help("move the code that needs it into a function"))
    }
}
