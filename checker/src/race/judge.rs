//! Compares an access with the records of its bytes, and decides which records are worth keeping.
//!
//! A record is dropped when a later access is ordered after it and conflicts with everything that it would. Of many
//! similar accesses that are not ordered, such as all threads' reads of one word, the records of two threads are
//! kept as *witnesses*: whichever thread writes next differs from at least one of them, so the race is still found.

use ferry_abi::check::Site;
use ferry_simulator::lanes_of;

use super::found::Races;
use super::history::Cursor;
use super::locks::{Exclusion, LockSetId};
use super::order::Order;
use super::record::{AccessKind, AccessRecord, ByteMask, SECTOR, WHOLE_SECTOR, sectors};
use super::turns::Turns;
use super::{AccessedObject, WarpThreads};
use crate::lanes::{LaneGroup, Repeats};
use crate::ranges::{AddressRange, length};

pub struct RaceJudge<'a> {
    pub order: &'a mut Order,
    pub races: &'a mut Races,
    pub turns: &'a Turns,
    pub target: &'a AccessedObject<'a>,
    /// The size of one thread's access.
    pub bytes: u64,
    /// No other team can reach the target.
    pub is_local: bool,
}

/// The bytes that at least one, two and three records have.
#[derive(Default)]
struct Tally([ByteMask; 3]);

impl Tally {
    fn add(&mut self, bytes: ByteMask) {
        let [once, twice, thrice] = self.0;
        self.0 = [once | bytes, twice | once & bytes, thrice | twice & bytes];
    }
}

