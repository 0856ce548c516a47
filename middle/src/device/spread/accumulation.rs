//! Recognises the statements that only add to a reduction's private copy.
//!
//! A reduction lets whole iterations go to different copies. The parts of one iteration may go to different copies only
//! if nothing looks at the running result: `sum += a[j]` is fine, and `sum = 2 * sum + a[j]` is not.

use super::definitions::Definitions;
use super::edit::Code;
use crate::ir::*;

/// Follows a stored value back through the reduction's operator, to the operand that `is_old` accepts. Gives the results on
/// that way, the old value last.
pub(super) fn accumulation(
    definitions: &Definitions,
    locals: &Locals,
    (operator, element): (ReductionOperator, Element),
    value: &Operand,
    is_old: &impl Fn(&Operation) -> bool,
) -> Option<Vec<Temp>> {
    // Integers wrap, so they may be combined in a wider type.
    let wide = match definitions.sole(value)? {
        Operation::Cast(Cast::Truncate, wide) => wide,
        _ => value,
    };
    let mut steps = steps_to(definitions, operator, wide, is_old)?;
    let is_whole = [value.ty(locals), locals.temps[steps[0]]] == [element.scalar(); 2];
    steps.reverse();
    is_whole.then_some(steps)
}

/// The old value first.
fn steps_to(
    definitions: &Definitions,
    operator: ReductionOperator,
    value: &Operand,
    is_old: &impl Fn(&Operation) -> bool,
) -> Option<Vec<Temp>> {
    let (Operand::Temp(result), operation) = (value, definitions.sole(value)?) else { return None };
    let follow = |operand| steps_to(definitions, operator, operand, is_old);
    let mut steps = match operation {
        Operation::Binary(op, left, right) => {
            let (_, is_commutative) = as_reduction(*op).filter(|(own, _)| *own == operator)?;
            follow(left).or_else(|| follow(right).filter(|_| is_commutative))?
        }
        Operation::Cast(Cast::FloatResize, inner) => follow(inner)?,
        Operation::Cast(Cast::SignExtend | Cast::ZeroExtend, inner) => {
            follow(inner).filter(|it| it.len() == 1)?
        }
        Operation::Call(call) if call.callee_name().is_some_and(|it| ["fma", "fmaf"].contains(&&**it)) => {
            follow(call.arguments.last()?).filter(|_| operator == ReductionOperator::Add)?
        }
        other => is_old(other).then(Vec::new)?,
    };
    steps.push(*result);
    Some(steps)
}

/// A part of a sum may overflow where the whole does not.
pub(super) fn wrapping(op: BinaryOp) -> BinaryOp {
    match op {
        BinaryOp::SignedAdd => BinaryOp::Add,
        BinaryOp::SignedSubtract => BinaryOp::Subtract,
        BinaryOp::SignedMultiply => BinaryOp::Multiply,
        other => other,
    }
}

/// The reduction that a call of `fmin` or `fmax` serves.
pub(super) fn extreme_of(call: &Operation) -> Option<ReductionOperator> {
    match &**call.callee_name()? {
        "fmin" | "fminf" => Some(ReductionOperator::Min),
        "fmax" | "fmaxf" => Some(ReductionOperator::Max),
        _ => None,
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
pub(super) fn only_accumulates(graph: &Code, locals: &Locals, item: &Reduction) -> bool {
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
        Combination::Predefined(operator, element) => {
            loads.len() == stores.len()
                && stores.iter().all(|new| {
                    accumulation(&definitions, locals, (operator, element), new, &is_old).is_some()
                })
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
            Operation::Call(_) => extreme_of(operation).is_some() && is_passed_on(),
            Operation::Store { address, .. } if address == private => true,
            Operation::Store { address: address @ Operand::Variable(_), .. } if detours > 0 => {
                definitions.loads_of(address).all(|it| only_competes(definitions, it, private, detours - 1))
            }
            _ => false,
        }
    })
}
