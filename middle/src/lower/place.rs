//! Lvalues: where an object lies, and what is known about accesses to it.

use ferry_frontend::ast::{self, BitField, Expression, ExpressionKind, Type, TypeKind};

use super::Lowerer;
use super::expression::Value;
use super::types::{float_scalar, pointee};
use crate::expand::half;
use crate::ir::*;

#[derive(Clone)]
pub(super) struct Place {
    pub address: Operand,
    /// The alignment of the address. In a packed record it is less than the type's.
    pub align: u64,
    pub bits: Option<BitField>,
    pub is_volatile: bool,
    /// See [`Access::is_typed`].
    pub is_typed: bool,
}

impl Place {
    pub fn new(address: impl Into<Operand>, align: u64) -> Self {
        Self { address: address.into(), align, bits: None, is_volatile: false, is_typed: true }
    }

    fn qualified_as(self, ty: &Type) -> Self {
        Self { is_volatile: self.is_volatile || ty.innermost_element().qualifiers.is_volatile, ..self }
    }
}

/// What is left of an address's alignment after adding a multiple of `step`.
fn align_after(align: u64, step: u64) -> u64 {
    1 << (align | step).trailing_zeros()
}

impl Lowerer<'_> {
    pub(super) fn address(&mut self, lvalue: &Expression) -> Operand {
        self.place(lvalue).address
    }

    /// An expression that is no lvalue, as in `f().member`, gets a temporary.
    pub(super) fn place(&mut self, expression: &Expression) -> Place {
        let place = self.at(expression.span, |this| match &expression.kind {
            ExpressionKind::Variable(id) => this.variable_place(*id),
            ExpressionKind::Function(id) => Place::new(Operand::Function(this.function_name(*id)), 1),
            ExpressionKind::String(bytes) => {
                Place::new(this.string(bytes), this.unit.types.align_of(&expression.ty))
            }
            ExpressionKind::Dereference(pointer) => this.dereference(pointer),
            ExpressionKind::Member { object, offset, bits } => {
                let whole = this.place(object);
                let is_typed = whole.is_typed && !this.lies_in_union(&object.ty, *offset);
                Place { bits: *bits, is_typed, ..this.part(&whole, *offset) }
            }
            ExpressionKind::CompoundLiteral(id, initializer) => this.compound_literal(*id, initializer),
            _ => match this.value(expression) {
                Value::Aggregate(place) => place,
                value => this.copy_to_temporary(&expression.ty, value),
            },
        });
        place.qualified_as(&expression.ty)
    }

    pub(super) fn variable_place(&mut self, id: ast::VariableId) -> Place {
        let variable = &self.unit.variables[id];
        Place::new(self.symbol(id), variable.align).qualified_as(&variable.ty)
    }

    /// An element that is reached through its array shares what is known about the array: that it is
    /// misaligned, or in a union.
    fn dereference(&mut self, pointer: &Expression) -> Place {
        let types = &self.unit.types;
        let element = pointee(&pointer.ty);
        match &pointer.kind {
            ExpressionKind::AddressOf(object) => self.place(object),
            ExpressionKind::Offset { pointer: base, count, subtract } => {
                let first = self.dereference(base);
                let count = self.scalar(count);
                let address = self.advance(first.address, element, count, *subtract);
                Place { address, align: first.align.min(types.promised_align(element)), ..first }
            }
            _ => Place::new(self.scalar(pointer), types.promised_align(element)),
        }
    }

    /// Whether the member at `offset` belongs to a union, be that `ty` or an anonymous one inside it.
    fn lies_in_union(&self, ty: &Type, offset: u64) -> bool {
        let TypeKind::Record(id) = ty.kind else { return false };
        let record = &self.unit.types.records[id];
        let mut fields = record.layout.iter().flat_map(|layout| &layout.fields);
        record.is_union
            || fields.any(|field| {
                field.name.is_none()
                    && offset.checked_sub(field.offset).is_some_and(|inner| {
                        Some(inner) < self.unit.types.size_of(&field.ty)
                            && self.lies_in_union(&field.ty, inner)
                    })
            })
    }

    pub(super) fn part(&mut self, whole: &Place, offset: u64) -> Place {
        let address = self.builder.field(&whole.address, offset);
        Place { address, align: align_after(whole.align, offset), bits: None, ..*whole }
    }

    pub(super) fn temporary(&mut self, ty: &Type) -> Place {
        let types = &self.unit.types;
        let align = types.align_of(ty);
        let size = Size::Fixed(types.size_of(ty).unwrap_or(0));
        let variable = Variable { scalar: self.scalar_type(ty), ..Variable::bytes(size, align) };
        Place { is_typed: false, ..Place::new(self.builder.variable(variable), align) }
    }

    pub(super) fn copy_to_temporary(&mut self, ty: &Type, value: Value) -> Place {
        let temporary = self.temporary(ty);
        self.write(&temporary, ty, value);
        temporary
    }

    /// An ordinary read, even of an atomic type. An aggregate is left where it is.
    pub(super) fn read(&mut self, place: &Place, ty: &Type) -> Value {
        match (&ty.kind, self.scalar_type(ty), place.bits) {
            (_, Some(_), Some(bits)) => Value::Scalar(self.read_bit_field(place, bits, ty)),
            (_, Some(scalar), None) => Value::Scalar(self.load_scalar(place, scalar)),
            _ if ty.is_half() => {
                let bits = self.load_scalar(place, Scalar::I16);
                Value::Scalar(half::widen(&mut self.builder, bits))
            }
            (TypeKind::Complex(part), ..) => {
                let real = self.load_scalar(place, float_scalar(*part));
                let second = self.part(place, part.size());
                Value::Complex([real, self.load_scalar(&second, float_scalar(*part))])
            }
            (TypeKind::Void | TypeKind::Function(_), ..) => Value::Void,
            _ => Value::Aggregate(place.clone()),
        }
    }

    /// An ordinary write, even of an atomic type.
    pub(super) fn write(&mut self, place: &Place, ty: &Type, value: Value) {
        match (value, place.bits) {
            (Value::Void, _) => {}
            (Value::Scalar(value), Some(bits)) => self.write_bit_field(place, bits, &value),
            (Value::Scalar(value), None) if ty.is_half() => {
                let bits = half::narrow(&mut self.builder, value);
                self.store_scalar(place, bits);
            }
            (Value::Scalar(value), None) => self.store_scalar(place, value),
            (Value::Complex([real, imaginary]), _) => {
                let second = self.part(place, self.builder.type_of(&real).size());
                self.store_scalar(place, real);
                self.store_scalar(&second, imaginary);
            }
            (Value::Aggregate(from), _) => {
                let (bytes, align) = (self.size_value(ty), place.align.min(from.align));
                if place.is_volatile || from.is_volatile {
                    self.copy_volatile(place, &from, bytes, align.min(self.unit.types.align_of(ty)));
                } else {
                    self.builder.copy(&place.address, from.address, bytes, align);
                }
            }
        }
    }

    /// `Copy` may be merged or dropped, so a volatile record moves word by word.
    fn copy_volatile(&mut self, to: &Place, from: &Place, bytes: Operand, align: u64) {
        let word = Scalar::integer_of_size(align.min(8)).expect("an alignment is a power of two");
        let access = |place: &Place| Access { is_volatile: place.is_volatile, ..Access::plain(word) };
        let copied = self.builder.spill(Operand::size(0));
        self.builder.repeat(|builder, after| {
            let offset = builder.read(copied);
            let has_more = builder.compare(Predicate::UnsignedLess, &offset, bytes);
            builder.continue_if(has_more, after);
            let address = builder.offset(&from.address, &offset, 1);
            let value = builder.value(word, Operation::Load { address, access: access(from) });
            let address = builder.offset(&to.address, &offset, 1);
            builder.effect(Operation::Store { address, value, access: access(to) });
            let next = builder.binary(BinaryOp::Add, offset, Operand::size(word.size()));
            builder.store(copied, next);
        });
    }

    fn access(&self, place: &Place, ty: Scalar) -> Access {
        // A character may reach the bytes of any type (C11 6.5), and so may a `may_alias` type.
        let is_typed = place.is_typed && ty != Scalar::I8 && !self.unit.puns_types;
        Access {
            align: place.align.min(ty.size()),
            is_volatile: place.is_volatile,
            is_typed,
            is_implied: false,
        }
    }

    pub(super) fn load_scalar(&mut self, place: &Place, ty: Scalar) -> Operand {
        let access = self.access(place, ty);
        self.builder.value(ty, Operation::Load { address: place.address.clone(), access })
    }

    /// Loads bits only to store them back, so they need not have a value.
    pub(super) fn load_to_keep(&mut self, place: &Place, ty: Scalar) -> Operand {
        let access = Access { is_implied: true, ..self.access(place, ty) };
        self.builder.value(ty, Operation::Load { address: place.address.clone(), access })
    }

    pub(super) fn store_scalar(&mut self, place: &Place, value: Operand) {
        let access = self.access(place, self.builder.type_of(&value));
        self.builder.effect(Operation::Store { address: place.address.clone(), value, access });
    }
}
