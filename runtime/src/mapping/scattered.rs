//! `target update` of an item that has other bytes between its own (OpenMP 5.2, 5.9).

use super::Mapper;
use crate::construct::Item;
use crate::error::Result;
use crate::observe::{Action, Direction, Reason};
use crate::scattered::Scattering;

impl Mapper<'_, '_> {
    /// The runs travel together, unless they lie in several mappings or have pointers among them.
    pub(super) fn update_scattered(
        &mut self,
        item: &Item,
        shape: &Scattering,
        direction: Direction,
    ) -> Result<()> {
        let range = &item.range;
        if self.table.overlapping(range).next().is_none() {
            self.tell(item, Action::Absent);
            return Ok(());
        }
        let holder = self.table.holding(range.start).filter(|it| {
            it.contains(range)
                && it.is_present(range)
                && !it.is_constant()
                && it.attached_in(range).next().is_none()
        });
        let is_allowed = direction == Direction::ToDevice || self.transfers.may_overwrite(range);
        let Some((mapping, shape)) = holder.zip(shape.simplified()).filter(|_| is_allowed) else {
            let runs: Vec<Item> = item.runs().collect();
            return runs.iter().try_for_each(|run| self.update_item(run, direction));
        };
        self.tell(item, Action::Copied { direction, bytes: shape.bytes(), reason: Reason::Update });
        self.claims.borrowed.push(mapping.device);
        // SAFETY: the program named this memory in a clause that copies it, and waits for the construct.
        unsafe {
            self.transfers.copy_scattered(direction, range.start, mapping.translate(range.start), shape)
        };
        Ok(())
    }
}
