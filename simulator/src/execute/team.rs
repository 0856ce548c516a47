//! Runs one team: its warps take turns, on one host thread.
//!
//! A team that runs for long is watched. If its whole state recurs while it has changed no global memory,
//! it will go round for ever unless another team helps it, and it says so to the grid.
//!
//! Where threads poll under a lock, the cycle may be the schedule's fault, if one never gets the lock. Such a team is first
//! *shaken*: for a while, chance picks who goes first. It is stuck only if that leaves its memory as it was.

use super::Launch;
use super::barrier::Barriers;
use super::context::{TeamState, unflatten};
use super::meter::TeamMeter;
use super::warp::{Outcome, Pause, Warp};
use crate::fault::{Fault, FaultKind, WaitReason, Waiter};
use crate::program::LANES;
use fastrand::Rng;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};

/// Loop turns before a group is preempted. Rare preemption keeps lanes together; frequent shakes out races.
const SLICE: u32 = 1 << 16;
const SEEDED_SLICE: u32 = 61;
/// The team's state is sampled after this much effort, where a warp's plain run is one unit.
const EFFORT_PER_SAMPLE: u32 = 1 << 13;
const SAMPLES_IN_FIRST_TURN: u64 = 32;
const SHAKEN_SAMPLES: u32 = 32;

/// How a turn ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Finished,
    /// It has had its share of time, or is stuck after writing something that may free another team.
    Paused,
    /// It did nothing that another team could see, and will do nothing until one changes memory.
    Stuck,
}

pub struct Team<'a> {
    launch: &'a Launch<'a>,
    pub state: TeamState,
    meter: Option<Box<TeamMeter<'a>>>,
    warps: Vec<Warp<'a>>,
    live_warps: u32,
    barriers: Barriers<'a>,
    order: Vec<usize>,
    random: Option<Rng>,
    samples_per_turn: u64,
    /// For how many more samples it is shaken.
    shaken_samples: u32,
    /// A hash of its shared memory as each shaking began, since it last wrote global memory.
    shaken_at: Vec<u64>,
}

