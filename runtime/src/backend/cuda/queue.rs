//! One host thread's stream. Its copies are held back until something must follow them, so that they can be merged.

use cust::stream::{Stream, StreamFlags};
use cust::sys;

use super::driver::{Answer, Checked};
use super::event::Event;
use super::runs::{self, Run, Site, Transfer, Way};
use super::staging::{Arrival, Staging, start_copy};
use crate::backend::Rows;

/// Bounds the memory that the list takes.
const MOST_HELD: usize = 1 << 16;

pub struct Queue {
    stream: Stream,
    staging: Staging,
    /// They all go one way.
    held: Vec<(Transfer, Site)>,
    mark: Option<Event>,
}

/// Every method needs the context to be current.
impl Queue {
    pub fn new() -> Answer<Self> {
        let stream = Stream::new(StreamFlags::DEFAULT, None).checked()?;
        Ok(Self { stream, staging: Staging::default(), held: Vec::new(), mark: None })
    }

    /// A transfer has no site if its allocation is a module's or the program's own. It then travels alone.
    ///
    /// # Safety
    /// A source on the host must be readable until `stream` is called, and a destination writable until the next wait.
    pub unsafe fn add(&mut self, transfer: Transfer, site: Option<Site>) -> Answer {
        let turns = self.held.last().is_some_and(|(last, _)| last.way != transfer.way);
        if turns || site.is_none() || self.held.len() == MOST_HELD {
            self.stream()?;
        }
        match site {
            Some(site) => self.held.push((transfer, site)),
            None => self.start(transfer.way, Run::of(transfer))?,
        }
        Ok(())
    }

    /// # Safety
    /// As for `add`.
    pub unsafe fn add_rows(&mut self, way: Way, rows: Rows) -> Answer {
        let stream = self.stream()?;
        // SAFETY: the caller's promise.
        unsafe { super::rows::start(way, rows, &mut self.staging, stream) }
    }

    /// The stream, with every transfer so far on it.
    pub fn stream(&mut self) -> Answer<sys::CUstream> {
        if let Some(way) = self.held.first().map(|(first, _)| first.way) {
            runs::merge(std::mem::take(&mut self.held))
                .into_iter()
                .try_for_each(|run| self.start(way, run))?;
        }
        Ok(self.stream.as_inner())
    }

    fn start(&mut self, way: Way, mut run: Run) -> Answer {
        let stream = self.stream.as_inner();
        while !run.device.is_empty() {
            let device = run.device.start;
            let (room, bytes) = self.staging.room(run.device.end - device, stream)?;
            for piece in run.take(bytes) {
                let (staged, Transfer { host, bytes, .. }) = (room + (piece.device - device) as usize, piece);
                // SAFETY: the piece lies in the room, and `add`'s caller vouches for the host's bytes.
                unsafe {
                    match way {
                        Way::ToDevice => {
                            (staged as *mut u8).copy_from_nonoverlapping(host as *const u8, bytes)
                        }
                        Way::ToHost => self.staging.expect(Arrival { staged, host, bytes }),
                    }
                }
            }
            // SAFETY: the room is this copy's until it is complete.
            unsafe { start_copy(Transfer { way, host: room, device, bytes }, stream)? };
        }
        Ok(())
    }

    /// An event after the work so far. The next call moves it.
    pub fn mark(&mut self) -> Answer<Event> {
        let stream = self.stream()?;
        Event::record(&mut self.mark, stream)
    }

    pub fn wait(&mut self) -> Answer {
        // SAFETY: the stream is this queue's own.
        unsafe { sys::cuStreamSynchronize(self.stream()?) }.checked()?;
        self.deliver();
        Ok(())
    }

    /// All the work on the stream must be complete.
    pub fn deliver(&mut self) {
        self.staging.empty();
    }
}
