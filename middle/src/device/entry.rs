//! Finds what the back end may assume about a kernel's pointer parameters.
//!
//! ```c
//! void f(float *restrict to, float *restrict from) {
//!   #pragma omp target teams distribute parallel for
//!   for (...) to[i] = from[i];
//! }
//! ```
//!
//! No other pointer reaches the memory of either, so both are *unaliased*, and LLVM may reorder their accesses. Nothing
//! writes through `from`, so it is also *read only*. A written parameter is not unaliased in a kernel that has barriers.

use std::collections::BTreeSet;

use super::Mode;
use super::ids::{ArgumentId, ENTRY};
use super::points_to::{Object, PointsTo};
use super::specialise::Specialised;
use crate::ir::*;

pub(super) fn describe(code: &Specialised, points_to: &PointsTo, shares_memory: bool) -> KernelEntry {
    // Whether the host may write an argument's memory meanwhile, and tell the kernel so by a flag.
    let mut hears_host = false;
    let (mut accessed, mut written) = (BTreeSet::new(), BTreeSet::new());
    // Team code may get barriers yet, unless all it does is start one region and reduce nothing.
    let mut synchronises = code.shape.mode == Mode::Generic || !starts_one_region_last(code, points_to);
    for (function, _, plain) in code.instructions() {
        let effects = points_to.effects(function, &plain.operation);
        accessed
            .extend(effects.accesses().map(|(object, _)| *object).filter(|object| code.is_outside(*object)));
        written.extend(effects.writes.into_keys());
        // A volatile or atomic access expects that the host or another kernel may be writing.
        let is_watchful = match plain.operation {
            Operation::Load { access, .. } | Operation::Store { access, .. } => access.is_volatile,
            ref operation => matches!(operation, Operation::Atomic { .. }),
        };
        if is_watchful {
            written.extend(effects.reads.into_keys());
        }
        hears_host |= shares_memory && (is_watchful || matches!(plain.operation, Operation::Fence(_)));
        synchronises |= is_watchful
            || matches!(
                plain.operation,
                Operation::Fence(_) | Operation::Intrinsic(Intrinsic::Barrier { .. }, _)
            );
    }
    let is_unaliased = |index: &ArgumentId| {
        let own = Object::Argument(*index);
        let mut others =
            accessed.iter().filter(|other| **other != own && code.outside_objects_may_alias(own, **other));
        // With `noalias`, LLVM would carry a stored value across a barrier.
        if written.contains(&own) {
            !synchronises && others.next().is_none()
        } else {
            !others.any(|other| written.contains(other))
        }
    };
    let entry = &code.module.functions[ENTRY];
    let pointers = code
        .arguments
        .indices()
        .filter(|index| entry.locals.temps[code.parameter(*index)] == Scalar::Pointer);
    let unaliased: Vec<ArgumentId> = pointers.filter(|index| !hears_host && is_unaliased(index)).collect();
    let read_only = unaliased.iter().filter(|index| !written.contains(&Object::Argument(**index)));
    let aligned = code.arguments.indices().filter(|index| code.arguments[*index].is_aligned);
    KernelEntry {
        threads: code.shape.threads,
        read_only: read_only.map(|id| id.index()).collect(),
        unaliased: unaliased.into_iter().map(ArgumentId::index).collect(),
        aligned: aligned.map(ArgumentId::index).collect(),
    }
}

/// See [`ferry_abi::manifest::Kernel::written`]. The runtime need not copy back what only the others reach.
pub(super) fn written_arguments(code: &Specialised, points_to: &PointsTo) -> Option<Vec<usize>> {
    let mut written = BTreeSet::new();
    for (function, _, plain) in code.instructions() {
        for object in points_to.effects(function, &plain.operation).writes.into_keys() {
            match object {
                Object::Unknown => return None,
                Object::Argument(index) => _ = written.insert(index.index()),
                Object::Local(..) | Object::Global(_) | Object::Output | Object::Broadcast => {}
            }
        }
    }
    Some(written.into_iter().collect())
}

/// Whether the kernel needs no barrier around a region: it has at most one, which runs once, and then its team code
/// touches no global memory.
fn starts_one_region_last(code: &Specialised, points_to: &PointsTo) -> bool {
    let regions: usize = code.functions().map(|(function, _)| code.regions(function).count()).sum();
    let mut team_code = code.instructions().filter(|(_, region, _)| region.is_none());
    let touches_outside = |(function, _, plain): (_, _, &Plain)| {
        points_to.effects(function, &plain.operation).accesses().any(|(object, _)| code.is_outside(*object))
    };
    let entry = &code.module.functions[ENTRY].body;
    let has_loop = !entry.cycles().is_empty();
    regions == 0
        || regions == 1 && code.regions(ENTRY).count() == 1 && !has_loop && !team_code.any(touches_outside)
}
