//! One kernel's code, as the later passes see it.

use ferry_diagnostics::Span;
use index_vec::{IndexVec, index_vec};

use super::{Argument, Instance};
use crate::device::Hardware;
use crate::device::ids::{ArgumentId, ENTRY, FunctionId, GlobalId};
use crate::device::survey::KernelShape;
use crate::ir::*;

/// One kernel's code. Its module has every global that it mentions.
pub(in crate::device) struct Specialised {
    pub module: Module<Region>,
    pub instances: IndexVec<FunctionId, Instance>,
    /// One for each parameter of the entry.
    pub arguments: IndexVec<ArgumentId, Argument>,
    /// The function pointers that calls switch on.
    pub dispatches: Vec<(FunctionId, Operand)>,
    /// The operands of `num_threads` and `omp_set_num_threads` in team code.
    pub thread_counts: Vec<(FunctionId, Operand)>,
    /// The reductions that leave a result for each warp in shared memory.
    pub partial_results: Vec<PartialResults>,
    pub shape: KernelShape,
    pub hardware: Hardware,
    /// The functions, each after those that it calls unless they recurse.
    pub callees_first: Vec<FunctionId>,
}

pub(in crate::device) struct PartialResults {
    /// The directive.
    pub span: Span,
    /// The variable that they are combined into, unless that is reached through a pointer.
    pub original: Option<(FunctionId, VariableId)>,
    pub name: Option<Name>,
    pub bytes: u64,
}

impl Specialised {
    pub fn kernel_symbol(&self) -> &Name {
        &self.instances[ENTRY].name
    }

    /// The function that an operation calls, if the kernel defines it.
    pub fn callee(&self, operation: &Operation) -> Option<FunctionId> {
        self.module.functions.get_index_of(operation.callee_name()?).map(FunctionId::new)
    }

    pub fn functions(&self) -> impl Iterator<Item = (FunctionId, &Function<Region>)> {
        self.module.functions.values().enumerate().map(|(index, function)| (FunctionId::new(index), function))
    }

    pub fn functions_mut(&mut self) -> impl Iterator<Item = (FunctionId, &mut Function<Region>)> {
        self.instances.indices().zip(self.module.functions.values_mut())
    }

    /// A side table that starts with `value` for each function.
    pub fn for_each_function<T: Clone>(&self, value: T) -> IndexVec<FunctionId, T> {
        index_vec![value; self.instances.len()]
    }

    pub fn globals(&self) -> impl Iterator<Item = (GlobalId, &Global)> {
        self.module.globals.values().enumerate().map(|(index, global)| (GlobalId::new(index), global))
    }

    pub fn global_named(&self, name: &Name) -> Option<GlobalId> {
        self.module.globals.get_index_of(name).map(GlobalId::new)
    }

    pub fn global_symbol(&self, id: GlobalId) -> &Name {
        self.module.globals.get_index(id.index()).expect("the index is this module's").0
    }

    /// The entry's parameter that an argument arrives in.
    pub fn parameter(&self, argument: ArgumentId) -> Temp {
        self.module.functions[ENTRY].parameters[argument.index()]
    }

    pub fn regions(&self, function: FunctionId) -> impl Iterator<Item = &Region> {
        self.module.functions[function].body.instructions().filter_map(Instruction::as_construct)
    }

    /// Each plain instruction with its function and, in thread code, its parallel region.
    pub fn instructions(&self) -> impl Iterator<Item = (FunctionId, Option<Span>, &Plain)> {
        self.functions().flat_map(move |(id, function)| {
            let own = function.body.plains().map(move |plain| (id, self.instances[id].region(), plain));
            own.chain(self.regions(id).flat_map(move |region| {
                region.body.plains().map(move |plain| (id, Some(region.span), plain))
            }))
        })
    }

    /// Merges each function's fact into those of its callers, direct or not.
    pub fn propagate_to_callers<T: Clone + PartialEq>(
        &self,
        facts: &mut IndexVec<FunctionId, T>,
        merge: impl Fn(&mut T, &T),
    ) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for caller in &self.callees_first {
                let mut merged = facts[*caller].clone();
                self.instances[*caller].callees.iter().for_each(|callee| merge(&mut merged, &facts[*callee]));
                changed |= merged != facts[*caller];
                facts[*caller] = merged;
            }
        }
    }
}
