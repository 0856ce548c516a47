//! Keeps what a launch overwrites in global memory, to tell what the launch changed and to undo that.
//!
//! Memory is saved in small blocks, just before the first write to each. The cost thus follows what a kernel
//! writes, however much is allocated.

use super::Context;
use super::lanes::lanes_of;
use crate::address::{self, global_slot};
use crate::memory::{Memory, lock};
use crate::program::{Access, Op};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const BLOCK_BYTES: u64 = 1024;
const WORD_BYTES: u64 = 8;
const MOST_KEPT_OUTPUT: usize = 1 << 20;

/// What a launch did. Its digests do not depend on the order in which its teams ran.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// For each allocation whose bytes changed, by its address. The launch's own heap blocks are left out.
    /// The host's memory counts as one allocation, at zero.
    pub changes: BTreeMap<u64, u64>,
    pub output: u64,
    /// What it printed, unless that is over a megabyte.
    pub printed: Option<Vec<u8>>,
    /// The bytes of global memory that it stored to, even with the values that they had. A rehearsal has none.
    pub written: Vec<Range<u64>>,
}

struct SavedBlock {
    old: Box<[u8]>,
    /// A bit for each byte.
    written: [u64; (BLOCK_BYTES / 64) as usize],
}

#[derive(Default)]
pub struct Journal {
    /// Each block that may have been written, by its address.
    blocks: Mutex<FxHashMap<u64, SavedBlock>>,
    /// The old value of each byte of the host's that may have been written, by its word's address. The other bytes
    /// must be left alone: they may be the allocator's, or those of the frames that run the launch.
    host_words: Mutex<FxHashMap<u64, HostWord>>,
    output: AtomicU64,
    printed: Mutex<Vec<u8>>,
}

type HostWord = [Option<u8>; WORD_BYTES as usize];

/// Each saved byte of a word, as its place and its old value.
fn saved_bytes(address: u64, word: &HostWord) -> impl Iterator<Item = (*mut u8, u8)> {
    (address..).zip(word).filter_map(|(address, old)| Some((host_byte(address), (*old)?)))
}

fn host_byte(address: u64) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The part of an allocation that lies in a block.
struct Part {
    allocation: u64,
    address: u64,
    bytes: *mut [u8],
}

impl Part {
    fn of(block: u64, memory: &Memory) -> Option<Part> {
        let region = memory.region(block)?;
        let address = block.max(region.base);
        let length = (block + BLOCK_BYTES).min(region.base + region.size).checked_sub(address)?;
        let bytes = std::ptr::slice_from_raw_parts_mut(region.host_at(address), length as usize);
        Some(Part { allocation: region.base, address, bytes })
    }
}

impl Context<'_> {
    /// Call this before every store and atomic.
    #[inline(always)]
    pub fn save_before_write(&self, op: &Op, access: &Access) {
        if let Some(journal) = self.launch.journal {
            self.save_in(journal, op, access);
            self.save_host_bytes(journal, op, access);
        }
    }

    #[cold]
    fn save_host_bytes(&self, journal: &Journal, op: &Op, access: &Access) {
        let Some(host_memory) = &self.launch.host_memory else { return };
        let (mut words, bytes) = (lock(&journal.host_words), access.bytes());
        let is_open = |&start: &u64| {
            address::is_host(start)
                && host_memory.region(start).is_some_and(|it| it.is_writable && it.holds(start, bytes))
        };
        for start in lanes_of(self.lanes).map(|lane| self.address(op, access, lane)).filter(is_open) {
            for address in start..start + bytes {
                let word = words.entry(address / WORD_BYTES * WORD_BYTES).or_default();
                // SAFETY: the byte is mapped, and no team writes it before it is saved.
                word[(address % WORD_BYTES) as usize]
                    .get_or_insert_with(|| unsafe { host_byte(address).read() });
            }
        }
    }

    #[cold]
    fn save_in(&self, journal: &Journal, op: &Op, access: &Access) {
        let (mut blocks, block_of) = (None, |address: u64| address & !(BLOCK_BYTES - 1));
        let addresses = lanes_of(self.lanes).map(|lane| self.address(op, access, lane));
        let mut addresses = addresses.filter(|it| it & address::WINDOW_MASK == address::GLOBAL).peekable();
        // An access is aligned to its size, so it lies in one block, and its bits in one word.
        let bits = u64::MAX >> (64 - access.bytes().clamp(1, 64));
        while let Some(block) = addresses.peek().copied().map(block_of) {
            let mut written = [0; (BLOCK_BYTES / 64) as usize];
            while let Some(address) = addresses.next_if(|it| block_of(*it) == block) {
                written[(address % BLOCK_BYTES / 64) as usize] |= bits << (address % 64);
            }
            let Some(part) = Part::of(block, self.launch.memory) else { continue };
            let blocks = blocks.get_or_insert_with(|| lock(&journal.blocks));
            // SAFETY: the bytes are live, and no team writes them before they are saved.
            let save = || SavedBlock { old: unsafe { &*part.bytes }.into(), written };
            let saved = blocks.entry(block).or_insert_with(save);
            saved.written.iter_mut().zip(written).for_each(|(all, new)| *all |= new);
        }
    }
}

