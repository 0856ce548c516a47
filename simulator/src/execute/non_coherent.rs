//! `ld.global.nc` (PTX 9.7.9.9) reads through a cache that a launch's own writes do not reach.
//!
//! The simulator has no cache. Under a schedule seed, it compares what such a load finds with what was there
//! when the launch began, since a GPU could give either.

use super::Stop;
use super::lanes::{Handler, lanes_of};
use crate::fault::FaultKind;
use crate::memory::Memory;
use crate::module::Kernel;
use crate::program::Access;
use rustc_hash::FxHashMap;

/// Larger allocations go unchecked: copying them would dominate a launch.
const LARGEST_COPY: u64 = 4 << 20;

/// The allocations that a launch's parameters point into, by their bases, in their stored form.
pub struct Snapshot(FxHashMap<u64, Vec<u8>>);

impl Snapshot {
    pub fn take(kernel: &Kernel, params: &[u8], memory: &Memory) -> Snapshot {
        let words = if kernel.program.needs_snapshot { params.as_chunks().0 } else { &[] };
        let regions = words.iter().filter_map(|word| memory.region(u64::from_le_bytes(*word)));
        let copies = regions.filter(|region| region.size <= LARGEST_COPY).map(|region| {
            // SAFETY: the allocation is live, and stays so while the launch runs. Others may write bytes that it does not read.
            (region.base, unsafe { std::slice::from_raw_parts(region.host, region.size as usize) }.to_vec())
        });
        Snapshot(copies.collect())
    }
}

/// An op that goes before the load. The load itself finds any other fault.
pub fn check(access: Access) -> Handler {
    Box::new(move |context, op| {
        for lane in lanes_of(context.lanes) {
            let (address, bytes) = (context.address(op, &access, lane), access.bytes());
            let region = context.launch.memory.region(address).filter(|region| region.holds(address, bytes));
            let Some(region) = region else { continue };
            let Some(before) = context.launch.snapshot.0.get(&region.base) else { continue };
            let start = (address - region.base) as usize;
            // SAFETY: the region holds these bytes. Another team may be writing them.
            let now = |index| unsafe { region.host.add(index).read_volatile() };
            if (start..start + bytes as usize).any(|index| before.get(index) != Some(&now(index))) {
                return Err(Stop::at(FaultKind::StaleLoad, lane, address));
            }
        }
        Ok(())
    })
}
