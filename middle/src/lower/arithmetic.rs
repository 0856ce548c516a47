//! Conversions and operators, on values that have been evaluated.

use ferry_frontend::ast::{BinaryOperator, Comparison, Float, Type, TypeKind};

use super::expression::Value;
use super::types::{float_scalar, is_bool, is_signed};
use super::{Lowerer, overflow};
use crate::expand::complex;
use crate::expand::half;
use crate::ir::rules::Overflow;
use crate::ir::*;

impl Lowerer<'_> {
    /// C11 6.3.
    pub(super) fn convert(&mut self, value: Value, from: &Type, to: &Type) -> Value {
        if is_bool(to) && !is_bool(from) {
            let truth = self.is_nonzero(value);
            return Value::Scalar(self.builder.cast(Cast::ZeroExtend, truth, Scalar::I8));
        }
        match (value, &to.kind) {
            (Value::Complex(parts), TypeKind::Complex(part)) => Value::Complex(
                parts.map(|value| self.builder.cast(Cast::FloatResize, value, float_scalar(*part))),
            ),
            (Value::Scalar(real), TypeKind::Complex(part)) => {
                let real = self.convert_scalar(real, from, &TypeKind::Float(*part).into());
                Value::Complex([real, Operand::zero(float_scalar(*part))])
            }
            (Value::Scalar(real) | Value::Complex([real, _]), _) => {
                Value::Scalar(self.convert_scalar(real, from, to))
            }
            (value, _) => value,
        }
    }

    fn convert_scalar(&mut self, value: Operand, from: &Type, to: &Type) -> Operand {
        if to.is_half() {
            // What `float` holds keeps its precision for now. The rest is rounded at once, so as not to be rounded twice.
            return match self.builder.type_of(&value) {
                Scalar::F64 | Scalar::F80 | Scalar::F128 => half::round(&mut self.builder, value),
                _ => self.convert_scalar(value, from, &Float::Float.into()),
            };
        }
        let (source, target) = (self.builder.type_of(&value), self.expect_scalar(to));
        let cast = match (source.is_float(), target.is_float()) {
            _ if source == target => return value,
            (true, true) => Cast::FloatResize,
            (true, false) if is_signed(to) => Cast::FloatToSigned,
            (true, false) => Cast::FloatToUnsigned,
            (false, true) if is_signed(from) => Cast::SignedToFloat,
            (false, true) => Cast::UnsignedToFloat,
            (false, false) if source == Scalar::Pointer => {
                let bits = self.builder.cast(Cast::Reinterpret, value, Scalar::I64);
                // As in GCC, a pointer is widened by its sign.
                return self.builder.resize(bits, target, true);
            }
            (false, false) if target == Scalar::Pointer => {
                let bits = self.builder.resize(value, Scalar::I64, is_signed(from));
                return self.builder.cast(Cast::Reinterpret, bits, target);
            }
            (false, false) => return self.builder.resize(value, target, is_signed(from)),
        };
        self.builder.cast(cast, value, target)
    }

    pub(super) fn is_nonzero(&mut self, value: Value) -> Operand {
        match value {
            Value::Complex(parts) => {
                let [real, imaginary] = parts.map(|part| self.builder.is_nonzero(part));
                self.builder.binary(BinaryOp::Or, real, imaginary)
            }
            value => self.builder.is_nonzero(value.into_scalar()),
        }
    }

    pub(super) fn negate(&mut self, value: Value, ty: &Type) -> Value {
        match (value, &ty.kind) {
            (Value::Complex(parts), _) => Value::Complex(parts.map(|part| self.negate_float(part))),
            (value, TypeKind::Float(_)) => Value::Scalar(self.negate_float(value.into_scalar())),
            (value, _) => {
                let zero = Value::Scalar(Operand::zero(self.expect_scalar(ty)));
                self.binary(BinaryOperator::Subtract, ty, zero, value)
            }
        }
    }

    fn negate_float(&mut self, value: Operand) -> Operand {
        self.builder.value(self.builder.type_of(&value), Operation::Unary(UnaryOp::FloatNegate, value))
    }

    pub(super) fn complement(&mut self, value: Value) -> Value {
        if let Value::Complex([real, imaginary]) = value {
            return Value::Complex([real, self.negate_float(imaginary)]);
        }
        let value = value.into_scalar();
        let ones = Operand::integer(self.builder.type_of(&value), -1);
        Value::Scalar(self.builder.binary(BinaryOp::Xor, value, ones))
    }

    /// `ty` is the type of the result, and of each operand but a shift count or a complex operator's real one.
    pub(super) fn binary(&mut self, operator: BinaryOperator, ty: &Type, left: Value, right: Value) -> Value {
        if let TypeKind::Complex(_) = ty.kind {
            return Value::Complex(self.complex_binary(operator, left, right));
        }
        let (left, mut right) = (left.into_scalar(), right.into_scalar());
        let scalar = self.builder.type_of(&left);
        if matches!(operator, BinaryOperator::ShiftLeft | BinaryOperator::ShiftRight) {
            right = self.builder.resize(right, scalar, false);
        }
        let by_sign = |signed, other| if is_signed(ty) { signed } else { other };
        let op = match operator {
            BinaryOperator::Add => by_sign(BinaryOp::SignedAdd, BinaryOp::Add),
            BinaryOperator::Subtract => by_sign(BinaryOp::SignedSubtract, BinaryOp::Subtract),
            BinaryOperator::Multiply => by_sign(BinaryOp::SignedMultiply, BinaryOp::Multiply),
            BinaryOperator::Divide if scalar.is_float() => BinaryOp::FloatDivide,
            BinaryOperator::Divide => by_sign(BinaryOp::SignedDivide, BinaryOp::UnsignedDivide),
            BinaryOperator::Remainder => by_sign(BinaryOp::SignedRemainder, BinaryOp::UnsignedRemainder),
            BinaryOperator::And => BinaryOp::And,
            BinaryOperator::Or => BinaryOp::Or,
            BinaryOperator::Xor => BinaryOp::Xor,
            BinaryOperator::ShiftLeft => BinaryOp::ShiftLeft,
            BinaryOperator::ShiftRight => by_sign(BinaryOp::SignedShiftRight, BinaryOp::UnsignedShiftRight),
        };
        let aborts = self.rules.overflow == Overflow::Aborts;
        let checked = aborts.then(|| overflow::checked(&mut self.builder, op, &left, &right)).flatten();
        Value::Scalar(checked.unwrap_or_else(|| self.builder.binary(op, left, right)))
    }

    /// A real operand has no imaginary part, not even a zero that could turn an infinity into a NaN (C11 G.5).
    fn complex_binary(&mut self, operator: BinaryOperator, left: Value, right: Value) -> [Operand; 2] {
        use BinaryOperator::{Add, Divide, Multiply, Subtract};
        let op = match operator {
            Add => BinaryOp::Add,
            Subtract => BinaryOp::Subtract,
            Multiply => BinaryOp::Multiply,
            _ => BinaryOp::FloatDivide,
        };
        let (range, builder) = (complex::Range::under(self.rules), &mut self.builder);
        match (left, operator, right) {
            (Value::Complex([a, b]), Add | Subtract, Value::Scalar(x))
            | (Value::Scalar(x), Add, Value::Complex([a, b])) => [builder.binary(op, a, x), b],
            (Value::Scalar(x), Subtract, Value::Complex([a, b])) => {
                [builder.binary(op, x, a), self.negate_float(b)]
            }
            (Value::Complex(parts), _, Value::Scalar(x))
            | (Value::Scalar(x), Multiply, Value::Complex(parts)) => {
                parts.map(|part| builder.binary(op, part, &x))
            }
            (Value::Scalar(x), _, Value::Complex(divisor)) => {
                let zero = Operand::zero(builder.type_of(&x));
                complex::divide(builder, range, &[x, zero], &divisor)
            }
            (Value::Complex(z), Multiply, Value::Complex(w)) => complex::multiply(builder, range, &z, &w),
            (Value::Complex(z), Divide, Value::Complex(w)) => complex::divide(builder, range, &z, &w),
            (Value::Complex([a, b]), _, Value::Complex([c, d])) => {
                [builder.binary(op, a, c), builder.binary(op, b, d)]
            }
            _ => unreachable!("a complex operator has a complex operand"),
        }
    }

    /// Compares two values of type `ty`, and yields a `Bool`.
    pub(super) fn compare(
        &mut self,
        comparison: Comparison,
        ty: &Type,
        left: Value,
        right: Value,
    ) -> Operand {
        let (less, less_or_equal) = if is_signed(ty) || matches!(ty.kind, TypeKind::Float(_)) {
            (Predicate::Less, Predicate::LessOrEqual)
        } else {
            (Predicate::UnsignedLess, Predicate::UnsignedLessOrEqual)
        };
        let (predicate, left, right) = match comparison {
            Comparison::Equal => (Predicate::Equal, left, right),
            Comparison::NotEqual => (Predicate::NotEqual, left, right),
            Comparison::Less => (less, left, right),
            Comparison::LessOrEqual => (less_or_equal, left, right),
            Comparison::Greater => (less, right, left),
            Comparison::GreaterOrEqual => (less_or_equal, right, left),
        };
        match (left, right) {
            (Value::Complex([a, b]), Value::Complex([c, d])) => {
                let real = self.builder.compare(predicate, a, c);
                let imaginary = self.builder.compare(predicate, b, d);
                let join = if predicate == Predicate::Equal { BinaryOp::And } else { BinaryOp::Or };
                self.builder.binary(join, real, imaginary)
            }
            (left, right) => self.builder.compare(predicate, left.into_scalar(), right.into_scalar()),
        }
    }

    /// Moves a pointer by `count` elements.
    pub(super) fn advance(
        &mut self,
        base: Operand,
        element: &Type,
        count: Operand,
        backwards: bool,
    ) -> Operand {
        let (pieces, scale) = self.factored_size(element);
        let mut index = self.product(count, pieces);
        if backwards {
            index = self.builder.binary(BinaryOp::SignedSubtract, Operand::i64(0), index);
        }
        self.builder.offset(base, index, scale)
    }

    pub(super) fn distance(&mut self, end: Operand, start: Operand, element: &Type) -> Operand {
        let [end, start] =
            [end, start].map(|pointer| self.builder.cast(Cast::Reinterpret, pointer, Scalar::I64));
        let bytes = self.builder.binary(BinaryOp::Subtract, end, start);
        let size = self.size_value(element);
        if size.as_constant().is_some_and(|size| size.bits <= 1) {
            return bytes;
        }
        self.builder.binary(BinaryOp::SignedDivide, bytes, size)
    }
}
