//! What keeps constructs apart while one of them copies without the table's lock.
//!
//! | its copy | meanwhile |
//! |---|---|
//! | fills a new mapping, attaches a pointer, or empties a mapping that is to go | The mapping is *in transit*. Constructs that name it wait. |
//! | is an `update`, or has `always` | The storage is *borrowed*. If the mapping is removed, the last borrower frees it. |

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};

use ferry_abi::call::MapFlags;

use super::table::{Mapping, Table};
use crate::backend::Memory;
use crate::construct::Item;
use crate::error::Result;
use crate::observe::Direction;

/// Whoever has locked a table.
pub trait Keeper {
    fn table(&self) -> &Table;

    fn table_mut(&mut self) -> &mut Table;

    /// Runs `copy`, during which others may have the table. `bulk` is its direction, if it is large.
    fn let_go_during(&mut self, bulk: Option<Direction>, copy: &mut dyn FnMut() -> Result<()>) -> Result<()>;
}

impl Deref for dyn Keeper + '_ {
    type Target = Table;

    fn deref(&self) -> &Table {
        self.table()
    }
}

impl DerefMut for dyn Keeper + '_ {
    fn deref_mut(&mut self) -> &mut Table {
        self.table_mut()
    }
}

#[derive(Default)]
pub struct Traffic {
    /// By their starts on the host.
    in_transit: BTreeSet<u64>,
    /// By the address of the storage.
    loans: BTreeMap<u64, Loan>,
    /// How many `target` regions are between their mapping and their unmapping.
    pub(super) regions: usize,
}

#[derive(Default)]
struct Loan {
    borrowers: usize,
    is_unmapped: bool,
}

/// The mappings that one construct's copies use.
#[derive(Default)]
pub struct Claims {
    pub in_transit: Vec<u64>,
    pub borrowed: Vec<u64>,
}

impl Traffic {
    /// Whether a region is running, or may still be copying its results back.
    pub fn has_regions(&self) -> bool {
        self.regions > 0 || !self.in_transit.is_empty()
    }

    pub fn add(&mut self, claims: &Claims) {
        self.in_transit.extend(&claims.in_transit);
        claims.borrowed.iter().for_each(|storage| self.loans.entry(*storage).or_default().borrowers += 1);
    }

    pub fn remove(&mut self, claims: Claims, memory: &dyn Memory) -> Result<()> {
        claims.in_transit.iter().for_each(|start| _ = self.in_transit.remove(start));
        for storage in claims.borrowed {
            let loan = self.loans.get_mut(&storage).expect("the claims have been added");
            loan.borrowers -= 1;
            if loan.borrowers == 0 && self.loans.remove(&storage).is_some_and(|loan| loan.is_unmapped) {
                memory.free(storage)?;
            }
        }
        Ok(())
    }

    /// Frees the storage of a mapping that has been removed, as soon as no copy uses it.
    pub fn free(&mut self, storage: u64, memory: &dyn Memory) -> Result<()> {
        let Some(loan) = self.loans.get_mut(&storage) else { return memory.free(storage) };
        loan.is_unmapped = true;
        Ok(())
    }
}

impl Table {
    fn named_by<'a>(&'a self, item: &Item) -> impl Iterator<Item = &'a Mapping> + use<'a> {
        let holders = item.is_mapped().then(|| self.overlapping(&item.range));
        let looks_up = !item.is_mapped() && !item.has(MapFlags::FIRSTPRIVATE);
        holders.into_iter().flatten().chain(looks_up.then(|| self.matching(item.range.start)).flatten())
    }

    /// Whether one of the items must wait for another construct's copies.
    pub fn is_in_transit(&self, items: &[Item]) -> bool {
        let in_transit = &self.traffic.in_transit;
        let pointer_holder = |item: &Item| self.holding(item.base_pointer?);
        let mut mappings = items.iter().flat_map(|item| self.named_by(item).chain(pointer_holder(item)));
        !in_transit.is_empty() && mappings.any(|mapping| in_transit.contains(&mapping.host.start))
    }

    /// Whether an item partly overlaps a mapping that will go when some running regions end. Neighbouring chunks with a
    /// halo do, and can take turns.
    pub fn is_obstructed(&self, items: &[Item]) -> bool {
        let is_obstructed = |item: &Item| {
            self.overlapping(&item.range).any(|it| it.is_passing() && !it.contains(&item.range))
        };
        self.traffic.has_regions() && items.iter().filter(|item| item.is_mapped()).any(is_obstructed)
    }

    /// The bytes that mapping these items would allocate, roughly.
    pub fn absent_bytes(&self, items: &[Item]) -> u64 {
        let absent = items.iter().filter(|item| item.is_mapped() && self.named_by(item).next().is_none());
        absent.map(Item::bytes).fold(0, u64::saturating_add)
    }

    /// Whether a region with these items would copy nothing, and would leave the table as it finds it.
    pub fn has_all(&self, items: &[Item]) -> bool {
        items.iter().all(|item| {
            let mapping = self.named_by(item).next();
            let holds_it = |it: &Mapping| it.is_lasting() && it.gaps.is_empty() && it.contains(&item.range);
            let needs_attaching = item.base_pointer.is_some_and(|pointer| {
                let value = mapping.map(|it| it.translate(item.base));
                self.holding(pointer).is_some_and(|holder| holder.attached.get(&pointer).copied() != value)
            });
            !needs_attaching
                && (!item.is_mapped() || (mapping.is_some_and(holds_it) && !item.has(MapFlags::ALWAYS)))
        })
    }

    /// The mappings that unmapping these items would leave to running regions alone, or would remove.
    pub fn ended_by<'a>(&'a self, items: &'a [Item]) -> impl Iterator<Item = &'a Mapping> {
        items.iter().filter(|item| item.is_counted()).flat_map(|item| {
            self.named_by(item).filter(|it| match it.lasting.references {
                super::References::Counted(count) => count <= 1 || item.has(MapFlags::DELETE),
                super::References::Infinite => false,
            })
        })
    }
}
