//! `omp_target_memcpy` and `omp_target_memcpy_rect`, between any two devices.

use std::ffi::{c_int, c_void};
use std::time::Instant;

use super::{INVALID, SUCCESS, place, within};
use crate::error::Result;
use crate::observe::{Direction, Event, check, emit};
use crate::platform::HostOrDevice;
use crate::read_only::Destinations;

/// # Safety
/// A side that is on the host must be valid for the copy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_target_memcpy(
    destination: *mut c_void,
    source: *const c_void,
    bytes: usize,
    destination_offset: usize,
    source_offset: usize,
    destination_device: c_int,
    source_device: c_int,
) -> c_int {
    let sides = [(destination.cast_const(), destination_device), (source, source_device)];
    let Some(copy) = BoxCopy::of_bytes(sides, [destination_offset, source_offset], bytes) else {
        return INVALID;
    };
    // SAFETY: the caller's promise.
    unsafe { copy.make("omp_target_memcpy") };
    SUCCESS
}

/// # Safety
/// Each array must have `rank` elements, and a side that is on the host must be valid for the copy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_target_memcpy_rect(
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
) -> c_int {
    let sides = [(destination.cast_const(), destination_device), (source, source_device)];
    let arrays = [volume, destination_offsets, source_offsets, destination_dimensions, source_dimensions];
    // SAFETY: the caller's promise.
    unsafe {
        BoxCopy::of_box(sides, element_bytes, rank, arrays).map_or_else(
            |answer| answer,
            |copy| {
                copy.make("omp_target_memcpy_rect");
                SUCCESS
            },
        )
    }
}

/// A copy whose arguments have been checked. Each pair has the destination first.
pub(super) struct BoxCopy {
    places: [HostOrDevice; 2],
    starts: [u64; 2],
    element_bytes: usize,
    volume: Vec<usize>,
    offsets: [Vec<usize>; 2],
    dimensions: [Vec<usize>; 2],
}

/// The addresses of the destination and the source, each with the number of its device.
type Sides = [(*const c_void, c_int); 2];

impl BoxCopy {
    pub fn of_bytes(sides: Sides, offsets: [usize; 2], bytes: usize) -> Option<Self> {
        let places = [place(sides[0].1)?, place(sides[1].1)?];
        let starts = [0, 1].map(|side| sides[side].0.wrapping_byte_add(offsets[side]) as u64);
        let (volume, offsets, dimensions) = (vec![1], [vec![0], vec![0]], [vec![1], vec![1]]);
        (bytes == 0 || sides.iter().all(|(start, _)| !start.is_null())).then_some(Self {
            places,
            starts,
            element_bytes: bytes,
            volume,
            offsets,
            dimensions,
        })
    }

    /// The arrays are in the order of `omp_target_memcpy_rect`. Without a copy to make, this gives that routine's result.
    ///
    /// # Safety
    /// Each array must be null or have `rank` elements.
    pub unsafe fn of_box(
        [(destination, to), (source, from)]: Sides,
        element_bytes: usize,
        rank: c_int,
        arrays: [*const usize; 5],
    ) -> std::result::Result<Self, c_int> {
        // Two null pointers ask how many dimensions are supported.
        if destination.is_null() && source.is_null() {
            return Err(c_int::MAX);
        }
        let places = [place(to).ok_or(INVALID)?, place(from).ok_or(INVALID)?];
        if destination.is_null() || source.is_null() || rank < 1 || arrays.iter().any(|array| array.is_null())
        {
            return Err(INVALID);
        }
        // SAFETY: the caller's promise.
        let [volume, destination_offsets, source_offsets, destination_dimensions, source_dimensions] =
            arrays.map(|array| unsafe { std::slice::from_raw_parts(array, rank as usize) }.to_vec());
        let copy = Self {
            places,
            starts: [destination as u64, source as u64],
            element_bytes,
            volume,
            offsets: [destination_offsets, source_offsets],
            dimensions: [destination_dimensions, source_dimensions],
        };
        if copy.is_empty() || copy.subvolumes().iter().all(Subvolume::fits) { Ok(copy) } else { Err(INVALID) }
    }

    fn is_empty(&self) -> bool {
        self.element_bytes == 0 || self.volume.contains(&0)
    }

    fn subvolumes(&self) -> [Subvolume<'_>; 2] {
        let Self { element_bytes, ref volume, ref offsets, ref dimensions, .. } = *self;
        [0, 1].map(|side| Subvolume {
            element_bytes,
            volume,
            offsets: &offsets[side],
            dimensions: &dimensions[side],
        })
    }

    /// # Safety
    /// A side that is on the host must be valid for the copy.
    pub unsafe fn make(&self, routine: &str) {
        let Some((columns, outer)) = self.volume.split_last().filter(|_| !self.is_empty()) else { return };
        let ([into, out_of], [destination, source], [to, from]) =
            (self.subvolumes(), self.starts, self.places);
        let rows = (0..outer.iter().product())
            .map(|row| (destination + into.row_offset(row), source + out_of.row_offset(row)));
        // SAFETY: the caller's promise.
        within(routine, unsafe { copy_rows(routine, to, from, columns * self.element_bytes, rows) });
    }
}

