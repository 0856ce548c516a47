//! The traits of OpenMP 6.0 that libgomp does not know. The host's allocators are otherwise libgomp's own.

use std::ffi::{c_int, c_uint};

use crate::libgomp;

/// `omp_atk_pin_device`, `omp_atk_preferred_device` and `omp_atk_target_access`. They choose among the devices of a memory
/// space, and each space has only the host.
const CHOOSE_DEVICES: [c_uint; 3] = [9, 10, 12];

/// An `omp_alloctrait_t`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct AllocatorTrait {
    key: c_uint,
    value: usize,
}

/// # Safety
/// `traits` must point to `count` traits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_init_allocator(
    space: usize,
    count: c_int,
    traits: *const AllocatorTrait,
) -> usize {
    // SAFETY: the caller's promise.
    let given = (0..count).map(|index| unsafe { *traits.offset(index as isize) });
    let known: Vec<_> = given.filter(|it| !CHOOSE_DEVICES.contains(&it.key)).collect();
    // SAFETY: the list is as long as it is said to be.
    unsafe { libgomp::init_allocator(space, known.len() as c_int, known.as_ptr().cast()) }
}
