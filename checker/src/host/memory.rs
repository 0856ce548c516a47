//! Looks at the program's own memory.

use std::ffi::{c_int, c_void};
use std::hash::BuildHasher;
use std::sync::LazyLock;

use rustc_hash::FxBuildHasher;

use crate::ranges::{AddressRange, length, pieces, span};

pub const PAGE: u64 = 4096;

/// The bytes must be ones that the program is about to access, or has mapped and not freed.
pub fn read(address: u64, buffer: &mut [u8]) {
    // SAFETY: the program vouches for the bytes. Its other threads may write them, so no reference is made.
    unsafe { buffer.as_mut_ptr().copy_from_nonoverlapping(address as *const u8, buffer.len()) }
}

/// Whether the process still has all these pages.
pub fn exists(span: &AddressRange) -> bool {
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

/// A number that changes with a heap block's size: glibc keeps that before the block, with flags in its low
/// bits. Unlike `malloc_usable_size`, this is safe for a block that is another allocator's or has been freed,
/// as long as its page exists.
pub fn size_tag(block: u64) -> Option<u64> {
    let mut tag = [0; size_of::<u64>()];
    (block % PAGE >= tag.len() as u64 || exists(&(block - tag.len() as u64..block))).then(|| {
        read(block - tag.len() as u64, &mut tag);
        u64::from_ne_bytes(tag) >> 3
    })
}

/// Whether an address is in the code of the program or of a library.
pub fn is_code(address: u64) -> bool {
    static SEGMENTS: LazyLock<Vec<AddressRange>> = LazyLock::new(|| {
        let mut segments = Vec::new();
        // SAFETY: the callback gets the vector that it expects.
        unsafe { libc::dl_iterate_phdr(Some(add_code_segments), (&raw mut segments).cast()) };
        segments
    });
    SEGMENTS.iter().any(|segment| segment.contains(&address))
}

unsafe extern "C" fn add_code_segments(
    info: *mut libc::dl_phdr_info,
    _: usize,
    segments: *mut c_void,
) -> c_int {
    // SAFETY: the loader describes one object, and passes on the vector that `is_code` gave it.
    let (base, headers, segments) = unsafe {
        let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
        ((*info).dlpi_addr, headers, &mut *segments.cast::<Vec<AddressRange>>())
    };
    let code = headers.iter().filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_X != 0);
    segments.extend(code.map(|header| span(base + header.p_vaddr, header.p_memsz)));
    0
}

/// Equal bytes give equal numbers, and others nearly never do.
pub fn fingerprint(span: &AddressRange) -> u64 {
    let mut buffer = [0; PAGE as usize];
    let mut hash = 0;
    for piece in pieces(span, PAGE) {
        let bytes = &mut buffer[..length(&piece) as usize];
        read(piece.start, bytes);
        hash = FxBuildHasher.hash_one((hash, &*bytes));
    }
    hash
}
