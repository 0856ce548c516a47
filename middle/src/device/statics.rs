//! Gives each static variable one identity on the device.
//!
//! ```c
//! static const int primes[] = {2, 3, 5};
//! static int buffer[4], *const start = buffer;
//! const int *find(int x) { ... primes ... }
//!
//! #pragma omp target map(buffer)
//! start[0] = find(5) - primes;
//! ```
//!
//! `find` names `primes`, and `start` holds the address of `buffer`, so both are variables of the PTX module.
//! Yet the region maps both, which would make second copies. So the runtime is told which host variable each
//! one stands for, and a mapping of it uses the module's storage. [`Residence`] says for how long it is present.

use ferry_abi::manifest::{self, Reach, Residence};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

use super::ids::GlobalId;
use super::link::LinkedProgram;
use super::points_to::{Object, PointsTo};
use super::specialise::Specialised;
use crate::ir::*;
use crate::lower::link_symbol;

/// How the program's image learns where the host has a variable.
#[derive(Clone)]
pub(super) enum HostAddress {
    /// The variable's own unit has a cell that holds its address.
    InCell,
    /// It has external linkage, under this name.
    Symbol(Name),
}

#[derive(Default)]
pub(super) struct Statics {
    /// The static variables that the device has storage for, with or without `declare target`.
    pub residences: IndexMap<Name, Residence>,
    /// The variables that the runtime is told of, in the manifest's order.
    pub registered: IndexMap<Name, HostAddress>,
    /// The pointers that the runtime sets to `indirect` functions, and under unified memory to those variables.
    pub host_pointers: IndexSet<Name>,
}

/// Whether the host and the device must agree on which object this is. A string literal's address does not matter, and
/// a variable of each thread or team has no single address.
pub(super) fn has_identity(global: &Global) -> bool {
    global.instances == Instances::One
        && global.contents.is_some()
        && (global.source.is_some() || !global.is_constant)
}

/// The variables of internal linkage that the device may come to have, and that host code may map because it
/// hands their addresses out. Telling the runtime of any other would only hinder the host's optimiser.
pub(super) fn mappable_variables(module: &Module<Construct>) -> Vec<Name> {
    let held: FxHashSet<&Name> = module.globals.values().flat_map(Global::addresses).collect();
    let mut handed_out = held.clone();
    module.functions.values().for_each(|function| note_handed_out(&function.body, &mut handed_out));
    let may_be_on_device = |name: &Name, global: &Global| {
        global.is_constant
            || global.source.as_ref().is_some_and(|source| source.is_local)
            || held.contains(name)
            || module.globals.contains_key(&link_symbol(name))
    };
    // A device function may name any of these, and must then see the host's bytes.
    let is_shared = |global: &Global| {
        let differs_by_side = !global.is_constant || global.addresses().next().is_some();
        module.shares_memory && global.source.is_some() && differs_by_side
    };
    let is_mappable = |(name, global): &(&Name, &Global)| {
        global.linkage == Linkage::Internal
            && !global.declare_target
            && has_identity(global)
            && (is_shared(global) || handed_out.contains(name) && may_be_on_device(name, global))
    };
    module.globals.iter().filter(is_mappable).map(|(name, _)| name.clone()).collect()
}

/// Notes the globals whose addresses a function uses for more than reading and writing them.
fn note_handed_out<'a>(body: &'a Graph<Construct>, found: &mut FxHashSet<&'a Name>) {
    let mut derived = FxHashMap::default();
    body.visit_operands(&mut |operand, plain| {
        let global = match operand {
            Operand::Global(name) => name,
            Operand::Temp(temp) if derived.contains_key(temp) => derived[temp],
            _ => return,
        };
        match plain.map(|plain| (plain.result, &plain.operation)) {
            Some((Some(result), Operation::Offset { .. })) => drop(derived.insert(result, global)),
            Some((_, Operation::Load { .. } | Operation::Copy { .. } | Operation::Fill { .. })) => {}
            Some((_, Operation::Store { value, .. })) if value != operand => {}
            _ => drop(found.insert(global)),
        }
    });
}

impl LinkedProgram {
    /// Decides which variables the device has, and makes the regions that map one of them use it by name.
    pub(super) fn settle_statics(&mut self) {
        self.use_directly(|program, name| program.is_table_of_addresses(name));
        self.find_reached();
        self.statics = self.find_statics();
        self.use_directly(|program, name| {
            program.statics.registered.contains_key(name) && program.statics.has(name)
        });
    }

    pub(super) fn find_reached(&mut self) {
        (self.reached, self.addressed_functions) = super::survey::survey_program(self);
        // Probes may change the order in which they are met, and must not change a function's number.
        self.addressed_functions.sort();
    }

    pub(super) fn use_directly(&mut self, is_chosen: impl Fn(&Self, &Name) -> bool) {
        for index in 0..self.kernels.len() {
            let mapped = self.kernels[index].mapped_statics.iter().filter(|it| is_chosen(self, &it.symbol));
            let symbols: FxHashMap<_, _> = mapped.map(|it| (it.variable, it.symbol.clone())).collect();
            if !symbols.is_empty() {
                let global = |operand: &Operand| symbols.get(&operand.as_variable()?).cloned();
                self.kernels[index].body.substitute(&|operand| global(operand).map(Operand::Global));
            }
        }
    }

