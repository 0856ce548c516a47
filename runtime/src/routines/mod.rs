//! The host's side of OpenMP's device routines (OpenMP 5.2, 18.7 and 18.8). They take the place of
//! libgomp's, which knows none of ferry's devices.
//!
//! Where the specification gives a routine a way to report a failure, it uses that. An address that
//! the device rejects ends the program, as it would in a kernel.

mod allocators;
mod copies;
mod copy_tasks;
mod interop;
mod memory;
mod task_reductions;
mod walks;

use std::ffi::{c_int, c_void};

pub use self::copies::*;
pub use self::copy_tasks::*;
pub use self::interop::*;
pub use self::memory::*;
use crate::error::Result;
use crate::libgomp;
use crate::platform::{HostOrDevice, PLATFORM};
use crate::process::or_exit;

const SUCCESS: c_int = 0;
const INVALID: c_int = libc::EINVAL;

/// Where the memory of a device is. Under unified memory, every device's is the host's.
fn place(device: c_int) -> Option<HostOrDevice> {
    PLATFORM
        .place(device.into())
        .map(|place| if crate::unified::is_on() { HostOrDevice::Host } else { place })
}

fn within<T>(routine: &str, result: Result<T>) -> T {
    or_exit(result.map_err(|error| error.note(format!("in a call to {routine}"))))
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_num_devices() -> c_int {
    PLATFORM.devices.len() as c_int
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_initial_device() -> c_int {
    PLATFORM.host_number() as c_int
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_device_num() -> c_int {
    omp_get_initial_device()
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_default_device() -> c_int {
    libgomp::default_device()
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_set_default_device(device: c_int) {
    // libgomp 12 would turn `omp_initial_device` into device 0.
    libgomp::set_default_device(if device == -1 { omp_get_initial_device() } else { device });
}

/// `omp_get_max_teams`, for programs that do not call it themselves. They also link with a libgomp that lacks it.
#[unsafe(no_mangle)]
pub extern "C" fn __ferry_max_teams() -> c_int {
    // SAFETY: the library is already loaded, and the signature is that of `omp.h`.
    let ask = || unsafe {
        let library = libloading::Library::new("libgomp.so.1").ok()?;
        Some(library.get::<extern "C" fn() -> c_int>(b"omp_get_max_teams").ok()?())
    };
    ask().unwrap_or(0)
}

/// OpenMP 4.5 has it, and libgomp does not. A hint may be ignored (OpenMP 5.2, 15.1).
///
/// # Safety
/// `lock` must point to an `omp_lock_t`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_init_lock_with_hint(lock: *mut c_void, _hint: c_int) {
    // SAFETY: the caller's promise.
    unsafe { libgomp::omp_init_lock(lock) }
}

/// # Safety
/// `lock` must point to an `omp_nest_lock_t`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_init_nest_lock_with_hint(lock: *mut c_void, _hint: c_int) {
    // SAFETY: the caller's promise.
    unsafe { libgomp::omp_init_nest_lock(lock) }
}
