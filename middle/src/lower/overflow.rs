//! Signed arithmetic that notices an overflow.

use crate::ir::BinaryOp::{Add, And, Multiply, Or, SignedDivide, Subtract, Xor};
use crate::ir::*;

/// Does a signed operation, and calls `abort` if it overflows, as GCC's `-ftrapv` does. `None` for any other operation.
pub(super) fn checked<C>(
    builder: &mut Builder<C>,
    op: BinaryOp,
    a: &Operand,
    b: &Operand,
) -> Option<Operand> {
    let (result, overflows) = wrapping(builder, op, a, b)?;
    builder.when(overflows, |builder| builder.call("abort", Vec::new()));
    Some(result)
}

/// The wrapped result of a signed operation, and whether it has overflowed. `None` for any other operation.
pub fn wrapping<C>(
    builder: &mut Builder<C>,
    op: BinaryOp,
    a: &Operand,
    b: &Operand,
) -> Option<(Operand, Operand)> {
    let wrapping = match op {
        BinaryOp::SignedAdd => Add,
        BinaryOp::SignedSubtract => Subtract,
        BinaryOp::SignedMultiply => Multiply,
        _ => return None,
    };
    let result = builder.binary(wrapping, a, b);
    let overflows = match wrapping {
        Add => sum_overflows(builder, a, b, &result),
        // The sum of the difference and `b` overflows just when the difference has.
        Subtract => sum_overflows(builder, &result, b, a),
        _ => product_overflows(builder, a, b, &result),
    };
    Some((result, overflows))
}

/// Its sign then differs from those of both terms.
fn sum_overflows<C>(builder: &mut Builder<C>, a: &Operand, b: &Operand, sum: &Operand) -> Operand {
    let [from_a, from_b] = [a, b].map(|term| builder.binary(Xor, term, sum));
    let from_both = builder.binary(And, from_a, from_b);
    builder.compare(Predicate::Less, from_both, Operand::zero(builder.type_of(sum)))
}

fn product_overflows<C>(builder: &mut Builder<C>, a: &Operand, b: &Operand, product: &Operand) -> Operand {
    let ty = builder.type_of(product);
    if let Some(wide) = Scalar::integer_of_size(2 * ty.size()) {
        let [a, b, product] = [a, b, product].map(|value| builder.resize(value, wide, true));
        let exact = builder.binary(Multiply, a, b);
        return builder.compare(Predicate::NotEqual, exact, product);
    }
    // Dividing by `a` must give `b` again. That cannot be tried with 0, nor with -1, which negates.
    let (is_zero, negates) =
        (builder.is_zero(a), builder.compare(Predicate::Equal, a, Operand::integer(ty, -1)));
    let is_special = builder.binary(Or, is_zero, &negates);
    let divisor = builder.select(is_special.clone(), Operand::integer(ty, 1), a);
    let quotient = builder.binary(SignedDivide, product, divisor);
    let differs = builder.compare(Predicate::NotEqual, quotient, b);
    let is_least = builder.compare(Predicate::Equal, b, Operand::Constant(Constant::new(ty, 1 << 127)));
    let negates_least = builder.binary(And, negates, is_least);
    builder.select(is_special, negates_least, differs)
}
