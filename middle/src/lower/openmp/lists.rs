//! Lists that grow on the host's heap, for the map items and dependences whose number is known only at run time.

use std::mem::offset_of;

use ferry_abi::call::{self, MapFlags};

use super::DirectiveLowerer;
use super::mapping::Maps;
use crate::ir::*;

/// The variables that hold a list's address and its number of entries.
#[derive(Clone, Copy)]
pub(super) struct List {
    pub entries: VariableId,
    pub count: VariableId,
}

impl List {
    pub fn new(builder: &mut Builder<Construct>) -> Self {
        let [entries, count] = [Scalar::Pointer, Scalar::I64].map(|ty| builder.spill(Operand::zero(ty)));
        Self { entries, count }
    }

    /// Gives the address of a new last entry. The room doubles whenever the count is a power of two.
    pub fn grow(self, builder: &mut Builder<Construct>, entry_bytes: u64) -> Operand {
        let index = builder.read(self.count);
        let count = builder.binary(BinaryOp::Add, &index, Operand::i64(1));
        let common_bits = builder.binary(BinaryOp::And, &index, &count);
        let is_full = builder.is_zero(common_bits);
        builder.when(is_full, |builder| {
            let bytes = builder.binary(BinaryOp::Multiply, &count, Operand::size(2 * entry_bytes));
            let arguments = vec![builder.read(self.entries), bytes];
            let entries = builder.call_for(Scalar::Pointer, "realloc", arguments);
            builder.store(self.entries, entries);
        });
        builder.store(self.count, count);
        let entries = builder.read(self.entries);
        builder.offset(entries, index, entry_bytes)
    }

    pub fn free(self, builder: &mut Builder<Construct>) {
        let entries = builder.read(self.entries);
        builder.call("free", vec![entries]);
    }
}

impl DirectiveLowerer<'_, '_> {
    pub(super) fn item_list(&mut self, maps: &mut Maps) -> List {
        *maps.list.get_or_insert_with(|| List::new(&mut self.c.builder))
    }

    pub(super) fn push_item(&mut self, list: List, item: MapItem) {
        let name = self.c.string(format!("{}\0", item.name).as_bytes());
        let builder = &mut self.c.builder;
        let slot = list.grow(builder, size_of::<call::MapItem>() as u64);
        for (offset, value) in item.fields().into_iter().chain([(offset_of!(call::MapItem, name), name)]) {
            let field = builder.field(&slot, offset as u64);
            builder.store(field, value);
        }
    }

    /// The item that stands for a finished list.
    pub(super) fn list_item(&mut self, list: List) -> MapItem {
        let ([begin, bytes], null) =
            ([list.entries, list.count].map(|it| self.c.builder.read(it)), Operand::zero(Scalar::Pointer));
        MapItem {
            base: null.clone(),
            begin,
            bytes,
            base_pointer: null,
            flags: MapFlags::LIST,
            name: "mapper".into(),
        }
    }

    pub(super) fn free_list(&mut self, list: Option<List>) {
        list.into_iter().for_each(|list| list.free(&mut self.c.builder));
    }
}
