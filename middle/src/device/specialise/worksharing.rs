//! Parallel regions, loops and synchronisation on the device.

use std::mem::offset_of;

use ferry_abi::manifest::Controls;
use ferry_diagnostics::Diagnostic;

use super::batches::batch_size;
use super::reductions::OpenRegion;
use super::tasks::TaskField;
use super::{Context, REGION_THREADS, Specialiser, team_global_name};
use crate::expand::emit::Emit;
use crate::expand::iterations::{Iterations, Worker, unsigned_min};
use crate::ir::*;

/// Functions are copied for each level of nesting up to this one, if the kernel asks what its level is.
const DEEPEST_LEVEL: u8 = 8;
/// `copyprivate` passes values of at most this size through shared memory, and otherwise their addresses.
const LARGEST_BROADCAST: u128 = 1024;

impl Worker {
    fn alone() -> Self {
        Self { index: Operand::i32(0), count: Operand::i32(1) }
    }
}

/// An `I32` chunk size as an `I64`. Zero stands for one chunk for each thread.
fn chunk_or_block(
    builder: &mut Builder<Region>,
    chunk: Operand,
    iterations: &Iterations,
    thread: &Worker,
) -> Operand {
    let (first, end) = iterations.range(builder);
    let [chunk, threads] = [&chunk, &thread.count].map(|it| builder.resize(it, Scalar::I64, false));
    let total = builder.binary(BinaryOp::Subtract, end, first);
    let last = builder.binary(BinaryOp::Subtract, total, Operand::i64(1));
    let each = builder.binary(BinaryOp::UnsignedDivide, last, threads);
    let block = builder.binary(BinaryOp::Add, each, Operand::i64(1));
    let is_block = builder.is_zero(&chunk);
    builder.select(is_block, block, chunk)
}

