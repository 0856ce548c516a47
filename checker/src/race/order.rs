//! What happens before what, as one team sees it (OpenMP 5.2, 1.4.5 and 1.4.6).
//!
//! A team's run is cut into phases by its barriers and by the beginnings and ends of its regions. For most
//! kernels that is all: an access follows those of its own thread, and its team's in earlier phases.
//!
//! Any other order travels as a [`Clock`], through a mailbox that one thread posts to and another collects from:
//!
//! - An atomic write posts what its thread last released. An atomic read collects it for the next acquire flush.
//! - A lock orders nothing by itself, since another schedule could pass it the other way. But unlocking posts to
//!   the bytes written under the lock, and a thread that reads them under that lock acquires, unless it only adds
//!   to them. These clocks are made only when they are needed, by [`HandOvers`].
//! - A lock that was held across a barrier or a release flush is a signal, and so is `ordered`. Unlocking posts
//!   to the lock itself, and every later owner acquires.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use ferry_abi::check::{Fact, LockScope, Site};
use ferry_simulator::{LANES, lanes_of};
use rustc_hash::FxHashMap;

use super::WarpThreads;
use super::clock::Clock;
use super::hand_overs::{Guarded, HandOvers, Heard, Moment};
use super::lock_order::{Edge, LockId, LockOrder};
use super::locks::{Exclusion, Lock, LockSetId, LockSets};
use super::record::{AccessKind, AccessRecord, ByteMask, sectors};
use crate::lock;

/// A write under a lock is merged with one of this many before it, if that is of the same sector.
const MOST_MERGED_WRITES: usize = 16;

/// What the teams of a launch have in common.
#[derive(Default)]
pub struct Shared {
    lock_sets: Mutex<LockSets>,
    mail: Mutex<Mail>,
    has_mail: AtomicBool,
    hand_overs: Mutex<HandOvers>,
    lock_order: Mutex<LockOrder>,
}

impl Shared {
    /// After the launch.
    pub fn ring_of_locks(&self) -> Option<Fact> {
        std::mem::take(&mut *lock(&self.lock_order)).ring(&mut lock(&self.hand_overs))
    }
}

