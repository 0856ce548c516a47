//! Looks at the program's own memory.

use crate::ranges::{Span, length};

pub const PAGE: u64 = 4096;

/// The bytes must be ones that the program is about to access, or has mapped and not freed.
pub fn read(address: u64, buffer: &mut [u8]) {
    // SAFETY: the program vouches for the bytes. Its other threads may write them, so no reference is made.
    unsafe { buffer.as_mut_ptr().copy_from_nonoverlapping(address as *const u8, buffer.len()) }
}

/// Whether the process still has all these pages.
pub fn exists(span: &Span) -> bool {
    let pages = span.start / PAGE * PAGE..span.end;
    // SAFETY: `errno` is the thread's own, and the program's value is put back. This `msync` does nothing
    // but check the range.
    unsafe {
        let errno = *libc::__errno_location();
        let exists = libc::msync(pages.start as *mut _, length(&pages) as usize, libc::MS_ASYNC) == 0;
        *libc::__errno_location() = errno;
        exists
    }
}

/// Equal bytes give equal numbers, and others nearly never do.
pub fn fingerprint(span: &Span) -> u64 {
    let mut buffer = [0; PAGE as usize];
    let mut hash = 0;
    for piece in crate::ranges::pieces(span, PAGE) {
        let bytes = &mut buffer[..length(&piece) as usize];
        read(piece.start, bytes);
        hash = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, (hash, &*bytes));
    }
    hash
}
