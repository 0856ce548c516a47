//! The relations between types (C11 6.2.7 and 6.3.1).

use std::sync::Arc;

use ferry_diagnostics::Span;

use super::{Checked, Sema};
use crate::ast::*;

/// The composite type of two types (C11 6.2.7p3), or `None` if they are not compatible.
pub fn composite(a: &Type, b: &Type) -> Option<Type> {
    let spelt = |ty: &Type| Qualifiers { lowered_align: None, ..ty.qualifiers };
    if spelt(a) != spelt(b) {
        return None;
    }
    let kind = match (&a.kind, &b.kind) {
        (TypeKind::Pointer(a), TypeKind::Pointer(b)) => TypeKind::Pointer(Arc::new(composite(a, b)?)),
        (TypeKind::Array(a, a_length), TypeKind::Array(b, b_length)) => {
            let length = match (*a_length, *b_length) {
                (Length::Fixed(a), Length::Fixed(b)) if a != b => return None,
                (Length::Unknown, other) | (Length::Variable(_), other @ Length::Fixed(_)) | (other, _) => {
                    other
                }
            };
            TypeKind::Array(Arc::new(composite(a, b)?), length)
        }
        (TypeKind::Function(a), TypeKind::Function(b)) => {
            TypeKind::Function(Arc::new(composite_function(a, b)?))
        }
        (a, b) => (a == b).then(|| a.clone())?,
    };
    Some(Type { kind, qualifiers: a.qualifiers.union(b.qualifiers) })
}

fn composite_function(a: &FunctionType, b: &FunctionType) -> Option<FunctionType> {
    let is_variadic = a.is_variadic;
    let parameters = match (&a.parameters, &b.parameters) {
        _ if is_variadic != b.is_variadic => return None,
        (Some(a), Some(b)) if a.len() != b.len() => return None,
        (Some(a), Some(b)) => Some(a.iter().zip(b).map(|(a, b)| composite(a, b)).collect::<Option<_>>()?),
        (Some(known), None) | (None, Some(known)) => {
            Some(known.iter().all(|ty| promoted_argument(ty) == *ty).then(|| known.clone())?)
        }
        (None, None) => None,
    };
    Some(FunctionType { result: composite(&a.result, &b.result)?, parameters, is_variadic })
}

pub fn are_compatible(a: &Type, b: &Type) -> bool {
    composite(a, b).is_some()
}

/// The type without its qualifiers, or those of its elements if it is an array.
pub fn bare(ty: &Type) -> Type {
    match &ty.kind {
        TypeKind::Array(element, length) => bare(element).array_of(*length),
        _ => ty.unqualified(),
    }
}

/// The type of a parameter as its callers see it: the lengths of its arrays belong to the callee.
pub fn without_variable_lengths(ty: &Type) -> Type {
    let kind = match &ty.kind {
        _ if !ty.is_variably_modified() => return ty.clone(),
        TypeKind::Pointer(pointee) => TypeKind::Pointer(Arc::new(without_variable_lengths(pointee))),
        TypeKind::Array(element, length) => {
            let length = if let Length::Fixed(_) = length { *length } else { Length::Unknown };
            TypeKind::Array(Arc::new(without_variable_lengths(element)), length)
        }
        TypeKind::Function(function) => {
            let result = without_variable_lengths(&function.result);
            TypeKind::Function(Arc::new(FunctionType { result, ..FunctionType::clone(function) }))
        }
        other => other.clone(),
    };
    Type { kind, qualifiers: ty.qualifiers }
}

pub fn promoted(ty: &Type) -> Type {
    if ty.as_integer().is_some_and(|integer| integer.size() < 4) { Type::INT } else { ty.unqualified() }
}

/// The default argument promotions (C11 6.5.2.2p6).
pub fn promoted_argument(ty: &Type) -> Type {
    if ty.kind == TypeKind::Float(Float::Float) { Type::DOUBLE } else { promoted(ty) }
}

/// The usual arithmetic conversions, of types that are already promoted.
pub fn common(a: &Type, b: &Type) -> Type {
    if let (Some(a), Some(b)) = (a.as_integer(), b.as_integer()) {
        let (low, high) = if rank(a) <= rank(b) { (a, b) } else { (b, a) };
        let holds_both = low.is_signed() || high.size() > low.size();
        return if holds_both { high } else { unsigned(high) }.into();
    }
    let part = |ty: &Type| match ty.kind {
        TypeKind::Float(part) | TypeKind::Complex(part) => part,
        _ => Float::Float16,
    };
    let widest = part(a).max(part(b));
    if a.is_real() && b.is_real() { widest.into() } else { TypeKind::Complex(widest).into() }
}

fn rank(integer: Integer) -> (u64, bool) {
    (integer.size(), matches!(integer, Integer::LongLong | Integer::UnsignedLongLong))
}

pub fn unsigned(integer: Integer) -> Integer {
    match integer {
        Integer::Char | Integer::SignedChar => Integer::UnsignedChar,
        Integer::Short => Integer::UnsignedShort,
        Integer::Int => Integer::UnsignedInt,
        Integer::Long => Integer::UnsignedLong,
        Integer::LongLong => Integer::UnsignedLongLong,
        Integer::Int128 => Integer::UnsignedInt128,
        already => already,
    }
}

pub fn integer_of_size(size: u8, is_signed: bool) -> Integer {
    let signed = match size {
        1 => Integer::SignedChar,
        2 => Integer::Short,
        4 => Integer::Int,
        8 => Integer::Long,
        _ => Integer::Int128,
    };
    if is_signed { signed } else { unsigned(signed) }
}

impl Sema<'_> {
    pub(super) fn is_complete(&self, ty: &Type) -> bool {
        match &ty.kind {
            TypeKind::Void | TypeKind::Function(_) | TypeKind::Array(_, Length::Unknown) => false,
            TypeKind::Record(id) => self.unit.types.records[*id].layout.is_some(),
            _ => true,
        }
    }

    /// `subject` names what has the type, such as "`x`" or "the operand of `sizeof`".
    pub(super) fn require_complete(
        &mut self,
        ty: &Type,
        span: Span,
        subject: impl std::fmt::Display,
    ) -> Checked<()> {
        if self.is_complete(ty) {
            return Ok(());
        }
        self.error("incomplete-type", span, format!("{subject} has the incomplete type {}", self.quote(ty)))
    }

    /// Empty unless `ty` is a complete structure or union.
    pub(super) fn fields_of(&self, ty: &Type) -> &[Field] {
        match ty.kind {
            TypeKind::Record(id) => self.unit.types.records[id].layout.as_ref().map_or(&[], |it| &it.fields),
            _ => &[],
        }
    }

    pub(super) fn has_const_part(&self, ty: &Type) -> bool {
        let ty = ty.innermost_element();
        ty.qualifiers.is_const || matches!(ty.kind, TypeKind::Record(id) if self.partly_const.contains(&id))
    }
}
