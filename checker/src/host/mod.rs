//! Handles the probes in host code.

pub mod extents;
pub mod filter;
pub mod marks;
pub mod memory;
pub mod tasks;
pub mod thread;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ferry_abi::call::MapFlags;
use ferry_abi::check::{Access, Agent, Declared, Fact, Probe, Site};
use ferry_simulator::space_of;

use self::filter::{Filter, HOST_END, Interest, LINE, lines};
use self::marks::Marks;
use self::memory::PAGE;
use self::tasks::{Dependence, Task};
use crate::advice::Ledger;
use crate::cause::{Cause, FindingKey};
use crate::clause::Clause;
use crate::device::link::{Link, POINTER_BYTES, Shortened};
use crate::device::shadow::{ByteState, Note, Status};
use crate::device::storage::Storage;
use crate::in_flight::InFlight;
use crate::log::digest;
use crate::ranges::{AddressRange, RangeMap, common, length, moved, offsets, pieces, span};
use crate::{Checker, lock};

/// In a mapping up to this size, every host write is recorded. In a larger one, only the first to each 64-byte line
/// is.
const SMALL_MAPPING: u64 = 1024;
const SCALAR_SIZES: [u64; 5] = [1, 2, 4, 8, 16];

/// What is known about the host's memory. Its lock also guards changes to the filter.
#[derive(Default)]
pub struct Host {
    pub marks: Marks,
    pub ledger: Ledger,
    pub in_flight: InFlight,
    /// For each device, by their host addresses.
    pub mappings: Vec<RangeMap<MappedStorage>>,
}

#[derive(Clone)]
pub struct MappedStorage {
    pub link: Arc<Link>,
    pub storage: Arc<Storage>,
}

impl Host {
    fn mappings_over(
        &self,
        span: &AddressRange,
    ) -> impl Iterator<Item = (AddressRange, &MappedStorage)> + use<'_> {
        let span = span.clone();
        self.mappings.iter().flat_map(move |mappings| {
            let span = span.clone();
            mappings.overlapping(&span).map(move |(range, mapping)| (common(&range, &span), mapping))
        })
    }

    /// These bytes get a value that is newer than any device's, but for the `source`'s.
    pub fn overwrite(&mut self, span: &AddressRange, site: Option<Site>, source: Option<&Link>) {
        self.marks.clear(span);
        let status = Status::new(ByteState::Agreed, site.map_or(Note::None, Note::Site));
        for (part, MappedStorage { link, storage }) in self.mappings_over(span) {
            if source.is_none_or(|source| !std::ptr::eq(source, &**link)) && !link.is_orphan.load(Relaxed) {
                link.host_has_written.store(true, Relaxed);
                for (run, old) in storage.shadow.runs(&link.on_device(&part)) {
                    if old.state == ByteState::Changed {
                        storage.mirror().inspect(|mirror| mirror.disregard(&run));
                    }
                    if old != status && matches!(old.state, ByteState::Changed | ByteState::Agreed) {
                        storage.shadow.replace(&run, old.state, status);
                    }
                }
            }
        }
    }

    /// Stops watching the lines of a page that no longer matter. The lines in `noted` have had their first write
    /// recorded, and need no more.
    fn relax(&self, filter: &Filter, address: u64, noted: u64) {
        let page = span(address / PAGE * PAGE, PAGE);
        let ((marked, alarming), (copied, unread)) = (self.marks.lines(address), self.ledger.lines(&page));
        let mapped = self.mappings_over(&page).fold(0, |all, (part, _)| all | lines(&part));
        let unnoted = filter.watched(Interest::Write, address) & mapped & !noted;
        let (written, used) = self.in_flight.lines(address);
        filter.set(Interest::Read, address, alarming | unread | written);
        filter.set(Interest::Write, address, marked | copied | unnoted | used);
        filter.set(Interest::Lifetime, address, mapped);
    }

    /// The whole lines round `piece`, if one large mapping has them and the device has changed none of it.
    fn plain_lines(&self, piece: &AddressRange) -> Option<AddressRange> {
        let whole = piece.start / LINE * LINE..piece.end.next_multiple_of(LINE);
        let is_plain = |(part, MappedStorage { link, storage }): (AddressRange, &MappedStorage)| {
            part == whole
                && length(&link.host) > SMALL_MAPPING
                && storage.shadow.runs(&link.on_device(&part)).all(|(_, it)| it.state != ByteState::Changed)
        };
        self.mappings_over(&whole).all(is_plain).then_some(whole)
    }
}