    /// Whether a constant holds addresses, and the device can have all that they lead to. A copy of the
    /// host's bytes would then be of less use than a constant of its own.
    pub(super) fn is_table_of_addresses(&self, name: &Name) -> bool {
        let globals = &self.module.globals;
        let is_available = |name: &Name| {
            let global = &globals[name];
            global.contents.is_some() && (global.is_constant || self.host_addresses.contains_key(name))
        };
        globals[name].is_constant
            && globals[name].addresses().next().is_some()
            && self.with_addressed([name], |_| true).iter().all(is_available)
    }

    /// `roots`, and the variables that their initializers lead to through those that `is_followed`.
    pub(super) fn with_addressed<'a>(
        &self,
        roots: impl IntoIterator<Item = &'a Name>,
        is_followed: impl Fn(&Name) -> bool,
    ) -> IndexSet<Name> {
        let (globals, mut next) = (&self.module.globals, 0);
        let mut found: IndexSet<Name> = roots.into_iter().cloned().collect();
        while let Some(holder) = found.get_index(next) {
            next += 1;
            let addressed = globals[holder].addresses().filter(|it| globals.contains_key(*it));
            found.extend(addressed.filter(|it| is_followed(it)).cloned());
        }
        found
    }

    /// The globals that the kernels and their callees name.
    pub(super) fn named_globals(&self) -> IndexSet<&Name> {
        let callees = self.reached.iter().filter_map(|name| self.module.functions.get(name));
        let mut named = IndexSet::new();
        for body in self.kernels.iter().map(|it| &it.body).chain(callees.map(|it| &it.body)) {
            body.visit_operands(&mut |operand, _| {
                if let Operand::Global(name) = operand {
                    named.insert(name);
                }
            });
        }
        named
    }

    fn find_statics(&self) -> Statics {
        let (globals, named) = (&self.module.globals, self.named_globals());
        // OpenMP 5.2, 7.8: a device function's `static` is a device variable, and so is whatever one points to.
        let is_declared = |(name, global): &(&Name, &Global)| {
            let is_local = global.source.as_ref().is_some_and(|source| source.is_local);
            let is_named_local = is_local && !global.is_constant && named.contains(name);
            global.contents.is_some()
                && (global.declare_target || is_named_local)
                && !self.links.contains_key(*name)
        };
        let declared = globals.iter().filter(is_declared).map(|(name, _)| name);
        let permanent = self.with_addressed(declared, |name| !self.links.contains_key(name));
        let unlinked = named.iter().copied().filter(|name| !self.links.contains_key(*name));
        let used = self.with_addressed(permanent.iter().chain(unlinked), |_| true);
        let held: FxHashSet<&Name> = used.iter().flat_map(|name| globals[name].addresses()).collect();

        let mut statics = Statics::default();
        for name in &used {
            let residence = match &globals[name] {
                Global { declare_target: true, contents: Some(_), .. } => Residence::Permanent,
                global if !has_identity(global) => continue,
                global if global.is_constant => Residence::Constant,
                _ if permanent.contains(name) => Residence::Permanent,
                _ if held.contains(name) => Residence::Reserved,
                _ => continue,
            };
            statics.residences.insert(name.clone(), residence);
        }
        let linked = named.into_iter().filter(|name| self.links.contains_key(*name));
        for name in statics.residences.keys().chain(linked) {
            statics.registered.extend(self.host_addresses.get(name).map(|it| (name.clone(), it.clone())));
        }
        statics
    }

    pub(super) fn describe_variables(&self) -> Vec<manifest::Variable> {
        let Statics { residences, registered, .. } = &self.statics;
        let describe = |symbol: &Name| {
            let Global { source, size, declare_target, .. } = &self.module.globals[symbol];
            let unnamed = if *declare_target { symbol } else { "a compound literal" };
            manifest::Variable {
                name: source.as_ref().map_or(unnamed, |source| &source.name).into(),
                symbol: symbol.to_string(),
                bytes: *size,
                residence: residences.get(symbol).copied().unwrap_or(Residence::Linked),
                link_pointer: self.links.get(symbol).and_then(|pointer| registered.get_index_of(pointer)),
            }
        };
        registered.keys().map(describe).collect()
    }

    /// The variables that a kernel finds only if they are mapped, though its construct may not name them.
    pub(super) fn reached_by(&self, code: &Specialised, points_to: &PointsTo) -> Vec<Reach> {
        let globals = &code.module.globals;
        let reach = |(variable, name): (usize, &Name)| {
            let is_reserved = self.statics.residences.get(name) == Some(&Residence::Reserved);
            let own = code.global_named(name).filter(|_| is_reserved);
            let is_addressed = own.is_some_and(|own| may_access(code, points_to, own));
            let is_linked = self.links.get(name).is_some_and(|pointer| globals.contains_key(pointer));
            (is_addressed || is_linked).then_some(Reach { variable, is_addressed })
        };
        self.statics.registered.keys().enumerate().filter_map(reach).collect()
    }
}

fn may_access(code: &Specialised, points_to: &PointsTo, global: GlobalId) -> bool {
    code.instructions().any(|(function, _, plain)| {
        let effects = points_to.effects(function, &plain.operation);
        effects.accesses().any(|(object, _)| [Object::Global(global), Object::Unknown].contains(object))
    })
}

impl Statics {
    pub fn residence(&self, name: &Name) -> Option<Residence> {
        self.residences.get(name).copied()
    }

    /// Whether the device has storage of its own for a variable.
    pub fn has(&self, name: &Name) -> bool {
        self.residences.contains_key(name)
    }
}
