//! A constant subscript outside its array.

use ferry_diagnostics::Diagnostic;

use crate::ast::*;

pub fn outside(unit: &TranslationUnit, access: &Expression) -> Option<Diagnostic> {
    let mut object = match &access.kind {
        ExpressionKind::Load(object) => object,
        _ => super::written(access)?,
    };
    loop {
        let pointer = match &object.kind {
            ExpressionKind::Member { object: whole, .. } => {
                object = whole;
                continue;
            }
            ExpressionKind::Dereference(pointer) => pointer,
            _ => return None,
        };
        let ExpressionKind::Offset { pointer, count, subtract: false } = &pointer.kind else { return None };
        let ExpressionKind::AddressOf(array) = &pointer.kind else { return None };
        let TypeKind::Array(element, Length::Fixed(length)) = &array.ty.kind else { return None };
        // The last member of a structure often has more room than its type says.
        let may_be_longer = matches!(&array.kind, ExpressionKind::Member { object, offset, .. }
            if !matches!(object.kind, ExpressionKind::Variable(_)) && is_last_member(unit, &object.ty, *offset));
        let is_element = pointer.ty.pointee() == Some(element);
        let index = count.as_integer().filter(|index| !(0..i128::from(*length)).contains(index));
        if let Some(index) = index.filter(|_| is_element && !may_be_longer && *length > 0) {
            let message = format!("the subscript {index} is outside this array of {length} elements");
            return Some(Diagnostic::warning("array-bounds", object.span, message));
        }
        object = array;
    }
}

fn is_last_member(unit: &TranslationUnit, record: &Type, offset: u64) -> bool {
    let TypeKind::Record(id) = record.kind else { return true };
    unit.types.records[id].layout.iter().flat_map(|layout| &layout.fields).all(|field| field.offset <= offset)
}
