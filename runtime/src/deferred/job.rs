//! One piece of deferred work, and the order among them.
//!
//! | stage | the job |
//! |---|---|
//! | `Waiting` | waits for those that it follows or for a worker, or is running on one |
//! | `Queued` | is on one of a GPU's `lanes`. No thread waits for it, and those that follow it may start. |
//! | `Complete` | has had all its effects |

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::Footprint;
use super::lanes::{self, Queued, Turn};
use super::workers::{self, Bell};
use crate::lock;
use crate::process::or_exit;

pub type Work = Box<dyn FnOnce(&Turn) + Send>;
/// What is left to do on the host once a GPU has finished a queued job.
pub type Rest = Box<dyn FnOnce() + Send>;

#[derive(Clone, Copy)]
enum Stage {
    Waiting,
    Queued,
    Complete,
}

pub struct Job {
    /// It is higher than that of every earlier job.
    pub serial: u64,
    pub footprint: Footprint,
    /// It has no work, and lasts until [`Job::end`].
    pub is_event: bool,
    stage: AtomicU8,
    /// How many of its predecessors are still `Waiting`, and one more until all are counted.
    blockers: AtomicUsize,
    /// With its predecessors, until a worker takes it.
    work: Mutex<Option<(Work, Vec<Arc<Job>>)>>,
    /// `None` once they have been let go.
    followers: Mutex<Option<Vec<Arc<Job>>>>,
    /// Locked while the rest is done.
    queued: Mutex<Option<(Arc<Queued>, Rest)>>,
}

static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);
/// Rings when a job has stopped `Waiting`.
static PROGRESS: Bell = Bell::new();

pub fn next_serial() -> u64 {
    NEXT_SERIAL.load(Ordering::Relaxed)
}

pub fn is_any_awaited() -> bool {
    PROGRESS.has_sleepers()
}

impl Job {
    pub fn new(footprint: Footprint, work: Option<Work>) -> Self {
        Self {
            serial: NEXT_SERIAL.fetch_add(1, Ordering::Relaxed),
            footprint,
            is_event: work.is_none(),
            stage: AtomicU8::new(Stage::Waiting as u8),
            blockers: AtomicUsize::new(1),
            work: Mutex::new(work.map(|work| (work, Vec::new()))),
            followers: Mutex::new(Some(Vec::new())),
            queued: Mutex::default(),
        }
    }

    fn is(&self, stage: Stage) -> bool {
        self.stage.load(Ordering::SeqCst) == stage as u8
    }

    fn reach(&self, stage: Stage) {
        self.stage.store(stage as u8, Ordering::SeqCst);
    }

    pub fn is_complete(&self) -> bool {
        self.is(Stage::Complete)
    }

    pub fn start_after(self: &Arc<Self>, predecessors: Vec<Arc<Self>>) {
        for predecessor in &predecessors {
            if let Some(followers) = &mut *lock(&predecessor.followers) {
                self.blockers.fetch_add(1, Ordering::Relaxed);
                followers.push(self.clone());
            }
        }
        if let Some((_, earlier)) = &mut *lock(&self.work) {
            *earlier = predecessors;
        }
        if self.unblock() {
            workers::submit(self.clone());
        }
    }

    /// Says whether it is now ready.
    fn unblock(&self) -> bool {
        self.blockers.fetch_sub(1, Ordering::AcqRel) == 1
    }

    /// Itself, or a job that it follows, which waits for no other.
    pub fn first_in_line(self: &Arc<Self>) -> Arc<Self> {
        let blocker =
            |job: &Arc<Self>| lock(&job.work).as_ref()?.1.iter().find(|it| it.is(Stage::Waiting)).cloned();
        std::iter::successors(Some(self.clone()), blocker).last().expect("it starts with one")
    }

    /// Returns what [`Job::end`] does.
    pub fn run(self: &Arc<Self>) -> Vec<Arc<Self>> {
        let (work, predecessors) = lock(&self.work).take().expect("a job is ready only once");
        work(&Turn { job: Some(self), predecessors });
        self.end()
    }

    /// Returns the jobs that this has made ready.
    pub fn end(&self) -> Vec<Arc<Self>> {
        if self.is(Stage::Waiting) {
            self.reach(Stage::Complete);
        }
        let mut followers = lock(&self.followers).take().unwrap_or_default();
        PROGRESS.ring();
        followers.retain(|follower| follower.unblock());
        followers
    }

    pub fn leave_queued(&self, queued: Queued, rest: Rest) {
        *lock(&self.queued) = Some((Arc::new(queued), rest));
        self.reach(Stage::Queued);
    }

    pub fn queued(&self) -> Option<Arc<Queued>> {
        lock(&self.queued).as_ref().map(|(queued, _)| queued.clone())
    }
}

/// Waits until the jobs are complete. That takes one wait for each GPU on which any of them is queued.
pub fn complete(jobs: &[Arc<Job>]) {
    if jobs.is_empty() {
        return;
    }
    let (mut unseen, mut queued) = (jobs.to_vec(), BTreeMap::new());
    while let Some(job) = unseen.pop() {
        while job.is(Stage::Waiting) {
            if !workers::stand_in_for(&job) {
                PROGRESS.wait_at_most(workers::LONGEST_START, || !job.is(Stage::Waiting));
            }
        }
        if let Some(place) = job.queued().filter(|_| !queued.contains_key(&job.serial)) {
            unseen.extend(place.follows.iter().cloned());
            queued.insert(job.serial, (job, place));
        }
    }
    or_exit(lanes::wait(queued.values().map(|(_, place)| &**place)));
    for (job, _) in queued.into_values() {
        let mut queued = lock(&job.queued);
        if let Some((_, rest)) = queued.take() {
            rest();
            job.reach(Stage::Complete);
        }
    }
}
