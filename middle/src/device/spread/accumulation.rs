//! Recognises the statements that only add to a reduction's private copy.
//!
//! A reduction lets whole iterations go to different copies. The parts of one iteration may go to different copies only
//! if nothing looks at the running result: `sum += a[j]` is fine, and `sum = 2 * sum + a[j]` is not.

use super::definitions::Definitions;
use super::edit::Code;
use crate::ir::*;

/// Follows a stored value back through the reduction's operator, to the operand that `is_old` accepts.
pub(super) fn is_accumulated(
    definitions: &Definitions,
    operator: ReductionOperator,
    value: &Operand,
    is_old: &impl Fn(&Operation) -> bool,
) -> bool {
    let follow = |operand| is_accumulated(definitions, operator, operand, is_old);
    match definitions.sole(value) {
        Some(Operation::Binary(op, left, right)) => match as_reduction(*op) {
            Some((own, is_commutative)) if own == operator => follow(left) || is_commutative && follow(right),
            _ => false,
        },
        Some(Operation::Cast(Cast::FloatResize, inner)) => follow(inner),
        Some(call @ Operation::Call(_))
            if call.callee_name().is_some_and(|it| ["fma", "fmaf"].contains(&&**it)) =>
        {
            operator == ReductionOperator::Add && call.operands().last().is_some_and(|addend| follow(addend))
        }
        Some(other) => is_old(other),
        None => false,
    }
}

/// The reduction that an operation serves, and whether the old value may be its second operand.
pub(super) fn as_reduction(op: BinaryOp) -> Option<(ReductionOperator, bool)> {
    Some(match op {
        BinaryOp::Add | BinaryOp::SignedAdd => (ReductionOperator::Add, true),
        BinaryOp::Subtract | BinaryOp::SignedSubtract => (ReductionOperator::Add, false),
        BinaryOp::Multiply | BinaryOp::SignedMultiply => (ReductionOperator::Multiply, true),
        BinaryOp::And => (ReductionOperator::BitAnd, true),
        BinaryOp::Or => (ReductionOperator::BitOr, true),
        BinaryOp::Xor => (ReductionOperator::BitXor, true),
        _ => return None,
    })
}

/// Whether all that a graph does with a private copy is to accumulate in it.
pub(super) fn only_accumulates(graph: &Code, item: &Reduction) -> bool {
    let (definitions, private) = (Definitions::of(graph), &item.private);
    let (mut loads, mut stores, mut is_named_otherwise) = (Vec::new(), Vec::new(), false);
    graph.visit_operands(&mut |operand, plain| match plain.filter(|_| operand == private) {
        Some(Plain { operation: Operation::Load { .. }, result, .. }) => loads.extend(*result),
        Some(Plain { operation: Operation::Store { address, value, .. }, .. })
            if value != address && address == private =>
        {
            stores.push(value)
        }
        Some(_) => is_named_otherwise = true,
        None => {}
    });
    let is_old =
        |operation: &Operation| matches!(operation, Operation::Load { address, .. } if address == private);
    match item.combination {
        _ if is_named_otherwise => false,
        Combination::Predefined(ReductionOperator::Min | ReductionOperator::Max, _) => {
            stores.len() <= loads.len()
                && loads.iter().all(|old| only_competes(&definitions, *old, private, 1))
        }
        Combination::Predefined(operator @ (ReductionOperator::And | ReductionOperator::Or), _) => {
            let decides = |new: &&Operand| {
                new.as_constant().is_some_and(|it| it.bits == u128::from(operator == ReductionOperator::Or))
            };
            loads.is_empty() && stores.iter().all(decides)
        }
        Combination::Predefined(operator, _) => {
            loads.len() == stores.len()
                && stores.iter().all(|new| is_accumulated(&definitions, operator, new, &is_old))
        }
        Combination::Declared { .. } => loads.is_empty() && stores.is_empty(),
    }
}

/// Whether a running minimum or maximum is only compared, or kept as the winner. The result of `?:` goes through a
/// variable, so it may pass through `detours` of those.
fn only_competes(definitions: &Definitions, old: Temp, private: &Operand, detours: u32) -> bool {
    definitions.uses(old).iter().all(|user| {
        let Some(Plain { operation, result, .. }) = user else { return false };
        let is_passed_on = || result.is_some_and(|it| only_competes(definitions, it, private, detours));
        match operation {
            Operation::Compare(..) => true,
            Operation::Cast(Cast::FloatResize, _) | Operation::Select { .. } => is_passed_on(),
            Operation::Call(_) => {
                let name = operation.callee_name().map_or("", |name| name);
                ["fmin", "fmax", "fminf", "fmaxf"].contains(&name) && is_passed_on()
            }
            Operation::Store { address, .. } if address == private => true,
            Operation::Store { address: address @ Operand::Variable(_), .. } if detours > 0 => {
                definitions.loads_of(address).all(|it| only_competes(definitions, it, private, detours - 1))
            }
            _ => false,
        }
    })
}
