//! The `interop` directive (OpenMP 5.2, 14.1).
//!
//! Its task is empty, and the thread that meets it runs it at once, which `nowait` permits: the thread waits for the
//! task's dependences, and then for the work in each object's stream.

use ferry_abi::call::DEFAULT_DEVICE;
use ferry_abi::interop::Action;
use ferry_frontend::ast::{ForeignRuntime, InteropAction};

use super::DirectiveLowerer;
use crate::ir::*;

impl DirectiveLowerer<'_, '_> {
    pub(super) fn interop(&mut self) {
        let clauses = &self.directive.clauses;
        let device = clauses.device.map_or(Operand::i64(DEFAULT_DEVICE), |number| self.c.scalar(number));
        let dependences = self.dependences();
        if !dependences.is_empty() {
            self.emit(ConstructKind::Taskwait(dependences), None);
        }
        for &(action, object) in &clauses.interop_actions {
            // The runtime works on a copy, so that the checker sees the program's own reads and writes.
            let object = self.c.address(object);
            let copy = self.c.builder.variable(Variable::of(Scalar::Pointer));
            if !matches!(action, InteropAction::Init { .. }) {
                let handle = self.c.builder.load(Scalar::Pointer, &object);
                self.c.builder.store(copy, handle);
            }
            let interop = Interop { action: flags(action), device: device.clone(), object: copy.into() };
            self.emit(ConstructKind::Interop(interop), None);
            if action != InteropAction::Use {
                let handle = self.c.builder.read(copy);
                self.c.builder.store(object, handle);
            }
        }
    }
}

fn flags(action: InteropAction) -> Action {
    match action {
        InteropAction::Init { runtime, has_target, has_stream } => {
            let mut flags = Action::INIT;
            flags.set(Action::TARGET, has_target);
            flags.set(Action::TARGETSYNC, has_stream);
            flags.set(Action::AS_DRIVER, runtime == ForeignRuntime::CudaDriver);
            flags
        }
        InteropAction::Use => Action::empty(),
        InteropAction::Destroy => Action::DESTROY,
    }
}
