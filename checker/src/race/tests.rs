//! Probe sequences, as kernels would make them.

use ferry_abi::check::{Agent, Group, Object};

use super::*;
use Probe::{AcquireFlush, AtomicRead, AtomicUpdate, AtomicWrite, Combine, Read, ReleaseFlush, Write};

const BASE: u64 = 1 << 60;
const BYTES: u64 = 1 << 16;
const DATA: u64 = 0;
const FLAG: u64 = 64;
const CRITICAL: (LockScope, u64) = (LockScope::Team, 1);
const MAPPED_LOCK: (LockScope, u64) = (LockScope::Memory, BASE + BYTES);

/// A launch on one object. An agent is a team and a thread, and sites are plain numbers.
struct Grid {
    launch: Arc<LaunchRaces>,
    teams: Vec<TeamRaces>,
    history: AccessHistory,
}

type Who = (u32, u32);

fn one((_, thread): Who) -> WarpThreads {
    WarpThreads { first: thread / 32 * 32, lanes: 1 << (thread % 32) }
}

impl Grid {
    /// Every team is in a region of 64 threads.
    fn new(teams: u32) -> Self {
        Self::after(AccessHistory::default(), teams)
    }

    fn after(history: AccessHistory, teams: u32) -> Self {
        let launch = Arc::new(LaunchRaces::new(teams, 64));
        let mut grid =
            Self { teams: (0..teams).map(|_| TeamRaces::new(launch.clone())).collect(), launch, history };
        for team in 0..teams {
            grid.teams[team as usize].begin(team);
            grid.fork(team);
        }
        grid
    }

    fn probe(&mut self, team: u32, threads: WarpThreads, probe: Probe, site: u32, arguments: [u64; 3]) {
        let rows = arguments.map(|value| [value; LANES]);
        self.teams[team as usize].synchronise(probe, Site(site), threads, rows.each_ref().map(Argument::new));
    }

    fn does(&mut self, who: Who, probe: Probe) {
        self.probe(who.0, one(who), probe, 0, [0; 3]);
    }

    fn all(&mut self, team: u32, probe: Probe) {
        for first in [0, 32] {
            self.probe(team, WarpThreads { first, lanes: u32::MAX }, probe, 0, [0; 3]);
        }
    }

    fn fork(&mut self, team: u32) {
        self.does((team, 0), Probe::Fork);
        self.all(team, Probe::Enter);
    }

    fn join(&mut self, team: u32) {
        self.all(team, Probe::Leave);
        self.does((team, 0), Probe::Join);
    }

    fn warp(
        &mut self,
        team: u32,
        threads: WarpThreads,
        probe: Probe,
        site: u32,
        bytes: u64,
        at: impl Fn(u64) -> u64,
    ) {
        let name = |address| Byte::new(Object::Unknown, (address - BASE) as i64);
        let target = AccessedObject {
            history: &self.history,
            range: BASE..BASE + BYTES,
            is_team_local: false,
            is_mapped: true,
            name: &name,
        };
        let addresses = std::array::from_fn(|lane| BASE + at(u64::from(threads.first) + lane as u64));
        self.teams[team as usize].access(
            &target,
            probe,
            Site(site),
            threads.first,
            &crate::lanes::LaneGroup::new(threads.lanes, Argument::new(&addresses), bytes),
        );
    }

    /// All 64 threads access, each at the offset for its number.
    fn each(&mut self, team: u32, probe: Probe, site: u32, bytes: u64, at: impl Fn(u64) -> u64) {
        for first in [0, 32] {
            self.warp(team, WarpThreads { first, lanes: u32::MAX }, probe, site, bytes, &at);
        }
    }

    fn word(&mut self, who: Who, probe: Probe, site: u32, offset: u64) {
        self.warp(who.0, one(who), probe, site, 4, |_| offset);
    }

    fn lock(&mut self, who: Who, probe: Probe, (scope, address): (LockScope, u64)) {
        self.probe(who.0, one(who), probe, 99, [address, 0, scope as u64]);
    }

    fn locked(&mut self, who: Who, lock: (LockScope, u64), accesses: &[(Probe, u32, u64)]) {
        self.lock(who, Probe::Lock, lock);
        accesses.iter().for_each(|&(probe, site, offset)| self.word(who, probe, site, offset));
        self.lock(who, Probe::Unlock, lock);
    }

