//! Drops the checker's probes of accesses that cannot be mistakes: those at a fixed place inside a variable that
//! only one thread reaches, and that always has a value.

use std::collections::BTreeSet;

use ferry_abi::check::{Declared, Probe, RED_ZONE};
use rustc_hash::FxHashSet;

use super::points_to::{Object, PointsTo, Target};
use super::sharing::Sharing;
use super::specialise::{FunctionId, Specialised};
use crate::ir::*;

pub(super) fn drop_needless_probes(code: &mut Specialised, points_to: &PointsTo, sharing: &Sharing) {
    let probes = || {
        code.instructions().filter_map(|(function, _, plain)| {
            let (probe, operands @ [address, ..]) = as_probe(plain)? else { return None };
            Some((function, probe, operands, points_to.of(code, function, address)))
        })
    };
    let flags =
        |operand: &Operand| operand.as_constant().map(|it| Declared::from_bits_truncate(it.bits as u64));
    let mut safe = BTreeSet::new();
    for (_, probe, operands, targets) in probes() {
        if probe == Probe::Declare && flags(&operands[2]) == Some(Declared::WRITTEN | Declared::PADDED) {
            safe.extend(targets.into_keys());
        }
    }
    // A copy may bring in bytes that have no value.
    for (.., targets) in probes().filter(|(_, probe, ..)| *probe == Probe::Copy) {
        safe.retain(|object| !targets.contains_key(object));
    }
    safe.retain(|object| !sharing.has_one_copy(*object) && !sharing.left_on_stack.contains_key(object));

    let mut needless: FxHashSet<(FunctionId, Vec<Operand>)> = FxHashSet::default();
    for (function, probe, operands, targets) in probes() {
        let is_harmless = |(object, target): (&Object, &Target)| {
            safe.contains(object) && lies_inside(code, *object, target, &operands[1])
        };
        if is_access(probe) && !targets.is_empty() && targets.iter().all(is_harmless) {
            needless.insert((function, operands.to_vec()));
        }
    }
    for (id, function) in code.module.functions.values_mut().enumerate().filter(|_| !needless.is_empty()) {
        remove(&mut function.body, &|operands| needless.contains(&(id, operands.to_vec())));
    }
}

fn as_probe(plain: &Plain) -> Option<(Probe, &[Operand])> {
    match &plain.operation {
        Operation::Call(call) => call.as_probe(),
        _ => None,
    }
}

fn is_access(probe: Probe) -> bool {
    matches!(probe, Probe::Read | Probe::Write | Probe::Accumulate)
}

fn lies_inside(code: &Specialised, object: Object, target: &Target, bytes: &Operand) -> bool {
    let size = code.variable(object).and_then(|variable| variable.size.fixed()?.checked_sub(RED_ZONE));
    let start = target.offset.and_then(|offset| u128::try_from(offset).ok());
    let end = start.zip(bytes.as_constant()).map(|(start, bytes)| start + bytes.bits);
    end.zip(size).is_some_and(|(end, size)| end <= size.into())
}

fn remove(graph: &mut Graph<Region>, is_needless: &impl Fn(&[Operand]) -> bool) {
    for block in &mut graph.blocks {
        block.instructions.retain_mut(|instruction| match instruction {
            Instruction::Plain(plain) => {
                !as_probe(plain).is_some_and(|(probe, operands)| is_access(probe) && is_needless(operands))
            }
            Instruction::Construct(region) => {
                remove(&mut region.body, is_needless);
                true
            }
        });
    }
}