/// A box inside a row-major array.
struct Subvolume<'a> {
    element_bytes: usize,
    volume: &'a [usize],
    offsets: &'a [usize],
    dimensions: &'a [usize],
}

impl Subvolume<'_> {
    fn fits(&self) -> bool {
        let bytes =
            self.dimensions.iter().try_fold(self.element_bytes, |bytes, &extent| bytes.checked_mul(extent));
        let inside =
            |axis: usize| self.offsets[axis].saturating_add(self.volume[axis]) <= self.dimensions[axis];
        bytes.is_some_and(|bytes| isize::try_from(bytes).is_ok()) && (0..self.volume.len()).all(inside)
    }

    /// Where one of the box's rows starts in the array, in bytes.
    fn row_offset(&self, row: usize) -> u64 {
        let mut element = row * self.volume[self.volume.len() - 1];
        let (mut offset, mut stride) = (0, self.element_bytes);
        for axis in (0..self.volume.len()).rev() {
            offset += (self.offsets[axis] + element % self.volume[axis]) * stride;
            element /= self.volume[axis];
            stride *= self.dimensions[axis];
        }
        offset as u64
    }
}

/// Copies `bytes` for each `(destination, source)`, and waits.
///
/// # Safety
/// The addresses that are the host's must be valid for that.
unsafe fn copy_rows(
    routine: &str,
    to: HostOrDevice,
    from: HostOrDevice,
    bytes: usize,
    rows: impl DoubleEndedIterator<Item = (u64, u64)> + Clone,
) -> Result<()> {
    let started = Instant::now();
    let (mut total, mut destinations) = (0, Destinations::default());
    let devices = [to, from].map(|place| match place {
        HostOrDevice::Host => None,
        HostOrDevice::Device(device) => Some(device.number),
    });
    emit(Event::RoutineBegan { routine, devices });
    if let (HostOrDevice::Host, Some((first, _)), Some((last, _))) =
        (to, rows.clone().next(), rows.clone().next_back())
    {
        destinations.learn(&(first..last.saturating_add(bytes as u64)));
    }
    for (destination, source) in rows {
        let bytes = check::fit_copy(to, destination, from, source, bytes);
        if bytes == 0 {
            continue;
        }
        let source_of = |address: u64| source + (address - destination);
        let new_bytes = |start, buffer: &mut [u8]| {
            // SAFETY: the caller vouches for the source, and the buffer lives until the wait.
            unsafe {
                copy_row(
                    HostOrDevice::Host,
                    buffer.as_mut_ptr() as u64,
                    from,
                    source_of(start),
                    buffer.len(),
                )?
            };
            if let HostOrDevice::Device(device) = from { device.backend.wait() } else { Ok(()) }
        };
        let row = destination..destination.saturating_add(bytes as u64);
        let parts = match to {
            HostOrDevice::Host => destinations.writable_parts(&row, &|| routine.into(), new_bytes)?,
            HostOrDevice::Device(_) => vec![row],
        };
        for part in parts {
            // SAFETY: the caller's promise.
            unsafe {
                copy_row(to, part.start, from, source_of(part.start), (part.end - part.start) as usize)?
            };
        }
        check::copied(to, destination, from, source..source + bytes as u64);
        emit(Event::RowCopied { starts: [destination, source], bytes: bytes as u64 });
        total += bytes as u64;
    }
    for (place, direction) in [(from, Direction::FromDevice), (to, Direction::ToDevice)] {
        if let HostOrDevice::Device(device) = place {
            device.backend.wait()?;
            if to != from {
                emit(Event::CopiedByRoutine { device: device.number, direction, bytes: total });
            }
        }
    }
    if to != from {
        emit(Event::CopiesFinished { time: started.elapsed(), has_own_wait: true });
    }
    emit(Event::RoutineEnded);
    Ok(())
}

/// # Safety
/// The addresses that are the host's must be valid for `bytes`, until the device has been waited for.
unsafe fn copy_row(
    to: HostOrDevice,
    destination: u64,
    from: HostOrDevice,
    source: u64,
    bytes: usize,
) -> Result<()> {
    // SAFETY: the caller's promise. The buffer between two devices outlives both waits.
    unsafe {
        match (to, from) {
            (HostOrDevice::Host, HostOrDevice::Host) => {
                (destination as *mut u8).copy_from(source as *const u8, bytes);
                Ok(())
            }
            (HostOrDevice::Device(to), HostOrDevice::Host) => {
                to.backend.write(destination, source as *const u8, bytes)
            }
            (HostOrDevice::Host, HostOrDevice::Device(from)) => {
                from.backend.read(destination as *mut u8, source, bytes)
            }
            (HostOrDevice::Device(device), _) if to == from => {
                device.backend.copy(destination, source, bytes)
            }
            (HostOrDevice::Device(to), HostOrDevice::Device(from)) => {
                let mut buffer = vec![0; bytes.min(64 << 20)];
                for done in (0..bytes).step_by(buffer.len()) {
                    let part = buffer.len().min(bytes - done);
                    from.backend.read(buffer.as_mut_ptr(), source + done as u64, part)?;
                    from.backend.wait()?;
                    to.backend.write(destination + done as u64, buffer.as_ptr(), part)?;
                    to.backend.wait()?;
                }
                Ok(())
            }
        }
    }
}
