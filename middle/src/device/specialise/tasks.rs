//! Tasks on the device, where the thread that meets one runs it at once.
//!
//! A task is still an owner of its own: of nestable locks (OpenMP 5.2, 18.9), and of the control variables
//! that it sets (2.1).
//!
//! ```c
//! omp_set_num_threads(3);
//! #pragma omp task
//! omp_set_num_threads(2);   // ends with the task
//! omp_get_max_threads();    // 3
//! ```
//!
//! So in a kernel that uses such routines each task, implicit ones included, has a record on the stack, and
//! every function takes the address of the current task's record as its last parameter.

use std::mem::offset_of;
use std::sync::Arc;

use ferry_abi::manifest::Controls;

use super::Specialiser;
use crate::expand::emit::Emit;
use crate::expand::iterations::unsigned_min;
use crate::ir::*;

const RECORD_BYTES: u64 = 24;
/// The offset of the eight bytes that a new task inherits.
const SETTINGS: u64 = 8;

/// Each starts at zero. Its discriminant is its offset.
#[derive(Clone, Copy)]
pub(super) enum TaskField {
    /// An `I64`, which the library fills in when the task first uses a nestable lock.
    Identity = 0,
    /// An `I16`: what `omp_set_num_threads` asked for.
    Threads = 8,
    /// An `I8`: whether `omp_set_max_active_levels` has ruled out teams of several threads.
    IsSerial = 10,
    /// An `I8` and an `I32`: what `omp_set_schedule` asked for.
    Schedule = 11,
    Chunk = 12,
    /// An `I32`: whether the innermost taskgroup is cancelled.
    IsCancelled = 16,
    /// An `I32`: 1 in an explicit task, and 2 in a final one.
    Kind = 20,
}

/// The signature of a function that also takes the current task.
pub(super) fn with_task_parameter(signature: &Signature) -> Arc<Signature> {
    let mut extended = signature.clone();
    extended.parameters.push(Passed::Scalar(Scalar::Pointer, Extension::None));
    extended.into()
}

impl<'a> Specialiser<'a, '_> {
    pub(super) fn task(&mut self, task: &Task, body: &'a Graph<Construct>) {
        let mut copies = Vec::new();
        for (copy, original) in &task.copies {
            let (copy, address, bytes) = (
                self.rewriter.variable(*copy),
                self.operand(&original.address),
                self.operand(&original.bytes),
            );
            let builder = self.builder();
            let template = builder.locals.variables[copy].clone();
            if let Size::Dynamic(size) = template.size {
                builder.store(size, bytes);
                builder.effect(Operation::Allocate(copy));
            }
            builder.assign(&template, copy, address);
            copies.push(copy);
        }
        let kind = self.task_setting(TaskField::Kind).map(|parent| {
            let is_final = task.is_final.as_ref().map_or(Operand::bool(false), |it| self.operand(it));
            let builder = self.builder();
            let is_included = builder.compare(Predicate::Equal, parent, Operand::i32(2));
            let is_final = builder.binary(BinaryOp::Or, is_final, is_included);
            builder.select(is_final, Operand::i32(2), Operand::i32(1))
        });
        self.splice_as_explicit_task(kind, body);
        copies.into_iter().rev().for_each(|copy| self.builder().effect(Operation::Release(copy)));
    }

    /// What the kernel's first task starts with, as an `I64`. `None` if the kernel keeps no records.
    pub(super) fn first_settings(&mut self) -> Option<Operand> {
        let fields = [offset_of!(Controls, threads), offset_of!(Controls, is_serial)];
        let [Some(threads), Some(is_serial)] = fields.map(|offset| self.control(offset)) else {
            return self.job.survey.tells_tasks_apart.then(|| Operand::i64(0));
        };
        let builder = self.builder();
        let threads = unsigned_min(builder, threads, Operand::i32(i16::MAX.into()));
        let [low, high] = [threads, is_serial].map(|it| builder.resize(it, Scalar::I64, false));
        let high = builder.binary(BinaryOp::ShiftLeft, high, Operand::i64(16));
        Some(builder.binary(BinaryOp::Or, low, high))
    }

    /// What a task that starts here inherits, as an `I64`. `None` if the kernel keeps no records.
    pub(super) fn task_settings(&mut self) -> Option<Operand> {
        let record = self.current_task.clone()?;
        let address = self.builder().field(record, SETTINGS);
        Some(self.builder().load(Scalar::I64, address))
    }

    pub(super) fn as_task(&mut self, settings: Option<Operand>, inside: impl FnOnce(&mut Self)) {
        let record = settings.map(|settings| {
            let builder = self.builder();
            let record = builder.variable(Variable::bytes(Size::Fixed(RECORD_BYTES), 8));
            for field in [TaskField::IsCancelled, TaskField::Kind] {
                let address = builder.field(record, field as u64);
                builder.store(address, Operand::i32(0));
            }
            builder.store(record, Operand::i64(0));
            let address = builder.field(record, SETTINGS);
            builder.store(address, settings);
            record.into()
        });
        let parent = std::mem::replace(&mut self.current_task, record);
        inside(self);
        self.current_task = parent;
    }

    /// The address of a field of the current task. `None` if the kernel keeps no records.
    pub(super) fn task_field(&mut self, field: TaskField) -> Option<Operand> {
        let record = self.current_task.clone()?;
        Some(self.builder().field(record, field as u64))
    }

    /// As an `I32`.
    pub(super) fn task_setting(&mut self, field: TaskField) -> Option<Operand> {
        let ty = match field {
            TaskField::Threads => Scalar::I16,
            TaskField::IsSerial | TaskField::Schedule => Scalar::I8,
            _ => Scalar::I32,
        };
        let value = self.task_field(field).map(|address| self.builder().load(ty, address))?;
        Some(self.builder().resize(value, Scalar::I32, false))
    }
}
