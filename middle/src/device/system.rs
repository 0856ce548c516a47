//! The functions, other than mathematics, that the back end supplies.

use ferry_abi::check::PROBE;
use ferry_abi::manifest::Services;
use ferry_abi::printing::MAILBOX;

use crate::ir::{Instruction, Lowered, Module, Scalar};

#[derive(Clone, Copy, Debug)]
pub enum SystemFunction {
    Printf,
    Malloc,
    Free,
    /// What glibc's `assert` calls.
    AssertFail,
    WallTime,
    WallTick,
    /// Only the simulator has it.
    Probe,
}

/// What the finished device program calls.
pub(super) fn services_used(module: &Module<Lowered>) -> Services {
    let mut services = Services {
        prints: false,
        has_tally: false,
        allocates: false,
        has_mailbox: module.globals.contains_key(MAILBOX),
    };
    // The back end translates only the blocks that can be reached.
    let bodies = module.functions.values().map(|function| &function.body);
    let blocks = bodies.flat_map(|body| body.reverse_postorder().into_iter().map(|id| &body.blocks[id]));
    let calls = blocks.flat_map(|block| &block.instructions).filter_map(Instruction::as_plain);
    for callee in calls.filter_map(|plain| SystemFunction::named(plain.operation.callee_name()?)) {
        services.prints |= matches!(callee, SystemFunction::Printf);
        services.allocates |= matches!(callee, SystemFunction::Malloc);
    }
    Services { has_tally: services.prints, ..services }
}

impl SystemFunction {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "printf" => Self::Printf,
            "malloc" => Self::Malloc,
            "free" => Self::Free,
            "__assert_fail" => Self::AssertFail,
            "omp_get_wtime" => Self::WallTime,
            "omp_get_wtick" => Self::WallTick,
            PROBE => Self::Probe,
            _ => return None,
        })
    }

    pub fn accepts(self, parameters: &[Scalar], result: Option<Scalar>) -> bool {
        use Scalar::{I32, I64, Pointer};
        matches!(
            (self, parameters, result),
            (Self::Printf, [Pointer, ..], Some(I32) | None)
                | (Self::Malloc, [I64], Some(Pointer))
                | (Self::Free, [Pointer], None)
                | (Self::AssertFail, [Pointer, Pointer, I32, Pointer], None)
                | (Self::Probe, [I32, Pointer, I64, Pointer], None)
                | (Self::WallTime | Self::WallTick, [], Some(Scalar::F64))
        )
    }
}
