//! Lets the observers write what they hold back before a signal ends the program.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering};

use crate::{observe, reporting};

const FATAL: [c_int; 10] = [
    libc::SIGSEGV,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGTRAP,
    libc::SIGABRT,
    libc::SIGINT,
    libc::SIGTERM,
    libc::SIGHUP,
    libc::SIGPIPE,
];
const HANDLER_STACK_BYTES: usize = 128 << 10;

/// A signal that came while an observer was at work.
static DEFERRED: AtomicI32 = AtomicI32::new(0);

/// Handles the fatal signals that nothing else handles or ignores. The program may take them over.
pub fn watch() {
    // The main thread may have died of a full stack.
    let stack = vec![0u8; HANDLER_STACK_BYTES].leak();
    let stack = libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: stack.len() };
    // SAFETY: the stack is never freed, zero is a valid `sigaction`, and `handle` is fit for a signal.
    unsafe {
        libc::sigaltstack(&stack, std::ptr::null_mut());
        for signal in FATAL {
            let mut action: libc::sigaction = std::mem::zeroed();
            if libc::sigaction(signal, std::ptr::null(), &mut action) == 0
                && action.sa_sigaction == libc::SIG_DFL
            {
                action.sa_sigaction = handle as extern "C" fn(c_int) as usize;
                action.sa_flags = libc::SA_ONSTACK | libc::SA_RESETHAND | libc::SA_RESTART;
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
    }
}

/// The default action is back in force, so the program ends as it would have without the handler.
extern "C" fn handle(signal: c_int) {
    DEFERRED.store(signal, Ordering::SeqCst);
    deliver_deferred();
}

/// Acts on a signal that came while the observers were locked. Call it after unlocking them.
pub fn deliver_deferred() {
    let signal = DEFERRED.load(Ordering::SeqCst);
    if signal != 0 {
        observe::last_words(|| {
            reporting::before_death_by(signal);
            // SAFETY: it has no preconditions.
            unsafe { libc::raise(signal) };
        });
    }
}
