//! Which host memory is present on a device, and where. Every operation takes logarithmic time.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::ops::Range;

use crate::construct::Site;

pub const POINTER_BYTES: u64 = size_of::<u64>() as u64;

/// How a mapping came to be.
#[derive(Clone, Copy, Debug)]
pub enum Origin {
    Clause { name: &'static str, site: Site },
    DeclareTarget { name: &'static str },
    Associated,
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Clause { name, site } => write!(f, "`{name}`, mapped at {site}"),
            Self::DeclareTarget { name } => write!(f, "`{name}`, a `declare target` variable"),
            Self::Associated => write!(f, "memory given to `omp_target_associate_ptr`"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum References {
    Counted(u64),
    Infinite,
}

impl Display for References {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Counted(count) => count.fmt(f),
            Self::Infinite => f.write_str("infinite"),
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
    pub references: References,
    /// The attached pointers inside it: from where the host stores each, to its value on the device.
    pub attached: BTreeMap<u64, u64>,
    /// The serial number of the construct that created it.
    pub created_by: u64,
    /// The serial number of the last construct that changed `references`.
    pub counted_by: u64,
}

impl Mapping {
    /// A mapping that no construct can remove.
    pub fn permanent(host: Range<u64>, device: u64, origin: Origin) -> Self {
        Self {
            base: host.start,
            host,
            device,
            origin,
            references: References::Infinite,
            attached: BTreeMap::new(),
            created_by: 0,
            counted_by: 0,
        }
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

/// Mappings never overlap, and none is empty.
#[derive(Default)]
pub struct Table {
    by_start: BTreeMap<u64, Mapping>,
    /// `(base, start)` of the mappings whose base lies outside them.
    outlying_bases: BTreeSet<(u64, u64)>,
    constructs: u64,
}

impl Table {
    /// A number that no earlier construct had, and never zero.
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