    fn facts(&mut self) -> Vec<(Fact, u64)> {
        self.teams.drain(..).for_each(|mut team| team.end());
        self.launch.findings(None)
    }

    fn races(&mut self) -> Vec<[u32; 2]> {
        let sites = |(fact, _)| match fact {
            Fact::Race { accesses, .. } => accesses.map(|access| access.site.0),
            other => panic!("{other:?}"),
        };
        self.facts().into_iter().map(sites).collect()
    }
}

const CLEAN: [[u32; 2]; 0] = [];

#[test]
fn which_kinds_conflict() {
    let kinds = [Read, Write, AtomicRead, AtomicWrite, AtomicUpdate, Combine];
    let table = [".x.xxx", "xxxxxx", ".x....", "xx....", "xx....", "xx...."];
    for other in [(0, 1), (0, 40), (1, 0)] {
        for (first, row) in kinds.into_iter().zip(table) {
            for (second, mark) in kinds.into_iter().zip(row.chars()) {
                let mut grid = Grid::new(2);
                grid.word((0, 0), first, 1, DATA);
                grid.word(other, second, 2, DATA);
                assert_eq!(grid.races() == [[1, 2]], mark == 'x', "{first:?}, then {second:?} by {other:?}");
            }
        }
    }
}

#[test]
fn a_race_names_its_lowest_threads_and_is_counted() {
    let mut grid = Grid::new(2);
    grid.each(1, Write, 1, 4, |_| 8);
    grid.each(0, Write, 1, 4, |_| 8);
    let [(Fact::Race { at, accesses, in_critical: false }, count)] = &grid.facts()[..] else { panic!() };
    let threads = [0, 1].map(|thread| Agent::Thread { team: 0, thread });
    assert_eq!((at.offset, accesses.map(|it| it.agent), *count), (8, threads, 127));
}

#[test]
fn neighbours_race_only_where_their_bytes_overlap() {
    for bytes in [1, 2, 3, 4, 8, 12, 16, 32, 100] {
        let mut grid = Grid::new(1);
        grid.each(0, Write, 1, bytes, |thread| 16 + thread * bytes);
        grid.each(0, Read, 2, 1, |thread| 16 + thread * bytes + bytes - 1);
        grid.each(0, Read, 3, bytes, |thread| 16 + thread * bytes);
        grid.word((0, 63), Read, 4, 16 + 64 * bytes);
        grid.word((0, 62), Read, 5, 16 + 64 * bytes - 1);
        assert_eq!(grid.races(), [[1, 5]], "{bytes} bytes each");
    }
}

#[test]
fn a_write_races_with_any_reader_but_itself() {
    for teams in [1, 3] {
        for writer in [0, 1, 2, 63] {
            let mut grid = Grid::new(teams);
            grid.each(0, Read, 1, 4, |_| DATA);
            grid.word((0, writer), Write, 2, DATA);
            assert_eq!(grid.races(), [[1, 2]]);
        }
    }
}

#[test]
fn a_barrier_orders_its_own_team_alone() {
    for reader in 0..3 {
        let mut grid = Grid::new(3);
        (0..=reader).for_each(|team| grid.each(team, Read, 1, 4, |_| DATA));
        grid.all(0, Probe::Barrier);
        grid.word((0, 5), Write, 2, DATA);
        assert_eq!(grid.races().is_empty(), reader == 0);
    }
}

#[test]
fn team_code_is_ordered_with_its_own_regions() {
    let mut grid = Grid::new(2);
    grid.each(0, Write, 1, 4, |thread| thread * 4);
    grid.join(0);
    grid.word((0, 0), Write, 2, 40);
    grid.fork(0);
    grid.each(0, Read, 3, 4, |_| 40);
    grid.join(1);
    grid.word((1, 0), Read, 4, 40);
    let [(Fact::Race { accesses, .. }, 1)] = &grid.facts()[..] else { panic!() };
    assert_eq!(accesses.map(|it| it.agent), [0, 1].map(|team| Agent::Leader { team }));
}

