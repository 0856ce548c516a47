//! The constructs that divide work: loops, `sections`, `single` and `scope` (OpenMP 5.2, chapter 11).
//!
//! Every divided loop counts from zero, and its body computes the user's variable. `for lastprivate(x)` on
//! `for (i = 10; i < n; i += 2) x = a[i];` becomes:
//!
//! ```text
//! trips = 10 < n ? (n - 11) / 2 + 1 : 0
//! loop index below trips, among threads {
//!   i' = 10 + index * 2;  ran_last = index == trips - 1
//!   x' = a[i']
//! }
//! if (ran_last) x = x'
//! barrier
//! ```
//!
//! `i'` and `x'` are the thread's private copies. The host and the device each decide later who runs which index.

use std::rc::Rc;

use ferry_diagnostics::Diagnostic;
use ferry_frontend::ast::{self, Body};
use indexmap::IndexMap;

use super::copies::Copies;
use super::inner_loops::Tally;
use super::loops::{Progression, rectangular};
use super::{DirectiveLowerer, Saved};
use crate::expand::iterations::{iteration_number, total_trips};
use crate::ir::*;
use crate::resolve::{ClauseValue, Constituent, Division, Kind};

/// What is evaluated before a loop construct starts.
#[derive(Default)]
pub(super) struct Bounds {
    trips: Vec<Saved>,
    pub counters: Vec<Progression>,
    linear: Vec<Progression>,
    /// What firstprivate copies start from, where that is not their original.
    pub snapshots: IndexMap<Symbol, VariableId>,
    /// `grainsize(strict: ...)`.
    pub grain: Option<Saved>,
}

impl Bounds {
    pub fn trips(&self, builder: &mut Builder<Construct>) -> Vec<Operand> {
        self.trips.iter().map(|trips| trips.get(builder)).collect()
    }

    pub fn total(&self, builder: &mut Builder<Construct>) -> Operand {
        let trips = self.trips(builder);
        total_trips(builder, trips)
    }

    fn number(&self, builder: &mut Builder<Construct>, indices: &[Operand]) -> Operand {
        let trips = self.trips(builder);
        iteration_number(builder, trips.into_iter().zip(indices.iter().cloned()))
    }
}

/// The variables in which a loop's body notes where it is.
#[derive(Clone, Copy)]
struct Notes {
    is_last: Option<VariableId>,
    /// Whether this thread has run the body for the last time, where that need not be in the last iteration.
    ran_body_last: Option<VariableId>,
    tally: Option<Tally>,
    /// The number of the current iteration, counting from one.
    number: Option<VariableId>,
}

/// A schedule that gives a thread the same iterations in every loop of the same length (OpenMP 5.2, 4.4.5).
fn reproducible(Schedule { kind, chunk }: Schedule) -> Schedule {
    match kind {
        ScheduleKind::Static | ScheduleKind::Auto => Schedule { kind, chunk },
        ScheduleKind::Dynamic | ScheduleKind::Guided => {
            Schedule { kind: ScheduleKind::Static, chunk: chunk.or(Some(Operand::i64(1))) }
        }
        ScheduleKind::Runtime => Schedule { kind: ScheduleKind::Auto, chunk },
    }
}

impl DirectiveLowerer<'_, '_> {
    pub(super) fn worksharing(&mut self, constituent: &Rc<Constituent>) {
        let is_alone = matches!(constituent.kind, Kind::Loop(it) if !it.among_teams && !it.among_threads);
        self.in_lanes(self.promise_alone().filter(|_| is_alone), |this| {
            let bounds = this.bounds();
            this.divide(constituent, &bounds, None);
        });
    }

