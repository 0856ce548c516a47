//! The bytes that `nowait` constructs use, until the program waits for those. Whatever else uses one of them meanwhile is
//! in a race, if either writes it and nothing orders the two.
//!
//! ```c
//! #pragma omp target update to(v) nowait   // in flight: it reads the host's `v`, and writes the device's
//! v[0] = 1;                                // a race on the host
//! #pragma omp target
//! sum = v[1];                              // a race on the device
//! ```
//!
//! A mapped byte on a device goes by its host address, since two constructs that run at once share their mapping.

use std::sync::Arc;

use ferry_abi::call::MapFlags;
use ferry_abi::check::{self, Byte, Fact, Object, Site};
use rustc_hash::FxHashMap;

use crate::clause::{Clause, DirectiveSite};
use crate::device::CheckedDevice;
use crate::host::filter::{Interest, LINE};
use crate::host::memory::PAGE;
use crate::host::tasks::{Task, TaskSet};
use crate::host::{Host, thread};
use crate::ranges::{AddressRange, pieces, span};
use crate::{Checker, lock};

/// Only so many of the latest uses of a page are kept.
const MOST_USES: usize = 16;

/// A bit for each byte of a page, and so a word for each line.
#[derive(Clone)]
struct Bytes(Box<[u64; (PAGE / LINE) as usize]>);

impl Default for Bytes {
    fn default() -> Self {
        Self(Box::new([0; _]))
    }
}

impl Bytes {
    fn of(piece: &AddressRange) -> Self {
        let mut bytes = Self::default();
        bytes.add(piece);
        bytes
    }

    fn add(&mut self, piece: &AddressRange) {
        for part in pieces(piece, LINE) {
            let bits = u64::MAX >> (LINE - (part.end - part.start));
            self.0[(part.start % PAGE / LINE) as usize] |= bits << (part.start % LINE);
        }
    }

    fn combine(&mut self, other: &Self, operation: impl Fn(u64, u64) -> u64) {
        self.0.iter_mut().zip(*other.0).for_each(|(own, other)| *own = operation(*own, other));
    }

    /// As an offset in the page.
    fn first_shared(&self, other: &Self) -> Option<u64> {
        let mut shared = (0..).zip(self.0.iter().zip(*other.0).map(|(own, other)| own & other));
        shared.find(|(_, bits)| *bits != 0).map(|(line, bits)| line * LINE + u64::from(bits.trailing_zeros()))
    }

    fn lines(&self) -> u64 {
        (0..).zip(*self.0).fold(0, |lines, (line, bits)| lines | u64::from(bits != 0) << line)
    }

    /// None crosses the end of a line.
    fn runs(&self, page: u64) -> impl Iterator<Item = AddressRange> {
        (0..).zip(*self.0).flat_map(move |(line, mut bits)| {
            std::iter::from_fn(move || {
                let start = (bits != 0).then(|| bits.trailing_zeros())?;
                let count = (bits >> start).trailing_ones();
                bits &= u64::MAX.checked_shl(start + count).unwrap_or(0);
                Some(span(page * PAGE + line * LINE + u64::from(start), count.into()))
            })
        })
    }
}

/// What a kernel has read and written: by the site, whether it writes, and the page.
#[derive(Default)]
pub struct Footprint(FxHashMap<(Site, bool, u64), Bytes>);

impl Footprint {
    pub fn add(&mut self, site: Site, writes: bool, span: &AddressRange) {
        pieces(span, PAGE).for_each(|it| self.0.entry((site, writes, it.start / PAGE)).or_default().add(&it));
    }

    pub fn merge(&mut self, other: Self) {
        for (key, bytes) in other.0 {
            self.0.entry(key).or_default().combine(&bytes, |own, other| own | other);
        }
    }

