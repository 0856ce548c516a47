//! Constant expressions (C11 6.6).
//!
//! `fold` runs on each node as it is built, and looks only at its operands, so arithmetic on literals costs
//! linear time. `evaluate` descends further, and also knows addresses.

use std::cmp::Ordering;

use super::{Checked, Sema};
use crate::ast::*;
use crate::real::Real;
use crate::{complex, syntax};

#[derive(Clone, Debug)]
pub(super) enum Constant {
    /// The bits of an integer, or of a pointer that was made from one.
    Integer(u128),
    Real(Real),
    Complex(Real, Real),
    Address(StaticAddress, i64),
}

impl Constant {
    fn of_literal(expression: &Expression) -> Option<Self> {
        match (&expression.kind, &expression.ty.kind) {
            (ExpressionKind::Integer(bits), _) => Some(Self::Integer(*bits)),
            (ExpressionKind::Float(bits), TypeKind::Float(format)) => {
                Some(Self::Real(Real { format: format.evaluated(), bits: *bits }))
            }
            _ => None,
        }
    }

    fn of_truth(truth: bool) -> Self {
        Self::Integer(truth.into())
    }

    fn is_true(&self) -> bool {
        match self {
            Self::Integer(bits) => *bits != 0,
            Self::Real(real) => !real.is_zero(),
            Self::Complex(real, imaginary) => !real.is_zero() || !imaginary.is_zero(),
            Self::Address(..) => true,
        }
    }

    fn moved(self, bytes: i64) -> Option<Self> {
        match self {
            Self::Integer(bits) => Some(Self::Integer((bits as u64).wrapping_add_signed(bytes).into())),
            Self::Address(of, addend) => Some(Self::Address(of, addend.wrapping_add(bytes))),
            _ => None,
        }
    }
}

/// Replaces an operation on literals by its result.
pub fn fold(expression: Expression) -> Expression {
    if depends_on_rounding(&expression) {
        return expression;
    }
    let kind = match operate(&expression, &Constant::of_literal).filter(|_| expression.ty.is_real()) {
        Some(Constant::Integer(bits)) => ExpressionKind::Integer(bits),
        Some(Constant::Real(real)) => ExpressionKind::Float(real.bits),
        _ => return expression,
    };
    Expression { kind, ..expression }
}

/// Whether it converts an integer to a floating type that may have too few digits for it.
fn depends_on_rounding(expression: &Expression) -> bool {
    let (ExpressionKind::Convert(operand), TypeKind::Float(format)) = (&expression.kind, &expression.ty.kind)
    else {
        return false;
    };
    let (ExpressionKind::Integer(bits), Some(integer)) = (&operand.kind, operand.ty.as_integer()) else {
        return false;
    };
    Real::from_integer(*bits, integer, format.evaluated()).to_integer(integer) != Some(*bits)
}

/// An operand of an arithmetic operator. A real one stays real beside a complex one (C11 6.3.1.8), though the
/// tree converts it.
fn operand(expression: &Expression, value: Constant) -> Constant {
    match (&expression.kind, value) {
        (ExpressionKind::Convert(from), Constant::Complex(real, _)) if from.ty.is_real() => {
            Constant::Real(real)
        }
        (_, value) => value,
    }
}

/// The result of an operator, given a way to get the values of its operands.
fn operate(expression: &Expression, value: &dyn Fn(&Expression) -> Option<Constant>) -> Option<Constant> {
    use ExpressionKind::*;
    match &expression.kind {
        Convert(operand) => convert(value(operand)?, &operand.ty, &expression.ty),
        Complex(real, imaginary) => match (value(real)?, value(imaginary)?) {
            (Constant::Real(real), Constant::Real(imaginary)) => Some(Constant::Complex(real, imaginary)),
            _ => None,
        },
        Unary(operator, operand) => unary(*operator, value(operand)?, &expression.ty),
        Binary(operator, left, right) => {
            binary(*operator, operand(left, value(left)?), operand(right, value(right)?), &expression.ty)
        }
        Compare(comparison, left, right) => compare(*comparison, value(left)?, value(right)?, &left.ty),
        And(left, right) => Some(Constant::of_truth(value(left)?.is_true() && value(right)?.is_true())),
        Or(left, right) => Some(Constant::of_truth(value(left)?.is_true() || value(right)?.is_true())),
        Conditional { condition, then, otherwise } => {
            value(if value(condition)?.is_true() { then } else { otherwise })
        }
        Builtin(builtin, arguments) if arguments.len() == 1 => {
            call(*builtin, value(&arguments[0])?, &arguments[0].ty)
        }
        _ => None,
    }
}

