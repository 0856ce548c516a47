//! A device object that the program can reach: a mapping's storage, a block or a declared variable.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, OnceLock, RwLock};

use ferry_abi::check::{Byte, Declared, Object, Site};
use ferry_simulator::global_slot;

use super::link::Link;
use super::shadow::{ByteState, Shadow, Status};
use crate::host::extents::Extents;
use crate::host::memory;
use crate::race::AccessHistory;
use crate::ranges::{AddressRange, RangeMap, common, covers, indices, length, overlap, parts_where, pieces};
use crate::{lock, read, write};

/// The two sides are compared this many bytes at a time, and only where a kernel has been.
pub const CHUNK: u64 = 512;

pub struct Storage {
    pub range: AddressRange,
    pub shadow: Shadow,
    pub history: AccessHistory,
    pub kind: StorageKind,
}

pub enum StorageKind {
    Declared {
        site: Site,
        flags: Declared,
    },
    /// The host allocated it, and may hold a copy.
    Mirrored(Box<HostCopy>),
    /// Under unified memory, a stretch of the host's pages with whatever objects are in it.
    Host(&'static Extents),
}

#[derive(Default)]
pub struct HostCopy {
    /// By their device addresses. A block from `omp_target_alloc` has any number, and others have one.
    links: RwLock<RangeMap<Arc<Link>>>,
    is_linked: AtomicBool,
    /// The serial number of the construct that created it, or zero.
    born: u32,
    /// What lies between the members that a holder spans.
    pub gaps: Vec<AddressRange>,
    /// A kernel's read of its unwritten bytes has been reported, so the host's read of the same bytes is not
    /// reported again.
    pub is_blamed: AtomicBool,
    chunks: OnceLock<Box<[Chunk]>>,
    /// The addresses of the chunks that are dirty.
    dirty: Mutex<Vec<u64>>,
    /// Covers the bytes that the device changed and that the host then overwrote without copying them back.
    disregarded: Mutex<Option<AddressRange>>,
}

struct Chunk {
    /// The serial number of the last construct that compared it with the host's bytes.
    compared_in: AtomicU32,
    is_dirty: AtomicBool,
}

impl HostCopy {
    pub fn new(born: u32, gaps: Vec<AddressRange>) -> Self {
        Self { born, gaps, ..Self::default() }
    }

    pub fn link(&self, link: Arc<Link>) {
        write(&self.links).insert(link.on_device(&link.host), link);
        self.is_linked.store(true, Relaxed);
    }

    pub fn unlink(&self, link: &Link) {
        write(&self.links).remove(&link.on_device(&link.host));
    }

    /// Calls `visit` with each link that overlaps some device bytes, and the part that it has.
    pub fn each_link(&self, span: &AddressRange, mut visit: impl FnMut(&Arc<Link>, AddressRange)) {
        read(&self.links).overlapping(span).for_each(|(key, link)| visit(link, common(&key, span)));
    }

    /// The chunks whose changes are not yet marked on the host's copy.
    pub fn dirty(&self) -> Vec<u64> {
        lock(&self.dirty).clone()
    }

    pub fn take_dirty(&self) -> Vec<u64> {
        std::mem::take(&mut lock(&self.dirty))
    }

    /// The host writes its copy of bytes that the device has changed.
    pub fn disregard(&self, changed: &AddressRange) {
        let mut all = lock(&self.disregarded);
        let old = all.take().unwrap_or(changed.clone());
        *all = Some(old.start.min(changed.start)..old.end.max(changed.end));
    }

    pub fn is_disregarded(&self, span: &AddressRange) -> bool {
        lock(&self.disregarded).as_ref().is_some_and(|all| overlap(all, span))
    }

    /// A copy makes the two sides agree on these bytes.
    pub fn reconcile(&self, span: &AddressRange) {
        lock(&self.disregarded).take_if(|all| covers(span, all));
    }
}

impl Storage {
    pub fn declared(range: AddressRange, site: Site, flags: Declared) -> Self {
        let initial = if flags.contains(Declared::WRITTEN) { Status::AGREED } else { Status::UNWRITTEN };
        Self {
            shadow: Shadow::new(&range, initial),
            range,
            history: AccessHistory::default(),
            kind: StorageKind::Declared { site, flags },
        }
    }

