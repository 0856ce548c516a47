//! The jobs that the calling thread has created, and the order that a new one must keep with them.
//!
//! Dependences hold between siblings (OpenMP 5.2, 15.9.5), and one thread creates all of a task's children. In a
//! parallel region all of a thread's jobs are treated as siblings, which may order more than OpenMP demands.
//!
//! A thread's mappings also come and go in the program's order, with or without `depend`: a construct follows the
//! `enter data` and `exit data` that name its bytes, and an `exit data` follows all the constructs that do.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ffi::{c_int, c_void};
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::job::{self, Job};
use super::{Footprint, workers};
use crate::libgomp::DependenceList;

/// A thread that has so many incomplete jobs waits for the older half, which bounds their memory.
const MOST_JOBS: usize = 4096;

/// Tells siblings from the thread's other jobs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Family {
    pub level: c_int,
    /// The first serial number that they can have.
    pub start: u64,
}

#[derive(Default)]
struct Creator {
    /// Oldest first. Some may be complete, as in the other fields.
    jobs: VecDeque<Arc<Job>>,
    /// Those of `enter data` and `exit data`.
    mapping_changes: Vec<Arc<Job>>,
    /// By the address in a `depend` clause.
    accesses: FxHashMap<(Family, u64), Accesses>,
    /// Of the constructs that are libgomp's tasks and no jobs, oldest first. A task shares its own until it has run.
    team_tasks: VecDeque<Arc<Footprint>>,
}

impl Creator {
    /// The jobs to wait for before another is added.
    fn surplus(&mut self) -> Vec<Arc<Job>> {
        if self.jobs.is_empty() || !self.jobs.len().is_multiple_of(MOST_JOBS) {
            return Vec::new();
        }
        self.jobs.retain(|job| !job.is_complete());
        // The thread itself may be the one to fulfil an event.
        let older = self.jobs.iter().take(self.jobs.len().saturating_sub(MOST_JOBS / 2));
        older.filter(|job| !job.is_event).cloned().collect()
    }
}

#[derive(Default)]
struct Accesses {
    writer: Option<Arc<Job>>,
    /// Since that.
    readers: Vec<Arc<Job>>,
}

impl Accesses {
    fn before(&self, writes: bool) -> impl Iterator<Item = &Arc<Job>> {
        self.writer.iter().chain(&self.readers[..if writes { self.readers.len() } else { 0 }])
    }
}

thread_local! {
    static CREATOR: RefCell<Creator> = RefCell::default();
    /// Spares other threads the making of a `CREATOR`.
    static HAS_JOBS: Cell<bool> = const { Cell::new(false) };
}

/// When its thread ends or calls `exit`, which is before any `atexit` handler runs.
impl Drop for Creator {
    fn drop(&mut self) {
        HAS_JOBS.set(false);
        job::complete(self.jobs.make_contiguous());
    }
}

/// False once the thread is ending.
pub fn exists() -> bool {
    CREATOR.try_with(|_| ()).is_ok()
}

/// Does some work as a thread that has no jobs yet would, and waits for those that it creates.
pub fn set_aside(work: impl FnOnce()) {
    let outer = HAS_JOBS.replace(false).then(|| CREATOR.take());
    work();
    complete_since(0);
    if let Some(outer) = outer {
        drop(CREATOR.replace(outer));
        HAS_JOBS.set(true);
    }
}

/// Keeps idle workers alive until the calling thread ends.
fn employ_workers() {
    // `pthread_exit` in `main` runs the destructors of keys, but not those of thread-local variables.
    static KEY: LazyLock<libc::pthread_key_t> = LazyLock::new(|| {
        let mut key = 0;
        // SAFETY: `key` is writable.
        let status = unsafe { libc::pthread_key_create(&mut key, Some(at_end)) };
        assert_eq!(status, 0, "the process has a free key");
        key
    });
    extern "C" fn at_end(_: *mut c_void) {
        complete_since(0);
        workers::lose_employer();
    }
    // SAFETY: the key exists, and nothing follows its value.
    unsafe {
        if !workers::is_worker() && libc::pthread_getspecific(*KEY).is_null() {
            libc::pthread_setspecific(*KEY, std::ptr::dangling());
            workers::gain_employer();
        }
    }
}

pub fn has_jobs() -> bool {
    HAS_JOBS.get()
}