/// Whether `expression` only asks if `operand` is zero.
fn tests_truth(expression: &Expression, operand: &Expression) -> bool {
    match &expression.kind {
        ExpressionKind::Unary(UnaryOperator::Not, _) | ExpressionKind::And(..) | ExpressionKind::Or(..) => {
            true
        }
        ExpressionKind::Conditional { condition, .. } => std::ptr::eq(&**condition, operand),
        _ => expression.ty.as_integer() == Some(Integer::Bool),
    }
}

fn convert(value: Constant, from: &Type, to: &Type) -> Option<Constant> {
    let as_bits = |ty: &Type| ty.as_integer().or(ty.is_pointer().then_some(Integer::UnsignedLong));
    Some(match (value, &to.kind) {
        (value, TypeKind::Integer(Integer::Bool)) => Constant::of_truth(value.is_true()),
        (Constant::Integer(bits), TypeKind::Integer(_) | TypeKind::Pointer(_)) => {
            // As in GCC, a pointer is widened by its sign.
            let from = if from.is_pointer() { Integer::Long } else { as_bits(from)? };
            Constant::Integer(as_bits(to)?.truncate(from.value_of(bits)))
        }
        (address @ Constant::Address(..), _) if as_bits(to)?.size() == 8 => address,
        (Constant::Real(real) | Constant::Complex(real, _), TypeKind::Integer(to)) => {
            Constant::Integer(real.to_integer(*to)?)
        }
        (Constant::Complex(real, imaginary), TypeKind::Complex(to)) => {
            Constant::Complex(real.convert(*to), imaginary.convert(*to))
        }
        (value, TypeKind::Float(format) | TypeKind::Complex(format)) => {
            let real = match value {
                Constant::Integer(bits) => Real::from_integer(bits, as_bits(from)?, format.evaluated()),
                // Only what `float` cannot hold, or an explicit rounding, loses digits on its way to `_Float16`.
                Constant::Real(real) | Constant::Complex(real, _)
                    if real.format == format.evaluated() && !from.is_half() =>
                {
                    real
                }
                Constant::Real(real) | Constant::Complex(real, _) => {
                    real.convert(*format).convert(format.evaluated())
                }
                Constant::Address(..) => return None,
            };
            if to.is_real() { Constant::Real(real) } else { Constant::Complex(real, Real::zero(*format)) }
        }
        _ => return None,
    })
}

fn unary(operator: UnaryOperator, value: Constant, ty: &Type) -> Option<Constant> {
    use UnaryOperator::*;
    Some(match (operator, value) {
        (Not, value) => Constant::of_truth(!value.is_true()),
        (Negate, Constant::Integer(bits)) => {
            Constant::Integer(ty.as_integer()?.truncate(bits.wrapping_neg() as i128))
        }
        (Complement, Constant::Integer(bits)) => Constant::Integer(ty.as_integer()?.truncate(!bits as i128)),
        (Negate, Constant::Real(real)) => Constant::Real(real.negated()),
        (Negate, Constant::Complex(real, imaginary)) => {
            Constant::Complex(real.negated(), imaginary.negated())
        }
        (Complement, Constant::Complex(real, imaginary)) => Constant::Complex(real, imaginary.negated()),
        _ => return None,
    })
}

