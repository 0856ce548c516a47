//! `_Float16`, which is sixteen bits in memory and a `float` in between.
//!
//! As in GCC, `a * b + c` is computed in `float`, and only a cast or a store rounds it. The conversions are written out
//! in ordinary instructions, so the host and the device agree, and no pass knows of the type.

use crate::ir::*;

const FRACTION_BITS: i64 = 10;
const BIAS: i64 = 15;
const SIGN: i64 = 0x8000;
const SMALLEST_NORMAL: i64 = 1 << FRACTION_BITS;
const INFINITY: i64 = 0x7c00;
const QUIET_NAN: i64 = 0x7e00;
/// The subnormal numbers are the multiples of two to this power.
const LEAST_EXPONENT: i64 = 1 - BIAS - FRACTION_BITS;

/// A wider binary format.
#[derive(Clone, Copy)]
struct Wide {
    float: Scalar,
    integer: Scalar,
    fraction_bits: i64,
    bias: i64,
}

const FLOAT: Wide = Wide { float: Scalar::F32, integer: Scalar::I32, fraction_bits: 23, bias: 127 };
const DOUBLE: Wide = Wide { float: Scalar::F64, integer: Scalar::I64, fraction_bits: 52, bias: 1023 };

impl Wide {
    fn number(self, value: i64) -> Operand {
        Operand::integer(self.integer, value)
    }

    fn bits_of_power(self, exponent: i64) -> Operand {
        self.number((self.bias + exponent) << self.fraction_bits)
    }

    fn bits_of_infinity(self) -> Operand {
        self.bits_of_power(self.bias + 1)
    }

    fn extra_fraction_bits(self) -> Operand {
        self.number(self.fraction_bits - FRACTION_BITS)
    }

    fn extra_bits(self) -> Operand {
        self.number(8 * self.integer.size() as i64 - 16)
    }
}

/// The `F32` that these sixteen bits stand for.
pub fn widen<C>(builder: &mut Builder<C>, half: Operand) -> Operand {
    let bits = builder.cast(Cast::ZeroExtend, half, Scalar::I32);
    let sign = builder.binary(BinaryOp::And, &bits, FLOAT.number(SIGN));
    let magnitude = builder.binary(BinaryOp::Xor, bits, &sign);
    let moved = builder.binary(BinaryOp::ShiftLeft, &magnitude, FLOAT.extra_fraction_bits());
    let normal = builder.binary(BinaryOp::Add, &moved, FLOAT.bits_of_power(-BIAS));
    let special = builder.binary(BinaryOp::Or, moved, FLOAT.bits_of_infinity());

    let count = builder.cast(Cast::SignedToFloat, &magnitude, Scalar::F32);
    let unit = builder.cast(Cast::Reinterpret, FLOAT.bits_of_power(LEAST_EXPONENT), Scalar::F32);
    let subnormal = builder.binary(BinaryOp::Multiply, count, unit);
    let subnormal = builder.cast(Cast::Reinterpret, subnormal, Scalar::I32);

    let large = below(builder, &magnitude, FLOAT.number(INFINITY), normal, special);
    let unsigned = below(builder, &magnitude, FLOAT.number(SMALLEST_NORMAL), subnormal, large);
    let sign = builder.binary(BinaryOp::ShiftLeft, sign, FLOAT.extra_bits());
    let whole = builder.binary(BinaryOp::Or, unsigned, sign);
    builder.cast(Cast::Reinterpret, whole, Scalar::F32)
}

