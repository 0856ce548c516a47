//! Notes which thread gets which iteration, in kernels that send [`LoopEvent`]s.
//!
//! ```c
//! #pragma omp target teams distribute
//! for (int row = 0; row < 4; row++)
//!   for (int turn = 0; turn < 3; turn++)
//! #pragma omp parallel for
//!     for (int i = 0; i < 2 * (turn + 1); i++) ...
//! ```
//!
//! The `i` loop runs twelve times, and only the first run is kept: that of row 0 and turn 0. Each thread notes its own
//! first run. Threads are in the same run if they are in the same iterations of the divided loops around it, and, unless
//! the loop spans teams, in the same team. The least such run wins, so the result does not depend on the schedule.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use ferry_abi::check::Probe;
use ferry_abi::record::{Loop, LoopEvent, LoopId, LoopManner};
use ferry_simulator::{FaultKind, HookCall, LANES, TeamWatcher, Watcher, lanes_of};

use crate::lock;

/// Of each loop, only so many iterations are followed.
const FIRST_ITERATIONS: u64 = 512;

static LOOPS: Mutex<FirstRuns> = Mutex::new(FirstRuns(BTreeMap::new()));

pub fn take() -> impl Iterator<Item = Loop> {
    std::mem::take(&mut lock(&LOOPS).0).into_values().map(|(_, run)| run)
}

/// Tells the runs of one loop apart, and puts them in order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RunKey {
    launch: u64,
    within: Vec<u64>,
    /// Each is zero if the run is not confined to one.
    team: u64,
    thread: u32,
}

#[derive(Default)]
struct FirstRuns(BTreeMap<LoopId, (RunKey, Loop)>);

impl FirstRuns {
    /// The loop's record, unless an earlier run has that.
    fn of_run(&mut self, id: LoopId, key: RunKey, new: impl FnOnce() -> Loop) -> Option<&mut Loop> {
        match self.0.entry(id) {
            Entry::Vacant(entry) => Some(&mut entry.insert((key, new())).1),
            Entry::Occupied(entry) if entry.get().0 < key => None,
            Entry::Occupied(mut entry) => {
                if key < entry.get().0 {
                    entry.insert((key, new()));
                }
                Some(&mut entry.into_mut().1)
            }
        }
    }
}

fn unclaimed(id: LoopId, within: Vec<(LoopId, u64)>, iterations: u64) -> Loop {
    Loop {
        id,
        within,
        iterations,
        workers: vec![None; iterations.min(FIRST_ITERATIONS) as usize],
        is_shared: false,
    }
}

fn claim(run: &mut Loop, iteration: usize, worker: (u64, u32)) {
    let Some(known) = run.workers.get_mut(iteration) else { return };
    run.is_shared |= known.is_some_and(|known| known != worker);
    *known = Some(known.map_or(worker, |known| known.min(worker)));
}

pub struct LaunchWatcher {
    number: u64,
}

impl LaunchWatcher {
    pub fn next() -> Self {
        static LAUNCHES: AtomicU64 = AtomicU64::new(0);
        Self { number: LAUNCHES.fetch_add(1, Ordering::Relaxed) }
    }
}

impl Watcher for LaunchWatcher {
    fn for_teams(&self) -> Box<dyn TeamWatcher> {
        Box::new(TeamsWatcher {
            launch: self.number,
            team: 0,
            threads: Vec::new(),
            runs: FirstRuns::default(),
        })
    }
}

/// What some of a launch's teams have run.
struct TeamsWatcher {
    launch: u64,
    /// The one that is running, and its threads.
    team: u64,
    threads: Vec<Thread>,
    runs: FirstRuns,
}

#[derive(Default)]
struct Thread {
    /// The loops that it is in, outermost first.
    open: Vec<OpenLoop>,
    /// How many threads divide the loop that it is about to meet, if that is known.
    company: Option<u64>,
    first_runs: Vec<Share>,
}

#[derive(Clone, Copy)]
struct OpenLoop {
    id: LoopId,
    manner: LoopManner,
    iteration: u64,
    /// Its index among the thread's first runs, if it is one.
    share: Option<usize>,
}

/// A thread's part of a run.
struct Share {
    id: LoopId,
    manner: LoopManner,
    around: Vec<OpenLoop>,
    company: Option<u64>,
    trips: u64,
    iterations: Vec<usize>,
}

