//! What copies between the host and a device do to the shadows and the marks.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ferry_abi::call::MapFlags;
use ferry_abi::check::{Access, Agent, Byte, Fact, Object};

use super::CheckedDevice;
use super::link::Link;
use super::pending::PendingWrites;
use super::shadow::{ByteState, Note, Status};
use super::storage::{CHUNK, HostCopy, Storage};
use crate::cause::Cause;
use crate::clause::Clause;
use crate::host::filter::Interest;
use crate::host::marks::MarkedRun;
use crate::host::memory::{self, PAGE};
use crate::host::{Host, MappedStorage, thread};
use crate::ranges::{AddressRange, common, covers, indices, length, moved, parts_where, pieces, span};
use crate::{Checker, POISON, lock};

/// Unwritten runs shorter than this may be padding. An array of structs has one in each element, and marks on
/// them all would slow every host access to it. So one copy marks only its first ones.
const LONGEST_PADDING: u64 = 16;
const MOST_SHORT_RUNS: u32 = 4096;

/// A copy to the host that is under way.
pub struct Fetch {
    mapping: MappedStorage,
    clause: Arc<Clause>,
    range: AddressRange,
    may_clobber: bool,
    was_needed: bool,
    short_runs: u32,
}

/// Both sides' bytes, for a piece of one host page.
struct Sides {
    host: AddressRange,
    buffers: [[u8; PAGE as usize]; 2],
}

impl Sides {
    fn new() -> Self {
        Self { host: 0..0, buffers: [[0; PAGE as usize]; 2] }
    }

    /// Reads them, and returns the device's and the host's.
    fn load(&mut self, device: &CheckedDevice, link: &Link, host: &AddressRange) -> [&mut [u8]; 2] {
        self.host = host.clone();
        let [ours, theirs] = self.buffers.each_mut().map(|buffer| &mut buffer[..length(host) as usize]);
        memory::read(host.start, theirs);
        // An associated block may have been freed.
        if device.simulator.read(link.on_device(host).start, ours).is_err() {
            ours.copy_from_slice(theirs);
        }
        // No copy moves an attached pointer.
        link.attached_in(host, |at, _| ours[at.clone()].copy_from_slice(&theirs[at]));
        [ours, theirs]
    }

    fn on_device(&self, host: &AddressRange) -> &[u8] {
        &self.buffers[0][indices(host, self.host.start)]
    }

    fn on_host(&self, host: &AddressRange) -> &[u8] {
        &self.buffers[1][indices(host, self.host.start)]
    }
}

/// Whether it is worth reporting if a copy to the host undoes the host's writes. It is not where the program plainly
/// means to: the host has also overwritten the device's results, and so used the bytes as scratch, or this is an
/// update that has no results to fetch.
fn may_clobber(clause: &Clause, storage: &Storage, range: &AddressRange) -> bool {
    let is_update = thread::construct().is_update
        || clause.flags.contains(MapFlags::ALWAYS) && !clause.flags.contains(MapFlags::TO);
    let has_results = || storage.shadow.runs(range).any(|(_, status)| status.state == ByteState::Changed);
    !storage.mirror().is_some_and(|mirror| mirror.is_disregarded(range)) && (!is_update || has_results())
}

impl CheckedDevice {
    /// Before a clause copies these host bytes to their mapping.
    pub fn sending(&self, clause: &Clause, range: &AddressRange) {
        let Some(MappedStorage { link, storage }) = self.mapping(range.start) else { return };
        let checker = self.checker;
        let mut host = lock(&checker.host);
        link.is_orphan.store(false, Relaxed);
        link.note_copy(range);
        host.ledger.sending(&checker.filter, &checker.log, self.number, clause, range);
        storage.shadow.set(&link.on_device(range), Status::AGREED);
        storage.mirror().inspect(|mirror| mirror.reconcile(&link.on_device(range)));
        checker.filter.watch(Interest::Write, range);

        let (launches, by) = (checker.launches.load(Relaxed), Arc::new(clause.clone()));
        self.copy_meets_in_flight(&mut host, &by, range, true);
        for piece in pieces(range, PAGE) {
            for run in host.marks.runs(&piece, launches) {
                match (&run.cause, run.cause.link()) {
                    (&Cause::Newer { write, .. }, Some(source)) if Arc::ptr_eq(source, &link) => {
                        host.marks.clear(&run.span);
                        if run.alarms {
                            let cause =
                                Cause::Replaced { link: link.clone(), write, by: by.clone(), launches };
                            checker.mark_as_at(&mut host, &run.span, &cause, run.span.start);
                        }
                    }
                    // A construct that works on its input in place, and runs again from the start.
                    (Cause::Newer { .. }, Some(source))
                        if source.clause().map(Clause::text) == Some(clause.text()) => {}
                    _ => {
                        checker.suspect(&run, |status| storage.shadow.set(&link.on_device(&run.span), status))
                    }
                }
            }
        }
    }

