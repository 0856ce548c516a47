//! Initializers (C11 6.7.9), flattened into stores.
//!
//! A braced list is read with a cursor: a stack with one level for the list's own object and one more for
//! each subobject that was entered by a designator or without braces.
//!
//! ```c
//! struct { int a[2]; int b; } s = { .a[1] = 5, 6 };
//! ```
//!
//! The designator pushes a level for `a`, and 5 is stored at offset 4. That level is then full and is popped, so 6 goes to
//! `b`, at offset 8. The result is "fill with zeros", and those two stores.

use std::collections::BTreeMap;

use ferry_diagnostics::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::conversion::{Destination, has_side_effects};
use super::declarator::MAX_OBJECT_SIZE;
use super::{Checked, Sema};
use crate::ast::*;
use crate::syntax::{self, BracedList, Designator};

/// How many elements a `[first ... last]` may cover with those inside it, since each gets a store of its own.
const MAX_RANGE: u64 = 1 << 20;

#[derive(Clone)]
struct Subobject {
    ty: Type,
    offset: u64,
    bits: Option<BitField>,
}

#[derive(Clone)]
struct Level {
    object: Subobject,
    /// The member or element that is next.
    index: u64,
}

#[derive(Default)]
struct Stores {
    /// The stores so far, ordered by their first bit and then by when they were made. Each has the bit at which it ends.
    by_position: BTreeMap<(u128, usize), (u128, InitialStore)>,
    count: usize,
    /// The member that each union holds so far.
    active_members: FxHashMap<(u64, RecordId), u64>,
    /// GNU C lets a static structure grow to hold the elements of its flexible array member.
    may_grow: Option<RecordId>,
    /// The lengths of the designated ranges around the current item.
    ranges: Vec<u64>,
}

impl Stores {
    /// The bits that an object covers.
    fn extent(object: &Subobject, types: &Types) -> (u128, u128) {
        let start = 8 * u128::from(object.offset) + object.bits.map_or(0, |bits| bits.shift.into());
        let size = 8 * u128::from(types.size_of(&object.ty).unwrap_or(0));
        (start, start + object.bits.map_or(size, |bits| bits.width.into()))
    }

    /// Forgets what was stored inside an object that is initialized anew (6.7.9p19).
    fn clear(&mut self, object: &Subobject, types: &Types) {
        let (start, end) = Self::extent(object, types);
        self.by_position.extract_if((start, 0)..(end, 0), |_, (last, _)| *last <= end).for_each(drop);
    }

    fn add(&mut self, object: &Subobject, value: Expression, types: &Types) {
        self.clear(object, types);
        let (start, end) = Self::extent(object, types);
        self.count += 1;
        self.by_position.insert(
            (start, self.count),
            (end, InitialStore { offset: object.offset, bits: object.bits, value }),
        );
    }
}

fn is_aggregate(ty: &Type) -> bool {
    matches!(ty.kind, TypeKind::Array(..) | TypeKind::Record(_))
}

/// Whether `value` is a string literal that can fill an array of type `ty`.
fn is_string_for(ty: &Type, value: &Expression) -> bool {
    let width = |array: &Type| match &array.kind {
        TypeKind::Array(element, _) => element.as_integer().map(Integer::size),
        _ => None,
    };
    matches!(value.kind, ExpressionKind::String(_)) && width(ty) == width(&value.ty)
}

