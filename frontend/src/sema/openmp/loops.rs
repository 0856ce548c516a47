//! The canonical form of a loop (4.4.1), whose iterations can be counted before it starts.
//!
//! `for (i = n; 0 < i; i -= 2)` becomes the variable `i`, the start `n`, the test `>`, the limit 0 and the step -2.

use ferry_diagnostics::Span;

use super::unbraced;
use crate::Format;
use crate::ast::*;
use crate::sema::conversion::convert;
use crate::sema::operator::unary;
use crate::sema::scope::Symbol;
use crate::sema::{Checked, Sema};
use crate::syntax::{self, Directive, ExpressionKind as Syntax, ForHeader, Infix};
use crate::vocabulary::ClauseName;

fn mirrored(comparison: Comparison) -> Comparison {
    match comparison {
        Comparison::Less => Comparison::Greater,
        Comparison::LessOrEqual => Comparison::GreaterOrEqual,
        Comparison::Greater => Comparison::Less,
        Comparison::GreaterOrEqual => Comparison::LessOrEqual,
        symmetric => symmetric,
    }
}

pub(super) fn uses(expression: &Expression, variable: VariableId) -> bool {
    expression.contains(&|it| matches!(it.kind, ExpressionKind::Variable(id) if id == variable))
}

/// The signed type that holds any step of variables of these types.
pub(super) fn step_type<'t>(types: impl IntoIterator<Item = &'t Type>) -> Type {
    let is_wide = types.into_iter().filter_map(Type::as_integer).any(|integer| integer.size() > 8);
    if is_wide { Integer::Int128.into() } else { Type::LONG }
}

/// What a loop adds to its variable.
struct LoopStep {
    value: Expression,
    /// Whether it is an unsigned amount that moves towards the limit. A huge one only looks negative.
    is_forward: bool,
}

