//! `cancel` on the device (OpenMP 5.2, chapter 16). Only an adjustable entry has it, since it is off unless
//! `OMP_CANCELLATION` turns it on.
//!
//! ```c
//! #pragma omp for
//! for (int i = 0; i < n; i++) {
//!   if (v[i] == wanted) {
//! #pragma omp cancel for               // sets the loop's flag, and jumps to the end of the loop
//!   }
//! #pragma omp cancellation point for   // jumps there if the flag is set
//! }
//! ```
//!
//! A thread that has left a parallel region early keeps attending its barriers; `regions` sees to that.

use std::mem::offset_of;

use ferry_abi::manifest::Controls;

use super::Specialiser;
use super::tasks::TaskField;
use crate::expand::emit::Emit;
use crate::ir::*;

/// A construct that is being copied, and that may be cancelled.
#[derive(Clone)]
pub(super) struct Exit {
    what: Cancellable,
    /// The address of an `I32` that says whether it is cancelled.
    flag: Operand,
    block: BlockId,
}

fn set(builder: &mut Builder<Region>, flag: &Operand, value: i32) {
    let operation = AtomicOp::Store(Operand::i32(value));
    builder.effect(Operation::Atomic { address: flag.clone(), operation, order: Order::Release });
}

impl<'a> Specialiser<'a, '_> {
    fn may_cancel(&self, what: Cancellable, body: &Graph<Construct>) -> bool {
        self.job.code.shape.may_cancel
            && body.any(|it| matches!(it.as_construct(), Some(Construct { kind: ConstructKind::Cancel(it, _), .. }) if *it == what))
    }

    /// A cleared flag for a parallel region or a worksharing construct that is about to start, if its body has `cancel`.
    pub(super) fn cancellation_flag(
        &mut self,
        what: Cancellable,
        body: &Graph<Construct>,
    ) -> Option<Operand> {
        if !self.may_cancel(what, body) {
            return None;
        }
        let flag = match what {
            Cancellable::Parallel if self.context.level == 0 => {
                let flag = self.job.team_word("cancelled_region", false);
                self.builder().store(&flag, Operand::i32(0));
                flag
            }
            Cancellable::Worksharing if self.context.is_active() => {
                let flag = self.job.team_word("cancelled_loop", false);
                self.barrier();
                set(self.builder(), &flag, 0);
                self.barrier();
                flag
            }
            // The construct has one thread.
            _ => self.builder().spill(Operand::i32(0)).into(),
        };
        Some(flag)
    }

    /// Emits `inside`, from which cancelling `what` jumps to the end.
    pub(super) fn cancellable(
        &mut self,
        what: Cancellable,
        flag: Option<Operand>,
        inside: impl FnOnce(&mut Self),
    ) {
        let Some(flag) = flag else { return inside(self) };
        let block = self.builder().new_block();
        self.exits.push(Exit { what, flag, block });
        inside(self);
        self.exits.pop();
        self.builder().fall_into(block);
    }

    pub(super) fn cancel(&mut self, what: Cancellable, condition: &Option<Operand>) {
        let Some(Exit { flag, .. }) = self.exit(what) else { return };
        if let Some(condition) = condition {
            let condition = self.operand(condition);
            let is_on =
                self.control(offset_of!(Controls, cancellation)).expect("only such an entry has exits");
            let builder = self.builder();
            let is_on = builder.is_nonzero(is_on);
            let activates = builder.select(condition, is_on, Operand::bool(false));
            builder.when(activates, |builder| set(builder, &flag, 1));
        }
        self.leave_if_cancelled(what);
    }

    pub(super) fn leave_if_cancelled(&mut self, what: Cancellable) {
        let Some(Exit { flag, block, .. }) = self.exit(what) else { return };
        let builder = self.builder();
        let load = Operation::Atomic { address: flag, operation: AtomicOp::Load, order: Order::Acquire };
        let is_cancelled = builder.value(Scalar::I32, load);
        let goes_on = builder.is_zero(is_cancelled);
        builder.continue_if(goes_on, block);
    }

    /// A parallel region hides the constructs around it.
    fn exit(&self, what: Cancellable) -> Option<Exit> {
        self.exits.iter().rfind(|exit| exit.what == what).cloned()
    }

    /// Runs an explicit task. Its group's flag travels in the records of the tasks, since one thread runs them all.
    pub(super) fn splice_as_explicit_task(&mut self, kind: Option<Operand>, body: &'a Graph<Construct>) {
        let settings = self.task_settings();
        let group = self.group_flag();
        self.as_task(settings, |this| {
            if let Some((field, kind)) = this.task_field(TaskField::Kind).zip(kind) {
                this.builder().store(field, kind);
            }
            let own = this.group_flag();
            let Some((group, own)) = group.zip(own) else { return this.splice(body) };
            this.builder().copy(&own, &group, Operand::size(4), 4);
            this.cancellable(Cancellable::Taskgroup, Some(own.clone()), |this| {
                this.leave_if_cancelled(Cancellable::Taskgroup);
                this.splice(body);
            });
            this.builder().copy(group, own, Operand::size(4), 4);
        });
    }

    pub(super) fn taskgroup(&mut self, body: &'a Graph<Construct>) {
        let outer = self.group_flag().map(|flag| (self.builder().load(Scalar::I32, &flag), flag));
        self.splice(body);
        outer.into_iter().for_each(|(value, flag)| self.builder().store(flag, value));
    }

    fn group_flag(&mut self) -> Option<Operand> {
        if self.job.code.shape.may_cancel { self.task_field(TaskField::IsCancelled) } else { None }
    }
}