#[test]
fn launches_are_ordered() {
    let mut first = Grid::new(2);
    first.word((0, 0), Write, 1, DATA);
    let mut second = Grid::after(first.history, 2);
    second.word((1, 1), Write, 2, DATA);
    assert_eq!(second.races(), CLEAN);
}

#[test]
fn a_lock_excludes_those_that_share_it() {
    let other = (LockScope::Memory, MAPPED_LOCK.1 + 4);
    let in_shared = (LockScope::Memory, 2 << 60);
    for (mine, theirs, team, expected) in [
        (CRITICAL, CRITICAL, 0, None),
        (CRITICAL, CRITICAL, 1, Some(true)),
        (CRITICAL, (LockScope::Team, 2), 0, Some(false)),
        (MAPPED_LOCK, MAPPED_LOCK, 1, None),
        (MAPPED_LOCK, other, 0, Some(false)),
        (in_shared, in_shared, 0, None),
        (in_shared, in_shared, 1, Some(false)),
    ] {
        let mut grid = Grid::new(2);
        grid.locked((0, 0), mine, &[(Write, 1, DATA)]);
        grid.locked((team, 1), theirs, &[(Write, 2, DATA)]);
        let found = grid.facts().pop().map(|(fact, _)| matches!(fact, Fact::Race { in_critical: true, .. }));
        assert_eq!(found, expected);
    }
}

#[test]
fn a_nestable_lock_is_held_until_its_last_release() {
    let mut grid = Grid::new(1);
    grid.lock((0, 0), Probe::Lock, MAPPED_LOCK);
    grid.locked((0, 0), MAPPED_LOCK, &[]);
    grid.word((0, 0), Write, 1, DATA);
    grid.lock((0, 0), Probe::Unlock, MAPPED_LOCK);
    grid.word((0, 0), Write, 2, FLAG);
    grid.locked((0, 1), MAPPED_LOCK, &[(Write, 3, DATA), (Write, 4, FLAG)]);
    assert_eq!(grid.races(), [[2, 4]]);
}

#[test]
fn a_lock_orders_only_through_what_is_read_under_it() {
    for (lock, reader) in [(CRITICAL, (0, 1)), (MAPPED_LOCK, (1, 0))] {
        for (then, is_ordered) in
            [((Read, 3, FLAG), true), ((Read, 3, FLAG + 4), false), ((Write, 3, FLAG), false)]
        {
            let mut grid = Grid::new(2);
            grid.word((0, 0), Write, 1, DATA);
            grid.locked((0, 0), lock, &[(Write, 2, FLAG)]);
            grid.word((0, 0), Write, 5, DATA + 4);
            grid.locked(reader, lock, &[then]);
            grid.word(reader, Read, 4, DATA);
            grid.word(reader, Read, 6, DATA + 4);
            assert_eq!(grid.races(), [[1, 4], [5, 6]][usize::from(is_ordered)..]);
        }
    }
}

#[test]
fn adding_under_a_lock_learns_nothing_but_passes_all_on() {
    let mut grid = Grid::new(1);
    for thread in 0..3 {
        let who = (0, thread);
        grid.word(who, Write, 1, u64::from(thread) * 4);
        grid.lock(who, Probe::Lock, CRITICAL);
        grid.probe(0, one(who), Probe::Accumulate, 2, [BASE + FLAG, 4, 0]);
        [Read, Write].into_iter().for_each(|probe| grid.word(who, probe, 2, FLAG));
        grid.lock(who, Probe::Unlock, CRITICAL);
    }
    grid.word((0, 2), Read, 3, 0);
    grid.locked((0, 3), CRITICAL, &[(Read, 2, FLAG)]);
    (0..3).for_each(|thread| grid.word((0, 3), Read, 4, thread * 4));
    assert_eq!(grid.races(), [[1, 3]]);
}

#[test]
fn a_read_under_a_lock_does_not_excuse_itself() {
    let mut grid = Grid::new(1);
    grid.word((0, 0), Write, 1, DATA);
    (0..2).for_each(|thread| grid.locked((0, thread), CRITICAL, &[(Read, 2, DATA), (Write, 3, DATA)]));
    assert_eq!(grid.races()[0], [1, 2]);
}

