//! Structures, unions and enumerations (C11 6.7.2.1 to 6.7.2.3), laid out as GCC does on x86-64.

use ferry_diagnostics::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::declarator::MAX_OBJECT_SIZE;
use super::scope::{Symbol, Tag};
use super::specifier::{Attributes, Specified};
use super::types::integer_of_size;
use super::{Checked, Reported, Sema};
use crate::ast::*;
use crate::suggest::with_suggestion;
use crate::syntax::{self, Flag, Identifier, Specifier, SpecifierKind};

/// A member whose offset is not known yet.
struct Member {
    name: Option<Name>,
    span: Span,
    ty: Type,
    width: Option<u8>,
    type_align: u64,
    attributes: Attributes,
}

impl Sema<'_> {
    /// `trailing` holds the attributes after the closing brace.
    pub(super) fn record(
        &mut self,
        record: &syntax::Record,
        trailing: &[Specifier],
        span: Span,
    ) -> Checked<Type> {
        let id = self.record_named(record, record.members.is_some())?;
        if let Some(members) = &record.members
            && self.define_record(id, record, members, trailing, span).is_err()
        {
            if let Some(tag) = &record.tag {
                self.scope().tags.insert(tag.name.clone(), (Tag::Invalid, tag.span));
            }
            return Err(Reported);
        }
        Ok(TypeKind::Record(id).into())
    }

    /// A declaration, unlike a mere use, ignores the tags of outer scopes.
    pub(super) fn record_named(&mut self, record: &syntax::Record, declares: bool) -> Checked<RecordId> {
        let keyword = if record.is_union { "union" } else { "struct" };
        if let Some(tag) = &record.tag
            && let Some((Tag::Record(id), _)) = self.find_tag(tag, keyword, declares)?
        {
            return Ok(id);
        }
        let name = record.tag.as_ref().map(|tag| tag.name.clone());
        let id = self.unit.types.records.push(Record {
            tag: name,
            is_union: record.is_union,
            is_vector: false,
            layout: None,
        });
        if let Some(tag) = &record.tag {
            self.scope().tags.insert(tag.name.clone(), (Tag::Record(id), tag.span));
        }
        Ok(id)
    }

    fn find_tag(&mut self, tag: &Identifier, keyword: &str, declares: bool) -> Checked<Option<(Tag, Span)>> {
        let found =
            if declares { self.scope().tags.get(&tag.name).copied() } else { self.lookup_tag(&tag.name) };
        match found {
            Some((Tag::Invalid, _)) => Err(Reported),
            Some((other, span)) if self.keyword_of(other) != keyword => {
                let message = format!(
                    "`{0}` is the tag of `{1} {0}`, not of a `{keyword}`",
                    tag.name,
                    self.keyword_of(other)
                );
                self.report(
                    Diagnostic::error("conflicting-types", tag.span, message)
                        .with_label(span, "declared here"),
                )
            }
            found => Ok(found),
        }
    }

    fn define_record(
        &mut self,
        id: RecordId,
        record: &syntax::Record,
        members: &[syntax::Member],
        trailing: &[Specifier],
        span: Span,
    ) -> Checked<()> {
        let members: Vec<_> = self.each(members, Self::members)?.into_iter().flatten().collect();
        if let (Some(tag), Some(_)) = (&record.tag, &self.unit.types.records[id].layout) {
            let previous = self.lookup_tag(&tag.name).map(|(_, span)| span);
            return self.redefinition(tag, previous);
        }
        self.check_members(&members, record.is_union)?;
        let attributes = self.attributes(Attributes::default(), &record.attributes)?;
        let attributes = self.attributes(attributes, trailing)?;
        if attributes.has(Flag::TransparentUnion) {
            self.transparent_unions.insert(id);
        }
        let Some(layout) = lay_out(&self.unit, members, record, &attributes) else {
            return self.error("too-large", span, "this type is too large");
        };
        if layout.fields.iter().any(|field| self.has_const_part(&field.ty)) {
            self.partly_const.insert(id);
        }
        self.unit.types.records[id].layout = Some(layout);
        Ok(())
    }

    fn members(&mut self, member: &syntax::Member) -> Checked<Vec<Member>> {
        let (specifiers, fields) = match member {
            syntax::Member::StaticAssert(assertion) => {
                return self.static_assert(assertion).map(|()| Vec::new());
            }
            syntax::Member::Fields(specifiers, fields) => (specifiers, fields),
        };
        let specified = self.type_specifiers(specifiers)?;
        if !fields.is_empty() {
            return self.each(fields, |sema, field| sema.member(&specified, field, specifiers[0].span));
        }
        let is_anonymous =
            |it: &Specifier| matches!(&it.kind, SpecifierKind::Record(record) if record.tag.is_none());
        if !specifiers.iter().any(is_anonymous) {
            self.warn("declares-nothing", specifiers[0].span, "this declares no member");
            return Ok(Vec::new());
        }
        let Specified { ty, attributes, .. } = specified;
        let type_align = self.unit.types.align_of(&ty);
        Ok(vec![Member { name: None, span: specifiers[0].span, ty, width: None, type_align, attributes }])
    }

    fn member(&mut self, specified: &Specified, field: &syntax::Field, start: Span) -> Checked<Member> {
        let attributes = self.attributes(specified.attributes.clone(), &field.attributes)?;
        let ty = self.attributed_type(specified, &attributes, &field.declarator)?;
        let name = field.declarator.name.as_ref();
        let span = name.map_or(start, |name| name.span);
        if ty.is_variably_modified() {
            return self.refuse(span, "a variable-length array in a member's type");
        }
        if !ty.is_array() {
            self.require_complete(&ty, span, "this member")?;
        }
        let width =
            field.width.as_ref().map(|width| self.bit_width(width, &ty, name.is_some())).transpose()?;
        let type_align =
            specified.inherited_align(&field.declarator).unwrap_or(self.unit.types.align_of(&ty));
        Ok(Member { name: name.map(|name| name.name.clone()), span, ty, width, type_align, attributes })
    }

    fn bit_width(&mut self, width: &syntax::Expression, ty: &Type, is_named: bool) -> Checked<u8> {
        let most = match ty.as_integer() {
            Some(Integer::Bool) => 1,
            Some(integer) => 8 * integer.size(),
            None => {
                let message = format!("a bit-field must be an integer, not {}", self.quote(ty));
                return self.error("invalid-bit-field", width.span, message);
            }
        };
        let (value, least) =
            (self.integer_constant(width, "the width of a bit-field")?, i128::from(is_named));
        if !(least..=i128::from(most)).contains(&value) {
            let message = format!("the width of this bit-field must be from {least} to {most}, not {value}");
            return self.error("invalid-bit-field", width.span, message);
        }
        Ok(value as u8)
    }

    fn check_members(&mut self, members: &[Member], is_union: bool) -> Checked<()> {
        let mut seen = FxHashMap::default();
        for (index, member) in members.iter().enumerate() {
            if !self.is_complete(&member.ty) && (is_union || index + 1 < members.len()) {
                let message = "only the last member of a structure can be an array without a length";
                return self.error("incomplete-type", member.span, message);
            }
            let names = member.name.clone().map_or_else(|| self.member_names(&member.ty), |name| vec![name]);
            for name in names {
                if let Some(previous) = seen.insert(name.clone(), member.span) {
                    return self.redefinition(&Identifier { name, span: member.span }, Some(previous));
                }
            }
        }
        Ok(())
    }

    /// The names of a record's members, including those inside its anonymous members.
    fn member_names(&self, ty: &Type) -> Vec<Name> {
        let names = |field: &Field| {
            field.name.clone().map_or_else(|| self.member_names(&field.ty), |name| vec![name])
        };
        self.fields_of(ty).iter().flat_map(names).collect()
    }

    /// The index of each member on the way to `name`, through anonymous ones.
    pub(super) fn member_path(&mut self, ty: &Type, name: &Identifier) -> Checked<Vec<usize>> {
        if !matches!(ty.kind, TypeKind::Record(_)) {
            let message = format!(
                "{} is not a structure or union, so it has no member `{}`",
                self.quote(ty),
                name.name
            );
            return self.error("no-such-member", name.span, message);
        }
        self.require_complete(ty, name.span, format_args!("the object of the member `{}`", name.name))?;
        if let Some(path) = self.find_member(ty, &name.name) {
            return Ok(path);
        }
        let message = format!("{} has no member `{}`", self.quote(&ty.unqualified()), name.name);
        let error = Diagnostic::error("no-such-member", name.span, message);
        self.report(with_suggestion(error, &name.name, self.member_names(ty).iter().map(|name| &**name)))
    }

    fn find_member(&self, ty: &Type, name: &Name) -> Option<Vec<usize>> {
        self.fields_of(ty).iter().enumerate().find_map(|(index, field)| match &field.name {
            Some(own) => (own == name).then(|| vec![index]),
            None => Some([vec![index], self.find_member(&field.ty, name)?].concat()),
        })
    }

    /// The member, with its offset in `ty` and the qualifiers of all that holds it.
    pub(super) fn member_named(&mut self, ty: &Type, name: &Identifier) -> Checked<Field> {
        let whole = Field { name: None, ty: ty.clone(), offset: 0, bits: None };
        Ok(self.member_path(ty, name)?.into_iter().fold(whole, |outer, index| {
            let inner = self.fields_of(&outer.ty)[index].clone();
            Field {
                offset: outer.offset + inner.offset,
                ty: inner.ty.qualified(outer.ty.qualifiers),
                ..inner
            }
        }))
    }

    pub(super) fn enumeration(
        &mut self,
        enumeration: &syntax::Enum,
        trailing: &[Specifier],
        span: Span,
    ) -> Checked<Integer> {
        let tag = enumeration.tag.as_ref();
        let known = tag
            .map(|tag| self.find_tag(tag, "enum", enumeration.enumerators.is_some()))
            .transpose()?
            .flatten();
        let integer = match (&enumeration.enumerators, known, tag) {
            (None, Some((Tag::Enum(Some(integer)), _)), _) => return Ok(integer),
            (None, ..) => None,
            (Some(_), Some((Tag::Enum(Some(_)), previous)), Some(tag)) => {
                return self.redefinition(tag, Some(previous));
            }
            (Some(enumerators), ..) => {
                let attributes = self.attributes(Attributes::default(), &enumeration.attributes)?;
                let is_packed = self.attributes(attributes, trailing)?.has(Flag::Packed);
                Some(self.enumerators(enumerators, is_packed, span)?)
            }
        };
        if let Some(tag) = tag {
            self.scope().tags.insert(tag.name.clone(), (Tag::Enum(integer), tag.span));
        }
        // GNU C lets a tag be used before its enumerators.
        Ok(integer.unwrap_or(Integer::UnsignedInt))
    }

    fn enumerators(
        &mut self,
        enumerators: &[syntax::Enumerator],
        is_packed: bool,
        span: Span,
    ) -> Checked<Integer> {
        let mut values = Vec::new();
        for enumerator in enumerators {
            let next = values.last().map_or(0, |last: &i128| last.saturating_add(1));
            let given =
                enumerator.value.as_ref().map(|value| self.integer_constant(value, "an enumerator's value"));
            let value = given.and_then(Result::ok).unwrap_or(next);
            let candidates = [Integer::Int, Integer::UnsignedInt, Integer::Long];
            let integer = candidates.into_iter().find(|it| it.holds(value)).unwrap_or(Integer::UnsignedLong);
            _ = self.bind(&enumerator.name, Symbol::Enumerator(value, integer));
            values.push(value);
        }
        let is_signed = values.iter().any(|value| *value < 0);
        let sizes: &[u8] = if is_packed { &[1, 2, 4, 8] } else { &[4, 8] };
        let mut candidates = sizes.iter().map(|size| integer_of_size(*size, is_signed));
        let Some(integer) = candidates.find(|it| values.iter().all(|value| it.holds(*value))) else {
            return self.error("too-large", span, "no 64-bit type holds all of these enumerators");
        };
        // From here on, those that are too large for `int` have the enumeration's type.
        for (enumerator, value) in
            enumerators.iter().zip(values).filter(|(_, value)| !Integer::Int.holds(*value))
        {
            let symbol = (Symbol::Enumerator(value, integer), Some(enumerator.name.span));
            self.scope().symbols.insert(enumerator.name.name.clone(), symbol);
        }
        Ok(integer)
    }
}

