//! The functions that `library.c` declares and does not define.

use std::mem::offset_of;

use ferry_abi::manifest::{CONTROLS, Controls};

use super::Specialiser;
use super::tasks::TaskField;
use crate::expand::emit::Emit;
use crate::ir::*;

impl Specialiser<'_, '_> {
    /// The field of the device's [`Controls`] at an offset. `None` in an entry that is compiled for the usual ones.
    pub(super) fn control(&mut self, offset: usize) -> Option<Operand> {
        self.job.kernel.is_adjustable.then(|| {
            let controls = self.on_device(Operand::Global(CONTROLS.into()));
            let address = self.builder().field(controls, offset as u64);
            self.builder().load(Scalar::I32, address)
        })
    }

    fn initial_chunk(&mut self) -> Operand {
        self.control(offset_of!(Controls, chunk)).unwrap_or(Operand::i32(Controls::USUAL.chunk))
    }

    /// That of `schedule(runtime)`, as in [`Controls::chunk`]. `None` if it can only be the usual one.
    pub(super) fn runtime_chunk(&mut self) -> Option<Operand> {
        if !self.job.survey.uses_schedule {
            return self.control(offset_of!(Controls, chunk));
        }
        let (kind, own) = (self.task_setting(TaskField::Schedule)?, self.task_setting(TaskField::Chunk)?);
        let (is_unset, initial) = (self.builder().is_zero(kind), self.initial_chunk());
        Some(self.builder().select(is_unset, initial, own))
    }

    /// `name` lacks its prefix.
    pub(super) fn builtin(&mut self, name: &str, arguments: &[Operand]) -> Option<Operand> {
        let atomic = |address: &Operand, operation, order| Operation::Atomic {
            address: address.clone(),
            operation,
            order,
        };
        let value = match (name, arguments) {
            ("level" | "exact_level", []) => Operand::i32(self.context.level.into()),
            ("thread", []) => self.outermost_worker().index,
            ("threads", []) => self.outermost_worker().count,
            ("team", []) => self.builder().query(Intrinsic::TeamIndex),
            ("teams", []) => self.builder().query(Intrinsic::TeamCount),
            ("team_size", []) => self.team_size(),
            ("next_threads", []) => self.next_threads(),
            ("cancellation", []) => {
                self.control(offset_of!(Controls, cancellation)).unwrap_or(Operand::i32(0))
            }
            ("max_task_priority", []) => {
                self.control(offset_of!(Controls, max_task_priority)).unwrap_or(Operand::i32(0))
            }
            ("chunk", []) => self.initial_chunk(),
            ("task_schedule", []) => self.task_field(TaskField::Schedule)?,
            ("task_chunk", []) => self.task_field(TaskField::Chunk)?,
            ("task_kind", []) => self.task_field(TaskField::Kind)?,
            ("is_serial", []) => self.task_setting(TaskField::IsSerial).unwrap_or(Operand::i32(0)),
            ("task_identity", []) => self.task_field(TaskField::Identity)?,
            ("task_threads", []) => self.task_field(TaskField::Threads)?,
            ("task_is_serial", []) => self.task_field(TaskField::IsSerial)?,
            ("acquire", [lock]) => {
                let exchange = AtomicOp::CompareExchange { expected: Operand::i32(0), new: Operand::i32(1) };
                self.builder().value(Scalar::I32, atomic(lock, exchange, Order::Acquire))
            }
            ("release", [lock]) => {
                self.builder().effect(atomic(lock, AtomicOp::Store(Operand::i32(0)), Order::Release));
                return None;
            }
            ("load_acquire", [word]) => {
                self.builder().value(Scalar::I64, atomic(word, AtomicOp::Load, Order::Acquire))
            }
            ("store_release", [word, value]) => {
                self.builder().effect(atomic(word, AtomicOp::Store(value.clone()), Order::Release));
                return None;
            }
            _ => {
                self.undefined(&format!("__ferry_{name}"));
                return None;
            }
        };
        Some(value)
    }
}