    pub fn mirrored(range: AddressRange, initial: Status, mirror: HostCopy) -> Self {
        Self {
            shadow: Shadow::new(&range, initial),
            range,
            history: AccessHistory::default(),
            kind: StorageKind::Mirrored(Box::new(mirror)),
        }
    }

    pub fn of_host(range: AddressRange, extents: &'static Extents) -> Self {
        Self {
            shadow: Shadow::new(&range, Status::AGREED),
            range,
            history: AccessHistory::default(),
            kind: StorageKind::Host(extents),
        }
    }

    #[inline]
    pub fn mirror(&self) -> Option<&HostCopy> {
        if let StorageKind::Mirrored(mirror) = &self.kind { Some(mirror) } else { None }
    }

    /// Whether it belongs to one team or thread. Teams share a firstprivate copy that the runtime made.
    #[inline]
    pub fn is_team_local(&self) -> bool {
        self.is_variable() && (self.capture().is_none() || global_slot(self.range.start).is_none())
    }

    #[inline]
    pub fn is_variable(&self) -> bool {
        matches!(self.kind, StorageKind::Declared { flags, .. } if !flags.contains(Declared::HEAP))
    }

    /// Whether writes must be recorded in its shadow. For a team's own variable that matters only while it may have
    /// unwritten bytes.
    #[inline]
    pub fn minds_writes(&self) -> bool {
        !self.is_team_local() || self.capture().is_some() || self.shadow.may_have_flaws()
    }

    /// Whether reads need no check while a team runs: no byte has a flaw, and reads are not recorded.
    #[inline]
    pub fn has_plain_bytes(&self) -> bool {
        !self.shadow.may_have_flaws()
            && match &self.kind {
                StorageKind::Declared { flags, .. } => !flags.intersects(Declared::HEAP | Declared::CAPTURED),
                StorageKind::Mirrored(mirror) => mirror.gaps.is_empty(),
                StorageKind::Host(_) => true,
            }
    }

    pub fn is_blamed(&self) -> bool {
        self.mirror().is_some_and(|mirror| mirror.is_blamed.load(Relaxed))
    }

    /// Its site, if it is a firstprivate copy.
    #[inline]
    pub fn capture(&self) -> Option<Site> {
        match self.kind {
            StorageKind::Declared { site, flags } if flags.contains(Declared::CAPTURED) => Some(site),
            _ => None,
        }
    }

    /// The mapping that has the byte at `address`, or that it is just outside.
    pub fn link_near(&self, address: u64) -> Option<Arc<Link>> {
        let inside = address.min(self.range.end.saturating_sub(1)).max(self.range.start);
        read(&self.mirror()?.links).at(inside).map(|(_, link)| link.clone())
    }

    /// Names a byte, which may lie outside.
    pub fn byte(&self, address: u64) -> Byte {
        if let Some(link) = self.link_near(address) {
            return link.byte(link.host_address(address));
        }
        let bytes = length(&self.range);
        let object = match self.kind {
            StorageKind::Declared { site, .. } => Object::Declared { site, bytes },
            StorageKind::Mirrored(_) => Object::DeviceBlock { bytes },
            StorageKind::Host(extents) => {
                return extents.byte(address).unwrap_or(Byte::new(Object::Unknown, 0));
            }
        };
        Byte::new(object, address.wrapping_sub(self.range.start) as i64)
    }

