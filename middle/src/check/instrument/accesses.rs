//! Probes for loads, stores, copies and atomics.

use ferry_abi::check::{Declared, Probe};

use super::{Instrumenter, null};
use crate::ir::*;

impl Instrumenter<'_> {
    pub(super) fn plain(&mut self, plain: &Plain) {
        self.builder.span = plain.span;
        let operation = plain.operation.clone();
        let result = plain.result.map(Operand::from);
        let size = |this: &Self, value: &Operand| Operand::size(this.builder.type_of(value).size());
        let copy = |this: &mut Self| this.builder.push(Instruction::Plain(plain.clone()));
        match (&operation, &result) {
            (Operation::Load { access, .. }, Some(value))
                if access.is_implied && self.state.replaced_pointers.contains(value) =>
            {
                copy(self)
            }
            (Operation::Load { address, access }, Some(value)) => {
                let bytes = size(self, value);
                if access.is_implied || !self.usage.uses_result(plain) {
                    self.copy(&null(), address, bytes);
                } else {
                    if plain.result.is_some_and(|it| self.state.accumulating.contains(&it)) {
                        self.access(Probe::Accumulate, address, bytes.clone());
                    }
                    self.access(Probe::Read, address, bytes);
                }
                copy(self);
            }
            (Operation::Store { address, value, access }, _) => {
                // Every thread that runs a `simd` loop copies its variable out, and they do not race.
                let probe = if access.is_implied { Probe::AtomicWrite } else { Probe::Write };
                self.access(probe, address, size(self, value));
                copy(self);
            }
            (Operation::Copy { to, from, bytes, .. }, _) => {
                self.copy(to, from, bytes.clone());
                copy(self);
            }
            (Operation::Fill { to, bytes, .. }, _) => {
                self.access(Probe::Write, to, bytes.clone());
                copy(self);
            }
            (Operation::Atomic { address, operation, order }, _) => {
                let (writes, value) = match operation {
                    AtomicOp::Load => (None, result.as_ref()),
                    AtomicOp::Store(value) => (Some(Probe::AtomicWrite), Some(value)),
                    AtomicOp::Modify(_, value) | AtomicOp::CompareExchange { new: value, .. } => {
                        (Some(Probe::AtomicUpdate), Some(value))
                    }
                };
                let bytes = size(self, value.expect("an atomic load has a result"));
                if let Some(probe) = writes {
                    self.release(*order);
                    self.access(probe, address, bytes.clone());
                }
                let is_used = self.usage.uses_result(plain);
                let reads = writes.is_none() || is_used || result.is_some() && acquires(*order);
                copy(self);
                if reads {
                    self.access(Probe::AtomicRead, address, bytes);
                    self.acquire(*order);
                }
            }
            (Operation::Fence(order), _) => {
                self.acquire(*order);
                self.release(*order);
                copy(self);
            }
            (Operation::Call(call), _) => {
                self.before_library_call(call);
                copy(self);
                self.state.only_tries = call.callee_name().is_some_and(|it| it.starts_with("omp_test_"));
                self.after_library_call(call, result.as_ref());
                self.state.only_tries = false;
            }
            (Operation::Intrinsic(Intrinsic::Alloca, bytes), Some(block)) => {
                copy(self);
                self.declare_block(block, bytes[0].clone(), Declared::empty());
            }
            (Operation::Allocate(variable), _) => {
                self.allocate(*variable);
            }
            // A variable keeps its bytes for as long as its function or region runs.
            (Operation::Release(variable), _)
                if self.builder.locals.variables[*variable].size.fixed().is_some() =>
            {
                self.renew(*variable)
            }
            _ => copy(self),
        }
    }

    /// Whether an access through `address` can be a mistake, or bear on one.
    pub(super) fn is_watched_address(&self, address: &Operand) -> bool {
        self.usage.local_root(address).is_none_or(|variable| self.is_watched(variable))
    }

    pub(super) fn access(&mut self, probe: Probe, address: &Operand, bytes: Operand) {
        if !self.is_watched_address(address) {
            return;
        }
        let origin = match self.usage.root(address) {
            _ if !matches!(probe, Probe::Read | Probe::Write) => null(),
            Some(Symbol::Local(variable)) if !self.builder.locals.variables[variable].is_alias => {
                variable.into()
            }
            _ => null(),
        };
        self.probe(probe, address, bytes, origin);
    }

    fn copy(&mut self, to: &Operand, from: &Operand, bytes: Operand) {
        let [to, from] = [to, from].map(|it| if self.is_watched_address(it) { it.clone() } else { null() });
        if [&to, &from] != [&null(), &null()] {
            self.probe(Probe::Copy, to, bytes, from);
        }
    }

    fn release(&mut self, order: Order) {
        if !matches!(order, Order::Relaxed | Order::Acquire) {
            self.mark(Probe::ReleaseFlush);
        }
    }

    fn acquire(&mut self, order: Order) {
        if acquires(order) {
            self.mark(Probe::AcquireFlush);
        }
    }
}

/// For host code that is only to tell where it writes.
pub fn drop_read_probes(host: &mut Module<Lowered>) {
    let is_read = |it: &Instruction<Lowered>| {
        matches!(it.as_plain(), Some(Plain { operation: Operation::Call(call), .. })
            if matches!(call.as_probe(), Some((Probe::Read, _))))
    };
    for block in host.functions.values_mut().flat_map(|function| &mut function.body.blocks) {
        block.instructions.retain(|it| !is_read(it));
    }
}

fn acquires(order: Order) -> bool {
    !matches!(order, Order::Relaxed | Order::Release)
}
