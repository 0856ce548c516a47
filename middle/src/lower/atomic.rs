//! Accesses to `_Atomic` objects, which are sequentially consistent (C11 6.2.6.1, 6.5.16.2), and the
//! atomic builtins.

use ferry_frontend::ast::{AtomicBuiltin, AtomicUpdate, BinaryOperator, MemoryOrder, Type, TypeKind, Update};

use super::Lowerer;
use super::expression::Value;
use super::place::Place;
use super::types::is_bool;
use crate::expand::combine::Attempt;
use crate::ir::*;

impl Lowerer<'_> {
    /// The scalar as which an object is accessed atomically, or `None` for an ordinary access.
    pub(super) fn atomic_type(&mut self, place: &Place, ty: &Type) -> Option<Scalar> {
        if !ty.qualifiers.is_atomic {
            return None;
        }
        match self.scalar_type(ty) {
            None if ty.is_half() => self.refuse("`_Atomic _Float16`"),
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
            None => {
                let (address, order) = (place.address.clone(), Order::SequentiallyConsistent);
                let (attempt, old) = Attempt::begin(&mut self.builder, address, ty, order);
                let new = self.updated(update, Value::Scalar(old.clone()), operand).into_scalar();
                attempt.commit(&mut self.builder, new.clone());
                (old, new)
            }
        };
        if update.yields_old_value { old } else { new }
    }

    /// `ty` is the result's.
    pub(super) fn atomic_builtin(
        &mut self,
        builtin: AtomicBuiltin,
        order: MemoryOrder,
        operands: &[Operand],
        ty: &Type,
    ) -> Value {
        let (order, result, builder) = (lowered_order(order), self.scalar_type(ty), &mut self.builder);
        let on_object = |operation| Operation::Atomic { address: operands[0].clone(), operation, order };
        let operation = match builtin {
            AtomicBuiltin::Fence => Operation::Fence(order),
            AtomicBuiltin::Load => on_object(AtomicOp::Load),
            AtomicBuiltin::Store => on_object(AtomicOp::Store(operands[1].clone())),
            AtomicBuiltin::Exchange => on_object(AtomicOp::Modify(Modify::Exchange, operands[1].clone())),
            AtomicBuiltin::CompareExchange => {
                return Value::Scalar(compare_exchange(builder, operands, order));
            }
            AtomicBuiltin::Update { update, yields_old_value } => {
                let ty = result.expect("an update yields a scalar");
                let (old, new) = fetch_and_update(builder, update, operands, ty, order);
                return Value::Scalar(if yields_old_value { old } else { new });
            }
        };
        match result {
            Some(ty) => Value::Scalar(builder.value(ty, operation)),
            None => {
                builder.effect(operation);
                Value::Void
            }
        }
    }
}

pub(super) fn lowered_order(order: MemoryOrder) -> Order {
    match order {
        MemoryOrder::Relaxed => Order::Relaxed,
        MemoryOrder::Acquire => Order::Acquire,
        MemoryOrder::Release => Order::Release,
        MemoryOrder::AcquireRelease => Order::AcquireRelease,
        MemoryOrder::SequentiallyConsistent => Order::SequentiallyConsistent,
    }
}

/// Gives a `_Bool`. It compares bits, and writes the expected value only when it fails (C11 7.17.7.4).
fn compare_exchange(builder: &mut Builder<Construct>, operands: &[Operand], order: Order) -> Operand {
    let [address, expectation, new] = operands else { unreachable!("the tree has three operands here") };
    let ty = builder.type_of(new);
    let word = if ty.is_float() { Scalar::integer_of_size(ty.size()).unwrap_or(ty) } else { ty };
    let expected = builder.load(ty, expectation);
    let [expected, new] = [&expected, new].map(|value| builder.cast(Cast::Reinterpret, value, word));
    let operation = AtomicOp::CompareExchange { expected: expected.clone(), new };
    let found = builder.value(word, Operation::Atomic { address: address.clone(), operation, order });
    let succeeded = builder.compare(Predicate::Equal, &found, expected);
    let failed = builder.is_zero(&succeeded);
    builder.when(failed, |builder| {
        let found = builder.cast(Cast::Reinterpret, found, ty);
        builder.store(expectation, found);
    });
    builder.cast(Cast::ZeroExtend, succeeded, Scalar::I8)
}

/// Returns the old value and the new.
fn fetch_and_update(
    builder: &mut Builder<Construct>,
    update: AtomicUpdate,
    operands: &[Operand],
    ty: Scalar,
    order: Order,
) -> (Operand, Operand) {
    let (address, amount) = (operands[0].clone(), &operands[1]);
    let (modify, op) = match update {
        AtomicUpdate::Add => (Modify::Add, BinaryOp::Add),
        AtomicUpdate::Subtract => (Modify::Subtract, BinaryOp::Subtract),
        AtomicUpdate::And | AtomicUpdate::Nand => (Modify::And, BinaryOp::And),
        AtomicUpdate::Or => (Modify::Or, BinaryOp::Or),
        AtomicUpdate::Xor => (Modify::Xor, BinaryOp::Xor),
    };
    if ty != Scalar::Pointer && update != AtomicUpdate::Nand {
        let operation = AtomicOp::Modify(modify, amount.clone());
        let old = builder.value(ty, Operation::Atomic { address, operation, order });
        return (old.clone(), builder.binary(op, old, amount));
    }
    let (attempt, old) = Attempt::begin(builder, address, ty, order);
    let new = if ty == Scalar::Pointer {
        let bytes = builder.binary(op, Operand::i64(0), amount);
        builder.offset(&old, bytes, 1)
    } else {
        let both = builder.binary(op, &old, amount);
        builder.binary(BinaryOp::Xor, both, Operand::Constant(Constant::new(ty, u128::MAX)))
    };
    attempt.commit(builder, new.clone());
    (old, new)
}

fn atomic(place: &Place, operation: AtomicOp) -> Operation {
    Operation::Atomic { address: place.address.clone(), operation, order: Order::SequentiallyConsistent }
}

/// The operation that does the whole update, where the result's low bits depend on low bits alone.
fn single_operation(update: &Update) -> Option<(Modify, BinaryOp)> {
    let operation = modification(update.operator)?;
    (is_integer(&update.target.ty) && is_integer(&update.computation)).then_some(operation)
}

/// An operator that one atomic instruction can apply, as that instruction and as plain arithmetic.
pub(super) fn modification(operator: BinaryOperator) -> Option<(Modify, BinaryOp)> {
    Some(match operator {
        BinaryOperator::Add => (Modify::Add, BinaryOp::Add),
        BinaryOperator::Subtract => (Modify::Subtract, BinaryOp::Subtract),
        BinaryOperator::And => (Modify::And, BinaryOp::And),
        BinaryOperator::Or => (Modify::Or, BinaryOp::Or),
        BinaryOperator::Xor => (Modify::Xor, BinaryOp::Xor),
        _ => return None,
    })
}

/// Not `_Bool`, whose value depends on all bits of a result.
pub(super) fn is_integer(ty: &Type) -> bool {
    matches!(ty.kind, TypeKind::Integer(_)) && !is_bool(ty)
}
