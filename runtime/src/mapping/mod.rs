//! OpenMP's rules for the `map`, `to` and `from` clauses (OpenMP 5.2, 5.8.3 and 5.9).
//!
//! A construct is applied in steps, each over all of its items: counts first, then copies, then
//! pointers. That is why the order of the items does not matter, and why they may contain each other.

mod count;
mod counted;
mod gaps;
#[cfg(test)]
mod model_test;
mod results;
mod scattered;
mod table;
mod traffic;
mod transfers;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use ferry_abi::call::MapFlags;

use self::count::Count;
pub use self::count::References;
use self::counted::Counted;
use self::gaps::Gaps;
pub use self::results::Results;
use self::table::POINTER_BYTES;
pub use self::table::{Mapping, Origin, Reservation, Table};
use self::traffic::Claims;
pub use self::traffic::Keeper;
pub use self::transfers::{MOST_RIDING_BYTES, Transfers};
use crate::backend::{Alignment, Memory};
use crate::construct::{Construct, Directive, DirectiveSite, Item};
use crate::error::{Error, Result};
use crate::observe::{self, Action, Direction, Event, Reason, emit, wording};

/// Applies one construct to a device's data environment.
pub struct Mapper<'a, 'm> {
    table: &'a mut dyn Keeper,
    memory: &'m dyn Memory,
    transfers: Transfers<'m>,
    claims: Claims,
    device: usize,
    site: DirectiveSite,
    items: &'a [Item],
    serial: u64,
    is_region: bool,
}

/// An `update` whose copies have been planned, and not yet made.
pub struct Update<'m> {
    pub transfers: Transfers<'m>,
    claims: Claims,
}

// SAFETY: every device's memory can be used from any thread.
unsafe impl Send for Update<'static> {}

impl Update<'_> {
    /// Follows the arrival of its copies.
    pub fn finish(mut self, table: &mut Table, memory: &dyn Memory) -> Result<()> {
        self.transfers.conclude(false);
        table.traffic.remove(self.claims, memory)
    }
}

/// A `target` region between its mapping and its unmapping.
pub struct Stay {
    /// Of each item's base.
    pub translations: Vec<u64>,
    /// Whether only this thread's queue is sure to see the copies to the device.
    pub is_arriving: bool,
    /// They are to be read behind the kernel.
    pub results: Results,
    /// The items, by their indices, whose bytes the kernel leaves as they were sent.
    unwritten: BTreeSet<usize>,
    serial: u64,
}

impl<'a, 'm> Mapper<'a, 'm> {
    pub fn new(
        table: &'a mut dyn Keeper,
        memory: &'m dyn Memory,
        device: usize,
        construct: &'a Construct,
    ) -> Self {
        let (serial, transfers) = (table.next_serial(), Transfers::new(memory));
        let (Construct { site, items }, claims) = (construct, Claims::default());
        Self { table, memory, transfers, claims, device, site: *site, items, serial, is_region: false }
    }

    /// Maps the items, and returns the translation of each one's base.
    pub fn enter(mut self) -> Result<Vec<u64>> {
        let translations = self.map()?;
        self.settle()?;
        Ok(translations)
    }

    /// Maps the items of a region whose kernel this thread is about to launch. `written` is as in
    /// [`ferry_abi::manifest::Kernel::written`].
    pub fn enter_region(mut self, written: Option<&[usize]>) -> Result<Stay> {
        self.is_region = true;
        self.table.traffic.regions += 1;
        let translations = self.map()?;
        let is_arriving = self.transfers.can_ride() && self.transfers.finish_with_kernel()?;
        self.settle()?;
        let unwritten = written.map_or(Ok(BTreeSet::new()), |written| self.unwritten_items(written))?;
        let mut results = Vec::new();
        for (_, item) in self.items_to_copy_back().filter(|(index, _)| !unwritten.contains(index)) {
            let Some((mapping, part)) = self.locate(item)? else { continue };
            let is_new = |(_, count): (_, Count)| count.created_by == self.serial;
            if item.has(MapFlags::ALWAYS) || mapping.counts(&part).any(is_new) {
                results.push(mapping.translate(part.start)..mapping.translate(part.end));
            }
        }
        Ok(Stay {
            translations,
            is_arriving,
            results: Results::expect(results),
            unwritten,
            serial: self.serial,
        })
    }

