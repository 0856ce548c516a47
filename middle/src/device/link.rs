//! Joins the units and the device library into one program.
//!
//! ```c
//! static int twice(int x) { return 2 * x; }   // in the first unit
//!
//! #pragma omp target
//! *out = twice(omp_get_team_num());
//! ```
//!
//! `twice` becomes `twice_u0`, since another unit may have a `twice` of its own. `omp_get_team_num` comes from
//! `library.c`, whose definitions are weak, so a program's own function of the same name wins.

use std::sync::Arc;

use ferry_abi::manifest::{self, CONTROLS, DEVICE_NUMBERS, TEAM_LIMITS};
use ferry_abi::nest::{Nest, Supply};
use ferry_abi::printing::MAILBOX;
use ferry_diagnostics::Span;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

use super::DeviceProgram;
use super::allocations::make_variables;
use super::host_paths::{IS_INITIAL_DEVICE, drop_host_paths};
use super::spread::Rearranged;
use super::statics::{HostAddress, Statics, mappable_variables};
use super::streams::{FPRINTF, expand_fprintf};
use crate::ir::*;
use crate::lower::link_symbol;

/// A `target` region.
#[derive(Clone)]
pub struct Kernel {
    pub(crate) name: Name,
    pub(crate) symbol: Name,
    /// The host function whose locals `body` is written in.
    pub(crate) origin: Name,
    pub(crate) captures: Vec<Capture>,
    pub(super) mapped_statics: Vec<MappedStatic>,
    pub(crate) num_teams: Option<Operand>,
    pub(crate) thread_limit: Option<Operand>,
    pub(crate) body: Graph<Construct>,
    pub(crate) span: Span,
    /// If `body` is no longer as it was written.
    pub(super) rearranged: Option<Arc<Rearranged>>,
    /// If it is a variant, what it assumes about its arguments.
    pub(super) assumes: Option<manifest::Variant>,
    /// Whether it is the entry that reads the device's control variables.
    pub(super) is_adjustable: bool,
    /// False once its variables have proved not to fit a team of the largest size.
    pub(super) may_have_large_teams: bool,
}

/// A static variable that a region names, and gets by mapping it.
#[derive(Clone)]
pub(super) struct MappedStatic {
    /// The region's alias for it.
    pub variable: VariableId,
    pub symbol: Name,
    pub may_be_table: bool,
}

impl MappedStatic {
    fn of((Capture { variable, kind, may_be_table }, item): (Capture, &MapItem)) -> Option<Self> {
        let (CaptureKind::Mapped, Operand::Global(symbol)) = (kind, &item.base) else { return None };
        Some(Self { variable, symbol: symbol.clone(), may_be_table })
    }
}

fn empty_dead_blocks(graph: &mut Graph<Construct>) {
    graph.empty_dead_blocks();
    for instruction in graph.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        if let Instruction::Construct(construct) = instruction {
            construct.body.iter_mut().for_each(empty_dead_blocks);
        }
    }
}

/// A symbol that PTX can spell, and that no other unit has.
fn portable(name: &str, unit_index: usize) -> Name {
    let escape = |c: char| {
        if c.is_ascii_alphanumeric() || c == '_' { c.into() } else { format!("_{:x}_", u32::from(c)) }
    };
    format!("{}_u{unit_index}", name.chars().map(escape).collect::<String>()).into()
}

pub(super) fn handle_symbol(kernel: &str) -> Name {
    format!("__ferry_kernel_{kernel}").into()
}

pub(super) fn cell_symbol(variable: &str) -> Name {
    format!("__ferry_variable_{variable}").into()
}

impl Kernel {
    pub(crate) fn new(
        name: Name,
        unit_index: usize,
        origin: Name,
        target: &Target,
        body: &Graph<Construct>,
        span: Span,
    ) -> Self {
        let (captures, thread_limit) = (target.captures.clone(), target.thread_limit.clone());
        Self {
            symbol: portable(&name, unit_index),
            name,
            origin,
            captures,
            mapped_statics: target.arguments().filter_map(MappedStatic::of).collect(),
            num_teams: target.num_teams.clone(),
            thread_limit,
            body: body.clone(),
            span,
            rearranged: None,
            assumes: None,
            is_adjustable: false,
            may_have_large_teams: true,
        }
    }

    /// The second entry that `variant` describes.
    pub(super) fn assuming(&self, variant: &manifest::Variant) -> Self {
        Self { symbol: variant.symbol.as_str().into(), assumes: Some(variant.clone()), ..self.clone() }
    }

    /// The entry that reads the device's control variables.
    pub(super) fn adjustable(&self) -> Self {
        Self { symbol: format!("{}_adjustable", self.symbol).into(), is_adjustable: true, ..self.clone() }
    }

