//! Finds mistakes in a running program, for `ferry check`. It knows nothing of the compiler.
//!
//! ```c
//! #pragma omp target map(to: v)
//! v[0] = 1;                // the shadow of v[0] says that the device changed it
//! printf("%d", v[0]);      // the host's v[0] got a mark when the region ended, so this read is reported
//! ```
//!
//! Three sources tell it what happens: the probes in host code (`host`), the runtime's steps in mapping and copying
//! (`device`), and the probes in kernels, which the simulator passes on (`kernel`). Findings go to the `log`, as
//! [`ferry_abi::check`] describes.
//!
//! | word | meaning |
//! |---|---|
//! | probe | a call that the compiler puts before an access or a construct, to tell the checker of it |
//! | site | the number of a probe's place in the source |
//! | shadow | for each byte of a device object: whether it has a value, and which side's is newer |
//! | flaw | a shadow state in which the device must not read the byte: unwritten, or outdated |
//! | mark | a note on a host byte that the host must not read, with the [cause](cause::Cause) |
//! | link | which host bytes a device object is mapped from |
//! | publish | to put marks on the host's copy of the bytes that kernels have changed |
//! | in flight | said of the bytes that a `nowait` construct uses, until something has waited for it |
//! | holder | an item that the compiler adds so that the mapped members of a struct share one mapping |
//! | astray | said of an access that missed every object. It is reported and dropped, and the kernel goes on. |

mod advice;
mod cause;
mod clause;
mod device;
mod host;
mod in_flight;
mod kernel;
mod lanes;
mod log;
mod race;
mod ranges;
mod sync;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use ferry_abi::check::{Fact, Gap, Line};

pub use self::clause::{Clause, DirectiveSite};
pub use self::device::CheckedDevice;
use self::host::thread;

/// What the simulator's memory starts as.
const POISON: u8 = 0xff;

/// There is one for the whole process.
pub struct Checker {
    log: log::Log,
    filter: host::filter::Filter,
    extents: host::extents::Extents,
    host: Mutex<host::Host>,
    tasks: Mutex<host::tasks::Tasks>,
    suspicions: Mutex<cause::Suspicions>,
    /// How many constructs have begun, and how many kernels have been launched.
    serials: AtomicU32,
    launches: AtomicU32,
}

impl Checker {
    /// It appends its findings to the file at `path`.
    pub fn new(path: PathBuf) -> Self {
        let (filter, extents, host, tasks, suspicions, serials, launches) = Default::default();
        Self { log: log::Log::new(path), filter, extents, host, tasks, suspicions, serials, launches }
    }

    /// One that only keeps its shadows, for [`CheckedDevice::freshness`].
    pub fn without_findings() -> Self {
        let checker = Self::new(PathBuf::new());
        checker.log.close();
        checker
    }

    /// The calling thread meets a device construct, which may yet run on the host.
    pub fn meet_construct(&self) {
        self.log.notice_fork();
        thread::with(|it| *it = thread::HostThread { task: it.next_task.take(), ..Default::default() });
    }

    /// The kernel of the calling thread's construct belongs to a library whose sites follow those of others.
    pub fn set_tag_offset(&self, offset: u32) {
        thread::with(|it| it.tag_offset = offset);
    }

    pub fn note_gap(&self, gap: Gap) {
        self.log.note_gap(gap);
    }

    /// The calling thread is about to end the program with an error. Returns false if a finding says why already.
    pub fn fail(&self, message: &str, at: Option<Line>) -> bool {
        let is_news = !thread::with(|it| it.is_explained);
        if is_news {
            self.log
                .note("runtime error", 1, None, || Fact::RuntimeError { message: message.to_owned(), at });
        }
        is_news
    }

    /// Writes what is left to write.
    pub fn finish(&self) -> std::io::Result<()> {
        lock(&self.host).ledger.finish(&self.log);
        self.log.flush()
    }

    /// Ends the check, though the program may go on.
    pub fn stop(&self) {
        lock(&self.host).ledger.finish(&self.log);
        self.log.close();
    }

    /// A number for a new construct, never zero.
    fn next_serial(&self) -> u32 {
        self.serials.fetch_add(1, Relaxed).wrapping_add(1).max(1)
    }
}

/// A panic ends the program, so a poisoned lock needs no handling.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn read<T>(lock: &RwLock<T>) -> RwLockReadGuard<'_, T> {
    lock.read().unwrap_or_else(PoisonError::into_inner)
}

fn write<T>(lock: &RwLock<T>) -> RwLockWriteGuard<'_, T> {
    lock.write().unwrap_or_else(PoisonError::into_inner)
}
