//! Reductions that tasks take part in (OpenMP 5.2, 5.5.8 to 5.5.10).
//!
//! ```c
//! #pragma omp taskgroup task_reduction(+: sum)   // makes an accumulator, and in the end adds it to `sum`
//! #pragma omp task in_reduction(+: sum)          // adds its own copy to the accumulator
//! sum += 1;
//! ```
//!
//! With the `task` modifier, each thread has an accumulator beside its private copy. A task whose function shows no such
//! construct adds its copy to the variable that it names, under a lock. That may be the private copy of the task that
//! creates it, so it runs at once.

use std::rc::Rc;

use ferry_frontend::ast;

use super::DirectiveLowerer;
use super::copies::Copies;
use crate::ir::*;
use crate::resolve::{Constituent, Kind};

pub(super) struct Accumulator {
    root: ast::VariableId,
    text: Name,
    /// Holds the address of its first element.
    address: VariableId,
    /// How many constituents stand around it.
    depth: usize,
}

impl DirectiveLowerer<'_, '_> {
    pub(super) fn taskgroup(&mut self, constituent: &Rc<Constituent>, rest: &[Rc<Constituent>]) {
        let mut copies = Copies::default();
        self.privatize_reductions(constituent, &mut copies);
        self.enclose(ConstructKind::Taskgroup, constituent, rest);
        self.dissolve(copies);
    }

    /// Lets the tasks that follow find the elements at `address`.
    pub(super) fn offer_to_tasks(&mut self, item: &ast::Locator, address: &Operand) {
        let (address, depth) = (self.c.builder.spill(address), self.c.surroundings.constituents.len());
        self.c.surroundings.accumulators.push(Accumulator {
            root: item.root,
            text: item.text.clone(),
            address,
            depth,
        });
    }

    /// A thread's accumulator for an item, as a reduction into the thread's private copy.
    pub(super) fn thread_accumulator(&mut self, item: &Reduction, copies: &mut Copies) -> Reduction {
        let bytes =
            self.c.builder.binary(BinaryOp::Multiply, &item.count, Operand::size(item.combination.size()));
        let size = self.size_of_bytes(&bytes);
        let storage = self.private_storage(Variable::bytes(size, item.combination.variable().align), copies);
        Reduction { private: storage.into(), ..item.clone() }
    }

    /// The variable that holds the address of an item's accumulator, if the same thread has made one in this function.
    pub(super) fn accumulator(&self, item: &ast::Locator) -> Option<VariableId> {
        let super::Surroundings { accumulators, constituents, .. } = &self.c.surroundings;
        let found = accumulators.iter().rfind(|it| it.root == item.root && it.text == item.text)?;
        let forks = |it: &Rc<Constituent>| matches!(it.kind, Kind::Target | Kind::Teams | Kind::Parallel);
        (!constituents[found.depth..].iter().any(forks)).then_some(found.address)
    }

    pub(super) fn joins_unseen_reduction(&self) -> bool {
        let clauses = &self.directive.clauses;
        clauses
            .reductions
            .iter()
            .any(|(_, item)| clauses.participants.contains(&item.root) && self.accumulator(item).is_none())
    }
}
