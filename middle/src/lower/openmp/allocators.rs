//! Private copies that an allocator gives, and the allocators that a `target` region makes (OpenMP 5.2, 6.6 and 6.8).

use ferry_frontend::ast::{Allocation, RegionAllocator};

use super::DirectiveLowerer;
use super::copies::Copies;
use crate::ir::*;

impl<'l> DirectiveLowerer<'l, '_> {
    fn allocation(&self, original: &Symbol) -> Option<&'l Allocation> {
        self.directive.clauses.allocation(self.origin(original)?).map(|(allocation, _)| allocation)
    }

    /// Where an `allocate` clause puts the copies of a variable.
    pub(super) fn pin(&self, original: &Symbol) -> Option<Pin> {
        self.directive.clauses.pin(self.origin(original)?)
    }

    /// Whether a copy that the runtime makes would not be as an `allocate` clause asks.
    pub(super) fn needs_allocated_copy(&self, original: &Symbol) -> bool {
        self.allocation(original).is_some_and(|it| it.handle.is_some() || it.align > 1)
    }

    /// Storage for a private copy of `original`, as an `allocate` clause asks.
    pub(super) fn allocated_storage(
        &mut self,
        original: &Symbol,
        variable: Variable,
        copies: &mut Copies,
    ) -> VariableId {
        let Some(Allocation { handle, align, .. }) = self.allocation(original) else {
            return self.private_storage(variable, copies);
        };
        let variable = Variable { pin: self.pin(original), align: variable.align.max(*align), ..variable };
        let Some(handle) = handle else { return self.private_storage(variable, copies) };
        let variable = self.with_own_size(variable);
        let [copy, block] = self.c.allocate_from(handle, variable);
        copies.blocks.push(block);
        copy
    }

    /// The `allocate` directive. An allocator that is not predefined has been asked at the declaration.
    pub(super) fn pin_variables(&mut self) {
        for (variable, ..) in &self.directive.clauses.allocations {
            if let Symbol::Local(local) = self.c.symbol(*variable) {
                self.c.builder.locals.variables[local].pin = self.directive.clauses.pin(*variable);
            }
        }
    }

    /// Emits `body` with the allocators of `uses_allocators` in the place of their variables.
    pub(super) fn with_region_allocators(&mut self, body: impl FnOnce(&mut Self)) {
        if self.directive.clauses.region_allocators.is_empty() {
            return body(self);
        }
        let (mut body, mut copies, mut handles) = (self.graph(body), Copies::default(), Vec::new());
        for RegionAllocator { handle, space, traits } in &self.directive.clauses.region_allocators {
            let (count, traits) = match traits {
                Some((array, count)) => (*count, self.c.symbol(*array).into()),
                None => (0, Operand::zero(Scalar::Pointer)),
            };
            let arguments = vec![Operand::size(*space), Operand::i32(count as i32), traits];
            let made = self.c.builder.call_for(Scalar::I64, "omp_init_allocator", arguments);
            handles.push(self.c.builder.spill(&made));
            let original = self.c.symbol(*handle);
            let copy = self.private_copy(&original, Sharing::Private, &mut copies);
            self.c.builder.store(copy, made);
        }
        copies.replace_in(&mut body);
        self.c.builder.append(body);
        for handle in handles {
            let handle = self.c.builder.read(handle);
            self.c.builder.call("omp_destroy_allocator", vec![handle]);
        }
    }
}