    /// Before a clause copies these host bytes from their mapping.
    pub fn fetching(&self, clause: &Clause, range: &AddressRange) {
        let Some(mapping) = self.mapping(range.start) else { return };
        let mut turn = lock(&self.turn);
        let mut fetch = Fetch {
            may_clobber: may_clobber(clause, &mapping.storage, &mapping.link.on_device(range)),
            mapping,
            clause: Arc::new(clause.clone()),
            range: range.clone(),
            was_needed: false,
            short_runs: 0,
        };
        let (mut host, mut sides) = (lock(&self.checker.host), Sides::new());
        for piece in pieces(range, PAGE) {
            fetch.was_needed |= self.mark_fetched(&mut host, &mut fetch, &piece, &mut sides);
        }
        self.mark_hasty(&mut host, &fetch, &self.unordered(&mut turn.pending), &mut sides);
        self.copy_meets_in_flight(&mut host, &fetch.clause, range, false);
        turn.fetches.push(fetch);
    }

    /// Marks the bytes that are copied back before anything has waited for the `nowait` kernel that writes them. At
    /// the end of a mapping, a later wait makes that harmless, since the kernel's own map then copies the result.
    fn mark_hasty(&self, host: &mut Host, fetch: &Fetch, unordered: &PendingWrites, sides: &mut Sides) {
        let link = &fetch.mapping.link;
        let update = thread::construct().is_update.then_some(fetch.clause.place);
        for (written, write) in unordered.overlapping(&link.on_device(&fetch.range)) {
            let cause = Cause::Hasty { link: link.clone(), write: write.clone(), update };
            for piece in pieces(&common(&link.on_host(&written), &fetch.range), PAGE) {
                let [ours, theirs] = sides.load(self, link, &piece);
                host.marks.set(&self.checker.filter, &piece, &cause, ours, Some(theirs));
            }
        }
    }

    /// Returns whether the copy of this piece does anything.
    fn mark_fetched(
        &self,
        host: &mut Host,
        fetch: &mut Fetch,
        piece: &AddressRange,
        sides: &mut Sides,
    ) -> bool {
        let (MappedStorage { link, storage }, filter) = (&fetch.mapping, &self.checker.filter);
        let (task, went_astray) = thread::with(|it| (it.task.clone(), it.went_astray));
        let mut is_needed = went_astray;
        // Unless another device or an old mark refers to these bytes, their new values need not be recorded.
        let is_known = host.mappings.len() > 1 || host.marks.lines(piece.start).0 != 0;
        for (part, status) in storage.shadow.runs(&link.on_device(piece)) {
            let run = link.on_host(&part);
            let is_short = status.state == ByteState::Unwritten && length(&run) < LONGEST_PADDING;
            fetch.short_runs = fetch.short_runs.saturating_add(is_short.into());
            let needs_no_mark = match status.state {
                ByteState::Changed => task.is_none(),
                ByteState::Unwritten => {
                    went_astray || storage.is_blamed() || is_short && fetch.short_runs > MOST_SHORT_RUNS
                }
                _ => false,
            };
            if needs_no_mark {
                if is_known {
                    host.overwrite(&run, None, Some(link));
                }
                is_needed = true;
                continue;
            }
            if sides.host != *piece {
                sides.load(self, link, piece);
            }
            let mark = |host: &mut Host, span: &AddressRange, cause, others| {
                host.marks.set(filter, span, &cause, sides.on_device(span), others);
            };
            match (status.state, status.note) {
                (ByteState::Changed, note) => {
                    host.overwrite(&run, None, Some(link));
                    if let Some(task) = task.clone() {
                        let (link, by) = (link.clone(), fetch.clause.clone());
                        let cause = Cause::Deferred { link, write: note.site(), by, task };
                        mark(host, &run, cause, Some(sides.on_host(&run)));
                    }
                }
                (ByteState::Unwritten, _) => {
                    host.marks.clear(&run);
                    for garbage in parts_where(&run, |address| sides.on_device(&span(address, 1)) == [POISON])
                    {
                        mark(host, &garbage, Cause::Garbage { link: link.clone() }, None);
                    }
                }
                (_, Note::Suspicion(number)) => {
                    mark(host, &run, Cause::Copied(lock(&self.checker.suspicions).numbered(number)), None);
                }
                _ if sides.on_device(&run) == sides.on_host(&run) => continue,
                (_, Note::Site(write)) if fetch.may_clobber => {
                    let cause = Cause::Clobbered { link: link.clone(), write, by: fetch.clause.clone() };
                    mark(host, &run, cause, Some(sides.on_host(&run)));
                }
                _ => host.overwrite(&run, None, Some(link)),
            }
            is_needed = true;
        }
        is_needed
    }

