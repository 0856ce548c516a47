//! Notes where the host's code writes mirrored memory, and where it calls a routine, from its probes.
//!
//! Every write of every host thread comes here, so nothing takes a lock.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use ferry_abi::check::{Probe, Site};
use ferry_abi::record::HostWrite;

use super::MOST_MAPPINGS;

const MOST_PLACES: usize = 8;

struct Watched {
    start: AtomicU64,
    end: AtomicU64,
    /// Each is zero, or a site's number and then two bits: one that is set, and [`HostWrite::is_indirect`].
    places: [AtomicU32; MOST_PLACES],
}

static WATCHED: [Watched; MOST_MAPPINGS] = [const {
    Watched {
        start: AtomicU64::new(0),
        end: AtomicU64::new(0),
        places: [const { AtomicU32::new(0) }; MOST_PLACES],
    }
}; MOST_MAPPINGS];
static IN_USE: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static LAST_CALL: Cell<Option<Site>> = const { Cell::new(None) };
}

/// Whether [`hear`] must get a probe that the checker has no use for.
#[inline]
pub fn wants(tag: u32) -> bool {
    tag as u8 == Probe::Write as u8 && IN_USE.load(Relaxed) > 0
}

pub fn hear(tag: u32, address: u64, bytes: u64) {
    use Probe::*;
    let Some((probe @ (Write | Copy | AtomicWrite | AtomicUpdate | Combine), site)) = Probe::from_tag(tag)
    else {
        return;
    };
    let is_indirect = probe == Write && bytes == 0;
    if is_indirect && address == 0 {
        return LAST_CALL.set(Some(site));
    }
    let (place, end) = (site.0 << 2 | 2 | u32::from(is_indirect), address.saturating_add(bytes.max(1)));
    for watched in &WATCHED[..IN_USE.load(Relaxed)] {
        if address < watched.end.load(Relaxed) && watched.start.load(Relaxed) < end {
            let holds = |slot: &AtomicU32| match slot.load(Relaxed) {
                0 => slot.compare_exchange(0, place, Relaxed, Relaxed).err().is_none_or(|it| it == place),
                known => known == place,
            };
            _ = watched.places.iter().any(holds);
        }
    }
}

/// Forgets the writes so far, and watches these ranges from now on.
pub fn watch(ranges: impl ExactSizeIterator<Item = Range<u64>>) {
    IN_USE.store(ranges.len().min(MOST_MAPPINGS), Relaxed);
    for (watched, range) in WATCHED.iter().zip(ranges) {
        watched.start.store(range.start, Relaxed);
        watched.end.store(range.end, Relaxed);
        watched.places.iter().for_each(|place| place.store(0, Relaxed));
    }
}

/// For a range that is being watched.
pub fn writes_to(range: &Range<u64>) -> Vec<HostWrite> {
    let mut in_use = WATCHED[..IN_USE.load(Relaxed)].iter();
    let watched = in_use.find(|it| (it.start.load(Relaxed)..it.end.load(Relaxed)) == *range);
    let places = watched.into_iter().flat_map(|it| &it.places).map(|place| place.load(Relaxed));
    places
        .filter(|it| *it != 0)
        .map(|it| HostWrite { site: Site(it >> 2), is_indirect: it & 1 != 0 })
        .collect()
}

/// The site of the call that this thread is in.
pub fn take_call() -> Option<Site> {
    LAST_CALL.take()
}