impl RaceJudge<'_> {
    /// `like` is the record for this access, without its bytes and threads.
    #[inline]
    pub fn group(&mut self, cursor: &mut Cursor, like: AccessRecord, first: u32, group: &LaneGroup) {
        let singular = self.order.singular(WarpThreads { first, lanes: group.lanes });
        // Whatever races with a third reader races with one of the first two.
        let repeats = if like.kind() == AccessKind::Write { Repeats::All } else { Repeats::Two };
        let (usual, bytes) = (group.without(singular), group.bytes);
        let has_acquired = self.order.has_acquired(None);
        for (lane, span) in usual.runs(repeats) {
            let (thread, count) = (first + lane as u32, length(&span));
            if count == bytes {
                self.span(cursor, span, has_acquired, like, |_| (thread, WHOLE_SECTOR, LockSetId::NONE));
            } else if bytes.is_power_of_two() && bytes < SECTOR && span.start & (bytes - 1) == 0 {
                let (start, shift) = (span.start, bytes.ilog2());
                let thread_at = |address: u64| thread + (address.saturating_sub(start) >> shift) as u32;
                self.span(cursor, span, has_acquired, like, |at| (thread_at(at), shift, LockSetId::NONE));
            } else {
                (lane..lane + (count / bytes) as usize)
                    .for_each(|lane| self.lane(cursor, like, first, group, lane));
            }
        }
        lanes_of(singular).for_each(|lane| self.lane(cursor, like, first, group, lane));
    }

    fn lane(&mut self, cursor: &mut Cursor, like: AccessRecord, first: u32, group: &LaneGroup, lane: usize) {
        let thread = first + lane as u32;
        let (has_acquired, locks) = (self.order.has_acquired(Some(thread)), self.order.locks_of(thread));
        self.span(cursor, group.span(lane), has_acquired, like, |_| (thread, WHOLE_SECTOR, locks));
    }

    /// `by` gives what [`AccessRecord::by`] needs for the sector at an address.
    #[inline(always)]
    fn span(
        &mut self,
        cursor: &mut Cursor,
        span: AddressRange,
        has_acquired: bool,
        like: AccessRecord,
        by: impl Fn(u64) -> (u32, u32, LockSetId),
    ) {
        for (address, bytes) in sectors(span.start, span.end) {
            // Witnesses cannot stand in for an access that may be ordered after them.
            if has_acquired || bytes & !cursor.settled(address, like.kind()) != 0 {
                let (thread, shift, locks) = by(address);
                self.visit(cursor, address, like.by(bytes, thread, shift, locks), has_acquired);
            }
        }
    }

    #[inline(never)]
    fn visit(&mut self, cursor: &mut Cursor, address: u64, new: AccessRecord, has_acquired: bool) {
        let (mut sector, kind) = (cursor.sector(address), new.kind());
        let (mut own_team, mut other_teams) = (Tally::default(), Tally::default());
        let (mut contested, mut repeated, mut counted) = (0, 0, None);
        for old in sector.records() {
            let overlap = old.bytes & new.bytes;
            if overlap == 0 {
                continue;
            }
            let mut ordered = self.order.precedes(old, &new, overlap, has_acquired);
            let by_chance = if self.target.is_mapped { self.turns.by_chance(old, &new, ordered) } else { 0 };
            if kind.conflicts_with(old.kind()) {
                contested |= overlap;
                if ordered != overlap {
                    ordered |= self.accuse(old, &new, address, overlap & !ordered, &mut counted);
                }
                if by_chance != 0 {
                    self.suspect(old, &new, address, by_chance);
                }
            }
            let concurrent = overlap & !ordered;
            // An earlier iteration's read stands in for this one, and races with this iteration's write too.
            if kind == AccessKind::Read && old.kind() == kind {
                (repeated, ordered) = (repeated | by_chance, ordered & !by_chance);
            }
            let same_locks = old.locks() == new.locks();
            if kind.covers(old.kind()) && (same_locks || new.locks() == LockSetId::NONE) {
                old.bytes &= !ordered;
            }
            if same_locks && old.kind() == kind && (kind != AccessKind::Write || old.site() == new.site()) {
                if old.team == new.team { &mut own_team } else { &mut other_teams }.add(concurrent);
            }
        }
        let (Tally(own), Tally(other)) = (own_team, other_teams);
        // No team has three witnesses, so these are of two threads of this team, or of two teams.
        let witnessed = own[1] | own[0] & other[0] | other[2];
        sector.add(new.with_bytes(new.bytes & !witnessed & !repeated));
        let witnessed_for_all = if self.is_local { own[0] } else { other[0] };
        let settled = if new.locks() == LockSetId::NONE { witnessed_for_all & !contested } else { 0 };
        sector.settle(kind, new.bytes, settled);
    }

    #[cold]
    fn suspect(&mut self, old: &AccessRecord, new: &AccessRecord, sector: u64, bytes: ByteMask) {
        let byte = bytes.trailing_zeros();
        let at = || (self.target.name)(sector + u64::from(byte));
        let count = u64::from(bytes.count_ones()).div_ceil(self.bytes);
        self.races.note_by_chance([old.access_at(byte), new.access_at(byte)], sector, count, at);
    }

    /// Notes a race, unless a lock keeps the two apart. Two witnesses of the one last `counted` count once. Gives the
    /// bytes where a hand-over turns out to order the two.
    #[inline(never)]
    fn accuse(
        &mut self,
        old: &AccessRecord,
        new: &AccessRecord,
        sector: u64,
        bytes: ByteMask,
        counted: &mut Option<(Site, ByteMask)>,
    ) -> ByteMask {
        let exclusion = self.order.exclusion(old, new);
        if exclusion == Exclusion::Mutual {
            return 0;
        }
        let has_learnt = self.order.catch_up(new.thread_at(bytes.trailing_zeros()));
        let ordered = if has_learnt { self.order.precedes(old, new, bytes, true) } else { 0 };
        let bytes = bytes & !ordered;
        if bytes == 0 {
            return ordered;
        }
        let byte = bytes.trailing_zeros();
        let is_new = counted.replace((old.site(), bytes)) != *counted;
        self.races.note(
            [old.access_at(byte), new.access_at(byte)],
            sector + u64::from(byte),
            exclusion == Exclusion::WithinTeams,
            if is_new { u64::from(bytes.count_ones()).div_ceil(self.bytes) } else { 0 },
            self.target.name,
        );
        ordered
    }
}