    /// By the page.
    fn reads(&self) -> FxHashMap<u64, Bytes> {
        let mut reads = FxHashMap::<u64, Bytes>::default();
        for (&(.., page), bytes) in self.0.iter().filter(|((_, writes, _), _)| !writes) {
            reads.entry(page).or_default().combine(bytes, |own, other| own | other);
        }
        reads
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Side {
    Host,
    Device(usize),
}

#[derive(Clone)]
enum Deed {
    /// Without a kernel, it is the host's.
    Code {
        site: Site,
        writes: bool,
        kernel: Option<DirectiveSite>,
    },
    Copy {
        clause: Arc<Clause>,
        to_device: bool,
    },
}

impl Deed {
    fn writes(&self, side: Side) -> bool {
        match *self {
            Self::Code { writes, .. } => writes,
            Self::Copy { to_device, .. } => to_device != (side == Side::Host),
        }
    }

    fn is_code(&self) -> bool {
        matches!(self, Self::Code { .. })
    }

    /// What stays the same each time that it is done.
    fn place(&self) -> u64 {
        match self {
            Self::Code { site, .. } => crate::log::digest(site),
            Self::Copy { clause, .. } => crate::log::digest(clause.text()),
        }
    }

    fn fact(&self) -> check::Deed {
        match *self {
            Self::Code { site, writes, kernel } => {
                check::Deed::Code { site, writes, kernel: kernel.map(DirectiveSite::line) }
            }
            Self::Copy { ref clause, to_device } => check::Deed::Copy { item: clause.item(), to_device },
        }
    }
}

struct Use {
    task: Arc<Task>,
    deed: Deed,
    bytes: Bytes,
}

/// By the side and the page, oldest first.
#[derive(Default)]
pub struct InFlight(FxHashMap<(Side, u64), Vec<Use>>);

impl InFlight {
    fn uses(&self, side: Side, page: u64) -> impl Iterator<Item = &Use> {
        self.0.get(&(side, page)).into_iter().flatten().filter(|it| !it.task.is_awaited())
    }

    /// The lines of a host page in which a read by the host matters, and those in which a write does.
    pub fn lines(&self, address: u64) -> (u64, u64) {
        self.uses(Side::Host, address / PAGE).fold((0, 0), |(written, used), it| {
            let is_written = it.deed.is_code() && it.deed.writes(Side::Host);
            (written | if is_written { it.bytes.lines() } else { 0 }, used | it.bytes.lines())
        })
    }
}

impl Checker {
    fn put_in_flight(&self, host: &mut Host, side: Side, page: u64, new: Use) {
        let uses = host.in_flight.0.entry((side, page)).or_default();
        uses.retain(|it| !it.task.is_awaited());
        uses.drain(..uses.len().saturating_sub(MOST_USES - 1));
        uses.push(new);
        if side == Side::Host {
            let ((written, used), address) = (host.in_flight.lines(page * PAGE), page * PAGE);
            for (interest, lines) in [(Interest::Read, written), (Interest::Write, used)] {
                self.filter.set(interest, address, self.filter.watched(interest, address) | lines);
            }
        }
    }

    /// Reports the latest use that `deed` races with, of those that are `in_question`.
    fn judge_in_flight(
        &self,
        uses: (&InFlight, Side, u64),
        (deed, bytes): (&Deed, &Bytes),
        in_question: impl Fn(&Use) -> bool,
        name: impl Fn(u64) -> Option<Byte>,
    ) {
        let ((in_flight, side, page), place) = (uses, ("in flight", deed.place()));
        if self.log.has(place) {
            return;
        }
        let rivals = in_flight.uses(side, page).filter(|it| deed.writes(side) || it.deed.writes(side));
        let clashes =
            rivals.filter(|it| in_question(it)).filter_map(|it| Some((it, it.bytes.first_shared(bytes)?)));
        let Some((earlier, offset)) = clashes.last() else { return };
        self.log.note(place, 1, None, || Fact::DeferredRace {
            at: name(page * PAGE + offset).unwrap_or(Byte::new(Object::Unknown, 0)),
            earlier: earlier.deed.fact(),
            later: deed.fact(),
        });
    }

    /// A read of what a copy brings to the host is left to the marks.
    pub(crate) fn host_meets_in_flight(&self, host: &Host, span: &AddressRange, site: Site, writes: bool) {
        let in_question = |it: &Use| {
            // The thread may be running a `nowait` region on the host, which its dependences order.
            let is_excused = thread::with(|own| {
                own.delegated.excuses(&it.task) || own.task.is_some() && own.construct.is_none()
            });
            (writes || it.deed.is_code()) && !is_excused
        };
        for piece in
            pieces(span, PAGE).filter(|it| host.in_flight.uses(Side::Host, it.start / PAGE).next().is_some())
        {
            let access = (&Deed::Code { site, writes, kernel: None }, &Bytes::of(&piece));
            let uses = (&host.in_flight, Side::Host, piece.start / PAGE);
            self.judge_in_flight(uses, access, in_question, |address| self.extents.byte(address));
        }
    }

    /// The thread's routine copies or frees these bytes. A side without a device is the host.
    pub(crate) fn routine_meets_in_flight(
        &self,
        side: Option<&CheckedDevice>,
        range: &AddressRange,
        writes: bool,
    ) {
        let others = lock(&self.tasks).unordered(None);
        let Some(site) = thread::with(|it| it.library_call).filter(|_| !others.is_empty()) else { return };
        let mut footprint = Footprint::default();
        footprint.add(site, writes, range);
        if let Some(device) = side {
            footprint = device.on_host(footprint);
        }
        let (deed, host) = (Deed::Code { site, writes, kernel: None }, &*lock(&self.host));
        let name = |address| side.map_or_else(|| self.extents.byte(address), |it| it.name(host, address));
        let mut accesses = Vec::from_iter(footprint.0);
        accesses.sort_unstable_by_key(|&((.., page), _)| page);
        for ((.., page), bytes) in accesses {
            let uses = (&host.in_flight, side.map_or(Side::Host, CheckedDevice::side), page);
            // As in the host's own code, a read of what a copy brings to the host is left to the marks.
            let in_question =
                |it: &Use| others.contains(&it.task) && (side.is_some() || writes || it.deed.is_code());
            self.judge_in_flight(uses, (&deed, &bytes), in_question, name);
        }
    }

    /// The thread's construct's own task, and those that may run beside it. `None` if it runs alone.
    pub(crate) fn company(&self) -> Option<(Option<Arc<Task>>, TaskSet)> {
        let task = thread::with(|it| it.task.clone());
        let others = lock(&self.tasks).unordered(task.as_ref());
        (task.is_some() || !others.is_empty()).then_some((task, others))
    }
}

impl CheckedDevice {
    /// Where its kernels' accesses are kept.
    fn side(&self) -> Side {
        if self.simulator.reaches_host_memory() { Side::Host } else { Side::Device(self.number) }
    }

    fn name(&self, host: &Host, address: u64) -> Option<Byte> {
        let mapped = host.mappings[self.number].at(address).map(|(_, mapping)| mapping.link.byte(address));
        mapped
            .or_else(|| Some(self.storage(address)?.byte(address)))
            .or_else(|| self.checker.extents.byte(address))
    }

    /// A clause of the thread's construct copies these host bytes.
    pub(crate) fn copy_meets_in_flight(
        &self,
        host: &mut Host,
        clause: &Arc<Clause>,
        range: &AddressRange,
        to_device: bool,
    ) {
        let Some((task, others)) = self.checker.company() else { return };
        let (deed, side) = (Deed::Copy { clause: clause.clone(), to_device }, Side::Device(self.number));
        // The other copies belong to the making and the removal of a mapping, and no one else has that meanwhile.
        let is_forced = thread::construct().is_update || clause.flags.contains(MapFlags::ALWAYS);
        // Of what a region is sent, only the bytes that its kernel reads matter.
        let is_input = to_device && clause.flags.contains(MapFlags::STRUCTURED);
        if is_input {
            thread::with(|it| it.inputs.push((clause.clone(), range.clone())));
        }
        for piece in pieces(range, PAGE) {
            let (page, bytes) = (piece.start / PAGE, Bytes::of(&piece));
            if is_forced {
                // Fetching a kernel's results too early is a stale read. Two copies to the device bring the same values.
                let in_question = |it: &Use| {
                    others.contains(&it.task)
                        && match it.deed {
                            Deed::Code { .. } => to_device,
                            Deed::Copy { to_device: earlier, .. } => earlier != to_device,
                        }
                };
                let name = |address| self.name(host, address);
                self.checker.judge_in_flight(
                    (&host.in_flight, side, page),
                    (&deed, &bytes),
                    in_question,
                    name,
                );
            }
            let Some(task) = &task else { continue };
            for side in [is_forced.then_some(side), (!is_input).then_some(Side::Host)].into_iter().flatten() {
                let new = Use { task: task.clone(), deed: deed.clone(), bytes: bytes.clone() };
                self.checker.put_in_flight(host, side, page, new);
            }
        }
    }

    /// The same bytes, under their host addresses where they have such.
    fn on_host(&self, footprint: Footprint) -> Footprint {
        let mut moved = Footprint::default();
        for ((site, writes, page), bytes) in footprint.0 {
            let mut storage = None;
            for run in bytes.runs(page) {
                let link = storage
                    .get_or_insert_with(|| self.storage(run.start))
                    .as_ref()
                    .and_then(|it| it.link_near(run.start));
                moved.add(site, writes, &link.map_or(run.clone(), |link| link.on_host(&run)));
            }
        }
        moved
    }

    /// Follows the launch of the thread's construct.
    pub(crate) fn kernel_meets_in_flight(&self, footprint: Footprint, kernel: DirectiveSite) {
        let Some((task, others)) = self.checker.company() else { return };
        let side = self.side();
        let (footprint, host) = (self.on_host(footprint), &mut *lock(&self.checker.host));
        let (reads, mut accesses) = (footprint.reads(), Vec::from_iter(footprint.0));
        accesses.sort_unstable_by_key(|&((_, writes, page), _)| (page, writes));
        for ((site, writes, page), bytes) in accesses {
            let deed = Deed::Code { site, writes, kernel: Some(kernel) };
            // Reading what another kernel writes in a mapping is a stale read.
            let is_stale = |it: &Use| {
                let is_read = reads.get(&page).is_some_and(|read| read.first_shared(&it.bytes).is_some());
                side != Side::Host && it.deed.is_code() && it.deed.writes(side) && is_read
            };
            let in_question = |it: &Use| others.contains(&it.task) && !is_stale(it);
            let name = |address| self.name(host, address);
            self.checker.judge_in_flight((&host.in_flight, side, page), (&deed, &bytes), in_question, name);
            if let Some(task) = task.clone() {
                self.checker.put_in_flight(host, side, page, Use { task, deed, bytes });
            }
        }
        let Some(task) = task else { return };
        for (clause, range) in thread::with(|it| std::mem::take(&mut it.inputs)) {
            for piece in pieces(&range, PAGE) {
                let Some(mut bytes) = reads.get(&(piece.start / PAGE)).cloned() else { continue };
                bytes.combine(&Bytes::of(&piece), |read, sent| read & sent);
                let deed = Deed::Copy { clause: clause.clone(), to_device: true };
                self.checker.put_in_flight(
                    host,
                    Side::Host,
                    piece.start / PAGE,
                    Use { task: task.clone(), deed, bytes },
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_come_back_as_they_were_added() {
        let mut bytes = Bytes::of(&(PAGE + 3..PAGE + 130));
        bytes.add(&(2 * PAGE - 1..2 * PAGE));
        let runs = Vec::from_iter(bytes.runs(0));
        assert_eq!(runs, [3..64, 64..128, 128..130, PAGE - 1..PAGE]);
        assert_eq!(bytes.lines(), 1 << 63 | 0b111);
        assert_eq!(bytes.first_shared(&Bytes::of(&(129..200))), Some(129));
        assert_eq!(bytes.first_shared(&Bytes::of(&(130..200))), None);
    }
}
