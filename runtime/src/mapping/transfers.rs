//! Copies between a mapping and its host memory.
//!
//! A copy leaves attached pointers alone, on either side (OpenMP 5.2, 5.8.3 and 5.9). Where there
//! are any, it goes through a buffer, and so stays one copy however many there are.

use std::ops::Range;
use std::time::Instant;

use super::results::Results;
use super::table::{Mapping, POINTER_BYTES};
use crate::backend::{Memory, Rows};
use crate::error::Result;
use crate::observe::{Direction, Event, emit};
use crate::read_only::Destinations;
use crate::scattered::Scattering;

/// So many bytes in each direction share their kernel's wait. A larger copy takes several times as long as a wait, and
/// has its own, which keeps its time apart from the kernel's.
pub const MOST_RIDING_BYTES: u64 = 1 << 20;

/// The copies of one construct. They are only planned at first, so that they can be made without the table's lock, and are
/// complete only after [`Transfers::finish`].
pub struct Transfers<'a> {
    memory: &'a dyn Memory,
    started: Option<Instant>,
    planned: Vec<(Direction, Rows)>,
    /// Of the copies that need the device's queue.
    queued_bytes: u64,
    /// What has come from the device already.
    results: Results,
    /// Buffers that the device may still be reading.
    outgoing: Vec<Vec<u8>>,
    incoming: Vec<Incoming>,
    gathered: Vec<Gathered>,
    destinations: Destinations,
}

/// The runs of a scattered item on their way to the host, side by side.
struct Gathered {
    host: u64,
    shape: Scattering,
    buffer: Vec<u8>,
}

/// Device data on its way to the host, but for the bytes of some pointers.
struct Incoming {
    host: Range<u64>,
    buffer: Vec<u8>,
    pointers: Vec<u64>,
}

impl<'a> Transfers<'a> {
    pub fn new(memory: &'a dyn Memory) -> Self {
        Self {
            memory,
            started: None,
            planned: Vec::new(),
            queued_bytes: 0,
            results: Results::default(),
            outgoing: Vec::new(),
            incoming: Vec::new(),
            gathered: Vec::new(),
            destinations: Destinations::default(),
        }
    }

    /// The device must still hold these bytes.
    pub fn fetch_from(&mut self, results: Results) {
        self.results = results;
    }

    /// # Safety
    /// `range` must be readable until `finish`.
    pub unsafe fn send(&mut self, mapping: &Mapping, range: &Range<u64>) {
        let (source, bytes) = (range.start as *const u8, (range.end - range.start) as usize);
        let destination = mapping.translate(range.start);
        if mapping.attached_in(range).next().is_none() {
            // SAFETY: the caller's promise.
            return unsafe { self.send_unmapped(destination, range) };
        }
        // SAFETY: the caller's promise.
        let mut buffer = unsafe { std::slice::from_raw_parts(source, bytes) }.to_vec();
        for (pointer, value) in mapping.attached_in(range) {
            for (address, byte) in (pointer..).zip(value.to_ne_bytes()) {
                if range.contains(&address) {
                    buffer[(address - range.start) as usize] = byte;
                }
            }
        }
        self.send_buffer(destination, buffer);
    }

    /// # Safety
    /// `range` must be readable until `finish`.
    pub unsafe fn send_unmapped(&mut self, destination: u64, range: &Range<u64>) {
        self.plan(Direction::ToDevice, range.start, destination, (range.end - range.start) as usize);
    }

    pub fn send_buffer(&mut self, destination: u64, buffer: Vec<u8>) {
        self.plan(Direction::ToDevice, buffer.as_ptr() as u64, destination, buffer.len());
        self.outgoing.push(buffer);
    }

    fn plan(&mut self, direction: Direction, host: u64, device: u64, bytes: usize) {
        self.plan_rows(direction, Rows { device, host: host as usize, bytes, count: 1, pitch: bytes as u64 });
    }

    fn plan_rows(&mut self, direction: Direction, rows: Rows) {
        self.started.get_or_insert_with(Instant::now);
        self.queued_bytes += (rows.count * rows.bytes) as u64;
        self.planned.push((direction, rows));
    }

    pub fn may_overwrite(&mut self, range: &Range<u64>) -> bool {
        self.destinations.are_writable(range)
    }

    /// Copies the runs that start at these addresses, through a buffer that has them side by side.
    ///
    /// # Safety
    /// The host's runs must be readable, or writable until `finish`, as the direction asks.
    pub unsafe fn copy_scattered(&mut self, direction: Direction, host: u64, device: u64, shape: Scattering) {
        let (bytes, axis) = (shape.run_bytes as usize, shape.axes[0]);
        if axis.count == 1 {
            return self.plan(direction, host, device, bytes);
        }
        let mut buffer = vec![0; shape.bytes() as usize];
        if direction == Direction::ToDevice {
            for (run, room) in shape.runs(host).zip(buffer.chunks_mut(bytes)) {
                // SAFETY: the caller's promise.
                unsafe { room.as_mut_ptr().copy_from_nonoverlapping(run.start as *const u8, bytes) };
            }
        }
        let (count, pitch) = (axis.count as usize, axis.stride);
        for (device, room) in shape.planes(device).zip(buffer.chunks_mut(count * bytes)) {
            self.plan_rows(direction, Rows { device, host: room.as_mut_ptr() as usize, bytes, count, pitch });
        }
        match direction {
            Direction::ToDevice => self.outgoing.push(buffer),
            Direction::FromDevice => self.gathered.push(Gathered { host, shape, buffer }),
        }
    }

