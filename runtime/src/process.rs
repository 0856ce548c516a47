//! The runtime's dealings with the C program around it: start-up, standard streams and exit.

use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::sync::Mutex;

use crate::error::{Error, Result};
use crate::{observe, reporting};

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = __ferry_start;

/// Exported, so that when several libraries each hold a runtime, all their constructors reach the
/// one that the dynamic linker chose.
#[unsafe(no_mangle)]
extern "C" fn __ferry_start() {
    // Unit tests keep the harness's own hook.
    if cfg!(panic = "abort") {
        std::panic::set_hook(Box::new(|panic| {
            // No observer is finished: the panic may have come from one.
            flush_stdio();
            to_stderr(&format!(
                "ferry: internal error: the runtime {panic}\n  note: this is a bug in ferry\n"
            ));
            exit_at_once(1)
        }));
    }
    observe::start();
    // SAFETY: `finish` may run at any time. Being registered first, it runs after the program's handlers.
    unsafe { libc::atexit(finish) };
}

extern "C" fn finish() {
    or_exit(observe::finish());
}

/// Unlike the standard library's, it needs no thread-local storage, and so also works in an `atexit` handler.
pub fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() }
}

/// The value, or else the end of the program, with the error on stderr and status 1.
pub fn or_exit<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| end(&error))
}

fn end(error: &Error) -> ! {
    // When several threads fail at once, the first reports its error and the others wait here until the process
    // ends.
    static ENDING: Mutex<()> = Mutex::new(());
    let _first = ENDING.lock();
    flush_stdio();
    observe::emit(observe::Event::Failing);
    // A report shows the error as the program's own output.
    if !observe::check::explains(error) || observe::record::is_on() {
        to_stderr(&error.to_string());
    }
    if let Err(error) = observe::finish() {
        to_stderr(&error.to_string());
    }
    exit_at_once(reporting::before_exit(1))
}

/// The kernel has ended in a trap, after which a GPU is of no use. So the program's `atexit` handlers do not run.
pub fn exit_from_kernel(status: std::ffi::c_int) -> ! {
    flush_stdio();
    or_exit(observe::finish());
    exit_at_once(reporting::before_exit(status))
}

/// Unlike `exit`, this runs no handler that might use the device again.
pub fn exit_at_once(status: std::ffi::c_int) -> ! {
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(status) }
}

/// Unlike `eprint!`, this is one write, and does not panic when stderr is closed.
pub fn to_stderr(text: &str) {
    _ = std::io::stderr().write_all(text.as_bytes());
}

/// This neither allocates nor takes a lock.
pub fn to_stderr_in_handler(text: std::fmt::Arguments) {
    // SAFETY: the descriptor is not closed through this file.
    let mut stderr = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
    _ = stderr.write_fmt(text);
}

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    #[link_name = "stderr"]
    static C_STDERR: *mut libc::FILE;
}

/// C's `stdout` and `stderr`.
pub fn streams() -> [*mut libc::FILE; 2] {
    // SAFETY: libc sets them before any code runs.
    unsafe { [stdout, C_STDERR] }
}

/// Writes through C's buffer, to stay in order with what the program prints.
pub fn to_stdout(bytes: &[u8]) {
    // SAFETY: the slice is readable, and `stdout` is libc's stream.
    unsafe { libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stdout) };
}

pub fn flush_stdout() {
    // SAFETY: `stdout` is libc's stream.
    unsafe { libc::fflush(stdout) };
}

pub fn flush_stdio() {
    // SAFETY: null means every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}
