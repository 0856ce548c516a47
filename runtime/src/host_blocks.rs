//! The memory that `omp_target_alloc` gives for the host. The runtime knows each block's extent, so a
//! kernel that gets a pointer into one can have all of it mapped.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::Mutex;

use ferry_abi::call::MapFlags;

use crate::construct::{Construct, Item};
use crate::device::Device;
use crate::error::Result;
use crate::lock;
use crate::mapping::Mapping;

/// The end of each block, by its start.
static BLOCKS: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());

pub fn allocate(bytes: usize) -> *mut c_void {
    // SAFETY: `malloc` takes any size.
    let block = unsafe { libc::malloc(bytes) };
    if !block.is_null() {
        lock(&BLOCKS).insert(block as u64, block as u64 + bytes as u64);
    }
    block
}

/// # Safety
/// The block must come from [`allocate`].
pub unsafe fn free(block: *mut c_void) {
    lock(&BLOCKS).remove(&(block as u64));
    // SAFETY: the caller's promise.
    unsafe { libc::free(block) }
}

/// The block that a pointer which no clause names points into.
fn block_of(item: &Item) -> Option<Range<u64>> {
    if item.is_mapped() || !item.has(MapFlags::IMPLICIT | MapFlags::ARGUMENT) {
        return None;
    }
    let (start, end) = lock(&BLOCKS).range(..=item.base).next_back().map(|(start, end)| (*start, *end))?;
    Some(start..end).filter(|block| block.contains(&item.base))
}

/// Maps such blocks both ways, unless the program maps a part of them itself.
pub fn map_pointed_blocks(device: &Device, construct: &mut Construct) -> Result<()> {
    for index in 0..construct.items.len() {
        let Some(block) = block_of(&construct.items[index]) else { continue };
        let is_named = |item: &Item| {
            item.is_mapped()
                && !item.has(MapFlags::IMPLICIT)
                && item.range.start < block.end
                && block.start < item.range.end
        };
        // Another region may have mapped it in this way, and may end first.
        let is_its_own = |mapping: &Mapping| mapping.is_lasting() || mapping.host != block;
        if !construct.items.iter().any(is_named) && !device.state()?.table.overlapping(&block).any(is_its_own)
        {
            let item = &mut construct.items[index];
            (item.range, item.flags) = (block, item.flags | MapFlags::TO | MapFlags::FROM);
        }
    }
    Ok(())
}
