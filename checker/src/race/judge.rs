//! Compares an access with the records of its bytes, and decides which are worth keeping.
//!
//! A record goes when a later access, ordered after it, conflicts with all that it did. Of like accesses that
//! are not ordered, such as many threads' reads, two witnesses are enough: whoever comes next is not both.

use ferry_abi::check::Site;

use super::Target;
use super::found::Races;
use super::history::{Cursor, Sector};
use super::locks::{Exclusion, LockSetId};
use super::order::Order;
use super::record::{Kind, Record, sectors};
use super::runs::Run;

pub struct Judge<'a> {
    pub order: &'a mut Order,
    pub races: &'a mut Races,
    pub target: &'a Target<'a>,
    /// The size of one thread's access.
    pub bytes: u64,
    /// No other team can reach the target.
    pub is_local: bool,
}

/// The bytes that at least one, two and three records have.
#[derive(Default)]
struct Tally([u32; 3]);

impl Tally {
    fn add(&mut self, bytes: u32) {
        let [once, twice, thrice] = self.0;
        self.0 = [once | bytes, twice | once & bytes, thrice | twice & bytes];
    }
}

impl Judge<'_> {
    /// `like` has all but the bytes and the threads. In a run of several, none holds a lock or has acquired.
    #[inline]
    pub fn run(&mut self, cursor: &mut Cursor, like: Record, run: Run) {
        // One that is ordered after the witnesses is not stood in for by them.
        let has_acquired = self.order.has_acquired(run.thread);
        for (address, bytes) in sectors(run.start, run.end) {
            if has_acquired || !cursor.is_settled(address, bytes, like.kind()) {
                let new = like.by(bytes, run.thread_at(address), run.shift, self.order.locks_of(run.thread));
                self.visit(cursor.sector(address), address, new, has_acquired);
            }
        }
    }

    #[inline]
    fn visit(&mut self, mut sector: Sector, address: u64, new: Record, has_acquired: bool) {
        let kind = new.kind();
        let (mut own_team, mut other_teams) = (Tally::default(), Tally::default());
        let (mut contested, mut counted) = (0, None);
        for old in sector.records() {
            let overlap = old.bytes & new.bytes;
            if overlap == 0 {
                continue;
            }
            let ordered = self.order.precedes(old, &new, overlap, has_acquired);
            let concurrent = overlap & !ordered;
            if kind.conflicts_with(old.kind()) {
                contested |= overlap;
                if concurrent != 0 {
                    self.accuse(old, &new, address, concurrent, &mut counted);
                }
            }
            let same_locks = old.locks() == new.locks();
            if kind.covers(old.kind()) && (same_locks || new.locks() == LockSetId::NONE) {
                old.bytes &= !ordered;
            }
            if same_locks && old.kind() == kind && (kind != Kind::Write || old.site() == new.site()) {
                if old.team == new.team { &mut own_team } else { &mut other_teams }.add(concurrent);
            }
        }
        let (Tally(own), Tally(other)) = (own_team, other_teams);
        // No team has three witnesses, so these are of two threads of this team, or of two teams.
        let witnessed = own[1] | own[0] & other[0] | other[2];
        sector.add(new.with_bytes(new.bytes & !witnessed));
        let witnessed_for_all = if self.is_local { own[0] } else { other[0] };
        let settled = if new.locks() == LockSetId::NONE { witnessed_for_all & !contested } else { 0 };
        sector.settle(kind, new.bytes, settled);
    }

    /// Notes a race, unless a lock keeps the two apart. Two witnesses of the one last `counted` count once.
    #[inline(never)]
    fn accuse(
        &mut self,
        old: &Record,
        new: &Record,
        sector: u64,
        bytes: u32,
        counted: &mut Option<(Site, u32)>,
    ) {
        let exclusion = self.order.exclusion(old, new);
        if exclusion == Exclusion::Mutual {
            return;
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
    }
}
