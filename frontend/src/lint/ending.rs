//! A function that can reach its end without returning a value (C11 6.9.1p12).

use ferry_diagnostics::{Diagnostic, Span};

use crate::ast::*;

pub fn without_value(unit: &TranslationUnit, function: &Function, body: &Statement) -> Option<Diagnostic> {
    let result = &function.ty.as_function()?.result;
    if result.is_void() || function.attributes.never_returns {
        return None;
    }
    let end = Span { start: body.span.end.saturating_sub(1), ..body.span };
    let message = format!("`{}` can reach its end without a `return`", function.name);
    Flow { unit, entries: Vec::new(), breaks: false, continues: false }
        .passes(body, true)
        .then(|| Diagnostic::warning("return-type", end, message))
}

/// Follows the ways through a function. Where it cannot be sure of a way, it takes there to be none.
struct Flow<'a> {
    unit: &'a TranslationUnit,
    /// The labels that some jump reaches.
    entries: Vec<LabelId>,
    /// Whether the innermost loop or `switch` has been left, or continued.
    breaks: bool,
    continues: bool,
}

impl Flow<'_> {
    /// Whether control can come out at the end of a statement.
    fn passes(&mut self, statement: &Statement, is_reached: bool) -> bool {
        match &statement.kind {
            StatementKind::Expression(expression) => is_reached && !self.may_not_return(expression),
            StatementKind::Declare(..) | StatementKind::OpenMp(_) => is_reached,
            StatementKind::Block(statements) => {
                statements.iter().fold(is_reached, |is_reached, it| self.passes(it, is_reached))
            }
            StatementKind::If { condition, then, otherwise } => {
                let known = condition.as_integer().map(|value| value != 0);
                let then = self.passes(then, is_reached && known != Some(false));
                let is_skipped = is_reached && known != Some(true);
                then | otherwise.as_ref().map_or(is_skipped, |it| self.passes(it, is_skipped))
            }
            StatementKind::While { condition, body, .. } => {
                let (_, breaks) = self.iteration(body, is_reached);
                breaks || is_reached && condition.as_ref().is_some_and(may_fail)
            }
            StatementKind::DoWhile { body, condition } => {
                let (repeats, breaks) = self.iteration(body, is_reached);
                breaks || repeats && may_fail(condition)
            }
            // Without `default`, the cases may still cover all values that occur.
            StatementKind::Switch { cases, default, body, .. } => {
                self.entries
                    .extend(cases.iter().map(|case| case.label).chain(*default).filter(|_| is_reached));
                let outer = std::mem::take(&mut self.breaks);
                self.passes(body, false) | std::mem::replace(&mut self.breaks, outer)
            }
            StatementKind::Label(label) => is_reached || self.entries.contains(label),
            StatementKind::Goto(label) => {
                self.entries.extend(is_reached.then_some(*label));
                false
            }
            StatementKind::Break => {
                self.breaks |= is_reached;
                false
            }
            StatementKind::Continue => {
                self.continues |= is_reached;
                false
            }
            StatementKind::Return(_) => false,
        }
    }

    /// Whether a loop's body leads to its next test, and whether it leaves the loop.
    fn iteration(&mut self, body: &Statement, is_reached: bool) -> (bool, bool) {
        let outer = (std::mem::take(&mut self.breaks), std::mem::take(&mut self.continues));
        let outcome = (self.passes(body, is_reached) || self.continues, self.breaks);
        (self.breaks, self.continues) = outer;
        outcome
    }

    /// `assert(0)` ends in such a call too.
    fn may_not_return(&self, expression: &Expression) -> bool {
        let stops = |it: &Expression| {
            matches!(it.kind, ExpressionKind::Builtin(Builtin::Trap | Builtin::Unreachable, _))
                || super::callee(self.unit, it).is_some_and(|function| {
                    function.attributes.never_returns || ["abort", "exit"].contains(&&*function.name)
                })
        };
        let node = Node::Expression(expression);
        let leaves = |node| {
            matches!(
                node,
                Node::Statement(Statement { kind: StatementKind::Return(_) | StatementKind::Goto(_), .. })
            )
        };
        node.find_expression(stops).is_some() || node.path_to(&leaves).is_some()
    }
}

fn may_fail(condition: &Expression) -> bool {
    condition.as_integer().is_none_or(|value| value == 0)
}
