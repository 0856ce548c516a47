//! Kernels that do not end. The driver has no call that stops one, but the end of its process does.

use std::sync::Once;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use ferry_abi::manifest::Kernel;

use crate::construct::DirectiveSite;
use crate::error::Error;
use crate::platform::PLATFORM;
use crate::process;

/// For a `nowait` region that a tool runs at once, and that reaches the host's memory. Says why it may not end, but lets
/// it run on, since it may be merely slow.
pub fn explain_if_long<T>(site: DirectiveSite, region: impl FnOnce() -> T) -> T {
    const LONG: Duration = Duration::from_secs(5);
    static EXPLAINED: Once = Once::new();
    let (_running, ended) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        if ended.recv_timeout(LONG) == Err(RecvTimeoutError::Timeout) {
            EXPLAINED.call_once(|| {
                process::to_stderr(&format!(
                    "{site}: warning: this `nowait` region is still running after {LONG:?}\n  \
                 note: `ferry check`, `profile` and `report` run it before its thread goes on, \
                 so if it waits for that thread it never ends\n"
                ))
            });
        }
    });
    region()
}

/// Ends the program if `launch` takes longer than `FERRY_TIME_LIMIT`.
pub fn limit<T>(kernel: &Kernel, launch: impl FnOnce() -> T) -> T {
    let Some(limit) = PLATFORM.time_limit else { return launch() };
    std::thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            if ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                let message = format!("kernel {} is still running after {limit:?}", kernel.name);
                let error = Error::new(message).at(&kernel.file, kernel.line);
                process::or_exit(Err(
                    error.help("look for an endless loop, or raise --time-limit or FERRY_TIME_LIMIT")
                ))
            }
        });
        launch()
    })
}
