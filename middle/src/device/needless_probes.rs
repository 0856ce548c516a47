//! Drops the checker's probes of accesses that cannot be mistakes.
//!
//! ```c
//! int pair[2] = {1, 2};
//! *out = pair[0] + pair[1];
//! ```
//!
//! Only one thread reaches `pair`, it has a value from the start, and both reads are at fixed places inside it. Their
//! probes go, and so does the one that declares `pair`, which can then live in registers. The probe of `*out` stays,
//! as would one of `pair[n]`.

use std::collections::BTreeSet;

use ferry_abi::check::{Declared, Probe, RED_ZONE};
use rustc_hash::FxHashMap;

use super::ids::FunctionId;
use super::points_to::{Object, Pointee, PointsTo};
use super::sharing::SharingAnalysis;
use super::specialise::Specialised;
use crate::ir::*;

/// What becomes of each probe, which is known by its function, its kind and its operands.
pub(super) struct NeedlessProbes(FxHashMap<(FunctionId, Probe, [Operand; 3]), Change>);

/// `None` if there are none.
pub(super) fn find(
    code: &Specialised,
    points_to: &PointsTo,
    sharing: &SharingAnalysis,
) -> Option<NeedlessProbes> {
    let probes = || {
        code.instructions().filter_map(|(function, _, plain)| {
            let (probe, operands @ [address, ..]) = as_probe(plain)?;
            Some((function, probe, operands, points_to.of(function, address)))
        })
    };
    let flags = |operand: &Operand| {
        operand.as_constant().map(|it| Declared::from_bits_truncate(it.bits as u64) - Declared::COMBINED)
    };
    let mut safe = BTreeSet::new();
    for (_, probe, operands, pointees) in probes() {
        if probe == Probe::Declare && flags(&operands[2]) == Some(Declared::WRITTEN | Declared::PADDED) {
            safe.extend(pointees.into_keys());
        }
    }
    // A copy may bring in bytes that have no value.
    for (.., pointees) in probes().filter(|(_, probe, ..)| *probe == Probe::Copy) {
        safe.retain(|object| !pointees.contains_key(object));
    }
    safe.retain(|object| !sharing.has_one_copy(*object) && !sharing.left_on_stack.contains_key(object));

    if safe.is_empty() || passes_null_on(code) {
        return None;
    }

    let is_harmless = |function, address, bytes| {
        let pointees = points_to.of(function, address);
        let is_inside =
            |(object, pointee)| safe.contains(object) && lies_inside(code, *object, pointee, bytes);
        !pointees.is_empty() && pointees.iter().all(is_inside)
    };
    let (mut changes, mut mentioned) = (FxHashMap::default(), BTreeSet::new());
    for (function, probe, operands @ [address, bytes, other], pointees) in probes() {
        let key = (function, probe, operands.clone());
        match probe {
            Probe::Declare => {}
            Probe::Read | Probe::Write | Probe::Accumulate if is_harmless(function, address, bytes) => {
                changes.insert(key, Change::Drop);
            }
            Probe::Copy if is_harmless(function, other, bytes) => {
                changes.insert(key, Change::HideSource);
            }
            _ => mentioned.extend(pointees.into_keys().chain(points_to.of(function, other).into_keys())),
        }
    }
    for (function, probe, operands, pointees) in probes() {
        let is_unseen = |object| safe.contains(object) && !mentioned.contains(object);
        if probe == Probe::Declare && !pointees.is_empty() && pointees.keys().all(is_unseen) {
            changes.insert((function, probe, operands.clone()), Change::Drop);
        }
    }
    (!changes.is_empty()).then_some(NeedlessProbes(changes))
}

pub(super) fn remove(code: &mut Specialised, NeedlessProbes(changes): NeedlessProbes) {
    for (id, function) in code.functions_mut() {
        apply(&mut function.body, &|probe, operands| changes.get(&(id, probe, operands.clone())).copied());
    }
}

#[derive(Clone, Copy)]
enum Change {
    Drop,
    /// The probe of a copy loses its source, and so counts as a plain write.
    HideSource,
}

fn as_probe(plain: &Plain) -> Option<(Probe, &[Operand; 3])> {
    let Operation::Call(call) = &plain.operation else { return None };
    call.as_probe().and_then(|(probe, operands)| Some((probe, operands.try_into().ok()?)))
}

/// Whether the code stores, passes or returns a constant pointer. `points_to` knows no object for one, so an address
/// that may be null would seem to lie inside a variable.
fn passes_null_on(code: &Specialised) -> bool {
    let passes_on = |it: &&Plain| as_probe(it).is_none() && !matches!(it.operation, Operation::Compare(..));
    let used =
        code.instructions().map(|(.., plain)| plain).filter(passes_on).flat_map(|it| it.operation.operands());
    let blocks = code.functions().flat_map(|(_, function)| &function.body.blocks);
    let returned = blocks.filter_map(|block| block.terminator.operand());
    used.chain(returned).filter_map(Operand::as_constant).any(|constant| constant.ty == Scalar::Pointer)
}

fn lies_inside(code: &Specialised, object: Object, pointee: &Pointee, bytes: &Operand) -> bool {
    let size = code.variable(object).and_then(|variable| variable.size.fixed()?.checked_sub(RED_ZONE));
    let start = pointee.offset.and_then(|offset| u128::try_from(offset).ok());
    let end = start.zip(bytes.as_constant()).map(|(start, bytes)| start + bytes.bits);
    end.zip(size).is_some_and(|(end, size)| end <= size.into())
}

fn apply(graph: &mut Graph<Region>, change_of: &impl Fn(Probe, &[Operand; 3]) -> Option<Change>) {
    for block in &mut graph.blocks {
        block.instructions.retain_mut(|instruction| match instruction {
            Instruction::Plain(plain) => {
                let change = as_probe(plain).and_then(|(probe, operands)| change_of(probe, operands));
                if let (Some(Change::HideSource), Operation::Call(call)) = (change, &mut plain.operation)
                    && let Some(source) = call.arguments.last_mut()
                {
                    *source = Operand::zero(Scalar::Pointer);
                }
                !matches!(change, Some(Change::Drop))
            }
            Instruction::Construct(region) => {
                apply(&mut region.body, change_of);
                true
            }
        });
    }
}
