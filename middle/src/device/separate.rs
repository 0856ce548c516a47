//! What separate compilation needs: host code that links before the device program exists, and a way to
//! tell which other units that program calls for.

use std::mem::offset_of;

use ferry_abi::call::{KernelHandle, OFFLOAD_IS_DISABLED, OFFLOAD_IS_MANDATORY};
use indexmap::IndexSet;

use super::link::{DeviceUnit, declare_target_variables};
use crate::ir::*;

/// Only ferry's link defines it, so any other link fails with these words.
const ANCHOR: &str = "__ferry_must_link_objects_that_have_kernels";

fn anchor(contents: Option<Vec<Piece>>) -> Global {
    Global { contents, ..Global::constant(1, 1, Vec::new()) }.hidden(Linkage::External)
}

/// Makes `module` define the symbol that placeholders refer to.
pub fn add_anchor(module: &mut Module<Lowered>) {
    module.globals.insert(ANCHOR.into(), anchor(Some(Vec::new())));
}

impl DeviceUnit {
    /// Gives each kernel's handle a weak definition, which the image overrides. A trial link can then
    /// show which members of archives belong to the program.
    pub fn add_placeholders(&self, host: &mut Module<Lowered>) {
        for kernel in &self.kernels {
            let value = PieceValue::Address { symbol: ANCHOR.into(), addend: 0 };
            let handle = &mut host.globals[&kernel.handle_symbol()];
            handle.contents = Some(vec![Piece { offset: offset_of!(KernelHandle, image) as u64, value }]);
            handle.linkage = Linkage::Weak;
            host.globals.insert(ANCHOR.into(), anchor(None));
        }
    }

    /// Tells the runtime what the command line says about offloading. Without it, the kernels are never
    /// launched, and need not be fit for a device.
    pub fn follow(&mut self, offloading: rules::Offloading, host: &mut Module<Lowered>) {
        let symbol = match offloading {
            rules::Offloading::Mandatory if self.offloads() => OFFLOAD_IS_MANDATORY,
            rules::Offloading::Disabled if self.offloads() => OFFLOAD_IS_DISABLED,
            _ => return,
        };
        let mark = Global { linkage: Linkage::Weak, ..Global::constant(1, 1, Vec::new()) };
        host.globals.insert((*symbol.to_string_lossy()).into(), mark);
        for kernel in self.kernels.iter_mut().filter(|_| offloading == rules::Offloading::Disabled) {
            kernel.body = Builder::new(Locals::default(), kernel.span)
                .nested(|builder| builder.effect(Operation::Intrinsic(Intrinsic::Trap, Vec::new())));
        }
    }

    /// Whether its host code calls ferry's runtime, or it has something for the device.
    pub fn offloads(&self) -> bool {
        !self.is_empty()
            || self.module.functions.values().any(|function| function.body.has_device_construct())
    }

    /// The linkage of what it defines as `name`, if another unit can name that.
    pub(super) fn exports(&self, name: &Name) -> Option<Linkage> {
        let Module { functions, globals, symbols, .. } = &self.module;
        let global = globals.get(name).filter(|global| global.contents.is_some()).map(|it| it.linkage);
        let alias = symbols.aliases.get(name).map(|it| it.linkage);
        functions.get(name).map(|it| it.linkage).or(global).or(alias).filter(|it| *it != Linkage::Internal)
    }

    pub(super) fn keeps_to_itself(&self, name: &Name) -> bool {
        let function = self.module.functions.get(name).map(|function| function.linkage);
        function.or(self.module.globals.get(name).map(|global| global.linkage)) == Some(Linkage::Internal)
    }
}

/// Those of [`reached_symbols`] that have only weak definitions here, so that other code may override them.
pub fn weak_symbols(units: &[DeviceUnit]) -> Vec<Name> {
    let is_weak = |name: &Name| {
        let linkages = Vec::from_iter(units.iter().filter_map(|unit| unit.exports(name)));
        !linkages.is_empty() && linkages.iter().all(|it| *it == Linkage::Weak)
    };
    reached_symbols(units).into_iter().filter(is_weak).collect()
}

/// The external symbols that the kernels and device variables of `units` lead to, defined there or not.
pub fn reached_symbols(units: &[DeviceUnit]) -> Vec<Name> {
    let mut walk = SymbolWalk { units, reached: IndexSet::new() };
    for (index, unit) in units.iter().enumerate() {
        for kernel in &unit.kernels {
            walk.graph(index, &kernel.body);
            let tables = kernel.mapped_statics.iter().filter(|it| it.may_be_table);
            tables.for_each(|it| walk.reach(index, &it.symbol));
        }
        declare_target_variables(&unit.module).for_each(|(name, _)| walk.reach(index, name));
        unit.function_cells().for_each(|(name, _)| walk.reach(index, name));
    }
    let mut next = 0;
    while let Some((owner, name)) = walk.reached.get_index(next).copied() {
        next += 1;
        for index in owner.map_or(0..units.len(), |owner| owner..owner + 1) {
            if owner.is_some() || !units[index].keeps_to_itself(name) {
                walk.definition(index, name);
            }
        }
    }
    walk.reached.into_iter().filter(|(owner, _)| owner.is_none()).map(|(_, name)| name.clone()).collect()
}

struct SymbolWalk<'a> {
    units: &'a [DeviceUnit],
    /// An internal symbol comes with its unit.
    reached: IndexSet<(Option<usize>, &'a Name)>,
}

impl<'a> SymbolWalk<'a> {
    fn reach(&mut self, unit: usize, name: &'a Name) {
        self.reached.insert((self.units[unit].keeps_to_itself(name).then_some(unit), name));
    }

    fn definition(&mut self, unit: usize, name: &Name) {
        let module = &self.units[unit].module;
        if let Some(function) = module.functions.get(name) {
            self.graph(unit, &function.body);
        }
        module.symbols.aliases.get(name).into_iter().for_each(|alias| self.reach(unit, &alias.target));
        module.globals.get(name).into_iter().flat_map(Global::addresses).for_each(|it| self.reach(unit, it));
    }

    fn graph(&mut self, unit: usize, graph: &'a Graph<Construct>) {
        graph.visit_operands(&mut |operand, _| {
            if let Operand::Function(name) | Operand::Global(name) = operand {
                self.reach(unit, name);
            }
        });
    }
}
