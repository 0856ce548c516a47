//! From what a directive maps to the runtime's items, with their addresses and sizes.

use ferry_abi::call::{MapFlags, SCATTERED};
use ferry_abi::check::{PROBE, Probe, Site};
use ferry_frontend::ast::{Length, Type, TypeKind};
use indexmap::IndexMap;

use super::DirectiveLowerer;
use super::lists::List;
use super::sections::{Axis, ItemBytes};
use crate::ir::*;
use crate::resolve::{Kind, Mapping, Route};

/// The items of one directive.
#[derive(Default)]
pub(super) struct Maps {
    /// The items, grouped by the object that they are parts of.
    pub groups: IndexMap<Route, Vec<MapItem>>,
    /// The items whose number is known only at run time.
    pub list: Option<List>,
}

impl DirectiveLowerer<'_, '_> {
    pub(super) fn explicit_maps(&mut self) -> Maps {
        let mut maps = Maps::default();
        for mapping in self.directive.mappings.iter() {
            self.map(mapping, &mut maps);
        }
        maps
    }

    pub(super) fn map(&mut self, mapping: Mapping, maps: &mut Maps) {
        if mapping.item().iterators.is_empty() {
            self.map_once(mapping, maps)
        } else {
            self.map_iterated(mapping, maps)
        }
    }

    pub(super) fn map_once(&mut self, mapping: Mapping, maps: &mut Maps) {
        if self.directive.constituents[0].kind == Kind::Update {
            return self.copy_runs(mapping, maps);
        }
        let extent = match mapping {
            Mapping::Item(item, _) => {
                let ItemBytes { begin, mut bytes, is_scattered, .. } = self.item_bytes(item);
                if let Some(is_scattered) = is_scattered {
                    bytes = self.c.builder.select(is_scattered, Operand::i64(SCATTERED), bytes);
                }
                [begin, bytes]
            }
            Mapping::BasePointer { pointer, .. } => {
                [self.c.address(pointer), Operand::size(Scalar::Pointer.size())]
            }
        };
        let mapped = self.item_at(mapping, extent, maps);
        maps.groups.entry(mapping.route()).or_default().push(mapped);
    }

    /// `target update` takes scattered sections too (OpenMP 5.2, 5.9). The runtime gets the first run of bytes and how it repeats,
    /// unless the elements have mappers.
    fn copy_runs(&mut self, mapping: Mapping, maps: &mut Maps) {
        let storage = self.item_bytes(mapping.item());
        if storage.is_scattered.is_none() {
            let moved = self.item_at(mapping, [storage.begin, storage.bytes], maps);
            return maps.groups.entry(mapping.route()).or_default().push(moved);
        }
        let list = self.item_list(maps);
        let (item, runs) = (mapping.item(), storage.runs(&mut self.c.builder));
        if self.is_deep(self.mapper_of(item).as_ref(), item.element_type()) {
            return self.for_each_start(runs.first, &runs.axes, &mut |this, begin| {
                let moved = this.item_at(mapping, [begin, runs.bytes.clone()], maps);
                this.push_item(list, moved);
            });
        }
        let first = self.item_at(mapping, [runs.first, runs.bytes], maps);
        self.push_item(list, first.clone());
        for Axis { length, stride } in runs.axes {
            let begin = self.c.builder.cast(Cast::Reinterpret, stride, Scalar::Pointer);
            self.push_item(list, MapItem { begin, bytes: length, flags: MapFlags::AXIS, ..first.clone() });
        }
    }

    /// An item that only makes room for some of a mapping's bytes.
    pub(super) fn holder_at(&mut self, mapping: Mapping, [begin, bytes]: [Operand; 2]) -> MapItem {
        let item = mapping.item();
        let (base, base_pointer) = match mapping.followed_pointer() {
            None => (self.c.symbol(item.root).into(), Operand::zero(Scalar::Pointer)),
            Some(pointer) => {
                let cell = self.c.address(pointer);
                (self.c.builder.load(Scalar::Pointer, &cell), cell)
            }
        };
        let ty = mapping.followed_pointer().map_or(&self.c.unit.variables[item.root].ty, |it| &it.ty);
        self.tell_rows(&base, ty);
        MapItem { base, begin, bytes, base_pointer, flags: MapFlags::AS_HOLDER, name: item.text.clone() }
    }

    /// A report needs the rows' sizes to give an element's indices. `ty` is that of the array at `base`, or of a pointer to it.
    pub(super) fn tell_rows(&mut self, base: &Operand, ty: &Type) {
        let (TypeKind::Array(first, _) | TypeKind::Pointer(first)) = &ty.kind else { return };
        if !self.c.is_checked || self.c.unit.types.size_of(first).is_some() {
            return;
        }
        let (mut row, mut index): (&Type, _) = (first, 0);
        while let TypeKind::Array(element, Length::Fixed(_) | Length::Variable(_)) = &row.kind {
            let tag = Operand::Constant(Constant::new(Scalar::I32, Probe::Row.tag(Site(0)).into()));
            let (bytes, number) =
                (self.c.size_value(row), Operand::Constant(Constant::new(Scalar::Pointer, index)));
            self.c.builder.call(PROBE, vec![tag, base.clone(), bytes, number]);
            (row, index) = (element, index + 1);
        }
    }

    /// The runtime's item for some of a mapping's bytes. Its mapper's items go to `maps`.
    fn item_at(&mut self, mapping: Mapping, extent: [Operand; 2], maps: &mut Maps) -> MapItem {
        let (item, mut mapped) = (mapping.item(), self.holder_at(mapping, extent));
        if let Mapping::Item(_, flags) = mapping {
            mapped.flags = flags;
            self.apply_mapper(self.mapper_of(item), item.element_type(), &mut mapped, maps);
        }
        mapped
    }

    /// The items of a group, led by one that spans them all, so that the parts keep their distances.
    pub(super) fn spanned(&mut self, route: &Route, mut items: Vec<MapItem>) -> Vec<MapItem> {
        if items.len() > 1 {
            let builder = &mut self.c.builder;
            let mut range =
                |item: &MapItem| (item.begin.clone(), builder.offset(&item.begin, &item.bytes, 1));
            let ranges: Vec<(Operand, Operand)> = items.iter().map(&mut range).collect();
            let (begin, end) =
                ranges[1..].iter().fold(ranges[0].clone(), |(begin, end), (other_begin, other_end)| {
                    let starts_sooner = builder.compare(Predicate::UnsignedLess, other_begin, &begin);
                    let ends_later = builder.compare(Predicate::UnsignedLess, &end, other_end);
                    (
                        builder.select(starts_sooner, other_begin, begin),
                        builder.select(ends_later, other_end, end),
                    )
                });
            let [low, high] =
                [&begin, &end].map(|address| builder.cast(Cast::Reinterpret, address, Scalar::I64));
            let bytes = builder.binary(BinaryOp::Subtract, high, low);
            let name = self.c.unit.variables[route.root].name.clone();
            let (mut flags, base_pointer) = (MapFlags::AS_HOLDER, Operand::zero(Scalar::Pointer));
            flags.set(MapFlags::SPANS_SECTIONS, self.directive.mappings.are_sections_of_one_array(route));
            items.insert(0, MapItem { base: items[0].base.clone(), begin, bytes, base_pointer, flags, name });
        }
        items
    }
}
