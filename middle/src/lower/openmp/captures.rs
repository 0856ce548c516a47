//! The arguments of a `target` region: one for each variable from outside that it uses.
//!
//! ```c
//! #pragma omp target map(p[0:n])
//! p[0] = n + table[1];
//! ```
//!
//! This region gets three: `p`, as the device's address for its target; `n`, as a copy of its bytes; and `table`, as the
//! address of its mapped storage. Each is one item of the request to the runtime, and one new variable inside the region.

use ferry_abi::call::MapFlags;
use ferry_diagnostics::Span;
use ferry_frontend::ast::{self, TypeKind};
use indexmap::IndexMap;

use super::DirectiveLowerer;
use super::copies::Copies;
use super::mapping::Maps;
use crate::ir::*;
use crate::resolve::{Attribute, Constituent, Resolved, Route, TO_FROM, is_const};

impl DirectiveLowerer<'_, '_> {
    /// Gives the region its own variable for each that it uses.
    pub(super) fn capture(
        &mut self,
        target: &Constituent,
        free: IndexMap<Symbol, Span>,
        maps: &mut Maps,
    ) -> (Vec<MapItem>, Vec<Capture>, Copies) {
        let (mut items, mut captures, mut copies) = (Vec::new(), Vec::new(), Copies::default());
        for (symbol, mention) in free {
            let mut variable = self.template(&symbol);
            let argument = match self.attribute(target, &symbol, mention) {
                Some(resolved) => self.variable_argument(&symbol, resolved, maps),
                None => Some(self.temporary_argument(&symbol)),
            };
            let Some((kind, mut group)) = argument else { continue };
            if kind == CaptureKind::Mapped {
                variable = Variable { sharing: Sharing::Mapped, ..variable.alias() };
            } else {
                variable.sharing =
                    if kind == CaptureKind::Pointer { Sharing::Mapped } else { Sharing::Firstprivate };
                variable.pin = self.pin(&symbol).filter(|_| self.directive.constituents.len() == 1);
            }
            if let Size::Dynamic(bytes) = variable.size {
                let template = Variable::of(Scalar::I64);
                items.push(self.whole_variable(
                    &Symbol::Local(bytes),
                    &template,
                    MapFlags::FIRSTPRIVATE | MapFlags::ARGUMENT | MapFlags::AS_TEMPORARY,
                ));
                let inner_bytes = self.c.builder.variable(template);
                captures.push(Capture {
                    variable: inner_bytes,
                    kind: CaptureKind::Firstprivate,
                    may_be_table: false,
                });
                variable.size = Size::Dynamic(inner_bytes);
            }
            group[0].flags |= MapFlags::ARGUMENT;
            items.append(&mut group);
            let variable = self.c.builder.variable(variable);
            captures.push(Capture { variable, kind, may_be_table: self.may_be_table(&symbol) });
            copies.replacements.insert(symbol, variable);
        }
        (items, captures, copies)
    }

    /// How a variable is captured, and the items for it, of which the first is the argument.
    fn variable_argument(
        &mut self,
        symbol: &Symbol,
        Resolved { attribute, cause }: Resolved,
        maps: &mut Maps,
    ) -> Option<(CaptureKind, Vec<MapItem>)> {
        let (variable, template, cause) = (self.origin(symbol)?, self.template(symbol), cause.map_flag());
        Some(match attribute {
            Attribute::OnDevice => return None,
            Attribute::Private(_) | Attribute::Missing => {
                let item = self.whole_variable(symbol, &template, MapFlags::FIRSTPRIVATE | cause);
                (CaptureKind::Firstprivate, vec![item])
            }
            Attribute::DeviceAddress => (CaptureKind::Mapped, vec![self.look_up(symbol, MapFlags::IMPLICIT)]),
            Attribute::ImplicitlyMapped(flags) => {
                let mut item = self.whole_variable(symbol, &template, flags | MapFlags::IMPLICIT | cause);
                let (ty, own_flags) = (&self.c.unit.variables[variable].ty, item.flags);
                self.tell_rows(&item.base, ty);
                let mapper = self.default_mapper(ty);
                // As after `map(s.data[0:n])`, the region uses a structure of which nothing is mapped yet.
                let is_left_out = mapper.as_ref().is_some_and(|it| !it.maps_own_bytes());
                self.apply_mapper(mapper, ty, &mut item, maps);
                if is_left_out {
                    item.flags = own_flags;
                }
                (CaptureKind::Mapped, vec![item])
            }
            Attribute::Mapped => {
                let group = maps.groups.swap_remove(&Route::to(variable)).expect("a clause maps it");
                (CaptureKind::Mapped, self.spanned(&Route::to(variable), group))
            }
            Attribute::DevicePointer => match maps.groups.swap_remove(&Route::through(variable)) {
                Some(group) => (CaptureKind::Pointer, self.spanned(&Route::through(variable), group)),
                None => (CaptureKind::Pointer, vec![self.look_up_target(symbol, MapFlags::IMPLICIT | cause)]),
            },
            Attribute::Shared | Attribute::Reduction | Attribute::ConditionalLastprivate => {
                unreachable!("`target` gives no variable such an attribute")
            }
        })
    }

    /// The same for a variable of the compiler's own, such as an array's length.
    fn temporary_argument(&mut self, symbol: &Symbol) -> (CaptureKind, Vec<MapItem>) {
        let template = self.template(symbol);
        let (kind, flags) = match template.scalar {
            Some(_) => (CaptureKind::Firstprivate, MapFlags::FIRSTPRIVATE),
            None => (CaptureKind::Mapped, TO_FROM),
        };
        (kind, vec![self.whole_variable(symbol, &template, flags | MapFlags::AS_TEMPORARY)])
    }

    fn may_be_table(&self, symbol: &Symbol) -> bool {
        let Symbol::Global(_) = symbol else { return false };
        let ty = &self.c.unit.variables[self.c.origins[symbol]].ty;
        is_const(ty) && self.holds_pointers(ty)
    }

    pub(super) fn holds_pointers(&self, ty: &ast::Type) -> bool {
        match ty.innermost_element().kind {
            TypeKind::Pointer(_) => true,
            TypeKind::Record(record) => {
                let mut fields = self.c.unit.types.records[record].layout.iter().flat_map(|it| &it.fields);
                fields.any(|field| self.holds_pointers(&field.ty))
            }
            _ => false,
        }
    }

    fn whole_variable(&mut self, symbol: &Symbol, template: &Variable, flags: MapFlags) -> MapItem {
        let (base, bytes) = (Operand::from(symbol.clone()), self.c.builder.size_value(template.size));
        let name =
            template.source.as_ref().map_or_else(|| "(a size or limit)".into(), |source| source.name.clone());
        MapItem {
            begin: base.clone(),
            base,
            bytes,
            base_pointer: Operand::zero(Scalar::Pointer),
            flags,
            name,
        }
    }

    /// An item of zero bytes at a variable's address. It maps nothing, and only asks the runtime for the device address.
    pub(super) fn look_up(&mut self, symbol: &Symbol, flags: MapFlags) -> MapItem {
        let template = self.template(symbol);
        MapItem { bytes: Operand::i64(0), ..self.whole_variable(symbol, &template, flags) }
    }

    /// The same for the address that a pointer holds.
    pub(super) fn look_up_target(&mut self, pointer: &Symbol, flags: MapFlags) -> MapItem {
        let (item, target) =
            (self.look_up(pointer, flags), self.c.builder.load(Scalar::Pointer, pointer.clone()));
        MapItem { base: target.clone(), begin: target, ..item }
    }
}
