//! Accesses to `_Atomic` objects, which are sequentially consistent (C11 6.2.6.1, 6.5.16.2).

use ferry_frontend::ast::{BinaryOperator, Type, TypeKind, Update};

use super::Lowerer;
use super::expression::Value;
use super::place::Place;
use super::types::is_bool;
use crate::ir::*;

impl Lowerer<'_> {
    /// The scalar as which an object is accessed atomically, or `None` for an ordinary access.
    pub(super) fn atomic_type(&mut self, place: &Place, ty: &Type) -> Option<Scalar> {
        if !ty.qualifiers.is_atomic {
            return None;
        }
        match self.scalar_type(ty) {
            None => self.refuse("`_Atomic` structures, unions and complex numbers"),
            Some(scalar) if scalar.size() > 8 => self.refuse("`_Atomic` objects of more than eight bytes"),
            Some(scalar) if place.bits.is_some() || place.align < scalar.size() => {
                self.refuse("`_Atomic` bit-fields and packed members");
            }
            Some(scalar) => return Some(scalar),
        }
        None
    }

    pub(super) fn atomic_load(&mut self, place: &Place, ty: Scalar) -> Operand {
        self.builder.value(ty, atomic(place, AtomicOp::Load))
    }

    pub(super) fn atomic_store(&mut self, place: &Place, value: Operand) {
        self.builder.effect(atomic(place, AtomicOp::Store(value)));
    }

    pub(super) fn atomic_update(
        &mut self,
        place: &Place,
        ty: Scalar,
        update: &Update,
        operand: Value,
    ) -> Operand {
        let (old, new) = match single_operation(update) {
            Some((modify, op)) => {
                let amount = self.builder.resize(operand.into_scalar(), ty, false);
                let old = self.builder.value(ty, atomic(place, AtomicOp::Modify(modify, amount.clone())));
                (old.clone(), self.builder.binary(op, old, amount))
            }
            None => self.exchange_until_unchanged(place, ty, update, operand),
        };
        if update.yields_old_value { old } else { new }
    }

    /// Returns the old value and the new. It compares bits, since a NaN equals nothing.
    fn exchange_until_unchanged(
        &mut self,
        place: &Place,
        ty: Scalar,
        update: &Update,
        operand: Value,
    ) -> (Operand, Operand) {
        let word = if ty.is_float() { Scalar::integer_of_size(ty.size()).unwrap_or(ty) } else { ty };
        let retry = self.builder.new_block();
        self.builder.fall_into(retry);
        let expected = self.atomic_load(place, word);
        let old = self.builder.cast(Cast::Reinterpret, &expected, ty);
        let new = self.updated(update, Value::Scalar(old.clone()), operand).into_scalar();
        let new_word = self.builder.cast(Cast::Reinterpret, &new, word);
        let exchange = AtomicOp::CompareExchange { expected: expected.clone(), new: new_word };
        let found = self.builder.value(word, atomic(place, exchange));
        let succeeded = self.builder.compare(Predicate::Equal, found, expected);
        self.builder.continue_if(succeeded, retry);
        (old, new)
    }
}

fn atomic(place: &Place, operation: AtomicOp) -> Operation {
    Operation::Atomic { address: place.address.clone(), operation, order: Order::SequentiallyConsistent }
}

/// The operation that does the whole update, where the result's low bits depend on low bits alone.
fn single_operation(update: &Update) -> Option<(Modify, BinaryOp)> {
    let is_integer = |ty: &Type| matches!(ty.kind, TypeKind::Integer(_)) && !is_bool(ty);
    let operation = match update.operator {
        BinaryOperator::Add => (Modify::Add, BinaryOp::Add),
        BinaryOperator::Subtract => (Modify::Subtract, BinaryOp::Subtract),
        BinaryOperator::And => (Modify::And, BinaryOp::And),
        BinaryOperator::Or => (Modify::Or, BinaryOp::Or),
        BinaryOperator::Xor => (Modify::Xor, BinaryOp::Xor),
        _ => return None,
    };
    (is_integer(&update.target.ty) && is_integer(&update.computation)).then_some(operation)
}
