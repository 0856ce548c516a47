//! Probes for what orders accesses, and for what constructs read and write.
//!
//! Where OpenMP leaves a choice of team or thread, a checked program makes the one that hides least.

use std::mem::offset_of;

use ferry_abi::call::DependObject;
use std::hash::{BuildHasher, BuildHasherDefault};

use ferry_abi::check::{LockScope, Probe};
use rustc_hash::{FxHashMap, FxHasher};

use super::loops::{IN_REGION, IN_TEAM_CODE, Work};
use super::{Instrumenter, SiteSource, emit_probe, null, number};
use crate::check::variables::{given_to, implicit_copies};
use crate::expand::emit::Emit;
use crate::ir::*;

/// For a region that cannot tell its size. With a power of two, one thread would get all the iterations
/// that touch `v[i % 256]`.
const PRIME_TEAM: i64 = 127;

impl Instrumenter<'_> {
    /// Finds the captures whose writes may be lost.
    pub(super) fn note_device_constructs(&mut self, body: &Graph<Construct>) {
        let mut loaded_from = FxHashMap::default();
        body.visit(&mut |instruction| {
            if let Some(Plain { result: Some(value), operation: Operation::Load { address, .. }, .. }) =
                instruction.as_plain()
                && address.as_symbol().is_some()
            {
                loaded_from.insert(Operand::Temp(*value), address);
            }
            let Some(Construct { kind, body, span }) = instruction.as_construct() else { return };
            let (ConstructKind::Target(target), Some(body)) = (kind, body) else { return };
            let stored = self.usage.stored_in(body);
            let loaded = self.usage.loaded_in(body);
            for (copy, item) in implicit_copies(target, &self.builder.locals) {
                if stored.contains(&copy) || self.usage.exposed.contains(&copy) {
                    let variable = Some((item.name.clone(), Sharing::Firstprivate));
                    self.state.captures.insert(copy, self.sites.site(SiteSource { span: *span, variable }));
                    self.usage.exposed.extend([copy].into_iter().chain(item.base.as_variable()));
                } else if loaded.contains(&copy) {
                    self.state.inputs.insert(copy);
                }
            }
            for (Capture { variable: copy, kind, .. }, item) in target.arguments() {
                let may_change = stored.contains(&copy) || self.usage.exposed.contains(&copy);
                let is_set = kind == CaptureKind::Pointer && may_change;
                let source = self.builder.locals.variables[copy].source.as_ref().filter(|_| is_set);
                let Some((source, &original)) = source.zip(loaded_from.get(&item.base)) else { continue };
                let variable = Some((source.name.clone(), Sharing::Firstprivate));
                self.state.captures.insert(copy, self.sites.site(SiteSource { span: *span, variable }));
                self.state.replaced_pointers.insert(item.base.clone());
                self.state.original_pointers.insert(copy, original.clone());
                self.usage.exposed.extend([copy].into_iter().chain(original.as_variable()));
            }
        });
    }

    pub(super) fn construct(&mut self, Construct { mut kind, body, span }: Construct) {
        self.builder.span = span;
        self.before_construct(&mut kind, body.as_ref());
        let turns = match (&kind, &body) {
            (ConstructKind::Loop(nest), Some(body)) => self.anonymous_level(nest, body),
            _ => None,
        };
        let body = body.map(|body| self.construct_body(&kind, body, turns));
        self.builder.construct(Construct { kind: kind.clone(), body, span });
        self.mark_turns(Probe::EndTurns, turns);
        self.after_construct(&kind);
    }

    fn before_construct(&mut self, kind: &mut ConstructKind, body: Option<&Graph<Construct>>) {
        match kind {
            ConstructKind::Target(target) => self.before_target(target),
            ConstructKind::Parallel(fork) => {
                let work = self.program.work_in(body.expect("a region has a body"));
                let is_blind = !work.intersects(Work::TELLS_TEAMS_APART | Work::TELLS_THREADS_APART);
                if is_blind && self.state.is_on_device && !self.state.is_distributed {
                    fork.count.get_or_insert(Operand::i64(PRIME_TEAM));
                }
                self.mark(Probe::Fork);
            }
            ConstructKind::Loop(nest) => {
                self.note_divided_loop(nest, body.expect("a loop has a body"));
                if nest.among_threads.is_some() && nest.among_teams.is_none() {
                    self.mark(Probe::Workshare);
                }
                if let Some(promise) = self.state.lanes {
                    self.probe(
                        Probe::OpenLanes,
                        number(nest.safelen.unwrap_or(0).into()),
                        Operand::i64((promise == Promise::Collapsed).into()),
                        number(matches!(promise, Promise::Lockstep | Promise::Limited).into()),
                    );
                }
                let scope =
                    nest.among_threads.as_ref().map_or(ReductionScope::Simd, |_| ReductionScope::Worksharing);
                nest.scan.iter().flat_map(|scan| &scan.items).for_each(|item| self.combine(scope, item));
                // If iterations went to threads one by one, the first team would get all of a short loop, and no race
                // between teams would show.
                if let (Some(schedule), Some(_)) = (&mut nest.among_teams, &nest.among_threads) {
                    schedule.kind = ScheduleKind::Static;
                }
            }
            ConstructKind::Single => {
                self.mark(Probe::Workshare);
                *kind = ConstructKind::Masked(self.next_single_thread());
            }
            ConstructKind::Barrier | ConstructKind::Broadcast { .. } => {
                self.wait();
                self.mark(Probe::Barrier);
            }
            ConstructKind::Reduce(scope, items) => items.iter().for_each(|item| self.combine(*scope, item)),
            ConstructKind::Taskwait(dependences) => {
                self.list(dependences);
                self.wait();
            }
            ConstructKind::Task(task) => self.before_task(task, body.expect("a task has a body")),
            _ => {}
        }
        if let Some(request) = kind.request().filter(|request| request.is_deferred) {
            self.list(&request.dependences);
            self.mark(Probe::Defer);
        }
    }

    fn before_task(&mut self, task: &Task, body: &Graph<Construct>) {
        self.list(&task.dependences);
        // With a false `if` clause, its creator waits for it.
        if !task.dependences.is_empty() {
            self.mark(if task.condition.is_some() { Probe::Wait } else { Probe::Delegate });
        }
        let may_defer = task
            .condition
            .as_ref()
            .map_or(number(1), |it| self.builder.select(it.clone(), number(1), number(0)));
        let is_final =
            task.is_final.as_ref().map_or(Operand::i64(0), |it| self.builder.resize(it, Scalar::I64, false));
        let asks_who = self.program.work_in(body).contains(Work::TELLS_THREADS_APART);
        self.probe(Probe::OpenTask, number(asks_who.into()), is_final, may_defer);
    }

    fn wait(&mut self) {
        self.mark(Probe::Wait);
        self.await_tasks();
    }

    fn await_tasks(&mut self) {
        if self.program.has_tasks {
            self.mark(Probe::Await);
        }
    }

    fn mark_turns(&mut self, probe: Probe, level: Option<u64>) {
        level.into_iter().for_each(|level| self.probe(probe, number(level), Operand::i64(0), null()));
    }

    /// `turns` is a loop's [level](Self::anonymous_level).
    fn construct_body(
        &mut self,
        kind: &ConstructKind,
        body: Graph<Construct>,
        turns: Option<u64>,
    ) -> Graph<Construct> {
        let was_anonymous = self.state.is_anonymous;
        if let ConstructKind::Teams(_) | ConstructKind::Parallel(_) = kind {
            self.state.is_anonymous = !self.program.work_in(&body).contains(Work::SINGLES_OUT);
        }
        let given = given_to(kind);
        let own = if kind.is_outlined() { self.take_ownership(&body) } else { Vec::new() };
        let distributes = matches!(kind, ConstructKind::Loop(nest) if nest.among_teams.is_some());
        let repeated = matches!(kind, ConstructKind::Teams(_)).then(|| self.repeated_loop(&body)).flatten();
        let body = match kind {
            ConstructKind::Target(_) | ConstructKind::Teams(_) => self.count_plain_loops(body, IN_TEAM_CODE),
            ConstructKind::Loop(nest) if distributes && nest.among_threads.is_none() => {
                self.count_plain_loops(body, IN_TEAM_CODE)
            }
            ConstructKind::Masked(_) => self.count_plain_loops(body, IN_REGION),
            _ => body,
        };
        let lock = match kind {
            ConstructKind::Critical(Exclusion::Named(name)) => {
                Some((BuildHasherDefault::<FxHasher>::default().hash_one(name), LockScope::Team))
            }
            ConstructKind::Critical(_) => Some((0, LockScope::Device)),
            ConstructKind::Ordered => Some((0, LockScope::Ordered)),
            _ => None,
        };
        let turn = |this: &mut Self, probe| {
            lock.into_iter().for_each(|(identity, scope)| this.lock(probe, number(identity), scope));
        };
        let is_region = matches!(kind, ConstructKind::Parallel(_));
        let is_task = matches!(kind, ConstructKind::Task(_));
        let promise = match kind {
            ConstructKind::Lanes(Promise::Limited) if !body.instructions().any(has_safelen) => None,
            ConstructKind::Lanes(promise) => Some(*promise).filter(|_| !body.instructions().any(is_scan)),
            _ => None,
        };
        let lanes = std::mem::replace(&mut self.state.lanes, promise);
        let outer = (self.state.is_on_device, self.state.is_distributed, self.state.is_in_loop);
        self.state.is_in_loop =
            matches!(kind, ConstructKind::Loop(_)) || self.state.is_in_loop && !kind.is_outlined();
        self.state.is_on_device |= matches!(kind, ConstructKind::Target(_));
        self.state.is_distributed |= distributes;
        let enter = |this: &mut Self| {
            if is_region {
                this.mark(Probe::Enter);
            }
            if is_task {
                this.mark(Probe::EnterTask);
            }
            if lanes.is_some() && matches!(kind, ConstructKind::Loop(_)) {
                this.mark(Probe::NextLane);
            }
            this.mark_turns(Probe::NextTurn, turns);
            this.declare_all(&own, &given);
            repeated.into_iter().for_each(|span| this.note_repeated_loop(span));
            turn(this, Probe::Lock);
        };
        let body = self.graph(body, enter, |this| {
            turn(this, Probe::Unlock);
            if is_region {
                this.await_tasks();
                this.mark(Probe::Leave);
            }
            if is_task {
                this.mark(Probe::LeaveTask);
            }
        });
        (self.state.is_on_device, self.state.is_distributed, self.state.is_in_loop) = outer;
        (self.state.lanes, self.state.is_anonymous) = (lanes, was_anonymous);
        body
    }

    fn after_construct(&mut self, kind: &ConstructKind) {
        match kind {
            ConstructKind::Target(target) => {
                let copies: Vec<_> = implicit_copies(target, &self.builder.locals)
                    .map(|(copy, item)| (copy, item.clone()))
                    .collect();
                for (copy, item) in copies {
                    if let Some(site) = self.state.captures.get(&copy) {
                        emit_probe(
                            &mut self.builder,
                            Probe::Original,
                            *site,
                            [item.base, item.bytes, null()],
                        );
                    }
                }
                for Capture { variable, .. } in &target.captures {
                    if let Some(original) = self.state.original_pointers.get(variable) {
                        let operands = [original.clone(), Operand::size(Scalar::Pointer.size()), number(1)];
                        emit_probe(
                            &mut self.builder,
                            Probe::Original,
                            self.state.captures[variable],
                            operands,
                        );
                    }
                }
            }
            ConstructKind::Task(_) => self.mark(Probe::CloseTask),
            ConstructKind::Parallel(_) => self.mark(Probe::Join),
            ConstructKind::Loop(_) if self.state.lanes.is_some() => self.mark(Probe::CloseLanes),
            ConstructKind::Taskgroup => self.wait(),
            ConstructKind::Broadcast { variables, .. } => {
                for Extent { address, bytes, .. } in variables {
                    self.access(Probe::Write, address, bytes.clone());
                }
            }
            _ => {}
        }
    }

    fn before_target(&mut self, target: &Target) {
        self.state.counts_teams = target.num_teams.is_some();
        // A copy that the region only reads is a use of the host's value. Any other may be mere scratch.
        let copies = implicit_copies(target, &self.builder.locals);
        let read = copies.filter(|(copy, _)| self.state.inputs.contains(copy));
        for item in read.map(|(_, item)| item.clone()).collect::<Vec<_>>() {
            self.access(Probe::Read, &item.base, item.bytes);
        }
    }

    /// A reduction orders only the updates of those whom its construct binds (OpenMP 5.2, 5.5.8), though
    /// ferry's would survive more. To all others it is one plain update.
    fn combine(&mut self, scope: ReductionScope, item: &Reduction) {
        let bytes =
            self.builder.binary(BinaryOp::Multiply, &item.count, Operand::size(item.combination.size()));
        let is_first = match scope {
            ReductionScope::Teams | ReductionScope::Tasks => {
                return self.access(Probe::Combine, &item.original, bytes);
            }
            ReductionScope::Simd => Operand::bool(true),
            ReductionScope::Region | ReductionScope::Worksharing => {
                let thread = self.builder.call_for(Scalar::I32, "omp_get_thread_num", Vec::new());
                self.builder.is_zero(thread)
            }
        };
        self.unless_zero(&is_first, |this| {
            this.access(Probe::Read, &item.original, bytes.clone());
            this.access(Probe::Write, &item.original, bytes);
        });
    }

    /// Chooses the thread for a `single` construct. Thread zero would hide a race with `masked`, and the same thread
    /// every time would hide a race between two `single`s.
    fn next_single_thread(&mut self) -> Operand {
        self.state.singles += 1;
        let threads = self.builder.call_for(Scalar::I32, "omp_get_num_threads", Vec::new());
        let thread =
            self.builder.binary(BinaryOp::UnsignedRemainder, Operand::i32(self.state.singles), threads);
        self.builder.resize(thread, Scalar::I64, false)
    }

    fn list(&mut self, dependences: &[Dependence]) {
        for Dependence { address, kind } in dependences {
            let (address, writes) = match kind {
                DependenceKind::List => {
                    // The device makes no list, so there it counts as `omp_all_memory`.
                    let on_device = self.builder.call_for(Scalar::I32, ON_DEVICE, Vec::new());
                    self.unless_zero(&on_device, |this| {
                        this.probe(Probe::Depend, null(), Operand::i64(0), number(1));
                    });
                    return self.unless_zero(address, |this| this.listed_dependences(address));
                }
                DependenceKind::Object => self.stored_dependence(address),
                _ => (address.clone(), number((*kind != DependenceKind::Reads).into())),
            };
            self.probe(Probe::Depend, address, Operand::i64(0), writes);
        }
    }

    /// Tells of each entry of a [`DependenceKind::List`].
    fn listed_dependences(&mut self, list: &Operand) {
        let word = |builder: &mut Builder<Construct>, ty, index: Operand| {
            let address = builder.offset(list, index, 8);
            builder.load(ty, address)
        };
        let [total, writes, reads] = [list_head::TOTAL, list_head::WRITES, list_head::READS]
            .map(|index| word(&mut self.builder, Scalar::I64, Operand::size(index)));
        let plain = self.builder.binary(BinaryOp::Add, &writes, &reads);
        let objects = self.builder.binary(BinaryOp::Subtract, total, plain);
        let next = self.builder.spill(Operand::size(list_head::WORDS));
        for (count, kind) in [
            (writes, DependenceKind::Writes),
            (reads, DependenceKind::Reads),
            (objects, DependenceKind::Object),
        ] {
            let outer = self.builder.suspend();
            let index = self.builder.read(next);
            let following = self.builder.binary(BinaryOp::Add, &index, Operand::i64(1));
            self.builder.store(next, following);
            let address = word(&mut self.builder, Scalar::Pointer, index);
            self.list(&[Dependence { address, kind }]);
            let body = self.builder.resume(outer);
            Emit::count_up(&mut self.builder, count, |builder, _| builder.append(body));
        }
    }

    /// The address in a depend object, and whether its task writes there.
    fn stored_dependence(&mut self, object: &Operand) -> (Operand, Operand) {
        let [address, kind] = [offset_of!(DependObject, address), offset_of!(DependObject, kind)]
            .map(|offset| self.builder.field(object, offset as u64));
        let (address, kind) =
            (self.builder.load(Scalar::Pointer, address), self.builder.load(Scalar::I64, kind));
        let reads = self.builder.compare(Predicate::Equal, kind, Operand::size(DependObject::IN));
        (address, self.builder.select(reads, number(0), number(1)))
    }

    pub(super) fn lock(&mut self, probe: Probe, identity: Operand, scope: LockScope) {
        self.probe(probe, identity, Operand::i64(self.state.only_tries.into()), number(scope as u64));
    }
}

fn has_safelen(instruction: &Instruction<Construct>) -> bool {
    matches!(instruction.as_construct(), Some(Construct { kind: ConstructKind::Loop(nest), .. }) if nest.safelen.is_some())
}

/// Its iterations pass their sums on.
fn is_scan(instruction: &Instruction<Construct>) -> bool {
    matches!(instruction.as_construct(), Some(Construct { kind: ConstructKind::Loop(nest), .. }) if nest.scan.is_some())
}