fn host_access(site: Site, writes: bool) -> Access {
    Access { site, agent: Agent::Host, writes }
}

/// Whether the thread may learn there of what another has done. A write of no bytes is a call of a library.
fn may_synchronise(probe: Probe, bytes: u64) -> bool {
    use Probe::*;
    matches!((probe, bytes), (Wait | Join | Lock | AtomicRead | AtomicUpdate | AcquireFlush, _) | (Write, 0))
}

fn is_excused(cause: &Cause) -> bool {
    cause.task().is_some_and(|task| thread::with(|it| it.delegated.excuses(task)))
}

impl Checker {
    /// Whether a probe is plainly of no interest, so that [`Checker::probe`] need not see it.
    #[inline]
    pub fn passes(&self, tag: u32, address: u64, bytes: u64) -> bool {
        let interest = match tag as u8 {
            kind if kind == Probe::Read as u8 => Interest::Read,
            kind if kind == Probe::Write as u8 => Interest::Write,
            _ => return false,
        };
        self.filter.plainly_passes(interest, address, bytes)
    }

    /// A routine has waited for some dependences: each an address, and whether it is written.
    pub fn awaited(&self, dependences: impl Iterator<Item = (u64, bool)>) {
        lock(&self.tasks)
            .wait(&Vec::from_iter(dependences.map(|(address, writes)| Dependence { address, writes })));
    }

    fn awaited_level(&self, level: i32) {
        let none_is_left = lock(&self.tasks).wait_from_level(level);
        if none_is_left {
            lock(&self.host).in_flight = InFlight::default();
        }
    }

    /// Takes a call of [`ferry_abi::check::PROBE`] on the host. `level` counts the parallel regions round the caller.
    ///
    /// # Safety
    /// The call must be as the ABI describes it.
    pub unsafe fn probe(&self, tag: u32, address: u64, bytes: u64, other: u64, level: fn() -> i32) {
        let Some((probe, site)) = Probe::from_tag(tag) else { return };
        let span = span(address, bytes);
        if may_synchronise(probe, bytes) {
            thread::with(|it| it.delegated.complete());
        }
        match probe {
            Probe::Write if bytes == 0 => {
                thread::with(|it| it.library_call = Some(site));
                self.exposed(address);
            }
            Probe::Read | Probe::Copy if bytes == 0 => {}
            Probe::Read | Probe::AtomicRead => self.host_reads(&span, host_access(site, false)),
            Probe::Write | Probe::AtomicWrite => self.host_writes(&span, site),
            Probe::AtomicUpdate | Probe::Combine => {
                self.host_reads(&span, host_access(site, false));
                self.host_writes(&span, site);
            }
            Probe::Copy => self.host_copies(address, other, bytes, site),
            Probe::Declare if address != 0 && other & Declared::RENEWED.bits() == 0 => {
                self.extents.declare(&span, site, Declared::from_bits_truncate(other));
                self.object_ends(&span);
            }
            Probe::Free => self.extents.free(address).iter().for_each(|block| {
                if self.filter.matches(Interest::Write, block.start, length(block)) {
                    self.host_meets_in_flight(&lock(&self.host), block, site, true);
                }
                self.object_ends(block);
            }),
            Probe::Original => self.original(&span, site, other != 0),
            Probe::Depend => {
                thread::with(|it| it.dependences.push(Dependence { address, writes: other != 0 }))
            }
            Probe::Defer => thread::with(|it| {
                it.next_task = Some(lock(&self.tasks).defer(std::mem::take(&mut it.dependences), level()));
            }),
            Probe::Delegate => thread::with(|it| {
                lock(&self.tasks).delegate(&std::mem::take(&mut it.dependences), &mut it.delegated);
            }),
            Probe::EnterTask => thread::with(|it| it.delegated.task_depth += 1),
            Probe::LeaveTask => {
                thread::with(|it| it.delegated.task_depth = it.delegated.task_depth.saturating_sub(1))
            }
            Probe::Wait => {
                let dependences = thread::with(|it| std::mem::take(&mut it.dependences));
                match dependences.is_empty() {
                    true => self.awaited_level(level()),
                    false => lock(&self.tasks).wait(&dependences),
                }
            }
            Probe::Join => self.awaited_level(level() + 1),
            _ => {}
        }
    }

