//! Tells which of a kernel's loops may be given to several workers, and otherwise what stands in the way.
//!
//! There are two ways to spread a loop that lies in another. To *deal* it, a group of workers takes the outer iteration.
//! Each repeats the code around the inner loop, and takes some of its iterations. They never wait for each other, so that
//! code must have no effects. To *fork* it, a team takes the outer iteration, and the inner loop becomes a parallel region.

use ferry_diagnostics::Span;
use rustc_hash::FxHashSet;

use super::accumulation::only_accumulates;
use super::behaviour::*;
use super::dependence::{Dependences, Digits};
use super::edit::Code;
use super::overlaps::{LoopTest, OverlapTest};
use super::recompute::Reader;
use crate::ir::*;

/// A loop of fewer iterations stays with one thread, in which LLVM unrolls it.
pub(super) const SHORT_LOOP: i64 = 16;
/// In instructions: the most that the workers of a group each repeat.
const LONGEST_REPEATED_CODE: usize = 400;
/// More pairs of accesses than this are not examined.
const MOST_PAIRS: usize = 40_000;
/// Each worker repeats a loop's tests.
const MOST_TESTS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(super) enum Obstacle {
    Hindrance(Hindrance, Span),
    /// A clause may have asked for one team or one thread, or for chunks.
    Clause,
    Short,
    /// Only the launch can tell.
    MayBeShort,
    /// One iteration leaves a value in it for another, or for the code after the loop.
    Variable(VariableId),
    /// The first of these writes what the second may touch in another iteration.
    Memory([Span; 2]),
    /// The order of an atomic access could show.
    Atomic(Span),
    /// Of the code beside the loop.
    Effect(Span),
    /// The code beside it is too long to repeat, or has loops of its own.
    Surroundings,
    /// The threads already touch neighbouring elements.
    Coalesced,
}

pub(super) type Verdict<T = ()> = Result<T, Obstacle>;

pub(super) fn require(holds: bool, obstacle: Obstacle) -> Verdict {
    if holds { Ok(()) } else { Err(obstacle) }
}

/// Below, a loop is known by its own scope. Its *wrapper* is the scope around that, a `Lanes` or a `Parallel`, which
/// holds its private copies.
pub(super) struct Legality<'a> {
    pub found: &'a Behaviour,
    pub locals: &'a Locals,
    pub captures: &'a [Capture],
    pub body: &'a Code,
    pub dependences: Dependences<'a>,
    /// Whether `thread_limit` tells the program how large a team is.
    pub limits_threads: bool,
    /// See [`Marks::only_updated`](super::walk::Marks::only_updated).
    pub only_updated: &'a FxHashSet<VariableId>,
}

