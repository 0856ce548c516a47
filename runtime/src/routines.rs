//! The host's side of OpenMP's device routines (OpenMP 5.2, 18.7 and 18.8). They take the place of
//! libgomp's, which knows none of ferry's devices.
//!
//! Where the specification gives a routine a way to report a failure, it uses that. An address that
//! the device rejects ends the program, as it would in a kernel.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::time::Instant;

use crate::backend::Alignment;
use crate::error::{Error, Result};
use crate::mapping::{Mapping, Origin};
use crate::observe::{Direction, Event, check, emit};
use crate::platform::{PLATFORM, Place};
use crate::process::or_exit;
use crate::{host_blocks, libgomp};

const SUCCESS: c_int = 0;
const INVALID: c_int = libc::EINVAL;

fn place(device: c_int) -> Option<Place> {
    PLATFORM.place(device.into())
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

#[unsafe(no_mangle)]
pub extern "C" fn omp_target_alloc(bytes: usize, device: c_int) -> *mut c_void {
    match place(device).filter(|_| bytes > 0) {
        None => null_mut(),
        Some(Place::Host) => host_blocks::allocate(bytes),
        Some(Place::Device(device)) => {
            let address =
                within("omp_target_alloc", device.backend.allocate(bytes as u64, Alignment::DEFAULT));
            check::device(device.number).zip(address).inspect(|(it, at)| it.allocated(*at, bytes as u64));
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
        Some(Place::Host) => unsafe { host_blocks::free(pointer) },
        Some(Place::Device(device)) => {
            check::device(device.number).inspect(|it| it.freed(pointer as u64));
            within("omp_target_free", device.backend.free(pointer as u64));
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_mapped_ptr(pointer: *const c_void, device: c_int) -> *mut c_void {
    match place(device) {
        None => null_mut(),
        Some(Place::Host) => pointer.cast_mut(),
        Some(Place::Device(device)) => {
            let address = pointer as u64;
            let translation =
                device.state().map(|state| state.table.holding(address).map(|it| it.translate(address)));
            or_exit(translation).unwrap_or(0) as *mut c_void
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_target_is_present(pointer: *const c_void, device: c_int) -> c_int {
    c_int::from(matches!(place(device), Some(Place::Host)) || !omp_get_mapped_ptr(pointer, device).is_null())
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_target_associate_ptr(
    host: *const c_void,
    storage: *const c_void,
    bytes: usize,
    offset: usize,
    device: c_int,
) -> c_int {
    let Some(Place::Device(device)) = place(device) else { return INVALID };
    let range = host as u64..(host as u64).saturating_add(bytes as u64);
    let address = (storage as u64).wrapping_add(offset as u64);
    if host.is_null() || storage.is_null() || range.is_empty() {
        return INVALID;
    }
    let table = &mut or_exit(device.state()).table;
    if let Some(existing) = table.overlapping(&range).next() {
        // Associating the same pair again has no effect.
        let is_same = existing.host.start == range.start && existing.device == address;
        return if is_same { SUCCESS } else { INVALID };
    }
    check::device(device.number).inspect(|it| it.associated(range.clone(), address));
    table.insert(Mapping::permanent(range, address, Origin::Associated));
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_target_disassociate_ptr(host: *const c_void, device: c_int) -> c_int {
    let Some(Place::Device(device)) = place(device) else { return INVALID };
    let table = &mut or_exit(device.state()).table;
    let is_associated = table.holding(host as u64).is_some_and(|it| matches!(it.origin, Origin::Associated));
    if !is_associated || table.remove(host as u64).is_none() {
        return INVALID;
    }
    check::device(device.number).inspect(|it| it.disassociated(host as u64));
    SUCCESS
}

/// # Safety
/// A side that is on the host must be valid for the copy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_target_memcpy(
    destination: *mut c_void,
    source: *const c_void,
    bytes: usize,
    destination_offset: usize,
    source_offset: usize,
    destination_device: c_int,
    source_device: c_int,
) -> c_int {
    let (Some(to), Some(from)) = (place(destination_device), place(source_device)) else { return INVALID };
    if bytes == 0 {
        return SUCCESS;
    }
    if destination.is_null() || source.is_null() {
        return INVALID;
    }
    let row = (
        destination.wrapping_byte_add(destination_offset) as u64,
        source.wrapping_byte_add(source_offset) as u64,
    );
    // SAFETY: the caller's promise.
    within("omp_target_memcpy", unsafe { copy_rows(to, from, bytes, [row].into_iter()) });
    SUCCESS
}

/// # Safety
/// Each array must have `rank` elements, and a side that is on the host must be valid for the copy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_target_memcpy_rect(
    destination: *mut c_void,
    source: *const c_void,
    element_bytes: usize,
    rank: c_int,
    volume: *const usize,
    destination_offsets: *const usize,
    source_offsets: *const usize,
    destination_dimensions: *const usize,
    source_dimensions: *const usize,
    destination_device: c_int,
    source_device: c_int,
) -> c_int {
    // Two null pointers ask how many dimensions are supported.
    if destination.is_null() && source.is_null() {
        return c_int::MAX;
    }
    let (Some(to), Some(from)) = (place(destination_device), place(source_device)) else { return INVALID };
    let arrays = [volume, destination_offsets, source_offsets, destination_dimensions, source_dimensions];
    if destination.is_null() || source.is_null() || rank < 1 || arrays.iter().any(|array| array.is_null()) {
        return INVALID;
    }
    // SAFETY: the caller's promise.
    let [volume, destination_offsets, source_offsets, destination_dimensions, source_dimensions] =
        arrays.map(|array| unsafe { std::slice::from_raw_parts(array, rank as usize) });
    if element_bytes == 0 || volume.contains(&0) {
        return SUCCESS;
    }
    let into =
        Subvolume { element_bytes, volume, offsets: destination_offsets, dimensions: destination_dimensions };
    let out_of = Subvolume { element_bytes, volume, offsets: source_offsets, dimensions: source_dimensions };
    if !into.fits() || !out_of.fits() {
        return INVALID;
    }
    let (outer, row_bytes) = (&volume[..volume.len() - 1], volume[volume.len() - 1] * element_bytes);
    let rows = (0..outer.iter().product())
        .map(|row| (destination as u64 + into.row_offset(row), source as u64 + out_of.row_offset(row)));
    // SAFETY: the caller's promise.
    within("omp_target_memcpy_rect", unsafe { copy_rows(to, from, row_bytes, rows) });
    SUCCESS
}

/// A box inside a row-major array.
struct Subvolume<'a> {
    element_bytes: usize,
    volume: &'a [usize],
    offsets: &'a [usize],
    dimensions: &'a [usize],
}

impl Subvolume<'_> {
    fn fits(&self) -> bool {
        let bytes =
            self.dimensions.iter().try_fold(self.element_bytes, |bytes, &extent| bytes.checked_mul(extent));
        let inside =
            |axis: usize| self.offsets[axis].saturating_add(self.volume[axis]) <= self.dimensions[axis];
        bytes.is_some_and(|bytes| isize::try_from(bytes).is_ok()) && (0..self.volume.len()).all(inside)
    }

    /// Where one of the box's rows starts in the array, in bytes.
    fn row_offset(&self, row: usize) -> u64 {
        let mut element = row * self.volume[self.volume.len() - 1];
        let (mut offset, mut stride) = (0, self.element_bytes);
        for axis in (0..self.volume.len()).rev() {
            offset += (self.offsets[axis] + element % self.volume[axis]) * stride;
            element /= self.volume[axis];
            stride *= self.dimensions[axis];
        }
        offset as u64
    }
}

/// Copies `bytes` for each `(destination, source)`, and waits.
///
/// # Safety
/// The addresses that are the host's must be valid for that.
unsafe fn copy_rows(
    to: Place,
    from: Place,
    bytes: usize,
    rows: impl Iterator<Item = (u64, u64)>,
) -> Result<()> {
    let started = Instant::now();
    let mut total = 0;
    for (destination, source) in rows {
        let bytes = check::fit_copy(to, destination, from, source, bytes);
        if bytes == 0 {
            continue;
        }
        // SAFETY: the caller's promise.
        unsafe { copy_row(to, destination, from, source, bytes)? };
        check::copied(to, destination, from, source..source + bytes as u64);
        total += bytes as u64;
    }
    for (place, direction) in [(from, Direction::FromDevice), (to, Direction::ToDevice)] {
        if let Place::Device(device) = place {
            device.backend.wait()?;
            if to != from {
                emit(Event::CopiedByRoutine { device: device.number, direction, bytes: total });
            }
        }
    }
    if to != from {
        emit(Event::CopiesFinished { time: started.elapsed() });
    }
    Ok(())
}

/// # Safety
/// The addresses that are the host's must be valid for `bytes`, until the device has been waited for.
unsafe fn copy_row(to: Place, destination: u64, from: Place, source: u64, bytes: usize) -> Result<()> {
    // SAFETY: the caller's promise. The buffer between two devices outlives both waits.
    unsafe {
        match (to, from) {
            (Place::Host, Place::Host) => {
                (destination as *mut u8).copy_from(source as *const u8, bytes);
                Ok(())
            }
            (Place::Device(to), Place::Host) => to.backend.write(destination, source as *const u8, bytes),
            (Place::Host, Place::Device(from)) => from.backend.read(destination as *mut u8, source, bytes),
            (Place::Device(device), _) if to == from => device.backend.copy(destination, source, bytes),
            (Place::Device(to), Place::Device(from)) => {
                let mut buffer = vec![0; bytes.min(64 << 20)];
                for done in (0..bytes).step_by(buffer.len()) {
                    let part = buffer.len().min(bytes - done);
                    from.backend.read(buffer.as_mut_ptr(), source + done as u64, part)?;
                    from.backend.wait()?;
                    to.backend.write(destination + done as u64, buffer.as_ptr(), part)?;
                    to.backend.wait()?;
                }
                Ok(())
            }
        }
    }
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
