//! Statements (C11 6.8).

use std::collections::BTreeMap;

use ferry_diagnostics::{Diagnostic, Span};

use super::conversion::{Destination, convert, promote, rounded};
use super::jump::{JumpTarget, JumpTargetKind, RegionKind};
use super::{Checked, Sema};
use crate::ast::*;
use crate::syntax::{self, ForHeader, StatementKind as Syntax};

/// The labels of a `switch` so far.
pub struct Switch {
    ty: Integer,
    cases: Vec<Case>,
    /// The last value of each range and its place, by its first value.
    ranges: BTreeMap<i128, (i128, Span)>,
    default: Option<(LabelId, Span)>,
}

pub fn block(statements: Vec<Statement>, span: Span) -> Statement {
    Statement { kind: StatementKind::Block(statements), span }
}

impl Sema<'_> {
    pub(super) fn block_items(&mut self, items: &[syntax::Statement], into: &mut Vec<Statement>) {
        for item in items {
            _ = self.block_item(item, into);
        }
    }

    /// A statement that is part of another, and so a scope of its own (6.8.4p3).
    pub(super) fn substatement(&mut self, statement: &syntax::Statement) -> Statement {
        let mut statements = Vec::new();
        _ = self
            .require_statement(statement)
            .and_then(|()| self.in_scope(|sema| sema.block_item(statement, &mut statements)));
        match <[Statement; 1]>::try_from(statements) {
            Ok([only]) => only,
            Err(statements) => block(statements, statement.span),
        }
    }

    pub(super) fn block_item(&mut self, item: &syntax::Statement, into: &mut Vec<Statement>) -> Checked<()> {
        let span = item.span;
        let kind = match &item.kind {
            Syntax::Empty => StatementKind::Block(Vec::new()),
            Syntax::Expression(expression) => StatementKind::Expression(self.value(expression)?),
            Syntax::Declaration(declaration) => return self.declaration(declaration, into),
            Syntax::StaticAssert(assertion) => return self.static_assert(assertion),
            Syntax::Block(items) => {
                let mut statements = Vec::new();
                self.in_block(span, |sema| sema.block_items(items, &mut statements));
                StatementKind::Block(statements)
            }
            Syntax::Label(name) => StatementKind::Label(self.define_label(name)?),
            Syntax::Case(low, high) => StatementKind::Label(self.case(low, high.as_ref(), span)?),
            Syntax::Default => StatementKind::Label(self.default_label(span)?),
            Syntax::Labeled(label, statement) => {
                return self.block_item(label, into).and(self.block_item(statement, into));
            }
            Syntax::If(condition, then, otherwise) => {
                self.in_scope(|sema| sema.if_statement(condition, then, otherwise.as_ref()))?
            }
            Syntax::Switch(value, body) => self.in_scope(|sema| sema.switch(value, body))?,
            Syntax::While(condition, body) => {
                self.in_scope(|sema| sema.while_loop(Some(condition), None, body))?
            }
            Syntax::DoWhile(body, condition) => self.in_scope(|sema| sema.do_loop(body, condition))?,
            Syntax::For(header, body) => self.in_block(span, |sema| sema.for_loop(header, body, span))?,
            Syntax::Goto(name) => StatementKind::Goto(self.goto(name)),
            Syntax::Continue => self.break_or_continue(false, span)?,
            Syntax::Break => self.break_or_continue(true, span)?,
            Syntax::Return(value) => return self.return_statement(value.as_ref(), span, into),
            Syntax::Directive(directive, body) => {
                return self.directive(directive, body.as_ref(), span, into);
            }
            Syntax::ComputedGoto(target) => self.computed_goto(target, span)?,
            Syntax::Assembly(text, sections) => self.assembly(text, sections, span)?,
        };
        into.push(Statement { kind, span });
        Ok(())
    }

    fn if_statement(
        &mut self,
        condition: &syntax::Expression,
        then: &syntax::Statement,
        otherwise: Option<&syntax::Statement>,
    ) -> Checked<StatementKind> {
        if let syntax::ExpressionKind::Assign(_, None, _) = condition.kind
            && !condition.is_parenthesized
        {
            let warning =
                Diagnostic::warning("assignment-as-condition", condition.span, "this condition assigns");
            self.diagnostics
                .push(warning.with_help("write `==` to compare, or put the assignment in parentheses"));
        }
        let condition = self.condition(condition);
        let then = Box::new(self.substatement(then));
        let otherwise = otherwise.map(|otherwise| Box::new(self.substatement(otherwise)));
        Ok(StatementKind::If { condition: condition?, then, otherwise })
    }

    fn loop_body(&mut self, body: &syntax::Statement) -> Box<Statement> {
        Box::new(self.with_target(JumpTargetKind::Loop, |sema| sema.substatement(body)).0)
    }

    fn while_loop(
        &mut self,
        condition: Option<&syntax::Expression>,
        step: Option<&syntax::Expression>,
        body: &syntax::Statement,
    ) -> Checked<StatementKind> {
        let condition = condition.map(|condition| self.condition(condition)).transpose();
        let step = step.map(|step| self.value(step)).transpose();
        let body = self.loop_body(body);
        Ok(StatementKind::While { condition: condition?, step: step?, body })
    }

    fn do_loop(
        &mut self,
        body: &syntax::Statement,
        condition: &syntax::Expression,
    ) -> Checked<StatementKind> {
        Ok(StatementKind::DoWhile { body: self.loop_body(body), condition: self.condition(condition)? })
    }

    fn for_loop(
        &mut self,
        header: &ForHeader,
        body: &syntax::Statement,
        span: Span,
    ) -> Checked<StatementKind> {
        let mut statements = Vec::new();
        self.block_items(header.start.as_slice(), &mut statements);
        let kind = self.while_loop(header.condition.as_ref(), header.step.as_ref(), body)?;
        statements.push(Statement { kind, span });
        Ok(StatementKind::Block(statements))
    }

    fn switch(&mut self, value: &syntax::Expression, body: &syntax::Statement) -> Checked<StatementKind> {
        let value = self.integer_value(value, "the value of a `switch`").map(promote);
        let ty = value.as_ref().ok().and_then(|value| value.ty.as_integer()).unwrap_or(Integer::Int128);
        let labels = Switch { ty, cases: Vec::new(), ranges: BTreeMap::new(), default: None };
        let (body, target) = self.with_target(JumpTargetKind::Switch(labels), |sema| sema.substatement(body));
        let JumpTargetKind::Switch(Switch { cases, default, .. }) = target else {
            unreachable!("targets nest")
        };
        Ok(StatementKind::Switch {
            value: value?,
            cases,
            default: default.map(|(label, _)| label),
            body: Box::new(body),
        })
    }

    fn enclosing_switch(&mut self, subject: &str, span: Span) -> Checked<&mut Switch> {
        let jumps = &self.body.jumps;
        let Some(index) =
            jumps.targets.iter().rposition(|target| matches!(target.kind, JumpTargetKind::Switch(_)))
        else {
            return self.error("invalid-jump", span, format!("{subject} must be inside a `switch`"));
        };
        self.check_jump(jumps.targets[index].region, jumps.region(), "the jump to this label", span)?;
        match &mut self.body.jumps.targets[index] {
            JumpTarget { kind: JumpTargetKind::Switch(switch), .. } => Ok(switch),
            _ => unreachable!("it was found by its kind"),
        }
    }

    fn case(
        &mut self,
        low: &syntax::Expression,
        high: Option<&syntax::Expression>,
        span: Span,
    ) -> Checked<LabelId> {
        let low = self.integer_constant(low, "the value of a `case`")?;
        let high = high.map_or(Ok(low), |high| self.integer_constant(high, "the value of a `case`"))?;
        let label = self.new_label();
        let switch = self.enclosing_switch("`case`", span)?;
        let case = Case { low: switch.ty.truncate(low), high: switch.ty.truncate(high), label };
        let (low, high) = (switch.ty.value_of(case.low), switch.ty.value_of(case.high));
        match switch.ranges.range(..=high).next_back() {
            _ if high < low => self.warn("empty-range", span, "this range of cases is empty"),
            Some((&first, &(last, previous))) if last >= low => {
                let error = Diagnostic::error(
                    "duplicate-case",
                    span,
                    format!("this `switch` has two cases for {}", first.max(low)),
                );
                return self.report(error.with_label(previous, "the first is here"));
            }
            _ => {
                switch.ranges.insert(low, (high, span));
                switch.cases.push(case);
            }
        }
        Ok(label)
    }

    fn default_label(&mut self, span: Span) -> Checked<LabelId> {
        let label = self.new_label();
        match self.enclosing_switch("`default`", span)?.default.replace((label, span)) {
            None => Ok(label),
            Some((_, previous)) => {
                let error =
                    Diagnostic::error("duplicate-case", span, "this `switch` has two `default` labels");
                self.report(error.with_label(previous, "the first is here"))
            }
        }
    }

    fn return_statement(
        &mut self,
        value: Option<&syntax::Expression>,
        span: Span,
        into: &mut Vec<Statement>,
    ) -> Checked<()> {
        self.check_jump(self.body.jumps.region(), None, "`return`", span)?;
        let result = self.body.function.map_or(Type::VOID, |function| self.result_of(function));
        let value = match value.map(|value| self.value(value)).transpose()? {
            None if result.is_void() => None,
            None => {
                return self.error(
                    "type-mismatch",
                    span,
                    format!("this function must return {}", self.quote(&result)),
                );
            }
            Some(value) if result.is_void() => {
                if !value.ty.is_void() {
                    self.warn(
                        "unused-result",
                        value.span,
                        "this function returns `void`, so the value is dropped",
                    );
                }
                into.push(Statement { kind: StatementKind::Expression(convert(value, &Type::VOID)), span });
                None
            }
            Some(value) => Some(self.assignable(value, &result, Destination::Result)?),
        };
        into.push(Statement { kind: StatementKind::Return(value), span });
        Ok(())
    }

    /// GNU's `({ ...; value; })`.
    pub(super) fn statement_expression(
        &mut self,
        items: &[syntax::Statement],
        span: Span,
    ) -> Checked<Expression> {
        if self.body.function.is_none() {
            return self.error(
                "not-constant",
                span,
                "a statement expression can only stand inside a function",
            );
        }
        self.in_block(span, |sema| {
            sema.body.jumps.enter(RegionKind::StatementExpression, span);
            let (items, last) = match items.split_last().map(|(last, others)| (others, &last.kind)) {
                Some((others, Syntax::Expression(last))) => (others, Some(last)),
                _ => (items, None),
            };
            let mut statements = Vec::new();
            sema.block_items(items, &mut statements);
            let value = last.map(|last| sema.value(last).map(rounded).map(Box::new)).transpose()?;
            let ty = value.as_ref().map_or(Type::VOID, |value| value.ty.clone());
            Ok(Expression { kind: ExpressionKind::Block { statements, value }, ty, span })
        })
    }
}
