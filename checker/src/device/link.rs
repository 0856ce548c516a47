//! A mapping: which host bytes correspond to which device bytes, and what constructs did to it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use ferry_abi::check::{Byte, Item, Object, Uncopied};
use ferry_simulator::global_slot;

use crate::clause::Clause;
use crate::host::memory;
use crate::lock;
use crate::ranges::{AddressRange, common, covers, indices, length, moved, offsets, overlap, span};

pub const POINTER_BYTES: u64 = 8;
const SKIPS_KEPT: usize = 16;
/// libc gives no smaller block back to the system on its own.
const SMALL_BLOCK: u64 = 64 << 10;
/// The simulator reuses its slots, so a value that names a higher one is hardly a pointer.
const LIKELY_SLOTS: usize = 1 << 18;
const LIKELY_FUNCTIONS: u64 = 1 << 16;

pub enum LinkOrigin {
    Clause(Clause),
    Variable(&'static str),
    /// With a part of this block.
    Associated {
        block: AddressRange,
    },
}

/// A section that was cut to fit the host's object.
#[derive(Clone)]
pub struct Shortened {
    pub asked: AddressRange,
    /// The place of its finding in the log.
    pub finding: u64,
}

pub struct Link {
    pub host: AddressRange,
    /// The device address of `host.start`.
    pub device: u64,
    pub origin: LinkOrigin,
    /// The host's variable or heap block.
    pub extent: Option<AddressRange>,
    pub shortened: Option<Shortened>,
    /// The host's object has ended, so its bytes mean nothing.
    pub is_orphan: AtomicBool,
    /// Whether each side has written some of it since all was last copied.
    pub host_has_written: AtomicBool,
    pub device_has_written: AtomicBool,
    /// The serial number of the last construct that found the host's pages there.
    readable_in: AtomicU32,
    history: Mutex<LinkHistory>,
}

#[derive(Default)]
struct LinkHistory {
    /// The items inside a holder.
    members: Vec<Clause>,
    /// The host's value of each attached pointer, as it was then.
    attached: BTreeMap<u64, u64>,
    /// The latest items that copied nothing, each with whether it would have copied to the device.
    skipped: VecDeque<(Clause, bool)>,
    removed_by: Vec<Clause>,
}

fn is_device_address(value: u64) -> bool {
    global_slot(value).is_some_and(|slot| slot < LIKELY_SLOTS)
}

/// Whether these could be the two sides' values of one pointer. The device knows a function by a number.
fn may_correspond(on_device: u64, on_host: u64) -> bool {
    is_device_address(on_device) && !is_device_address(on_host)
        || (1..LIKELY_FUNCTIONS).contains(&on_device) && memory::is_code(on_host)
}

fn nearest(clauses: &[Clause], address: u64) -> Option<&Clause> {
    clauses.iter().min_by_key(|clause| (clause.is_holder(), clause.distance(address)))
}

impl Link {
    pub fn new(host: AddressRange, device: u64, origin: LinkOrigin) -> Self {
        Self {
            shortened: None,
            host,
            device,
            origin,
            extent: None,
            is_orphan: false.into(),
            host_has_written: false.into(),
            device_has_written: false.into(),
            readable_in: 0.into(),
            history: Mutex::default(),
        }
    }

    pub fn on_device(&self, host: &AddressRange) -> AddressRange {
        moved(host, self.host.start, self.device)
    }

    pub fn on_host(&self, device: &AddressRange) -> AddressRange {
        moved(device, self.device, self.host.start)
    }

    pub fn host_address(&self, device: u64) -> u64 {
        self.on_host(&(device..device)).start
    }

    pub fn clause(&self) -> Option<&Clause> {
        if let LinkOrigin::Clause(clause) = &self.origin { Some(clause) } else { None }
    }

    /// Names a byte by its host address.
    pub fn byte(&self, address: u64) -> Byte {
        let (object, origin) = match &self.origin {
            LinkOrigin::Clause(creator) => {
                let history = lock(&self.history);
                let clause = nearest(&history.members, address).unwrap_or(creator);
                (Object::Mapped(clause.item()), clause.base)
            }
            LinkOrigin::Variable(name) => (
                Object::DeviceVariable { name: (*name).to_owned(), bytes: length(&self.host) },
                self.host.start,
            ),
            LinkOrigin::Associated { block } => {
                (Object::DeviceBlock { bytes: length(block) }, self.host_address(block.start))
            }
        };
        let is_contested = self.host_has_written.load(Relaxed) && self.device_has_written.load(Relaxed);
        Byte { object, offset: address.wrapping_sub(origin) as i64, is_contested }
    }

