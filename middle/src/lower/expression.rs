//! Expressions, for their values or as conditions.

use ferry_frontend::ast::{self, Expression, ExpressionKind, Type, TypeKind, UnaryOperator, Update};

use super::Lowerer;
use super::flow::ScopeKind;
use super::place::Place;
use super::types::pointee;
use crate::expand::half;
use crate::ir::*;

#[derive(Clone)]
pub(super) enum Value {
    Void,
    Scalar(Operand),
    /// The real and imaginary parts.
    Complex([Operand; 2]),
    /// A record, still in the object that it was read from. It must be copied before the next
    /// sequence point.
    Aggregate(Place),
}

impl Value {
    pub fn into_scalar(self) -> Operand {
        let Self::Scalar(operand) = self else { unreachable!("the tree has a scalar here") };
        operand
    }
}

impl Lowerer<'_> {
    /// The value of an expression of integer, real or pointer type.
    pub(super) fn scalar(&mut self, expression: &Expression) -> Operand {
        self.value(expression).into_scalar()
    }

    pub(super) fn discard(&mut self, expression: &Expression) {
        self.at(expression.span, |this| match this.value(expression) {
            Value::Aggregate(place) if place.is_volatile => {
                this.copy_to_temporary(&expression.ty, Value::Aggregate(place));
            }
            _ => {}
        });
    }

    pub(super) fn value(&mut self, expression: &Expression) -> Value {
        self.at(expression.span, |this| this.evaluate(expression))
    }

    fn evaluate(&mut self, expression: &Expression) -> Value {
        let ty = &expression.ty;
        match &expression.kind {
            ExpressionKind::Variable(_)
            | ExpressionKind::Function(_)
            | ExpressionKind::String(_)
            | ExpressionKind::Dereference(_)
            | ExpressionKind::Member { .. }
            | ExpressionKind::CompoundLiteral(..) => self.load(expression),
            ExpressionKind::Load(lvalue) => self.load(lvalue),
            ExpressionKind::AddressOf(lvalue) => Value::Scalar(self.address(lvalue)),
            ExpressionKind::Float(bits) if ty.is_half() => {
                Value::Scalar(Operand::Constant(Constant::new(Scalar::F32, *bits)))
            }
            ExpressionKind::Integer(bits) | ExpressionKind::Float(bits) => {
                Value::Scalar(Operand::Constant(Constant::new(self.expect_scalar(ty), *bits)))
            }
            ExpressionKind::Convert(operand) if ty.kind == TypeKind::Void => {
                self.discard(operand);
                Value::Void
            }
            ExpressionKind::Convert(operand) if ty.is_half() && operand.ty.is_half() => {
                let value = self.scalar(operand);
                Value::Scalar(half::round(&mut self.builder, value))
            }
            ExpressionKind::Convert(operand) => {
                let value = self.value(operand);
                self.convert(value, &operand.ty, ty)
            }
            ExpressionKind::SizeOf(measured) => Value::Scalar(self.size_value(measured)),
            ExpressionKind::Complex(real, imaginary) => {
                Value::Complex([self.scalar(real), self.scalar(imaginary)])
            }
            ExpressionKind::Compare(..)
            | ExpressionKind::Unary(UnaryOperator::Not, _)
            | ExpressionKind::And(..)
            | ExpressionKind::Or(..) => {
                let holds = self.condition(expression);
                Value::Scalar(self.builder.cast(Cast::ZeroExtend, holds, self.expect_scalar(ty)))
            }
            ExpressionKind::Unary(UnaryOperator::Negate, operand) => {
                let value = self.value(operand);
                self.negate(value, ty)
            }
            ExpressionKind::Unary(UnaryOperator::Complement, operand) => {
                let value = self.value(operand);
                self.complement(value)
            }
            ExpressionKind::Binary(operator, left, right) => {
                let (left, right) = (self.operand(left), self.operand(right));
                self.binary(*operator, ty, left, right)
            }
            ExpressionKind::Offset { pointer, count, subtract } => {
                let (base, count) = (self.scalar(pointer), self.scalar(count));
                Value::Scalar(self.advance(base, pointee(&pointer.ty), count, *subtract))
            }
            ExpressionKind::Distance(end, start) => {
                let element = pointee(&end.ty);
                let (end, start) = (self.scalar(end), self.scalar(start));
                Value::Scalar(self.distance(end, start, element))
            }
            ExpressionKind::Conditional { condition, then, otherwise } => {
                self.conditional(condition, [then, otherwise], ty)
            }
            ExpressionKind::Comma(first, second) => {
                self.discard(first);
                self.value(second)
            }
            ExpressionKind::Assign { target, value } => self.assign(target, value),
            ExpressionKind::Update(update) => self.update(update),
            ExpressionKind::Call { callee, arguments } => self.call(callee, arguments, ty),
            ExpressionKind::Builtin(builtin, arguments) => self.builtin(*builtin, arguments, ty),
            ExpressionKind::Block { statements, value } => self.block_value(statements, value.as_deref()),
        }
    }

    /// An operand of an arithmetic operator. A real one stays real beside a complex one (C11 6.3.1.8),
    /// though the tree converts it.
    fn operand(&mut self, expression: &Expression) -> Value {
        let is_real = matches!(&expression.kind, ExpressionKind::Convert(from) if from.ty.is_real());
        match self.value(expression) {
            Value::Complex([real, _]) if is_real => Value::Scalar(real),
            value => value,
        }
    }

    fn load(&mut self, lvalue: &Expression) -> Value {
        let place = self.place(lvalue);
        match self.atomic_type(&place, &lvalue.ty) {
            Some(scalar) => Value::Scalar(self.atomic_load(&place, scalar)),
            None => self.read(&place, &lvalue.ty),
        }
    }

    fn assign(&mut self, target: &Expression, value: &Expression) -> Value {
        let value = self.value(value);
        let place = self.place(target);
        if self.atomic_type(&place, &target.ty).is_some() {
            self.atomic_store(&place, value.clone().into_scalar());
            return value;
        }
        self.store(place, &target.ty, value)
    }

    /// Returns the value that the object has afterwards (C11 6.5.16).
    fn store(&mut self, place: Place, ty: &Type, value: Value) -> Value {
        self.write(&place, ty, value.clone());
        match (value, place.bits) {
            (Value::Scalar(value), Some(bits)) => Value::Scalar(self.fit_bit_field(value, bits, ty)),
            (Value::Scalar(value), None) if ty.is_half() => {
                Value::Scalar(half::round(&mut self.builder, value))
            }
            (Value::Aggregate(_), _) => Value::Aggregate(Place { is_volatile: false, ..place }),
            (value, _) => value,
        }
    }

    /// The operand comes first: no call in it may fall between the read and the write (C11 6.5.16.2).
    fn update(&mut self, update: &Update) -> Value {
        let ty = &update.target.ty;
        let operand = self.operand(&update.operand);
        let place = self.place(&update.target);
        if let Some(scalar) = self.atomic_type(&place, ty) {
            return Value::Scalar(self.atomic_update(&place, scalar, update, operand));
        }
        let old = self.read(&place, ty);
        let new = self.updated(update, old.clone(), operand);
        let new = self.store(place, ty, new);
        if update.yields_old_value { old } else { new }
    }

    /// The value that `update` stores in a target that held `old`.
    pub(super) fn updated(&mut self, update: &Update, old: Value, operand: Value) -> Value {
        let ty = &update.target.ty;
        if let TypeKind::Pointer(element) = &ty.kind {
            let subtract = update.operator == ast::BinaryOperator::Subtract;
            return Value::Scalar(self.advance(old.into_scalar(), element, operand.into_scalar(), subtract));
        }
        let old = self.convert(old, ty, &update.computation);
        let new = self.binary(update.operator, &update.computation, old, operand);
        self.convert(new, &update.computation, ty)
    }

    fn conditional(&mut self, condition: &Expression, arms: [&Expression; 2], ty: &Type) -> Value {
        if ty.kind == TypeKind::Void {
            self.either(condition, arms, Self::discard);
            return Value::Void;
        }
        let ty = if ty.is_half() { &ast::Float::Float.into() } else { ty };
        let result = self.temporary(ty);
        self.either(condition, arms, |this, arm| {
            let value = this.value(arm);
            this.write(&result, ty, value);
        });
        self.read(&result, ty)
    }

    fn block_value(&mut self, statements: &[ast::Statement], last: Option<&Expression>) -> Value {
        self.scoped(ScopeKind::Expression, |this| {
            statements.iter().for_each(|statement| this.statement(statement));
            let Some(last) = last else { return Value::Void };
            match this.value(last) {
                record @ Value::Aggregate(_) => Value::Aggregate(this.copy_to_temporary(&last.ty, record)),
                value => value,
            }
        })
    }

    /// Whether a scalar expression differs from zero, as a `Bool`.
    pub(super) fn condition(&mut self, expression: &Expression) -> Operand {
        self.at(expression.span, |this| match &expression.kind {
            ExpressionKind::Compare(comparison, left, right) => {
                let operands = (this.value(left), this.value(right));
                this.compare(*comparison, &left.ty, operands.0, operands.1)
            }
            ExpressionKind::Unary(UnaryOperator::Not, operand) => {
                let holds = this.condition(operand);
                this.builder.binary(BinaryOp::Xor, holds, Operand::bool(true))
            }
            ExpressionKind::And(..) | ExpressionKind::Or(..) => {
                let result = this.builder.variable(Variable::of(Scalar::I32));
                this.either(expression, [1, 0], |this, truth| {
                    this.builder.store(result, Operand::i32(truth))
                });
                let truth = this.builder.read(result);
                this.builder.is_nonzero(truth)
            }
            _ => {
                let value = this.value(expression);
                this.is_nonzero(value)
            }
        })
    }

    /// Goes on in a new block if `condition` holds, and otherwise jumps.
    pub(super) fn require(&mut self, condition: &Expression, otherwise: BlockId) {
        let then = self.builder.new_block();
        self.branch(condition, then, otherwise, then);
    }

    /// Ends the current block with a branch on `condition`, and goes on in `next`.
    fn branch(&mut self, condition: &Expression, then: BlockId, otherwise: BlockId, next: BlockId) {
        match &condition.kind {
            ExpressionKind::Unary(UnaryOperator::Not, operand) => self.branch(operand, otherwise, then, next),
            ExpressionKind::And(left, right) => {
                self.require(left, otherwise);
                self.branch(right, then, otherwise, next);
            }
            ExpressionKind::Or(left, right) => {
                let undecided = self.builder.new_block();
                self.branch(left, then, undecided, undecided);
                self.branch(right, then, otherwise, next);
            }
            _ => self.at(condition.span, |this| {
                let condition = this.condition(condition);
                this.builder.terminate(Terminator::Branch { condition, then, otherwise }, next);
            }),
        }
    }
}
