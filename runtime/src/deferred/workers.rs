//! The threads that run jobs. One is started when a job is ready and none is free. They end with the last
//! thread that has created a job, since they would keep the process alive after `pthread_exit` in `main`.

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
/// A new thread needs the loader's lock, which a library's constructor holds. After so long, no one counts on it.
pub const LONGEST_START: Duration = Duration::from_millis(250);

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

    fn wait_until(&self, holds: impl Fn() -> bool) {
        self.wait_at_most(Duration::MAX, holds);
    }

    pub fn wait_at_most(&self, limit: Duration, holds: impl Fn() -> bool) {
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
        drop(self.rung.wait_timeout_while(lock(&self.bed), limit, |()| !holds()));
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

impl Call {
    fn make(&self) {
        self.is_made.store(true, SeqCst);
        self.bell.ring();
    }
}

struct Pool {
    ready: VecDeque<Arc<Job>>,
    /// The last one has rested least, and so may still be spinning.
    idle: Vec<Arc<Call>>,
    workers: usize,
    /// When each of the workers was started that have yet to run, oldest first.
    starting: VecDeque<Instant>,
    /// The living threads that have created jobs.
    employers: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool {
    ready: VecDeque::new(),
    idle: Vec::new(),
    workers: 0,
    starting: VecDeque::new(),
    employers: 0,
});
/// The jobs that are ready or running.
static ACTIVE: AtomicUsize = AtomicUsize::new(0);
static ALL_IDLE: Bell = Bell::new();
static IS_FORKED: AtomicBool = AtomicBool::new(false);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// A forked child has lost its parent's workers, and `exit` waits for them only once.
pub fn take_jobs() -> bool {
    !IS_FORKED.load(SeqCst) && !IS_EXITING.load(SeqCst)
}

pub fn gain_employer() {
    lock(&POOL).employers += 1;
}

pub fn lose_employer() {
    if IS_FORKED.load(SeqCst) {
        return;
    }
    let mut pool = lock(&POOL);
    pool.employers -= 1;
    if pool.employers == 0 {
        pool.idle.drain(..).for_each(|call| call.make());
    }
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
        call.make();
    } else if pool.workers < MOST_WORKERS {
        pool.workers += 1;
        pool.starting.push_back(Instant::now());
        drop(pool);
        let thread = std::thread::Builder::new().name("ferry nowait".into()).stack_size(stack_bytes());
        let refusal = |error| Error::new(format!("cannot start a thread for `nowait`: {error}"));
        or_exit(thread.spawn(work).map_err(refusal));
    }
}

/// If workers fail to start, the calling thread runs a job that `awaited` needs. Says whether it has.
pub fn stand_in_for(awaited: &Arc<Job>) -> bool {
    let is_overdue = |start: &Instant| start.elapsed() >= LONGEST_START;
    if IS_FORKED.load(SeqCst) || !lock(&POOL).starting.front().is_some_and(is_overdue) {
        return false;
    }
    let (job, mut pool) = (awaited.first_in_line(), lock(&POOL));
    let Some(place) = pool.ready.iter().position(|it| Arc::ptr_eq(it, &job)) else { return false };
    pool.ready.remove(place);
    drop(pool);
    creator::set_aside(|| job.run().into_iter().for_each(submit));
    note_end();
    true
}

fn note_end() {
    if ACTIVE.fetch_sub(1, SeqCst) == 1 {
        ALL_IDLE.ring();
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
    lock(&POOL).starting.pop_front();
    let call = Arc::new(Call { is_made: AtomicBool::new(false), bell: Bell::new() });
    loop {
        let mut pool = lock(&POOL);
        let mut next = pool.ready.pop_front();
        if next.is_none() && pool.employers == 0 {
            pool.workers -= 1;
            // The process's last thread runs its `atexit` handlers.
            return IS_WORKER.set(false);
        }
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
        note_end();
    }
}

extern "C" fn before_exit() {
    IS_EXITING.store(true, SeqCst);
    if !IS_FORKED.load(SeqCst) && !IS_WORKER.get() {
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
