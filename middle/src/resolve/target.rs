//! How a `target` region gets each variable that it names (5.8.1).

use ferry_abi::call::MapFlags;
use ferry_frontend::Format;
use ferry_frontend::ast::{
    self, DeclareTarget, ImplicitMap, Storage, TypeKind, VariableCategory, VariableId,
};

use super::mapping::map_flags;
use super::{Attribute, Cause, Privacy, Resolved, Resolver, Route, TO_FROM, is_const};

impl Resolver<'_> {
    /// The first rule that applies decides.
    pub(super) fn on_target(&self, variable: VariableId) -> Resolved {
        let (clauses, declared) = (self.clauses, &self.unit.variables[variable]);
        let global = self.original_static(variable);
        let declare_target = global.and_then(|storage| storage.declare_target);
        let is_copied = clauses.private.get(&variable).is_some_and(|privacy: &Privacy| privacy.copies_in)
            || clauses.is_device_ptr.contains(&variable);
        let (by_clause, is_result) = (self.mapped_by_clause(variable), self.is_result(variable));
        let is_constant = global.is_some() && is_const(&declared.ty);
        let mapped = |flags: MapFlags, cause| {
            let unwritten = if is_constant { MapFlags::FROM } else { MapFlags::empty() };
            Attribute::ImplicitlyMapped(flags - unwritten).because(cause)
        };

        let holds_traits =
            clauses.region_allocators.iter().any(|it| it.traits.is_some_and(|it| it.0 == variable));

        if (is_copied || holds_traits) && !is_result && by_clause.is_none() {
            Attribute::FIRSTPRIVATE.because(Cause::Clause)
        } else if clauses.has_device_addr.contains(&variable) {
            Attribute::DeviceAddress.because(Cause::Clause)
        } else if declare_target == Some(DeclareTarget::Enter) || global.is_some_and(|it| it.is_per_team) {
            Attribute::OnDevice.because(Cause::Declaration)
        } else if let Some(resolved) = by_clause {
            resolved
        } else if is_constant && global.is_some_and(holds_addresses) {
            // A copy of the host's table would hold the host's addresses.
            Attribute::OnDevice.because(Cause::Declaration)
        } else if is_result {
            mapped(TO_FROM, Cause::Result)
        } else if declare_target == Some(DeclareTarget::Link) {
            mapped(TO_FROM, Cause::Link)
        } else {
            let category = category(&declared.ty);
            let chosen = clauses.defaultmaps.iter().find(|(_, of)| of.is_none_or(|of| of == category));
            match (chosen.map_or(ImplicitMap::Default, |(behaviour, _)| *behaviour), category) {
                (ImplicitMap::Map(kind), _) => mapped(map_flags(kind), Cause::Defaultmap),
                (ImplicitMap::Present, _) => mapped(MapFlags::PRESENT, Cause::Defaultmap),
                (ImplicitMap::Firstprivate, _) => Attribute::FIRSTPRIVATE.because(Cause::Defaultmap),
                (ImplicitMap::None, _) => Attribute::Missing.because(Cause::Defaultmap),
                (ImplicitMap::Default, VariableCategory::Scalar) => {
                    Attribute::FIRSTPRIVATE.because(Cause::Scalar)
                }
                (ImplicitMap::Default, VariableCategory::Pointer) => {
                    Attribute::DevicePointer.because(Cause::Pointer)
                }
                (ImplicitMap::Default, VariableCategory::Aggregate) => mapped(TO_FROM, Cause::Aggregate),
            }
        }
    }

    /// The attribute of a variable that the directive maps, in whole or in part, or whose target it maps.
    fn mapped_by_clause(&self, variable: VariableId) -> Option<Resolved> {
        let of = |route: Route, attribute: Attribute| {
            let mapping = self.mappings.by_route(&route).first()?;
            Some(attribute.because(if mapping.is_result() { Cause::Result } else { Cause::Clause }))
        };
        of(Route::to(variable), Attribute::Mapped)
            .or_else(|| of(Route::through(variable), Attribute::DevicePointer))
    }

    /// Whether an inner constituent leaves its last value in a variable.
    fn is_result(&self, variable: VariableId) -> bool {
        let mut listed = self.clauses.last_values.iter().chain(&self.clauses.conditional_last_values);
        let counts_loop =
            self.loop_variables().any(|(counter, privacy)| counter == variable && privacy.copies_out);
        listed.any(|(listed, _)| *listed == variable) || counts_loop && self.unit.format >= Format::Two
    }

    /// The static variable that a name means here. A host thread's private copy of one is a variable like any
    /// other, of which the device knows nothing. That of a constant cannot differ from its original.
    fn original_static(&self, variable: VariableId) -> Option<&ast::StaticStorage> {
        let ast::Variable { storage: Storage::Static(storage), ty, .. } = &self.unit.variables[variable]
        else {
            return None;
        };
        (is_const(ty) || !self.is_privatized_outside(variable) || self.unit.format == Format::One)
            .then_some(storage)
    }
}

fn holds_addresses(storage: &ast::StaticStorage) -> bool {
    storage.definition.iter().flatten().any(|piece| matches!(piece.value, ast::StaticValue::Address { .. }))
}

fn category(ty: &ast::Type) -> VariableCategory {
    match ty.kind {
        TypeKind::Pointer(_) => VariableCategory::Pointer,
        TypeKind::Array(..) | TypeKind::Record(_) => VariableCategory::Aggregate,
        _ => VariableCategory::Scalar,
    }
}
