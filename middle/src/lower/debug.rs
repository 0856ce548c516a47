//! Describes a unit's declarations for a debugger. Variables and records keep the tree's numbers.

use ferry_frontend::ast::{self, Integer, Length, Storage, TypeKind};

use crate::ir::debug::*;

/// How the variable that `id` declares is found in [`debug_info`]'s result.
pub(super) fn visible(id: ast::VariableId, variable: &ast::Variable) -> Option<Visible> {
    (!variable.is_hidden).then(|| Visible { declaration: declaration_id(id), scope: variable.scope })
}

fn declaration_id(id: ast::VariableId) -> DeclarationId {
    DeclarationId::new(id.index())
}

/// The value of [`Module::debug`](crate::ir::Module::debug) for a unit that is to be debugged.
pub fn debug_info(unit: &ast::TranslationUnit) -> DebugInfo {
    let types = &unit.types;
    let mut info = DebugInfo {
        records: types.records.iter().map(|it| record(types, it)).collect(),
        declarations: unit.variables.iter().map(|it| declaration(types, it)).collect(),
        ..DebugInfo::default()
    };
    let mut in_blocks = Vec::new();
    for (id, variable) in unit.variables.iter_enumerated().filter(|(_, it)| !it.is_hidden) {
        if let Storage::Static(storage @ ast::StaticStorage { definition: Some(_), .. }) = &variable.storage {
            let entry = (storage.symbol.clone(), declaration_id(id));
            match variable.scope {
                Some(_) => in_blocks.push((variable.span, entry)),
                None => info.globals.push(entry),
            }
        }
    }
    for function in &unit.functions {
        let Some(definition) = &function.definition else { continue };
        let statics = in_blocks.iter().filter(|(span, _)| definition.body.span.contains(*span));
        let described = Function {
            symbol: function.symbol.clone(),
            prototype: prototype(types, super::types::function_type(&function.ty)),
            parameters: definition.parameters.iter().copied().map(declaration_id).collect(),
            statics: statics.map(|(_, entry)| entry.clone()).collect(),
        };
        info.functions.insert(function.name.clone(), described);
    }
    info
}

fn declaration(types: &ast::Types, variable: &ast::Variable) -> Declaration {
    let is_decayed = variable.ty.has_variable_size();
    let ty = if is_decayed { pointer(types, &variable.ty) } else { describe(types, &variable.ty) };
    Declaration { name: variable.name.clone(), span: variable.span, ty, is_decayed }
}

/// Rows of a run-time length are flattened, since a debugger would take them all to start at one place.
fn pointer(types: &ast::Types, pointee: &ast::Type) -> Type {
    match &pointee.kind {
        TypeKind::Array(element, _) if pointee.has_variable_size() => pointer(types, element),
        _ => Type::Pointer(Box::new(describe(types, pointee))),
    }
}

fn describe(types: &ast::Types, ty: &ast::Type) -> Type {
    let number = |encoding| Type::Number {
        name: types.spell(&ty.unqualified()).into(),
        bytes: types.size_of(ty).unwrap_or(0),
        encoding,
    };
    let mut described = match &ty.kind {
        TypeKind::Void => Type::Void,
        TypeKind::Integer(Integer::Bool) => number(Encoding::Boolean),
        TypeKind::Integer(Integer::Char | Integer::SignedChar) => number(Encoding::SignedCharacter),
        TypeKind::Integer(Integer::UnsignedChar | Integer::CharWithoutSign) => {
            number(Encoding::UnsignedCharacter)
        }
        TypeKind::Integer(integer) if integer.is_signed() => number(Encoding::Signed),
        TypeKind::Integer(_) => number(Encoding::Unsigned),
        TypeKind::Float(_) => number(Encoding::Real),
        TypeKind::Complex(_) => number(Encoding::Complex),
        TypeKind::Pointer(pointee) => pointer(types, pointee),
        TypeKind::Array(element, length) => {
            let length = if let Length::Fixed(length) = length { Some(*length) } else { None };
            Type::Array(Box::new(describe(types, element)), length)
        }
        TypeKind::Function(function) => Type::Function(Box::new(prototype(types, function))),
        TypeKind::Record(id) => Type::Record(RecordId::new(id.index())),
    };
    if ty.qualifiers.is_volatile {
        described = Type::Volatile(Box::new(described));
    }
    if ty.qualifiers.is_const { Type::Const(Box::new(described)) } else { described }
}

fn prototype(types: &ast::Types, function: &ast::FunctionType) -> Prototype {
    Prototype {
        result: describe(types, &function.result),
        parameters: function.parameters.iter().flatten().map(|it| describe(types, it)).collect(),
        is_variadic: function.is_variadic,
    }
}

fn record(types: &ast::Types, record: &ast::Record) -> Record {
    let member = |field: &ast::Field| Member {
        name: field.name.clone(),
        ty: describe(types, &field.ty),
        first_bit: field.offset.saturating_mul(8) | field.bits.map_or(0, |bits| u64::from(bits.shift)),
        bits: match field.bits {
            Some(bits) => bits.width.into(),
            None => types.size_of(&field.ty).unwrap_or(0).saturating_mul(8),
        },
        is_bit_field: field.bits.is_some(),
    };
    let fields = record.layout.iter().flat_map(|layout| &layout.fields);
    let is_padding = |field: &ast::Field| field.name.is_none() && field.bits.is_some();
    Record {
        tag: record.tag.clone(),
        is_union: record.is_union,
        bytes: record.layout.as_ref().map(|layout| layout.size),
        members: fields.filter(|field| !is_padding(field)).map(member).collect(),
    }
}
