//! Stands in front of libgomp's functions that wait for tasks or create them.
//!
//! Outside a parallel region each task runs at once, and so libgomp's waits do nothing. These wait for the thread's
//! jobs there. They have libgomp's names, so that they also serve objects from GCC and from earlier releases.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_int, c_long, c_uint, c_void};
use std::mem::ManuallyDrop;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use super::creator::{self, Family};
use super::events::{Event, in_wait};
use super::job;
use crate::libgomp::{
    self, DependenceList, ORIGINALS, TASK_HAS_DEPENDENCES, TASK_HAS_NO_GROUP, TASK_IS_DETACHED,
    TASK_MAY_DEFER, omp_get_level,
};
use crate::observe;
use crate::routines::{WatchedTask, in_task};

const NO_LEVEL: c_int = c_int::MAX;

thread_local! {
    /// Outside a parallel region: the first serial number that a child of the current task can have.
    static TASK_START: Cell<u64> = const { Cell::new(0) };
    /// The same for each `taskgroup` that has begun. It is never dropped, since `atexit` handlers may have some.
    static GROUP_STARTS: RefCell<ManuallyDrop<Vec<u64>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
    /// The outermost level at which the thread has made a task with dependences, since the barrier that ended the last.
    static LEVEL_WITH_TASKS: Cell<c_int> = const { Cell::new(NO_LEVEL) };
}

/// They are not if another compiler's program has loaded libgomp first, or if a library hides them.
pub fn are_in_place() -> bool {
    static ARE_IN_PLACE: LazyLock<bool> = LazyLock::new(|| {
        let is_ours = |name: &CStr| {
            // SAFETY: the name is a C string.
            let found = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
            file_of(found) == file_of((&raw const ARE_IN_PLACE).cast())
        };
        is_ours(c"GOMP_taskwait") && is_ours(c"GOMP_task")
    });
    *ARE_IN_PLACE
}

/// The start of the executable or library that holds an address.
fn file_of(address: *const c_void) -> *mut c_void {
    // SAFETY: zero is valid for each field, and `dladdr` takes any address.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address, &mut found);
        found.dli_fbase
    }
}

/// Of the current task's children.
pub fn family() -> Family {
    Family { level: omp_get_level(), start: TASK_START.get() }
}

/// Runs a region on the host. Its levels start again at zero, and its waits are not for the thread's earlier tasks.
pub fn as_initial_thread(region: impl FnOnce()) {
    let outer = LEVEL_WITH_TASKS.replace(NO_LEVEL);
    creator::set_aside(|| in_wait(false, || in_task(None, region)));
    LEVEL_WITH_TASKS.set(outer);
}

/// Whether a new job might have to follow a task of libgomp's.
pub fn may_have_tasks(level: c_int) -> bool {
    LEVEL_WITH_TASKS.get() <= level
}

/// Waits for the current task's children that a new one with these dependences would follow.
pub fn wait_for(dependences: DependenceList) {
    if dependences.is_empty() {
        return;
    }
    if omp_get_level() == 0 {
        job::complete(&creator::order_of_dependences(family(), dependences));
    }
    // SAFETY: the list is in libgomp's form.
    in_wait(true, || unsafe { (ORIGINALS.taskwait_depend)(dependences.as_ptr()) });
}

fn tell_of_wait(dependences: DependenceList) {
    if observe::wants_one_at_a_time() {
        observe::emit(observe::Event::Awaiting { dependences });
    }
}

fn complete_since(serial: u64) {
    tell_of_wait(DependenceList::default());
    if creator::has_jobs() && omp_get_level() == 0 {
        creator::complete_since(serial);
    }
}

fn with_barrier(original: extern "C" fn()) {
    complete_since(0);
    in_wait(false, || original());
    if LEVEL_WITH_TASKS.get() != NO_LEVEL && LEVEL_WITH_TASKS.get() >= omp_get_level() {
        LEVEL_WITH_TASKS.set(NO_LEVEL);
    }
}

#[unsafe(no_mangle)]
extern "C" fn GOMP_barrier() {
    with_barrier(ORIGINALS.barrier);
}

#[unsafe(no_mangle)]
extern "C" fn GOMP_loop_end() {
    with_barrier(ORIGINALS.loop_end);
}

#[unsafe(no_mangle)]
extern "C" fn GOMP_sections_end() {
    with_barrier(ORIGINALS.sections_end);
}

#[unsafe(no_mangle)]
extern "C" fn GOMP_taskwait() {
    in_wait(false, || (ORIGINALS.taskwait)());
    complete_since(TASK_START.get());
}

/// # Safety
/// The list must be in libgomp's form.
#[unsafe(no_mangle)]
unsafe extern "C" fn GOMP_taskwait_depend(list: *const usize) {
    // SAFETY: the caller's promise.
    let dependences = unsafe { DependenceList::new(list) };
    tell_of_wait(dependences);
    wait_for(dependences);
}

