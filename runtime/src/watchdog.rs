//! `FERRY_TIME_LIMIT`. The driver has no call that stops a kernel, but the end of its process does.

use std::sync::mpsc::{self, RecvTimeoutError};

use ferry_abi::manifest::Kernel;

use crate::error::Error;
use crate::platform::PLATFORM;
use crate::process;

/// Ends the program if `launch` takes too long.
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
