//! The jobs that the calling thread has created, and the order that a new one must keep with them.
//!
//! Dependences hold between siblings (OpenMP 5.2, 15.9.5), and one thread creates all of a task's children. In a
//! parallel region all of a thread's jobs are treated as siblings, which may order more than OpenMP demands.
//!
//! A thread's mappings also come and go in the program's order, with or without `depend`: a construct follows the
//! `enter data` and `exit data` that name its bytes, and an `exit data` follows all the constructs that do.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ffi::c_int;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Footprint;
use super::job::{self, Job};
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

pub fn has_jobs() -> bool {
    HAS_JOBS.get()
}

fn incomplete<'a>(jobs: impl IntoIterator<Item = &'a Arc<Job>>) -> Vec<Arc<Job>> {
    jobs.into_iter().filter(|job| !job.is_complete()).cloned().collect()
}

fn find(jobs: impl FnOnce(&Creator) -> Vec<Arc<Job>>) -> Vec<Arc<Job>> {
    if has_jobs() { CREATOR.with_borrow(jobs) } else { Vec::new() }
}

/// Notes a new job, and gives those that it must follow.
pub fn adopt(job: &Arc<Job>, family: Family, dependences: DependenceList) -> Vec<Arc<Job>> {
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

pub fn forget_complete() {
    if !has_jobs() {
        return;
    }
    CREATOR.with_borrow_mut(|Creator { jobs, mapping_changes, accesses }| {
        while jobs.pop_front_if(|job| job.is_complete()).is_some() {}
        mapping_changes.retain(|job| !job.is_complete());
        if jobs.is_empty() {
            HAS_JOBS.set(false);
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
