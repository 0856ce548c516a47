//! Which host memory is present on a device, and where. Every operation takes logarithmic time.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::ops::Range;

use ferry_abi::call::MapFlags;

use super::count::{Count, References};
use super::gaps::Gaps;
use super::traffic::Traffic;
use crate::construct::{DirectiveSite, Item};

pub const POINTER_BYTES: u64 = size_of::<u64>() as u64;

/// How a mapping came to be.
#[derive(Clone, Copy, Debug)]
pub enum Origin {
    Clause {
        name: &'static str,
        site: DirectiveSite,
    },
    DeclareTarget {
        name: &'static str,
    },
    /// A constant that device code names.
    Constant {
        name: &'static str,
    },
    Associated,
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Clause { name, site } => write!(f, "`{name}`, mapped at {site}"),
            Self::DeclareTarget { name } => write!(f, "`{name}`, a `declare target` variable"),
            Self::Constant { name } => write!(f, "`{name}`, a constant that the device has"),
            Self::Associated => write!(f, "memory given to `omp_target_associate_ptr`"),
        }
    }
}

#[derive(Debug)]
pub struct Mapping {
    pub host: Range<u64>,
    /// The base address of the item that created it.
    pub base: u64,
    /// The device address of `host.start`.
    pub device: u64,
    pub origin: Origin,
    /// The reference count of its bytes outside `gaps`.
    pub count: Count,
    /// The same without the references of `target` regions, and for all its bytes.
    pub lasting: Count,
    pub gaps: Gaps,
    /// The attached pointers inside it: from where the host stores each, to its value on the device.
    pub attached: BTreeMap<u64, u64>,
}

impl Mapping {
    /// A mapping that no construct can remove.
    pub fn permanent(host: Range<u64>, device: u64, origin: Origin) -> Self {
        Self {
            base: host.start,
            host,
            device,
            origin,
            count: Count::INFINITE,
            lasting: Count::INFINITE,
            gaps: Gaps::default(),
            attached: BTreeMap::new(),
        }
    }

    /// A mapping with no references is about to be removed.
    pub fn references(&self) -> References {
        match self.count.references {
            References::Counted(0) => References::Counted(self.gaps.has_references().into()),
            references => references,
        }
    }

    pub fn is_lasting(&self) -> bool {
        self.lasting.has_references()
    }

    /// Whether only `target` regions have ever held it, so that it goes when those end.
    pub fn is_passing(&self) -> bool {
        self.lasting.counted_by == 0 && !self.is_lasting()
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.origin, Origin::Constant { .. })
    }

    /// The bytes of `range` that it holds.
    pub fn part_of(&self, range: &Range<u64>) -> Range<u64> {
        range.start.max(self.host.start)..range.end.min(self.host.end)
    }

    /// Cuts `range` into the pieces that have one count each.
    pub fn counts(&self, range: &Range<u64>) -> impl Iterator<Item = (Range<u64>, Count)> {
        self.gaps.pieces(range).into_iter().map(|(piece, own)| (piece, own.unwrap_or(self.count)))
    }

    /// Changes each count that holds for a byte of `range`, or the mapping's own if that is empty.
    pub fn change_counts(&mut self, range: &Range<u64>, change: impl Fn(&mut Count)) {
        let is_plain = self.gaps.is_empty() || range.is_empty();
        if is_plain || self.gaps.pieces(range).iter().any(|(_, own)| own.is_none()) {
            change(&mut self.count);
        }
        if !is_plain {
            self.gaps.change(range, change);
        }
    }

    /// Whether any byte of `range` is more than room between other items.
    pub fn is_present(&self, range: &Range<u64>) -> bool {
        self.counts(range).any(|(_, count)| count.has_references())
    }

    pub fn bytes(&self) -> u64 {
        self.host.end - self.host.start
    }

    /// `address` may lie outside the mapping, as the base of `a[10:n]` does.
    pub fn translate(&self, address: u64) -> u64 {
        self.device.wrapping_add(address.wrapping_sub(self.host.start))
    }

    pub fn contains(&self, range: &Range<u64>) -> bool {
        self.host.start <= range.start && range.end <= self.host.end
    }

    /// The attached pointers that share a byte with `range`.
    pub fn attached_in(&self, range: &Range<u64>) -> impl Iterator<Item = (u64, u64)> {
        let first = range.start.saturating_sub(POINTER_BYTES - 1);
        self.attached.range(first..range.end).map(|(&host, &value)| (host, value))
    }
}