impl Journal {
    pub fn note_output(&self, text: &[u8]) {
        self.output.fetch_add(digest(text), Relaxed);
        let mut printed = lock(&self.printed);
        if printed.len() <= MOST_KEPT_OUTPUT {
            printed.extend(text);
        }
    }

    /// As runs, none of which leaves its block.
    pub fn written(&self) -> Vec<Range<u64>> {
        let mut runs: Vec<Range<u64>> = Vec::new();
        for (&block, saved) in lock(&self.blocks).iter() {
            for (first, mut bits) in (block..).step_by(64).zip(saved.written) {
                while bits != 0 {
                    let skipped = bits.trailing_zeros();
                    let end = skipped + (bits >> skipped).trailing_ones();
                    bits &= u64::MAX.checked_shl(end).unwrap_or(0);
                    let run = first + u64::from(skipped)..first + u64::from(end);
                    match runs.last_mut().filter(|last| last.end == run.start && run.start != block) {
                        Some(last) => last.end = run.end,
                        None => runs.push(run),
                    }
                }
            }
        }
        runs
    }

    /// `new_blocks` has the slots that the launch got from `malloc`. Their addresses differ from one launch to
    /// the next, so all pointers to them count as equal.
    pub fn effects(&self, memory: &Memory, new_blocks: &FxHashSet<usize>) -> Effects {
        let is_new = |address| global_slot(address).is_some_and(|slot| new_blocks.contains(&slot));
        let printed =
            Some(std::mem::take(&mut *lock(&self.printed))).filter(|it| it.len() <= MOST_KEPT_OUTPUT);
        let mut effects = Effects { output: self.output.load(Relaxed), printed, ..Effects::default() };
        for (&block, SavedBlock { old, .. }) in
            lock(&self.blocks).iter().filter(|(block, _)| !is_new(**block))
        {
            let Some(Part { allocation, address, bytes }) = Part::of(block, memory) else { continue };
            // SAFETY: the bytes are live, and a launch with a journal has the device to itself.
            let now = unsafe { &*bytes };
            if *now == **old {
                continue;
            }
            let (head, rest) = now.split_at(now.len().min(address.wrapping_neg() as usize % 8));
            let (words, tail) = rest.as_chunks();
            let words = words.iter().map(|stored| !u64::from_le_bytes(*stored));
            let words: Vec<u64> =
                words.map(|word| if is_new(word) { address::GLOBAL } else { word }).collect();
            let sum = effects.changes.entry(allocation).or_default();
            *sum = sum.wrapping_add(digest((block, head, words, tail)));
        }
        for (place, old) in lock(&self.host_words).iter().flat_map(|(&at, word)| saved_bytes(at, word)) {
            // SAFETY: the launch found the byte mapped.
            let now = unsafe { place.read() };
            if now != old {
                let sum = effects.changes.entry(0).or_default();
                *sum = sum.wrapping_add(digest((place, now)));
            }
        }
        effects
    }

    /// The heap must be as it was before the launch.
    pub fn undo(&self, memory: &Memory) {
        for (&block, SavedBlock { old, .. }) in lock(&self.blocks).iter() {
            if let Some(Part { bytes, .. }) = Part::of(block, memory) {
                // SAFETY: as in `effects`.
                unsafe { &mut *bytes }.copy_from_slice(old);
            }
        }
        for (place, old) in lock(&self.host_words).iter().flat_map(|(&at, word)| saved_bytes(at, word)) {
            // SAFETY: the launch found the byte writable.
            unsafe { place.write(old) };
        }
    }
}