    /// Bytes that are read-only on the host must not have changed. `clause` names the copy if they have.
    ///
    /// # Safety
    /// `range` must be the program's to overwrite, and stay as it is protected until `finish`.
    pub unsafe fn fetch(
        &mut self,
        mapping: &Mapping,
        range: &Range<u64>,
        clause: &dyn Fn() -> String,
    ) -> Result<()> {
        self.started.get_or_insert_with(Instant::now);
        let memory = self.memory;
        let new_bytes = |start: u64, buffer: &mut [u8]| {
            // SAFETY: the buffer lives until the wait.
            unsafe { memory.read(buffer.as_mut_ptr(), mapping.translate(start), buffer.len())? };
            memory.wait()?;
            let part = start..start + buffer.len() as u64;
            let pointers =
                mapping.attached_in(&part).flat_map(|(pointer, _)| pointer..pointer + POINTER_BYTES);
            for address in pointers.filter(|address| part.contains(address)) {
                // SAFETY: the part is read-only, and so readable.
                buffer[(address - start) as usize] = unsafe { *(address as *const u8) };
            }
            Ok(())
        };
        let parts = self.destinations.writable_parts(range, clause, new_bytes)?;
        // SAFETY: the caller's promise.
        parts.iter().for_each(|part| unsafe { self.fetch_writable(mapping, part) });
        Ok(())
    }

    /// # Safety
    /// `range` must be writable until `finish`.
    unsafe fn fetch_writable(&mut self, mapping: &Mapping, range: &Range<u64>) {
        let (source, bytes) = (mapping.translate(range.start), (range.end - range.start) as usize);
        let pointers: Vec<u64> = mapping.attached_in(range).map(|(pointer, _)| pointer).collect();
        if pointers.is_empty() {
            // SAFETY: the caller's promise.
            return unsafe { self.read(range.start as *mut u8, source, bytes) };
        }
        let mut buffer = vec![0; bytes];
        // SAFETY: the buffer is kept, untouched, until `finish`.
        unsafe { self.read(buffer.as_mut_ptr(), source, bytes) };
        self.incoming.push(Incoming { host: range.clone(), buffer, pointers });
    }

    /// # Safety
    /// The destination must be writable until `finish`.
    unsafe fn read(&mut self, destination: *mut u8, source: u64, bytes: usize) {
        match self.results.get(source, bytes) {
            // SAFETY: the caller's promise.
            Some(arrived) => unsafe { destination.copy_from_nonoverlapping(arrived.as_ptr(), bytes) },
            None => self.plan(Direction::FromDevice, destination as u64, source, bytes),
        }
    }

    pub fn must_wait(&self) -> bool {
        self.queued_bytes > 0
    }

    pub fn can_ride(&self) -> bool {
        self.queued_bytes <= MOST_RIDING_BYTES
    }

    /// The direction of the first copy, if they are too large to ride with a kernel.
    pub fn bulk(&self) -> Option<Direction> {
        self.planned.first().filter(|_| !self.can_ride()).map(|(direction, _)| *direction)
    }

    fn start(&mut self) -> Result<()> {
        // SAFETY: the host's bytes are a buffer that is kept until `finish`, or the planner's caller has vouched for them.
        self.planned
            .drain(..)
            .try_for_each(|(direction, rows)| unsafe { self.memory.copy_rows(direction, rows) })
    }

    /// Puts the copies on the queue, and does not wait for them.
    pub fn send_off(&mut self) -> Result<()> {
        self.start()?;
        self.memory.send_off()
    }

    /// Stands for `finish` where all copies go to the device, and this thread is about to launch a kernel and wait for
    /// it. Says whether they may still be under way.
    pub fn finish_with_kernel(&mut self) -> Result<bool> {
        let Some(started) = self.started.filter(|_| self.can_ride()) else {
            return self.finish().map(|()| false);
        };
        self.send_off()?;
        (self.started, self.queued_bytes) = (None, 0);
        emit(Event::CopiesFinished { time: started.elapsed(), has_own_wait: false });
        Ok(true)
    }

    /// Waits for the copies, if there were any.
    pub fn finish(&mut self) -> Result<()> {
        let has_own_wait = self.must_wait();
        if has_own_wait {
            self.start()?;
            self.memory.wait()?;
        }
        self.conclude(has_own_wait);
        Ok(())
    }

    /// Follows the arrival of the copies.
    pub fn conclude(&mut self, has_own_wait: bool) {
        let Some(started) = self.started.take() else { return };
        self.queued_bytes = 0;
        self.outgoing.clear();
        for Gathered { host, shape, buffer } in self.gathered.drain(..) {
            for (run, arrived) in shape.runs(host).zip(buffer.chunks(shape.run_bytes as usize)) {
                // SAFETY: the caller of `copy_scattered` has vouched for the run.
                unsafe { arrived.as_ptr().copy_to_nonoverlapping(run.start as *mut u8, arrived.len()) };
            }
        }
        for Incoming { host, buffer, pointers } in self.incoming.drain(..) {
            let mut next = host.start;
            for stop in pointers.into_iter().chain([host.end]) {
                if next < stop {
                    let part = &buffer[(next - host.start) as usize..(stop - host.start) as usize];
                    // SAFETY: this is inside the range that the caller of `fetch` vouched for.
                    unsafe { part.as_ptr().copy_to_nonoverlapping(next as *mut u8, part.len()) };
                }
                next = stop + POINTER_BYTES;
            }
        }
        emit(Event::CopiesFinished { time: started.elapsed(), has_own_wait });
    }
}

impl Drop for Transfers<'_> {
    /// After an error, the buffers must still outlive the copies that use them.
    fn drop(&mut self) {
        if self.started.is_some() {
            _ = self.memory.wait();
        }
    }
}
