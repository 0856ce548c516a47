//! What device `malloc` draws on.
//!
//! A GPU runs all of its resident threads at once, and the simulator only a few. If a block's bytes came free
//! at once, a heap that is far too small for a GPU would seem ample. So until the launch ends, the bytes of a
//! freed block serve only the thread that allocated it, and the threads of later teams that take its place.

use crate::fault::Space;
use crate::memory::{Memory, Pages};
use rustc_hash::FxHashMap;

/// CUDA's default for `CU_LIMIT_MALLOC_HEAP_SIZE`.
const DEFAULT_BYTES: u64 = 8 << 20;
const ALIGN: u64 = 16;

/// Numbers the threads that a full device holds at once. Threads that get the same seat never run at the same time.
pub type Seat = u64;

struct HeapBlock {
    pages: Pages,
    charge: u64,
    launch: u64,
    seat: Seat,
}

pub struct Heap {
    pub limit: u64,
    /// How many kernels that use the heap have ended. The first one fixes the limit.
    launches: u64,
    live: FxHashMap<u64, HeapBlock>,
    /// Freed blocks by capacity. The host keeps them, as another team may be racing to use one.
    spare: FxHashMap<u64, Vec<Pages>>,
    /// The bytes that each seat has allocated and freed in this launch.
    held: FxHashMap<Seat, u64>,
    /// The bytes of the live blocks, and those in `held`.
    taken: u64,
    /// During a launch that will be undone: the older blocks that it has freed, by address.
    set_aside: Option<Vec<(u64, HeapBlock)>>,
}

impl Default for Heap {
    fn default() -> Heap {
        let (live, spare, held) = Default::default();
        Heap { limit: DEFAULT_BYTES, launches: 0, live, spare, held, taken: 0, set_aside: None }
    }
}

impl Heap {
    pub fn has_been_used(&self) -> bool {
        self.launches > 0 || self.taken > 0
    }

    pub fn allocate(&mut self, memory: &Memory, bytes: u64, seat: Seat) -> Option<u64> {
        let charge = bytes.max(1).checked_next_multiple_of(ALIGN)?;
        let held = self.held.entry(seat).or_default();
        let reused = charge.min(*held);
        if charge - reused > self.limit - self.taken {
            return None;
        }
        let capacity = charge.checked_next_power_of_two()?;
        let pages = match self.spare.entry(capacity).or_default().pop() {
            Some(pages) => {
                // SAFETY: the block has `capacity` bytes.
                unsafe { pages.start().write_bytes(0, charge as usize) };
                pages
            }
            None => Pages::new(capacity)?,
        };
        let address = memory.map(pages.start(), bytes, 0, Space::Global)?;
        *held -= reused;
        self.taken += charge - reused;
        self.live.insert(address, HeapBlock { pages, charge, launch: self.launches, seat });
        Some(address)
    }

    /// Says whether there was such a block.
    pub fn free(&mut self, memory: &Memory, address: u64) -> bool {
        let Some(block) = self.live.remove(&address) else { return false };
        if let Some(set_aside) = self.set_aside.as_mut().filter(|_| block.launch != self.launches) {
            memory.remap(address, std::ptr::null_mut());
            self.taken -= block.charge;
            set_aside.push((address, block));
            return true;
        }
        let HeapBlock { pages, charge, launch, seat } = block;
        memory.unmap(address);
        if launch == self.launches {
            *self.held.entry(seat).or_default() += charge;
        } else {
            self.taken -= charge;
        }
        self.spare.entry(charge.next_power_of_two()).or_default().push(pages);
        true
    }

    /// The addresses of the live blocks that the running launch has allocated.
    pub fn new_blocks(&self) -> Vec<u64> {
        self.live
            .iter()
            .filter(|(_, block)| block.launch == self.launches)
            .map(|(address, _)| *address)
            .collect()
    }

    /// The next launch ends with [`Heap::undo_launch`].
    pub fn expect_undo(&mut self) {
        self.set_aside = Some(Vec::new());
    }

    pub fn undo_launch(&mut self, memory: &Memory) {
        for address in self.new_blocks() {
            self.free(memory, address);
        }
        self.taken -= self.held.drain().map(|(_, bytes)| bytes).sum::<u64>();
        for (address, block) in self.set_aside.take().into_iter().flatten() {
            memory.remap(address, block.pages.start());
            self.taken += block.charge;
            self.live.insert(address, block);
        }
    }

    pub fn end_launch(&mut self) {
        self.taken -= self.held.drain().map(|(_, bytes)| bytes).sum::<u64>();
        self.launches += 1;
    }
}
