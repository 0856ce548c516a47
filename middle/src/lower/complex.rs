//! Complex arithmetic, inline, so that the device needs no library for it. The rules are those of GCC's
//! `-fcx-fortran-rules`: a result that is NaN in both parts is not examined for an infinity (C11 G.5.1).

use ferry_frontend::ast::BinaryOperator;

use super::expression::Value;
use crate::ir::BinaryOp::{Add, FloatDivide, Multiply, Subtract};
use crate::ir::{Builder, Operand, Operation, Predicate, UnaryOp};

type Pair = [Operand; 2];

/// A real operand has no imaginary part, not even a zero that could turn an infinity into a NaN.
pub(super) fn binary<C>(
    builder: &mut Builder<C>,
    operator: BinaryOperator,
    left: Value,
    right: Value,
) -> Pair {
    match (operator, left, right) {
        (BinaryOperator::Add, Value::Complex([a, b]), Value::Scalar(x))
        | (BinaryOperator::Add, Value::Scalar(x), Value::Complex([a, b])) => [builder.binary(Add, a, x), b],
        (BinaryOperator::Subtract, Value::Scalar(x), Value::Complex([a, b])) => {
            [builder.binary(Subtract, x, a), unary(builder, UnaryOp::FloatNegate, b)]
        }
        (BinaryOperator::Multiply, Value::Complex(parts), Value::Scalar(x))
        | (BinaryOperator::Multiply, Value::Scalar(x), Value::Complex(parts)) => {
            parts.map(|part| builder.binary(Multiply, part, &x))
        }
        (BinaryOperator::Divide, Value::Complex(parts), Value::Scalar(x)) => {
            parts.map(|part| builder.binary(FloatDivide, part, &x))
        }
        (_, left, right) => {
            let [left, right] = [left, right].map(|value| match value {
                Value::Complex(parts) => parts,
                real => {
                    let real = real.into_scalar();
                    let zero = Operand::zero(builder.type_of(&real));
                    [real, zero]
                }
            });
            on_pairs(builder, operator, left, right)
        }
    }
}

fn unary<C>(builder: &mut Builder<C>, op: UnaryOp, part: Operand) -> Operand {
    builder.value(builder.type_of(&part), Operation::Unary(op, part))
}

fn on_pairs<C>(builder: &mut Builder<C>, operator: BinaryOperator, left: Pair, right: Pair) -> Pair {
    let ([a, b], [c, d]) = (&left, &right);
    match operator {
        BinaryOperator::Add => [builder.binary(Add, a, c), builder.binary(Add, b, d)],
        BinaryOperator::Subtract => [builder.binary(Subtract, a, c), builder.binary(Subtract, b, d)],
        BinaryOperator::Multiply => {
            let [ac, bd, ad, bc] =
                [(a, c), (b, d), (a, d), (b, c)].map(|(x, y)| builder.binary(Multiply, x, y));
            [builder.binary(Subtract, ac, bd), builder.binary(Add, ad, bc)]
        }
        BinaryOperator::Divide => divide(builder, left, right),
        _ => unreachable!("complex numbers have four binary operators"),
    }
}

/// Smith's method: dividing through by the divisor's larger part avoids squares, which overflow early.
fn divide<C>(builder: &mut Builder<C>, [a, b]: Pair, [c, d]: Pair) -> Pair {
    let [size_c, size_d] = [&c, &d].map(|part| unary(builder, UnaryOp::FloatAbsolute, part.clone()));
    let swapped = builder.compare(Predicate::Less, size_c, size_d);
    let [a, b, c, d] =
        [(&b, &a), (&a, &b), (&d, &c), (&c, &d)].map(|(x, y)| builder.select(swapped.clone(), x, y));

    let ratio = builder.binary(FloatDivide, &d, &c);
    let [scaled_a, scaled_b, scaled_d] = [&a, &b, &d].map(|part| builder.binary(Multiply, part, &ratio));
    let divisor = builder.binary(Add, c, scaled_d);
    let real = builder.binary(Add, a, scaled_b);
    // Swapping the parts of both operands conjugates the quotient.
    let (conjugated, direct) =
        (builder.binary(Subtract, &scaled_a, &b), builder.binary(Subtract, b, scaled_a));
    let imaginary = builder.select(swapped, conjugated, direct);
    [real, imaginary].map(|part| builder.binary(FloatDivide, part, &divisor))
}