impl Sema<'_> {
    /// Also returns `ty`, with its length if the initializer gave that.
    pub(super) fn initializer(
        &mut self,
        ty: &Type,
        initializer: &syntax::Initializer,
    ) -> Checked<(Type, Initializer)> {
        let value = match initializer {
            syntax::Initializer::List(list) => return self.braced_initializer(ty, list),
            syntax::Initializer::Expression(value) => self.expression(value)?,
        };
        self.require_initializable(ty, value.span)?;
        if ty.is_array() && !is_string_for(ty, &value) {
            return self.error(
                "invalid-initializer",
                value.span,
                "the initializer of an array must be a list in braces",
            );
        }
        let ty = match (&ty.kind, &value.ty.kind) {
            (TypeKind::Array(element, Length::Unknown), TypeKind::Array(_, length)) => {
                TypeKind::Array(element.clone(), *length).into()
            }
            _ => ty.clone(),
        };
        let value = self.initial_value(&ty, value)?;
        let zero_fill = self.unit.types.size_of(&value.ty) < self.unit.types.size_of(&ty);
        Ok((ty, Initializer { zero_fill, ..Initializer::of(value) }))
    }

    pub(super) fn braced_initializer(
        &mut self,
        ty: &Type,
        list: &BracedList,
    ) -> Checked<(Type, Initializer)> {
        self.require_initializable(ty, list.span)?;
        let mut stores = Stores::default();
        if let (TypeKind::Record(id), true) = (&ty.kind, self.in_static_initializer) {
            stores.may_grow = Some(*id);
        }
        let length =
            self.braced_list(Subobject { ty: ty.clone(), offset: 0, bits: None }, list, &mut stores)?;
        let ty = match &ty.kind {
            TypeKind::Array(element, Length::Unknown) => {
                TypeKind::Array(element.clone(), Length::Fixed(length)).into()
            }
            _ => ty.clone(),
        };
        let stores: Vec<_> = stores.by_position.into_values().map(|(_, store)| store).collect();
        let zero_fill = is_aggregate(&ty) || stores.is_empty();
        Ok((ty, Initializer { zero_fill, stores }))
    }

    fn require_initializable(&mut self, ty: &Type, span: Span) -> Checked<()> {
        if ty.has_variable_size() {
            let error = Diagnostic::error(
                "variable-length",
                span,
                "a variable-length array cannot have an initializer",
            );
            return self.report(error.with_help(
                "in C a `const` variable is not a constant: give the length by a macro or an enumerator",
            ));
        }
        if ty.is_array() { Ok(()) } else { self.require_complete(ty, span, "what this initializes") }
    }

    /// What is stored to give an object of type `ty` the whole of `value`.
    fn initial_value(&mut self, ty: &Type, value: Expression) -> Checked<Expression> {
        let (ExpressionKind::String(bytes), TypeKind::Array(element, _)) = (&value.kind, &ty.kind) else {
            let value = self.read(value)?;
            return self.assignable(value, ty, Destination::Initializer);
        };
        let unit = self.unit.types.size_of(element).unwrap_or(1);
        let room = self.unit.types.size_of(ty).unwrap_or(u64::MAX).min(bytes.len() as u64);
        if room + unit < bytes.len() as u64 {
            self.warn(
                "excess-initializer",
                value.span,
                format!("this string is too long for {}", self.quote(ty)),
            );
        }
        let ty = TypeKind::Array(element.clone(), Length::Fixed(room / unit)).into();
        Ok(Expression { kind: ExpressionKind::String(bytes[..room as usize].into()), ty, span: value.span })
    }

    /// Returns how many elements it has given to `object`, if that is an array.
    fn braced_list(&mut self, object: Subobject, list: &BracedList, stores: &mut Stores) -> Checked<u64> {
        stores.clear(&object, &self.unit.types);
        if let [(designators, syntax::Initializer::Expression(value))] = &list.items[..]
            && let ([], syntax::ExpressionKind::String(pieces)) = (&designators[..], &value.kind)
            && let Some(string) =
                Some(self.string(pieces, value.span)?).filter(|it| is_string_for(&object.ty, it))
        {
            let value = self.initial_value(&object.ty, string)?;
            let length =
                if let TypeKind::Array(_, Length::Fixed(length)) = value.ty.kind { length } else { 0 };
            stores.add(&object, value, &self.unit.types);
            return Ok(length);
        }
        let mut cursor = vec![Level { object, index: 0 }];
        let mut length = 0;
        for (designators, initializer) in &list.items {
            if !designators.is_empty() {
                cursor.truncate(1);
            }
            self.designate(&mut cursor, designators, initializer, false, stores)?;
            length = length.max(cursor[0].index + u64::from(cursor.len() > 1));
        }
        Ok(length)
    }

    /// Moves the cursor along `designators`, and initializes what it reaches.
    fn designate(
        &mut self,
        cursor: &mut Vec<Level>,
        designators: &[Designator],
        initializer: &syntax::Initializer,
        is_repeated: bool,
        stores: &mut Stores,
    ) -> Checked<()> {
        let [designator, rest @ ..] = designators else {
            return self.initialize_next(cursor, initializer, is_repeated, stores);
        };
        let ty = cursor[cursor.len() - 1].object.ty.clone();
        let (way, first, last) = match designator {
            Designator::Member(name) => {
                let mut path = self.member_path(&ty, name)?;
                let last = path.pop().unwrap_or(0) as u64;
                (path, last, last)
            }
            Designator::Index(first, last) => {
                let (first, last) = self.index_range(&ty, first, last.as_ref())?;
                (Vec::new(), first, last)
            }
        };
        for index in way {
            self.enter(cursor, index as u64, initializer.span(), stores)?;
        }
        let depth = cursor.len();
        stores.ranges.push(last - first + 1);
        if stores.ranges.iter().copied().fold(1, u64::saturating_mul) > MAX_RANGE {
            return self
                .refuse(initializer.span(), format!("a designated range of more than {MAX_RANGE} elements"));
        }
        for index in first..=last {
            cursor.truncate(depth);
            cursor[depth - 1].index = index;
            if !rest.is_empty() {
                self.enter(cursor, index, initializer.span(), stores)?;
            }
            self.designate(cursor, rest, initializer, is_repeated || first < last, stores)?;
        }
        stores.ranges.pop();
        Ok(())
    }

    fn index_range(
        &mut self,
        ty: &Type,
        first: &syntax::Expression,
        last: Option<&syntax::Expression>,
    ) -> Checked<(u64, u64)> {
        let span = first.span;
        let TypeKind::Array(element, length) = &ty.kind else {
            return self.error("invalid-initializer", span, format!("{} is not an array", self.quote(ty)));
        };
        let most = MAX_OBJECT_SIZE / self.unit.types.size_of(element).unwrap_or(1).max(1);
        let length = if let Length::Fixed(length) = length { *length } else { most };
        let first = self.integer_constant(first, "a designator")?;
        let last = last.map_or(Ok(first), |last| self.integer_constant(last, "a designator"))?;
        if first < 0 || last < first || last >= length.into() {
            return self.error(
                "invalid-initializer",
                span,
                format!("this designates no element of {}", self.quote(ty)),
            );
        }
        Ok((first as u64, last as u64))
    }

    /// Makes the subobject at `index` the cursor's innermost level.
    fn enter(&mut self, cursor: &mut Vec<Level>, index: u64, span: Span, stores: &mut Stores) -> Checked<()> {
        let depth = cursor.len();
        cursor[depth - 1].index = index;
        if let Some(object) = self.subobject(&cursor[depth - 1], span, stores)? {
            cursor.push(Level { object, index: 0 });
        }
        Ok(())
    }

    /// The subobject that a level of the cursor is at, or `None` past the end of its object.
    fn subobject(
        &mut self,
        Level { object, index }: &Level,
        span: Span,
        stores: &mut Stores,
    ) -> Checked<Option<Subobject>> {
        match &object.ty.kind {
            TypeKind::Array(_, Length::Fixed(length)) if index >= length => Ok(None),
            TypeKind::Array(element, _) => {
                let offset = object.offset + index * self.unit.types.size_of(element).unwrap_or(0);
                Ok(Some(Subobject { ty: Type::clone(element), offset, bits: None }))
            }
            TypeKind::Record(id) => {
                let Some(field) = self.fields_of(&object.ty).get(*index as usize).cloned() else {
                    return Ok(None);
                };
                if !self.is_complete(&field.ty) && stores.may_grow != Some(*id) {
                    let message =
                        "a flexible array member can be initialized only in a whole static variable";
                    return self.error("invalid-initializer", span, message);
                }
                if self.is_union(&object.ty)
                    && stores.active_members.insert((object.offset, *id), *index) != Some(*index)
                {
                    stores.clear(object, &self.unit.types);
                }
                Ok(Some(Subobject { ty: field.ty, offset: object.offset + field.offset, bits: field.bits }))
            }
            _ => Ok((*index == 0).then(|| object.clone())),
        }
    }

    fn advance(&self, cursor: &mut [Level]) {
        if let Some(level) = cursor.last_mut() {
            let is_union = self.is_union(&level.object.ty);
            level.index =
                if is_union { self.fields_of(&level.object.ty).len() as u64 } else { level.index + 1 };
        }
    }

    /// Leaves the levels that are full, and returns the subobject that is next.
    fn next_subobject(
        &mut self,
        cursor: &mut Vec<Level>,
        span: Span,
        stores: &mut Stores,
    ) -> Checked<Option<Subobject>> {
        loop {
            let next = self.subobject(&cursor[cursor.len() - 1], span, stores)?;
            if next.is_some() || cursor.len() == 1 {
                return Ok(next);
            }
            cursor.pop();
            self.advance(cursor);
        }
    }

    fn initialize_next(
        &mut self,
        cursor: &mut Vec<Level>,
        initializer: &syntax::Initializer,
        is_repeated: bool,
        stores: &mut Stores,
    ) -> Checked<()> {
        let span = initializer.span();
        let value = match initializer {
            syntax::Initializer::Expression(value) => Some(self.expression(value)?),
            syntax::Initializer::List(_) => None,
        };
        if is_repeated && value.as_ref().is_some_and(has_side_effects) {
            return self.refuse(span, "side effects in the value of a designated range");
        }
        while let Some(object) = self.next_subobject(cursor, span, stores)? {
            let fills = |value: &Expression| {
                is_string_for(&object.ty, value)
                    || self.have_like_lanes(&object.ty, &value.ty)
                    || (!object.ty.is_array() && object.ty.kind == value.ty.kind)
            };
            match (initializer, value.as_ref()) {
                (syntax::Initializer::List(list), _) => _ = self.braced_list(object, list, stores)?,
                (_, Some(value)) if !is_aggregate(&object.ty) || fills(value) => {
                    let value = self.initial_value(&object.ty, value.clone())?;
                    stores.add(&object, value, &self.unit.types);
                }
                // An empty aggregate has nothing to take the value, so it is used up, as in GCC.
                _ if self.unit.types.size_of(&object.ty) == Some(0) => {}
                _ => {
                    cursor.push(Level { object, index: 0 });
                    continue;
                }
            }
            self.advance(cursor);
            return Ok(());
        }
        self.warn(
            "excess-initializer",
            span,
            format!("{} has no room for this", self.quote(&cursor[0].object.ty)),
        );
        Ok(())
    }
}
