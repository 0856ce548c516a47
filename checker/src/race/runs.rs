//! Cuts a warp's access into runs, in which neighbouring threads take neighbouring elements.

use ferry_simulator::LANES;

use super::Threads;
use super::record::{SECTOR, WHOLE_SECTOR};

#[derive(Clone, Copy)]
pub struct Run {
    pub start: u64,
    pub end: u64,
    /// The one at `start`.
    pub thread: u32,
    /// Each thread takes `1 << shift` bytes, unless there is only one.
    pub shift: u32,
}

impl Run {
    #[inline]
    pub fn of_one(thread: u32, address: u64, bytes: u64) -> Self {
        Self { start: address, end: address + bytes, thread, shift: WHOLE_SECTOR }
    }

    #[inline]
    pub fn thread_at(&self, address: u64) -> u32 {
        match self.shift {
            WHOLE_SECTOR => self.thread,
            shift => self.thread + (address.saturating_sub(self.start) >> shift) as u32,
        }
    }
}

/// With `is_shareable`, only the first two of several neighbours with one address are visited: whatever races
/// with the others races with one of those.
#[inline]
pub fn split(
    threads: Threads,
    addresses: &[u64; LANES],
    bytes: u64,
    is_shareable: bool,
    mut visit: impl FnMut(Run),
) {
    let (mut left, mut follows) = (threads.lanes, 0);
    let paired = left & left << 1;
    if paired != 0 {
        if bytes.is_power_of_two() && bytes < SECTOR {
            follows = paired & steps_of(addresses, bytes);
        }
        if is_shareable && follows != paired {
            let repeats = paired & steps_of(addresses, 0);
            left &= !(repeats & repeats << 1);
        }
    }
    while left != 0 {
        let lane = left.trailing_zeros();
        let mut run = Run::of_one(threads.first + lane, addresses[lane as usize], bytes);
        let more = if run.start & (bytes - 1) == 0 { (follows >> lane >> 1).trailing_ones() } else { 0 };
        if more > 0 {
            (run.end, run.shift) = (run.end + u64::from(more) * bytes, bytes.ilog2());
        }
        left &= u32::MAX << (lane + more) << 1;
        visit(run);
    }
}

/// The lanes whose address is `step` past that of the lane before.
#[inline]
fn steps_of(addresses: &[u64; LANES], step: u64) -> u32 {
    let error = |lane: usize| addresses[lane].wrapping_sub(addresses[lane - 1]) ^ step;
    // The usual answer needs no comparisons, and so compiles to vector instructions on any processor.
    if error(1) == 0 && (1..LANES).fold(0, |errors, lane| errors | error(lane)) == 0 {
        return !1;
    }
    (1..LANES).fold(0, |mask, lane| mask | u32::from(error(lane) == 0) << lane)
}
