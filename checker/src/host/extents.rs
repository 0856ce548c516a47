//! Where the host's variables and heap blocks lie.

use std::hash::BuildHasher;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use ferry_abi::check::{Byte, Declared, Object, Site};
use rustc_hash::FxBuildHasher;

use super::memory;
use crate::lock;
use crate::ranges::{AddressRange, RangeMap, covers, length, overlap};

const RECENT: usize = 1024;
/// glibc keeps at least this many bytes between two blocks.
const MARGIN: u64 = 8;

#[derive(Clone, Copy, Hash)]
struct Extent {
    site: Site,
    /// What [`memory::size_tag`] gave for a new heap block.
    size_tag: Option<u64>,
}

pub struct Extents {
    objects: Mutex<RangeMap<Extent>>,
    /// Fingerprints of some of the objects. A function declares the same variable at each call, and
    /// this spares it the lock.
    recent: [AtomicU64; RECENT],
}

impl Default for Extents {
    fn default() -> Self {
        Self { objects: Mutex::default(), recent: [const { AtomicU64::new(0) }; RECENT] }
    }
}

impl Extents {
    fn recent(&self, start: u64) -> &AtomicU64 {
        &self.recent[FxBuildHasher.hash_one(start) as usize % RECENT]
    }

    pub fn declare(&self, span: &AddressRange, site: Site, flags: Declared) {
        let size_tag = flags.contains(Declared::HEAP).then(|| memory::size_tag(span.start)).flatten();
        let extent = Extent { site, size_tag };
        let fingerprint = FxBuildHasher.hash_one((span, extent));
        if self.recent(span.start).load(Relaxed) != fingerprint {
            let mut objects = lock(&self.objects);
            objects.overlapping(span).for_each(|(ended, _)| self.recent(ended.start).store(0, Relaxed));
            objects.insert(span.clone(), extent);
            self.recent(span.start).store(fingerprint, Relaxed);
        }
    }

    /// Ends the block at `address`, and returns its bytes.
    pub fn free(&self, address: u64) -> Option<AddressRange> {
        let mut objects = lock(&self.objects);
        let (block, _) = objects.at(address)?;
        objects.remove(&block);
        self.recent(block.start).store(0, Relaxed);
        Some(block)
    }

    pub fn at(&self, address: u64) -> Option<(AddressRange, Site)> {
        lock(&self.objects).at(address).map(|(span, extent)| (span, extent.site))
    }

    /// The object that a section is meant to lie in. A base need not, as for an array that is indexed from 1.
    pub fn of_section(&self, base: u64, section: &AddressRange) -> Option<(AddressRange, Site)> {
        let by_start = self.at(section.start);
        if by_start.as_ref().is_some_and(|(object, _)| section.end <= object.end) {
            return by_start;
        }
        let is_near =
            |(object, _): &(AddressRange, Site)| overlap(object, section) || object.end == section.start;
        self.at(base).filter(is_near).or(by_start)
    }

    /// The object that a section was meant for, if the section does not fit in it. A block that a library has
    /// resized or freed without a probe, as `getline` may, is forgotten instead.
    pub fn too_short_for(&self, base: u64, section: &AddressRange) -> Option<(AddressRange, Site)> {
        let (object, site) =
            self.of_section(base, section).filter(|(it, _)| !section.is_empty() && !covers(it, section))?;
        let then = lock(&self.objects).at(object.start).and_then(|(_, extent)| extent.size_tag);
        let is_there = || memory::exists(&(object.start..object.start + 1));
        if then.is_some() && (!is_there() || memory::size_tag(object.start) != then) {
            self.free(object.start);
            return None;
        }
        Some((object, site))
    }

    /// The heap block that `span` runs over an end of. The bytes on either side of a block are the allocator's, so no
    /// other object can be meant. Nothing of that kind is known of a variable.
    pub fn overrun_block(&self, span: &AddressRange) -> Option<(AddressRange, Site)> {
        let objects = lock(&self.objects);
        if objects.at(span.start).is_some_and(|(object, _)| covers(&object, span)) {
            return None;
        }
        let near = span.start.saturating_sub(MARGIN)..span.end.saturating_add(MARGIN);
        let is_same_block = |(block, extent): &(AddressRange, &Extent)| {
            extent.size_tag.is_some()
                && memory::exists(&(block.start..block.start + 1))
                && memory::size_tag(block.start) == extent.size_tag
        };
        let distance = |block: &AddressRange| block.start.saturating_sub(span.start);
        let blocks = objects.overlapping(&near).filter(is_same_block);
        blocks.min_by_key(|(block, _)| distance(block)).map(|(block, extent)| (block, extent.site))
    }

    pub fn byte(&self, address: u64) -> Option<Byte> {
        let (span, site) = self.at(address)?;
        Some(Byte::new(Object::Declared { site, bytes: length(&span) }, (address - span.start) as i64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_that_was_replaced_can_be_declared_again() {
        let extents = Extents::default();
        extents.declare(&(100..200), Site(1), Declared::empty());
        extents.declare(&(150..160), Site(2), Declared::empty());
        assert_eq!(extents.at(100), None);
        extents.declare(&(100..200), Site(1), Declared::empty());
        assert_eq!(extents.at(155), Some((100..200, Site(1))));
    }

    #[test]
    fn a_section_belongs_to_its_base_unless_it_fits_elsewhere() {
        let extents = Extents::default();
        extents.declare(&(100..200), Site(1), Declared::empty());
        extents.declare(&(200..300), Site(2), Declared::empty());
        let site = |base, section| extents.of_section(base, &section).map(|(_, site)| site.0);
        assert_eq!(site(196, 200..300), Some(2));
        assert_eq!(site(100, 100..204), Some(1));
        assert_eq!(site(200, 196..300), Some(2));
        assert_eq!(site(100, 900..904), None);
    }
}