    /// Whether an access needs a closer look. One that follows a device pointer is reported.
    fn concerns(&self, span: &AddressRange, access: Access) -> bool {
        if space_of(span.start).is_some() {
            self.log.note(("device pointer", access.site), 1, None, || Fact::DevicePointer { access });
        }
        let interest = if access.writes { Interest::Write } else { Interest::Read };
        span.start != 0 && self.filter.matches(interest, span.start, length(span))
    }

    fn host_reads(&self, span: &AddressRange, read: Access) {
        if self.concerns(span, read) {
            let mut host = lock(&self.host);
            host.ledger.read(span);
            self.host_meets_in_flight(&host, span, read.site, false);
            self.judge(&mut host, span, read, |_| true);
        }
    }

    /// Reports a read of marked bytes, if `matters` says so.
    fn judge(&self, host: &mut Host, span: &AddressRange, read: Access, matters: impl Fn(&Cause) -> bool) {
        let launches = self.launches.load(Relaxed);
        for piece in pieces(span, PAGE) {
            // Only a new finding is worth a look at the whole page.
            if let Some((_, cause)) = host.marks.first_alarm(&piece)
                && (cause.has_lapsed(launches)
                    || !self.log.has(cause.place(read))
                    || !host.marks.are_unchanged(&piece))
            {
                host.marks.verify(piece.start, launches);
            }
            if let Some((address, cause)) =
                host.marks.first_alarm(&piece).filter(|(_, it)| matters(it) && !is_excused(it))
            {
                return self.log.note(cause.place(read), 1, None, || cause.fact(read, address));
            }
            if host.marks.lines(piece.start).1 & lines(&piece) == 0 {
                host.relax(&self.filter, piece.start, 0);
            }
        }
    }

    fn host_writes(&self, span: &AddressRange, site: Site) {
        if self.concerns(span, host_access(site, true)) {
            self.note_write(&mut lock(&self.host), span, site);
        }
    }

    fn note_write(&self, host: &mut Host, span: &AddressRange, site: Site) {
        self.host_meets_in_flight(host, span, site, true);
        host.ledger.forget(span);
        for piece in
            pieces(span, PAGE).filter(|it| self.filter.watched(Interest::Write, it.start) & lines(it) != 0)
        {
            let is_marked = |host: &Host| host.marks.lines(piece.start).0 & lines(&piece) != 0;
            let plain = if is_marked(host) { None } else { host.plain_lines(&piece) };
            host.overwrite(plain.as_ref().unwrap_or(&piece), Some(site), None);
            if !is_marked(host) {
                host.relax(&self.filter, piece.start, plain.as_ref().map_or(0, lines));
            }
        }
    }

    /// Handles `memcpy` and struct assignment. If all the bytes are stale, the copy is a stale read. Otherwise it
    /// only carries the marks along, since the marked bytes may be members that are never used. Marks cannot follow
    /// a copy that a library function makes, so there any stale byte is reported, and so is an unwritten one unless
    /// it may be padding.
    fn host_copies(&self, to: u64, from: u64, bytes: u64, site: Site) {
        let (source, destination, read) = (span(from, bytes), span(to, bytes), host_access(site, false));
        let reads = self.concerns(&source, read);
        if !self.concerns(&destination, host_access(site, true)) && !reads {
            return;
        }
        let mut host = lock(&self.host);
        let mut runs = Vec::new();
        if reads {
            host.ledger.read(&source);
            self.host_meets_in_flight(&host, &source, site, false);
            for piece in pieces(&source, PAGE) {
                runs.extend(host.marks.runs(&piece, self.launches.load(Relaxed)));
                host.relax(&self.filter, piece.start, 0);
            }
            runs.retain(|run| !is_excused(&run.cause));
            // The compiler's own copies to nowhere are of scalars.
            let is_library = to == 0 && !SCALAR_SIZES.contains(&bytes);
            let suspect = runs.iter().filter(|run| is_library || run.cause.is_stale());
            if suspect.map(|run| length(&run.span)).sum::<u64>() == bytes {
                self.judge(&mut host, &source, read, |_| true);
                runs.clear();
            } else if is_library
                && let Some(old) = runs
                    .iter()
                    .find(|run| run.alarms && !matches!(run.cause.place(read), FindingKey::Unwritten(_)))
            {
                self.judge(&mut host, &old.span, read, |_| true);
            }
        }
        if to == 0 || destination.end > HOST_END {
            return;
        }
        self.note_write(&mut host, &destination, site);
        for run in runs.iter().filter(|run| run.alarms) {
            let cause = Cause::Copied(lock(&self.suspicions).of(&run.cause, run.span.start, Some(read)));
            self.mark_as_at(&mut host, &moved(&run.span, from, to), &cause, run.span.start);
        }
    }