impl Legality<'_> {
    /// The loop of a wrapper that has one, and nothing else.
    pub fn loop_of(&self, wrapper: ScopeId) -> Option<ScopeId> {
        let scopes = &self.found.scopes;
        let [only] = scopes[wrapper].children[..] else { return None };
        let nest = scopes[only].nest().filter(|_| scopes[only].runs_once)?;
        match scopes[wrapper].kind {
            Some(ConstructKind::Lanes(_)) => Some(only),
            Some(ConstructKind::Parallel(_)) => nest.among_threads.as_ref().map(|_| only),
            _ => None,
        }
    }

    /// The loops directly in a loop's body. `None` if it has any other construct.
    pub fn loops_in(&self, outer: ScopeId) -> Option<Vec<ScopeId>> {
        self.found.scopes[outer].children.iter().map(|wrapper| self.loop_of(*wrapper)).collect()
    }

    pub fn is_region(&self, scope: ScopeId) -> bool {
        matches!(self.found.scopes[scope].kind, Some(ConstructKind::Parallel(_)))
    }

    /// A worksharing loop promises nothing for the iterations of one chunk.
    pub fn promise(&self, inner: ScopeId) -> Promise {
        let schedule = self.found.scopes[inner].nest().and_then(|nest| nest.among_threads.as_ref());
        match (&self.found.scopes[self.found.parent(inner)].kind, schedule) {
            (Some(ConstructKind::Lanes(promise)), _) => *promise,
            (_, Some(schedule)) if has_known_chunks(schedule, self.limits_threads) => Promise::None,
            _ => Promise::Independent,
        }
    }

    pub fn has_scan(&self, inner: ScopeId) -> bool {
        self.found.scopes[inner].nest().is_some_and(|nest| nest.scan.is_some())
    }

    pub fn is_short(&self, inner: ScopeId) -> bool {
        self.found.constant_trips(inner).is_some_and(|trips| trips < SHORT_LOOP)
    }

    pub fn is_own(&self, variable: VariableId, scope: ScopeId) -> bool {
        self.found.is_own(variable, scope, self.locals)
    }

    /// The variables that a loop's body writes, and that each iteration can have to itself.
    pub fn own_variables(&self, scope: ScopeId) -> Vec<VariableId> {
        let needs_copy = |it: &VariableId| {
            self.locals.variables[*it].source.is_some() || !self.found.is_confined(*it, scope)
        };
        self.found
            .written_in(scope)
            .into_iter()
            .filter(|it| self.is_own(*it, scope) && needs_copy(it))
            .collect()
    }

    /// Whether each worker that runs a loop's wrapper gets its own copy of a variable.
    pub fn is_private(&self, variable: VariableId, inner: ScopeId) -> bool {
        let wrapper = self.found.parent(inner);
        let has_copies = match &self.found.scopes[wrapper].kind {
            Some(ConstructKind::Parallel(fork)) => !fork.shared.contains(&variable.into()),
            _ => {
                self.promise(inner) != Promise::None
                    || self.found.scopes[wrapper].reduction_in(variable).is_some()
            }
        };
        // With chunks, or in a variable from outside, a program can carry a value from one iteration to the next.
        let is_from_clause = self.is_region(wrapper)
            || self.locals.variables[variable].source.is_none()
            || self.found.events_of(variable).any(|(_, it)| it.action == Action::Release);
        let may_carry = self.promise(inner) != Promise::None && is_from_clause
            || self.accumulator(variable, inner).is_some()
            || self.found.is_fresh(variable, inner);
        self.is_own(variable, inner) || has_copies && may_carry && self.found.is_confined(variable, wrapper)
    }

    /// The reduction whose private copy a variable is, in a construct around this scope.
    pub fn accumulator(&self, variable: VariableId, scope: ScopeId) -> Option<&Reduction> {
        let mut around = self.found.outwards(self.found.parent(scope));
        around.find_map(|it| self.found.scopes[it].reduction_in(variable))
    }

    /// Those that a loop writes, and of which its workers cannot each have a copy.
    pub fn shared_variables(&self, inner: ScopeId) -> Vec<VariableId> {
        let mut shared = self.found.written_in(inner);
        shared.retain(|variable| !self.is_private(*variable, inner));
        shared
    }

    /// Whether the iterations of a loop may go to the threads of a team, and after which tests.
    pub fn may_fork(&self, inner: ScopeId) -> Verdict<Vec<LoopTest>> {
        require(!self.is_short(inner), Obstacle::Short)?;
        let shared = self.shared_variables(inner);
        for &variable in &shared {
            let is_scalar = self.locals.variables[variable].scalar.is_some();
            let is_plain = self.accumulator(variable, inner).is_none()
                && (!is_scalar || self.is_only_atomic(variable, inner));
            require(is_plain, Obstacle::Variable(variable))?;
        }
        // Every thread runs the wrapper's own code.
        let wrapper = self.found.parent(inner);
        let counters = self
            .found
            .events_in(wrapper)
            .iter()
            .filter(|it| it.scope == wrapper && it.writes() && !matches!(it.action, Action::Merge(_)));
        for variable in counters.filter_map(|event| self.found.variable_of(event)) {
            let is_counter = matches!(self.promise(inner), Promise::None | Promise::Collapsed);
            let is_harmless =
                self.found.is_confined(variable, wrapper) || !self.found.outlives(variable, wrapper);
            require(!is_counter || is_harmless, Obstacle::Variable(variable))?;
        }
        self.keeps_its_limit(inner)?;
        if matches!(self.promise(inner), Promise::Limited | Promise::Lockstep | Promise::Independent) {
            self.starts_before_it_ends(inner)?;
        }
        self.accesses_allow(inner, &[inner], &shared)
    }

    /// Whether a thread can still read its first values after another has stored the last ones. With `linear`, it cannot.
    fn starts_before_it_ends(&self, inner: ScopeId) -> Verdict {
        let (found, wrapper) = (self.found, self.found.parent(inner));
        let is_shared = |it: &&Event| found.variable_of(it).is_none_or(|it| !found.is_confined(it, wrapper));
        let (start, after) = (found.scopes[wrapper].events.start, found.scopes[inner].events.end);
        let writes = found.events[after..found.scopes[wrapper].events.end].iter().filter(is_shared);
        for write in writes.filter(|it| it.action == Action::Write) {
            let mut reads = found.events[start..after].iter().filter(|it| it.is_access());
            let read = reads.find(|read| self.dependences.may_overlap(write, read));
            read.map_or(Ok(()), |read| Err(Obstacle::Memory([write.span, read.span])))?;
        }
        Ok(())
    }

    fn is_only_atomic(&self, variable: VariableId, scope: ScopeId) -> bool {
        let mut events = self.found.events_of_in(variable, scope);
        events.all(|event| matches!(event.action, Action::Update(_) | Action::Atomic | Action::Mention))
    }

    /// Whether the body of a loop leaves alone the memory that its wrapper reads.
    pub fn keeps_its_limit(&self, inner: ScopeId) -> Verdict {
        let wrapper = self.found.parent(inner);
        let before = &self.found.events
            [self.found.scopes[wrapper].events.start..self.found.scopes[inner].events.start];
        let reads = before.iter().filter(|event| matches!(event.action, Action::Read(_)));
        // The head of a plain loop names no variable that the body stores in by name, other than its counter.
        self.are_undisturbed(
            reads.filter(|it| it.bytes != self.scalar_size(it) || self.may_be_reached(it)),
            &[inner],
        )
    }

    fn scalar_size(&self, event: &Event) -> Option<u64> {
        self.locals.variables[self.found.variable_of(event)?].scalar.map(Scalar::size)
    }

    fn may_be_reached(&self, event: &Event) -> bool {
        // `memcpy` and `frexp` write to it with no type.
        let passes_address =
            |it: &Event| it.action == Action::Mention || it.writes() && it.ty.is_none() && !it.is_implied;
        let is_mentioned = |variable| self.found.events_of(variable).any(|(_, it)| passes_address(it));
        self.found.may_be_pointed_to(event) || self.found.variable_of(event).is_some_and(is_mentioned)
    }

    /// Whether none of the loops writes what one of these accesses touches.
    pub fn are_undisturbed<'e>(
        &self,
        accesses: impl Iterator<Item = &'e Event>,
        loops: &[ScopeId],
    ) -> Verdict {
        let writes: Vec<_> =
            loops.iter().flat_map(|it| self.found.events_in(*it)).filter(|it| it.writes()).collect();
        for access in accesses {
            let writer = writes.iter().find(|write| self.dependences.may_overlap(write, access));
            writer.map_or(Ok(()), |writer| Err(Obstacle::Memory([writer.span, access.span])))?;
        }
        Ok(())
    }

    /// Whether the `family`, which lies in the body of `outer`, may be dealt to a group of workers. A worker gets the same
    /// indices in each of its loops. `holder` is the scope whose variables each worker has to itself.
    pub fn may_deal(&self, outer: ScopeId, family: &[ScopeId], holder: ScopeId) -> Verdict<Vec<LoopTest>> {
        let found = self.found;
        require(!family.iter().all(|inner| self.is_short(*inner)), Obstacle::Short)?;
        require(!found.inwards(outer).any(|it| self.has_scan(it)), Obstacle::Surroundings)?;
        let is_inside = |scope: ScopeId| family.iter().any(|inner| found.is_within(scope, *inner));
        let beside: Vec<&Scope> =
            found.inwards(outer).filter(|it| !is_inside(*it)).map(|it| &found.scopes[it]).collect();
        let is_light = beside.iter().map(|scope| scope.size).sum::<usize>() <= LONGEST_REPEATED_CODE;
        require(is_light && beside.iter().all(|scope| !scope.has_cycle), Obstacle::Surroundings)?;

        for &inner in family {
            for variable in self.shared_variables(inner) {
                let is_common = self.is_only_atomic(variable, outer) && !found.is_confined(variable, holder);
                require(
                    is_common || self.may_accumulate(variable, inner, holder),
                    Obstacle::Variable(variable),
                )?;
            }
        }
        let repeated =
            || found.events_in(outer).iter().filter(|event| event.is_access() && !is_inside(event.scope));
        for event in repeated() {
            match found.variable_of(event) {
                Some(variable) => self.may_repeat(event, variable, outer, family, holder)?,
                None => require(!event.writes(), Obstacle::Effect(event.span))?,
            }
        }
        let tests = self.accesses_allow(outer, family, &[])?;
        self.are_undisturbed(repeated().filter(|event| found.may_be_pointed_to(event)), family)?;
        Ok(tests)
    }

    /// Whether the parts of one outer iteration may accumulate in different copies of a variable.
    fn may_accumulate(&self, variable: VariableId, inner: ScopeId, holder: ScopeId) -> bool {
        let wrapper = self.found.parent(inner);
        let Some(item) = self.accumulator(variable, wrapper) else { return false };
        let merges_alike = self.found.events_of_in(variable, inner).all(|event| match &event.action {
            Action::Merge(combination) => *combination == item.combination,
            _ => true,
        });
        // What the loop does through a pointer to the copy is not examined.
        let is_named = item.private == variable.into()
            && self.found.events_of(variable).all(|(_, it)| it.action != Action::Mention);
        let is_accumulated = self.only_updated.contains(&variable)
            || is_named && only_accumulates(self.body_of(inner), self.locals, item);
        let is_allowed = self.promise(inner) == Promise::Collapsed
            || merges_alike && is_accumulated && !self.is_region(wrapper);
        is_allowed && self.found.is_confined(variable, holder)
    }

    /// Whether each worker may do an access to a variable that lies beside the family's loops.
    fn may_repeat(
        &self,
        event: &Event,
        variable: VariableId,
        outer: ScopeId,
        family: &[ScopeId],
        holder: ScopeId,
    ) -> Verdict {
        let found = self.found;
        let mut wrappers = family.iter().map(|inner| found.parent(*inner));
        let is_in_wrapper = wrappers.clone().any(|wrapper| wrapper == event.scope);
        if let Some(item) = self.accumulator(variable, outer) {
            // A wrapper's own reduction reads it only to add to it.
            let adds = |it: &Reduction| it.original == item.private && it.combination == item.combination;
            let passes_on =
                is_in_wrapper && event.is_implied && found.scopes[event.scope].reductions.iter().any(adds);
            return require(passes_on && found.is_confined(variable, holder), Obstacle::Variable(variable));
        }
        let is_read = found
            .events_of(variable)
            .any(|(_, it)| matches!(it.action, Action::Read(_) | Action::Atomic | Action::Mention));
        if !event.writes() || !is_read {
            return Ok(());
        }
        // A region that adds to its own copy outside its loop counts its threads.
        let counts = found.scopes[event.scope].reduction_in(variable).is_some() && !event.is_implied;
        let is_partial = wrappers.any(|wrapper| {
            found.events_of_in(variable, wrapper).any(Event::writes) && found.outlives(variable, wrapper)
        });
        let is_workers = self.is_own(variable, outer)
            || found.is_fresh(variable, outer) && found.is_confined(variable, holder);
        require(is_workers && !is_partial && !counts, Obstacle::Variable(variable))
    }

    /// Whether the loops' accesses to memory, and to the `shared` variables, need no order between workers during one run
    /// of `outer`'s body. For a single loop, that may be left to tests.
    fn accesses_allow(
        &self,
        outer: ScopeId,
        family: &[ScopeId],
        shared: &[VariableId],
    ) -> Verdict<Vec<LoopTest>> {
        let (found, mut tests) = (self.found, Vec::new());
        let matters = |event: &&Event| {
            event.is_access()
                && found
                    .variable_of(event)
                    .is_none_or(|it| shared.contains(&it) || self.is_exposed(it, family))
        };
        let accesses: Vec<(&Event, ScopeId)> = family
            .iter()
            .flat_map(|inner| found.events_in(*inner).iter().filter(matters).map(|it| (it, *inner)))
            .collect();
        let writes: Vec<_> = accesses.iter().filter(|(event, _)| event.writes()).collect();
        require(writes.len() * accesses.len() <= MOST_PAIRS, Obstacle::Surroundings)?;
        for &&(write, inner) in &writes {
            let promise = self.promise(inner);
            require(
                write.action != Action::Atomic || !matches!(promise, Promise::None | Promise::Limited),
                Obstacle::Atomic(write.span),
            )?;
            let is_repeated = found
                .outwards(inner)
                .skip(1)
                .take_while(|it| *it != outer && inner != outer)
                .any(|it| found.scopes[it].nest().is_some());
            for &(other, others) in
                accesses.iter().filter(|(other, _)| self.dependences.may_meet(write, other, inner))
            {
                let is_one_run = inner == others && !is_repeated;
                let commute = matches!(write.action, Action::Update(_))
                    && write.action == other.action
                    && write.bytes == other.bytes;
                let during = if is_one_run { inner } else { outer };
                if commute || is_one_run && self.is_promised(inner, write, other) {
                    continue;
                }
                let digits = self.dependences.digits(during, [(write, inner), (other, others)]);
                if digits.as_ref().is_some_and(Digits::nest) {
                    continue;
                }
                let may_test = is_one_run
                    && family.len() == 1
                    && tests.len() < MOST_TESTS
                    && !self.is_region(found.parent(inner))
                    && !self.has_scan(inner);
                let of_arrays = || Some(vec![LoopTest::Arrays(OverlapTest::of(self, inner, write, other)?)]);
                // To fork a loop with such a test would pass over the loop inside it, whose accesses lie closer.
                let of_strides = || {
                    let (gaps, reader) =
                        (digits.filter(|_| outer != inner)?.gaps()?, Reader { legality: self, inner });
                    gaps.iter().map(|gap| reader.sum(gap).map(LoopTest::Stride)).collect()
                };
                let needed = may_test.then(|| of_arrays().or_else(of_strides)).flatten();
                for test in needed.ok_or(Obstacle::Memory([write.span, other.span]))? {
                    if !tests.contains(&test) {
                        tests.push(test);
                    }
                }
            }
        }
        Ok(tests)
    }

    /// Whether a variable outlasts the loops' iterations, and a pointer may lead to it.
    fn is_exposed(&self, variable: VariableId, family: &[ScopeId]) -> bool {
        self.found.escaped.contains(&variable)
            && !family.iter().any(|inner| self.is_private(variable, *inner))
    }

    /// Whether a loop's directive says that two of its accesses need no order.
    fn is_promised(&self, inner: ScopeId, write: &Event, other: &Event) -> bool {
        let is_atomic = |event: &Event| matches!(event.action, Action::Update(_) | Action::Atomic);
        // A plain write to one place breaks the promise. It has worked so far, since one thread ran the loop.
        let is_broken = !is_atomic(write)
            && self.dependences.stays(write, inner)
            && !self.is_region(self.found.parent(inner));
        match self.promise(inner) {
            Promise::None | Promise::Limited => false,
            Promise::Independent => !is_broken,
            // Iterations that need no order may still take turns at one thread's variables.
            Promise::Collapsed => !is_broken && !self.may_reach_variable(write),
            Promise::Lockstep => {
                is_atomic(write) && is_atomic(other) || !is_broken && self.are_one_update(inner, write, other)
            }
        }
    }

    fn may_reach_variable(&self, access: &Event) -> bool {
        let mut exposed = self.found.escaped.iter().filter_map(|it| self.found.events_of(*it).next());
        self.found.variable_of(access).is_some()
            || exposed.any(|(_, it)| self.dependences.may_overlap(&Event { ty: None, ..it.clone() }, access))
    }

    /// Whether two accesses go to an address that each iteration either leaves alone, or reads and then writes. Iterations
    /// that met there would depend on each other backwards, which `simd` rules out.
    fn are_one_update(&self, inner: ScopeId, write: &Event, other: &Event) -> bool {
        let is_same =
            |it: &Event| (it.base, &it.offset, it.bytes) == (write.base, &write.offset, write.bytes);
        let mut accesses =
            self.found.events_in(inner).iter().filter(|it| it.is_access() && is_same(it)).peekable();
        let is_stable = self.dependences.has_stable_address(write);
        is_same(other)
            && accesses.peek().is_some_and(|first| !first.writes())
            && accesses.all(|it| {
                it.block == write.block && (is_stable || it.address.is_some() && it.address == write.address)
            })
    }

    fn body_of(&self, inner: ScopeId) -> &Code {
        let (index, mut body) = (index_of(self.found, inner), None);
        self.body.visit(&mut |instruction| {
            if let Some(Construct { kind: ConstructKind::Loop(nest), body: own, .. }) =
                instruction.as_construct()
            {
                body = body.or(own.as_ref().filter(|_| nest.dimensions[0].index == index));
            }
        });
        body.expect("the scope is one of this kernel's loops")
    }
}

/// What tells a loop's construct from all others.
pub(super) fn index_of(found: &Behaviour, scope: ScopeId) -> VariableId {
    found.scopes[scope].nest().expect("the scope is a loop").dimensions[0].index
}

/// Whether a program can know that two iterations go to the same worker. `is_counted` if it knows how many those are.
pub(super) fn has_known_chunks(schedule: &Schedule, is_counted: bool) -> bool {
    match &schedule.chunk {
        Some(chunk) => *chunk != Operand::i64(1),
        None => schedule.kind == ScheduleKind::Static && is_counted,
    }
}
