//! Global memory: allocations, each in its own slot of the address space.
//!
//! Every byte of device memory is stored inverted. Untouched pages from the system therefore read as the
//! poison 0xff, which is a NaN and a wild pointer, and cost nothing until they are written.

use crate::address::{self, GLOBAL_SLOTS, LARGEST_ALLOCATION};
use crate::fault::{FaultKind, MemoryError, Space};
use std::collections::{HashMap, VecDeque};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU16, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// How many other frees must pass before an address is given out again.
const QUARANTINE: usize = 1 << 16;
const WIDEST_ACCESS: usize = 16;

/// Zeroed host memory, aligned for any access, whose pages are committed when touched.
pub struct Pages(NonNull<u8>);

// SAFETY: `Pages` owns its block and hands out only raw pointers.
unsafe impl Send for Pages {}
// SAFETY: as above.
unsafe impl Sync for Pages {}

impl Pages {
    pub fn new(bytes: u64) -> Option<Pages> {
        // SAFETY: calloc takes any size.
        NonNull::new(unsafe { libc::calloc(bytes.max(1) as usize, 1) }.cast()).map(Pages)
    }

    pub fn start(&self) -> *mut u8 {
        self.0.as_ptr()
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the block came from calloc and has one owner.
        unsafe { libc::free(self.start().cast()) }
    }
}

/// One object in device memory, and where the host keeps it.
#[derive(Clone, Copy)]
pub struct Region {
    pub space: Space,
    pub base: u64,
    pub size: u64,
    pub host: *mut u8,
    pub is_writable: bool,
}

impl Region {
    #[inline(always)]
    pub fn holds(&self, address: u64, bytes: u64) -> bool {
        bytes <= self.size && address.wrapping_sub(self.base) <= self.size - bytes
    }

    #[inline(always)]
    pub fn host_at(&self, address: u64) -> *mut u8 {
        self.host.wrapping_add(address.wrapping_sub(self.base) as usize)
    }

    /// Where the host keeps these bytes.
    #[inline(always)]
    pub fn locate(&self, address: u64, bytes: u64) -> Result<*mut u8, FaultKind> {
        if self.holds(address, bytes) {
            Ok(self.host_at(address))
        } else {
            Err(FaultKind::OutOfBounds { space: self.space, base: self.base, size: self.size })
        }
    }
}

/// Running teams read slots without a lock. All zeroes is a slot that was never used.
struct AllocationSlot {
    host: AtomicPtr<u8>,
    size: AtomicU64,
    /// From the slot's aligned base to the object.
    offset: AtomicU16,
    constant: AtomicBool,
    used: AtomicBool,
}

#[derive(Default)]
struct Ledger {
    owned: HashMap<u64, (Arc<Pages>, u64)>,
    bytes: u64,
    slots_used: usize,
    freed: VecDeque<usize>,
}

pub struct Memory {
    slots: Pages,
    limit: u64,
    ledger: Mutex<Ledger>,
}