    pub(super) fn nest(&self) -> Option<&Nest> {
        self.rearranged.as_ref()?.nest.as_ref()
    }

    pub(super) fn supplied(&self) -> impl Iterator<Item = (VariableId, Supply)> {
        self.rearranged.iter().flat_map(|it| it.supplied.iter().copied())
    }

    pub(crate) fn handle_symbol(&self) -> Name {
        handle_symbol(&self.symbol)
    }
}

/// What one translation unit brings. Any of its functions may turn out to be device code.
pub struct DeviceUnit {
    pub(super) module: Module<Construct>,
    pub(super) kernels: Vec<Kernel>,
    /// The variables, besides those of `declare target`, whose addresses its host code leaves in cells.
    pub(super) mappable: Vec<Name>,
    index: usize,
}

impl DeviceUnit {
    pub(crate) fn new(module: Module<Construct>, kernels: Vec<Kernel>, index: usize) -> Self {
        Self { mappable: mappable_variables(&module), module, kernels, index }
    }

    /// Tells the runtime of the same variables as another build of this unit does, whose host code it is to run with.
    pub fn register_as(&mut self, other: &Self) {
        self.mappable.clone_from(&other.mappable);
    }

    /// Whether it has no kernel, no `declare target` variable, no `indirect` function, and no requirement that the runtime must know of.
    pub fn is_empty(&self) -> bool {
        self.kernels.is_empty()
            && !self.module.shares_memory
            && declare_target_variables(&self.module).next().is_none()
            && self.function_cells().next().is_none()
    }

    /// The variables whose addresses the runtime may need, each with the symbol that must hold its address.
    pub(crate) fn address_cells(&self) -> impl Iterator<Item = (&Name, Name)> {
        let declared = declare_target_variables(&self.module).map(|(name, _)| name);
        declared.chain(&self.mappable).map(|name| (name, self.cell_of(name)))
    }

    pub(super) fn cell_of(&self, variable: &str) -> Name {
        cell_symbol(&portable(variable, self.index))
    }
}

pub(super) fn declare_target_variables(module: &Module<Construct>) -> impl Iterator<Item = (&Name, &Global)> {
    module.globals.iter().filter(|(_, global)| global.declare_target && global.contents.is_some())
}

#[derive(Default)]
pub(super) struct LinkedProgram {
    pub module: Module<Construct>,
    pub kernels: Vec<Kernel>,
    /// The host functions that hold the kernels, even where another unit's definition wins the name.
    pub origins: FxHashMap<Name, Function<Construct>>,
    /// The functions and globals that the kernels and the device variables lead to.
    pub reached: IndexSet<Name>,
    /// The functions whose address a kernel or a device variable takes.
    pub addressed_functions: IndexSet<Name>,
    /// Each `indirect` function, with the symbol from which those of its cell and its pointer are made.
    pub indirect_functions: IndexMap<Name, Name>,
    /// For each `declare target link` variable, the pointer through which the device reaches it. Under unified
    /// memory, those of the variables that stay on the host.
    pub links: FxHashMap<Name, Name>,
    /// How to find the host's address of each variable that the runtime can be told of.
    pub host_addresses: FxHashMap<Name, HostAddress>,
    pub statics: Statics,
}

impl LinkedProgram {
    pub fn link(mut units: Vec<DeviceUnit>, library: &Module<Construct>) -> Self {
        let [has_own_routine, has_own_fprintf] = [IS_INITIAL_DEVICE, FPRINTF]
            .map(|name| units.iter().any(|unit| unit.module.functions.contains_key(name)));
        let defined = units.iter().flat_map(|unit| unit.module.functions.keys().cloned()).collect();
        let adapt = |body: &mut Graph<Construct>, locals: &mut Locals| {
            drop_host_paths(body, locals, has_own_routine);
            make_variables(body, locals, &defined);
            if !has_own_fprintf {
                expand_fprintf(body, locals);
            }
        };
        for DeviceUnit { module, kernels, .. } in &mut units {
            kernels.iter_mut().for_each(|it| adapt(&mut it.body, &mut module.functions[&it.origin].locals));
            module.functions.values_mut().for_each(|it| adapt(&mut it.body, &mut it.locals));
        }
        let mut library = library.clone();
        for function in library.functions.values_mut() {
            function.attributes.is_library = true;
            function.linkage =
                if function.linkage == Linkage::Internal { Linkage::Internal } else { Linkage::Weak };
        }
        library.globals.values_mut().for_each(|global| global.source = None);
        let next_index = units.iter().map(|unit| unit.index + 1).max().unwrap_or(0);
        units.push(DeviceUnit::new(library, Vec::new(), next_index));

        let mut program = Self::default();
        let mut exported = program.export_variables(&units);
        exported.extend(aliases(&units, &exported));
        for unit in units {
            program.add(unit, &exported);
        }
        program
    }

