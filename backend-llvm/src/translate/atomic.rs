//! Atomic operations and fences.

use ferry_middle::ir::{AtomicOp, BinaryOp, Modify, Order, Scalar};
use inkwell::values::PointerValue;
use inkwell::{AtomicOrdering, AtomicRMWBinOp, IntPredicate};

use super::{Body, Value};
use crate::{Result, raw};

fn ordering(order: Order) -> AtomicOrdering {
    match order {
        Order::Relaxed => AtomicOrdering::Monotonic,
        Order::Acquire => AtomicOrdering::Acquire,
        Order::Release => AtomicOrdering::Release,
        Order::AcquireRelease => AtomicOrdering::AcquireRelease,
        Order::SequentiallyConsistent => AtomicOrdering::SequentiallyConsistent,
    }
}

/// The part of `order` that a read can have.
fn of_read(order: Order) -> Order {
    match order {
        Order::Release => Order::Relaxed,
        Order::AcquireRelease => Order::Acquire,
        _ => order,
    }
}

/// The part of `order` that a write can have.
fn of_write(order: Order) -> Order {
    match order {
        Order::Acquire => Order::Relaxed,
        Order::AcquireRelease => Order::Release,
        _ => order,
    }
}

impl<'ctx> Body<'_, 'ctx> {
    pub fn fence(&self, order: Order) -> Result<()> {
        if order != Order::Relaxed {
            self.builder.build_fence(ordering(order), false, "")?;
            self.scope_latest();
        }
        Ok(())
    }

    fn scope_latest(&self) {
        raw::set_atomic_scope(self.unit.context, self.latest(), self.unit.dialect.atomic_scope);
    }

    pub fn atomic(
        &mut self,
        address: PointerValue<'ctx>,
        ty: Scalar,
        operation: &AtomicOp,
        order: Order,
    ) -> Result<Option<Value<'ctx>>> {
        // LLVM's atomics take only types that fill their bytes.
        let carrier = if ty == Scalar::F80 { Scalar::I128 } else { ty };
        let old = match operation {
            AtomicOp::Load => self.atomic_load(address, carrier, order)?,
            AtomicOp::Store(value) => {
                let value = self.value(value)?;
                self.store(carrier, address, self.reinterpret(value, carrier)?)?;
                self.latest().set_atomic_ordering(ordering(of_write(order)))?;
                self.scope_latest();
                return Ok(None);
            }
            AtomicOp::Modify(modify, value) => {
                let value = self.value(value)?;
                if carrier == ty {
                    self.atomic_modify(address, *modify, value, order)?
                } else {
                    self.modify_extended_float(address, *modify, value, order)?
                }
            }
            AtomicOp::CompareExchange { expected, new } => {
                let (expected, new) = (self.value(expected)?, self.value(new)?);
                self.compare_exchange(address, expected, new, order)?.0
            }
        };
        self.reinterpret(old, ty).map(Some)
    }

    /// What `operation` does when no other thread can reach `address`.
    pub fn unshared_atomic(
        &mut self,
        address: PointerValue<'ctx>,
        ty: Scalar,
        operation: &AtomicOp,
    ) -> Result<Option<Value<'ctx>>> {
        if let AtomicOp::Store(value) = operation {
            let value = self.value(value)?;
            return self.store(ty, address, value).map(|()| None);
        }
        let old = self.load(ty, address)?;
        let new = match operation {
            AtomicOp::Load | AtomicOp::Store(_) => return Ok(Some(old)),
            AtomicOp::Modify(modify, value) => {
                let value = self.value(value)?;
                self.modified(*modify, old, value)?
            }
            AtomicOp::CompareExchange { expected, new } => {
                let (expected, new) = (self.value(expected)?, self.value(new)?);
                let bits = Scalar::integer_of_size(ty.size()).unwrap_or(ty);
                let [found, expected] = [self.reinterpret(old, bits)?, self.reinterpret(expected, bits)?];
                let (found, expected) = (found.into_int_value(), expected.into_int_value());
                let is_equal = self.builder.build_int_compare(IntPredicate::EQ, found, expected, "")?;
                self.builder.build_select(is_equal, new, old, "")?
            }
        };
        self.store(ty, address, new)?;
        Ok(Some(old))
    }

    fn modified(&self, modify: Modify, old: Value<'ctx>, value: Value<'ctx>) -> Result<Value<'ctx>> {
        match modify {
            Modify::Exchange => Ok(value),
            Modify::Add => self.binary(BinaryOp::Add, old, value),
            Modify::Subtract => self.binary(BinaryOp::Subtract, old, value),
            Modify::And => self.binary(BinaryOp::And, old, value),
            Modify::Or => self.binary(BinaryOp::Or, old, value),
            Modify::Xor => self.binary(BinaryOp::Xor, old, value),
            Modify::SignedMin => self.overloaded("llvm.smin", &[old, value]),
            Modify::SignedMax => self.overloaded("llvm.smax", &[old, value]),
            Modify::UnsignedMin => self.overloaded("llvm.umin", &[old, value]),
            Modify::UnsignedMax => self.overloaded("llvm.umax", &[old, value]),
        }
    }

    fn atomic_load(&self, address: PointerValue<'ctx>, ty: Scalar, order: Order) -> Result<Value<'ctx>> {
        let value = self.load(ty, address)?;
        self.latest().set_atomic_ordering(ordering(of_read(order)))?;
        self.scope_latest();
        Ok(value)
    }

    fn atomic_modify(
        &self,
        address: PointerValue<'ctx>,
        modify: Modify,
        value: Value<'ctx>,
        order: Order,
    ) -> Result<Value<'ctx>> {
        let (operation, value) = match (modify, value) {
            (Modify::Add, Value::FloatValue(_)) => (AtomicRMWBinOp::FAdd, value),
            // GPUs add floats in one instruction, but subtract them in a loop.
            (Modify::Subtract, Value::FloatValue(float)) => {
                (AtomicRMWBinOp::FAdd, self.builder.build_float_neg(float, "")?.into())
            }
            (Modify::Exchange, _) => (AtomicRMWBinOp::Xchg, value),
            (Modify::Add, _) => (AtomicRMWBinOp::Add, value),
            (Modify::Subtract, _) => (AtomicRMWBinOp::Sub, value),
            (Modify::And, _) => (AtomicRMWBinOp::And, value),
            (Modify::Or, _) => (AtomicRMWBinOp::Or, value),
            (Modify::Xor, _) => (AtomicRMWBinOp::Xor, value),
            (Modify::SignedMin, _) => (AtomicRMWBinOp::Min, value),
            (Modify::SignedMax, _) => (AtomicRMWBinOp::Max, value),
            (Modify::UnsignedMin, _) => (AtomicRMWBinOp::UMin, value),
            (Modify::UnsignedMax, _) => (AtomicRMWBinOp::UMax, value),
        };
        let old = raw::atomic_modify(&self.builder, operation, address, value, ordering(order));
        self.scope_latest();
        Ok(old)
    }

    /// Yields the old value, and whether it was replaced.
    fn compare_exchange(
        &self,
        address: PointerValue<'ctx>,
        expected: Value<'ctx>,
        new: Value<'ctx>,
        order: Order,
    ) -> Result<(Value<'ctx>, Value<'ctx>)> {
        let pair =
            self.builder.build_cmpxchg(address, expected, new, ordering(order), ordering(of_read(order)))?;
        self.scope_latest();
        Ok((self.builder.build_extract_value(pair, 0, "")?, self.builder.build_extract_value(pair, 1, "")?))
    }

    /// Swaps all sixteen bytes of an `F80` in a loop, and yields the old ones.
    fn modify_extended_float(
        &self,
        address: PointerValue<'ctx>,
        modify: Modify,
        value: Value<'ctx>,
        order: Order,
    ) -> Result<Value<'ctx>> {
        let (after, again) = (self.new_block(), self.new_block());
        self.builder.build_unconditional_branch(again)?;
        self.builder.position_at_end(again);
        let old = self.atomic_load(address, Scalar::I128, Order::Relaxed)?;
        let new = self.modified(modify, self.reinterpret(old, Scalar::F80)?, value)?;
        let (_, is_done) =
            self.compare_exchange(address, old, self.reinterpret(new, Scalar::I128)?, order)?;
        self.builder.build_conditional_branch(is_done.into_int_value(), after, again)?;
        self.builder.position_at_end(after);
        Ok(old)
    }
}