impl<'a> Team<'a> {
    pub fn new(launch: &'a Launch<'a>) -> Team<'a> {
        let warps: Vec<_> =
            (0..launch.threads_per_team()).step_by(LANES).map(|first| Warp::new(launch, first)).collect();
        let recorder = launch.config.profiler.as_ref().map(|profiler| profiler.recorder(&launch.kernel.name));
        Team {
            launch,
            state: TeamState {
                shared: vec![0; launch.kernel.shared_words],
                recorder,
                ..TeamState::default()
            },
            meter: launch.config.meter.as_ref().map(|meter| Box::new(TeamMeter::new(meter, launch))),
            order: (0..warps.len()).collect(),
            warps,
            live_warps: 0,
            barriers: Barriers::default(),
            random: None,
            samples_per_turn: 0,
            shaken_samples: 0,
            shaken_at: Vec::new(),
        }
    }

    /// Reuses this value for another team of the grid. It must be new, or have finished.
    pub fn start(&mut self, number: u64) {
        (self.state.number, self.state.index) = (number, unflatten(number, self.launch.grid));
        self.state.shared.fill(0);
        if let Some(watcher) = self.launch.watcher {
            self.state.watcher.get_or_insert_with(|| watcher.for_teams()).begin(number);
        }
        self.warps.iter_mut().for_each(Warp::start);
        self.live_warps = self.warps.len() as u32;
        self.barriers.clear();
        self.state.recorder.iter_mut().for_each(|recorder| recorder.start_team(number, self.warps.len()));
        self.random = self
            .launch
            .config
            .schedule_seed
            .map(|seed| Rng::with_seed(Rng::with_seed(seed).u64(..) ^ number));
        (self.samples_per_turn, self.shaken_samples) = (SAMPLES_IN_FIRST_TURN, 0);
        self.shaken_at.clear();
    }

    /// Runs for a turn, which ends early once `is_cancelled`.
    pub fn run(&mut self, is_cancelled: impl Fn() -> bool) -> Outcome<Turn> {
        let (mut effort, mut samples, mut helped) = (0, 0u64, false);
        let (mut remembered, mut dice) = (None, Rng::with_seed(self.samples_per_turn));
        while self.live_warps > 0 {
            effort += if self.shaken_samples > 0 { self.shaken_round(&mut dice)? } else { self.round()? };
            if effort < EFFORT_PER_SAMPLE || self.live_warps == 0 {
                continue;
            }
            (effort, samples) = (0, samples + 1);
            let wrote_global = std::mem::take(&mut self.state.wrote_global);
            if wrote_global {
                (helped, remembered) = (true, None);
                self.shaken_at.clear();
            }
            if self.shaken_samples > 0 {
                (self.shaken_samples, remembered) = (self.shaken_samples - 1, None);
            } else if !wrote_global {
                // Brent's method: compare with one earlier sample, renewed at ever longer intervals.
                let digest = Some(self.digest());
                if digest == remembered && !self.starts_shaking() {
                    return Ok(if helped { Turn::Paused } else { Turn::Stuck });
                } else if remembered.is_none() || samples.is_power_of_two() {
                    remembered = digest;
                }
            }
            if samples == self.samples_per_turn || is_cancelled() {
                self.samples_per_turn += self.samples_per_turn / 4;
                return Ok(Turn::Paused);
            }
        }
        self.state.watcher.iter_mut().for_each(|watcher| watcher.end());
        self.meter.iter_mut().for_each(|meter| meter.end_team());
        Ok(Turn::Finished)
    }

    /// Whether its cycle passes a lock round, in memory that no shaking has started from.
    fn starts_shaking(&mut self) -> bool {
        let memory = BuildHasherDefault::<DefaultHasher>::new().hash_one(&self.state.shared);
        let is_new = self.warps.iter().any(Warp::takes_turns) && !self.shaken_at.contains(&memory);
        if is_new {
            self.shaken_at.push(memory);
            self.shaken_samples = SHAKEN_SAMPLES;
        }
        is_new
    }

    fn shaken_round(&mut self, dice: &mut Rng) -> Outcome<u32> {
        self.warps.iter_mut().for_each(|warp| warp.put_first(dice.u32(..LANES as u32)));
        dice.shuffle(&mut self.order);
        let effort = self.round();
        self.order.sort_unstable();
        effort
    }

    /// Runs each warp that can run, and returns the effort.
    fn round(&mut self) -> Outcome<u32> {
        let mut slice = SLICE;
        if let Some(random) = &mut self.random {
            slice = SEEDED_SLICE;
            // A worker reuses its team, whose schedule must not depend on the one before.
            self.order.sort_unstable();
            random.shuffle(&mut self.order);
        }
        let mut effort = 0;
        for position in 0..self.order.len() {
            let warp = &mut self.warps[self.order[position]];
            if !warp.can_run() {
                continue;
            }
            effort += 1;
            match warp.run(&mut self.state, self.meter.as_deref_mut(), slice)? {
                Some(Pause::Spinning) => effort += 16,
                Some(Pause::Preempted) => effort += slice / 16,
                None => {
                    self.live_warps -= u32::from(warp.live == 0);
                    let arrivals = self.state.counts.barriers;
                    self.barriers.arrive(warp, &mut self.state)?;
                    if let Some(recorder) = &mut self.state.recorder {
                        recorder.stopped(warp, self.state.counts.barriers - arrivals);
                    }
                    let released = self.barriers.open(&mut self.warps, self.live_warps);
                    self.meter.iter_mut().for_each(|meter| meter.release(released, self.order[position]));
                    if let Some(recorder) = &mut self.state.recorder {
                        recorder.resumed(&self.warps, self.order[position]);
                    }
                }
            }
        }
        if effort == 0 {
            let waiters = self.waiters();
            return Err(self.fault(FaultKind::Deadlock { waiters }));
        }
        Ok(effort)
    }

    fn digest(&mut self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.state.shared.hash(&mut hasher);
        self.barriers.digest(&mut hasher);
        self.warps.iter_mut().for_each(|warp| warp.digest(&mut hasher));
        hasher.finish()
    }

    /// Where the live threads are: those that spin, then those that wait for them.
    pub fn waiters(&mut self) -> Vec<Waiter> {
        let mut merged: Vec<Waiter> = Vec::new();
        for waiter in self.warps.iter_mut().flat_map(|warp| warp.waiters(&self.state)) {
            match merged
                .iter_mut()
                .find(|other| other.reason == waiter.reason && other.backtrace == waiter.backtrace)
            {
                Some(other) => other.threads.extend(waiter.threads),
                None => merged.push(waiter),
            }
        }
        merged.iter_mut().for_each(|waiter| waiter.threads.sort_unstable());
        merged.sort_by_key(|waiter| (waiter.reason != WaitReason::Spinning, waiter.threads[0]));
        merged
    }

    /// A fault of the whole team, placed at its first waiter.
    pub fn fault(&mut self, kind: FaultKind) -> Box<Fault> {
        let first = self.waiters().into_iter().next();
        let (thread, backtrace) =
            first.map_or((0, Vec::new()), |waiter| (waiter.threads[0], waiter.backtrace));
        let thread = unflatten(thread.into(), self.launch.block);
        Box::new(Fault { kind, address: None, team: self.state.index, thread, backtrace })
    }
}
