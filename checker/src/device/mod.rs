//! One simulated device: its objects, and what the runtime does to them.
//!
//! The runtime holds its table's lock from a construct's first step to [`CheckedDevice::settle`]. The locks here
//! are taken in the order of the device's turn, the host's knowledge, and any other. Kernels take only the last kind.

mod copies;
mod freshness;
pub(crate) mod link;
pub(crate) mod pending;
pub(crate) mod shadow;
pub(crate) mod storage;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, RwLock};

use ferry_abi::call::MapFlags;
use ferry_abi::check::{Fact, Object};
use ferry_simulator::global_slot;
use rustc_hash::FxHashMap;

use self::link::{Link, LinkOrigin, POINTER_BYTES};
use self::shadow::{ByteState, Status};
use self::storage::{HostCopy, Storage};
use crate::clause::{Clause, DirectiveSite, RunningConstruct};
use crate::host::filter::Interest;
use crate::host::{MappedStorage, memory, thread};
use crate::ranges::{AddressRange, covers, length, overlap, span};
use crate::{Checker, lock, read, write};

pub struct CheckedDevice {
    pub(crate) checker: &'static Checker,
    pub(crate) simulator: &'static ferry_simulator::Device,
    pub(crate) number: usize,
    /// By the simulator's slots.
    objects: RwLock<FxHashMap<usize, Slot>>,
    /// The objects whose changes are not yet marked on the host's copy.
    dirty: Mutex<Vec<Arc<Storage>>>,
    /// Held while a kernel runs, and while the device's memory is looked at.
    pub(crate) turn: Mutex<Unsettled>,
}

enum Slot {
    Live(Arc<Storage>),
    Unmapped(Arc<Link>),
    Freed(Object),
}

/// Work that has to wait for a later event.
#[derive(Default)]
pub(crate) struct Unsettled {
    /// These two wait until a construct's copies are complete.
    fetches: Vec<copies::Fetch>,
    removals: Vec<MappedStorage>,
    /// The writes of `nowait` kernels, until the program waits for those.
    pub pending: pending::PendingWrites,
}

/// What `whole` has outside all of `parts`.
fn gaps(whole: &AddressRange, mut parts: Vec<AddressRange>) -> Vec<AddressRange> {
    parts.sort_by_key(|part| part.start);
    let (mut gaps, mut reached) = (Vec::new(), whole.start);
    for part in parts {
        gaps.push(reached..part.start);
        reached = reached.max(part.end);
    }
    gaps.push(reached..whole.end);
    gaps.retain(|gap| !gap.is_empty());
    gaps
}

impl CheckedDevice {
    pub fn new(checker: &'static Checker, simulator: &'static ferry_simulator::Device) -> Self {
        let mappings = &mut lock(&checker.host).mappings;
        mappings.push(Default::default());
        let (objects, dirty, turn) = Default::default();
        Self { checker, simulator, number: mappings.len() - 1, objects, dirty, turn }
    }

    pub fn runs_on(&self, simulator: &ferry_simulator::Device) -> bool {
        std::ptr::eq(self.simulator, simulator)
    }

    /// The object whose slot holds `address`.
    pub(crate) fn storage(&self, address: u64) -> Option<Arc<Storage>> {
        match read(&self.objects).get(&global_slot(address)?)? {
            Slot::Live(storage) => Some(storage.clone()),
            _ => None,
        }
    }

    /// What was in the slot that holds `address`.
    pub(crate) fn former_object(&self, address: u64) -> Object {
        let objects = read(&self.objects);
        match global_slot(address).and_then(|slot| objects.get(&slot)) {
            Some(Slot::Unmapped(link)) => link.byte(link.host_address(address)).object,
            Some(Slot::Freed(object)) => object.clone(),
            _ => Object::Unknown,
        }
    }

    fn enter(&self, address: u64, entry: Slot) {
        if let Some(slot) = global_slot(address) {
            write(&self.objects).insert(slot, entry);
        }
    }

    pub(crate) fn add(&self, storage: Storage) -> Arc<Storage> {
        let storage = Arc::new(storage);
        self.enter(storage.range.start, Slot::Live(storage.clone()));
        storage
    }

    /// Sets the status of bytes that the device writes.
    #[inline]
    pub(crate) fn store(&self, storage: &Storage, span: &AddressRange, status: Status) {
        if storage.store(span, status) {
            lock(&self.dirty).extend(self.storage(storage.range.start));
        }
    }

    fn mapping(&self, host: u64) -> Option<MappedStorage> {
        lock(&self.checker.host).mappings[self.number].at(host).map(|(_, mapping)| mapping.clone())
    }

    fn link(&self, link: Link, storage: Arc<Storage>) {
        let (link, mut host) = (Arc::new(link), lock(&self.checker.host));
        storage.mirror().inspect(|mirror| mirror.link(link.clone()));
        self.checker.filter.watch(Interest::Write, &link.host);
        self.checker.filter.watch(Interest::Lifetime, &link.host);
        host.mappings[self.number].insert(link.host.clone(), MappedStorage { link, storage });
    }

    /// The calling thread begins a construct on this device.
    pub fn begin(&self, place: DirectiveSite, is_update: bool, clauses: Vec<Clause>) {
        let serial = self.checker.next_serial();
        thread::with(|thread| {
            thread.construct = Some(Arc::new(RunningConstruct { serial, place, is_update, clauses }))
        });
    }

