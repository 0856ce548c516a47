//! Lets the device call a function through the host's pointer to it (OpenMP 5.2, 7.8.3).
//!
//! ```c
//! #pragma omp declare target enter(square) indirect
//! int (*f)(int) = square;
//! #pragma omp target
//! y = f(x);
//! ```
//!
//! On the device a function's address is a small number, and a call through a pointer is a switch over those. `f` holds the
//! host's address of `square`. So the module has a variable, which the runtime sets to that address, and the call compares
//! the pointer with it first. The pointer itself never changes, wherever it is stored.

use ferry_abi::manifest::host_pointer;

use super::link::{DeviceUnit, LinkedProgram};
use crate::ir::*;

impl DeviceUnit {
    /// The `indirect` functions that it defines or names, each with the symbol that must hold its address.
    pub(crate) fn function_cells(&self) -> impl Iterator<Item = (&Name, Name)> {
        let defined = self.module.functions.iter().map(|(name, it)| (name, &it.attributes));
        let declared = self.module.declarations.iter().map(|(name, it)| (name, &it.attributes));
        let indirect = defined.chain(declared).filter(|(_, attributes)| attributes.is_indirect);
        indirect.map(|(name, _)| (name, self.cell_of(name)))
    }
}

impl LinkedProgram {
    /// The variable that holds the host's address of a function, if that is `indirect`.
    pub(super) fn host_pointer_to(&self, function: &Name) -> Option<Name> {
        self.indirect_functions.get(function).map(|symbol| host_pointer(symbol).into())
    }

    pub(super) fn add_pointers_to_functions(&mut self) {
        for pointer in self.indirect_functions.values().map(|symbol| Name::from(host_pointer(symbol))) {
            self.module.globals.insert(pointer.clone(), Global::internal(8, 8, Instances::One));
            self.statics.host_pointers.insert(pointer);
        }
    }
}
