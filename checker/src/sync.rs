//! Follows each team through its regions, barriers and loops, to find diverged barriers, deadlocks and work
//! that is poorly divided.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ferry_abi::check::{Division, Fact, Group, Line, Site};
use ferry_simulator::{Fault, FaultKind, LANES, WaitReason, Waiter};

use crate::race::WarpThreads;

/// A loop on one thread is worth dividing from this many iterations on.
const LONG_FOR_A_THREAD: u64 = 10_000;
/// Enough for 32 teams of 256 threads.
const LONG_FOR_A_TEAM: u64 = 8192;
/// A deadlock's report names the locks that are held in this many teams.
const TEAMS_REPORTED: usize = 8;

/// Who waits at each barrier, and who has left the region.
type Divergence = Vec<Group<Option<Site>>>;

/// A lane mask for each warp of a team.
type ThreadSet = [u32; LANES];

fn members(set: &ThreadSet) -> impl Iterator<Item = u32> {
    (0..).step_by(LANES).zip(set).flat_map(|(first, &lanes)| WarpThreads { first, lanes }.each())
}

/// Where the threads of the running team are, and what has been found in it and in the teams before it.
#[derive(Default)]
pub struct Progress {
    team: u32,
    is_running: bool,
    region: Option<Site>,
    /// The threads that take part in the region.
    entered: ThreadSet,
    waiting: ThreadSet,
    /// Who waits at each barrier. Those that have left the region wait at `None`.
    arrivals: Vec<(Option<Site>, ThreadSet)>,
    /// The worksharing constructs since the last barrier, with who met each, and who an odd number of times.
    constructs: Vec<(Site, [ThreadSet; 2])>,
    /// Since the last barrier, a thread has read an atomic or taken a lock, as one that waits does.
    pub has_polled: bool,
    is_broken: bool,
    found: SyncFindings,
}

impl Progress {
    pub fn begin(&mut self, team: u32) {
        *self = Self { team, is_running: true, found: std::mem::take(&mut self.found), ..Self::default() };
    }

    pub fn in_region(&self) -> bool {
        self.region.is_some()
    }

    /// Whether a region is running, and a second thread is known to take part.
    pub fn has_several_threads(&self) -> bool {
        self.in_region() && self.entered[0] > 1
    }

    /// Some threads left a region while others waited in it. The team's barriers no longer order anything.
    pub fn is_broken(&self) -> bool {
        self.is_broken
    }

    pub fn fork(&mut self, region: Site) {
        (self.region, self.entered) = (Some(region), ThreadSet::default());
    }

    pub fn enter(&mut self, threads: WarpThreads) {
        self.entered[threads.warp()] |= threads.lanes;
    }

    pub fn join(&mut self) {
        self.region = None;
    }

    pub fn arrive(&mut self, threads: WarpThreads, place: Option<Site>) {
        if self.is_broken || !self.in_region() {
            return;
        }
        self.waiting[threads.warp()] |= threads.lanes;
        let index = self.arrivals.iter().position(|(known, _)| *known == place).unwrap_or_else(|| {
            self.arrivals.push((place, ThreadSet::default()));
            self.arrivals.len() - 1
        });
        self.arrivals[index].1[threads.warp()] |= threads.lanes;
    }

    pub fn share_work(&mut self, threads: WarpThreads, site: Site) {
        if self.is_broken || !self.in_region() {
            return;
        }
        let index = self.constructs.iter().position(|(known, _)| *known == site).unwrap_or_else(|| {
            self.constructs.push((site, Default::default()));
            self.constructs.len() - 1
        });
        let [ever, oddly] = &mut self.constructs[index].1;
        ever[threads.warp()] |= threads.lanes;
        oddly[threads.warp()] ^= threads.lanes;
    }

    #[inline]
    pub fn was_waiting(&self, threads: WarpThreads) -> bool {
        self.waiting[threads.warp()] & threads.lanes != 0
    }

