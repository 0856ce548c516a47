//! Reductions that tasks take part in (OpenMP 5.2, 5.5.8 to 5.5.10).
//!
//! ```c
//! #pragma omp taskgroup task_reduction(+: sum)   // makes an accumulator, and in the end adds it to `sum`
//! #pragma omp task in_reduction(+: sum)          // adds its own copy to the accumulator
//! sum += 1;
//! ```
//!
//! With the `task` modifier, each thread has an accumulator beside its private copy. The storage that a task names is an
//! original or a private copy, and its address tells the accumulator. The constructs in the same function are asked
//! first, and then the runtime. A task whose function shows no such construct runs at once, since it may name the
//! private copy of the task that creates it.

use std::rc::Rc;

use ferry_abi::task_reduction::{DESTINATION, OFFER, WITHDRAW};
use ferry_frontend::ast::{self, ExpressionKind, Leaf, Node, StatementKind};

use super::copies::Copies;
use super::{DirectiveLowerer, Saved};
use crate::ir::*;
use crate::resolve::{Constituent, Kind};

#[derive(Clone)]
pub(super) struct Accumulator {
    root: ast::VariableId,
    is_whole_variable: bool,
    /// The first of the elements by which tasks name it.
    named: VariableId,
    count: Saved,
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

    /// Whether the directive's body has a task, or a call that may create one.
    pub(super) fn may_create_tasks(&self) -> bool {
        let creates = |node: Node| match node {
            Node::Expression(it) => matches!(it.kind, ExpressionKind::Call { .. }),
            Node::Statement(it) => matches!(&it.kind, StatementKind::OpenMp(inner)
                if inner.leaves.iter().any(|it| matches!(it, Leaf::Task | Leaf::Taskloop | Leaf::InReduction))),
        };
        self.directive.syntax.body.children().into_iter().any(|it| it.path_to(&creates).is_some())
    }

    /// Has the tasks that follow, if they name `offer.original`, add to `offer.private`. Those in other functions add to
    /// `elsewhere`.
    pub(super) fn offer_to_tasks(&mut self, item: &ast::Locator, offer: &Reduction, elsewhere: &Operand) {
        let builder = &mut self.c.builder;
        let bytes = builder.binary(BinaryOp::Multiply, &offer.count, Operand::size(offer.combination.size()));
        builder.call(OFFER, vec![offer.original.clone(), bytes, elsewhere.clone()]);
        let accumulator = Accumulator {
            root: item.root,
            is_whole_variable: item.sections.is_empty(),
            named: builder.spill(&offer.original),
            count: Saved::new(builder, offer.count.clone()),
            address: builder.spill(&offer.private),
            depth: self.c.surroundings.constituents.len(),
        };
        self.c.surroundings.accumulators.push(accumulator);
    }

    /// Ends all offers but the first `kept`.
    pub(super) fn withdraw_offers(&mut self, kept: usize) {
        for accumulator in self.c.surroundings.accumulators.split_off(kept) {
            let named = self.c.builder.read(accumulator.named);
            self.c.builder.call(WITHDRAW, vec![named]);
        }
    }

    /// A thread's accumulator for an item, as a reduction into the thread's private copy.
    pub(super) fn thread_accumulator(&mut self, item: &Reduction, copies: &mut Copies) -> Reduction {
        let bytes =
            self.c.builder.binary(BinaryOp::Multiply, &item.count, Operand::size(item.combination.size()));
        let size = self.size_of_bytes(&bytes);
        let storage = self.private_storage(Variable::bytes(size, item.combination.variable().align), copies);
        Reduction { private: storage.into(), ..item.clone() }
    }

    /// The accumulators for a variable that the same thread has made in this function, outermost first.
    fn accumulators_of(&self, root: ast::VariableId) -> Vec<Accumulator> {
        let super::Surroundings { accumulators, constituents, .. } = &self.c.surroundings;
        let forks = |it: &Rc<Constituent>| matches!(it.kind, Kind::Target | Kind::Teams | Kind::Parallel);
        let is_visible = |it: &&Accumulator| it.root == root && !constituents[it.depth..].iter().any(forks);
        accumulators.iter().filter(is_visible).cloned().collect()
    }

    /// Where a task adds its copy of an item of `in_reduction`.
    pub(super) fn destination(&mut self, listed: &ast::Locator, item: &Reduction) -> Operand {
        let accumulators = self.accumulators_of(listed.root);
        let builder = &mut self.c.builder;
        if let Some(same) =
            accumulators.last().filter(|it| it.is_whole_variable && listed.sections.is_empty())
        {
            return builder.read(same.address);
        }
        let mut found = builder.call_for(Scalar::Pointer, DESTINATION, vec![item.original.clone()]);
        for Accumulator { named, count, address, .. } in accumulators {
            let (named, count, address) = (builder.read(named), count.get(builder), builder.read(address));
            let starts_alike = builder.compare(Predicate::Equal, named, &item.original);
            let fits = builder.compare(Predicate::UnsignedLessOrEqual, &item.count, count);
            let matches = builder.binary(BinaryOp::And, starts_alike, fits);
            found = builder.select(matches, address, found);
        }
        found
    }

    pub(super) fn joins_unseen_reduction(&self) -> bool {
        self.directive.clauses.participants.iter().any(|root| self.accumulators_of(*root).is_empty())
    }

    /// Whether a symbol is the pointer of a section in `in_reduction`. It counts as it is when the task is created.
    pub(super) fn leads_to_participant(&self, symbol: &Symbol) -> bool {
        let clauses = &self.directive.clauses;
        let Some(root) = self.origin(symbol).filter(|it| clauses.participants.contains(it)) else {
            return false;
        };
        self.c.unit.variables[root].ty.is_pointer()
            && clauses.reductions.iter().any(|(_, item)| item.root == root && !item.sections.is_empty())
    }
}
