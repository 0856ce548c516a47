//! `omp_target_memcpy_async` and `omp_target_memcpy_rect_async` (OpenMP 5.2, 18.8.7 and 18.8.8). Each makes a task,
//! as a construct with `nowait` does.

use std::ffi::{c_int, c_void};

use ferry_abi::call::DependObject;

use super::copies::BoxCopy;
use super::{INVALID, SUCCESS};
use crate::deferred::{self, Footprint};
use crate::libgomp::DependenceList;
use crate::observe::check;

/// # Safety
/// As for [`super::omp_target_memcpy`] until the task is complete, and `objects` must be null or have `object_count` elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_target_memcpy_async(
    destination: *mut c_void,
    source: *const c_void,
    bytes: usize,
    destination_offset: usize,
    source_offset: usize,
    destination_device: c_int,
    source_device: c_int,
    object_count: c_int,
    objects: *const DependObject,
) -> c_int {
    let sides = [(destination.cast_const(), destination_device), (source, source_device)];
    let Some(copy) = BoxCopy::of_bytes(sides, [destination_offset, source_offset], bytes) else {
        return INVALID;
    };
    // SAFETY: the caller's promise.
    unsafe { defer("omp_target_memcpy_async", copy, object_count, objects) }
}

/// # Safety
/// As for [`super::omp_target_memcpy_rect`] until the task is complete, and `objects` must be null or have `object_count` elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_target_memcpy_rect_async(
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
    object_count: c_int,
    objects: *const DependObject,
) -> c_int {
    let sides = [(destination.cast_const(), destination_device), (source, source_device)];
    let arrays = [volume, destination_offsets, source_offsets, destination_dimensions, source_dimensions];
    // SAFETY: the caller's promise.
    unsafe {
        BoxCopy::of_box(sides, element_bytes, rank, arrays).map_or_else(
            |answer| answer,
            |copy| defer("omp_target_memcpy_rect_async", copy, object_count, objects),
        )
    }
}

/// # Safety
/// The copy must be valid until its task is complete, and `objects` must be null or have `count` elements.
unsafe fn defer(routine: &'static str, copy: BoxCopy, count: c_int, objects: *const DependObject) -> c_int {
    let objects = match count {
        0 => &[],
        // SAFETY: the caller's promise.
        1.. if !objects.is_null() => unsafe { std::slice::from_raw_parts(objects, count as usize) },
        _ => return INVALID,
    };
    if !objects.is_empty() {
        check::awaited(objects);
    }
    DependenceList::with_objects(objects, |dependences| {
        deferred::defer(dependences, Footprint::default(), move |turn| {
            turn.wait();
            // SAFETY: the caller's promise.
            unsafe { copy.make(routine) }
        });
    });
    SUCCESS
}