    /// Updates the shadow once a copy to the host is complete. Any earlier, and another thread's kernel could find
    /// that the two sides differ.
    pub(super) fn fetched(&self, host: &mut Host, Fetch { mapping, clause, range, was_needed, .. }: &Fetch) {
        let MappedStorage { link, storage } = mapping;
        link.note_copy(range);
        if *range == link.host && link.is_removed() {
            // Every change has reached the host, and the shadow is about to be dropped.
            storage.mirror().map(HostCopy::take_dirty);
        } else {
            storage.mirror().inspect(|mirror| mirror.reconcile(&link.on_device(range)));
            for (run, status) in storage.shadow.runs(&link.on_device(range)) {
                if status.state == ByteState::Changed || status.follows_host() && status != Status::AGREED {
                    storage.shadow.set(&run, Status::AGREED);
                }
            }
        }
        self.checker.filter.watch(Interest::Write, range);
        host.ledger.fetched(&self.checker.filter, self.number, clause, range, *was_needed);
    }

    /// Marks the host's copy of what the device has written. The caller holds the lock `turn`.
    pub(crate) fn publish_all(&self, host: &mut Host) {
        let dirty = std::mem::take(&mut *lock(&self.dirty));
        dirty.iter().for_each(|storage| self.publish(host, storage, thread::construct().serial));
    }

    fn publish(&self, host: &mut Host, storage: &Storage, serial: u32) {
        let Some(mirror) = storage.mirror() else { return };
        let mut sides = Sides::new();
        for chunk in mirror.take_dirty() {
            let chunk = common(&span(chunk, CHUNK), &storage.range);
            mirror.each_link(&chunk, |link, part| {
                for piece in pieces(&link.on_host(&part), PAGE) {
                    let news =
                        storage.shadow.runs(&link.on_device(&piece)).filter(|(_, status)| status.is_news);
                    let mut news = news.peekable();
                    if news.peek().is_none() || !link.is_readable(serial) {
                        continue;
                    }
                    link.device_has_written.store(true, Relaxed);
                    host.ledger.forget(&piece);
                    let [ours, theirs] = sides.load(self, link, &piece);
                    link.translate_pointers(&piece, ours, theirs);
                    for (run, status) in news {
                        let (run, write) = (link.on_host(&run), status.note.site());
                        let (cause, filter) =
                            (Cause::Newer { link: link.clone(), write }, &self.checker.filter);
                        host.marks.set(
                            filter,
                            &run,
                            &cause,
                            sides.on_host(&run),
                            Some(sides.on_device(&run)),
                        );
                    }
                }
            });
            storage.published(mirror, &chunk);
        }
    }

    /// The flaws in some bytes, which go along when they are copied.
    fn flaws(&self, range: &AddressRange) -> Vec<(AddressRange, Status)> {
        let Some(storage) = self.storage(range.start).filter(|it| covers(&it.range, range)) else {
            return Vec::new();
        };
        storage
            .shadow
            .runs(range)
            .filter(|(_, status)| status.is_flawed() && !status.follows_host())
            .collect()
    }
}