    /// All threads of a region must meet the same barriers (OpenMP 5.2, 15.3.1) and the same worksharing constructs
    /// (chapter 11), in the same order.
    pub fn open_barrier(&mut self) {
        if let (Some(region), [_, _, ..]) = (self.region, &self.arrivals[..]) {
            let group =
                |(place, set): &_| Group { team: self.team, threads: members(set).collect(), place: *place };
            let mut groups: Divergence = self.arrivals.iter().map(group).collect();
            groups.sort_by_key(|group| (group.place.is_none(), group.threads[0]));
            self.is_broken = groups.iter().any(|group| group.place.is_none());
            self.found.add_divergence(region, groups, 1);
        } else if self.waiting == self.entered {
            for (place, sets) in &self.constructs {
                if let Some(some) =
                    sets.iter().find(|set| ![self.entered, ThreadSet::default()].contains(set))
                {
                    let met = Group { team: self.team, threads: members(some).collect(), place: *place };
                    self.found.add_skipped(met, members(&self.entered).count() as u32, 1);
                }
            }
        }
        self.constructs.clear();
        self.has_polled = false;
        self.arrivals.clear();
        self.waiting = ThreadSet::default();
    }

    pub fn note_loop(&mut self, site: Site, division: Division, iterations: u64) {
        if division == Division::Nobody && self.has_polled {
            return;
        }
        let run = LoopRuns { division, longest: iterations, teams: [self.team; 2] };
        self.found.add_loop(site, run);
    }

    /// `holders` are the threads that hold a lock, with where they took it.
    pub fn end(&mut self, holders: impl Iterator<Item = (u32, Site)>) {
        self.open_barrier();
        self.is_running = false;
        let mut places = BTreeMap::<Site, Vec<u32>>::new();
        holders.for_each(|(thread, site)| places.entry(site).or_default().push(thread));
        if !places.is_empty() {
            let group = |(place, threads)| Group { team: self.team, threads, place };
            self.found.add_holders(self.team, places.into_iter().map(group).collect());
        }
    }

    /// Gives all that has been found. After a fault, the last team is still running.
    pub fn finish(&mut self, holders: impl Iterator<Item = (u32, Site)>) -> SyncFindings {
        if self.is_running {
            self.end(holders);
            let taking_part = members(&self.entered).filter(|_| self.in_region()).collect();
            self.found.stopped.insert(self.team, Stopped { taking_part, is_broken: self.is_broken });
        }
        std::mem::take(&mut self.found)
    }
}

#[derive(Default)]
pub struct SyncFindings {
    /// For each region, its first divergence in the lowest team, and their number.
    divergences: BTreeMap<Site, (Divergence, u64)>,
    /// Likewise for each worksharing construct, with the size of its region.
    skipped: BTreeMap<Site, (Group<Site>, u32, u64)>,
    loops: BTreeMap<Site, LoopRuns>,
    holders: BTreeMap<u32, Vec<Group<Site>>>,
    stopped: BTreeMap<u32, Stopped>,
}

struct LoopRuns {
    division: Division,
    longest: u64,
    /// The lowest and the highest that ran it.
    teams: [u32; 2],
}

/// A team that had not ended when its launch did.
struct Stopped {
    taking_part: BTreeSet<u32>,
    is_broken: bool,
}

impl SyncFindings {
    fn add_divergence(&mut self, region: Site, groups: Divergence, count: u64) {
        let (example, total) = self.divergences.entry(region).or_default();
        if example.first().is_none_or(|known| groups[0].team < known.team) {
            *example = groups;
        }
        *total += count;
    }

    fn add_skipped(&mut self, met: Group<Site>, threads: u32, count: u64) {
        let (example, size, total) =
            self.skipped.entry(met.place).or_insert_with(|| (met.clone(), threads, 0));
        if met.team < example.team {
            (*example, *size) = (met, threads);
        }
        *total += count;
    }

