//! The types of each operation's operands and result.

use super::{Verdict, ensure};
use crate::ir::Scalar::{Bool, I8, I32, I64, Pointer};
use crate::ir::*;

pub(super) fn check(plain: &Plain, locals: &Locals) -> Verdict {
    let operands: Vec<Scalar> = plain.operation.operands().iter().map(|operand| operand.ty(locals)).collect();
    let result = plain.result.map(|temp| locals.temps[temp]);
    let (expected_operands, expected_result) = expected(&plain.operation, &operands, result)?;
    let as_signature = |types: &[Scalar], result| Signature::of_scalars(result, types.iter().copied());
    let has_effect =
        matches!(plain.operation, Operation::Call(_) | Operation::Atomic { .. } | Operation::Intrinsic(..));
    ensure!(
        operands == expected_operands && (result == expected_result || result.is_none() && has_effect),
        "its type is {}, but should be {}",
        as_signature(&operands, result),
        as_signature(&expected_operands, expected_result)
    );
    Ok(())
}

/// The types of the operands and the result. Where an operation serves many, it goes by those it has.
fn expected(
    operation: &Operation,
    operands: &[Scalar],
    result: Option<Scalar>,
) -> Result<(Vec<Scalar>, Option<Scalar>), String> {
    let own_result = || result.ok_or("it has no result");
    if let Operation::Load { access: Access { align, .. }, .. }
    | Operation::Store { access: Access { align, .. }, .. }
    | Operation::Copy { align, .. }
    | Operation::Fill { align, .. } = operation
    {
        ensure!(align.is_power_of_two(), "its alignment is no power of two");
    }
    Ok(match operation {
        Operation::Unary(op, _) => {
            let ty = operands[0];
            let is_for_floats = matches!(op, UnaryOp::FloatNegate | UnaryOp::FloatAbsolute);
            ensure!(if is_for_floats { ty.is_float() } else { ty.is_integer() }, "it does not apply to {ty}");
            (vec![ty], Some(ty))
        }
        Operation::Binary(op, ..) => {
            let ty = operands[0];
            let applies = match op {
                BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply => ty != Pointer,
                BinaryOp::FloatDivide => ty.is_float(),
                _ => ty.is_integer(),
            };
            ensure!(applies, "it does not apply to {ty}");
            (vec![ty, ty], Some(ty))
        }
        Operation::Compare(predicate, ..) => {
            let ty = operands[0];
            let is_unsigned = matches!(predicate, Predicate::UnsignedLess | Predicate::UnsignedLessOrEqual);
            ensure!(!(is_unsigned && ty.is_float()), "it does not apply to {ty}");
            (vec![ty, ty], Some(Bool))
        }
        Operation::Cast(cast, _) => {
            let (from, to) = (operands[0], own_result()?);
            ensure!(converts(*cast, from, to), "it does not lead from {from} to {to}");
            (vec![from], Some(to))
        }
        Operation::Select { .. } => (vec![Bool, operands[1], operands[1]], Some(operands[1])),
        Operation::Offset { .. } => (vec![Pointer, I64], Some(Pointer)),
        Operation::Load { .. } => (vec![Pointer], Some(own_result()?)),
        Operation::Store { .. } => (vec![Pointer, operands[1]], None),
        Operation::Copy { .. } => (vec![Pointer, Pointer, I64], None),
        Operation::Fill { .. } => (vec![Pointer, I8, I64], None),
        Operation::Atomic { operation: AtomicOp::Load, .. } => (vec![Pointer], Some(own_result()?)),
        Operation::Atomic { operation: AtomicOp::Store(_), .. } => (vec![Pointer, operands[1]], None),
        Operation::Atomic { operation: AtomicOp::Modify(modify, _), .. } => {
            let ty = operands[1];
            let applies = match modify {
                Modify::Exchange => true,
                Modify::Add | Modify::Subtract => ty != Pointer,
                _ => ty.is_integer(),
            };
            ensure!(applies, "it does not apply to {ty}");
            (vec![Pointer, ty], Some(ty))
        }
        Operation::Atomic { operation: AtomicOp::CompareExchange { .. }, .. } => {
            let ty = operands[1];
            ensure!(!ty.is_float(), "it does not apply to {ty}");
            (vec![Pointer, ty, ty], Some(ty))
        }
        Operation::Call(Call { signature, .. }) => {
            ensure!(
                signature.named_parameters <= Some(signature.parameters.len()),
                "it lacks a named argument"
            );
            ([Pointer].into_iter().chain(signature.argument_types()).collect(), signature.scalar_result())
        }
        Operation::Intrinsic(intrinsic, _) => intrinsic_type(intrinsic, operands, result),
        Operation::Bind(..) => (vec![Pointer], None),
        Operation::Fence(_) | Operation::Allocate(_) | Operation::Release(_) => (Vec::new(), None),
    })
}

fn converts(cast: Cast, from: Scalar, to: Scalar) -> bool {
    let widens = |from: Scalar, to: Scalar| {
        from.is_integer() && to.is_integer() && to != Bool && (from == Bool || from.size() < to.size())
    };
    let has_bits_of = |integer: Scalar, other: Scalar| {
        integer.is_integer() && !other.is_integer() && other != Scalar::F80 && integer.size() == other.size()
    };
    match cast {
        Cast::Truncate => widens(to, from),
        Cast::ZeroExtend | Cast::SignExtend => widens(from, to),
        Cast::FloatResize => from.is_float() && to.is_float() && from != to,
        Cast::SignedToFloat | Cast::UnsignedToFloat => from.is_integer() && to.is_float(),
        Cast::FloatToSigned | Cast::FloatToUnsigned => from.is_float() && to.is_integer(),
        Cast::Reinterpret => has_bits_of(from, to) || has_bits_of(to, from),
    }
}

fn intrinsic_type(
    intrinsic: &Intrinsic,
    operands: &[Scalar],
    result: Option<Scalar>,
) -> (Vec<Scalar>, Option<Scalar>) {
    let [mask, word] = [operands.first().copied(), result].map(|ty| if ty == Some(I64) { I64 } else { I32 });
    match intrinsic {
        Intrinsic::Trap | Intrinsic::Barrier { .. } => (Vec::new(), None),
        Intrinsic::Alloca => (vec![I64], Some(Pointer)),
        Intrinsic::VaStart => (vec![Pointer], None),
        Intrinsic::VaCopy | Intrinsic::VaArg(Passed::Aggregate(_)) => (vec![Pointer, Pointer], None),
        Intrinsic::VaArg(Passed::Scalar(ty, _)) => (vec![Pointer], Some(*ty)),
        Intrinsic::ThreadIndex
        | Intrinsic::ThreadCount
        | Intrinsic::TeamIndex
        | Intrinsic::TeamCount
        | Intrinsic::StackPointer => (Vec::new(), Some(I32)),
        Intrinsic::ShuffleDown | Intrinsic::ShuffleUp => (vec![mask, word, I32], Some(word)),
        Intrinsic::ActiveLanes => (Vec::new(), Some(word)),
        Intrinsic::WarpBarrier => (vec![mask], None),
    }
}
