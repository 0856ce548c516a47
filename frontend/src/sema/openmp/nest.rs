//! The nests that loop transformations take and generate, and the statements that they leave.

use ferry_diagnostics::Span;

use super::transformation::as_transformation;
use super::unbraced;
use crate::ast::*;
use crate::sema::conversion::convert;
use crate::sema::operator::compare;
use crate::sema::statement::block;
use crate::sema::{Checked, Sema};
use crate::syntax::{self, Directive, StatementKind as Syntax};
use crate::vocabulary::ClauseName;

/// A nest on its way to the directive that takes it.
pub(super) struct FoundNest {
    pub nest: LoopNest,
    /// For each variable from outside whose loop has been replaced, the assignment of the value that it would end with.
    pub last_values: Vec<(VariableId, Statement)>,
}

impl FoundNest {
    pub fn start_body_with(&mut self, mut statements: Vec<Statement>) {
        let span = self.nest.body.span;
        statements.push(std::mem::replace(&mut self.nest.body, block(Vec::new(), span)));
        self.nest.body = block(statements, span);
    }
}

/// The clause by which a directive takes `depth` loops.
fn collapse(depth: i128, span: Span) -> syntax::Clause {
    let text = depth.to_string();
    let kind = syntax::ExpressionKind::Number(syntax::Literal { text: text.as_bytes().into(), span });
    let expression = Box::new(syntax::ExpressionNode { kind, span, is_parenthesized: false });
    let arguments = vec![syntax::Argument { expression, text: text.into() }];
    syntax::Clause { name: ClauseName::Collapse, span, modifiers: Vec::new(), arguments, tail: None }
}

impl Sema<'_> {
    /// The loops of a directive that divides them, which a transformation may have generated.
    pub(super) fn divided_nest(
        &mut self,
        directive: &Directive,
        statement: &syntax::Statement,
    ) -> Checked<LoopNest> {
        let depth =
            directive.clause(ClauseName::Collapse).map_or(Ok(1), |clause| self.constant_count(clause, 1))?;
        let Some((inner, body)) = as_transformation(statement) else {
            return self.loops_in(statement, depth).and_then(|_| self.loop_nest(directive, statement));
        };
        let FoundNest { nest, last_values } = self.transformed(inner, body, depth)?;
        let needs_iterations = |it: &&syntax::Clause| {
            it.has_word("inscan") || it.name == ClauseName::Ordered && !it.arguments.is_empty()
        };
        if let Some(clause) = directive.clauses.iter().find(needs_iterations) {
            return self.refuse(clause.span, "this clause on transformed loops");
        }
        let kept = directive
            .clauses
            .iter()
            .filter(|it| matches!(it.name, ClauseName::Lastprivate | ClauseName::Linear));
        let is_replaced = |item: &&syntax::Argument| {
            last_values.iter().any(|(id, _)| self.unit.variables[*id].name == item.text)
        };
        if let Some(item) = kept.flat_map(|it| &it.arguments).find(is_replaced) {
            return self.refuse(item.expression.span, "the last value of a transformed loop's variable");
        }
        Ok(nest)
    }

    /// The `depth` loops that a transformation applies to.
    pub(super) fn found_nest(
        &mut self,
        directive: &Directive,
        statement: &syntax::Statement,
        depth: i128,
    ) -> Checked<FoundNest> {
        if let Some((inner, body)) = as_transformation(statement) {
            return self.transformed(inner, body, depth);
        }
        let (head, found) = (directive.head.clone(), self.loops_in(statement, depth)?);
        if found < depth {
            let message =
                format!("`{}` needs {depth} perfectly nested loops here, but finds {found}", head.name);
            return self.error("invalid-loop", head.span, message);
        }
        let taker = Directive { clauses: vec![collapse(depth, head.span)], head, declared: None };
        Ok(FoundNest { nest: self.loop_nest(&taker, statement)?, last_values: Vec::new() })
    }

    /// How many perfectly nested loops a statement starts with, up to `depth`.
    fn loops_in(&mut self, mut statement: &syntax::Statement, depth: i128) -> Checked<i128> {
        for found in 0..depth {
            match &unbraced(statement).kind {
                Syntax::For(_, body) => statement = body,
                _ if let Some((inner, _)) = as_transformation(unbraced(statement)) => {
                    return self
                        .refuse(inner.head.span, "a transformation inside the nest of another directive");
                }
                _ => return Ok(found),
            }
        }
        Ok(depth)
    }

    /// Makes ordinary loops in the body of all but the outermost `count`.
    pub(super) fn keep_loops(&mut self, FoundNest { nest, .. }: &mut FoundNest, count: usize) -> Checked<()> {
        for canonical in nest.loops.split_off(count).into_iter().rev() {
            let CanonicalLoop { variable, declares_variable, start, test, limit, step, span, .. } = canonical;
            nest.ordered_variables.extend((!declares_variable).then_some(variable));
            let current = self.load(variable, span);
            let condition = Some(compare(test, convert(current.clone(), &limit.ty), limit, span));
            let step = if current.ty.is_pointer() { step } else { convert(step, &current.ty) };
            let next = self.arithmetic(BinaryOperator::Add, current, step, span)?;
            let body = Box::new(std::mem::replace(&mut nest.body, block(Vec::new(), span)));
            let kind =
                StatementKind::While { condition, step: Some(self.assigning(variable, next, span)), body };
            nest.body =
                block(vec![self.setting(variable, declares_variable, start), Statement { kind, span }], span);
        }
        Ok(())
    }

    fn assigning(&self, variable: VariableId, value: Expression, span: Span) -> Expression {
        let target = Box::new(self.variable(variable, span));
        let ty = target.ty.unqualified();
        Expression { kind: ExpressionKind::Assign { target, value: Box::new(convert(value, &ty)) }, ty, span }
    }

    /// The statement that gives a loop's variable a value.
    pub(super) fn setting(&self, variable: VariableId, declares: bool, value: Expression) -> Statement {
        let (span, ty) = (value.span, self.unit.variables[variable].ty.unqualified());
        let kind = match declares {
            true => StatementKind::Declare(variable, Some(Initializer::of(convert(value, &ty)))),
            false => StatementKind::Expression(self.assigning(variable, value, span)),
        };
        Statement { kind, span }
    }
}
