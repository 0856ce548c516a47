//! The pinned buffers through which one stream's copies pass.
//!
//! The driver may block in a copy of pageable memory until the stream has come that far, which would be one more wait
//! for each copy. Pinning the program's own memory would go wrong once it freed or remapped that. So the bytes pass
//! through a ring of buffers: the host fills or empties one while the GPU works on the others.

use std::ptr::null_mut;

use cust::sys::{self, CUresult};

use super::driver::{Answer, Checked};
use super::event::Event;
use super::runs::{Transfer, Way};

const BUFFER_BYTES: usize = 2 << 20;
const MOST_BUFFERS: usize = 4;
/// Of each copy's place in a buffer.
const ALIGNMENT: usize = 256;

/// Bytes that the GPU is to bring into a buffer, and where the host wants them.
pub struct Arrival {
    pub staged: usize,
    pub host: usize,
    pub bytes: usize,
}

/// It is never freed.
struct Buffer {
    address: usize,
    used_bytes: usize,
    arrivals: Vec<Arrival>,
    /// It follows the buffer's copies, once the ring has turned past them.
    event: Option<Event>,
}

/// A buffer is made when the ring first turns to it.
#[derive(Default)]
pub struct Staging {
    buffers: Vec<Buffer>,
    current: usize,
}

/// Host memory that is never freed. The context must be current.
pub fn pinned(bytes: usize) -> Answer<usize> {
    let mut memory = null_mut();
    // SAFETY: `memory` is writable.
    match unsafe { sys::cuMemAllocHost_v2(&mut memory, bytes) }.checked() {
        // The system will pin no more. Pageable memory is slower, and as right.
        Err(failure) if failure.is(CUresult::CUDA_ERROR_OUT_OF_MEMORY) => {
            Ok(vec![0u8; bytes].leak().as_mut_ptr() as usize)
        }
        pinned => pinned.map(|()| memory as usize),
    }
}

/// # Safety
/// The host's bytes must be this copy's until it is complete. The driver checks the device's.
pub unsafe fn start_copy(Transfer { way, host, device, bytes }: Transfer, stream: sys::CUstream) -> Answer {
    // SAFETY: the caller's promise.
    unsafe {
        match way {
            Way::ToDevice => sys::cuMemcpyHtoDAsync_v2(device, host as *const _, bytes, stream),
            Way::ToHost => sys::cuMemcpyDtoHAsync_v2(host as *mut _, device, bytes, stream),
        }
    }
    .checked()
}

impl Buffer {
    fn new() -> Answer<Self> {
        Ok(Self { address: pinned(BUFFER_BYTES)?, used_bytes: 0, arrivals: Vec::new(), event: None })
    }

    /// Its copies must be complete.
    fn empty(&mut self) {
        for Arrival { staged, host, bytes } in self.arrivals.drain(..) {
            // SAFETY: the promise made to `expect`.
            unsafe { (host as *mut u8).copy_from_nonoverlapping(staged as *const u8, bytes) };
        }
        self.used_bytes = 0;
    }
}

/// Every method needs the context to be current.
impl Staging {
    /// Gives the address and the size of room for the stream's next copy. That may be less than is `wanted`.
    pub fn room(&mut self, wanted: u64, stream: sys::CUstream) -> Answer<(usize, usize)> {
        let bytes = wanted.min(BUFFER_BYTES as u64) as usize;
        if let Some(full) =
            self.buffers.get_mut(self.current).filter(|it| it.used_bytes + bytes > BUFFER_BYTES)
        {
            Event::record(&mut full.event, stream)?;
            self.current = (self.current + 1) % MOST_BUFFERS;
            if let Some(oldest) = self.buffers.get_mut(self.current).filter(|it| it.used_bytes > 0) {
                oldest.event.map_or(Ok(()), Event::wait)?;
                oldest.empty();
            }
        }
        if self.current == self.buffers.len() {
            self.buffers.push(Buffer::new()?);
        }
        let buffer = &mut self.buffers[self.current];
        let address = buffer.address + buffer.used_bytes;
        buffer.used_bytes += bytes.next_multiple_of(ALIGNMENT);
        Ok((address, bytes))
    }

    /// # Safety
    /// The bytes must lie in the last `room`, and the host's must be writable until `empty`.
    pub unsafe fn expect(&mut self, arrival: Arrival) {
        self.buffers[self.current].arrivals.push(arrival);
    }

    /// Follows a wait for the stream.
    pub fn empty(&mut self) {
        let count = self.buffers.len();
        (1..=count).for_each(|age| self.buffers[(self.current + age) % count].empty());
        self.current = 0;
    }
}
