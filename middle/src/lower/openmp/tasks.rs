//! `task` and `taskloop` (OpenMP 5.2, chapter 12).

use std::rc::Rc;

use ferry_frontend::ast::Leaf;

use super::copies::Copies;
use super::{DirectiveLowerer, NestedBody, Saved};
use crate::expand::iterations::{count_trips, unsigned_min};
use crate::ir::*;
use crate::resolve::Constituent;

/// How many tasks a `taskloop` makes where the program does not say.
const DEFAULT_TASKS: i64 = 64;

impl DirectiveLowerer<'_, '_> {
    pub(super) fn task(&mut self, constituent: &Rc<Constituent>, rest: &[Rc<Constituent>]) {
        let task = self.task_clauses(&Leaf::Task);
        // The firstprivate copies are made when the task is created.
        let body =
            self.inside(constituent, |this| this.with_private_copies(constituent, rest, |it| !it.copies_in));
        self.create_task(constituent, body, task);
    }

    /// `part` is the loop that each task runs a part of.
    pub(super) fn taskloop(&mut self, constituent: &Rc<Constituent>, part: &Rc<Constituent>) {
        let task = self.task_clauses(&Leaf::Taskloop);
        let mut bounds = self.bounds();
        // The last task may write an original before the others are created, so they copy a snapshot.
        let mut written_back = self.explicit_copies(part);
        written_back.retain(|_, privacy| privacy.copies_in && privacy.copies_out);
        let snapshots = self.privatize(&written_back);
        bounds.snapshots = snapshots.replacements.clone();
        let total = bounds.total(&mut self.c.builder);
        let asked = match self.directive.clauses.strict_grainsize.map(|size| self.c.scalar(size)) {
            Some(size) => {
                let size = self.positive(size);
                bounds.grain = Some(Saved::new(&mut self.c.builder, size.clone()));
                count_trips(
                    &mut self.c.builder,
                    Predicate::UnsignedLess,
                    [Operand::i64(0), total.clone()],
                    size,
                )
            }
            None => self.tasks_asked_for(&total),
        };
        let count = unsigned_min(&mut self.c.builder, asked, total);
        let saved_count = Saved::new(&mut self.c.builder, count.clone());
        self.for_each_index(count, |this, index| {
            let numbers = [Saved::new(&mut this.c.builder, index), saved_count];
            let body = this.inside(constituent, |this| this.divide(part, &bounds, Some(numbers)));
            this.create_task(constituent, body, task);
        });
        self.dissolve(snapshots);
    }

    fn tasks_asked_for(&mut self, iterations: &Operand) -> Operand {
        let clauses = &self.directive.clauses;
        let Some(asked) = clauses.grainsize.or(clauses.num_tasks) else { return Operand::i64(DEFAULT_TASKS) };
        let asked = self.c.scalar(asked);
        let asked = self.positive(asked);
        if clauses.grainsize.is_none() {
            return asked;
        }
        let whole_grains = self.c.builder.binary(BinaryOp::UnsignedDivide, iterations, asked);
        let is_short = self.c.builder.is_zero(&whole_grains);
        self.c.builder.select(is_short, Operand::i64(1), whole_grains)
    }

    /// A task that has no variables yet.
    fn task_clauses(&mut self, leaf: &Leaf) -> Task {
        let mut condition = self.if_clause(leaf);
        if (*leaf == Leaf::Task || self.directive.clauses.nogroup) && self.joins_unseen_reduction() {
            condition = Some(Operand::bool(false));
        }
        let is_final = self.directive.clauses.is_final.map(|it| self.c.condition(it));
        let priority = self.directive.clauses.priority.map(|it| self.c.scalar(it));
        let event = self.directive.clauses.event.map(|it| self.c.symbol(it).into());
        Task { condition, is_final, priority, event, dependences: self.dependences(), ..Task::default() }
    }

    /// Gives the task its copies of variables from outside, and the addresses of those that it shares.
    fn create_task(&mut self, constituent: &Constituent, mut body: NestedBody, mut task: Task) {
        let mut copies = Copies::default();
        for (symbol, mention) in self.free_symbols(&body) {
            let mut template = self.template(&symbol);
            let is_copied = match self.attribute(constituent, &symbol, mention) {
                Some(resolved) => resolved.attribute.is_private() || self.leads_to_participant(&symbol),
                // The task may outlive a saved value or a snapshot.
                None => template.scalar.is_some() || template.source.is_some(),
            };
            if !is_copied {
                task.shared.push(symbol.into());
                continue;
            }
            let original = Extent {
                address: symbol.clone().into(),
                bytes: self.c.builder.size_value(template.size),
                align: template.align,
            };
            if let Size::Dynamic(_) = template.size {
                template.size = Size::Dynamic(self.c.builder.variable(Variable::of(Scalar::I64)));
            }
            let pin = self.pin(&symbol);
            let copy = self.c.builder.variable(Variable { sharing: Sharing::Firstprivate, pin, ..template });
            copies.replacements.insert(symbol, copy);
            task.copies.push((copy, original));
        }
        copies.replace_in(&mut body.graph);
        self.emit(ConstructKind::Task(task), Some(body.graph));
    }
}