/// A panic elsewhere leaves none of the simulator's locked data half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Memory {
    pub fn new(limit: u64) -> Memory {
        let slots =
            Pages::new((GLOBAL_SLOTS * size_of::<AllocationSlot>()) as u64).expect("out of address space");
        Memory { slots, limit, ledger: Mutex::default() }
    }

    #[inline(always)]
    fn slot(&self, index: usize) -> &AllocationSlot {
        // SAFETY: `slots` holds GLOBAL_SLOTS slots, for which zeroes are valid.
        unsafe { &*self.slots.start().cast::<AllocationSlot>().add(index % GLOBAL_SLOTS) }
    }

    #[inline(always)]
    fn base(&self, index: usize) -> u64 {
        address::global_base(index) + u64::from(self.slot(index).offset.load(Relaxed))
    }

    pub fn bytes_in_use(&self) -> u64 {
        lock(&self.ledger).bytes
    }

    /// The address is `offset` past one that is aligned for anything.
    pub fn allocate(&self, bytes: u64, offset: u16, space: Space) -> Result<u64, MemoryError> {
        let full = || MemoryError::OutOfMemory { bytes };
        if bytes > LARGEST_ALLOCATION || bytes > self.limit.saturating_sub(self.bytes_in_use()) {
            return Err(full());
        }
        // The host's copy keeps the alignment, and has room for the whole word round a narrow atomic.
        let padding = usize::from(offset) % WIDEST_ACCESS;
        let pages = Pages::new((bytes + padding as u64).next_multiple_of(4)).ok_or_else(full)?;
        let base = self.map(pages.start().wrapping_add(padding), bytes, offset, space).ok_or_else(full)?;
        let mut ledger = lock(&self.ledger);
        ledger.bytes += bytes;
        ledger.owned.insert(base, (Arc::new(pages), bytes));
        Ok(base)
    }

    /// The pages must outlive the launches that are running.
    pub fn free(&self, address: u64) -> Result<Arc<Pages>, MemoryError> {
        let (pages, bytes) =
            lock(&self.ledger).owned.remove(&address).ok_or(MemoryError::InvalidFree { address })?;
        self.unmap(address);
        lock(&self.ledger).bytes -= bytes;
        Ok(pages)
    }

    /// Gives an address to host memory, which must outlive every launch that runs while it is mapped.
    pub fn map(&self, host: *mut u8, bytes: u64, offset: u16, space: Space) -> Option<u64> {
        let mut ledger = lock(&self.ledger);
        let index = if ledger.freed.len() > QUARANTINE || ledger.slots_used == GLOBAL_SLOTS {
            ledger.freed.pop_front()?
        } else {
            ledger.slots_used += 1;
            ledger.slots_used - 1
        };
        let slot = self.slot(index);
        slot.size.store(bytes, Relaxed);
        slot.constant.store(space == Space::Const, Relaxed);
        slot.offset.store(offset, Relaxed);
        slot.used.store(true, Relaxed);
        slot.host.store(host, Release);
        Some(self.base(index))
    }

    pub fn unmap(&self, base: u64) {
        if let Some(index) = address::global_slot(base) {
            self.slot(index).host.store(std::ptr::null_mut(), Release);
            lock(&self.ledger).freed.push_back(index);
        }
    }

    /// Points a mapped address at other host memory. With null it seems freed, but is not given out again.
    pub fn remap(&self, base: u64, host: *mut u8) {
        if let Some(index) = address::global_slot(base) {
            self.slot(index).host.store(host, Release);
        }
    }

    /// The allocation whose slot holds `address`.
    #[inline(always)]
    pub fn region(&self, address: u64) -> Option<Region> {
        let index = address::global_slot(address)?;
        let slot = self.slot(index);
        let host = NonNull::new(slot.host.load(Acquire))?.as_ptr();
        let space = if slot.constant.load(Relaxed) { Space::Const } else { Space::Global };
        Some(Region {
            space,
            base: self.base(index),
            size: slot.size.load(Relaxed),
            host,
            is_writable: space == Space::Global,
        })
    }

    pub fn why_unmapped(&self, address: u64) -> FaultKind {
        match address::global_slot(address).filter(|&index| self.slot(index).used.load(Relaxed)) {
            Some(index) => FaultKind::UseAfterFree { base: self.base(index) },
            None => FaultKind::UnmappedAddress,
        }
    }

    /// Where the host keeps the bytes, and what keeps them there.
    fn range(&self, address: u64, bytes: u64) -> Result<(*mut u8, Option<Arc<Pages>>), MemoryError> {
        if bytes == 0 {
            return Ok((NonNull::dangling().as_ptr(), None));
        }
        let invalid = |kind| MemoryError::InvalidRange { address, bytes, kind };
        let region = self.region(address).ok_or_else(|| invalid(self.why_unmapped(address)))?;
        // The driver's copies take no memory from the heap (CUDA C++ Programming Guide, "Dynamic Global Memory
        // Allocation and Operations"), which is all that is mapped and not owned.
        let (pages, _) =
            lock(&self.ledger).owned.get(&region.base).cloned().ok_or(MemoryError::InHeap { address })?;
        Ok((region.locate(address, bytes).map_err(invalid)?, Some(pages)))
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), MemoryError> {
        let (host, _pages) = self.range(address, bytes.len() as u64)?;
        // SAFETY: the range is inside live pages. Only a simulated program's own race lets others use it meanwhile.
        invert(bytes, unsafe { std::slice::from_raw_parts_mut(host, bytes.len()) });
        Ok(())
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), MemoryError> {
        let (host, _pages) = self.range(address, bytes.len() as u64)?;
        // SAFETY: as in `write`.
        invert(unsafe { std::slice::from_raw_parts(host, bytes.len()) }, bytes);
        Ok(())
    }

    pub fn fill(&self, address: u64, value: u8, bytes: u64) -> Result<(), MemoryError> {
        let (host, _pages) = self.range(address, bytes)?;
        // SAFETY: as in `write`.
        unsafe { host.write_bytes(!value, bytes as usize) };
        Ok(())
    }

    pub fn copy(&self, to: u64, from: u64, bytes: u64) -> Result<(), MemoryError> {
        let (to, from) = (self.range(to, bytes)?, self.range(from, bytes)?);
        // SAFETY: as in `write`; `copy` allows an overlap.
        unsafe { std::ptr::copy(from.0, to.0, bytes as usize) };
        Ok(())
    }
}

pub fn invert(from: &[u8], to: &mut [u8]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = !from);
}
