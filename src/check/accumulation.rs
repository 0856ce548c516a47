//! Recognises the statements that a `reduction` clause could serve.

use ferry_frontend::ast::{BinaryOperator, Comparison, Expression, ExpressionKind, StatementKind};

use super::program::{Code, mentions, root_variable};

/// The operator with which the statement around an access accumulates into the accessed variable or element.
pub fn reduction_operator(access: &Code) -> Option<&'static str> {
    let variable = root_variable(access.lvalue()?)?;
    let is_own = |value: &Expression| matches!(&value.without_conversions().kind, ExpressionKind::Load(it) if root_variable(it) == Some(variable));
    let mut statements = access.statements();
    let statement = statements.next()?;
    let guard = [statement].into_iter().chain(statements.take(2)).find_map(|it| match &it.kind {
        StatementKind::If { condition, otherwise: None, .. } => extremum(condition, is_own),
        _ => None,
    });
    let expression = match &statement.kind {
        StatementKind::Expression(expression) => expression,
        _ => return guard,
    };
    let (operator, operands) = match &expression.kind {
        ExpressionKind::Update(update) if !mentions(&update.operand, variable) => {
            return symbol(update.operator);
        }
        ExpressionKind::Assign { target, value } if root_variable(target) == Some(variable) => {
            match &value.without_conversions().kind {
                _ if !mentions(value, variable) => return guard,
                ExpressionKind::Binary(BinaryOperator::Subtract, _, right) if mentions(right, variable) => {
                    return None;
                }
                ExpressionKind::Binary(operator, left, right) => (symbol(*operator), [&**left, right]),
                ExpressionKind::And(left, right) => (Some("&&"), [&**left, right]),
                ExpressionKind::Or(left, right) => (Some("||"), [&**left, right]),
                ExpressionKind::Call { callee, arguments } => {
                    match (&callee.inner_part()?.kind, &arguments[..]) {
                        (ExpressionKind::Function(id), [left, right]) => {
                            let operator = match &*access.unit.functions[*id].name {
                                "fmax" | "fmaxf" => "max",
                                "fmin" | "fminf" => "min",
                                _ => return None,
                            };
                            (Some(operator), [left, right])
                        }
                        _ => return None,
                    }
                }
                ExpressionKind::Conditional { condition, then, .. } => {
                    let replaces = extremum(condition, is_own)?;
                    return Some(if is_own(then) == (replaces == "max") { "min" } else { "max" });
                }
                _ => return None,
            }
        }
        _ => return None,
    };
    let [left, right] = operands;
    operator
        .filter(|_| is_own(left) && !mentions(right, variable) || is_own(right) && !mentions(left, variable))
}

/// What `if (condition) own = other;` would compute.
fn extremum(condition: &Expression, is_own: impl Fn(&Expression) -> bool) -> Option<&'static str> {
    let ExpressionKind::Compare(comparison, left, right) = &condition.without_conversions().kind else {
        return None;
    };
    let is_less = match comparison {
        Comparison::Less | Comparison::LessOrEqual => true,
        Comparison::Greater | Comparison::GreaterOrEqual => false,
        Comparison::Equal | Comparison::NotEqual => return None,
    };
    (is_own(left) != is_own(right)).then(|| if is_own(left) == is_less { "max" } else { "min" })
}

fn symbol(operator: BinaryOperator) -> Option<&'static str> {
    use BinaryOperator::*;
    match operator {
        Add | Subtract => Some("+"),
        Multiply | And | Or | Xor => Some(operator.symbol()),
        Divide | Remainder | ShiftLeft | ShiftRight => None,
    }
}