/// The sixteen bits nearest to a float of any format. A tie goes to the even one.
pub fn narrow<C>(builder: &mut Builder<C>, value: Operand) -> Operand {
    let (wide, bits) = match builder.type_of(&value) {
        Scalar::F32 => (FLOAT, builder.cast(Cast::Reinterpret, value, Scalar::I32)),
        Scalar::F64 => (DOUBLE, builder.cast(Cast::Reinterpret, value, Scalar::I64)),
        _ => (DOUBLE, rounded_to_odd(builder, value)),
    };
    let top = builder.binary(BinaryOp::UnsignedShiftRight, &bits, wide.extra_bits());
    let sign = builder.binary(BinaryOp::And, top, wide.number(SIGN));
    let all_but_sign = wide.number(i64::MAX >> (64 - 8 * wide.integer.size()));
    let magnitude = builder.binary(BinaryOp::And, bits, all_but_sign);

    // Just under half a unit is added, and one more if the last bit that stays is odd.
    let kept = builder.binary(BinaryOp::UnsignedShiftRight, &magnitude, wide.extra_fraction_bits());
    let odd = builder.binary(BinaryOp::And, kept, wide.number(1));
    let rebased = builder.binary(BinaryOp::Subtract, &magnitude, wide.bits_of_power(-BIAS));
    let under_half = wide.number((1 << (wide.fraction_bits - FRACTION_BITS - 1)) - 1);
    let raised =
        [under_half, odd].into_iter().fold(rebased, |sum, it| builder.binary(BinaryOp::Add, sum, it));
    let normal = builder.binary(BinaryOp::UnsignedShiftRight, raised, wide.extra_fraction_bits());

    // Adding a number whose last bit is worth one subnormal unit rounds to such units.
    let anchor = wide.bits_of_power(LEAST_EXPONENT + wide.fraction_bits);
    let [left, right] = [&magnitude, &anchor].map(|it| builder.cast(Cast::Reinterpret, it, wide.float));
    let sum = builder.binary(BinaryOp::Add, left, right);
    let sum = builder.cast(Cast::Reinterpret, sum, wide.integer);
    let subnormal = builder.binary(BinaryOp::Subtract, sum, anchor);

    let is_number = builder.compare(Predicate::UnsignedLessOrEqual, &magnitude, wide.bits_of_infinity());
    let special = builder.select(is_number, wide.number(INFINITY), wide.number(QUIET_NAN));
    let large = below(builder, &magnitude, wide.bits_of_power(BIAS + 1), normal, special);
    let unsigned = below(builder, &magnitude, wide.bits_of_power(1 - BIAS), subnormal, large);
    let whole = builder.binary(BinaryOp::Or, unsigned, sign);
    builder.cast(Cast::Truncate, whole, Scalar::I16)
}

/// The `F32` for the `_Float16` nearest to `value`.
pub fn round<C>(builder: &mut Builder<C>, value: Operand) -> Operand {
    let half = narrow(builder, value);
    widen(builder, half)
}

/// The bits of a `double` that is cut towards zero, and odd if anything was lost. A second rounding then gives what a
/// single one would.
fn rounded_to_odd<C>(builder: &mut Builder<C>, value: Operand) -> Operand {
    let ty = builder.type_of(&value);
    let nearest = builder.cast(Cast::FloatResize, &value, Scalar::F64);
    let back = builder.cast(Cast::FloatResize, &nearest, ty);
    let [exact, back] =
        [value, back].map(|it| builder.value(ty, Operation::Unary(UnaryOp::FloatAbsolute, it)));
    let [went_up, is_inexact] = [Predicate::Less, Predicate::NotEqual].map(|predicate| {
        let holds = builder.compare(predicate, &exact, &back);
        builder.cast(Cast::ZeroExtend, holds, Scalar::I64)
    });
    let bits = builder.cast(Cast::Reinterpret, nearest, Scalar::I64);
    let cut = builder.binary(BinaryOp::Subtract, bits, went_up);
    builder.binary(BinaryOp::Or, cut, is_inexact)
}

/// `value < limit ? then : otherwise`.
fn below<C>(
    builder: &mut Builder<C>,
    value: &Operand,
    limit: Operand,
    then: Operand,
    otherwise: Operand,
) -> Operand {
    let is_below = builder.compare(Predicate::UnsignedLess, value, limit);
    builder.select(is_below, then, otherwise)
}
