//! Map items with the `iterator` modifier (OpenMP 5.2, 3.2.6). Their number is known only at run time, so they go into
//! the list that mappers use.
//!
//! The items of `a[i][0:m]` lie behind different pointers, and each is mapped by itself. Those of `a[i]` are parts of
//! one array, so a further item spans them, and they keep their distances.

use ferry_abi::call::MapFlags;
use ferry_frontend::ast::ItemIterator;

use super::DirectiveLowerer;
use super::mapping::Maps;
use crate::expand::iterations::{count_trips, unsigned_min};
use crate::ir::*;
use crate::resolve::{Kind, Mapping};

impl DirectiveLowerer<'_, '_> {
    pub(super) fn map_iterated(&mut self, mapping: Mapping, maps: &mut Maps) {
        let (item, list) = (mapping.item(), self.item_list(maps));
        let allocates = !matches!(self.directive.constituents[0].kind, Kind::ExitData | Kind::Update);
        // Other constructs may count references to the elements of `target enter data` one by one.
        let may_join =
            matches!(self.directive.constituents[0].kind, Kind::Target | Kind::TargetData | Kind::Update);
        let is_spanned = allocates && mapping.followed_pointer().is_none_or(|pointer| !item.varies(pointer));
        let [low, high] = [-1, 0].map(|first| self.c.builder.spill(Operand::i64(first)));
        self.for_each_value(&item.iterators, &mut |this| {
            let mut own = Maps { list: Some(list), ..Maps::default() };
            this.map_once(mapping, &mut own);
            for mut mapped in own.groups.into_values().flatten() {
                if is_spanned {
                    widen(&mut this.c.builder, [low, high], &mapped);
                }
                mapped.flags.set(MapFlags::MAY_JOIN, may_join && !mapped.flags.contains(MapFlags::AS_HOLDER));
                this.push_item(list, mapped);
            }
        });
        if !is_spanned {
            return;
        }
        let mut holder = self.holder_at(mapping, [Operand::zero(Scalar::Pointer), Operand::i64(0)]);
        let builder = &mut self.c.builder;
        let (low, high) = (builder.read(low), builder.read(high));
        let (is_empty, bytes) = (builder.is_zero(&high), builder.binary(BinaryOp::Subtract, &high, &low));
        let begin = builder.cast(Cast::Reinterpret, low, Scalar::Pointer);
        holder.begin = builder.select(is_empty.clone(), &holder.base, begin);
        holder.bytes = builder.select(is_empty, Operand::i64(0), bytes);
        holder.base_pointer = Operand::zero(Scalar::Pointer);
        holder
            .flags
            .set(MapFlags::SPANS_SECTIONS, matches!(mapping, Mapping::Item(..)) && !item.sections.is_empty());
        maps.groups.entry(mapping.route()).or_default().push(holder);
    }

    pub(super) fn for_each_value(&mut self, iterators: &[ItemIterator], body: &mut dyn FnMut(&mut Self)) {
        let [ItemIterator { variable, range }, inner @ ..] = iterators else { return body(self) };
        let [begin, end, step] = range.each_ref().map(|it| self.c.scalar(it));
        let ty = self.c.expect_scalar(&self.c.unit.variables[*variable].ty);
        let variable = self.c.declare(*variable);
        let builder = &mut self.c.builder;
        let falls = builder.compare(Predicate::Less, &step, Operand::i64(0));
        let negated = builder.binary(BinaryOp::Subtract, Operand::i64(0), &step);
        let [low, high, stride] = [[&end, &begin], [&begin, &end], [&negated, &step]]
            .map(|[down, up]| builder.select(falls.clone(), down, up));
        let count = count_trips(builder, Predicate::Less, [low, high], stride);
        self.for_each_index(count, |this, index| {
            let builder = &mut this.c.builder;
            let distance = builder.binary(BinaryOp::Multiply, index, step);
            let value = builder.binary(BinaryOp::Add, begin, distance);
            let value = builder.resize(value, ty, true);
            builder.store(variable, value);
            this.for_each_value(inner, body);
        });
    }
}

/// Makes the addresses from `low` to `high` take in an item.
fn widen(builder: &mut Builder<Construct>, [low, high]: [VariableId; 2], item: &MapItem) {
    let begin = builder.cast(Cast::Reinterpret, &item.begin, Scalar::I64);
    let end = builder.binary(BinaryOp::Add, &begin, &item.bytes);
    let (lowest, highest) = (builder.read(low), builder.read(high));
    let lowest = unsigned_min(builder, lowest, begin);
    builder.store(low, lowest);
    let ends_later = builder.compare(Predicate::Less, &highest, &end);
    let highest = builder.select(ends_later, end, highest);
    builder.store(high, highest);
}
