//! Splits a translation unit into its host code, which is final, and what it brings to the device program.

use ferry_abi::call::ConstructId;
use ferry_diagnostics::{Diagnostic, Sources, Span};

use crate::device::DeviceUnit;
use crate::host::{Expanded, expand_for_host};
use crate::ir::*;

pub struct Unit {
    /// What tells it from the program's other units.
    index: usize,
    pub host: Module<Lowered>,
    pub device: DeviceUnit,
    /// The directive of each, in the order of the numbers that `host` gives the runtime.
    pub device_constructs: Vec<Span>,
}

/// Finds the directive that the runtime means by a [`ConstructId`].
#[derive(Default)]
pub struct DeviceConstructs(Vec<(u64, Vec<Span>)>);

impl DeviceConstructs {
    pub fn of(units: &[Unit]) -> Self {
        Self(units.iter().map(|unit| (unit.index as u64, unit.device_constructs.clone())).collect())
    }

    pub fn append(&mut self, later: Self) {
        self.0.extend(later.0);
    }

    /// Where the construct's unit stands among the units.
    pub fn position(&self, id: ConstructId) -> Option<usize> {
        self.0.iter().position(|(unit, _)| *unit == id.unit)
    }

    pub fn span(&self, id: ConstructId) -> Option<Span> {
        self.0[self.position(id)?].1.get(id.number.checked_sub(1)? as usize).copied()
    }
}

/// `unit_index` tells the units of one program apart.
pub fn split(
    module: Module<Construct>,
    unit_index: usize,
    sources: &Sources,
) -> Result<Unit, Vec<Diagnostic>> {
    let Expanded { module: mut host, kernels, device_constructs } =
        expand_for_host(&module, unit_index, sources)?;
    let device = DeviceUnit::new(module, kernels, unit_index);
    for (symbol, cell) in device.address_cells().chain(device.function_cells()) {
        let address = Piece { offset: 0, value: PieceValue::Address { symbol: symbol.clone(), addend: 0 } };
        // A file without kernels may be compiled twice into one program, and both objects then have these cells.
        let is_declared = host.globals.get(symbol).is_some_and(|it| it.declare_target);
        let linkage = if is_declared { Linkage::External } else { Linkage::Weak };
        host.globals.insert(cell, Global::constant(8, 8, vec![address]).hidden(linkage));
    }
    watch_tasks_if_asked(&mut host);
    Ok(Unit { index: unit_index, host, device, device_constructs })
}

/// The runtime follows which task each thread runs only in a program that asks, since that costs time.
fn watch_tasks_if_asked(host: &mut Module<Lowered>) {
    const CONSTRUCTOR: &str = "ferry.watch_tasks";
    let asks = host.declarations.contains_key("omp_in_explicit_task");
    if let Some(span) = host.functions.values().next().map(|it| it.span).filter(|_| asks) {
        let mut builder = Builder::new(Locals::default(), span);
        builder.call("__ferry_watch_tasks", Vec::new());
        let mut function = Function::internal(CONSTRUCTOR.into(), span, Vec::new(), builder);
        function.attributes = Attributes { constructor: Some(0), is_library: true, ..Attributes::default() };
        host.functions.insert(CONSTRUCTOR.into(), function);
    }
}
