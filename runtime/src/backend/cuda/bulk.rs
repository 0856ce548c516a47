//! Large copies, which several host threads stage at once.
//!
//! One thread moves pageable memory to or from a pinned buffer at a fraction of the bus's speed. So each of several
//! threads takes pieces of the copy through a *shuttle*: a stream with two buffers, one of which travels while the thread
//! works on the other.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, RwLock};
use std::thread;

use cust::context::ContextHandle;
use cust::stream::{Stream, StreamFlags};
use cust::sys;
use ferry_cost::staging::{PIECE_BYTES, threads_for};

use super::Gpu;
use super::driver::{Answer, Checked, DriverFailure};
use super::event::Event;
use super::runs::{Transfer, Way};
use super::staging::{pinned, start_copy};
use crate::error::Result;
use crate::lock;

/// Half of the cores stay free for the program, and for a copy the other way.
static MOST_THREADS: LazyLock<usize> =
    LazyLock::new(|| (thread::available_parallelism().map_or(1, NonZero::get) / 2).max(2));

/// Those that no thread is using.
pub type Shuttles = Arc<Mutex<Vec<Shuttle>>>;

/// One copy, as its threads share it.
struct Freight {
    transfer: Transfer,
    /// The driver's handle, which the GPU keeps for ever.
    context: usize,
    shuttles: Shuttles,
    taken_bytes: AtomicUsize,
    /// Each thread holds it for reading while it may have a piece.
    at_work: RwLock<()>,
    failure: OnceLock<DriverFailure>,
}

pub struct Shuttle {
    stream: Stream,
    buffers: [Buffer; 2],
}

struct Buffer {
    address: usize,
    event: Option<Event>,
    /// What is on its way.
    piece: Option<Transfer>,
}

impl Gpu {
    /// Waits for the caller's queue, and then for the copy.
    ///
    /// # Safety
    /// The host's bytes must be readable, and writable if they are the destination.
    pub(super) unsafe fn transfer_in_bulk(&self, transfer: Transfer) -> Result<()> {
        self.queue()?.wait()?;
        let (context, shuttles) =
            (self.context.get().expect("the queue has one").get_inner() as usize, self.shuttles.clone());
        let (taken_bytes, at_work, failure) = Default::default();
        let freight = Arc::new(Freight { transfer, context, shuttles, taken_bytes, at_work, failure });
        for _ in 1..MOST_THREADS.min(threads_for(transfer.bytes)) {
            let freight = freight.clone();
            // Nobody waits for a thread that takes no piece. It may fail to start, or start only once `dlopen` returns.
            // SAFETY: the caller's promise.
            _ = thread::Builder::new().spawn(move || unsafe { freight.work() });
        }
        // SAFETY: the caller's promise.
        unsafe { freight.work() };
        drop(freight.at_work.write());
        Ok(freight.failure.get().copied().map_or(Ok(()), Err)?)
    }
}

impl Freight {
    /// # Safety
    /// As for [`Gpu::transfer_in_bulk`], until all the pieces have been taken or there is a failure.
    unsafe fn work(&self) {
        let _at_work = self.at_work.read();
        let Some(first) = self.next_piece() else { return };
        let carry = || {
            // SAFETY: the context is retained.
            unsafe { sys::cuCtxSetCurrent(self.context as sys::CUcontext) }.checked()?;
            let idle = lock(&self.shuttles).pop();
            let mut shuttle = idle.map_or_else(Shuttle::new, Ok)?;
            // SAFETY: the caller's promise.
            unsafe { shuttle.carry(std::iter::once(first).chain(std::iter::from_fn(|| self.next_piece())))? };
            lock(&self.shuttles).push(shuttle);
            Ok(())
        };
        _ = carry().map_err(|failure| self.failure.set(failure));
    }

    fn next_piece(&self) -> Option<Transfer> {
        let Transfer { way, host, device, bytes } = self.transfer;
        let offset = self.taken_bytes.fetch_add(PIECE_BYTES, Ordering::Relaxed);
        let bytes = bytes.saturating_sub(offset).min(PIECE_BYTES);
        (bytes > 0 && self.failure.get().is_none()).then(|| Transfer {
            way,
            host: host + offset,
            device: device + offset as u64,
            bytes,
        })
    }
}

/// Every method needs the context to be current.
impl Shuttle {
    fn new() -> Answer<Self> {
        let (stream, start) = (Stream::new(StreamFlags::DEFAULT, None).checked()?, pinned(2 * PIECE_BYTES)?);
        let buffers =
            [start, start + PIECE_BYTES].map(|address| Buffer { address, event: None, piece: None });
        Ok(Self { stream, buffers })
    }

    /// # Safety
    /// As for [`Gpu::transfer_in_bulk`].
    unsafe fn carry(&mut self, pieces: impl Iterator<Item = Transfer>) -> Answer {
        let stream = self.stream.as_inner();
        for piece in pieces {
            self.buffers.swap(0, 1);
            let buffer = &mut self.buffers[0];
            // SAFETY: the caller's promise. The buffer is this piece's until it has arrived.
            unsafe {
                buffer.arrive()?;
                if piece.way == Way::ToDevice {
                    (buffer.address as *mut u8)
                        .copy_from_nonoverlapping(piece.host as *const u8, piece.bytes);
                }
                start_copy(Transfer { host: buffer.address, ..piece }, stream)?;
            }
            Event::record(&mut buffer.event, stream)?;
            buffer.piece = Some(piece);
        }
        // SAFETY: the caller's promise.
        self.buffers.iter_mut().rev().try_for_each(|buffer| unsafe { buffer.arrive() })
    }
}

impl Buffer {
    /// # Safety
    /// A piece for the host must have a writable destination.
    unsafe fn arrive(&mut self) -> Answer {
        let Some((piece, event)) = self.piece.take().zip(self.event) else { return Ok(()) };
        event.wait()?;
        if piece.way == Way::ToHost {
            // SAFETY: the caller's promise.
            unsafe {
                (piece.host as *mut u8).copy_from_nonoverlapping(self.address as *const u8, piece.bytes)
            };
        }
        Ok(())
    }
}