impl Thread {
    fn hear(&mut self, event: LoopEvent, id: LoopId, value: u64, manner: LoopManner) {
        let depth = self.open.iter().rposition(|open| open.id == id);
        match (event, depth) {
            (LoopEvent::Threads, _) => self.company = Some(value),
            (LoopEvent::Begin, _) => {
                let company = self.company.take();
                let is_first = value > 0 && self.first_run(id).is_none();
                let share = is_first.then_some(self.first_runs.len());
                if is_first {
                    let around = self.open.clone();
                    self.first_runs.push(Share {
                        id,
                        manner,
                        around,
                        company,
                        trips: value,
                        iterations: Vec::new(),
                    });
                }
                self.open.push(OpenLoop { id, manner, iteration: 0, share });
            }
            (LoopEvent::Iteration, Some(depth)) => {
                // A cancelled loop inside it has told of no end.
                self.open.truncate(depth + 1);
                self.open[depth].iteration = value;
                if let Some(share) = self.open[depth].share.filter(|_| value < FIRST_ITERATIONS) {
                    self.first_runs[share].iterations.push(value as usize);
                }
            }
            (LoopEvent::End, Some(depth)) => self.open.truncate(depth),
            (_, None) => {}
        }
    }

    fn first_run(&self, id: LoopId) -> Option<&Share> {
        self.first_runs.iter().find(|share| share.id == id)
    }
}

impl TeamsWatcher {
    /// Adds the running team's shares to the runs that they belong to.
    fn gather(&mut self) {
        let in_team_code = |open: &&OpenLoop| open.manner.contains(LoopManner::IN_TEAM_CODE);
        for (number, thread) in (0..).zip(&self.threads) {
            for share in &thread.first_runs {
                let (leaders, is_alone) = (self.threads[0].first_run(share.id), share.company == Some(1));
                // A thread that the first region left out is in a later run.
                if !is_alone && leaders.and_then(|it| it.company).is_some_and(|it| it <= u64::from(number)) {
                    continue;
                }
                let of_team = leaders.into_iter().flat_map(|it| &it.around).filter(in_team_code);
                let around = of_team.chain(share.around.iter().filter(|it| !in_team_code(it)));
                let (team, thread) = match share.manner.contains(LoopManner::SPANS_TEAMS) {
                    true => (0, 0),
                    false => (self.team, if is_alone { number } else { 0 }),
                };
                let within = around.clone().map(|open| open.iteration).collect();
                let new =
                    || unclaimed(share.id, around.map(|it| (it.id, it.iteration)).collect(), share.trips);
                if let Some(run) =
                    self.runs.of_run(share.id, RunKey { launch: self.launch, within, team, thread }, new)
                {
                    share.iterations.iter().for_each(|iteration| claim(run, *iteration, (self.team, number)));
                }
            }
        }
        for Thread { open, first_runs, .. } in &mut self.threads {
            open.clear();
            first_runs.clear();
        }
    }
}

impl TeamWatcher for TeamsWatcher {
    fn begin(&mut self, team: u64) {
        self.team = team;
    }

    fn call(&mut self, call: &HookCall) {
        let Some((Probe::Iteration, site)) = Probe::from_tag(call.tag) else { return };
        let (Some(event), first) = (LoopEvent::of(site), call.first_thread as usize) else { return };
        self.threads.resize_with(self.threads.len().max(first + LANES), Thread::default);
        for lane in lanes_of(call.lanes) {
            let [id, value, manner] = [0, 1, 2].map(|argument| call.arguments[argument][lane]);
            self.threads[first + lane].hear(event, id, value, LoopManner::from_bits_truncate(manner));
        }
    }

    fn end(&mut self) {
        self.gather();
    }

    fn forgives(&mut self, _: u32, _: u64, _: &FaultKind) -> bool {
        false
    }
}

impl Drop for TeamsWatcher {
    fn drop(&mut self) {
        // A team that faults has no end.
        self.gather();
        let mut loops = lock(&LOOPS);
        for (id, (key, own)) in std::mem::take(&mut self.runs.0) {
            let Some(all) = loops.of_run(id, key, || unclaimed(id, own.within, own.iterations)) else {
                continue;
            };
            all.is_shared |= own.is_shared;
            let workers =
                own.workers.into_iter().enumerate().filter_map(|(iteration, it)| Some((iteration, it?)));
            workers.for_each(|(iteration, worker)| claim(all, iteration, worker));
        }
    }
}
