//! Finds data races by OpenMP's happens-before order, whatever order the simulator ran the threads in.
//!
//! Each object has a [`AccessHistory`], which keeps a few [records](record) of accesses for each 64 bytes. A new access
//! races with a record if they conflict, hold no lock in common, and the team's [`Order`] does not put the record
//! first. Every record is of a real access, so forgetting one can lose a race but never invent one.

mod clock;
mod found;
mod hand_overs;
mod history;
mod judge;
mod lock_order;
mod locks;
mod order;
mod record;
#[cfg(test)]
mod tests;
mod turns;

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use ferry_abi::check::{Byte, Division, Fact, LockScope, Probe, Site};
use ferry_simulator::{Argument, Fault, LANES, lanes_of};

use self::found::Races;
pub use self::history::AccessHistory;
use self::locks::Lock;
use self::order::Order;
use self::record::{AccessKind, AccessRecord};
pub use self::record::{ByteMask, SECTOR, sectors};
use self::turns::Turns;
use crate::lanes::LaneGroup;
use crate::{lock, sync};

/// One launch of a kernel. Launches are ordered, so nothing outlives it.
pub struct LaunchRaces {
    generation: u64,
    teams: u32,
    threads: u32,
    order: Arc<order::Shared>,
    found: Mutex<(Races, sync::SyncFindings)>,
}

/// The upper half of a [`history::Cursor`]'s generation.
fn new_generation() -> u64 {
    static LAST: AtomicU32 = AtomicU32::new(1);
    u64::from(LAST.fetch_add(1, Relaxed)) << 32
}

impl LaunchRaces {
    pub fn new(teams: u32, threads: u32) -> Self {
        Self { generation: new_generation(), teams, threads, order: Arc::default(), found: Mutex::default() }
    }

    /// Each fact with its count, in a fixed order. Every [`TeamRaces`] must have been dropped.
    pub fn findings(&self, fault: Option<&Fault>) -> Vec<(Fact, u64)> {
        let (races, others) = std::mem::take(&mut *lock(&self.found));
        // A run that has ended early may have ended in that very deadlock.
        let ring = fault.is_none().then(|| self.order.ring_of_locks()).flatten().map(|fact| (fact, 1));
        races.facts().chain(ring).chain(others.facts(self.teams, self.threads, fault)).collect()
    }
}

/// The object that an access falls in.
pub struct AccessedObject<'a> {
    pub history: &'a AccessHistory,
    pub range: Range<u64>,
    /// No other team can reach it.
    pub is_team_local: bool,
    /// It outlasts the launch, so no iteration can have it to itself.
    pub is_mapped: bool,
    pub name: &'a dyn Fn(u64) -> Byte,
}

/// Some threads of one warp.
#[derive(Clone, Copy)]
pub struct WarpThreads {
    pub first: u32,
    pub lanes: u32,
}

impl WarpThreads {
    pub fn warp(self) -> usize {
        self.first as usize / LANES
    }

    pub fn each(self) -> impl Iterator<Item = u32> {
        lanes_of(self.lanes).map(move |lane| self.first + lane as u32)
    }
}

/// Follows one team at a time.
pub struct TeamRaces {
    launch: Arc<LaunchRaces>,
    generation: u64,
    order: Order,
    progress: sync::Progress,
    races: Races,
    turns: Turns,
}

impl TeamRaces {
    pub fn new(launch: Arc<LaunchRaces>) -> Self {
        Self {
            generation: 0,
            order: Order::new(Arc::clone(&launch.order), launch.threads),
            progress: sync::Progress::default(),
            races: Races::default(),
            turns: Turns::default(),
            launch,
        }
    }

    pub fn begin(&mut self, team: u32) {
        self.generation = new_generation();
        self.order.begin(team);
        self.progress.begin(team);
        self.turns = Turns::default();
    }

    pub fn has_several_threads(&self) -> bool {
        self.progress.has_several_threads()
    }

    pub fn end(&mut self) {
        self.progress.end(self.order.holders());
    }

