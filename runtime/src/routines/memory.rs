//! The routines that allocate device memory, and that ask or change what is present.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::Ordering;

use super::{INVALID, SUCCESS, place, within};
use crate::backend::Alignment;
use crate::error::Error;
use crate::mapping::{Mapping, Origin};
use crate::observe::{Event, check, emit};
use crate::platform::{HostOrDevice, PLATFORM};
use crate::process::or_exit;
use crate::{host_blocks, unified};

#[unsafe(no_mangle)]
pub extern "C" fn omp_target_alloc(bytes: usize, device: c_int) -> *mut c_void {
    match place(device).filter(|_| bytes > 0) {
        None => null_mut(),
        Some(HostOrDevice::Host) => host_blocks::allocate(bytes),
        Some(HostOrDevice::Device(device)) => {
            let address =
                within("omp_target_alloc", device.backend.allocate(bytes as u64, Alignment::DEFAULT));
            check::device(device.number).zip(address).inspect(|(it, at)| it.allocated(*at, bytes as u64));
            address.inspect(|at| {
                emit(Event::Allocated { device: device.number, block: *at..at + bytes as u64 })
            });
            device.largest_allocation.fetch_max(address.map_or(0, |_| bytes as u64), Ordering::Relaxed);
            address.unwrap_or(0) as *mut c_void
        }
    }
}

/// # Safety
/// The pointer must be null, or come from `omp_target_alloc` for this device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_target_free(pointer: *mut c_void, device: c_int) {
    match place(device) {
        _ if pointer.is_null() => {}
        None => within("omp_target_free", Err(Error::new(format!("there is no device {device}")))),
        // SAFETY: the caller's promise.
        Some(HostOrDevice::Host) => unsafe { host_blocks::free(pointer) },
        Some(HostOrDevice::Device(device)) => {
            emit(Event::Freeing { device: device.number, address: pointer as u64 });
            check::device(device.number).inspect(|it| it.freed(pointer as u64));
            within("omp_target_free", device.backend.free(pointer as u64));
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_mapped_ptr(pointer: *const c_void, device: c_int) -> *mut c_void {
    match place(device) {
        None => null_mut(),
        Some(HostOrDevice::Host) => pointer.cast_mut(),
        Some(HostOrDevice::Device(device)) => {
            let address = pointer as u64;
            let translation = device.state().map(|state| {
                let mapping =
                    state.table.holding(address).filter(|it| it.is_present(&(address..address + 1)));
                mapping.map(|it| it.translate(address))
            });
            or_exit(translation).unwrap_or(0) as *mut c_void
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_target_is_present(pointer: *const c_void, device: c_int) -> c_int {
    c_int::from(
        matches!(place(device), Some(HostOrDevice::Host)) || !omp_get_mapped_ptr(pointer, device).is_null(),
    )
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_target_is_accessible(pointer: *const c_void, _bytes: usize, device: c_int) -> c_int {
    c_int::from(!pointer.is_null() && matches!(place(device), Some(HostOrDevice::Host)))
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_target_associate_ptr(
    host: *const c_void,
    storage: *const c_void,
    bytes: usize,
    offset: usize,
    device: c_int,
) -> c_int {
    // A status alone would go unnoticed, and the kernel would read the host's storage instead.
    if unified::is_on() && matches!(PLATFORM.place(device.into()), Some(HostOrDevice::Device(_))) {
        let error =
            Error::new("under unified memory, `omp_target_associate_ptr` cannot give data other storage");
        return or_exit(Err(error.help("use the block through its own pointer")));
    }
    let Some(HostOrDevice::Device(device)) = place(device) else { return INVALID };
    let range = host as u64..(host as u64).saturating_add(bytes as u64);
    let address = (storage as u64).wrapping_add(offset as u64);
    if host.is_null() || storage.is_null() || range.is_empty() {
        return INVALID;
    }
    let table = &mut or_exit(device.state()).table;
    // A status alone would go unnoticed, and the kernel would read other storage than the program gave it.
    if let Some(reserved) = table.reservation_overlapping(&range) {
        let error =
            Error::new(format!("`omp_target_associate_ptr` cannot give `{}` other storage", reserved.name))
                .note(
                    "a constant that device code uses holds its address, so its place on the device is fixed",
                )
                .help("make that constant an ordinary pointer");
        return or_exit(Err(error));
    }
    if table.is_taken(&range) {
        // Associating the same pair again has no effect.
        let is_same =
            table.holding(range.start).is_some_and(|it| it.host.start == range.start && it.device == address);
        return if is_same { SUCCESS } else { INVALID };
    }
    check::device(device.number).inspect(|it| it.associated(range.clone(), address));
    table.insert(Mapping::permanent(range, address, Origin::Associated));
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_target_disassociate_ptr(host: *const c_void, device: c_int) -> c_int {
    let Some(HostOrDevice::Device(device)) = place(device) else { return INVALID };
    let table = &mut or_exit(device.state()).table;
    let is_associated = table.holding(host as u64).is_some_and(|it| matches!(it.origin, Origin::Associated));
    if !is_associated || table.remove(host as u64).is_none() {
        return INVALID;
    }
    check::device(device.number).inspect(|it| it.disassociated(host as u64));
    SUCCESS
}