    /// New names for the external variables. The runtime looks them up by name, which PTX must be able to spell.
    fn export_variables(&mut self, units: &[DeviceUnit]) -> FxHashMap<Name, Name> {
        let globals = units.iter().flat_map(|unit| unit.module.globals.iter().map(|it| (it, unit.index)));
        let (declared, others): (Vec<_>, Vec<_>) = globals
            .filter(|((_, it), _)| it.contents.is_some() && it.linkage != Linkage::Internal)
            .filter(|((_, it), _)| it.declare_target || it.source.is_some() && it.instances == Instances::One)
            .partition(|((_, global), _)| global.declare_target);
        let mut exported = FxHashMap::default();
        for ((name, global), index) in declared.into_iter().chain(others) {
            exported.entry(name.clone()).or_insert_with(|| {
                let symbol = portable(name, index);
                let address = match global.declare_target {
                    true => HostAddress::InCell,
                    false => HostAddress::Symbol(name.clone()),
                };
                self.host_addresses.insert(symbol.clone(), address);
                symbol
            });
        }
        exported
    }

    fn add(&mut self, unit: DeviceUnit, exported: &FxHashMap<Name, Name>) {
        for (name, _) in unit.address_cells().filter(|(name, _)| unit.keeps_to_itself(name)) {
            self.host_addresses.insert(portable(name, unit.index), HostAddress::InCell);
        }
        let indirect: Vec<Name> = unit.function_cells().map(|(name, _)| name.clone()).collect();
        let DeviceUnit { module, kernels, index, .. } = unit;
        self.module.shares_memory |= module.shares_memory;
        let globals = module.globals.iter().map(|(name, global)| (name, global.linkage));
        let symbols = globals.chain(module.functions.iter().map(|(name, function)| (name, function.linkage)));
        let internal: FxHashMap<Name, Name> = symbols
            .filter(|(_, linkage)| *linkage == Linkage::Internal)
            .map(|(name, _)| (name.clone(), portable(name, index)))
            .collect();
        let renamed = |name: &Name| internal.get(name).or_else(|| exported.get(name)).unwrap_or(name).clone();
        let rename = |operand: &Operand| match operand {
            Operand::Global(name) => Some(Operand::Global(renamed(name))),
            Operand::Function(name) => Some(Operand::Function(renamed(name))),
            _ => None,
        };
        self.indirect_functions.extend(indirect.iter().map(|name| (renamed(name), portable(name, index))));
        for (name, pointer) in module.globals.keys().map(|name| (name, link_symbol(name))) {
            if module.globals.contains_key(&pointer) {
                self.links.insert(renamed(name), renamed(&pointer));
            }
        }
        for (name, mut global) in module.globals {
            for piece in global.contents.iter_mut().flatten() {
                if let PieceValue::Address { symbol, .. } = &mut piece.value {
                    *symbol = renamed(symbol);
                }
            }
            keep_stronger(&mut self.module.globals, renamed(&name), global, |it| {
                (it.contents.is_some(), strength(it.linkage))
            });
        }
        let origins: FxHashSet<&Name> = kernels.iter().map(|kernel| &kernel.origin).collect();
        for (name, mut function) in module.functions {
            function.body.substitute(&rename);
            if origins.contains(&name) {
                self.origins.insert(portable(&name, index), function.clone());
            }
            keep_stronger(&mut self.module.functions, renamed(&name), function, |it| strength(it.linkage));
        }
        self.module.declarations.extend(module.declarations);
        self.module.symbols.weak_references.extend(module.symbols.weak_references);
        for mut kernel in kernels {
            kernel.body.substitute(&rename);
            kernel.mapped_statics.iter_mut().for_each(|it| it.symbol = renamed(&it.symbol));
            kernel.origin = portable(&kernel.origin, index);
            self.kernels.push(kernel);
        }
    }

    /// Those that a kernel's body is written in.
    pub fn locals_of<'a>(&'a self, kernel: &'a Kernel) -> &'a Locals {
        kernel.rearranged.as_ref().map_or(&self.origins[&kernel.origin].locals, |it| &it.locals)
    }

    /// A kernel's body as a function, to verify or print before `specialise` gives it parameters.
    pub fn as_function(&self, kernel: &Kernel) -> Function<Construct> {
        let origin = &self.origins[&kernel.origin];
        let mut builder = Builder::new(self.locals_of(kernel).clone(), kernel.span);
        builder.append(kernel.body.clone());
        Function::internal(origin.source_name.clone(), kernel.span, Vec::new(), builder)
    }