/// A mailbox keeps all that was ever posted to it. A probe and its access are two steps, so a reader may have seen
/// an older value than the last one posted.
#[derive(Default)]
struct Mail(FxHashMap<Mailbox, Vec<(ByteMask, Clock)>>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mailbox {
    Atomic { sector: u64, is_local: bool },
    Signal(Lock),
}

impl Mailbox {
    /// Whether it is kept by the team, not by the launch.
    fn is_local(self) -> bool {
        match self {
            Self::Atomic { is_local, .. } => is_local,
            Self::Signal(lock) => lock.is_team_local(),
        }
    }
}

impl Mail {
    fn post(&mut self, mailbox: Mailbox, bytes: ByteMask, clock: &Clock) {
        let letters = self.0.entry(mailbox).or_insert_with(|| Vec::with_capacity(1));
        match letters.iter_mut().find(|(theirs, _)| *theirs == bytes) {
            Some((_, earlier)) => earlier.absorb(clock),
            None => letters.push((bytes, clock.clone())),
        }
    }

    fn collect(&self, mailbox: Mailbox, bytes: ByteMask) -> Clock {
        let letters = self.0.get(&mailbox).into_iter().flatten().filter(|(theirs, _)| theirs & bytes != 0);
        letters.fold(Clock::default(), |all, (_, clock)| all.join(clock))
    }
}

/// A thread's own clocks, or those that a barrier has pooled for the whole team.
#[derive(Clone, Default)]
struct Clocks {
    acquired: Clock,
    /// Collected by atomic reads, and not yet acquired.
    pending: Clock,
    /// What the last release flush passes on, beside the flushing thread's own accesses.
    released: Clock,
}

#[derive(Clone, Default)]
struct ThreadOrder {
    clocks: Clocks,
    /// What it has acquired beyond its clocks, and the latest part of that.
    heard: Heard,
    last_read: Heard,
    /// The time of its last release flush in this phase, or zero.
    released_at: u32,
    held: Vec<Held>,
    locks: LockSetId,
    /// The address of its next read, if it will learn nothing from that.
    accumulates_at: Option<u64>,
}

#[derive(Clone)]
struct Held {
    lock: Lock,
    site: Site,
    depth: u32,
    since: u32,
    /// The bytes written under it.
    written: Vec<(Guarded, ByteMask)>,
}

pub struct Order {
    shared: Arc<Shared>,
    team: u32,
    now: u32,
    phase: u32,
    pooled: Clocks,
    pooled_heard: Heard,
    /// Empty until some thread flushes, locks or collects.
    threads: Vec<ThreadOrder>,
    thread_count: usize,
    /// For each warp, the lanes that hold a lock or have acquired something of their own.
    singular: [u32; LANES],
    /// Some thread has clocks that the next barrier must pool.
    has_unpooled: bool,
    mail: Mail,
}

impl Order {
    pub fn new(shared: Arc<Shared>, threads: u32) -> Self {
        Self {
            shared,
            team: 0,
            now: 0,
            phase: 0,
            pooled: Clocks::default(),
            pooled_heard: Heard::NOTHING,
            threads: Vec::new(),
            thread_count: threads as usize,
            singular: [0; _],
            has_unpooled: false,
            mail: Mail::default(),
        }
    }

    pub fn begin(&mut self, team: u32) {
        *self = Self { team, ..Self::new(Arc::clone(&self.shared), self.thread_count as u32) };
    }

    pub fn team(&self) -> u32 {
        self.team
    }

    /// The team's time, which advances with each phase and each release.
    pub fn now(&self) -> u32 {
        self.now
    }

    /// The time at which this phase began.
    pub fn phase(&self) -> u32 {
        self.phase
    }

    pub fn tick(&mut self) -> u32 {
        self.now = self.now.saturating_add(1);
        self.now
    }

    fn thread(&mut self, thread: u32) -> &mut ThreadOrder {
        self.has_unpooled = true;
        self.threads.resize_with(self.thread_count, ThreadOrder::default);
        &mut self.threads[thread as usize]
    }

    /// Whether nothing else has ordered the team's threads so far.
    #[inline]
    pub fn has_barriers_alone(&self) -> bool {
        self.threads.is_empty()
    }

    /// The lanes that hold a lock or have a clock of their own, and so must be judged one at a time.
    #[inline]
    pub fn singular(&self, threads: WarpThreads) -> u32 {
        self.singular[threads.warp()] & threads.lanes
    }

    fn classify(&mut self, thread: u32) {
        let state = &self.threads[thread as usize];
        let is_singular =
            !state.held.is_empty() || !state.clocks.acquired.is_empty() || state.heard != Heard::NOTHING;
        let (mask, lane) = (&mut self.singular[thread as usize / LANES], thread as usize % LANES);
        *mask = *mask & !(1 << lane) | u32::from(is_singular) << lane;
    }

    /// Whether an acquire has ordered anything before the whole team, or before this thread.
    #[inline]
    pub fn has_acquired(&self, thread: Option<u32>) -> bool {
        !self.pooled.acquired.is_empty()
            || self.pooled_heard != Heard::NOTHING
            || thread
                .and_then(|it| self.threads.get(it as usize))
                .is_some_and(|it| !it.clocks.acquired.is_empty() || it.heard != Heard::NOTHING)
    }

    #[inline]
    pub fn locks_of(&self, thread: u32) -> LockSetId {
        self.threads.get(thread as usize).map_or(LockSetId::NONE, |it| it.locks)
    }

    /// Each lock that is held, by its owner and where it was taken.
    pub fn holders(&self) -> impl Iterator<Item = (u32, Site)> {
        (0..).zip(&self.threads).flat_map(|(thread, it)| it.held.iter().map(move |held| (thread, held.site)))
    }

    /// Adds what the team and this thread have heard to their clocks. Gives whether there was any.
    pub fn catch_up(&mut self, thread: u32) -> bool {
        let own = self.threads.get_mut(thread as usize).map(|it| (&mut it.heard, &mut it.clocks));
        let mut has_learnt = false;
        for (heard, clocks) in own.into_iter().chain([(&mut self.pooled_heard, &mut self.pooled)]) {
            if *heard != Heard::NOTHING {
                clocks.acquired =
                    clocks.acquired.join(&lock(&self.shared.hand_overs).clock(std::mem::take(heard)));
                has_learnt = true;
            }
        }
        has_learnt
    }

    /// Those of `bytes` where `old` happens before `new`, an access of this team's in this phase, as far as the thread
    /// has [caught up](Self::catch_up).
    #[inline]
    pub fn precedes(
        &self,
        old: &AccessRecord,
        new: &AccessRecord,
        bytes: ByteMask,
        has_acquired: bool,
    ) -> ByteMask {
        let plainly = match old.team == self.team {
            true if old.time < self.phase => return bytes,
            true => old.same_thread(new, bytes),
            false => 0,
        };
        if has_acquired { plainly | self.is_acquired(old, new, bytes & !plainly) } else { plainly }
    }

    #[inline(never)]
    fn is_acquired(&self, old: &AccessRecord, new: &AccessRecord, bytes: ByteMask) -> ByteMask {
        old.threads_where(new, bytes, |theirs, mine| {
            let own = self.threads.get(mine as usize).map(|it| &it.clocks);
            own.into_iter().chain([&self.pooled]).any(|it| it.acquired.has_passed(old.team, theirs, old.time))
        })
    }

    pub fn exclusion(&self, old: &AccessRecord, new: &AccessRecord) -> Exclusion {
        match (old.locks(), new.locks(), old.team == new.team) {
            (LockSetId::NONE, ..) | (_, LockSetId::NONE, _) => Exclusion::None,
            (a, b, true) if a == b => Exclusion::Mutual,
            (a, b, same_team) => lock(&self.shared.lock_sets).exclusion(a, b, same_team),
        }
    }

    /// A barrier: what any thread has done or learnt, all now know.
    pub fn meet(&mut self) {
        self.phase = self.tick();
        if !std::mem::take(&mut self.has_unpooled) {
            return;
        }
        for first in (0..self.thread_count as u32).step_by(LANES) {
            let lanes = u32::MAX >> LANES.saturating_sub(self.thread_count - first as usize);
            self.pooled.released = self.released_by(WarpThreads { first, lanes });
        }
        let mut previous = Clocks::default();
        for thread in 0..self.thread_count {
            let own = std::mem::take(&mut self.threads[thread].clocks);
            if !own.acquired.is(&previous.acquired) || !own.pending.is(&previous.pending) {
                self.pooled.acquired = self.pooled.acquired.join(&own.acquired);
                self.pooled.pending = self.pooled.pending.join(&own.pending);
                previous = own;
            }
            let heard = std::mem::take(&mut self.threads[thread].heard);
            if heard != Heard::NOTHING {
                self.pooled_heard = lock(&self.shared.hand_overs).both(self.pooled_heard, heard);
            }
            self.threads[thread].released_at = 0;
            self.classify(thread as u32);
        }
    }

    /// All that happens before a thread that has acquired this clock, apart from its own accesses in this phase.
    fn known_with(&self, acquired: &Clock) -> Clock {
        self.pooled.acquired.join(acquired).with_team(self.team, self.phase)
    }

    pub fn release_flush(&mut self, threads: WarpThreads) {
        let (now, mut last) = (self.tick(), Memo::default());
        for thread in threads.each() {
            self.catch_up(thread);
            let acquired = self.thread(thread).clocks.acquired.clone();
            let released = last.get([&acquired], || self.known_with(&acquired));
            let state = self.thread(thread);
            (state.clocks.released, state.released_at) = (released, now);
        }
    }

    pub fn acquire_flush(&mut self, threads: WarpThreads) {
        if self.threads.is_empty() {
            return;
        }
        let (pooled, mut last) = (self.pooled.pending.clone(), Memo::default());
        for thread in threads.each() {
            let Clocks { acquired, pending, .. } = &mut self.thread(thread).clocks;
            *acquired = last.get([acquired, pending], || acquired.join(pending).join(&pooled));
            self.classify(thread);
        }
    }

    /// What an atomic write by these threads passes on.
    fn released_by(&self, threads: WarpThreads) -> Clock {
        let (mut clock, mut times, mut previous) =
            (self.pooled.released.clone(), [0; LANES], &Clock::default());
        for lane in lanes_of(threads.lanes) {
            let state = &self.threads[threads.first as usize + lane];
            if !state.clocks.released.is(previous) {
                previous = &state.clocks.released;
                clock = clock.join(previous);
            }
            times[lane] = state.released_at;
        }
        clock.with_warp(self.team, threads.warp(), times)
    }

    fn post(&mut self, mailbox: Mailbox, bytes: ByteMask, clock: &Clock) {
        if mailbox.is_local() {
            self.mail.post(mailbox, bytes, clock);
        } else {
            lock(&self.shared.mail).post(mailbox, bytes, clock);
            self.shared.has_mail.store(true, SeqCst);
        }
    }

    fn collect(&self, mailbox: Mailbox, bytes: ByteMask) -> Clock {
        match mailbox.is_local() {
            true => self.mail.collect(mailbox, bytes),
            false if self.shared.has_mail.load(SeqCst) => lock(&self.shared.mail).collect(mailbox, bytes),
            false => Clock::default(),
        }
    }

    fn acquire(&mut self, thread: u32, clock: &Clock) {
        if !clock.is_empty() {
            let acquired = &mut self.thread(thread).clocks.acquired;
            *acquired = acquired.join(clock);
        }
    }

    /// Posts or collects the clocks that an access passes on. This comes after the access is judged, since a read
    /// must not be excused by the order that it creates itself.
    #[inline]
    pub fn communicate(
        &mut self,
        kind: AccessKind,
        threads: WarpThreads,
        addresses: &[u64; LANES],
        bytes: u64,
        is_local: bool,
    ) {
        let carries = match kind {
            AccessKind::AtomicWrite => !self.threads.is_empty(),
            AccessKind::AtomicRead => !self.threads.is_empty() || self.shared.has_mail.load(SeqCst),
            _ => false,
        };
        let mut left = if carries { threads.lanes } else { 0 };
        while left != 0 {
            let address = addresses[left.trailing_zeros() as usize];
            let lanes =
                lanes_of(left).fold(0, |all, lane| all | u32::from(addresses[lane] == address) << lane);
            left &= !lanes;
            for (sector, bytes) in sectors(address, address + bytes) {
                self.atomic(
                    kind,
                    WarpThreads { lanes, ..threads },
                    Mailbox::Atomic { sector, is_local },
                    bytes,
                );
            }
        }
        for lane in lanes_of(self.singular(threads)) {
            let accumulates_at = self.threads[threads.first as usize + lane].accumulates_at.take();
            if kind == AccessKind::Read && accumulates_at == Some(addresses[lane]) {
                continue;
            }
            for (sector, bytes) in sectors(addresses[lane], addresses[lane] + bytes) {
                self.under_locks(kind, threads.first + lane as u32, sector, bytes, is_local);
            }
        }
    }

    fn atomic(&mut self, kind: AccessKind, threads: WarpThreads, mailbox: Mailbox, bytes: ByteMask) {
        let clock = if kind.writes() { self.released_by(threads) } else { self.collect(mailbox, bytes) };
        if clock.is_empty() {
            return;
        } else if kind.writes() {
            return self.post(mailbox, bytes, &clock);
        }
        let mut last = Memo::default();
        for thread in threads.each() {
            let pending = &mut self.thread(thread).clocks.pending;
            *pending = last.get([pending], || pending.join(&clock));
        }
    }

    pub fn accumulate(&mut self, threads: WarpThreads, addresses: &[u64; LANES]) {
        for lane in lanes_of(self.singular(threads)) {
            self.threads[threads.first as usize + lane].accumulates_at = Some(addresses[lane]);
        }
    }

    fn under_locks(&mut self, kind: AccessKind, thread: u32, sector: u64, bytes: ByteMask, is_local: bool) {
        let ThreadOrder { held, heard, last_read, .. } = &mut self.threads[thread as usize];
        // The compiler's lock stands for atomics, and `ordered` has handed over all there is.
        for held in
            held.iter_mut().filter(|it| !matches!(it.lock.scope, LockScope::Device | LockScope::Ordered))
        {
            let team = (is_local || held.lock.is_team_local()).then_some(self.team);
            let place = Guarded { lock: held.lock, sector, team };
            if kind.writes() {
                match held.written.iter_mut().rev().take(MOST_MERGED_WRITES).find(|(it, _)| *it == place) {
                    Some((_, written)) => *written |= bytes,
                    None => held.written.push((place, bytes)),
                }
                continue;
            }
            let mut hand_overs = lock(&self.shared.hand_overs);
            let news = hand_overs.collect(place, bytes);
            if news != Heard::NOTHING && news != *last_read {
                (*heard, *last_read, self.has_unpooled) = (hand_overs.both(*heard, news), news, true);
            }
        }
    }

    fn moment(&self, thread: u32) -> Moment {
        let ThreadOrder { clocks, heard, .. } = &self.threads[thread as usize];
        let acquired = self.pooled.acquired.join(&clocks.acquired);
        let heard = lock(&self.shared.hand_overs).both(self.pooled_heard, *heard);
        Moment { team: self.team, thread, time: self.now, phase: self.phase, acquired, heard }
    }

    pub fn lock(&mut self, thread: u32, lock: Lock, site: Site, may_wait: bool) {
        let since = self.now;
        let held = &mut self.thread(thread).held;
        if let Some(nested) = held.iter_mut().find(|held| held.lock == lock) {
            nested.depth += 1;
            return;
        }
        let is_nested = !held.is_empty();
        self.acquire(thread, &self.collect(Mailbox::Signal(lock), ByteMask::MAX));
        if is_nested && may_wait {
            self.note_lock_order(thread, lock, site);
        }
        self.thread(thread).held.push(Held { lock, site, depth: 1, since, written: Vec::new() });
        self.count_locks(thread);
    }

    fn note_lock_order(&self, thread: u32, next: Lock, site: Site) {
        let id = |lock: Lock| -> LockId { (lock, lock.is_team_local().then_some(self.team)) };
        let (held, moment) = (&self.threads[thread as usize].held, self.moment(thread));
        let is_users = |lock: Lock| matches!(lock.scope, LockScope::Memory | LockScope::Team);
        for first in held.iter().filter(|it| is_users(it.lock) && is_users(next)) {
            let (held, moment) = (held.iter().map(|it| id(it.lock)).collect(), moment.clone());
            let edge = Edge { to: id(next), held, sites: [first.site, site], moment };
            lock(&self.shared.lock_order).add(id(first.lock), edge);
        }
    }

    pub fn unlock(&mut self, thread: u32, lock: Lock) {
        // It is wrong to release another thread's lock, but it works as a signal.
        let holds = |it: &ThreadOrder| it.held.iter().position(|held| held.lock == lock);
        let own = holds(self.thread(thread)).map(|index| (thread, index));
        let owner = own.or_else(|| (0..).zip(&self.threads).find_map(|(at, it)| Some((at, holds(it)?))));
        let (mut is_signal, mut written) = (own.is_none() || lock.scope == LockScope::Ordered, Vec::new());
        if let Some((owner, index)) = owner {
            let state = &mut self.threads[owner as usize];
            state.held[index].depth -= 1;
            if state.held[index].depth > 0 {
                return;
            }
            let held = state.held.remove(index);
            is_signal |= held.since < self.phase.max(state.released_at) && lock.scope != LockScope::Device;
            written = held.written;
            self.count_locks(owner);
        }
        if is_signal || !written.is_empty() {
            self.tick();
        }
        if !written.is_empty() {
            let (moment, last_read) = (self.moment(thread), self.threads[thread as usize].last_read);
            crate::lock(&self.shared.hand_overs).post(moment, &written, last_read);
        }
        if is_signal {
            self.catch_up(thread);
            self.post(Mailbox::Signal(lock), ByteMask::MAX, &self.moment(thread).added_to(&Clock::default()));
        }
    }

    fn count_locks(&mut self, thread: u32) {
        let state = &mut self.threads[thread as usize];
        let locks: Vec<Lock> = state.held.iter().map(|held| held.lock).collect();
        state.locks =
            if locks.is_empty() { LockSetId::NONE } else { lock(&self.shared.lock_sets).number(&locks) };
        self.classify(thread);
    }
}

/// Remembers the last result, so that lanes with the same clocks go on sharing one copy.
struct Memo<const N: usize>(Option<([Clock; N], Clock)>);

impl<const N: usize> Default for Memo<N> {
    fn default() -> Self {
        Self(None)
    }
}

impl<const N: usize> Memo<N> {
    fn get(&mut self, inputs: [&Clock; N], compute: impl FnOnce() -> Clock) -> Clock {
        self.0.take_if(|(last, _)| !last.iter().zip(inputs).all(|(a, b)| a.is(b)));
        self.0.get_or_insert_with(|| (inputs.map(Clock::clone), compute())).1.clone()
    }
}