impl Checker {
    /// Marked host bytes are being copied to a device. If reading the copy is a mistake too, calls `set` with the
    /// status that says so.
    fn suspect(&self, run: &MarkedRun, set: impl FnOnce(Status)) {
        let is_harmless = match run.cause {
            Cause::Lost { .. } | Cause::Replaced { .. } => true,
            _ if !run.alarms => true,
            ref cause => cause.task().is_some_and(|task| !self.may_still_run(task)),
        };
        if !is_harmless {
            set(Status::new(
                ByteState::Outdated,
                lock(&self.suspicions).of(&run.cause, run.span.start, None).note(),
            ));
        }
    }

    /// How many of the bytes that a routine is about to copy lie in their object. If that is not all, it is
    /// reported. A side without a device is the host.
    pub fn fit_copy(&self, side: Option<&CheckedDevice>, bytes: &AddressRange, writes: bool) -> u64 {
        let outside = |object: AddressRange| {
            let first = if object.contains(&bytes.start) { object.end } else { bytes.start };
            bytes.contains(&first).then_some(first)
        };
        let stray = match side {
            Some(device) => device
                .storage(bytes.start)
                .and_then(|storage| outside(storage.range.clone()).map(|first| (first, storage.byte(first)))),
            None => self.extents.too_short_for(bytes.start, bytes).and_then(|(object, site)| {
                let first = outside(object.clone())?;
                let offset = first.wrapping_sub(object.start) as i64;
                Some((first, Byte::new(Object::Declared { site, bytes: length(&object) }, offset)))
            }),
        };
        let (Some((first, at)), Some(site)) = (stray, thread::with(|it| it.library_call)) else {
            return length(bytes);
        };
        let access = Access { site, agent: Agent::Host, writes };
        let strays = at.offset..at.offset.saturating_add_unsigned(bytes.end - first);
        self.log.note(("outside", access), 1, None, || Fact::OutOfBounds {
            access,
            at,
            strays,
            host_extent: None,
        });
        first - bytes.start
    }

    /// After `omp_target_memcpy` has copied `source`. A side without a device is the host.
    pub fn copied(
        &self,
        to: Option<&CheckedDevice>,
        address: u64,
        from: Option<&CheckedDevice>,
        source: AddressRange,
    ) {
        let destination = moved(&source, source.start, address);
        self.routine_meets_in_flight(from, &source, false);
        self.routine_meets_in_flight(to, &destination, true);
        let _turn = to.map(|device| lock(&device.turn));
        let mut host = lock(&self.host);
        let mut flaws = from.map_or_else(Vec::new, |device| device.flaws(&source));
        if from.is_none() {
            host.ledger.read(&source);
            for piece in pieces(&source, PAGE) {
                for run in host.marks.runs(&piece, self.launches.load(Relaxed)) {
                    self.suspect(&run, |status| flaws.push((run.span.clone(), status)));
                }
            }
        }
        let arrival = |run: &AddressRange| moved(run, source.start, address);
        if let Some(device) = to {
            let Some(storage) = device.storage(address).filter(|it| covers(&it.range, &destination)) else {
                return;
            };
            device.store(&storage, &destination, Status::written_at(None));
            flaws.iter().for_each(|(run, status)| storage.shadow.set(&arrival(run), *status));
            return device.publish(&mut host, &storage, self.next_serial());
        }
        host.ledger.forget(&destination);
        host.overwrite(&destination, None, None);
        for (run, status) in flaws {
            let (arrived, mut suspicions) = (arrival(&run), lock(&self.suspicions));
            let suspicion = match (status.note, from.and_then(|device| device.storage(run.start))) {
                (Note::Suspicion(number), _) => suspicions.numbered(number),
                (_, Some(storage)) if !storage.is_blamed() => suspicions.of_unwritten(&storage, run.start),
                _ => continue,
            };
            let mut values = vec![0; length(&arrived) as usize];
            memory::read(arrived.start, &mut values);
            if status.state != ByteState::Unwritten || values.iter().all(|&value| value == POISON) {
                host.marks.set(&self.filter, &arrived, &Cause::Copied(suspicion), &values, None);
            }
        }
    }
}
