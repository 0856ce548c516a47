//! The threads that run jobs. One is started when a job is ready and none is free.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, Once};
use std::time::{Duration, Instant};

use super::creator;
use super::job::Job;
use crate::error::Error;
use crate::lock;
use crate::process::or_exit;

/// So many jobs can keep a thread at once. Each thread takes staging buffers on each GPU that it copies to.
const MOST_WORKERS: usize = 16;
/// A region on the host may need as much as the initial thread has by default.
const LEAST_STACK_BYTES: usize = 8 << 20;
/// About what it takes to fall asleep and be woken.
const SPIN: Duration = Duration::from_micros(50);

/// Lets threads wait for a condition on atomics, which must be sequentially consistent.
pub struct Bell {
    sleepers: AtomicUsize,
    bed: Mutex<()>,
    rung: Condvar,
}

impl Bell {
    pub const fn new() -> Self {
        Self { sleepers: AtomicUsize::new(0), bed: Mutex::new(()), rung: Condvar::new() }
    }

    pub fn wait_until(&self, holds: impl Fn() -> bool) {
        if holds() {
            return;
        }
        let started = Instant::now();
        while started.elapsed() < SPIN {
            if holds() {
                return;
            }
            std::hint::spin_loop();
        }
        self.sleepers.fetch_add(1, SeqCst);
        drop(self.rung.wait_while(lock(&self.bed), |()| !holds()));
        self.sleepers.fetch_sub(1, SeqCst);
    }

    pub fn has_sleepers(&self) -> bool {
        self.sleepers.load(SeqCst) > 0
    }

    pub fn ring(&self) {
        if self.has_sleepers() {
            drop(lock(&self.bed));
            self.rung.notify_all();
        }
    }
}

/// Tells one worker that a job is ready.
struct Call {
    is_made: AtomicBool,
    bell: Bell,
}

struct Pool {
    ready: VecDeque<Arc<Job>>,
    /// The last one has rested least, and so may still be spinning.
    idle: Vec<Arc<Call>>,
    workers: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { ready: VecDeque::new(), idle: Vec::new(), workers: 0 });
/// The jobs that are ready or running.
static ACTIVE: AtomicUsize = AtomicUsize::new(0);
static ALL_IDLE: Bell = Bell::new();
static IS_FORKED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// A forked child has lost its parent's.
pub fn exist() -> bool {
    !IS_FORKED.load(SeqCst)
}

pub fn is_worker() -> bool {
    IS_WORKER.get()
}

/// By a thread that is ending the program.
pub fn are_awaited() -> bool {
    ALL_IDLE.has_sleepers()
}

pub fn submit(job: Arc<Job>) {
    static HANDLERS: Once = Once::new();
    // SAFETY: the handlers may run at any time. The driver has registered its own end by now, so that comes later.
    HANDLERS.call_once(|| unsafe {
        libc::atexit(before_exit);
        libc::pthread_atfork(Some(before_fork), None, Some(in_child));
    });
    ACTIVE.fetch_add(1, SeqCst);
    let mut pool = lock(&POOL);
    pool.ready.push_back(job);
    if let Some(call) = pool.idle.pop() {
        drop(pool);
        call.is_made.store(true, SeqCst);
        call.bell.ring();
    } else if pool.workers < MOST_WORKERS {
        pool.workers += 1;
        drop(pool);
        let thread = std::thread::Builder::new().name("ferry nowait".into()).stack_size(stack_bytes());
        let refusal = |error| Error::new(format!("cannot start a thread for `nowait`: {error}"));
        or_exit(thread.spawn(work).map_err(refusal));
    }
}

fn stack_bytes() -> usize {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut limit) };
    (limit.rlim_cur as usize).clamp(LEAST_STACK_BYTES, 1 << 30)
}

fn work() {
    IS_WORKER.set(true);
    let call = Arc::new(Call { is_made: AtomicBool::new(false), bell: Bell::new() });
    loop {
        let mut pool = lock(&POOL);
        let mut next = pool.ready.pop_front();
        if next.is_none() {
            pool.idle.push(call.clone());
            drop(pool);
            call.bell.wait_until(|| call.is_made.load(SeqCst));
            call.is_made.store(false, SeqCst);
            continue;
        }
        drop(pool);
        // A chain stays on one thread, and goes before the jobs that were ready earlier.
        while let Some(job) = next {
            let mut followers = job.run().into_iter();
            next = followers.next();
            followers.for_each(submit);
        }
        if ACTIVE.fetch_sub(1, SeqCst) == 1 {
            ALL_IDLE.ring();
        }
    }
}

extern "C" fn before_exit() {
    if exist() && !IS_WORKER.get() {
        creator::complete_since(0);
        ALL_IDLE.wait_until(|| ACTIVE.load(SeqCst) == 0);
    }
}

extern "C" fn before_fork() {
    creator::complete_since(0);
}

extern "C" fn in_child() {
    IS_FORKED.store(true, SeqCst);
}
