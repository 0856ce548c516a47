//! Teams, threads and worksharing on the host.

use ferry_diagnostics::Diagnostic;

use super::{Expander, load_word};
use crate::expand::combine::combine_exclusively;
use crate::expand::emit::Emit;
use crate::expand::iterations::{Iterations, Worker};
use crate::ir::*;

/// libgomp returns a C `bool`.
pub(super) fn asks(builder: &mut Builder<Lowered>, function: &str, arguments: Vec<Operand>) -> Operand {
    let answer = builder.call_for(Scalar::I8, function, arguments);
    builder.is_nonzero(answer)
}

impl<'a> Expander<'a, '_> {
    pub(super) fn teams(&mut self, fork: &Fork, body: &'a Graph<Construct>) {
        // The host runs teams one after another, so one is best where the program does not say.
        let (count, limit) = (self.count_or(&fork.count, 1), self.count_or(&fork.thread_limit, 0));
        let (function, data) = self.outline_fork("teams", fork, body);
        self.builder().call("GOMP_teams_reg", vec![function, data, count, limit, Operand::i32(0)]);
    }

    pub(super) fn parallel(&mut self, fork: &Fork, body: &'a Graph<Construct>) {
        let mut count = self.count_or(&fork.count, 0);
        if let Some(condition) = &fork.condition {
            let condition = self.operand(condition);
            count = self.builder().select(condition, count, Operand::i32(1));
        }
        if is_self_contained(body) && count == Operand::i32(1) {
            let outer = std::mem::replace(&mut self.is_serial, true);
            self.splice(body);
            self.is_serial = outer;
        } else {
            let (function, data) = self.outline_fork("parallel", fork, body);
            // The values of `omp_proc_bind_t`.
            let policy = Operand::i32(match fork.affinity {
                None => 0,
                Some(Affinity::Primary) => 2,
                Some(Affinity::Close) => 3,
                Some(Affinity::Spread) => 4,
            });
            self.builder().call("GOMP_parallel", vec![function, data, count, policy]);
        }
    }

    pub(super) fn count_or(&mut self, count: &Option<Operand>, default: i32) -> Operand {
        let count = count.as_ref().map_or(Operand::i32(default), |count| self.operand(count));
        self.builder().resize(count, Scalar::I32, true)
    }

    /// The outlined body, and the record of what it shares.
    fn outline_fork(&mut self, role: &str, fork: &Fork, body: &'a Graph<Construct>) -> (Operand, Operand) {
        let written = Uses::of_constructs(body).stored;
        let (mut words, mut captures) = (Vec::new(), Vec::new());
        for old in fork.shared.iter().filter_map(Operand::as_variable) {
            let new = self.rewriter.variable(old);
            let variable = &self.rewriter.builder.locals.variables[new];
            // An alias may be shared with the threads of a region around this one.
            let stays = !variable.is_alias
                && !written.contains(&old)
                && !self.origin.uses.address_taken.contains(&old);
            let by_value = variable.scalar.filter(|ty| stays && ty.size() <= 8);
            words.push(if by_value.is_some() { self.builder().read(new) } else { new.into() });
            captures.push((old, by_value));
        }
        let function = self.outline(role, Some(Cancellable::Parallel), body, |inner, record| {
            for (index, (old, by_value)) in captures.into_iter().enumerate() {
                let word = load_word(&mut inner.builder, by_value.unwrap_or(Scalar::Pointer), &record, index);
                if by_value.is_some() {
                    let copy = inner.variable(old);
                    inner.builder.store(copy, word);
                } else {
                    inner.bind(old, word);
                }
            }
            Vec::new()
        });
        (function, self.words(words).into())
    }

    fn worker(&mut self, index: &str, count: &str) -> Worker {
        let [index, count] =
            [index, count].map(|query| self.builder().call_for(Scalar::I32, query, Vec::new()));
        Worker { index, count }
    }

    pub(super) fn divided_loop(&mut self, nest: &Loop, body: &'a Graph<Construct>) {
        let nest = self.rewriter.divided_loop(nest);
        if let Some(scan) = &nest.scan {
            return self.scan(&nest, scan, body);
        }
        let mut iterations = Iterations::of(self.builder(), &nest);
        if let Some(schedule) = &nest.among_teams {
            let team = self.worker("omp_get_team_num", "omp_get_num_teams");
            iterations.divide(self.builder(), team, schedule.chunk.clone());
        }
        let is_worksharing = nest.among_threads.is_some();
        match nest.among_threads.filter(|_| !self.is_serial) {
            None => {}
            Some(Schedule { kind: ScheduleKind::Static | ScheduleKind::Auto, chunk }) if !nest.is_ordered => {
                let thread = self.worker("omp_get_thread_num", "omp_get_num_threads");
                iterations.divide(self.builder(), thread, chunk);
            }
            Some(schedule) => return self.dispatched_loop(iterations, schedule, nest.is_ordered, body),
        }
        self.cancellable(is_worksharing.then_some(Cancellable::Worksharing), body, |this| {
            iterations.enter(this.builder());
            this.splice(body);
            iterations.close(this.builder());
        });
    }

    /// A loop whose chunks libgomp hands out, in increasing order for each thread.
    fn dispatched_loop(
        &mut self,
        iterations: Iterations,
        schedule: Schedule,
        is_ordered: bool,
        body: &'a Graph<Construct>,
    ) {
        let (kind, default_chunk) = match schedule.kind {
            ScheduleKind::Static | ScheduleKind::Auto => ("static", Some(0)),
            ScheduleKind::Dynamic => ("dynamic", Some(1)),
            ScheduleKind::Guided => ("guided", Some(1)),
            ScheduleKind::Runtime => ("runtime", None),
        };
        let family = format!("GOMP_loop_ull_{}{kind}", if is_ordered { "ordered_" } else { "" });
        let builder = self.builder();
        let bounds = [(); 2].map(|()| builder.variable(Variable::of(Scalar::I64)));
        let (first, end) = iterations.range(builder);
        let mut arguments = vec![Operand::i32(1), first, end, Operand::i64(1)];
        arguments.extend(default_chunk.map(|default| schedule.chunk.unwrap_or(Operand::i64(default))));
        arguments.extend(bounds.map(Operand::from));
        let (chunk, done) = (builder.new_block(), builder.new_block());
        let condition = asks(builder, &format!("{family}_start"), arguments);
        self.cancellable(Some(Cancellable::Worksharing), body, |this| {
            let builder = this.builder();
            builder.terminate(Terminator::Branch { condition, then: chunk, otherwise: done }, chunk);
            let [first, end] = bounds.map(|bound| builder.read(bound));
            let mut inner = iterations.part(first, end);
            inner.enter(builder);
            this.splice(body);
            let builder = this.builder();
            inner.close(builder);
            let condition = asks(builder, &format!("{family}_next"), bounds.map(Operand::from).to_vec());
            builder.terminate(Terminator::Branch { condition, then: chunk, otherwise: done }, done);
        });
        let builder = self.builder();
        builder.call("GOMP_loop_end_nowait", Vec::new());
        iterations.close(builder);
    }

    pub(super) fn single(&mut self, body: &'a Graph<Construct>) {
        let is_chosen = if self.is_serial {
            Operand::bool(true)
        } else {
            asks(self.builder(), "GOMP_single_start", Vec::new())
        };
        self.splice_if(is_chosen, body);
    }

    pub(super) fn masked(&mut self, thread: &Operand, body: &'a Graph<Construct>) {
        let (thread, is_serial) = (self.operand(thread), self.is_serial);
        let builder = self.builder();
        let own = if is_serial {
            Operand::i32(0)
        } else {
            builder.call_for(Scalar::I32, "omp_get_thread_num", Vec::new())
        };
        let own = builder.resize(own, Scalar::I64, true);
        let is_chosen = builder.compare(Predicate::Equal, own, thread);
        self.splice_if(is_chosen, body);
    }

    pub(super) fn critical(&mut self, exclusion: &Exclusion, body: &'a Graph<Construct>) {
        match exclusion {
            Exclusion::Atomic => self.between("GOMP_atomic", Vec::new(), body),
            Exclusion::Teams => self.critical(&Exclusion::Named(REDUCTION_LOCK.into()), body),
            Exclusion::Named(name) if name.is_empty() => self.between("GOMP_critical", Vec::new(), body),
            Exclusion::Named(name) => {
                let lock = self.named_lock(name);
                self.between("GOMP_critical_name", vec![lock], body);
            }
        }
    }

    fn named_lock(&mut self, name: &str) -> Operand {
        // GCC's name for the lock, so that its objects and ours exclude each other.
        let symbol = Name::from(format!(".gomp_critical_user_{name}"));
        let lock = Global { linkage: Linkage::Weak, ..Global::internal(8, 8, Instances::One) };
        self.output.module.globals.insert(symbol.clone(), lock);
        Operand::Global(symbol)
    }

    pub(super) fn ordered(&mut self, body: &'a Graph<Construct>) {
        if self.is_serial { self.splice(body) } else { self.between("GOMP_ordered", Vec::new(), body) }
    }

    pub(super) fn between(&mut self, family: &str, arguments: Vec<Operand>, body: &'a Graph<Construct>) {
        self.builder().call(&format!("{family}_start"), arguments.clone());
        self.splice(body);
        self.builder().call(&format!("{family}_end"), arguments);
    }

    pub(super) fn barrier(&mut self) {
        if self.exits.iter().any(|(what, _)| *what == Cancellable::Parallel) {
            let is_cancelled = asks(self.builder(), "GOMP_barrier_cancel", Vec::new());
            self.leave_if(is_cancelled, Cancellable::Parallel);
        } else if !self.is_serial {
            self.builder().call("GOMP_barrier", Vec::new());
        }
    }

    pub(super) fn reduce(&mut self, scope: ReductionScope, items: &[Reduction]) {
        let items: Vec<_> = items.iter().map(|item| self.rewriter.reduction(item)).collect();
        let is_declared = |item: &Reduction| matches!(item.combination, Combination::Declared { .. });
        for group in items.chunk_by(|a, b| is_declared(a) == is_declared(b)) {
            // A declared combiner may itself need the lock of `atomic`.
            let lock = (scope != ReductionScope::Simd).then(|| match is_declared(&group[0]) {
                true => ("GOMP_critical_name", vec![self.named_lock(REDUCTION_LOCK)]),
                false => ("GOMP_atomic", Vec::new()),
            });
            let turn = |this: &mut Self, part| {
                lock.iter().for_each(|(family, lock)| {
                    this.builder().call(&format!("{family}_{part}"), lock.clone())
                });
            };
            turn(self, "start");
            group.iter().for_each(|item| combine_exclusively(self, item));
            turn(self, "end");
        }
    }

    /// libgomp broadcasts only from a thread of its own choice. That thread lends a mailbox, through
    /// which the source passes the addresses of its variables.
    pub(super) fn broadcast(&mut self, is_source: &Operand, variables: &[Extent]) {
        if self.is_serial {
            return;
        }
        if self.exits.iter().any(|(what, _)| *what == Cancellable::Parallel) {
            let feature =
                "`copyprivate` and `lastprivate(conditional:)` in a region that has `cancel parallel`";
            self.output.diagnostics.push(Diagnostic::unsupported(self.rewriter.builder.span, feature));
        }
        let is_source = self.operand(is_source);
        let variables: Vec<Extent> = variables.iter().map(|extent| self.rewriter.extent(extent)).collect();
        let addresses = self.words(variables.iter().map(|extent| extent.address.clone()).collect());
        let builder = self.builder();
        let own_mailbox = builder.variable(Variable::of(Scalar::Pointer));
        let lent = builder.call_for(Scalar::Pointer, "GOMP_single_copy_start", Vec::new());
        let lends = builder.is_zero(&lent);
        builder.when(lends.clone(), |builder| builder.call("GOMP_single_copy_end", vec![own_mailbox.into()]));
        let mailbox = builder.select(lends, own_mailbox, lent);
        builder.when(is_source.clone(), |builder| builder.store(&mailbox, addresses));
        builder.call("GOMP_barrier", Vec::new());
        let receives = builder.is_zero(is_source);
        builder.when(receives, |builder| {
            let sources = builder.load(Scalar::Pointer, mailbox);
            for (index, Extent { address, bytes, align }) in variables.into_iter().enumerate() {
                let source = load_word(builder, Scalar::Pointer, &sources, index);
                builder.copy(address, source, bytes, align);
            }
        });
        builder.call("GOMP_barrier", Vec::new());
    }
}

/// Whether nothing in a region can ask libgomp which team it is in.
fn is_self_contained(body: &Graph<Construct>) -> bool {
    let mut asks = false;
    body.visit(&mut |instruction| {
        asks |= match instruction {
            Instruction::Plain(plain) => matches!(plain.operation, Operation::Call(_)),
            Instruction::Construct(construct) => {
                construct.kind.is_outlined()
                    || construct.kind.request().is_some_and(|request| request.is_deferred)
                    || matches!(construct.kind, ConstructKind::Cancel(..) | ConstructKind::Taskwait(_))
            }
        };
    });
    !asks
}