    /// Those that this construct has sent to new mappings, into which none of the `written` arguments points.
    fn unwritten_items(&self, written: &[usize]) -> Result<BTreeSet<usize>> {
        let arguments: Vec<_> = self.items.iter().filter(|item| item.has(MapFlags::ARGUMENT)).collect();
        let mut written_mappings = BTreeSet::new();
        for argument in written.iter().filter_map(|index| arguments.get(*index)) {
            written_mappings.extend(self.mapping_of(argument)?.map(|mapping| mapping.host.start));
        }
        let mut unwritten = BTreeSet::new();
        for (index, item) in self.items_to_copy_back().filter(|(_, item)| item.has(MapFlags::TO)) {
            let Some(mapping) = self.mapping_of(item)? else { continue };
            // Device code can write a reserved variable by its name.
            let is_new =
                mapping.count.created_by == self.serial && self.table.reservation(&mapping.host).is_none();
            if is_new && !written_mappings.contains(&mapping.host.start) {
                unwritten.insert(index);
            }
        }
        Ok(unwritten)
    }

    fn items_to_copy_back(&self) -> impl Iterator<Item = (usize, &'a Item)> + use<'a> {
        self.items.iter().enumerate().filter(|(_, item)| item.is_mapped() && item.has(MapFlags::FROM))
    }

    pub fn exit_region(mut self, stay: Stay) -> Result<()> {
        self.is_region = true;
        self.table.traffic.regions -= 1;
        let was_alone = self.serial == stay.serial + 1;
        if !was_alone {
            return self.exit();
        }
        self.transfers.fetch_from(stay.results);
        self.unmap(&stay.unwritten)
    }

    fn map(&mut self) -> Result<Vec<u64>> {
        self.require_present()?;
        let counted = Counted::outermost_first(self.items);
        for (index, counted_item) in counted.iter().enumerate() {
            self.retain(counted_item, &counted[index..])?;
        }
        let serial = self.serial;
        for item in self.mapped_items().filter(|item| item.has(MapFlags::TO)) {
            self.copy(item, Direction::ToDevice, Reason::Created, |count| count.created_by == serial)?;
        }
        self.items.iter().map(|item| self.translate(item)).collect()
    }

    pub fn exit(self) -> Result<()> {
        self.unmap(&BTreeSet::new())
    }

    fn unmap(mut self, unwritten: &BTreeSet<usize>) -> Result<()> {
        // A region checks `present` on entry only.
        if !self.items.iter().any(|item| item.has(MapFlags::STRUCTURED)) {
            self.require_present()?;
        }
        let (serial, is_region) = (self.serial, self.is_region);
        for counted in Counted::outermost_first(self.items) {
            let deletes = counted.item.has(MapFlags::DELETE);
            if let Some(mapping) = self.locate_mut(counted.item)? {
                counted.change_counts(mapping, |count| count.release(serial, deletes));
                if !is_region {
                    mapping.lasting.release(serial, deletes);
                }
                // `map(delete: p[:0])` removes every section of the array.
                if deletes && !counted.item.is_mapped() {
                    mapping.gaps.change(&mapping.host, |count| count.release(serial, true));
                }
            }
        }
        let mut unreferenced = Vec::new();
        for item in self.items.iter().filter(|item| item.is_counted()) {
            unreferenced.extend(self.tell_release(item)?);
        }
        for (index, item) in self.items_to_copy_back() {
            if unwritten.contains(&index) {
                self.tell(item, Action::Unwritten);
            } else {
                self.copy(item, Direction::FromDevice, Reason::Removed, |count| count.is_removed_by(serial))?;
            }
        }
        self.claims.in_transit.extend(&unreferenced);
        self.settle()?;
        for start in unreferenced {
            match self.table.remove(start) {
                Some(mapping) if self.table.reservation(&mapping.host).is_none() => {
                    self.table.traffic.free(mapping.device, self.memory)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn update(mut self) -> Result<()> {
        self.plan_update()?;
        self.settle()
    }

    pub fn begin_update(mut self) -> Result<Update<'m>> {
        self.plan_update()?;
        self.table.traffic.add(&self.claims);
        Ok(Update { transfers: self.transfers, claims: self.claims })
    }

    fn plan_update(&mut self) -> Result<()> {
        self.require_present()?;
        // A mapper may give items that are copied in neither direction.
        for item in self.mapped_items().filter(|item| item.flags.intersects(MapFlags::TO | MapFlags::FROM)) {
            let direction = if item.has(MapFlags::TO) { Direction::ToDevice } else { Direction::FromDevice };
            match &item.scattering {
                Some(shape) => self.update_scattered(item, shape, direction)?,
                None => self.update_item(item, direction)?,
            }
        }
        Ok(())
    }

    fn update_item(&mut self, item: &Item, direction: Direction) -> Result<()> {
        if self.is_present(item)? {
            return self.copy(item, direction, Reason::Update, Count::has_references);
        }
        self.tell(item, Action::Absent);
        Ok(())
    }

    fn settle(&mut self) -> Result<()> {
        if self.transfers.must_wait() {
            let claims = std::mem::take(&mut self.claims);
            self.table.traffic.add(&claims);
            self.table.let_go_during(self.transfers.bulk(), &mut || self.transfers.finish())?;
            self.table.traffic.remove(claims, self.memory)?;
        } else {
            self.transfers.finish()?;
        }
        emit(Event::Settled { device: self.device, table: self.table });
        Ok(())
    }

    fn mapped_items(&self) -> impl Iterator<Item = &'a Item> + use<'a> {
        self.items.iter().filter(|item| item.is_mapped())
    }

    fn tell(&self, item: &Item, action: Action) {
        if observe::is_on() {
            let mapping = self.mapping_of(item).ok().flatten().filter(|_| !matches!(action, Action::Absent));
            emit(Event::Data { device: self.device, site: self.site, item, mapping, action });
        }
    }

    /// The mapping that holds an item, and the part of the item that it holds. That is all of it,
    /// unless the item is implicit.
    fn locate(&self, item: &Item) -> Result<Option<(&Mapping, Range<u64>)>> {
        let mut overlapping = self.table.overlapping(&item.range);
        let Some(mapping) = overlapping.next() else { return Ok(None) };
        let second = overlapping.next();
        if mapping.contains(&item.range) || (item.has(MapFlags::IMPLICIT) && second.is_none()) {
            return Ok(Some((mapping, mapping.part_of(&item.range))));
        }
        let start = match mapping.host.start.checked_sub(item.range.start) {
            Some(offset) => format!("at its byte {offset}"),
            None => format!("{} bytes before it", item.range.start - mapping.host.start),
        };
        let error = Error::new(format!("`{}` partly overlaps {}", item.name, mapping.origin)).note(format!(
            "`{}` has {} bytes; the {} bytes that are present start {start}",
            item.name,
            item.bytes(),
            mapping.bytes(),
        ));
        Err(second
            .iter()
            .fold(error, |error, other| error.note(format!("it also overlaps {}", other.origin)))
            .help("a mapping cannot grow: map the whole range first, or unmap the earlier part"))
    }

    fn require_present(&self) -> Result<()> {
        // A mapper's null pointer leads to nothing that could be present.
        let is_asked =
            |item: &&Item| item.has(MapFlags::PRESENT) && (item.base != 0 || !item.has(MapFlags::BY_MAPPER));
        for item in self.items.iter().filter(is_asked).flat_map(Item::runs) {
            if !self.is_present(&item)? {
                return Err(Error::new(format!("`{}` is not present on device {}", item.name, self.device))
                    .help("`present` requires an earlier `target data` or `target enter data` to map it"));
            }
        }
        Ok(())
    }

    fn is_present(&self, item: &Item) -> Result<bool> {
        let has_bytes =
            |mapping: &Mapping| !item.is_mapped() || mapping.is_present(&mapping.part_of(&item.range));
        Ok(self.mapping_of(item)?.is_some_and(has_bytes))
    }

    fn mapping_of(&self, item: &Item) -> Result<Option<&Mapping>> {
        if item.is_mapped() {
            Ok(self.locate(item)?.map(|(mapping, _)| mapping))
        } else {
            Ok(self.table.matching(item.range.start))
        }
    }

    fn locate_mut(&mut self, item: &Item) -> Result<Option<&mut Mapping>> {
        let start = match item.is_mapped() {
            true => self.locate(item)?.map(|(_, part)| part.start),
            false => Some(item.range.start),
        };
        Ok(start.and_then(|start| self.table.holding_mut(start)))
    }

    /// Maps an item, or raises its count. `inwards` starts with that item, followed by those that may lie inside it.
    fn retain(&mut self, counted: &Counted, inwards: &[Counted]) -> Result<()> {
        let (item, serial, is_region) = (counted.item, self.serial, self.is_region);
        if item.is_mapped() && self.locate(item)?.is_none() {
            match self.table.reservation(&item.range).filter(|it| it.host != item.range) {
                Some(whole) => self.create(&whole.holder(), inwards)?,
                None => return self.create(item, inwards),
            }
        }
        let Some(mapping) = self.locate_mut(item)? else { return Ok(()) };
        counted.change_counts(mapping, |count| count.retain(serial));
        if !is_region {
            mapping.lasting.retain(serial);
        }
        let action = Action::Retained { references: mapping.references(), origin: mapping.origin };
        self.tell(item, action);
        Ok(())
    }

    fn create(&mut self, item: &Item, inwards: &[Counted]) -> Result<()> {
        let device = match self.table.reservation(&item.range) {
            Some(reservation) => reservation.device,
            None => self.memory.allocate_for(
                item.bytes(),
                Alignment::of(item),
                &format_args!("`{}`", item.name),
            )?,
        };
        let inside = inwards.iter().take_while(|it| it.item.range.start < item.range.end);
        let parts = inside.filter(|it| it.item.is_mapped() && !it.is_room).map(|it| &it.item.range);
        // Each later section of an array counts its references as a gap that an item has filled does.
        let parts = parts.take(if item.has(MapFlags::SPANS_SECTIONS) { 1 } else { usize::MAX });
        let mut count = Count::default();
        count.retain(self.serial);
        self.table.insert(Mapping {
            host: item.range.clone(),
            base: item.base,
            device,
            origin: Origin::Clause { name: item.name, site: self.site },
            count,
            lasting: if self.is_region { Count::default() } else { count },
            gaps: Gaps::between(&item.range, parts),
            attached: BTreeMap::new(),
        });
        self.tell(item, Action::Created);
        Ok(())
    }

    /// Returns the start of the item's mapping, if that has no references left.
    fn tell_release(&mut self, item: &Item) -> Result<Option<u64>> {
        let Some(mapping) = self.locate_mut(item)? else {
            self.tell(item, Action::Absent);
            return Ok(None);
        };
        let (references, start) = (mapping.references(), mapping.host.start);
        self.tell(item, Action::Released { references });
        Ok((references == References::Counted(0)).then_some(start))
    }

    /// Copies the bytes of an item that this construct has just mapped, or is about to unmap. With `always`, it
    /// copies all that are present.
    fn copy(
        &mut self,
        item: &Item,
        direction: Direction,
        reason: Reason,
        is_due: impl Fn(Count) -> bool,
    ) -> Result<()> {
        let Some((mapping, part)) = self.locate(item)? else { return Ok(()) };
        let is_forced = |count: Count| {
            item.has(MapFlags::ALWAYS) && (count.has_references() || count.is_removed_by(self.serial))
        };
        let mut copies: Vec<(Range<u64>, Reason)> = Vec::new();
        for (piece, count) in mapping.counts(&part).filter(|_| !mapping.is_constant()) {
            let Some(reason) = is_due(count).then_some(reason).or(is_forced(count).then_some(Reason::Always))
            else {
                continue;
            };
            match copies.last_mut() {
                Some((last, _)) if last.end == piece.start => last.end = piece.end,
                _ => copies.push((piece, reason)),
            }
        }
        match &copies[..] {
            [] => self.tell(item, Action::NotCopied { direction }),
            [(only, reason)] if *only == part => self.transfer(item, only, direction, *reason)?,
            _ => {
                for (range, reason) in copies {
                    self.transfer(&Item { range: range.clone(), ..item.clone() }, &range, direction, reason)?;
                }
            }
        }
        Ok(())
    }

    fn transfer(
        &mut self,
        item: &Item,
        part: &Range<u64>,
        direction: Direction,
        reason: Reason,
    ) -> Result<()> {
        self.tell(item, Action::Copied { direction, bytes: part.end - part.start, reason });
        let mapping = self.table.holding(part.start).expect("the part was located in the table");
        match reason {
            Reason::Update | Reason::Always => self.claims.borrowed.push(mapping.device),
            _ => self.claims.in_transit.push(mapping.host.start),
        }
        let directive =
            if matches!(reason, Reason::Update) { Directive::Update } else { Directive::ExitData };
        let clause = || wording::clause(item, directive);
        // SAFETY: the program named this memory in a clause that copies it, and waits for the construct.
        unsafe {
            match direction {
                Direction::ToDevice => self.transfers.send(mapping, part),
                Direction::FromDevice => self.transfers.fetch(mapping, part, &clause)?,
            }
        }
        Ok(())
    }

    /// Translates an item's base, and attaches its base pointer to that.
    fn translate(&mut self, item: &Item) -> Result<u64> {
        if item.has(MapFlags::FIRSTPRIVATE) {
            return Ok(item.base);
        }
        let mapping = self.mapping_of(item)?;
        if !item.is_mapped() {
            self.tell(item, Action::LookedUp { origin: mapping.map(|mapping| mapping.origin) });
        }
        let translation = mapping.map_or(item.base, |mapping| mapping.translate(item.base));
        let is_new = mapping.is_some_and(|mapping| mapping.count.created_by == self.serial);
        let is_absent = mapping.is_none();
        if let Some(pointer) = item.base_pointer
            && let Some(holder) = self.table.holding_mut(pointer)
            && holder.contains(&(pointer..pointer + POINTER_BYTES))
            && !holder.is_constant()
            // With nothing to attach it to, a pointer that the device has set keeps its value.
            && (!is_absent || holder.count.created_by == self.serial || holder.attached.contains_key(&pointer))
            && (holder.attached.insert(pointer, translation) != Some(translation) || is_new)
        {
            self.transfers.send_buffer(holder.translate(pointer), translation.to_ne_bytes().to_vec());
            self.claims.in_transit.push(holder.host.start);
            self.tell(item, Action::Attached);
        }
        Ok(translation)
    }
}