#[test]
fn a_lock_held_across_a_barrier_is_a_signal() {
    let mut grid = Grid::new(1);
    grid.lock((0, 0), Probe::Lock, MAPPED_LOCK);
    grid.all(0, Probe::Barrier);
    grid.word((0, 0), Write, 1, DATA);
    grid.lock((0, 0), Probe::Unlock, MAPPED_LOCK);
    for thread in [1, 2] {
        grid.locked((0, thread), MAPPED_LOCK, &[]);
        grid.word((0, thread), Read, 2, DATA);
    }
    grid.word((0, 3), Read, 3, DATA);
    assert_eq!(grid.races(), [[1, 3]]);
}

#[test]
fn ordered_hands_over_all_that_came_before() {
    let mut grid = Grid::new(1);
    for thread in 0..64 {
        grid.word((0, thread), Write, 1, 4 + u64::from(thread) * 4);
        grid.locked((0, thread), (LockScope::Ordered, 1), &[]);
        grid.word((0, thread), Read, 2, u64::from(thread / 2) * 4);
    }
    assert_eq!(grid.races(), CLEAN);
}

#[test]
fn a_flag_orders_only_between_both_flushes() {
    for reader in [(0, 1), (1, 0)] {
        for (releases, acquires, flag) in
            [(true, true, 0), (false, true, 0), (true, false, 0), (true, true, 4)]
        {
            let mut grid = Grid::new(2);
            grid.word((0, 0), Write, 1, DATA);
            releases.then(|| grid.does((0, 0), ReleaseFlush));
            grid.word((0, 0), AtomicWrite, 2, FLAG);
            grid.word(reader, AtomicRead, 3, FLAG + flag);
            acquires.then(|| grid.does(reader, AcquireFlush));
            grid.word(reader, Read, 4, DATA);
            assert_eq!(grid.races().is_empty(), releases && acquires && flag == 0);
        }
    }
}

#[test]
fn a_release_covers_neither_later_writes_nor_other_lanes() {
    let mut grid = Grid::new(2);
    grid.each(0, Write, 1, 4, |thread| 256 + thread * 4);
    grid.all(0, ReleaseFlush);
    grid.word((0, 0), Write, 2, DATA);
    grid.word((0, 0), AtomicWrite, 3, FLAG);
    grid.word((1, 0), AtomicRead, 3, FLAG);
    grid.does((1, 0), AcquireFlush);
    [(4, 256), (5, 260), (6, DATA)].into_iter().for_each(|(site, at)| grid.word((1, 0), Read, site, at));
    assert_eq!(grid.races(), [[1, 5], [2, 6]]);
}

#[test]
fn the_last_team_done_may_read_what_all_wrote() {
    for reader in [4, 3] {
        let mut grid = Grid::new(5);
        for team in 0..5 {
            grid.each(team, Write, 1, 4, |thread| 256 * u64::from(team + 1) + thread * 4);
            grid.join(team);
            grid.does((team, 0), ReleaseFlush);
            grid.word((team, 0), AtomicUpdate, 2, FLAG);
            grid.word((team, 0), AtomicRead, 2, FLAG);
            grid.does((team, 0), AcquireFlush);
        }
        grid.fork(reader);
        grid.each(reader, Read, 3, 20, |thread| 256 + thread * 20);
        assert_eq!(grid.races().is_empty(), reader == 4);
    }
}

#[test]
fn a_history_is_under_eight_times_its_object() {
    let mut grid = Grid::new(2);
    (0..BYTES).step_by(256).for_each(|start| grid.each(0, Write, 1, 4, |thread| start + thread * 4));
    assert!(grid.history.footprint() <= BYTES as usize / 2);
    grid.all(0, Probe::Barrier);
    (0..BYTES).step_by(64).for_each(|start| grid.each(0, Write, 1, 1, |thread| start + 63 - thread));
    assert!(grid.history.footprint() <= 8 * BYTES as usize);
    assert_eq!(grid.races(), CLEAN);
}

