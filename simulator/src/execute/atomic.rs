//! `atom` and `red` (PTX 9.7.13). Each is sequentially consistent, which every scope and ordering allows.

use super::access::{Intent, Plan, Resolved};
use super::lanes::{Handler, Word, first_lane, lanes_of, per_lane};
use super::sectors::Sectors;
use super::{Context, Executed};
use crate::address::is_global;
use crate::fault::Space;
use crate::program::{Access, LANES, Op};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};

/// What a rule knows: the value in memory, the instruction's operands, and where it is.
#[derive(Clone, Copy)]
pub struct Update {
    pub old: u64,
    pub b: u64,
    pub c: u64,
    pub global: bool,
}

/// `rule` gives the new value. Lanes take their turns in order.
pub fn atomic(access: Access, rule: impl Fn(Update) -> u64 + Send + Sync + 'static) -> Handler {
    Box::new(move |context, op| {
        context.save_before_write(op, &access);
        let addresses = context.host_addresses(op, &access)?;
        match access.element_bytes {
            2 => update::<AtomicU16>(context, op, &addresses, &rule),
            4 => update::<AtomicU32>(context, op, &addresses, &rule),
            _ => update::<AtomicU64>(context, op, &addresses, &rule),
        }
        Ok(())
    })
}

/// Where the host keeps each active lane's value, checked for an atomic access.
struct HostAddresses {
    hosts: [*mut u8; LANES],
    /// The lanes whose value is in global memory; the rest have theirs in shared memory.
    global: u32,
    /// Those of them whose value is in the host's memory, and so not inverted.
    on_host: u32,
}

impl Context<'_> {
    fn host_addresses(&mut self, op: &Op, access: &Access) -> Executed<HostAddresses> {
        let (mut offsets, mut inversion) = ([0; LANES], 0);
        if let Some(plan) = self.plan::<u32>(op, access, Intent::Atomic, &mut offsets, &mut inversion) {
            let hosts = match plan {
                Plan::Uniform(host) => [host; LANES],
                Plan::Contiguous(host) => per_lane(|lane| host.wrapping_add(lane * size_of::<u32>())),
                Plan::Scattered(host) => per_lane(|lane| host.wrapping_add(offsets[lane] as usize)),
                Plan::Stack(_) => unreachable!("an atomic on a stack has no plan"),
            };
            let global =
                if is_global(self.address(op, access, first_lane(self.lanes))) { self.lanes } else { 0 };
            return Ok(HostAddresses { hosts, global, on_host: self.lanes & !inversion as u32 });
        }
        let (mut addresses, mut sectors) =
            (HostAddresses { hosts: Default::default(), global: 0, on_host: 0 }, Sectors::default());
        for lane in lanes_of(self.lanes) {
            let address = self.address(op, access, lane);
            let target = self.resolve(lane, address, access.bytes(), access.space, Intent::Atomic)?;
            let Resolved::Host(host, space, inversion) = target else {
                unreachable!("an atomic on a stack is a fault")
            };
            sectors.touch(address, target);
            addresses.hosts[lane] = host;
            addresses.global |= u32::from(space == Space::Global) << lane;
            addresses.on_host |= u32::from(inversion == 0) << lane;
        }
        self.team.counts.global_sectors += sectors.count();
        Ok(addresses)
    }
}

#[inline(always)]
fn update<C: Cell>(context: &mut Context, op: &Op, addresses: &HostAddresses, rule: impl Fn(Update) -> u64) {
    let registers = &context.registers;
    let (b, c) = (registers.row::<C::Word>(op.sources[1]), registers.row::<C::Word>(op.sources[2]));
    let (mut olds, mut changed, mut seen) = ([C::Word::default(); LANES], 0, 0u64);
    let first = context.warp.first_in_line;
    for lane in lanes_of(context.lanes.rotate_right(first)).map(|lane| (lane + first as usize) % LANES) {
        // SAFETY: `addresses` found the value live, aligned and writable.
        let cell = unsafe { &*addresses.hosts[lane].cast::<C>() };
        let (b, c, global) = (b[lane].into() & C::ONES, c[lane].into(), addresses.global >> lane & 1 != 0);
        let inversion = if addresses.on_host >> lane & 1 != 0 { 0 } else { C::ONES };
        let (old, new) = loop {
            let old = cell.get() ^ inversion;
            let new = rule(Update { old, b, c, global }) & C::ONES;
            if !global {
                // One host thread runs the whole team.
                cell.set(new ^ inversion);
            } else if new != old && !cell.swap_if_equal(old ^ inversion, new ^ inversion) {
                continue;
            }
            break (old, new);
        };
        olds[lane] = Word::truncate(old);
        changed |= u32::from(new != old) << lane;
        seen = seen.rotate_left(7).wrapping_add(old);
    }
    context.set(op, 0, &olds);
    context.note_poll(addresses.hosts[first_lane(context.lanes)].addr() as u64, seen);
    context.warp.signalled |= changed != 0;
    // The host may yet write its own memory, so waiting for that is no deadlock.
    context.team.wrote_global |= ((changed & addresses.global) | addresses.on_host) != 0;
    context.team.counts.atomics += u64::from(context.lanes.count_ones());
}

/// A value in memory, in its stored form.
trait Cell {
    type Word: Word;
    const ONES: u64;
    fn get(&self) -> u64;
    fn set(&self, value: u64);
    fn swap_if_equal(&self, old: u64, new: u64) -> bool;
}

macro_rules! cells {
    ($($cell:ty: $bits:ty, $word:ty;)*) => {$(
        impl Cell for $cell {
            type Word = $word;
            const ONES: u64 = <$bits>::MAX as u64;
            fn get(&self) -> u64 {
                self.load(SeqCst).into()
            }
            fn set(&self, value: u64) {
                self.store(value as $bits, Relaxed);
            }
            fn swap_if_equal(&self, old: u64, new: u64) -> bool {
                self.compare_exchange(old as $bits, new as $bits, SeqCst, SeqCst).is_ok()
            }
        }
    )*};
}

cells! {
    AtomicU16: u16, u32;
    AtomicU32: u32, u32;
    AtomicU64: u64, u64;
}