    fn add_loop(&mut self, site: Site, runs: LoopRuns) {
        let all = self.loops.entry(site).or_insert(LoopRuns { ..runs });
        all.longest = all.longest.max(runs.longest);
        all.teams = [all.teams[0].min(runs.teams[0]), all.teams[1].max(runs.teams[1])];
    }

    fn add_holders(&mut self, team: u32, groups: Vec<Group<Site>>) {
        self.holders.insert(team, groups);
        if self.holders.len() > TEAMS_REPORTED {
            self.holders.pop_last();
        }
    }

    pub fn absorb(&mut self, other: Self) {
        other
            .divergences
            .into_iter()
            .for_each(|(region, (groups, count))| self.add_divergence(region, groups, count));
        other.loops.into_iter().for_each(|(site, runs)| self.add_loop(site, runs));
        other.holders.into_iter().for_each(|(team, groups)| self.add_holders(team, groups));
        other.skipped.into_values().for_each(|(met, threads, count)| self.add_skipped(met, threads, count));
        self.stopped.extend(other.stopped);
    }

    pub fn facts(self, teams: u32, threads: u32, fault: Option<&Fault>) -> impl Iterator<Item = (Fact, u64)> {
        let is_broken = self.stopped.values().any(|team| team.is_broken);
        let deadlock = match fault.map(|fault| &fault.kind) {
            // A diverged barrier explains whatever follows it.
            Some(FaultKind::Deadlock { waiters }) if !is_broken => Some((self.deadlock(waiters), 1)),
            _ => None,
        };
        let divergences = (self.divergences.into_iter())
            .map(|(region, (groups, count))| (Fact::DivergedBarrier { region, groups }, count));
        let skipped = self
            .skipped
            .into_values()
            .map(|(met, threads, count)| (Fact::SkippedConstruct { met, threads }, count));
        let loops = self.loops.into_iter().filter(move |(_, runs)| runs.is_poorly_divided(teams));
        let loops = loops.map(move |(site, LoopRuns { division, longest, .. })| {
            (Fact::PoorlyDivided { site, division, iterations: longest, teams, threads }, 1)
        });
        divergences.chain(skipped).chain(deadlock).chain(loops)
    }

    fn deadlock(&self, waiters: &[Waiter]) -> Fact {
        let mut waiting: Vec<Group<Line>> = Vec::new();
        for waiter in waiters {
            let (team, Some(place)) = (waiter.team[0], users_line(waiter)) else { continue };
            // The state machine keeps threads that have no part in the region at its barriers.
            let takes_part = |thread: &u32| {
                waiter.reason == WaitReason::Spinning
                    || self.stopped.get(&team).is_some_and(|team| team.taking_part.contains(thread))
            };
            let threads = waiter.threads.iter().copied().filter(takes_part);
            match waiting.iter_mut().find(|group| group.team == team && group.place == place) {
                Some(group) => group.threads.extend(threads),
                None => waiting.push(Group { team, threads: threads.collect(), place }),
            }
        }
        waiting.retain(|group| !group.threads.is_empty());
        waiting.iter_mut().for_each(|group| group.threads.sort_unstable());
        Fact::Deadlock { waiting, holding: self.holders.values().flatten().cloned().collect() }
    }
}

impl LoopRuns {
    fn is_poorly_divided(&self, teams: u32) -> bool {
        match self.division {
            Division::Nobody => self.longest >= LONG_FOR_A_THREAD,
            Division::Threads => teams == 1 && self.longest >= LONG_FOR_A_TEAM,
            Division::Teams => self.longest >= LONG_FOR_A_TEAM,
            Division::EveryTeam => self.teams[0] != self.teams[1],
        }
    }
}

/// The innermost line outside the device library, whose source is on nobody's disk.
fn users_line(waiter: &Waiter) -> Option<Line> {
    let locations = || waiter.backtrace.iter().flat_map(|site| &site.locations);
    let location = locations().find(|it| Path::new(&it.file).is_file()).or_else(|| locations().last())?;
    Some(Line { file: location.file.clone(), line: location.line, construct: None })
}
