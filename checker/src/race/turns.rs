//! Tells apart the iterations of a divided loop that one thread, or one team, happened to get.
//!
//! Each iteration begins at a new time. A record from after the loop's start and before the iteration's is then of
//! another iteration, which the same schedule need not have given to the same thread.

use std::ops::Range;

use ferry_simulator::lanes_of;

use super::WarpThreads;
use super::record::{AccessRecord, ByteMask};

/// The times of the earlier iterations of the loops that are running. Outside a loop, a range ends at zero.
#[derive(Default)]
pub struct Turns {
    team: Range<u32>,
    threads: Vec<Range<u32>>,
    /// When the latest iteration of any began.
    latest: u32,
}

fn advance(earlier: &mut Range<u32>, now: Option<u32>) {
    *earlier = now.map_or(0..0, |now| if earlier.end == 0 { now..now } else { earlier.start..now });
}

impl Turns {
    /// These threads, or else the team, begin an iteration `now`, or without that leave their loop.
    pub fn advance(&mut self, threads: Option<WarpThreads>, now: Option<u32>) {
        self.latest = now.unwrap_or(self.latest);
        let Some(WarpThreads { first, lanes }) = threads else { return advance(&mut self.team, now) };
        let end = (first + u32::BITS) as usize;
        self.threads.resize(self.threads.len().max(end), 0..0);
        lanes_of(lanes).for_each(|lane| advance(&mut self.threads[first as usize + lane], now));
    }

    /// Those of the `ordered` bytes where `old` is of another iteration than `new`.
    #[inline]
    pub fn by_chance(&self, old: &AccessRecord, new: &AccessRecord, ordered: ByteMask) -> ByteMask {
        if old.time >= self.latest || ordered == 0 || old.team != new.team {
            return 0;
        } else if self.team.contains(&old.time) {
            return ordered;
        }
        old.threads_where(new, ordered, |theirs, mine| {
            theirs == mine && self.threads.get(mine as usize).is_some_and(|it| it.contains(&old.time))
        })
    }
}
