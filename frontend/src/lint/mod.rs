//! The warnings of `-Wall`. Builds make them errors, so each is given only where the mistake is certain.

mod bounds;
mod critical;
mod ending;
mod format;
mod unset;
mod unused;

use ferry_diagnostics::{Diagnostic, Sources};

use crate::ast::*;
use crate::token::Token;

/// They are GCC's names, where it has the warning.
pub const CODES: [&str; 6] =
    ["array-bounds", "critical-across-teams", "format", "return-type", "uninitialized", "unused-variable"];

pub fn warnings(unit: &TranslationUnit, tokens: &[Token], sources: &Sources) -> Vec<Diagnostic> {
    let mut warnings = unused::variables(unit, tokens);
    for function in unit.functions.iter().filter(|function| !sources.file(function.span.file).is_system) {
        let Some(FunctionDefinition { body, .. }) = &function.definition else { continue };
        warnings.extend(ending::without_value(unit, function, body));
        warnings.extend(unset::reads(unit, body));
        Node::visit_paths(&mut vec![Node::Statement(body)], &mut |path| {
            let Some(Node::Expression(expression)) = path.last() else { return };
            warnings.extend(format::mismatches(unit, expression));
            warnings.extend(bounds::outside(unit, expression).filter(|_| !may_be_dead(path)));
            warnings.extend(critical::across_teams(unit, expression, path));
        });
    }
    warnings.retain(|warning| !sources.file(warning.span.file).is_system);
    warnings.sort_by_key(|warning| warning.span);
    warnings
}

/// Whether a constant decides if the last node runs, as in `if (N > 3) a[3] = 0;`.
fn may_be_dead(path: &[Node]) -> bool {
    let is_constant = |condition: &Expression| condition.as_integer().is_some();
    path.iter().any(|node| match node {
        Node::Statement(Statement { kind: StatementKind::If { condition, .. }, .. }) => is_constant(condition),
        Node::Statement(Statement { kind: StatementKind::Switch { value, .. }, .. }) => is_constant(value),
        Node::Expression(Expression { kind, .. }) => matches!(
            kind,
            ExpressionKind::Conditional { condition, .. } | ExpressionKind::And(condition, _) | ExpressionKind::Or(condition, _)
                if is_constant(condition)
        ),
        Node::Statement(_) => false,
    })
}

/// The function that `call` names, if it is a call.
fn callee<'a>(unit: &'a TranslationUnit, call: &Expression) -> Option<&'a Function> {
    let ExpressionKind::Call { callee, .. } = &call.kind else { return None };
    callee.operands().into_iter().find_map(|operand| match operand.kind {
        ExpressionKind::Function(id) => Some(&unit.functions[id]),
        _ => None,
    })
}

/// The object that an assignment or an update changes.
fn written(expression: &Expression) -> Option<&Expression> {
    match &expression.kind {
        ExpressionKind::Assign { target, .. } => Some(target),
        ExpressionKind::Update(update) => Some(&update.target),
        _ => None,
    }
}
