//! Mappers (OpenMP 5.2, 5.8.8): those that the program declares, and the predefined one of a structure whose members have
//! such.
//!
//! How many items a mapper adds depends on the data, so they go into a list on the heap. A mapper's code is emitted in place.
//! Where it would come to itself again, it hands the elements to a [`walk`], over which its first use then loops.

use std::sync::Arc;

use ferry_abi::call::MapFlags;
use ferry_abi::walk;
use ferry_frontend::ast::{self, ExpressionKind, TypeKind};

use super::DirectiveLowerer;
use super::lists::List;
use super::mapping::Maps;
use crate::expand::emit::Emit;
use crate::ir::*;
use crate::resolve::{TO_FROM, mapper_mappings};

/// A mapper whose code is being emitted.
pub(super) struct OpenMapper {
    mapper: Arc<ast::Mapper>,
    flags: MapFlags,
    /// The variable that holds its walk, once it proves to need one.
    walk: Option<VariableId>,
}

impl<'a> DirectiveLowerer<'_, 'a> {
    pub(super) fn default_mapper(&self, ty: &ast::Type) -> Option<Arc<ast::Mapper>> {
        let is_for = |it: &&Arc<ast::Mapper>| {
            self.c.unit.variables[it.variable].ty.kind == ty.innermost_element().kind
        };
        self.directive.clauses.default_mappers.iter().find(is_for).cloned()
    }

    /// An item of a mapper also gets a default mapper that was declared after it, so two types can lead to each other.
    pub(super) fn mapper_of(&self, item: &ast::Locator) -> Option<Arc<ast::Mapper>> {
        match self.open_mappers.last() {
            Some(open) if item.is_recursive => Some(open.mapper.clone()),
            Some(_) if item.mapper.is_none() && !matches!(item.base.kind, ExpressionKind::Variable(_)) => {
                self.default_mapper(item.element_type())
            }
            _ => item.mapper.clone(),
        }
    }

    /// The members of a structure that have default mappers, or members that do.
    fn deep_members(&self, ty: &ast::Type) -> Vec<&'a ast::Field> {
        let (types, TypeKind::Record(record)) = (&self.c.unit.types, &ty.innermost_element().kind) else {
            return Vec::new();
        };
        let layout = types.records[*record]
            .layout
            .iter()
            .filter(|_| !self.directive.clauses.default_mappers.is_empty());
        let fields = layout
            .flat_map(|it| &it.fields)
            .filter(|it| types.size_of(&it.ty).is_some_and(|bytes| bytes > 0));
        fields
            .filter(|it| self.default_mapper(&it.ty).is_some() || !self.deep_members(&it.ty).is_empty())
            .collect()
    }

    /// Whether an item with this mapper, or without one, is more than its bytes.
    pub(super) fn is_deep(&self, mapper: Option<&Arc<ast::Mapper>>, ty: &ast::Type) -> bool {
        mapper.is_some() || !self.deep_members(ty).is_empty()
    }

    /// Adds to the list what is mapped for each element of `item`. `item` itself then only allocates the elements.
    pub(super) fn apply_mapper(
        &mut self,
        mapper: Option<Arc<ast::Mapper>>,
        ty: &ast::Type,
        item: &mut MapItem,
        maps: &mut Maps,
    ) {
        if !self.is_deep(mapper.as_ref(), ty) || self.c.unit.types.size_of(ty.innermost_element()) == Some(0)
        {
            return;
        }
        if item.flags.contains(MapFlags::BY_MAPPER) {
            // A null pointer ends a list or a branch.
            let is_null = self.c.builder.is_zero(&item.base);
            item.bytes = self.c.builder.select(is_null, Operand::i64(0), &item.bytes);
        }
        let list = self.item_list(maps);
        let flags = (item.flags - MapFlags::IMPLICIT) | MapFlags::BY_MAPPER;
        self.list_elements(mapper, ty.innermost_element(), &MapItem { flags, ..item.clone() }, list);
        item.flags.remove(TO_FROM);
        item.flags.insert(MapFlags::AS_HOLDER);
    }

    fn list_elements(&mut self, mapper: Option<Arc<ast::Mapper>>, ty: &ast::Type, all: &MapItem, list: List) {
        let size = self.c.unit.types.size_of(ty).expect("a mapped structure is complete");
        let count = self.c.builder.binary(BinaryOp::SignedDivide, &all.bytes, Operand::size(size));
        let Some(mapper) = mapper else {
            return self.for_each_index(count, |this, index| {
                let element = this.c.builder.offset(&all.begin, index, size);
                this.list_members(ty, element, all, list);
            });
        };
        let add = |builder: &mut Builder<Construct>, walk| {
            let arguments = vec![builder.read(walk), all.begin.clone(), count.clone(), Operand::size(size)];
            builder.call(walk::ADD, arguments);
        };
        let is_same = |it: &&mut OpenMapper| Arc::ptr_eq(&it.mapper, &mapper) && it.flags == all.flags;
        if let Some(open) = self.open_mappers.iter_mut().find(is_same) {
            let builder = &mut self.c.builder;
            let walk = *open.walk.get_or_insert_with(|| builder.variable(Variable::of(Scalar::Pointer)));
            return add(builder, walk);
        }

        let element = self.c.builder.variable(Variable::of(Scalar::Pointer));
        self.open_mappers.push(OpenMapper { mapper: mapper.clone(), flags: all.flags, walk: None });
        let body = self.graph(|this| this.list_element(&mapper, element, all.flags, list));
        let builder = &mut self.c.builder;
        let visit = |builder: &mut Builder<Construct>, address: Operand| {
            builder.store(element, address);
            builder.append(body);
        };
        let Some(walk) = self.open_mappers.pop().and_then(|it| it.walk) else {
            return builder.count_up(count.clone(), |builder, index| {
                let address = builder.offset(&all.begin, index, size);
                visit(builder, address);
            });
        };
        let begun = builder.call_for(Scalar::Pointer, walk::BEGIN, Vec::new());
        builder.store(walk, &begun);
        add(builder, walk);
        builder.repeat(|builder, after| {
            let address = builder.call_for(Scalar::Pointer, walk::NEXT, vec![begun]);
            let is_element = builder.is_nonzero(&address);
            builder.continue_if(is_element, after);
            visit(builder, address);
        });
    }

    /// `element` holds the structure's address.
    fn list_element(&mut self, mapper: &ast::Mapper, element: VariableId, outer: MapFlags, list: List) {
        // The same mapper may be open already, with other flags.
        let hidden = self.c.bindings.get(&mapper.variable).copied();
        let address = self.c.builder.read(element);
        self.with_variables_at([(mapper.variable, address)], |this| {
            let mut maps = Maps { list: Some(list), ..Maps::default() };
            for mapping in mapper_mappings(this.c.unit, mapper, outer) {
                this.map(mapping, &mut maps);
            }
            maps.groups.into_values().flatten().for_each(|item| this.push_item(list, item));
        });
        self.c.bindings.extend(hidden.map(|it| (mapper.variable, it)));
    }

    /// The predefined mapper (5.8.2): each member is mapped by its own, so the bytes between the deep ones move as they are.
    fn list_members(&mut self, ty: &ast::Type, element: Operand, all: &MapItem, list: List) {
        let types = &self.c.unit.types;
        if matches!(ty.kind, TypeKind::Record(record) if types.records[record].is_union) {
            return self.c.refuse("mapping a union that has a member with a default mapper");
        }
        let part = |this: &mut Self, start: u64, end: u64| MapItem {
            base: element.clone(),
            begin: this.c.builder.field(&element, start),
            bytes: Operand::size(end - start),
            base_pointer: Operand::zero(Scalar::Pointer),
            ..all.clone()
        };
        let mut reached = 0;
        for member in self.deep_members(ty).into_iter().map(Some).chain([None]) {
            let start = member.map_or(types.size_of(ty).unwrap_or(0), |it| it.offset);
            if reached < start {
                let between = part(self, reached, start);
                self.push_item(list, between);
            }
            let Some(ast::Field { ty, .. }) = member else { break };
            reached = start + types.size_of(ty).unwrap_or(0);
            let member = part(self, start, reached);
            self.list_elements(self.default_mapper(ty), ty.innermost_element(), &member, list);
        }
    }
}