/// Random accesses and barriers, against a comparison of every pair.
#[test]
fn agrees_with_a_search_of_all_pairs() {
    let mut racy = 0;
    for seed in 0..1500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let teams = random.u32(1..4);
        let (mut grid, mut phases, mut log) = (Grid::new(teams), [0; 3], Vec::new());
        for site in 0..10 {
            let team = random.u32(..teams);
            if random.bool() {
                grid.all(team, Probe::Barrier);
                phases[team as usize] += 1;
            }
            let probe = [Read, Read, Read, Read, Read, AtomicRead, AtomicUpdate, Write][random.usize(..8)];
            let (bytes, start) = (1 << random.u32(..4), random.u64(..16) * 8);
            let stride = bytes * random.u64(..3);
            let threads = WarpThreads { first: 32 * random.u32(..2), lanes: random.u32(1..16) };
            let at = |thread| start + thread % 32 * stride;
            grid.warp(team, threads, probe, site, bytes, at);
            for thread in threads.each() {
                let range = at(thread.into())..at(thread.into()) + bytes;
                log.push((site, AccessKind::of(probe).unwrap(), team, phases[team as usize], thread, range));
            }
        }
        let mut expected = Vec::new();
        for (index, (site, kind, team, phase, thread, range)) in log.iter().enumerate() {
            for other in &log[..index] {
                let overlap = range.start < other.5.end && other.5.start < range.end;
                let unordered = *team != other.2 || *phase == other.3 && *thread != other.4;
                expected.extend(
                    (overlap && unordered && kind.conflicts_with(other.1)).then_some([other.0, *site]),
                );
            }
        }
        let found = grid.races();
        assert!(found.iter().all(|race| expected.contains(race)), "seed {seed}");
        assert_eq!(found.is_empty(), expected.is_empty(), "seed {seed}");
        racy += u32::from(!found.is_empty());
    }
    assert!((300..1200).contains(&racy), "{racy}");
}

#[test]
fn threads_that_leave_while_others_wait_have_diverged() {
    let mut grid = Grid::new(2);
    for team in [1, 0] {
        grid.probe(team, WarpThreads { first: 0, lanes: 0b110 }, Probe::Barrier, 7, [0; 3]);
        grid.probe(team, WarpThreads { first: 0, lanes: 0b001 }, Probe::Leave, 0, [0; 3]);
        grid.does((team, 0), Probe::Join);
        // What follows is no further mistake.
        (0..2).for_each(|thread| grid.word((team, thread), Write, 1, DATA));
    }
    let groups = [(vec![1, 2], Some(Site(7))), (vec![0], None)];
    let groups = groups.map(|(threads, place)| Group { team: 0, threads, place }).into();
    assert_eq!(grid.facts(), [(Fact::DivergedBarrier { region: Site(0), groups }, 2)]);
}

#[test]
fn different_barriers_have_diverged() {
    let mut grid = Grid::new(1);
    (0..2).for_each(|thread| grid.probe(0, one((0, thread)), Probe::Barrier, thread, [0; 3]));
    grid.join(0);
    assert!(matches!(&grid.facts()[..], [(Fact::DivergedBarrier { groups, .. }, 1)] if groups.len() == 2));
}

#[test]
fn a_loop_that_waits_is_not_work() {
    let mut grid = Grid::new(1);
    grid.word((0, 0), AtomicRead, 1, FLAG);
    grid.probe(0, one((0, 0)), Probe::Loop, 1, [0, 1 << 20, Division::Nobody as u64]);
    assert_eq!(grid.facts(), []);
}

#[test]
fn a_loop_is_poorly_divided_when_long_or_repeated() {
    for (division, iterations, teams, runners, is_poor) in [
        (Division::Nobody, 9_999, 1, 1, false),
        (Division::Nobody, 10_000, 1, 1, true),
        (Division::Threads, 1_000, 1, 1, false),
        (Division::Threads, 100_000, 1, 1, true),
        (Division::Threads, 100_000, 2, 2, false),
        (Division::Teams, 100_000, 2, 2, true),
        (Division::EveryTeam, 0, 2, 1, false),
        (Division::EveryTeam, 0, 2, 2, true),
    ] {
        let mut grid = Grid::new(teams);
        for team in (0..runners).chain([0]) {
            grid.probe(team, one((team, 0)), Probe::Loop, 1, [0, iterations, division as u64]);
        }
        assert_eq!(grid.facts().len(), usize::from(is_poor), "{division:?} of {iterations}");
    }
}
