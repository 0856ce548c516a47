//! What one host thread is in the middle of.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use ferry_abi::check::{Access, Site};
use rustc_hash::FxHashMap;

use super::tasks::{Delegated, Dependence, Task};
use crate::clause::{Clause, RunningConstruct};
use crate::device::link::Shortened;
use crate::ranges::AddressRange;

#[derive(Default)]
pub struct HostThread {
    /// The `depend` items of the next task or wait.
    pub dependences: Vec<Dependence>,
    pub next_task: Option<Arc<Task>>,
    pub delegated: Delegated,
    /// Its latest call that gave a library a pointer.
    pub library_call: Option<Site>,
    /// The remaining fields describe its latest construct. This one is set if that has `nowait`.
    pub task: Option<Arc<Task>>,
    pub construct: Option<Arc<RunningConstruct>>,
    /// What to add to the tags of its kernel's probes.
    pub tag_offset: u32,
    /// Its sections that were cut to fit their objects.
    pub shortened: Vec<Shortened>,
    /// What it has sent for its kernel, if it may run beside others.
    pub inputs: Vec<(Arc<Clause>, AddressRange)>,
    /// Its pointers that point into a mapping.
    pub translated: Vec<u64>,
    pub captures: FxHashMap<Site, Capture>,
    /// Its kernel made accesses that had to be dropped, so its results mean little.
    pub went_astray: bool,
    /// Its kernel faulted, and a finding says why.
    pub is_explained: bool,
}

/// What a kernel first did with a firstprivate copy, and to which of its bytes.
#[derive(Default)]
pub struct Capture {
    /// The first read of the value that the copy started with.
    pub read: Option<(Access, AddressRange)>,
    pub write: Option<(Site, AddressRange)>,
}

thread_local! {
    /// It is never dropped, because `atexit` handlers run constructs after a thread's destructors.
    static THREAD: RefCell<ManuallyDrop<HostThread>> = RefCell::default();
}

pub fn with<T>(action: impl FnOnce(&mut HostThread) -> T) -> T {
    THREAD.with_borrow_mut(|thread| action(thread))
}

pub fn construct() -> Arc<RunningConstruct> {
    with(|thread| thread.construct.clone()).expect("a construct's events follow its beginning")
}