/// The rules of the System V ABI, 3.1.2, with GCC's for packing. `None` if the result is too large.
fn lay_out(
    TranslationUnit { types, format, .. }: &TranslationUnit,
    members: Vec<Member>,
    record: &syntax::Record,
    own: &Attributes,
) -> Option<RecordLayout> {
    let capped = |align: u64| record.pack.map_or(align, |limit| align.min(limit));
    let in_bits = |bytes: u64| 8 * u128::from(bytes);
    let (mut end, mut align) = (0u128, own.align.unwrap_or(1));
    let (mut fields, mut passed_bit_fields) = (Vec::new(), Vec::new());
    for Member { name, ty, width, type_align, attributes, .. } in members {
        // For a bit-field, `#pragma pack` overrides the attribute.
        let is_packed = (own.has(Flag::Packed) || attributes.has(Flag::Packed))
            && (width.is_none() || record.pack.is_none());
        let member_align = capped(if is_packed { 1 } else { type_align }.max(attributes.align.unwrap_or(1)));
        let size = in_bits(types.size_of(&ty).unwrap_or(0));
        let mut start = if record.is_union { 0 } else { end };
        match width {
            None => start = start.next_multiple_of(in_bits(member_align)),
            Some(0) => {
                // The host code of a format 1 object was laid out without the attribute.
                let asked = attributes.align.filter(|_| *format > crate::Format::One);
                start = start.next_multiple_of(in_bits(type_align.max(asked.unwrap_or(1))));
            }
            Some(width) => {
                start =
                    attributes.align.map_or(start, |asked| start.next_multiple_of(in_bits(capped(asked))));
                let straddles = start % in_bits(type_align) + u128::from(width) > size;
                if straddles && !is_packed && record.pack.is_none() {
                    start = start.next_multiple_of(in_bits(type_align));
                }
            }
        }
        end = end.max(start + width.map_or(size, u128::from));
        let bits = width.map(|width| BitField { shift: (start % 8) as u8, width });
        let field = Field { name, ty, offset: (start / 8) as u64, bits };
        if let Some(width) = width {
            let whole = width.next_power_of_two().max(8);
            let is_loose = !own.has(Flag::Packed) && !attributes.has(Flag::Packed);
            let is_plain = record.is_union || (width == whole && start % u128::from(whole) == 0 && is_loose);
            let plain =
                || Field { ty: integer_of_size(whole / 8, false).into(), bits: None, ..field.clone() };
            passed_bit_fields.push(if is_plain { plain() } else { field.clone() });
        }
        // A bit-field without a name is only padding.
        if field.name.is_some() || width.is_none() {
            align = align.max(member_align);
            fields.push(field);
        }
    }
    let size = u64::try_from(end.next_multiple_of(in_bits(align)) / 8)
        .ok()
        .filter(|size| *size <= MAX_OBJECT_SIZE)?;
    Some(RecordLayout { fields, passed_bit_fields, size, align })
}
