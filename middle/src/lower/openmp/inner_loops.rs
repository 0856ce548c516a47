//! The loops of a `collapse` that are not divided, because their bounds vary or code stands around them.
//!
//! ```c
//! #pragma omp for collapse(2) linear(k) lastprivate(x)
//! for (int i = 0; i < n; i++)
//!   for (int j = i + 1; j < n; j++) x = packed[k++] = a[i][j];
//! ```
//!
//! Only the loop over `i` is divided. Its last iteration never runs the body, so `x` comes from the last that does. And `k`
//! depends on how often all earlier iterations run the body. A thread finds out both by counting the trips of other iterations.

use ferry_frontend::ast::{self, Body, CanonicalLoop};

use super::DirectiveLowerer;
use super::loops::rectangular;
use super::worksharing::Bounds;
use crate::ir::*;
use crate::lower::flow::ScopeKind;

/// How far a thread has counted, for `linear`. Each is an `I64`.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    iterations: VariableId,
    /// How often those divided iterations run the body.
    runs: VariableId,
}

impl<'l> DirectiveLowerer<'l, '_> {
    /// The directive's nest, if it has such loops.
    fn partly_divided_nest(&self) -> Option<&'l ast::LoopNest> {
        let Body::Loops(nest) = &self.directive.syntax.body else { return None };
        (rectangular(nest).len() < nest.loops.len()).then_some(nest)
    }

    /// The `lastprivate` and `linear` variables that the last divided iteration may leave untouched. With code between
    /// the loops, OpenMP does not say what an empty loop does (4.4.2).
    pub(super) fn left_by_last_run(&self) -> Vec<ast::VariableId> {
        let nest =
            self.partly_divided_nest().filter(|it| !it.loops.iter().any(CanonicalLoop::has_code_around));
        let Some(nest) = nest else { return Vec::new() };
        let listed = self.directive.clauses.last_values.iter().map(|(variable, _)| *variable);
        listed.filter(|variable| nest.loops.iter().all(|it| it.variable != *variable)).collect()
    }

    fn needs_tally(&self) -> bool {
        self.partly_divided_nest().is_some() && !self.directive.clauses.linear.is_empty()
    }

    /// Whether a thread carries what it has counted from one iteration to the next.
    pub(super) fn follows_runs_of_body(&self) -> bool {
        self.needs_tally() || !self.left_by_last_run().is_empty()
    }

    pub(super) fn tally(&mut self) -> Option<Tally> {
        self.needs_tally().then(|| {
            let [iterations, runs] = [(); 2].map(|()| self.c.builder.spill(Operand::i64(0)));
            Tally { iterations, runs }
        })
    }

    /// How often the divided iterations before `number` run the body.
    pub(super) fn runs_before(&mut self, bounds: &Bounds, tally: Tally, number: &Operand) -> Operand {
        let builder = &mut self.c.builder;
        let counted = builder.read(tally.iterations);
        let has_gone_back = builder.compare(Predicate::Less, number, counted);
        builder.when(has_gone_back, |builder| {
            [tally.iterations, tally.runs].into_iter().for_each(|it| builder.store(it, Operand::i64(0)));
        });
        let (head, done) = (builder.new_block(), builder.new_block());
        builder.fall_into(head);
        let earlier = builder.read(tally.iterations);
        let is_earlier = builder.compare(Predicate::Less, &earlier, number);
        builder.continue_if(is_earlier, done);
        self.add_runs(bounds, earlier, tally.runs);
        self.increase(tally.iterations, Operand::i64(1));
        self.c.builder.terminate(Terminator::Jump(head), done);
        self.c.builder.read(tally.runs)
    }

    /// Sets `flag` if the divided iteration `number` runs the body, and no later one does.
    pub(super) fn note_last_run(&mut self, bounds: &Bounds, number: &Operand, flag: VariableId) {
        let builder = &mut self.c.builder;
        let [head, last, done] = [(); 3].map(|()| builder.new_block());
        let (next, runs) = (builder.spill(number), builder.spill(Operand::i64(0)));
        self.add_runs(bounds, number.clone(), runs);
        let own = self.c.builder.read(runs);
        let runs_body = self.c.builder.is_nonzero(&own);
        self.c.builder.continue_if(runs_body, done);
        self.c.builder.fall_into(head);
        let (later, total) = (self.increase(next, Operand::i64(1)), bounds.total(&mut self.c.builder));
        let exists = self.c.builder.compare(Predicate::Less, &later, total);
        self.c.builder.continue_if(exists, last);
        self.add_runs(bounds, later, runs);
        let builder = &mut self.c.builder;
        let all = builder.read(runs);
        let is_empty = builder.compare(Predicate::Equal, all, own);
        builder.continue_if(is_empty, done);
        builder.terminate(Terminator::Jump(head), last);
        builder.store(flag, Operand::bool(true));
        builder.fall_into(done);
    }

    /// Adds how often the divided iteration `number` runs the body. That overwrites the counters.
    fn add_runs(&mut self, bounds: &Bounds, mut number: Operand, runs: VariableId) {
        for (counter, trips) in bounds.counters.iter().zip(bounds.trips(&mut self.c.builder)).rev() {
            let trips = self.c.builder.resize(trips, Scalar::I64, false);
            let index = self.c.builder.binary(BinaryOp::UnsignedRemainder, &number, &trips);
            number = self.c.builder.binary(BinaryOp::UnsignedDivide, number, trips);
            let variable = self.c.symbol(counter.variable);
            self.progress(counter, variable, index);
        }
        let nest = self.partly_divided_nest().expect("only such a nest is counted");
        self.add_trips(&nest.loops[bounds.counters.len()..], runs);
    }

    fn add_trips(&mut self, loops: &[CanonicalLoop], runs: VariableId) {
        let (counter, trips) = self.canonical_loop(&loops[0]);
        let trips = self.c.builder.resize(trips, Scalar::I64, false);
        if loops.len() == 1 {
            self.increase(runs, trips);
            return;
        }
        self.for_each_index(trips, |this, index| {
            let variable = this.c.symbol(counter.variable);
            this.progress(&counter, variable, index);
            this.add_trips(&loops[1..], runs);
        });
    }

    /// Gives the new value.
    pub(super) fn increase(&mut self, variable: VariableId, amount: Operand) -> Operand {
        let old = self.c.builder.read(variable);
        let new = self.c.builder.binary(BinaryOp::Add, old, amount);
        self.c.builder.store(variable, &new);
        new
    }

    /// Emits the loops with the code around them, and inside them what `body` emits.
    pub(super) fn inner_loops(&mut self, loops: &[CanonicalLoop], body: &dyn Fn(&mut DirectiveLowerer)) {
        let [outermost, rest @ ..] = loops else { return body(self) };
        if !outermost.has_code_around() {
            return self.inner_loop(outermost, rest, body);
        }
        let (directive, on_host) = (self.directive, self.on_host.clone());
        self.c.continuable(|c| {
            c.scoped(ScopeKind::Block, |c| {
                outermost.before.iter().for_each(|statement| c.statement(statement));
                DirectiveLowerer { on_host, ..DirectiveLowerer::new(c, directive) }
                    .inner_loop(outermost, rest, body);
                outermost.after.iter().for_each(|statement| c.statement(statement));
            });
        });
    }

    fn inner_loop(
        &mut self,
        outermost: &CanonicalLoop,
        rest: &[CanonicalLoop],
        body: &dyn Fn(&mut DirectiveLowerer),
    ) {
        let outer_span = std::mem::replace(&mut self.c.builder.span, outermost.span);
        let promise = self.promise().map(|it| if it == Promise::Lockstep { it } else { Promise::Collapsed });
        self.in_lanes(promise, |this| {
            let (counter, trips) = this.canonical_loop(outermost);
            let variable = this.c.symbol(outermost.variable);
            let index = this.c.builder.variable(Variable::of(this.c.builder.type_of(&trips)));
            let graph = this.graph(|this| {
                let index = this.c.builder.read(index);
                this.progress(&counter, variable.clone(), index);
                this.inner_loops(rest, body);
            });
            let dimensions = vec![Dimension { trips: trips.clone(), index }];
            let nest = Loop { dimensions, is_short: counter.never_wraps, ..Loop::default() };
            this.emit(ConstructKind::Loop(nest), Some(graph));
            this.progress(&counter, variable, trips);
        });
        self.c.builder.span = outer_span;
    }
}
