//! `atom` and `red` (PTX 9.7.13). Each is sequentially consistent, which every scope and ordering allows.

use super::access::{Intent, Sectors, Target};
use super::lanes::{Handler, lanes_of};
use crate::fault::Space;
use crate::program::Access;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};

/// What a rule knows: the value in memory, the instruction's operands, and where it is.
#[derive(Clone, Copy)]
pub struct Update {
    pub old: u64,
    pub b: u64,
    pub c: u64,
    pub global: bool,
}

/// Lanes take their turns in order. `rule` gives the new value.
pub fn atomic(access: Access, rule: impl Fn(Update) -> u64 + Send + Sync + 'static) -> Handler {
    let bytes = usize::from(access.element_bytes);
    let ones = u64::MAX >> (64 - 8 * bytes);
    Box::new(move |context, op| {
        let mut sectors = Sectors::default();
        for lane in lanes_of(context.lanes) {
            let address = context.address(op, &access, lane);
            let target = context.resolve(lane, address, bytes as u64, access.space, Intent::Atomic)?;
            sectors.touch(address, target);
            let (b, c) =
                (context.registers.get(op.sources[1], lane), context.registers.get(op.sources[2], lane));
            let global = matches!(target, Target::Host(_, Space::Global));
            let old = loop {
                let old = context.read_target(lane, target, 0, bytes);
                let new = rule(Update { old, b: b & ones, c, global }) & ones;
                match target {
                    _ if new == old => break old,
                    Target::Host(host, Space::Global) => {
                        // SAFETY: `resolve` found these bytes live, aligned and writable.
                        if !unsafe { swap_if_equal(host, bytes, old, new) } {
                            continue;
                        }
                        context.team.wrote_global = true;
                    }
                    // One host thread runs the whole team.
                    _ => context.write_target(lane, target, 0, bytes, new),
                }
                context.warp.signalled = true;
                break old;
            };
            context.note_poll(address, old);
            context.registers.put(op.results[0], lane, old);
        }
        context.team.counts.global_sectors += sectors.count();
        context.team.counts.atomics += u64::from(context.lanes.count_ones());
        Ok(())
    })
}

/// # Safety
/// `host` must be valid for an atomic access of `bytes`.
unsafe fn swap_if_equal(host: *mut u8, bytes: usize, old: u64, new: u64) -> bool {
    let (old, new) = (!old, !new);
    // SAFETY: the caller's.
    unsafe {
        match bytes {
            2 => AtomicU16::from_ptr(host.cast())
                .compare_exchange(old as u16, new as u16, SeqCst, SeqCst)
                .is_ok(),
            4 => AtomicU32::from_ptr(host.cast())
                .compare_exchange(old as u32, new as u32, SeqCst, SeqCst)
                .is_ok(),
            _ => AtomicU64::from_ptr(host.cast()).compare_exchange(old, new, SeqCst, SeqCst).is_ok(),
        }
    }
}