    /// Marks bytes that have, or are about to get, the values at `source`.
    pub(crate) fn mark_as_at(&self, host: &mut Host, span: &AddressRange, cause: &Cause, source: u64) {
        let mut values = vec![0; length(span) as usize];
        memory::read(source, &mut values);
        host.marks.set(&self.filter, span, cause, &values, None);
    }

    /// Code without probes gets a pointer, and may use the rest of its object.
    fn exposed(&self, address: u64) {
        if !self.filter.matches(Interest::Write, address, 1) {
            return;
        }
        let Some((object, _)) = self.extents.at(address) else { return };
        let span = address..object.end;
        let mut host = lock(&self.host);
        host.ledger.forget(&span);
        host.marks.clear(&span);
        host.mappings_over(&span).for_each(|(_, it)| it.link.host_has_written.store(true, Relaxed));
    }

    fn object_ends(&self, span: &AddressRange) {
        let matches = |interest| self.filter.matches(interest, span.start, length(span));
        if span.is_empty() || !(matches(Interest::Write) || matches(Interest::Lifetime)) {
            return;
        }
        let mut host = lock(&self.host);
        host.overwrite(span, None, None);
        host.ledger.forget(span);
        host.mappings_over(span).for_each(|(_, mapping)| mapping.link.is_orphan.store(true, Relaxed));
        pieces(span, PAGE).for_each(|piece| host.relax(&self.filter, piece.start, 0));
    }

    /// Whether nothing orders a task before the calling thread's latest construct.
    pub(crate) fn may_still_run(&self, task: &Arc<Task>) -> bool {
        thread::with(|it| lock(&self.tasks).unordered(it.task.as_ref())).contains(task)
    }

    /// Follows a region that had a firstprivate copy of `original`. Its read of the copy counts as a read of these
    /// bytes, and its write leaves a mark that the value is lost.
    fn original(&self, original: &AddressRange, capture: Site, is_pointer: bool) {
        let Some(mut used) = thread::with(|it| it.captures.remove(&capture)) else { return };
        // A region that walks along its copy of a pointer, or swaps it with another, means the host's to stay.
        if is_pointer && used.read.take().is_some() {
            let mut value = [0; POINTER_BYTES as usize];
            memory::read(original.start, &mut value);
            if value != [0; _] {
                return;
            }
        }
        let mut host = lock(&self.host);
        if let Some((read, bytes)) = used.read {
            let matters = |cause: &Cause| match cause {
                Cause::Lost { .. } => false,
                _ => cause.task().is_none_or(|task| self.may_still_run(task)),
            };
            self.judge(&mut host, &common(&moved(&bytes, 0, original.start), original), read, matters);
        }
        if let Some((write, bytes)) = used.write {
            let lost = common(&moved(&bytes, 0, original.start), original);
            self.mark_as_at(&mut host, &lost, &Cause::Lost { capture, write }, lost.start);
        }
    }

    /// The part of a section that lies in the host's object. If that is not all, it is reported.
    pub fn fit(&self, clause: &Clause) -> AddressRange {
        let Some((object, declared)) = self.extents.too_short_for(clause.base, &clause.range) else {
            return clause.range.clone();
        };
        // No one wrote an implicit item's length, and a holder is as long as its members.
        if clause.flags.contains(MapFlags::IMPLICIT) {
            return clause.range.clone();
        }
        if !clause.is_holder() {
            let host_extent = offsets(&object, clause.base);
            let fact = || Fact::LongSection { item: clause.item(), declared, host_extent, is_used: false };
            let finding = digest(("long section", declared, clause.name));
            self.log.note(finding, 1, None, fact);
            thread::with(|it| it.shortened.push(Shortened { asked: clause.range.clone(), finding }));
        }
        common(&clause.range, &object)
    }
}
