//! Keeps the peak of memory low for a large file.

/// Gives the freed pages back to the system. Each thread allocates from an arena of its own, so the next step would
/// not reuse those that the parser's thread has freed.
pub fn release_freed_pages() {
    // SAFETY: it touches only memory that has been freed.
    unsafe { libc::malloc_trim(0) };
}