    #[inline]
    fn chunk<'a>(&self, mirror: &'a HostCopy, address: u64) -> &'a Chunk {
        let first = self.range.start / CHUNK;
        let chunks = mirror.chunks.get_or_init(|| {
            let count = (self.range.end.div_ceil(CHUNK) - first) as usize;
            // SAFETY: zeroes are valid atomics.
            unsafe { Box::new_zeroed_slice(count).assume_init() }
        });
        &chunks[(address / CHUNK - first) as usize]
    }

    /// Sets the status of bytes that the device writes. Returns true if this is the object's first change since the
    /// last were published.
    #[inline]
    pub fn store(&self, span: &AddressRange, status: Status) -> bool {
        let Some(mirror) = self.mirror() else {
            // The site of a write to a variable is never reported. For a firstprivate copy, it matters that there
            // was one.
            let is_plain = status.state == ByteState::Changed && self.capture().is_none();
            self.shadow.set(span, if is_plain { Status::AGREED } else { status });
            return false;
        };
        let is_linked = mirror.is_linked.load(Relaxed);
        self.shadow.set(span, Status { is_news: status.is_news && is_linked, ..status });
        let mut is_first = false;
        for piece in pieces(span, CHUNK).filter(|_| is_linked) {
            let is_dirty = &self.chunk(mirror, piece.start).is_dirty;
            if !is_dirty.load(Relaxed) && !is_dirty.swap(true, Relaxed) {
                let mut dirty = lock(&mirror.dirty);
                is_first |= dirty.is_empty();
                dirty.push(piece.start / CHUNK * CHUNK);
            }
        }
        is_first
    }

    /// Notes that a chunk's changes are now marked on the host's copy. No kernel may be running.
    pub fn published(&self, mirror: &HostCopy, chunk: &AddressRange) {
        self.shadow.forget_news(chunk);
        self.chunk(mirror, chunk.start).is_dirty.store(false, Relaxed);
    }

    /// Whether the host could have changed its copy since this construct began.
    #[inline]
    pub fn may_lag(&self, serial: u32) -> bool {
        self.mirror().is_some_and(|mirror| mirror.born != serial && mirror.is_linked.load(Relaxed))
    }

    /// Finds the bytes that the host has changed, before a kernel reads `span`. It goes by their values,
    /// so it also finds what code without probes did. `fetch` reads the device.
    #[inline]
    pub fn catch_up(&self, span: &AddressRange, serial: u32, fetch: &impl Fn(u64, &mut [u8]) -> bool) {
        let Some(mirror) = self.mirror() else { return };
        for piece in pieces(span, CHUNK) {
            let compared_in = &self.chunk(mirror, piece.start).compared_in;
            if compared_in.load(Acquire) != serial {
                let start = piece.start / CHUNK * CHUNK;
                mirror.each_link(&(start..start + CHUNK), |link, part| {
                    self.compare(link, &part, serial, fetch)
                });
                compared_in.store(serial, Release);
            }
        }
    }

    /// Other teams may write meanwhile. Each tells the shadow first, so whenever this sees a new value, the
    /// byte is `Changed` by the time that it would be replaced.
    #[cold]
    fn compare(
        &self,
        link: &Link,
        part: &AddressRange,
        serial: u32,
        fetch: &impl Fn(u64, &mut [u8]) -> bool,
    ) {
        if !self.shadow.runs(part).any(|(_, status)| status.follows_host()) || !link.is_readable(serial) {
            return;
        }
        let (host, bytes) = (link.on_host(part), length(part) as usize);
        let mut buffers = [[0; CHUNK as usize]; 2];
        let [ours, theirs] = buffers.each_mut().map(|buffer| &mut buffer[..bytes]);
        if !fetch(part.start, ours) {
            return;
        }
        memory::read(host.start, theirs);
        if ours == theirs && !self.shadow.may_have_flaws() {
            return;
        }
        link.translate_pointers(&host, ours, theirs);
        link.attached_in(&host, |at, value| ours[at].copy_from_slice(value));
        for (run, status) in self.shadow.runs(part).filter(|(_, status)| status.follows_host()) {
            let (at, is_agreed) = (indices(&run, part.start), status.state == ByteState::Agreed);
            if is_agreed && ours[at.clone()] == theirs[at] {
                continue;
            }
            let differs =
                |address| ours[(address - part.start) as usize] != theirs[(address - part.start) as usize];
            let state = if is_agreed { ByteState::Outdated } else { ByteState::Agreed };
            for bytes in parts_where(&run, |address| differs(address) == is_agreed) {
                self.shadow.replace(&bytes, status.state, Status { state, ..status });
                link.host_has_written.store(true, Relaxed);
            }
        }
    }
}
