//! The constructs that start teams or threads (OpenMP 5.2, chapter 10).

use std::rc::Rc;

use ferry_frontend::ast::{self, Leaf};

use super::{DirectiveLowerer, Saved};
use crate::ir::*;
use crate::resolve::{Attribute, Cause, Clauses, Constituent, Kind};

/// The values of `num_teams` and `thread_limit`.
#[derive(Clone)]
pub(super) struct TeamsLimits {
    pub count: Option<Saved>,
    pub threads: Option<Saved>,
}

impl TeamsLimits {
    pub fn get(&self, builder: &mut Builder<Construct>) -> [Option<Operand>; 2] {
        [&self.count, &self.threads].map(|limit| limit.as_ref().map(|saved| saved.get(builder)))
    }
}

impl DirectiveLowerer<'_, '_> {
    pub(super) fn teams(&mut self, teams: &Rc<Constituent>, rest: &[Rc<Constituent>]) {
        let clauses = &self.directive.clauses;
        let limits = self.c.surroundings.teams_limits.take().unwrap_or_else(|| self.teams_limits(clauses));
        let [count, thread_limit] = limits.get(&mut self.c.builder);
        let is_on_host = self.c.surroundings.constituents.iter().all(|it| it.kind != Kind::Target);
        let count = count.or_else(|| is_on_host.then(|| self.teams_asked_for()));
        let count = count.map(|count| self.conditional_teams(clauses, &count).unwrap_or(count));
        let (body, shared) = self.forked(teams, rest, |_| {});
        self.emit(ConstructKind::Teams(Fork { count, thread_limit, shared, ..Fork::default() }), Some(body));
    }

    /// What `omp_set_num_teams` or `OMP_NUM_TEAMS` says, or else one.
    fn teams_asked_for(&mut self) -> Operand {
        let count = self.c.builder.call_for(Scalar::I32, "__ferry_max_teams", Vec::new());
        let count = self.c.builder.resize(count, Scalar::I64, true);
        self.positive(count)
    }

    /// `count`, or one if the `if` clause of `teams` is false (OpenMP 5.2, 10.2). `None` without such a clause.
    /// One that also holds for `target` keeps the region from the device, where the count matters.
    pub(super) fn conditional_teams(&mut self, clauses: &Clauses, count: &Operand) -> Option<Operand> {
        let condition =
            clauses.condition(&Leaf::Teams).filter(|_| !clauses.shares_condition_with_target())?;
        let condition = self.clause_value(condition);
        Some(self.c.builder.select(condition, count, Operand::i64(1)))
    }

    pub(super) fn teams_limits(&mut self, clauses: &Clauses) -> TeamsLimits {
        let [count, threads] = [clauses.num_teams, clauses.thread_limit].map(|expression| {
            let value = self.c.scalar(expression?);
            Some(Saved::new(&mut self.c.builder, value))
        });
        TeamsLimits { count, threads }
    }

    pub(super) fn parallel(&mut self, parallel: &Rc<Constituent>, rest: &[Rc<Constituent>]) {
        let clauses = &self.directive.clauses;
        let condition = self.if_clause(&Leaf::Parallel);
        let count = clauses.num_threads.map(|count| self.clause_value(count));
        let strict = clauses.on_too_few_threads.zip(count.clone()).map(|(report, count)| {
            let builder = &mut self.c.builder;
            let least =
                builder.select(condition.clone().unwrap_or(Operand::bool(true)), count, Operand::i64(1));
            (Saved::new(builder, least), report)
        });
        let (body, shared) = self.forked(parallel, rest, |this| {
            strict.iter().for_each(|(least, report)| this.require_threads(least, report));
        });
        let (affinity, holds_on_device) = (clauses.affinity, clauses.shares_condition_with_target());
        let fork = Fork { count, thread_limit: None, condition, affinity, holds_on_device, shared };
        self.emit(ConstructKind::Parallel(fork), Some(body));
    }

    /// `num_threads(strict: ...)`. The barrier keeps the others from the body until the first thread has reported.
    fn require_threads(&mut self, least: &Saved, report: &ast::Expression) {
        let check = self.graph(|this| {
            let builder = &mut this.c.builder;
            let (least, after) = (least.get(builder), builder.new_block());
            let threads = builder.call_for(Scalar::I32, "omp_get_num_threads", Vec::new());
            let threads = builder.resize(threads, Scalar::I64, true);
            let is_short = builder.compare(Predicate::Less, threads, least);
            builder.continue_if(is_short, after);
            this.c.discard(report);
            this.c.builder.fall_into(after);
        });
        self.emit(ConstructKind::Masked(Operand::i64(0)), Some(check));
        self.emit(ConstructKind::Barrier, None);
    }

    /// The body of `teams` or `parallel`, which starts with what `first` emits, and what it shares.
    fn forked(
        &mut self,
        fork: &Rc<Constituent>,
        rest: &[Rc<Constituent>],
        first: impl FnOnce(&mut Self),
    ) -> (Graph<Construct>, Vec<Operand>) {
        let primary_copies = self.copyin_sources();
        let whole = self.inside(fork, |this| {
            first(this);
            this.copy_in_threadprivate(&primary_copies);
            // Tasks in the body must find their accumulators, so those are made first.
            let reduces_first = this.directive.clauses.invites_tasks;
            let mut body = this.nested_body(|this| match reduces_first {
                true => this.with_reductions(fork, |this| this.graph(|this| this.constituents(rest))),
                false => this.constituents(rest),
            });
            let mut wanted = this.explicit_copies(fork);
            for (symbol, mention) in this.free_symbols(&body) {
                if let Some(resolved) = this.attribute(fork, &symbol, mention)
                    && let (Attribute::Private(privacy), Cause::DefaultClause) =
                        (resolved.attribute, resolved.cause)
                {
                    wanted.insert(symbol, privacy);
                }
            }
            let mut copies = this.privatize(&wanted);
            if !reduces_first {
                this.privatize_reductions(fork, &mut copies);
            }
            copies.replace_in(&mut body.graph);
            this.c.builder.append(body.graph);
            this.dissolve(copies);
        });
        let shared = self.free_symbols(&whole).into_keys().map(Operand::from).collect();
        (whole.graph, shared)
    }

    /// Each `copyin` variable, with a variable that holds the address of the primary thread's copy.
    fn copyin_sources(&mut self) -> Vec<(Symbol, VariableId)> {
        let listed = self.directive.clauses.copyin.iter();
        listed
            .map(|variable| {
                let symbol = self.c.symbol(*variable);
                (symbol.clone(), self.c.builder.spill(symbol))
            })
            .collect()
    }

    fn copy_in_threadprivate(&mut self, sources: &[(Symbol, VariableId)]) {
        for (symbol, source) in sources {
            let from = self.c.builder.read(*source);
            let is_other_thread = self.c.builder.compare(Predicate::NotEqual, &from, symbol.clone());
            let template = self.template(symbol);
            self.c.builder.when(is_other_thread, |builder| builder.assign(&template, symbol.clone(), from));
        }
        if !sources.is_empty() {
            self.emit(ConstructKind::Barrier, None);
        }
    }
}