    /// The kernels and all that they reach, without the code that only the host runs.
    pub fn device_part(&self) -> Module<Construct> {
        let (reached, _) = super::survey::survey_program(self);
        let kernels = self.kernels.iter().map(|kernel| (kernel.symbol.clone(), self.as_function(kernel)));
        let callees =
            reached.iter().filter_map(|name| Some((name.clone(), self.module.functions.get(name)?.clone())));
        let globals =
            reached.iter().filter_map(|name| Some((name.clone(), self.module.globals.get(name)?.clone())));
        let mut functions: IndexMap<_, _> = kernels.chain(callees).collect();
        functions.values_mut().for_each(|function| empty_dead_blocks(&mut function.body));
        Module {
            globals: globals.collect(),
            functions,
            declarations: self.module.declarations.clone(),
            ..Module::default()
        }
    }

    pub fn signature(&self, function: &Name) -> Option<&Signature> {
        let defined = self.module.functions.get(function).map(|function| &*function.signature);
        defined.or_else(|| self.module.declarations.get(function).map(|declared| &*declared.signature))
    }

    /// On the device, a function's address is its number: calls through it become switches.
    pub fn function_number(&self, function: &Name) -> Option<u64> {
        self.addressed_functions.get_index_of(function).map(|index| index as u64 + 1)
    }

    /// A global as the device has it.
    pub fn device_global(&self, name: &Name) -> Global {
        let mut global = self.module.globals[name].clone();
        let is_looked_up = self.statics.registered.contains_key(name)
            || self.statics.host_pointers.contains(name)
            || [DEVICE_NUMBERS, TEAM_LIMITS, CONTROLS, MAILBOX].contains(&&**name);
        global.linkage = if is_looked_up { Linkage::External } else { Linkage::Internal };
        for piece in global.contents.iter_mut().flatten() {
            if let PieceValue::Address { symbol, .. } = &piece.value
                && let Some(number) = self.function_number(symbol)
            {
                piece.value = PieceValue::Bytes(number.to_le_bytes().to_vec());
            }
        }
        global
    }

    /// Adds the variables that the runtime looks up, even if no kernel uses them, and what they point to.
    pub fn add_globals(&self, compiled: &mut DeviceProgram) {
        compiled.manifest.asks_device_number = compiled.module.globals.contains_key(DEVICE_NUMBERS);
        compiled.manifest.asks_team_limits = compiled.module.globals.contains_key(TEAM_LIMITS);
        compiled.manifest.variables = self.describe_variables();
        compiled.host_addresses = self.statics.registered.values().cloned().collect();
        compiled.manifest.indirect_functions =
            self.indirect_functions.values().map(|it| it.to_string()).collect();
        compiled.manifest.shares_memory = self.module.shares_memory;
        let stored = self.statics.registered.keys().filter(|it| self.statics.has(it));
        let mut waiting: Vec<Name> = stored.chain(&self.statics.host_pointers).cloned().collect();
        while let Some(name) = waiting.pop() {
            if !compiled.module.globals.contains_key(&name) {
                let global = self.device_global(&name);
                waiting.extend(global.addresses().cloned());
                compiled.module.globals.insert(name, global);
            }
        }
    }
}

/// The name in the program of each alias's target, unless a stronger definition overrides the alias.
fn aliases(units: &[DeviceUnit], exported: &FxHashMap<Name, Name>) -> FxHashMap<Name, Name> {
    let mut targets = FxHashMap::default();
    for unit in units {
        for (name, Alias { target, .. }) in &unit.module.symbols.aliases {
            // Of equals, the first wins.
            let winner = units.iter().rev().max_by_key(|other| other.exports(name).map(strength));
            if winner.is_some_and(|winner| winner.index == unit.index) {
                let internal = unit.keeps_to_itself(target).then(|| portable(target, unit.index));
                targets
                    .insert(name.clone(), internal.unwrap_or(exported.get(target).unwrap_or(target).clone()));
            }
        }
    }
    targets
}

fn strength(linkage: Linkage) -> u8 {
    match linkage {
        Linkage::Weak => 0,
        Linkage::InlineOnly => 1,
        Linkage::Internal | Linkage::External => 2,
    }
}

fn keep_stronger<T, S: Ord>(symbols: &mut IndexMap<Name, T>, name: Name, new: T, strength: impl Fn(&T) -> S) {
    if symbols.get(&name).is_none_or(|old| strength(old) < strength(&new)) {
        symbols.insert(name, new);
    }
}
