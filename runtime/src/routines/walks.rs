//! The entry points of [`ferry_abi::walk`].

use std::collections::{HashSet, VecDeque};

#[derive(Default)]
pub struct Walk {
    seen: HashSet<usize>,
    waiting: VecDeque<usize>,
}

#[unsafe(no_mangle)]
pub extern "C" fn __ferry_begin_walk() -> *mut Walk {
    Box::into_raw(Box::default())
}

#[unsafe(no_mangle)]
pub extern "C" fn __ferry_add_to_walk(walk: &mut Walk, first: usize, count: i64, element_bytes: usize) {
    let elements = (0..count).map(|index| first.wrapping_add(index as usize * element_bytes));
    walk.waiting.extend(elements.filter(|it| walk.seen.insert(*it)));
}

/// # Safety
/// The walk must have begun, and not ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __ferry_next_in_walk(walk: *mut Walk) -> usize {
    // SAFETY: the caller's promise.
    let mut walk = unsafe { Box::from_raw(walk) };
    let next = walk.waiting.pop_front().filter(|it| *it != 0);
    next.inspect(|_| std::mem::forget(walk)).unwrap_or(0)
}