    /// These host bytes are copied, in either direction.
    pub fn note_copy(&self, host: &AddressRange) {
        if covers(host, &self.host) {
            self.host_has_written.store(false, Relaxed);
            self.device_has_written.store(false, Relaxed);
        }
    }

    /// The host's object, counted as the offset of the byte at `address` is.
    pub fn extent_round(&self, address: u64) -> Option<std::ops::Range<i64>> {
        let origin = address.wrapping_sub(self.byte(address).offset as u64);
        self.extent.as_ref().map(|extent| offsets(extent, origin))
    }

    /// Whether the host's bytes may be looked at. The program may have freed them out of sight.
    pub fn is_readable(&self, serial: u32) -> bool {
        if self.is_orphan.load(Relaxed) {
            return false;
        }
        let is_safe = matches!(self.origin, LinkOrigin::Variable(_))
            || self.extent.as_ref().is_some_and(|extent| length(extent) < SMALL_BLOCK)
            || self.readable_in.load(Relaxed) == serial
            || memory::exists(&self.host);
        if is_safe && self.readable_in.load(Relaxed) != serial {
            self.readable_in.store(serial, Relaxed);
        }
        is_safe
    }

    pub fn add_member(&self, clause: &Clause) {
        let members = &mut lock(&self.history).members;
        if !members.iter().any(|member| covers(&member.range, &clause.range)) {
            members.push(clause.clone());
        }
    }

    /// Whether the program maps all these host bytes of a holder.
    pub fn has_member(&self, host: &AddressRange) -> bool {
        let is_member = |address| lock(&self.history).members.iter().any(|it| it.range.contains(&address));
        host.clone().all(|address| is_member(address) || self.is_attached(address))
    }

    pub fn is_attached(&self, address: u64) -> bool {
        lock(&self.history)
            .attached
            .range(address.saturating_sub(POINTER_BYTES - 1)..=address)
            .next()
            .is_some()
    }

    pub fn attach(&self, pointer: u64, host_value: u64) {
        lock(&self.history).attached.insert(pointer, host_value);
    }

    pub fn skip(&self, clause: &Clause, to_device: bool) {
        let skipped = &mut lock(&self.history).skipped;
        skipped.retain(|(old, direction)| (old, *direction) != (clause, to_device));
        skipped.truncate(SKIPS_KEPT);
        skipped.push_front((clause.clone(), to_device));
    }

    pub fn last_skipped(&self, address: u64, to_device: bool) -> Option<Item> {
        let skipped = &lock(&self.history).skipped;
        let fits = |(clause, direction): &&(Clause, bool)| {
            *direction == to_device && clause.range.contains(&address)
        };
        skipped.iter().find(fits).map(|(clause, _)| clause.item())
    }

    pub fn remove_by(&self, clause: &Clause) {
        lock(&self.history).removed_by.push(clause.clone());
    }

    pub fn is_removed(&self) -> bool {
        !lock(&self.history).removed_by.is_empty()
    }

    pub fn why_uncopied(&self, address: u64) -> Uncopied {
        let remover = nearest(&lock(&self.history).removed_by, address).map(Clause::item);
        remover.map_or_else(|| Uncopied::Present(self.last_skipped(address, false)), Uncopied::Unmapped)
    }

    /// Each side has its own value for one pointer. This gives the device's bytes the host's value.
    pub fn translate_pointers(&self, host: &AddressRange, on_device: &mut [u8], on_host: &[u8]) {
        let skip = (host.start.wrapping_neg() % POINTER_BYTES).min(length(host)) as usize;
        let (ours, theirs) = (on_device[skip..].as_chunks_mut().0, on_host[skip..].as_chunks().0);
        for (ours, theirs) in ours.iter_mut().zip(theirs) {
            if may_correspond(u64::from_ne_bytes(*ours), u64::from_ne_bytes(*theirs)) {
                *ours = *theirs;
            }
        }
    }

    /// Calls `visit` with the indices of each attached pointer in `host`, and what the host's value was then.
    pub fn attached_in(&self, host: &AddressRange, mut visit: impl FnMut(std::ops::Range<usize>, &[u8])) {
        let attached = &lock(&self.history).attached;
        for (&address, value) in attached.range(host.start.saturating_sub(POINTER_BYTES - 1)..host.end) {
            let pointer = span(address, POINTER_BYTES);
            if overlap(&pointer, host) {
                let part = common(&pointer, host);
                visit(indices(&part, host.start), &value.to_ne_bytes()[indices(&part, address)]);
            }
        }
    }
}