fn incomplete<'a>(jobs: impl IntoIterator<Item = &'a Arc<Job>>) -> Vec<Arc<Job>> {
    jobs.into_iter().filter(|job| !job.is_complete()).cloned().collect()
}

fn find<T>(jobs: impl FnOnce(&Creator) -> Vec<T>) -> Vec<T> {
    if has_jobs() { CREATOR.with_borrow(jobs) } else { Vec::new() }
}

/// Notes a new job, and gives those that it must follow.
pub fn adopt(job: &Arc<Job>, family: Family, dependences: DependenceList) -> Vec<Arc<Job>> {
    employ_workers();
    job::complete(&CREATOR.with_borrow_mut(Creator::surplus));
    forget_complete();
    let mut predecessors = order_of_mappings(&job.footprint);
    predecessors.extend(order_of_dependences(family, dependences));
    predecessors.sort_unstable_by_key(|it| it.serial);
    predecessors.dedup_by_key(|it| it.serial);
    HAS_JOBS.set(true);
    CREATOR.with_borrow_mut(|creator| {
        creator.jobs.push_back(job.clone());
        creator.mapping_changes.extend(job.footprint.changes_mappings().then(|| job.clone()));
        for (address, writes) in dependences.iter() {
            let accesses = creator.accesses.entry((family, address)).or_default();
            if writes {
                *accesses = Accesses { writer: Some(job.clone()), readers: Vec::new() };
                continue;
            }
            if accesses.readers.len() == accesses.readers.capacity() {
                accesses.readers.retain(|reader| !reader.is_complete());
            }
            accesses.readers.push(job.clone());
        }
    });
    predecessors
}

/// A dependence that only the task with this footprint has, so that its creator can wait for it.
pub fn token(team_task: &Arc<Footprint>) -> (u64, bool) {
    (Arc::as_ptr(team_task) as u64, true)
}

pub fn adopt_team_task(footprint: Arc<Footprint>) {
    forget_complete();
    HAS_JOBS.set(true);
    CREATOR.with_borrow_mut(|creator| creator.team_tasks.push_back(footprint));
}

fn has_run(team_task: &Arc<Footprint>) -> bool {
    Arc::strong_count(team_task) == 1
}

/// Those that must end before a construct removes mappings.
pub fn team_tasks_before(footprint: &Footprint) -> Vec<Arc<Footprint>> {
    let is_before = |task: &&Arc<Footprint>| !has_run(task) && task.meets(footprint);
    match footprint.removes_mappings() {
        true => find(|creator| creator.team_tasks.iter().filter(is_before).cloned().collect()),
        false => Vec::new(),
    }
}

pub fn forget_complete() {
    if !has_jobs() {
        return;
    }
    CREATOR.with_borrow_mut(|Creator { jobs, mapping_changes, accesses, team_tasks }| {
        while team_tasks.pop_front_if(|task| has_run(task)).is_some() {}
        while jobs.pop_front_if(|job| job.is_complete()).is_some() {}
        mapping_changes.retain(|job| !job.is_complete());
        if jobs.is_empty() {
            HAS_JOBS.set(!team_tasks.is_empty());
            accesses.clear();
        } else if accesses.len() == accesses.capacity() {
            accesses.retain(|_, it| it.before(true).any(|job| !job.is_complete()));
            accesses.reserve(accesses.len());
        }
    });
}

pub fn order_of_dependences(family: Family, dependences: DependenceList) -> Vec<Arc<Job>> {
    find(|Creator { accesses, .. }| {
        let before = |(address, writes)| accesses.get(&(family, address)).map(|it| it.before(writes));
        incomplete(dependences.iter().filter_map(before).flatten())
    })
}

pub fn mapping_changes(footprint: &Footprint) -> Vec<Arc<Job>> {
    find(|creator| incomplete(creator.mapping_changes.iter().filter(|job| job.footprint.meets(footprint))))
}

pub fn order_of_mappings(footprint: &Footprint) -> Vec<Arc<Job>> {
    match footprint.removes_mappings() {
        true => find(|creator| incomplete(creator.jobs.iter().filter(|job| job.footprint.meets(footprint)))),
        false => mapping_changes(footprint),
    }
}

/// Waits for the thread's jobs from this serial number on.
pub fn complete_since(serial: u64) {
    job::complete(&find(|it| incomplete(it.jobs.iter().rev().take_while(|job| job.serial >= serial))));
    forget_complete();
}