    /// Checks an access inside the object, by a warp whose lane 0 is the thread `first`. For a plain read, returns
    /// the bytes of the first lane's sector that any thread of the team may read again without a check.
    pub fn access(
        &mut self,
        target: &AccessedObject,
        probe: Probe,
        site: Site,
        first: u32,
        group: &LaneGroup,
    ) -> ByteMask {
        let (threads, bytes) = (WarpThreads { first, lanes: group.lanes }, group.bytes);
        self.resume(threads);
        let Some(kind) = AccessKind::of(probe).filter(|_| bytes > 0 && !self.progress.is_broken()) else {
            return 0;
        };
        self.progress.has_polled |= kind == AccessKind::AtomicRead;
        // A barrier orders all that came before in memory that one team has to itself.
        let is_local = target.is_team_local || self.launch.teams == 1;
        let generation = match is_local {
            true => self.generation | u64::from(self.order.phase()),
            false => self.launch.generation,
        };
        let like =
            AccessRecord::new(self.order.team(), self.order.now(), site, kind, !self.progress.in_region());
        let mut cursor = target.history.cursor(&target.range, generation);
        let mut judge = judge::RaceJudge {
            order: &mut self.order,
            races: &mut self.races,
            turns: &self.turns,
            target,
            bytes,
            is_local,
        };
        judge.group(&mut cursor, like, first, group);
        let is_plain = kind == AccessKind::Read && self.order.has_barriers_alone();
        let settled = if is_plain { cursor.settled(group.first_address(), kind) } else { 0 };
        drop(cursor);
        self.order.communicate(kind, threads, group.addresses, bytes, is_local);
        settled
    }

    /// Any probe of the device's that is not an access.
    pub fn synchronise(&mut self, probe: Probe, site: Site, threads: WarpThreads, arguments: [Argument; 3]) {
        self.resume(threads);
        let [addresses, counts, others] = arguments;
        match probe {
            Probe::ReleaseFlush => self.order.release_flush(threads),
            Probe::AcquireFlush => self.order.acquire_flush(threads),
            Probe::Lock | Probe::Unlock => {
                self.progress.has_polled = true;
                for (lane, thread) in lanes_of(threads.lanes).zip(threads.each()) {
                    let Some(scope) = LockScope::from_number(others[lane]) else { continue };
                    let lock = Lock { scope, address: addresses[lane] };
                    match probe {
                        Probe::Lock => self.order.lock(thread, lock, site, counts[lane] == 0),
                        _ => self.order.unlock(thread, lock),
                    }
                }
            }
            Probe::NextTurn | Probe::EndTurns => {
                let threads = self.progress.in_region().then_some(threads);
                let has_peers =
                    if threads.is_some() { self.has_several_threads() } else { self.launch.teams > 1 };
                let now = (probe == Probe::NextTurn && has_peers).then(|| self.order.tick());
                self.turns.advance(threads, now);
            }
            Probe::Accumulate => self.order.accumulate(threads, addresses.values),
            Probe::Fork => {
                self.progress.fork(site);
                self.order.meet();
            }
            Probe::Enter => self.progress.enter(threads),
            Probe::Barrier => self.progress.arrive(threads, Some(site)),
            Probe::Workshare => self.progress.share_work(threads, site),
            Probe::Leave => self.progress.arrive(threads, None),
            Probe::Join => self.progress.join(),
            Probe::Loop => {
                let lane = threads.lanes.trailing_zeros() as usize;
                if let Some(division) = Division::from_number(others[lane]) {
                    self.progress.note_loop(site, division, counts[lane]);
                }
            }
            _ => {}
        }
    }

    /// No probe says that a barrier has opened, but the first thread to go on shows it.
    #[inline]
    fn resume(&mut self, threads: WarpThreads) {
        if self.progress.was_waiting(threads) {
            self.progress.open_barrier();
            self.order.meet();
        }
    }
}

impl Drop for TeamRaces {
    fn drop(&mut self) {
        let others = self.progress.finish(self.order.holders());
        let (all_races, all_others) = &mut *lock(&self.launch.found);
        all_races.absorb(std::mem::take(&mut self.races));
        all_others.absorb(others);
    }
}