impl Sema<'_> {
    /// `ordered(n)` takes in the collapsed loops, and perhaps more of those in their `body`. Gives the
    /// variables that those further loops assign.
    pub(super) fn ordered_variables(
        &mut self,
        directive: &Directive,
        collapsed: i128,
        body: &syntax::Statement,
    ) -> Checked<Vec<VariableId>> {
        let Some(clause) =
            directive.clause(ClauseName::Ordered).filter(|clause| !clause.arguments.is_empty())
        else {
            return Ok(Vec::new());
        };
        let wanted = self.constant_count(clause, collapsed)?;
        let (mut statement, mut variables) = (body, Vec::new());
        for found in collapsed..wanted {
            let syntax::StatementKind::For(header, body) = &unbraced(statement).kind else {
                let message = format!("`ordered({wanted})` needs {wanted} nested loops, but finds {found}");
                return self.error("invalid-loop", clause.span, message);
            };
            variables.extend(self.assigned_variable(header).filter(|_| self.unit.format >= Format::Two));
            statement = body;
        }
        Ok(variables)
    }

    fn assigned_variable(&self, header: &ForHeader) -> Option<VariableId> {
        let syntax::StatementKind::Expression(start) = &header.start.as_ref()?.kind else { return None };
        let Syntax::Assign(target, None, _) = &start.kind else { return None };
        self.named_variable(target)
    }

    /// Whether the bounds of `inner` use the variable of an outer loop, which is all that may vary in them.
    pub(super) fn depends_on(&mut self, inner: &CanonicalLoop, outer: &[CanonicalLoop]) -> Checked<bool> {
        let name = self.unit.variables[inner.variable].name.clone();
        if outer.iter().any(|it| it.variable == inner.variable) {
            return self.error(
                "invalid-loop",
                inner.span,
                format!("`{name}` is the variable of two collapsed loops"),
            );
        }
        for part in inner.bounds() {
            if uses(part, inner.variable) {
                return self.error(
                    "invalid-loop",
                    part.span,
                    format!("the loop's bounds and step cannot depend on its variable `{name}`"),
                );
            }
        }
        let uses_outer = |part| outer.iter().any(|it| uses(part, it.variable));
        if uses_outer(&inner.step) {
            return self.error(
                "invalid-loop",
                inner.step.span,
                "the step cannot depend on an outer collapsed loop",
            );
        }
        Ok(uses_outer(&inner.start) || uses_outer(&inner.limit))
    }

    pub(super) fn canonical_loop(&mut self, header: &ForHeader, span: Span) -> Checked<CanonicalLoop> {
        let (variable, declares_variable, start) = self.loop_start(header.start.as_ref(), span)?;
        let object = self.variable(variable, span);
        if !(object.ty.is_integer() || object.ty.is_pointer())
            || object.ty.as_integer() == Some(Integer::Bool)
        {
            let at = header.start.as_ref().map_or(span, |start| start.span);
            return self.wrong_type(
                &Expression { span: at, ..object },
                "the variable of this loop",
                "an integer or a pointer",
            );
        }
        if self.is_threadprivate(variable) {
            return self.error("invalid-loop", span, "the variable of this loop cannot be threadprivate");
        }
        let test = self.loop_test(variable, header.condition.as_ref(), span);
        let counts_up = matches!(test, Ok((Comparison::Less | Comparison::LessOrEqual, _)));
        let ty = step_type(test.iter().map(|(_, limit)| &limit.ty));
        let step = self.loop_step(variable, header.step.as_ref(), counts_up, &ty, span);
        let ((test, limit), LoopStep { value: mut step, is_forward }) = (test?, step?);
        let test = match (test, self.evaluate_integer(&step, true)) {
            (Comparison::NotEqual, Some(1)) => Comparison::Less,
            (Comparison::NotEqual, Some(-1)) => Comparison::Greater,
            (Comparison::NotEqual, _) => {
                return self.error(
                    "invalid-loop",
                    step.span,
                    "a loop that tests with `!=` needs a step of 1 or -1",
                );
            }
            (_, Some(amount)) if amount == 0 || !is_forward && (amount > 0) != counts_up => {
                if !self.is_never_entered(&start, test, &limit) {
                    let message = format!("a step of {amount} never brings this loop to its limit");
                    return self.error("invalid-loop", step.span, message);
                }
                // OpenMP 5.2, 4.4.1 restricts only the steps that are taken.
                step = convert(Expression::integer(if counts_up { 1 } else { -1 }, Integer::Long, span), &ty);
                test
            }
            (test, _) => test,
        };
        Ok(CanonicalLoop {
            variable,
            declares_variable,
            start,
            test,
            limit,
            step,
            uses_outer_variable: false,
            before: Vec::new(),
            after: Vec::new(),
            span,
        })
    }

    fn is_never_entered(&self, start: &Expression, test: Comparison, limit: &Expression) -> bool {
        let start = convert(start.clone(), &limit.ty);
        let kind = ExpressionKind::Compare(test, Box::new(start), Box::new(limit.clone()));
        self.evaluate_integer(&Expression { kind, ty: Type::INT, span: limit.span }, true) == Some(0)
    }

    /// The variable, whether the loop declares it, and its first value.
    fn loop_start(
        &mut self,
        start: Option<&syntax::Statement>,
        span: Span,
    ) -> Checked<(VariableId, bool, Expression)> {
        let mut statements = Vec::new();
        if let Some(start) = start {
            self.block_item(start, &mut statements)?;
        }
        if let [_, .., Statement { kind: StatementKind::Declare(variable, _), span }] = statements[..]
            && self.unit.variables[variable].ty.is_variably_modified()
        {
            let feature = "a loop variable whose declaration gives an array a variable length";
            return self.refuse_with_help(span, feature, "declare the variable in front of the directive");
        }
        match <[Statement; 1]>::try_from(statements).map(|[only]| only.kind) {
            Ok(StatementKind::Declare(variable, Some(Initializer { mut stores, .. })))
                if stores.len() == 1 =>
            {
                return Ok((variable, true, stores.remove(0).value));
            }
            Ok(StatementKind::Expression(Expression {
                kind: ExpressionKind::Assign { target, value },
                ..
            })) => {
                if let ExpressionKind::Variable(variable) = target.kind {
                    return Ok((variable, false, *value));
                }
            }
            _ => {}
        }
        self.error(
            "invalid-loop",
            start.map_or(span, |start| start.span),
            "this loop must start by setting one variable, as in `int i = 0`",
        )
    }

    fn named_variable(&self, expression: &syntax::Expression) -> Option<VariableId> {
        let Syntax::Name(name) = &expression.kind else { return None };
        if let Symbol::Variable(id) = self.lookup(&name.name)? { Some(*id) } else { None }
    }

    fn names(&self, expression: &syntax::Expression, variable: VariableId) -> bool {
        self.named_variable(expression) == Some(variable)
    }

    fn loop_test(
        &mut self,
        variable: VariableId,
        condition: Option<&syntax::Expression>,
        span: Span,
    ) -> Checked<(Comparison, Expression)> {
        if let Some(condition) = condition
            && let Syntax::Infix(Infix::Compare(comparison), left, right) = &condition.kind
            && *comparison != Comparison::Equal
            && (self.names(left, variable) || self.names(right, variable))
            && let ExpressionKind::Compare(_, left_value, right_value) = self.value(condition)?.kind
        {
            let (test, limit) = if self.names(left, variable) {
                (*comparison, *right_value)
            } else {
                (mirrored(*comparison), *left_value)
            };
            if !limit.ty.is_integer() && !self.unit.variables[variable].ty.is_pointer() {
                return self.wrong_type(&limit, "the limit of this loop", "an integer");
            }
            return Ok((test, limit));
        }
        let name = &self.unit.variables[variable].name;
        let message = format!(
            "this loop's condition must compare `{name}` with a limit, by `<`, `<=`, `>`, `>=` or `!=`"
        );
        self.error("invalid-loop", condition.map_or(span, |condition| condition.span), message)
    }

    fn loop_step(
        &mut self,
        variable: VariableId,
        step: Option<&syntax::Expression>,
        counts_up: bool,
        ty: &Type,
        span: Span,
    ) -> Checked<LoopStep> {
        let span = step.map_or(span, |step| step.span);
        let Some((step, (operator, amount))) =
            step.and_then(|step| Some((step, self.split_step(variable, step)?)))
        else {
            let name = &self.unit.variables[variable].name;
            let message = format!(
                "this loop must step by a fixed amount, as in `{name}++`, `{name} += 2` or `{name} = {name} - 2`"
            );
            return self.error("invalid-loop", span, message);
        };
        self.value(step)?;
        let amount = match amount {
            Some(amount) => self.integer_value(amount, "the step of this loop")?,
            None => Expression::integer(1, Integer::Long, span),
        };
        let follows_direction = (operator == BinaryOperator::Add) == counts_up;
        let unsigned = amount.ty.as_integer().filter(|it| !it.is_signed());
        // Against the loop's direction, an unsigned amount can only get there by wrapping round, as in `i += -2u`.
        let amount = match unsigned.map(Integer::size) {
            Some(4) if !follows_direction => convert(amount, &Type::INT),
            Some(8) if !follows_direction => convert(amount, &Type::LONG),
            _ => amount,
        };
        let amount = convert(amount, ty);
        let value =
            if operator == BinaryOperator::Add { amount } else { unary(UnaryOperator::Negate, amount, span) };
        Ok(LoopStep { value, is_forward: unsigned.is_some() && follows_direction })
    }

    /// `Add` or `Subtract`, and the amount unless it is the 1 of `++` or `--`.
    fn split_step<'s>(
        &self,
        variable: VariableId,
        step: &'s syntax::Expression,
    ) -> Option<(BinaryOperator, Option<&'s syntax::Expression>)> {
        use BinaryOperator::{Add, Subtract};
        let is_variable = |expression| self.names(expression, variable);
        match &step.kind {
            Syntax::Step { target, operator, .. } if is_variable(target) => Some((*operator, None)),
            Syntax::Assign(target, Some(operator @ (Add | Subtract)), amount) if is_variable(target) => {
                Some((*operator, Some(amount)))
            }
            Syntax::Assign(target, None, value) if is_variable(target) => match &value.kind {
                Syntax::Infix(Infix::Arithmetic(operator @ (Add | Subtract)), left, amount)
                    if is_variable(left) =>
                {
                    Some((*operator, Some(amount)))
                }
                Syntax::Infix(Infix::Arithmetic(Add), amount, right) if is_variable(right) => {
                    Some((Add, Some(amount)))
                }
                _ => None,
            },
            _ => None,
        }
    }
}