    /// For a `taskloop`, `task` is this task's number and the number of tasks.
    pub(super) fn divide(
        &mut self,
        constituent: &Rc<Constituent>,
        bounds: &Bounds,
        task: Option<[Saved; 2]>,
    ) {
        let Kind::Loop(division) = constituent.kind else { unreachable!("only a loop is divided") };
        let has_threads = division.among_threads;
        let mut wanted = self.explicit_copies(constituent);
        self.declare_loop_variables();
        bounds.snapshots.keys().for_each(|original| wanted[original].copies_in = false);
        let mut copies = self.privatize(&wanted);
        for (original, snapshot) in &bounds.snapshots {
            let template = self.template(original);
            self.c.builder.assign(&template, copies.replacements[original], *snapshot);
        }
        self.privatize_reductions(constituent, &mut copies);
        let conditionals = self.conditionals(has_threads, &mut copies);
        let reads_what_it_writes = wanted.values().any(|privacy| privacy.copies_in && privacy.copies_out);
        if has_threads && (reads_what_it_writes || !bounds.linear.is_empty()) {
            self.emit(ConstructKind::Barrier, None);
        }

        let late = Vec::from_iter(self.left_by_last_run().into_iter().map(|it| self.c.symbol(it)));
        let late = Vec::from_iter(copies.copied_out.extract_if(.., |it| late.contains(it)));
        let notes = Notes {
            ran_body_last: (!late.is_empty()).then(|| self.c.builder.spill(Operand::bool(false))),
            tally: self.tally(),
            is_last: (!copies.copied_out.is_empty()).then(|| self.c.builder.spill(Operand::bool(false))),
            number: (!conditionals.is_empty()).then(|| self.c.builder.spill(Operand::i64(0))),
        };
        let mut nest = self.divided_loop(division, bounds, task);
        nest.scan = self.scan(&mut copies);
        let mut body = self.inside(constituent, |this| this.loop_body(&nest, bounds, notes)).graph;
        copies.replace_in(&mut body);
        if let Some(number) = notes.number {
            self.track_assignments(&mut body, &conditionals, number);
        }
        // Whole iterations in their order satisfy every dependence that a doacross loop can state.
        if self.directive.clauses.is_doacross {
            body = self.graph(|this| this.emit(ConstructKind::Ordered, Some(body)));
        }
        self.emit(ConstructKind::Loop(nest), Some(body));

        if let Some(is_last) = notes.is_last {
            self.copy_out_if(is_last, bounds, &copies);
        }
        if let Some(ran_body_last) = notes.ran_body_last {
            copies.copied_out = late;
            self.copy_out_if(ran_body_last, bounds, &copies);
        }
        self.copy_out_conditionally(&conditionals, has_threads);
        self.dissolve(copies);
        if division.waits {
            self.emit(ConstructKind::Barrier, None);
        }
    }

    fn copy_out_if(&mut self, ran_last: VariableId, bounds: &Bounds, copies: &Copies) {
        let (condition, after) = (self.c.builder.read(ran_last), self.c.builder.new_block());
        self.c.builder.continue_if(condition, after);
        for (counter, trips) in bounds.counters.iter().zip(&bounds.trips) {
            if let Some(copy) = copies.replacements.get(&self.c.symbol(counter.variable)) {
                let past_the_end = trips.get(&mut self.c.builder);
                self.progress(counter, *copy, past_the_end);
            }
        }
        self.copy_out(copies);
        self.c.builder.fall_into(after);
    }

    pub(super) fn bounds(&mut self) -> Bounds {
        let mut bounds = Bounds::default();
        match &self.directive.syntax.body {
            Body::Loops(nest) => {
                if nest.scan.is_some() && rectangular(nest).len() < nest.loops.len() {
                    let refusal =
                        Diagnostic::unsupported(self.c.builder.span, "`scan` in a non-rectangular loop nest");
                    self.c.diagnostics.push(refusal.with_help("scan in one loop over a packed index"));
                }
                for canonical in rectangular(nest) {
                    let (counter, trips) = self.at(canonical.span, |this| this.canonical_loop(canonical));
                    bounds.counters.push(counter);
                    bounds.trips.push(Saved::new(&mut self.c.builder, trips));
                }
            }
            Body::Sections(sections) => {
                bounds.trips.push(Saved::Constant(Operand::i32(sections.len() as i32)))
            }
            _ => unreachable!("a worksharing construct has loops or sections"),
        }
        for &(variable, step) in &self.directive.clauses.linear {
            if bounds.counters.iter().all(|counter| counter.variable != variable) {
                bounds.linear.push(self.linear(variable, step));
            }
        }
        bounds
    }