fn binary(operator: BinaryOperator, left: Constant, right: Constant, ty: &Type) -> Option<Constant> {
    use BinaryOperator::*;
    match (left, operator, right) {
        (Constant::Integer(a), _, Constant::Integer(b)) => {
            integer_binary(operator, a, b, ty.as_integer()?).map(Constant::Integer)
        }
        (Constant::Real(a), _, Constant::Real(b)) => a.apply(operator, b).map(Constant::Real),
        (Constant::Complex(a, b), Add | Subtract, Constant::Real(x))
        | (Constant::Real(x), Add, Constant::Complex(a, b)) => {
            Some(Constant::Complex(a.apply(operator, x)?, b))
        }
        (Constant::Real(x), Subtract, Constant::Complex(a, b)) => {
            Some(Constant::Complex(x.apply(Subtract, a)?, b.negated()))
        }
        (Constant::Complex(a, b), Multiply | Divide, Constant::Real(x))
        | (Constant::Real(x), Multiply, Constant::Complex(a, b)) => {
            Some(Constant::Complex(a.apply(operator, x)?, b.apply(operator, x)?))
        }
        (Constant::Real(x), Divide, Constant::Complex(c, d)) => {
            complex_binary(operator, [x, Real::zero(x.format), c, d])
        }
        (Constant::Complex(a, b), _, Constant::Complex(c, d)) => complex_binary(operator, [a, b, c, d]),
        (address, Add, Constant::Integer(bytes)) | (Constant::Integer(bytes), Add, address) => {
            address.moved(bytes as i64)
        }
        (address, Subtract, Constant::Integer(bytes)) => address.moved((bytes as i64).wrapping_neg()),
        (Constant::Address(a, a_addend), Subtract, Constant::Address(b, b_addend)) if a == b => {
            Some(Constant::Integer(ty.as_integer()?.truncate(i128::from(a_addend) - i128::from(b_addend))))
        }
        _ => None,
    }
}

fn integer_binary(operator: BinaryOperator, left: u128, right: u128, ty: Integer) -> Option<u128> {
    let (a, b) = (ty.value_of(left), ty.value_of(right));
    let count = (right < u128::from(8 * ty.size())).then_some(right);
    Some(ty.truncate(match operator {
        BinaryOperator::Add => a.wrapping_add(b),
        BinaryOperator::Subtract => a.wrapping_sub(b),
        BinaryOperator::Multiply => a.wrapping_mul(b),
        BinaryOperator::Divide if ty.is_signed() => a.checked_div(b)?,
        BinaryOperator::Divide => left.checked_div(right)? as i128,
        BinaryOperator::Remainder if ty.is_signed() => a.checked_rem(b)?,
        BinaryOperator::Remainder => left.checked_rem(right)? as i128,
        BinaryOperator::And => a & b,
        BinaryOperator::Or => a | b,
        BinaryOperator::Xor => a ^ b,
        BinaryOperator::ShiftLeft => a << count?,
        BinaryOperator::ShiftRight if ty.is_signed() => a >> count?,
        BinaryOperator::ShiftRight => (left >> count?) as i128,
    }))
}

/// `(a + bi) operator (c + di)`.
fn complex_binary(operator: BinaryOperator, [a, b, c, d]: [Real; 4]) -> Option<Constant> {
    let [real, imaginary] = match operator {
        BinaryOperator::Multiply => complex::product([a, b], [c, d]),
        BinaryOperator::Divide => complex::quotient([a, b], [c, d]),
        _ => [a.apply(operator, c)?, b.apply(operator, d)?],
    };
    Some(Constant::Complex(real, imaginary))
}

fn compare(comparison: Comparison, left: Constant, right: Constant, ty: &Type) -> Option<Constant> {
    let order = match (left, right) {
        (Constant::Integer(a), Constant::Integer(b)) => {
            Some(match ty.as_integer().filter(|it| it.is_signed()) {
                Some(signed) => signed.value_of(a).cmp(&signed.value_of(b)),
                None => a.cmp(&b),
            })
        }
        (Constant::Real(a), Constant::Real(b)) => a.compare(b),
        (Constant::Complex(a, b), Constant::Complex(c, d)) => {
            a.compare(c).zip(b.compare(d)).map(|(x, y)| x.then(y))
        }
        (Constant::Address(a, a_addend), Constant::Address(b, b_addend)) if a == b => {
            Some(a_addend.cmp(&b_addend))
        }
        _ => return None,
    };
    Some(Constant::of_truth(match comparison {
        Comparison::Equal => order.is_some_and(Ordering::is_eq),
        Comparison::NotEqual => !order.is_some_and(Ordering::is_eq),
        Comparison::Less => order.is_some_and(Ordering::is_lt),
        Comparison::LessOrEqual => order.is_some_and(Ordering::is_le),
        Comparison::Greater => order.is_some_and(Ordering::is_gt),
        Comparison::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
    }))
}

