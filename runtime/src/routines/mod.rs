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
mod tasks;
mod walks;

use std::ffi::{c_int, c_void};

pub use self::copies::*;
pub use self::copy_tasks::*;
pub use self::interop::*;
pub use self::memory::*;
pub(crate) use self::tasks::{WatchedTask, in_task};
use crate::error::{Error, Result};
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

/// A device gives up nothing, which OpenMP allows (18.6.1). libgomp would take its number for the host's.
#[unsafe(no_mangle)]
pub extern "C" fn omp_pause_resource(kind: c_int, device: c_int) -> c_int {
    match PLATFORM.place(device.into()) {
        None => INVALID,
        Some(HostOrDevice::Host) => libgomp::pause(kind),
        Some(HostOrDevice::Device(_)) => SUCCESS,
    }
}

/// ferry has no tool interface, so the answer is `omp_control_tool_notool`.
#[unsafe(no_mangle)]
pub extern "C" fn omp_control_tool(_command: c_int, _modifier: c_int, _argument: *mut c_void) -> c_int {
    -2
}

/// # Safety
/// On the host, the bytes must be valid for writing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_target_memset(
    start: *mut c_void,
    value: c_int,
    bytes: usize,
    device: c_int,
) -> *mut c_void {
    const PIECE: usize = 16 << 20;
    let (piece, host) = (vec![value as u8; bytes.min(PIECE)], omp_get_initial_device());
    for offset in (0..bytes).step_by(PIECE) {
        let length = PIECE.min(bytes - offset);
        // SAFETY: the caller's promise, and the piece has that many bytes.
        if unsafe { omp_target_memcpy(start, piece.as_ptr().cast(), length, offset, 0, device, host) }
            != SUCCESS
        {
            within::<()>(
                "omp_target_memset",
                Err(Error::new(format!("{start:p} is no memory of device {device}"))),
            );
        }
    }
    start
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
