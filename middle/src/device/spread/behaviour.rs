//! What a kernel does, as a tree of scopes and a list of accesses, and what follows from that for its variables.

use std::ops::Range;

use ferry_diagnostics::Span;
use index_vec::{IndexVec, define_index_type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::value::{Atom, AtomId, Polynomial, Value};
use crate::ir::*;

define_index_type! { pub(super) struct ScopeId = u32; }

/// An event's position in [`Behaviour::events`]. Without loops, code runs in that order.
pub(super) type Time = usize;

pub(super) const KERNEL: ScopeId = ScopeId::from_raw_unchecked(0);

/// The kernel, or the body of one of its constructs.
pub(super) struct Scope {
    /// `None` for the kernel.
    pub kind: Option<ConstructKind>,
    pub parent: Option<ScopeId>,
    pub children: Vec<ScopeId>,
    /// With those of its children.
    pub events: Range<Time>,
    /// For a loop, the trips of each dimension.
    pub trips: Vec<Value>,
    /// Whether each run of its parent runs it exactly once.
    pub runs_once: bool,
    /// Whether it lies in a loop that is no construct.
    pub is_in_cycle: bool,
    /// This and the rest leave out its children, and take in the functions that it calls.
    pub has_cycle: bool,
    /// In instructions.
    pub size: usize,
    pub reductions: Vec<Reduction>,
    /// For each of those, the variable that holds its private copy.
    pub copies: Vec<Option<VariableId>>,
}

impl Scope {
    pub fn reduction_in(&self, variable: VariableId) -> Option<&Reduction> {
        self.copies.iter().position(|it| *it == Some(variable)).map(|at| &self.reductions[at])
    }

    /// The dimension of a loop in which neighbouring workers differ.
    pub fn fastest(&self) -> usize {
        self.nest().and_then(|nest| nest.fastest).unwrap_or(self.trips.len() - 1)
    }

    pub fn nest(&self) -> Option<&Loop> {
        if let Some(ConstructKind::Loop(nest)) = &self.kind { Some(nest) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Action {
    /// With the time of the earliest write whose value it may get, if it reads a variable.
    Read(Time),
    Write,
    /// An atomic update whose result is unused, and whose order among its like makes no difference.
    Update(Modify),
    /// Any other relaxed atomic access.
    Atomic,
    /// A private copy is combined into it.
    Merge(Combination),
    /// A variable's address is used as a value.
    Mention,
    /// A variable's lifetime ends.
    Release,
    Barrier,
    Other(Hindrance),
}

/// What can notice which thread runs an iteration, or when, or has effects that the walk cannot list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hindrance {
    /// A routine of OpenMP, or a construct in a callee.
    Routine,
    /// It is recursive, indirect or to the C library.
    Call,
    /// Such as `critical` or `single`.
    Construct,
    /// A flush, a volatile access, or an atomic one that orders others.
    Synchronisation,
    DynamicArray,
    /// A variable that an allocator gives to the team.
    Allocator,
}

#[derive(Clone, Debug)]
pub(super) struct Event {
    pub action: Action,
    /// The pointer that its address is derived from.
    pub base: AtomId,
    pub offset: Value,
    pub bytes: Option<u64>,
    /// The type that C requires of the bytes.
    pub ty: Option<Scalar>,
    /// See [`Access::is_implied`].
    pub is_implied: bool,
    /// Whether its address is a multiple of its size.
    pub is_aligned: bool,
    /// The operand that gives the address, if it is a load or a store of the kernel itself.
    pub address: Option<Temp>,
    /// The region whose reduction it updates. No other access in that region may touch the same element.
    pub reduced_in: Option<ScopeId>,
    /// Events with the same number always happen together.
    pub block: usize,
    /// Whether each run of its scope has it.
    pub is_certain: bool,
    pub scope: ScopeId,
    pub span: Span,
}

impl Event {
    pub fn writes(&self) -> bool {
        matches!(self.action, Action::Write | Action::Update(_) | Action::Atomic | Action::Merge(_))
    }

    /// Whether it may let this thread see what others have written.
    pub fn synchronises(&self) -> bool {
        matches!(self.action, Action::Barrier | Action::Other(_))
    }

    pub fn is_access(&self) -> bool {
        self.writes() || matches!(self.action, Action::Read(_))
    }
}

/// An integer division or remainder of the kernel itself.
pub(super) struct Division {
    pub result: Temp,
    pub op: BinaryOp,
    pub operands: [Value; 2],
    pub scope: ScopeId,
}

pub(super) struct AtomFacts {
    pub atom: Atom,
    pub is_pointer: bool,
    /// The innermost scope within which it may change.
    pub scope: ScopeId,
}

#[derive(Default)]
pub(super) struct Behaviour {
    pub scopes: IndexVec<ScopeId, Scope>,
    pub events: Vec<Event>,
    pub atoms: IndexVec<AtomId, AtomFacts>,
    pub divisions: Vec<Division>,
    /// The times of each variable's events.
    pub variables: FxHashMap<VariableId, Vec<Time>>,
    /// The variables that a pointer of unknown origin may lead to.
    pub escaped: FxHashSet<VariableId>,
    /// The atoms that a difference has lost, as `x` in `x + 1 - x`.
    pub cancelled: FxHashSet<AtomId>,
}

impl Behaviour {
    /// A scope and those around it, innermost first.
    pub fn outwards(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |scope| self.scopes[*scope].parent)
    }

    pub fn is_within(&self, inner: ScopeId, outer: ScopeId) -> bool {
        self.outwards(inner).any(|scope| scope == outer)
    }

    /// A scope and those inside it.
    pub fn inwards(&self, outer: ScopeId) -> impl Iterator<Item = ScopeId> {
        self.scopes.indices().skip(outer.index()).take_while(move |scope| self.is_within(*scope, outer))
    }

    pub fn parent(&self, scope: ScopeId) -> ScopeId {
        self.scopes[scope].parent.unwrap_or(KERNEL)
    }

    pub fn events_in(&self, scope: ScopeId) -> &[Event] {
        &self.events[self.scopes[scope].events.clone()]
    }

    pub fn varies_in(&self, atom: AtomId, scope: ScopeId) -> bool {
        self.is_within(self.atoms[atom].scope, scope)
    }

    /// The values that an atom is computed from.
    pub fn parts(&self, atom: AtomId) -> &[Value] {
        match &self.atoms[atom].atom {
            Atom::Load(part, ..) => std::slice::from_ref(part),
            Atom::Comparison(_, _, parts) => parts,
            Atom::Choice(_, parts) => parts,
            Atom::Operation(_, _, parts) => parts,
            _ => &[],
        }
    }

    /// The predicate, the type and the sides of a comparison.
    pub fn comparison(&self, condition: &Value) -> Option<(Predicate, Scalar, &[Value; 2])> {
        match &self.atoms[condition.sum.as_atom()?].atom {
            Atom::Comparison(predicate, ty, sides) => Some((*predicate, *ty, sides)),
            _ => None,
        }
    }

    /// For each atom, whether `test` holds for it or for one that it is computed from.
    pub fn tainted(&self, test: impl Fn(AtomId) -> bool) -> IndexVec<AtomId, bool> {
        let mut found = IndexVec::<AtomId, bool>::new();
        for atom in self.atoms.indices() {
            found.push(
                self.parts(atom).iter().flat_map(|part| part.sum.atoms()).any(|part| found[part])
                    || test(atom),
            );
        }
        found
    }

    /// An address as its base and its offset from that.
    pub fn split(&self, address: &Value) -> Option<(AtomId, Value)> {
        let base = address.sum.atoms().find(|atom| self.atoms[*atom].is_pointer)?;
        Some((base, Value { sum: address.sum.plus(-1, &Value::of(base).sum)?, ..*address }))
    }

    pub fn variable_of(&self, event: &Event) -> Option<VariableId> {
        if let Atom::Variable(variable) = self.atoms[event.base].atom { Some(variable) } else { None }
    }

    /// Whether an access goes to memory, or to a variable that a pointer of unknown origin may lead to.
    pub fn may_be_pointed_to(&self, event: &Event) -> bool {
        self.variable_of(event).is_none_or(|it| self.escaped.contains(&it))
    }

    pub fn events_of(&self, variable: VariableId) -> impl Iterator<Item = (Time, &Event)> {
        self.variables.get(&variable).into_iter().flatten().map(|time| (*time, &self.events[*time]))
    }

    pub fn events_of_in(&self, variable: VariableId, scope: ScopeId) -> impl Iterator<Item = &Event> {
        let times = self.scopes[scope].events.clone();
        self.events_of(variable).filter(move |(time, _)| times.contains(time)).map(|(_, event)| event)
    }

    /// Whether no code outside a scope has to do with a variable.
    pub fn is_confined(&self, variable: VariableId, scope: ScopeId) -> bool {
        self.events_of(variable).all(|(time, _)| self.scopes[scope].events.contains(&time))
    }

    /// Whether each run of a scope writes a variable before it reads it.
    pub fn is_fresh(&self, variable: VariableId, scope: ScopeId) -> bool {
        let start = self.scopes[scope].events.start;
        let is_early = |event: &Event| matches!(event.action, Action::Read(written) if written < start);
        !self.escaped.contains(&variable) && !self.events_of_in(variable, scope).any(is_early)
    }

    /// Whether code outside a scope, or its own next run, may read what the scope writes to a variable.
    pub fn outlives(&self, variable: VariableId, scope: ScopeId) -> bool {
        let inside = &self.scopes[scope].events;
        let may_repeat_unseen = self.outwards(scope).any(|it| self.scopes[it].is_in_cycle);
        let may_see = |time: Time, event: &Event, written: Time| {
            let common = self.outwards(event.scope).find(|it| self.is_within(scope, *it)).unwrap_or(KERNEL);
            let is_written_apart = self
                .outwards(event.scope)
                .take_while(|it| *it != common)
                .any(|it| written >= self.scopes[it].events.start);
            let next_round = self.outwards(common).find(|it| self.scopes[*it].nest().is_some());
            match time > inside.start {
                _ if is_written_apart => false,
                _ if may_repeat_unseen => true,
                true => written < inside.end,
                false => next_round.is_some_and(|it| written < self.scopes[it].events.start),
            }
        };
        let round = self.outwards(scope).skip(1).find(|it| self.scopes[*it].nest().is_some());
        let is_carried = |written: Time| {
            may_repeat_unseen && written < inside.start
                || round.is_some_and(|it| written < self.scopes[it].events.start)
        };
        self.events_of(variable).any(|(time, event)| match event.action {
            Action::Read(written) if inside.contains(&time) => is_carried(written),
            Action::Read(written) => may_see(time, event, written),
            Action::Mention | Action::Atomic => !inside.contains(&time),
            _ => false,
        })
    }

    /// Whether each run of a scope could have a variable of its own in place of this one.
    pub fn is_own(&self, variable: VariableId, scope: ScopeId, locals: &Locals) -> bool {
        let about = &locals.variables[variable];
        let is_declared_inside = || {
            about.source.is_none()
                || about.is_initialised && about.sharing == Sharing::Declared
                || self.events_of(variable).any(|(_, event)| event.action == Action::Release)
        };
        self.is_confined(variable, scope) && is_declared_inside()
            || self.is_fresh(variable, scope) && !self.outlives(variable, scope)
    }

    pub fn hindrances(&self) -> impl Iterator<Item = (Hindrance, Span)> {
        self.events.iter().filter_map(|event| {
            if let Action::Other(it) = event.action { Some((it, event.span)) } else { None }
        })
    }

    /// What a loop's trips are, given that it runs.
    pub fn bound<'a>(&'a self, trips: &'a Value) -> &'a Polynomial {
        match trips.sum.as_atom().map(|atom| &self.atoms[atom].atom) {
            Some(Atom::Choice(_, [_, positive, otherwise])) if otherwise.is_zero() => &positive.sum,
            _ => &trips.sum,
        }
    }

    /// The trips of all a loop's dimensions, if they are constants.
    pub fn constant_trips(&self, scope: ScopeId) -> Option<i64> {
        self.scopes[scope]
            .trips
            .iter()
            .try_fold(1, |total: i64, trips| Some(total.saturating_mul(self.bound(trips).as_constant()?)))
    }

    /// The variables that a scope writes, each once.
    pub fn written_in(&self, scope: ScopeId) -> Vec<VariableId> {
        let writes = self.events_in(scope).iter().filter(|event| event.writes());
        let mut written: Vec<_> = writes.filter_map(|event| self.variable_of(event)).collect();
        written.sort_unstable();
        written.dedup();
        written
    }
}