impl<'a> Specialiser<'a, '_> {
    pub(super) fn team_size(&mut self) -> Operand {
        let shape = &self.job.code.shape;
        let Some(nominal) = shape.nominal_threads.map(|threads| Operand::i32(threads as i32)) else {
            return shape.team_size(&mut self.rewriter.builder);
        };
        match self
            .control(offset_of!(Controls, thread_limit))
            .filter(|_| self.job.kernel.thread_limit.is_none())
        {
            Some(limit) => unsigned_min(self.builder(), nominal, limit),
            None => nominal,
        }
    }

    /// This thread in the outermost parallel region.
    pub(super) fn outermost_worker(&mut self) -> Worker {
        if self.context.level == 0 {
            return Worker::alone();
        }
        let count = if self.context.is_whole_team {
            self.team_size()
        } else {
            let word = self.job.team_word(REGION_THREADS, false);
            self.builder().load(Scalar::I32, word)
        };
        Worker { index: self.builder().query(Intrinsic::ThreadIndex), count }
    }

    /// This thread in the innermost one.
    pub(super) fn worker(&mut self) -> Worker {
        if self.context.is_active() { self.outermost_worker() } else { Worker::alone() }
    }

    /// What a region without `num_threads` asks for (*nthreads-var*).
    pub(super) fn next_threads(&mut self) -> Operand {
        let mut threads = self.team_size();
        if let Some(default) = self.job.code.shape.default_threads {
            threads = unsigned_min(self.builder(), threads, Operand::i32(default as i32));
        }
        let Some(asked) = self.task_setting(TaskField::Threads) else { return threads };
        let is_unset = self.builder().is_zero(&asked);
        self.builder().select(is_unset, threads, asked)
    }

    pub(super) fn parallel(&mut self, fork: &Fork, body: &'a Graph<Construct>) {
        let (outer, span) = (self.context, self.builder().span);
        if outer.level > 0 {
            return self.nested_parallel(body);
        }
        let (threads, team_size) = self.granted_threads(fork);
        let is_whole_team = threads == team_size;
        if !is_whole_team {
            let word = self.job.team_word(REGION_THREADS, false);
            self.builder().store(word, &threads);
        }
        let cancelled = self.cancellation_flag(Cancellable::Parallel, body);
        let settings = self.task_settings().map(|settings| self.builder().spill(settings));
        let shared =
            fork.shared.iter().filter_map(Operand::as_variable).map(|old| self.rewriter.variable(old));
        self.open_region =
            Some(OpenRegion { shared: shared.chain(settings).collect(), partials: Vec::new() });
        self.context = Context { level: 1, is_whole_team, region: Some(span) };
        let suspended = self.builder().suspend();
        let settings = settings.map(|settings| self.builder().read(settings));
        self.splice_as_implicit_task(settings, cancelled, body);
        let body = self.builder().resume(suspended);
        self.context = outer;
        let OpenRegion { shared, partials } = self.open_region.take().expect("the region opened above");
        self.builder().construct(Region {
            threads: (!is_whole_team).then(|| threads.clone()),
            shared,
            by_reference: Vec::new(),
            body,
            span,
        });
        for partial in partials {
            self.gather(partial, threads.clone());
        }
    }

    /// A region inside another has one thread.
    fn nested_parallel(&mut self, body: &'a Graph<Construct>) {
        let outer = self.context;
        let deepest = if self.job.survey.asks_for_level { DEEPEST_LEVEL } else { 2 };
        if outer.level == DEEPEST_LEVEL {
            let feature =
                format!("asking for the level in a kernel that nests over {DEEPEST_LEVEL} parallel regions");
            let span = self.builder().span;
            self.report(Diagnostic::unsupported(span, feature));
        }
        let cancelled = self.cancellation_flag(Cancellable::Parallel, body);
        self.context.level = deepest.min(outer.level + 1);
        let settings = self.task_settings();
        self.splice_as_implicit_task(settings, cancelled, body);
        self.context = outer;
    }

    fn splice_as_implicit_task(
        &mut self,
        settings: Option<Operand>,
        cancelled: Option<Operand>,
        body: &'a Graph<Construct>,
    ) {
        let outer = std::mem::take(&mut self.exits);
        self.as_task(settings, |this| {
            this.cancellable(Cancellable::Parallel, cancelled, |this| this.splice(body))
        });
        self.exits = outer;
    }

    /// The threads of a region (OpenMP 5.2, 10.1.1), and those of the team.
    fn granted_threads(&mut self, fork: &Fork) -> (Operand, Operand) {
        let team_size = self.team_size();
        let stated = fork.count.as_ref().map(|count| self.operand(count));
        self.job.code.thread_counts.extend(stated.clone().map(|count| (self.function, count)));
        let may_be_fewer = self.current_task.is_some() || self.job.code.shape.default_threads.is_some();
        let asked = stated.or_else(|| may_be_fewer.then(|| self.next_threads()));
        let condition = fork
            .condition
            .as_ref()
            .filter(|_| !fork.holds_on_device)
            .map(|condition| self.operand(condition));
        let is_serial = self.task_setting(TaskField::IsSerial);
        let builder = self.builder();
        let mut threads = team_size.clone();
        if let Some(asked) = asked {
            let [asked, most] = [asked, threads].map(|count| builder.resize(count, Scalar::I64, true));
            let is_positive = builder.compare(Predicate::Less, Operand::i64(0), &asked);
            let asked = builder.select(is_positive, asked, Operand::i64(1));
            let granted = unsigned_min(builder, asked, most);
            threads = builder.resize(granted, Scalar::I32, false);
        }
        for condition in condition.into_iter().chain(is_serial.map(|it| builder.is_zero(it))) {
            threads = builder.select(condition, threads, Operand::i32(1));
        }
        (threads, team_size)
    }

    /// Iterations are dealt out one by one wherever the schedule allows, so that a warp's accesses coalesce.
    /// A static assignment is also one that `dynamic` and `guided` could have made.
    pub(super) fn divided_loop(&mut self, nest: &Loop, body: &'a Graph<Construct>) {
        if nest.scan.is_some() {
            return self.scan(nest, body);
        }
        let nest = self.rewriter.divided_loop(nest);
        let runtime_chunk = match nest.among_threads {
            Some(Schedule { kind: ScheduleKind::Runtime, .. }) => self.runtime_chunk(),
            _ => None,
        };
        let deals = |schedule: &Schedule| match &schedule.chunk {
            _ if schedule.kind == ScheduleKind::Runtime => runtime_chunk.is_none(),
            Some(chunk) => *chunk == Operand::i64(1),
            None => schedule.kind != ScheduleKind::Static,
        };
        let among_threads = nest.among_threads.clone().filter(|_| self.context.is_active());
        let turn = (nest.is_ordered && among_threads.is_some()).then(|| self.first_turn());
        // Threads can be numbered across the launch only if every team has as many.
        let is_whole_team = self.context.is_whole_team;
        let (thread, builder) = (self.worker(), self.builder());
        let (mut iterations, mut repeats_in_turn) = (Iterations::of(builder, &nest), false);
        let mut team = || Worker {
            index: builder.query(Intrinsic::TeamIndex),
            count: builder.query(Intrinsic::TeamCount),
        };
        let among_teams = nest.among_teams.clone().map(|schedule| (team(), schedule));
        match (among_teams, among_threads) {
            _ if let Some([index, count]) = nest.among_workers.clone() => {
                iterations.deal(builder, Worker { index, count });
                repeats_in_turn = true;
            }
            (Some((team, outer)), Some(inner))
                if is_whole_team && outer.kind == ScheduleKind::Auto && deals(&inner) =>
            {
                let first = builder.binary(BinaryOp::SignedMultiply, team.index, &thread.count);
                let index = builder.binary(BinaryOp::SignedAdd, first, thread.index);
                let count = builder.binary(BinaryOp::SignedMultiply, team.count, thread.count);
                iterations.deal(builder, Worker { index, count });
                // Otherwise the launch has a thread for each iteration.
                repeats_in_turn = self.job.survey.reduces_across_teams;
            }
            (None, Some(inner)) if deals(&inner) => {
                iterations.deal(builder, thread);
                // LLVM unrolls a loop whose trips it can count.
                repeats_in_turn = nest.dimensions[0].trips.as_constant().is_none();
            }
            (Some((team, outer)), None) if deals(&outer) => iterations.deal(builder, team),
            (outer, inner) => {
                if let Some((team, outer)) = outer {
                    iterations.divide(builder, team, outer.chunk);
                }
                match inner {
                    Some(inner) if deals(&inner) => iterations.deal(builder, thread),
                    Some(inner) => {
                        let chunk = runtime_chunk
                            .clone()
                            .map(|chunk| chunk_or_block(builder, chunk, &iterations, &thread));
                        iterations.divide(builder, thread, chunk.or(inner.chunk))
                    }
                    None => {}
                }
            }
        }
        // An adjustable entry is rarely run, and so is kept small.
        let may_batch = repeats_in_turn && !self.job.kernel.is_adjustable;
        if let Some(size) = may_batch.then(|| batch_size(&nest, body, self.job.options)).flatten() {
            let batches = iterations.enter_batches(self.builder(), size);
            self.splice(body);
            iterations.close_batches(self.builder(), batches);
        }
        let builder = self.builder();
        iterations.enter(builder);
        let turn = turn.map(|turn| vec![turn, iterations.number(builder)]);
        turn.iter().for_each(|turn| self.call_function("__ferry_await_turn", turn.clone()));
        self.splice(body);
        turn.into_iter().for_each(|turn| self.call_function("__ferry_pass_turn", turn));
        iterations.close(self.builder());
    }

    /// The number of the iteration of an `ordered` loop that may run, set to zero.
    fn first_turn(&mut self) -> Operand {
        let name = team_global_name(&self.job.kernel.symbol, "turn");
        self.job.code.module.globals.insert(name.clone(), Global::internal(8, 8, Instances::PerTeam));
        self.barrier();
        // Nobody would pass on the turns of a thread that has left. None can cancel between these barriers.
        self.leave_if_cancelled(Cancellable::Parallel);
        let (turn, is_leader) = (Operand::Global(name), self.builder().is_leader());
        self.builder().when(is_leader, |builder| builder.store(&turn, Operand::i64(0)));
        self.barrier();
        turn
    }

    pub(super) fn masked(&mut self, thread: Operand, body: &'a Graph<Construct>) {
        let own = self.worker().index;
        let own = self.builder().resize(own, Scalar::I64, false);
        let is_chosen = self.builder().compare(Predicate::Equal, own, thread);
        self.splice_if(is_chosen, body);
    }

    /// The hardware's barrier waits for the whole team. Where some threads may be outside the region,
    /// they attend a pair of barriers, between which they look whether the region is over.
    pub(super) fn barrier(&mut self) {
        if !self.context.is_active() {
            return;
        }
        if self.is_generic() || !self.context.is_whole_team {
            self.builder().barrier(false);
            self.builder().barrier(false);
        } else {
            // Threads may reach a callee's barrier through different calls.
            let aligned = self.open_region.is_some();
            self.builder().barrier(aligned);
        }
    }

    pub(super) fn broadcast(&mut self, is_source: &Operand, variables: &[Extent]) {
        if !self.context.is_active() {
            return;
        }
        let is_source = self.operand(is_source);
        let mut mailboxes = Vec::new();
        for extent in variables {
            let extent = self.rewriter.extent(extent);
            let by_value = extent
                .bytes
                .as_constant()
                .map(|bytes| bytes.bits)
                .filter(|bytes| *bytes <= LARGEST_BROADCAST);
            let globals = &mut self.job.code.module.globals;
            let name = team_global_name(&self.job.kernel.symbol, &format!("copyprivate.{}", globals.len()));
            let (size, align) = by_value.map_or((8, 8), |bytes| (bytes as u64, extent.align));
            globals.insert(name.clone(), Global::internal(size, align, Instances::PerTeam));
            mailboxes.push((extent, Operand::Global(name), by_value.is_some()));
        }
        self.builder().when(is_source.clone(), |builder| {
            for (Extent { address, bytes, align }, mailbox, by_value) in mailboxes.clone() {
                if by_value {
                    builder.copy(mailbox, address, bytes, align)
                } else {
                    builder.store(mailbox, address)
                }
            }
        });
        self.barrier();
        let receives = self.builder().is_zero(is_source);
        self.builder().when(receives, |builder| {
            for (Extent { address, bytes, align }, mailbox, by_value) in mailboxes {
                let source = if by_value { mailbox } else { builder.load(Scalar::Pointer, mailbox) };
                builder.copy(address, source, bytes, align);
            }
        });
        self.barrier();
    }
}
