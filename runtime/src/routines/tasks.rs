//! What kind of task a host thread is running (OpenMP 5.2, 18.5), which libgomp 12 does not tell.
//!
//! In a program that asks, each explicit task notes its level while it runs. A parallel region inside it has another level.

use std::cell::Cell;
use std::ffi::{c_int, c_long, c_void};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::Error;
use crate::libgomp::{TaskBody, omp_get_level};
use crate::process::or_exit;

static IS_WATCHING: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// That of the innermost explicit task that the thread is running.
    static TASK_LEVEL: Cell<Option<c_int>> = const { Cell::new(None) };
}

/// A constructor calls this in each object that uses `omp_in_explicit_task`.
#[unsafe(no_mangle)]
pub extern "C" fn __ferry_watch_tasks() {
    IS_WATCHING.store(true, Ordering::Relaxed);
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_in_explicit_task() -> c_int {
    if !IS_WATCHING.load(Ordering::Relaxed) {
        let error = Error::new(
            "`omp_in_explicit_task` is called only from files that the system's compiler has built",
        );
        or_exit::<()>(Err(error.help("call it from a file that ferry compiles itself")));
    }
    (TASK_LEVEL.get() == Some(omp_get_level())).into()
}

/// Every task runs on a thread of its team.
#[unsafe(no_mangle)]
pub extern "C" fn omp_is_free_agent() -> c_int {
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_ancestor_is_free_agent(_level: c_int) -> c_int {
    0
}

/// Runs `body` as an explicit task at a level, or else as an initial task.
pub fn in_task(level: Option<c_int>, body: impl FnOnce()) {
    let outer = TASK_LEVEL.replace(level);
    body();
    TASK_LEVEL.set(outer);
}

#[repr(C)]
struct Header {
    body: TaskBody,
    data_offset: usize,
}

/// A task's data behind a [`Header`], for libgomp to copy in its place.
pub struct WatchedTask {
    storage: Vec<MaybeUninit<u8>>,
    pub bytes: c_long,
    pub alignment: c_long,
}

impl WatchedTask {
    pub fn is_wanted() -> bool {
        IS_WATCHING.load(Ordering::Relaxed)
    }

    /// # Safety
    /// `data` must have that many bytes.
    pub unsafe fn new(body: TaskBody, data: *const c_void, bytes: c_long, alignment: c_long) -> Self {
        let align = (alignment as usize).max(align_of::<Header>());
        let data_offset = size_of::<Header>().next_multiple_of(align);
        let storage = vec![MaybeUninit::uninit(); align + data_offset + bytes as usize];
        let mut task = Self { storage, bytes: data_offset as c_long + bytes, alignment: align as c_long };
        // SAFETY: the storage has room for both after its aligned start.
        unsafe {
            task.start().cast::<Header>().write(Header { body, data_offset });
            if bytes > 0 {
                task.start().byte_add(data_offset).copy_from_nonoverlapping(data, bytes as usize);
            }
        }
        task
    }

    pub fn start(&mut self) -> *mut c_void {
        let start = self.storage.as_mut_ptr();
        start.wrapping_add(start.align_offset(self.alignment as usize)).cast()
    }

    /// # Safety
    /// `start` must be that of such a task, or of a copy of one.
    pub unsafe extern "C" fn run(start: *mut c_void) {
        // SAFETY: the caller's promise.
        in_task(Some(omp_get_level()), || unsafe {
            let Header { body, data_offset } = start.cast::<Header>().read();
            body(start.byte_add(data_offset));
        });
    }
}
