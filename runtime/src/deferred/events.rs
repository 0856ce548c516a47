//! The events of tasks with `detach` (OpenMP 5.2, 12.5.2).
//!
//! libgomp's own fall short. Outside a parallel region, and with a false `if` clause, it waits for the event before the
//! creator goes on. And a thread that runs the task while it waits for dependences completes it without the event. So the
//! task is created without its clause, and a second one with the same dependences lasts until the event is fulfilled.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::null;
use std::sync::{Arc, Mutex};

use super::job::{self, Job};
use super::{Footprint, creator, hooks};
use crate::libgomp::{
    self, DependenceList, ORIGINALS, TASK_HAS_DEPENDENCES, TASK_IS_DETACHED, omp_get_level,
};
use crate::lock;

/// An `omp_event_handle_t` is a counted reference to one.
pub struct Event {
    /// It is complete once the event is fulfilled.
    job: Arc<Job>,
    /// libgomp's handle for the second task, if that has run before then.
    handle: Mutex<Option<usize>>,
}

/// The second task's data. libgomp fills in the first field.
#[repr(C)]
struct Keeper {
    handle: usize,
    event: *const Event,
    /// The creator's record, of which a deferred task has a copy.
    original: *const Keeper,
    /// libgomp has too many tasks to defer this one. A task that keeps its thread waiting then takes its place.
    was_refused: bool,
}

thread_local! {
    /// The level at which libgomp is making the thread wait for dependences, if that is its innermost wait.
    static DEPENDENCE_WAIT: Cell<Option<c_int>> = const { Cell::new(None) };
}

/// Calls a function of libgomp's that may run tasks.
pub fn in_wait(is_for_dependences: bool, wait: impl FnOnce()) {
    let outer = DEPENDENCE_WAIT.replace(is_for_dependences.then(|| omp_get_level()));
    wait();
    DEPENDENCE_WAIT.set(outer);
}

impl Event {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { job: Arc::new(Job::new(Footprint::default(), None)), handle: Mutex::default() })
    }

    pub fn handle(self: &Arc<Self>) -> usize {
        Arc::into_raw(self.clone()) as usize
    }

    /// Gives the current task a child that lasts until the event is fulfilled.
    pub fn keep_task_open(self: Arc<Self>, dependences: DependenceList) {
        if omp_get_level() == 0 && creator::exists() {
            return drop(creator::adopt(&self.job, hooks::family(), dependences));
        }
        // libgomp 12 leaves a barrier asleep if a thread from outside the team completes the last task. So a third follows.
        let token = (Arc::as_ptr(&self) as u64, true);
        let mut keeper =
            Keeper { handle: 0, event: Arc::into_raw(self.clone()), original: null(), was_refused: false };
        keeper.original = &raw const keeper;
        let (data, flags) = ((&raw mut keeper).cast(), TASK_IS_DETACHED | TASK_HAS_DEPENDENCES);
        let (bytes, alignment) = (size_of::<Keeper>() as _, align_of::<Keeper>() as _);
        DependenceList::with_addresses(dependences.iter().chain([token]), |all| {
            // SAFETY: the data is as `keep` expects it, and starts with room for the handle.
            hooks::create_task(all, true, |_| unsafe {
                (ORIGINALS.task)(keep, data, null(), bytes, alignment, true, flags, all.as_ptr(), 0, data)
            });
        });
        if keeper.was_refused {
            return libgomp::spawn(dependences, move || job::complete(std::slice::from_ref(&self.job)));
        }
        DependenceList::with_addresses([token].into_iter(), |after| libgomp::spawn(after, || ()));
    }
}

/// # Safety
/// The data must be a [`Keeper`].
unsafe extern "C" fn keep(data: *mut c_void) {
    // SAFETY: the caller's promise, and a task runs once.
    let (keeper, event) = unsafe {
        let keeper = &mut *data.cast::<Keeper>();
        let event = Arc::from_raw(keeper.event);
        (keeper, event)
    };
    keeper.was_refused = std::ptr::eq(keeper.original, keeper);
    if !keeper.was_refused && DEPENDENCE_WAIT.get() == Some(omp_get_level()) {
        job::complete(std::slice::from_ref(&event.job));
    }
    let mut kept = lock(&event.handle);
    match keeper.was_refused || event.job.is_complete() {
        // SAFETY: the handle is this task's.
        true => unsafe { libgomp::fulfill(keeper.handle) },
        false => *kept = Some(keeper.handle),
    }
}

/// # Safety
/// The handle must come from a `detach` clause, and must not have been fulfilled.
#[unsafe(no_mangle)]
unsafe extern "C" fn omp_fulfill_event(handle: usize) {
    // SAFETY: the caller's promise.
    let event = unsafe { Arc::from_raw(handle as *const Event) };
    let mut kept = lock(&event.handle);
    event.job.end().into_iter().for_each(super::workers::submit);
    // SAFETY: the second task is open until now.
    kept.take().into_iter().for_each(|handle| unsafe { libgomp::fulfill(handle) });
}