#[unsafe(no_mangle)]
extern "C" fn GOMP_taskgroup_start() {
    if omp_get_level() == 0 {
        GROUP_STARTS.with_borrow_mut(|starts| starts.push(job::next_serial()));
    }
    (ORIGINALS.taskgroup_start)();
}

#[unsafe(no_mangle)]
extern "C" fn GOMP_taskgroup_end() {
    in_wait(false, || (ORIGINALS.taskgroup_end)());
    let start = (omp_get_level() == 0).then(|| GROUP_STARTS.with_borrow_mut(|starts| starts.pop()));
    complete_since(start.flatten().unwrap_or(0));
}

/// # Safety
/// As for libgomp's.
#[unsafe(no_mangle)]
unsafe extern "C" fn GOMP_task(
    body: libgomp::TaskBody,
    data: *mut c_void,
    copy: *const c_void,
    bytes: c_long,
    alignment: c_long,
    may_defer: bool,
    flags: c_uint,
    list: *const usize,
    priority: c_int,
    event: *mut c_void,
) {
    // SAFETY: the caller's promise.
    let dependences =
        unsafe { DependenceList::new(if flags & TASK_HAS_DEPENDENCES != 0 { list } else { null() }) };
    let detached = (flags & TASK_IS_DETACHED != 0).then(Event::new);
    if let Some(handle) = detached.as_ref().map(Event::handle) {
        for place in [event, data].into_iter().filter(|place| !place.is_null()) {
            // SAFETY: the task's data starts with its copy of the event's variable.
            unsafe { place.cast::<usize>().write(handle) };
        }
    }
    let flags = flags & !TASK_IS_DETACHED;
    // SAFETY: the caller's promise, which a watched task passes on.
    let create = |body, data, bytes, alignment, may_defer| unsafe {
        (ORIGINALS.task)(body, data, copy, bytes, alignment, may_defer, flags, list, priority, null_mut())
    };
    create_task(dependences, may_defer, |may_defer| {
        if !WatchedTask::is_wanted() {
            create(body, data, bytes, alignment, may_defer);
        } else if copy.is_null() {
            // SAFETY: the caller's promise.
            let mut task = unsafe { WatchedTask::new(body, data, bytes, alignment) };
            create(WatchedTask::run, task.start(), task.bytes, task.alignment, may_defer);
        } else {
            // Only GCC's objects copy their data themselves. Such a task runs at once.
            in_task(Some(omp_get_level()), || create(body, data, bytes, alignment, false));
        }
    });
    if let Some(event) = detached {
        event.keep_task_open(dependences);
    }
}

macro_rules! taskloop {
    ($name:ident, $original:ident) => {
        /// # Safety
        /// As for libgomp's.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            body: libgomp::TaskBody,
            data: *mut c_void,
            copy: *const c_void,
            bytes: c_long,
            alignment: c_long,
            flags: c_uint,
            tasks: u64,
            priority: c_int,
            start: u64,
            end: u64,
            step: u64,
        ) {
            let original = ORIGINALS.$original;
            // SAFETY: the caller's promise.
            create_taskloop(flags, |flags| unsafe {
                original(body, data, copy, bytes, alignment, flags, tasks, priority, start, end, step)
            });
        }
    };
}

taskloop!(GOMP_taskloop, taskloop);
taskloop!(GOMP_taskloop_ull, taskloop_ull);

/// libgomp makes a loop's tasks and their group without calling any hook.
fn create_taskloop(flags: c_uint, create: impl FnOnce(c_uint)) {
    let start = job::next_serial();
    // Its tasks can be watched only if they run at once.
    let may_defer = flags & TASK_MAY_DEFER != 0 && !WatchedTask::is_wanted();
    create_task(DependenceList::default(), may_defer, |may_defer| {
        let flags = if may_defer { flags } else { flags & !TASK_MAY_DEFER };
        in_wait(false, || in_task(Some(omp_get_level()), || create(flags)));
    });
    if flags & TASK_HAS_NO_GROUP == 0 {
        complete_since(start);
    }
}

/// `create` gives libgomp the task, and is told whether that may be deferred.
pub fn create_task(dependences: DependenceList, may_defer: bool, create: impl FnOnce(bool)) {
    let level = omp_get_level();
    if !dependences.is_empty() {
        tell_of_wait(dependences);
    }
    if level == 0 {
        job::complete(&creator::order_of_dependences(family(), dependences));
        let outer = TASK_START.replace(job::next_serial());
        // After a task reduction libgomp keeps a team here, and would defer tasks that no job follows.
        create(false);
        TASK_START.set(outer);
    } else if dependences.is_empty() {
        create(may_defer);
    } else {
        if may_defer {
            LEVEL_WITH_TASKS.set(LEVEL_WITH_TASKS.get().min(level));
        }
        // With many tasks waiting, libgomp waits for this one's dependences and runs it at once.
        in_wait(true, || create(may_defer));
    }
}
