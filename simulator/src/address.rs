//! The layout of generic addresses (PTX 6.4.1.1).
//!
//! The top four bits name a window, so no host pointer is a device address. Within a window each object has
//! a slot of its own and starts well inside it: finding the object is a shift, and an access that misses it
//! on either side still names it.

pub const WINDOW_MASK: u64 = 0xf << 60;
pub const GLOBAL: u64 = 1 << 60;

pub const GLOBAL_SLOTS: usize = 1 << 22;
pub const LARGEST_ALLOCATION: u64 = 1 << 36;
const GLOBAL_SLOT_BITS: u32 = 38;

pub fn global_base(slot: usize) -> u64 {
    GLOBAL | (slot as u64) << GLOBAL_SLOT_BITS | LARGEST_ALLOCATION
}

pub fn global_slot(address: u64) -> Option<usize> {
    (address & WINDOW_MASK == GLOBAL).then_some(((address & !WINDOW_MASK) >> GLOBAL_SLOT_BITS) as usize)
}