    /// A clause gets storage at `address`.
    pub fn created(&self, clause: &Clause, address: u64) {
        let construct = thread::construct();
        let mut link = Link::new(clause.range.clone(), address, LinkOrigin::Clause(clause.clone()));
        link.extent = self.checker.extents.of_section(clause.base, &clause.range).map(|(extent, _)| extent);
        link.shortened =
            thread::with(|it| it.shortened.iter().find(|it| overlap(&it.asked, &clause.range)).cloned());
        let is_member = |it: &&Clause| {
            !it.is_holder() && !it.flags.contains(MapFlags::FIRSTPRIVATE) && overlap(&it.range, &clause.range)
        };
        let members: Vec<_> =
            construct.clauses.iter().filter(|it| clause.is_holder() && is_member(it)).collect();
        members.iter().for_each(|member| link.add_member(member));
        let range = link.on_device(&link.host);
        let gaps = match members.is_empty() {
            true => Vec::new(),
            false => gaps(&range, members.iter().map(|member| link.on_device(&member.range)).collect()),
        };
        // An input is about to be copied. Starting its shadow in that state means that the shadow is never
        // allocated.
        let initial = if clause.flags.contains(MapFlags::TO) { Status::AGREED } else { Status::UNWRITTEN };
        self.link(link, self.add(Storage::mirrored(range, initial, HostCopy::new(construct.serial, gaps))));
    }

    /// A clause names, or points into, the mapping that starts at `host`.
    pub fn named(&self, clause: &Clause, host: u64) {
        let Some(MappedStorage { link, storage }) = self.mapping(host) else { return };
        if clause.range.is_empty() {
            thread::with(|thread| thread.translated.push(clause.base));
        }
        // The host's object may have been freed and another put at its address, which the program now uses through
        // this mapping.
        link.is_orphan.store(false, Relaxed);
        let has_gaps = storage.mirror().is_some_and(|mirror| !mirror.gaps.is_empty());
        let is_written = !clause.is_holder() && !clause.flags.contains(MapFlags::IMPLICIT);
        if has_gaps && is_written && !clause.range.is_empty() {
            link.add_member(clause);
        }
    }

    /// A clause asks for a copy that is not made, because its mapping at `host` stays present.
    pub fn skipped(&self, clause: &Clause, host: u64, to_device: bool) {
        self.mapping(host).inspect(|mapping| mapping.link.skip(clause, to_device));
    }

    /// The device's copy of the pointer at `pointer` now corresponds to the host's.
    pub fn attached(&self, pointer: u64) {
        let Some(MappedStorage { link, storage }) = self.mapping(pointer) else { return };
        let mut value = [0; POINTER_BYTES as usize];
        memory::read(pointer, &mut value);
        link.attach(pointer, u64::from_ne_bytes(value));
        storage.shadow.set(&link.on_device(&span(pointer, POINTER_BYTES)), Status::AGREED);
    }

    /// A clause leaves the mapping at `host` without references.
    pub fn released(&self, clause: &Clause, host: u64) {
        let Some(mapping) = self.mapping(host) else { return };
        let is_first = !mapping.link.is_removed();
        mapping.link.remove_by(clause);
        lock(&self.turn).removals.extend(is_first.then_some(mapping));
    }

    /// A clause names data that is not present.
    pub fn absent(&self, clause: &Clause) {
        if !thread::construct().is_update {
            return;
        }
        self.checker
            .log
            .note(("absent", clause.text()), 1, None, || Fact::UpdateOfAbsent { item: clause.item() });
    }

    /// A construct's copies are complete, and its mappings that have no references are about to go.
    pub fn settle(&self) {
        let mut turn = lock(&self.turn);
        if turn.fetches.is_empty() && turn.removals.is_empty() && lock(&self.dirty).is_empty() {
            return;
        }
        let mut host = lock(&self.checker.host);
        turn.fetches.drain(..).for_each(|fetch| self.fetched(&mut host, &fetch));
        self.publish_all(&mut host);
        for MappedStorage { link, .. } in turn.removals.drain(..) {
            host.mappings[self.number].remove(&link.host);
            self.enter(link.device, Slot::Unmapped(link));
        }
    }

    /// A `declare target` variable is loaded, with its initial value.
    pub fn loaded(&self, name: &'static str, host: AddressRange, address: u64) {
        let storage = Storage::mirrored(span(address, length(&host)), Status::AGREED, HostCopy::default());
        self.link(Link::new(host, address, LinkOrigin::Variable(name)), self.add(storage));
    }

    /// `omp_target_alloc`.
    pub fn allocated(&self, address: u64, bytes: u64) {
        self.add(Storage::mirrored(span(address, bytes), Status::UNWRITTEN, HostCopy::default()));
    }

    /// `omp_target_free`, or the device's `free`.
    pub fn freed(&self, address: u64) {
        let Some(storage) = self.storage(address).filter(|storage| storage.range.start == address) else {
            return;
        };
        self.checker.routine_meets_in_flight(Some(self), &storage.range, true);
        self.enter(address, Slot::Freed(storage.byte(address).object));
    }

    /// `omp_target_associate_ptr`.
    pub fn associated(&self, host: AddressRange, address: u64) {
        let part = span(address, length(&host));
        if let Some(storage) = self.storage(address).filter(|storage| covers(&storage.range, &part)) {
            self.link(
                Link::new(host, address, LinkOrigin::Associated { block: storage.range.clone() }),
                storage,
            );
        }
    }

    /// `omp_target_disassociate_ptr`. The block keeps its values, which are now its own.
    pub fn disassociated(&self, host: u64) {
        let Some(MappedStorage { link, storage }) = self.mapping(host) else { return };
        lock(&self.checker.host).mappings[self.number].remove(&link.host);
        storage.mirror().inspect(|mirror| mirror.unlink(&link));
        for (run, _) in storage.shadow.runs(&link.on_device(&link.host)).filter(|(_, it)| it.follows_host()) {
            storage.shadow.set(&run, Status::new(ByteState::Changed, shadow::Note::None));
        }
    }
}
