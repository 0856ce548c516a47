//! Handles the probes in a kernel, for one launch.

mod iterations;
mod judge;
mod objects;
mod one_thread;
mod quiet;
mod stacks;
mod tasks;
mod team;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use ferry_abi::check::{Fact, Line, Site};
use ferry_simulator::{Counts, Fault, FaultKind, TeamWatcher, Watcher};
use rustc_hash::FxHashMap;

use crate::clause::RunningConstruct;
use crate::device::CheckedDevice;
use crate::device::pending::PendingWrites;
use crate::device::storage::Storage;
use crate::host::thread::{self, Capture};
use crate::in_flight::Footprint;
use crate::log::digest;
use crate::ranges::RangeMap;
use crate::{lock, race};

/// What all teams share.
struct WatchedLaunch {
    device: &'static CheckedDevice,
    construct: Arc<RunningConstruct>,
    line: Line,
    tag_offset: u32,
    /// The host's values of the pointers that were given device addresses.
    translated: Vec<u64>,
    /// What other kernels may still be writing, by OpenMP's rules.
    unordered: PendingWrites,
    /// If it may run beside another construct. Each team's judge adds its part when it is dropped.
    footprint: Option<Mutex<Footprint>>,
    /// Whether it has a lock or a flush, by which it might hand data to one of those.
    may_hand_over: AtomicBool,
    races: Arc<race::LaunchRaces>,
    /// The firstprivate copies in global memory, which each team declares, by address.
    shared_copies: Mutex<FxHashMap<(u64, Site), Arc<Storage>>>,
    /// The stretches of the host's memory that it has used, under unified memory.
    host_memory: Mutex<RangeMap<Arc<Storage>>>,
    captures: Mutex<FxHashMap<Site, Capture>>,
    /// Whether an access has missed every object, and was dropped.
    went_astray: AtomicBool,
    /// The NaN or infinity of the lowest team and thread that has stopped at one.
    non_finite: Mutex<Option<((u32, u32), Fact)>>,
}

struct Watchers(Arc<WatchedLaunch>);

impl Watcher for Watchers {
    fn for_teams(&self) -> Box<dyn TeamWatcher> {
        Box::new(team::TeamProbes::new(self.0.clone()))
    }
}

impl CheckedDevice {
    /// Runs the kernel of the construct that the calling thread has begun: `run` launches it on the simulator.
    pub fn launch(
        &'static self,
        teams: u32,
        threads: u32,
        run: impl FnOnce(&dyn Watcher) -> Result<Counts, Fault>,
    ) -> Result<Counts, Fault> {
        let mut turn = lock(&self.turn);
        let task = thread::with(|thread| thread.task.clone());
        if task.is_some() {
            self.publish_all(&mut lock(&self.checker.host));
        }
        self.checker.launches.fetch_add(1, Relaxed);
        let construct = thread::construct();
        let launch = Arc::new(WatchedLaunch {
            device: self,
            line: construct.place.line(),
            construct,
            tag_offset: thread::with(|thread| thread.tag_offset),
            translated: thread::with(|thread| std::mem::take(&mut thread.translated)),
            unordered: self.unordered(&mut turn.pending),
            footprint: self.checker.company().map(|_| Mutex::default()),
            may_hand_over: false.into(),
            races: Arc::new(race::LaunchRaces::new(teams, threads)),
            shared_copies: Mutex::default(),
            host_memory: Mutex::default(),
            captures: Mutex::default(),
            went_astray: false.into(),
            non_finite: Mutex::default(),
        });
        let result = run(&Watchers(launch.clone()));
        task.inspect(|task| self.note_pending(&mut turn.pending, task, launch.construct.place));
        if let Some(footprint) = launch.footprint.as_ref().filter(|_| !launch.may_hand_over.load(Relaxed)) {
            self.kernel_meets_in_flight(std::mem::take(&mut lock(footprint)), launch.construct.place);
        }

        let went_astray = launch.went_astray.load(Relaxed);
        let mut findings = launch.races.findings(result.as_ref().err());
        // A deadlock may only mean that a thread waits for the value of a load that was dropped.
        findings.retain(|(fact, _)| !(went_astray && matches!(fact, Fact::Deadlock { .. })));
        findings.extend(lock(&launch.non_finite).take().map(|(_, fact)| (fact, 1)));
        let mut is_stuck = false;
        for (fact, count) in findings {
            is_stuck |=
                matches!(fact, Fact::Deadlock { .. } | Fact::DivergedBarrier { .. } | Fact::NonFinite { .. });
            self.checker.log.note(place(&fact, &launch.line), count, Some(&launch.line), || fact);
        }
        let is_explained = result.as_ref().is_err_and(|fault| match fault.kind {
            // It may follow from a dropped access too, but it tells the user more.
            FaultKind::Assertion { .. } => false,
            FaultKind::Trap
            | FaultKind::Deadlock { .. }
            | FaultKind::DivergedBarrier { .. }
            | FaultKind::MismatchedBarrier { .. } => is_stuck || went_astray,
            _ => went_astray,
        });
        if is_explained && !is_stuck {
            let message =
                "the checker ends the run in this region, which cannot go on after its stray accesses";
            let fact = || Fact::RuntimeError { message: message.into(), at: Some(launch.line.clone()) };
            self.checker.log.note("runtime error", 1, None, fact);
        }
        let captures = std::mem::take(&mut *lock(&launch.captures));
        thread::with(|it| {
            (it.captures, it.went_astray, it.is_explained) = (captures, went_astray, is_explained)
        });
        result
    }
}

/// What makes a fact about a whole launch the same as another launch's.
fn place(fact: &Fact, kernel: &Line) -> u64 {
    let kind = std::mem::discriminant(fact);
    match fact {
        Fact::Race { accesses, .. } | Fact::RaceByChance { accesses, .. } => {
            digest((kind, accesses.map(|access| access.site)))
        }
        Fact::DivergedBarrier { region: site, .. } | Fact::PoorlyDivided { site, .. } => digest((kind, site)),
        Fact::SkippedConstruct { met, .. } => digest((kind, met.place)),
        _ => digest((kind, kernel)),
    }
}