/// Device storage that a variable has whether or not it is present.
#[derive(Clone)]
pub struct Reservation {
    pub name: &'static str,
    pub host: Range<u64>,
    pub device: u64,
}

impl Reservation {
    /// An item that gives the whole variable its room, when a clause maps a part of it.
    pub fn holder(&self) -> Item {
        let (name, range) = (self.name, self.host.clone());
        Item {
            name,
            base: range.start,
            range,
            base_pointer: None,
            flags: MapFlags::AS_HOLDER,
            scattering: None,
        }
    }
}

/// Mappings never overlap, and none is empty.
#[derive(Default)]
pub struct Table {
    by_start: BTreeMap<u64, Mapping>,
    /// `(base, start)` of the mappings whose base lies outside them.
    outlying_bases: BTreeSet<(u64, u64)>,
    /// By their starts.
    reservations: BTreeMap<u64, Reservation>,
    constructs: u64,
    pub traffic: Traffic,
}

impl Table {
    /// Counts the constructs, from one. A region's start and its end are one each.
    pub fn next_serial(&mut self) -> u64 {
        self.constructs += 1;
        self.constructs
    }

    pub fn insert(&mut self, mapping: Mapping) {
        debug_assert!(!mapping.host.is_empty() && self.overlapping(&mapping.host).next().is_none());
        if !mapping.host.contains(&mapping.base) {
            self.outlying_bases.insert((mapping.base, mapping.host.start));
        }
        self.by_start.insert(mapping.host.start, mapping);
    }

    pub fn remove(&mut self, start: u64) -> Option<Mapping> {
        let mapping = self.by_start.remove(&start)?;
        self.outlying_bases.remove(&(mapping.base, start));
        Some(mapping)
    }

    pub fn reserve(&mut self, reservation: Reservation) {
        self.reservations.insert(reservation.host.start, reservation);
    }

    /// The reservation that holds all of `range`.
    pub fn reservation(&self, range: &Range<u64>) -> Option<&Reservation> {
        let (_, reservation) = self.reservations.range(..=range.start).next_back()?;
        (range.end <= reservation.host.end).then_some(reservation)
    }

    /// A reservation that shares a byte with `range`.
    pub fn reservation_overlapping(&self, range: &Range<u64>) -> Option<&Reservation> {
        let (_, last) = self.reservations.range(..range.end).next_back()?;
        (last.host.end > range.start).then_some(last)
    }

    /// Whether a byte of `range` has storage on the device.
    pub fn is_taken(&self, range: &Range<u64>) -> bool {
        self.overlapping(range).next().is_some() || self.reservation_overlapping(range).is_some()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Mapping> {
        self.by_start.values()
    }

    /// The mappings that share a byte with `range`, from the highest down.
    pub fn overlapping(&self, range: &Range<u64>) -> impl Iterator<Item = &Mapping> + use<'_> {
        let start = range.start;
        let below_end = self.by_start.range(..range.end).rev().map(|(_, mapping)| mapping);
        below_end.take_while(move |mapping| mapping.host.end > start)
    }

    pub fn holding(&self, address: u64) -> Option<&Mapping> {
        let (_, mapping) = self.by_start.range(..=address).next_back()?;
        mapping.host.contains(&address).then_some(mapping)
    }

    pub fn holding_mut(&mut self, address: u64) -> Option<&mut Mapping> {
        let (_, mapping) = self.by_start.range_mut(..=address).next_back()?;
        mapping.host.contains(&address).then_some(mapping)
    }

    /// The mapping that a pointer refers to: the one that holds its target, or else one whose
    /// *extended* range does, which reaches to its base address (OpenMP 5.2, 5.8.6), or
    /// else one that it points just past, as the limit of a loop does.
    pub fn matching(&self, pointer: u64) -> Option<&Mapping> {
        let based_here = || {
            let (_, start) = self.outlying_bases.range((pointer, 0)..=(pointer, u64::MAX)).next()?;
            self.by_start.get(start)
        };
        let just_above = || {
            let (_, mapping) = self.by_start.range(pointer..).next()?;
            (mapping.base <= pointer).then_some(mapping)
        };
        let just_below = || self.holding(pointer.checked_sub(1)?);
        self.holding(pointer).or_else(based_here).or_else(just_above).or_else(just_below)
    }
}
