//! How the runtime shares a large copy among host threads, which each move pieces of it through pinned buffers.

pub const PIECE_BYTES: usize = 1 << 20;
/// A thread is worth starting for so many bytes.
const BYTES_PER_THREAD: usize = 2 * PIECE_BYTES;
pub const MOST_THREADS: usize = 8;

/// On a host with cores to spare.
pub fn threads_for(bytes: usize) -> usize {
    (bytes / BYTES_PER_THREAD).clamp(1, MOST_THREADS)
}