    fn declare_loop_variables(&mut self) {
        let Body::Loops(nest) = &self.directive.syntax.body else { return };
        for canonical in nest.loops.iter().filter(|canonical| canonical.declares_variable) {
            self.c.declare(canonical.variable);
        }
    }

    fn divided_loop(&mut self, division: Division, bounds: &Bounds, task: Option<[Saved; 2]>) -> Loop {
        let clauses = &self.directive.clauses;
        let among_teams = division.among_teams.then(|| self.schedule(clauses.dist_schedule));
        let among_threads = division.among_threads.then(|| self.schedule(clauses.schedule));
        let among_threads =
            among_threads.map(|it| if clauses.is_reproducible { reproducible(it) } else { it });
        let is_simd =
            self.directive.syntax.leaves.last() == Some(&ast::Leaf::Simd) && self.promise().is_some();
        let dimensions = bounds.trips.iter().map(|trips| {
            let trips = trips.get(&mut self.c.builder);
            Dimension { index: self.c.builder.variable(Variable::of(self.c.builder.type_of(&trips))), trips }
        });
        let is_short = matches!(&bounds.counters[..], [only] if only.never_wraps);
        let is_ordered = clauses.is_ordered;
        let is_whole =
            matches!(&self.directive.syntax.body, Body::Loops(it) if it.loops.len() == bounds.trips.len());
        let safelen = clauses.most_lanes.filter(|lanes| is_whole && *lanes > 1);
        let dimensions = dimensions.collect();
        let among_tasks = task.map(|task| {
            task.map(|saved| {
                let value = saved.get(&mut self.c.builder);
                self.c.builder.resize(value, Scalar::I32, false)
            })
        });
        Loop {
            dimensions,
            among_tasks,
            grain: bounds.grain.as_ref().map(|grain| grain.get(&mut self.c.builder)),
            among_teams,
            among_threads,
            is_ordered,
            is_simd,
            safelen,
            is_short,
            ..Loop::default()
        }
    }

    /// A scan combines its items as it goes, so they are no longer among the `copies`.
    fn scan(&mut self, copies: &mut Copies) -> Option<Scan> {
        let Body::Loops(ast::LoopNest { scan: Some(kind), .. }) = self.directive.syntax.body else {
            return None;
        };
        let is_input = self.c.builder.variable(Variable::of(Scalar::Bool));
        Some(Scan {
            items: copies.reductions.take()?.items,
            is_inclusive: kind == ast::ScanKind::Inclusive,
            is_input,
        })
    }

    fn schedule(&mut self, clause: Option<(ScheduleKind, Option<ClauseValue>)>) -> Schedule {
        let (kind, chunk) = clause.unwrap_or((ScheduleKind::Auto, None));
        let chunk = chunk.map(|chunk| self.clause_value(chunk));
        Schedule { kind, chunk: chunk.map(|chunk| self.positive(chunk)) }
    }

    fn loop_body(&mut self, nest: &Loop, bounds: &Bounds, notes: Notes) {
        let indices: Vec<Operand> =
            nest.dimensions.iter().map(|dimension| self.c.builder.read(dimension.index)).collect();
        if let Some(flag) = notes.ran_body_last {
            let number = bounds.number(&mut self.c.builder, &indices);
            self.note_last_run(bounds, &number, flag);
        }
        let position = notes.tally.map(|tally| {
            let number = bounds.number(&mut self.c.builder, &indices);
            let runs = self.runs_before(bounds, tally, &number);
            self.c.builder.spill(runs)
        });
        for (counter, index) in bounds.counters.iter().zip(&indices) {
            let variable = self.c.symbol(counter.variable);
            self.progress(counter, variable, index.clone());
        }
        // An iteration that never runs the body must leave the variables as they are.
        if !bounds.linear.is_empty() && notes.ran_body_last.is_none() {
            let number = match position {
                Some(position) => self.c.builder.read(position),
                None => bounds.number(&mut self.c.builder, &indices),
            };
            self.set_linear_variables(bounds, &number);
        }
        if let Some(note) = notes.number {
            let before = bounds.number(&mut self.c.builder, &indices);
            let number = self.c.builder.binary(BinaryOp::Add, before, Operand::i64(1));
            self.c.builder.store(note, number);
        }
        if let Some(ran_last) = notes.is_last {
            let mut is_last = Operand::bool(true);
            for (trips, index) in bounds.trips.iter().zip(&indices) {
                let (trips, one) =
                    (trips.get(&mut self.c.builder), Operand::integer(self.c.builder.type_of(index), 1));
                let last = self.c.builder.binary(BinaryOp::Subtract, trips, one);
                let is_at_end = self.c.builder.compare(Predicate::Equal, index, last);
                is_last = self.c.builder.binary(BinaryOp::And, is_last, is_at_end);
            }
            self.c.builder.store(ran_last, is_last);
        }
        match &self.directive.syntax.body {
            Body::Loops(loops) if let Some(scan) = &nest.scan => self.phases(loops, scan.is_input),
            Body::Loops(loops) => self.inner_loops(&loops.loops[indices.len()..], &|this| {
                if let Some(position) = position {
                    let number = this.c.builder.read(position);
                    this.set_linear_variables(bounds, &number);
                    this.increase(position, Operand::i64(1));
                }
                this.c.iteration(&loops.body);
            }),
            Body::Sections(sections) => self.sections(sections, indices[0].clone()),
            _ => unreachable!("a worksharing construct has loops or sections"),
        }
    }

