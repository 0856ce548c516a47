//! Runs a launch's teams on all cores.
//!
//! A worker takes teams in order and runs each to its end, in one reused [`Team`]. One that does not end within
//! its turn is set aside so that others can start, up to as many as a GPU would hold at once. When no more can
//! start, a new pass resumes those set aside. A pass in which every team was stuck is a deadlock, unless the
//! launch's `company` then changes memory.

use super::float_environment::with_default_float_environment;
use super::team::{Team, Turn};
use super::{Launch, crew};
use crate::device::Counts;
use crate::fault::{Fault, FaultKind};
use crate::memory::lock;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Small teams are handed out in runs of about this many threads, so that workers seldom meet.
const THREADS_PER_CLAIM: u64 = 8192;
/// A deadlock's report lists the waiters of this many teams.
const TEAMS_REPORTED: usize = 8;

struct Grid<'a> {
    launch: &'a Launch<'a>,
    teams: u64,
    workers: usize,
    resident_limit: usize,
    /// The lowest team that has faulted. Lower ones go on, so that the report does not depend on timing.
    faulted: AtomicU64,
    queue: Mutex<Queue<'a>>,
}

#[derive(Default)]
struct Queue<'a> {
    /// Positions in the starting order that no worker has claimed, earliest last.
    unstarted: Vec<Range<u64>>,
    to_resume: Vec<Team<'a>>,
    set_aside: Vec<Team<'a>>,
    progressed: bool,
    counts: Counts,
    fault: Option<Box<Fault>>,
}

enum Work<'a> {
    Resume(Box<Team<'a>>),
    Start(Range<u64>),
}

pub fn run_grid<'a>(launch: &'a Launch<'a>) -> Result<Counts, Fault> {
    let teams: u64 = launch.grid.into_iter().map(u64::from).product();
    // On several workers, a team could start while an earlier one still had its seats in the heap.
    let reuses_seats = launch.kernel.uses_heap && teams > launch.resident_teams();
    let grid = Grid {
        launch,
        teams,
        workers: if teams == 1 || reuses_seats { 1 } else { teams.min(crew::size() as u64) as usize },
        resident_limit: launch.resident_teams() as usize,
        faulted: AtomicU64::new(u64::MAX),
        queue: Mutex::default(),
    };
    lock(&grid.queue).unstarted.push(0..teams);
    loop {
        let changes = launch.company.changes();
        grid.pass();
        let queue = &mut *lock(&grid.queue);
        if let Some(fault) = queue.fault.take() {
            return Err(*fault);
        }
        queue.set_aside.sort_by_key(|team| team.state.number);
        let has_progressed = std::mem::take(&mut queue.progressed);
        if has_progressed {
            launch.company.note_change();
        }
        if queue.set_aside.is_empty() && queue.unstarted.is_empty() {
            return Ok(queue.counts);
        } else if !has_progressed && !launch.company.await_change(changes, launch.config.patience) {
            let waiters = queue.set_aside.iter_mut().take(TEAMS_REPORTED).flat_map(Team::waiters).collect();
            return Err(*queue.set_aside[0].fault(FaultKind::Deadlock { waiters }));
        }
        queue.to_resume.extend(queue.set_aside.drain(..).rev());
    }
}

impl<'a> Grid<'a> {
    fn pass(&self) {
        let work = || with_default_float_environment(|| self.work());
        if self.workers == 1 {
            return work();
        }
        crew::with_helpers(self.workers - 1, &work);
    }

    fn work(&self) {
        let mut idle: Option<Team> = None;
        while let Some(work) = self.claim() {
            match work {
                Work::Resume(mut team) => match self.take_turn(&mut team) {
                    Some(Turn::Finished) => self.collect(&mut team),
                    Some(turn) => self.set_aside(*team, turn, 0..0),
                    None => {}
                },
                Work::Start(positions) => {
                    idle = self.start(idle.unwrap_or_else(|| Team::new(self.launch)), positions)
                }
            }
        }
    }

    fn claim(&self) -> Option<Work<'a>> {
        let mut queue = lock(&self.queue);
        if queue.fault.is_some() {
            return None;
        } else if let Some(team) = queue.to_resume.pop() {
            return Some(Work::Resume(Box::new(team)));
        } else if queue.set_aside.len() >= self.resident_limit {
            return None;
        }
        let Range { start, end } = queue.unstarted.pop()?;
        let fair_share = (end - start) / (4 * self.workers as u64);
        let split =
            start + fair_share.clamp(1, THREADS_PER_CLAIM / u64::from(self.launch.threads_per_team()));
        queue.unstarted.extend((split < end).then_some(split..end));
        Some(Work::Start(start..split))
    }

    /// Runs new teams in `team`, and gives it back if they all finished.
    fn start(&self, mut team: Team<'a>, positions: Range<u64>) -> Option<Team<'a>> {
        for position in positions.clone() {
            team.start(self.team_at(position));
            match self.take_turn(&mut team)? {
                Turn::Finished => {}
                _ => {
                    // Starting a team is progress, and earlier teams of the claim may have written memory.
                    self.set_aside(team, Turn::Paused, position + 1..positions.end);
                    return None;
                }
            }
        }
        self.collect(&mut team);
        Some(team)
    }

    /// Returns nothing if this team or a lower one has faulted.
    fn take_turn(&self, team: &mut Team) -> Option<Turn> {
        let number = team.state.number;
        let is_cancelled = || self.faulted.load(Relaxed) < number;
        if is_cancelled() {
            return None;
        }
        let record = |fault| {
            let mut queue = lock(&self.queue);
            if self.faulted.fetch_min(number, Relaxed) > number {
                queue.fault = Some(fault);
            }
        };
        team.run(is_cancelled).map_err(record).ok()
    }

    fn collect(&self, team: &mut Team) {
        let mut queue = lock(&self.queue);
        queue.counts += std::mem::take(&mut team.state.counts);
        queue.progressed = true;
    }

    /// `unstarted` is the rest of the worker's claim.
    fn set_aside(&self, team: Team<'a>, turn: Turn, unstarted: Range<u64>) {
        let mut queue = lock(&self.queue);
        queue.progressed |= turn != Turn::Stuck;
        queue.set_aside.push(team);
        queue.unstarted.extend((!unstarted.is_empty()).then_some(unstarted));
    }

    /// The team that starts at this position. A seed rotates the order, and may reverse it.
    fn team_at(&self, position: u64) -> u64 {
        let Some(seed) = self.launch.config.schedule_seed else { return position };
        let mut random = fastrand::Rng::with_seed(seed);
        let rotated = (position + random.u64(..self.teams)) % self.teams;
        if random.bool() { rotated } else { self.teams - 1 - rotated }
    }
}