fn call(builtin: Builtin, argument: Constant, ty: &Type) -> Option<Constant> {
    let unused = 128 - 8 * ty.as_integer().map_or(16, Integer::size) as u32;
    Some(match (builtin, argument) {
        (Builtin::ByteSwap, Constant::Integer(bits)) => Constant::Integer(bits.swap_bytes() >> unused),
        (Builtin::CountOnes, Constant::Integer(bits)) => Constant::Integer(bits.count_ones().into()),
        (Builtin::CountLeadingZeros, Constant::Integer(bits @ 1..)) => {
            Constant::Integer((bits.leading_zeros() - unused).into())
        }
        (Builtin::CountTrailingZeros, Constant::Integer(bits @ 1..)) => {
            Constant::Integer(bits.trailing_zeros().into())
        }
        (Builtin::SignBit, Constant::Real(real)) => Constant::of_truth(real.is_negative()),
        (Builtin::AbsoluteValue, Constant::Real(real)) => {
            Constant::Real(if real.is_negative() { real.negated() } else { real })
        }
        _ => return None,
    })
}

impl Sema<'_> {
    /// With `reads_const`, a `const` variable with a constant initializer counts as a constant, as in GNU C.
    pub(super) fn evaluate(&self, expression: &Expression, reads_const: bool) -> Option<Constant> {
        let value = |operand: &Expression| self.evaluate(operand, reads_const);
        let stride =
            |pointer: &Expression| self.unit.types.size_of(pointer.ty.pointee()?).map(|size| size as i64);
        match &expression.kind {
            ExpressionKind::Integer(_) | ExpressionKind::Float(_) => Constant::of_literal(expression),
            ExpressionKind::AddressOf(object) => self.address_of_constant(object, reads_const),
            ExpressionKind::Load(object) => match &object.kind {
                ExpressionKind::Variable(id) if reads_const => self.constants.get(id).cloned(),
                _ => None,
            },
            ExpressionKind::Offset { pointer, count, subtract } => {
                let bytes =
                    (self.evaluate_integer(count, reads_const)? as i64).wrapping_mul(stride(pointer)?);
                value(pointer)?.moved(if *subtract { bytes.wrapping_neg() } else { bytes })
            }
            ExpressionKind::Distance(left, right) => {
                let bytes = binary(BinaryOperator::Subtract, value(left)?, value(right)?, &Type::LONG)?;
                binary(BinaryOperator::Divide, bytes, Constant::Integer(stride(left)? as u128), &Type::LONG)
            }
            _ => operate(expression, &|operand| {
                value(operand).filter(|it| !(tests_truth(expression, operand) && self.may_be_null(it)))
            }),
        }
    }

    /// Only the link shows whether a weak symbol has a definition.
    fn may_be_null(&self, constant: &Constant) -> bool {
        let entity = match *constant {
            Constant::Address(StaticAddress::Function(id), _) => Static::Function(id),
            Constant::Address(StaticAddress::Variable(id), _) => Static::Variable(id),
            _ => return false,
        };
        self.unit.linkage_of(entity) == Linkage::Weak && !self.unit.defines(entity)
    }

    fn address_of_constant(&self, object: &Expression, reads_const: bool) -> Option<Constant> {
        let of = match &object.kind {
            ExpressionKind::Variable(id) => match &self.unit.variables[*id].storage {
                Storage::Static(storage) if !storage.is_thread_local => StaticAddress::Variable(*id),
                _ => return None,
            },
            ExpressionKind::Function(id) => StaticAddress::Function(*id),
            ExpressionKind::String(bytes) => StaticAddress::String(bytes.clone()),
            ExpressionKind::Dereference(pointer) => return self.evaluate(pointer, reads_const),
            ExpressionKind::Member { object, offset, .. } => {
                return self.address_of_constant(object, reads_const)?.moved(*offset as i64);
            }
            _ => return None,
        };
        Some(Constant::Address(of, 0))
    }

    pub(super) fn evaluate_integer(&self, expression: &Expression, reads_const: bool) -> Option<i128> {
        match self.evaluate(expression, reads_const)? {
            Constant::Integer(bits) => Some(expression.ty.as_integer()?.value_of(bits)),
            _ => None,
        }
    }

    pub(super) fn integer_constant(
        &mut self,
        expression: &syntax::Expression,
        subject: &str,
    ) -> Checked<i128> {
        let value = self.integer_value(expression, subject)?;
        match self.evaluate_integer(&value, true) {
            Some(value) => Ok(value),
            None => self.error("not-constant", expression.span, format!("{subject} must be a constant")),
        }
    }
}