    fn set_linear_variables(&mut self, bounds: &Bounds, number: &Operand) {
        for linear in &bounds.linear {
            let variable = self.c.symbol(linear.variable);
            self.progress(linear, variable, number.clone());
        }
    }

    fn phases(&mut self, nest: &ast::LoopNest, is_input: VariableId) {
        let [input, scan] = nest.phases().expect("the loop has `scan`");
        let builder = &mut self.c.builder;
        let (is_input, second, after) = (builder.read(is_input), builder.new_block(), builder.new_block());
        builder.continue_if(is_input, second);
        self.c.statement(input);
        self.c.builder.terminate(Terminator::Jump(after), second);
        self.c.statement(scan);
        self.c.builder.fall_into(after);
    }

    fn sections(&mut self, sections: &[ast::Statement], index: Operand) {
        let cases: Vec<(u128, BlockId)> =
            (0..sections.len()).map(|at| (at as u128, self.c.builder.new_block())).collect();
        let after = self.c.builder.new_block();
        self.c
            .builder
            .terminate(Terminator::Switch { value: index, cases: cases.clone(), default: after }, after);
        for (section, (_, block)) in sections.iter().zip(cases) {
            self.c.builder.switch_to(block);
            self.c.statement(section);
            self.c.builder.fall_into(after);
        }
    }

    pub(super) fn single(&mut self, constituent: &Rc<Constituent>) {
        let broadcast: Vec<_> =
            self.directive.clauses.copyprivate.iter().map(|it| self.c.symbol(*it)).collect();
        let ran_it = (!broadcast.is_empty()).then(|| self.c.builder.spill(Operand::bool(false)));
        let body = self.inside(constituent, |this| {
            this.with_private_copies(constituent, &[], |_| true);
            if let Some(ran_it) = ran_it {
                this.c.builder.store(ran_it, Operand::bool(true));
            }
        });
        self.emit(ConstructKind::Single, Some(body.graph));
        let Some(ran_it) = ran_it else { return self.barrier_unless_nowait() };
        let variables = broadcast.into_iter().map(|symbol| {
            let Variable { size, align, .. } = self.template(&symbol);
            Extent { address: symbol.into(), bytes: self.c.builder.size_value(size), align }
        });
        let variables = variables.collect();
        let is_source = self.c.builder.read(ran_it);
        self.emit(ConstructKind::Broadcast { is_source, variables }, None);
    }

    pub(super) fn scope(&mut self, constituent: &Rc<Constituent>) {
        let wanted = self.explicit_copies(constituent);
        let mut copies = self.privatize(&wanted);
        self.privatize_reductions(constituent, &mut copies);
        let mut body = self.inside(constituent, |this| this.constituents(&[])).graph;
        copies.replace_in(&mut body);
        self.c.builder.append(body);
        self.dissolve(copies);
        self.barrier_unless_nowait();
    }

    fn barrier_unless_nowait(&mut self) {
        if !self.directive.clauses.nowait {
            self.emit(ConstructKind::Barrier, None);
        }
    }
}
