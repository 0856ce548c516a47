//! Finds a kernel's [`Behaviour`], by running it once on polynomials in place of numbers.
//!
//! The walk follows the scalars whose address is never taken, and goes into the functions that the kernel calls. Where
//! paths meet with different values, and at the head of a loop that changes one, the value becomes a new unknown atom.

mod arithmetic;
mod memory;
mod operations;

use std::rc::Rc;

use ferry_diagnostics::Span;
use index_vec::index_vec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Input;
use super::behaviour::*;
use super::coverage::date_reads;
use super::definitions::Definitions;
use super::edit::{Code, blocks_run_once, fork_of};
use super::value::{Atom, AtomId, Value};
use crate::ir::*;

/// In instructions, with those of callees.
const BUDGET: usize = 12_000;

/// What the earlier steps of `spread` know of some instructions.
#[derive(Default)]
pub(super) struct Marks {
    /// See [`super::counted::Raiser::exact`].
    pub exact: FxHashSet<Temp>,
    /// The atomic updates that stand for a reduction, and so may be reordered even in floating point.
    pub reordered: FxHashMap<Temp, Reordered>,
    /// The private copies of arrays and complex numbers that the program only updates.
    pub only_updated: FxHashSet<VariableId>,
    /// The indices of the loops that are not the program's.
    pub own_loops: Vec<VariableId>,
}

#[derive(Clone, Copy)]
pub(super) struct Reordered {
    pub form: (ReductionOperator, Element),
    /// Whether the reduction lasts as long as the parallel region around the update.
    pub fills_region: bool,
}

/// A variable, with the number of the call that it belongs to. The kernel's own have zero.
type Key = (u32, VariableId);

#[derive(Clone, PartialEq)]
struct Held {
    value: Option<Rc<Value>>,
    written: Time,
}

type State = FxHashMap<Key, Held>;

/// One function that is being walked.
struct Frame<'a> {
    number: u32,
    locals: &'a Locals,
    definitions: Definitions<'a>,
    address_taken: FxHashSet<VariableId>,
    temps: FxHashMap<Temp, Value>,
    results: Vec<Value>,
}

impl<'a> Frame<'a> {
    fn new(number: u32, locals: &'a Locals, body: &'a Code) -> Self {
        let (definitions, address_taken) = (Definitions::of(body), address_taken(body));
        Self { number, locals, definitions, address_taken, temps: FxHashMap::default(), results: Vec::new() }
    }

    /// Whether an access of so many bytes takes all of one of this function's followed variables.
    fn is_whole(&self, (number, variable): Key, bytes: Option<u64>) -> bool {
        number == self.number
            && self.is_followed(variable)
            && bytes == self.locals.variables[variable].size.fixed()
    }

    fn is_followed(&self, variable: VariableId) -> bool {
        let about = &self.locals.variables[variable];
        about.scalar.is_some() && !about.is_alias && !self.address_taken.contains(&variable)
    }
}

/// The variables that plain instructions reach otherwise than by loading and storing them.
pub(super) fn address_taken(graph: &Code) -> FxHashSet<VariableId> {
    let mut taken = FxHashSet::default();
    graph.visit_operands(&mut |operand, plain| match plain.map(|plain| &plain.operation) {
        Some(Operation::Load { address, .. } | Operation::Store { address, .. })
            if std::ptr::eq(address, operand) => {}
        Some(_) => taken.extend(operand.as_variable()),
        None => {}
    });
    taken
}

struct Walker<'a> {
    input: &'a Input<'a>,
    marks: &'a Marks,
    /// The kernel's.
    locals: &'a Locals,
    found: Behaviour,
    known_atoms: FxHashMap<Atom, AtomId>,
    /// The arguments that the kernel's aliases stand for.
    aliases: FxHashMap<VariableId, usize>,
    scope: ScopeId,
    span: Span,
    state: State,
    steps: usize,
    blocks: usize,
    /// See [`Event::is_certain`].
    is_certain: bool,
    /// The variables that other threads may be writing.
    contended: Vec<VariableId>,
    calls: Vec<&'a Name>,
    frames: u32,
    /// The kernel's variables whose addresses each followed variable has held, and the values that stand for unknown
    /// contents of such a variable.
    held_addresses: FxHashMap<Key, Vec<VariableId>>,
    blurred: FxHashMap<AtomId, Key>,
    read_blurred: FxHashSet<Key>,
}

/// `None` if the kernel is too large.
pub(super) fn walk(
    input: &Input,
    captures: &[Capture],
    locals: &Locals,
    body: &Code,
    marks: &Marks,
) -> Option<Behaviour> {
    let mut walker = Walker {
        input,
        marks,
        locals,
        found: Behaviour::default(),
        known_atoms: FxHashMap::default(),
        aliases: FxHashMap::default(),
        scope: KERNEL,
        span: input.span,
        state: State::default(),
        steps: 0,
        blocks: 0,
        is_certain: false,
        contended: Vec::new(),
        calls: Vec::new(),
        frames: 0,
        held_addresses: FxHashMap::default(),
        blurred: FxHashMap::default(),
        read_blurred: FxHashSet::default(),
    };
    let mut frame = Frame::new(0, locals, body);
    walker.open(None, true, false);
    // Time 0 stands for what came before the kernel, so no inner scope may start then.
    walker.event(Action::Release, &Value::default(), None, None);
    captures
        .iter()
        .enumerate()
        .for_each(|(index, capture)| walker.receive(&mut frame, index, capture.variable));
    walker.graph(&mut frame, body);
    walker.found.scopes[KERNEL].events.end = walker.found.events.len();
    let Walker { mut found, held_addresses, read_blurred, steps, .. } = walker;
    found.escaped.extend(read_blurred.iter().filter_map(|key| held_addresses.get(key)).flatten());
    (steps <= BUDGET).then_some(())?;
    date_reads(&mut found, locals);
    Some(found)
}

impl<'a> Walker<'a> {
    fn receive(&mut self, frame: &mut Frame, index: usize, variable: VariableId) {
        let about = &frame.locals.variables[variable];
        if about.is_alias || about.scalar.is_none() {
            self.aliases.insert(variable, index);
        } else {
            let value =
                about.scalar.map(|ty| self.atom(Atom::Argument(index), ty == Scalar::Pointer, KERNEL));
            let address = self.address_of(frame, variable);
            self.write(frame, &address, about.size.fixed(), None, value);
        }
    }

    fn open(&mut self, kind: Option<ConstructKind>, runs_once: bool, is_in_cycle: bool) {
        let (parent, now) = (kind.as_ref().map(|_| self.scope), self.found.events.len());
        let (children, trips, reductions, copies) = Default::default();
        let events = now..now;
        let scope = Scope {
            kind,
            parent,
            children,
            events,
            trips,
            runs_once,
            is_in_cycle,
            has_cycle: false,
            size: 0,
            reductions,
            copies,
        };
        self.scope = self.found.scopes.push(scope);
        parent.into_iter().for_each(|parent| self.found.scopes[parent].children.push(self.scope));
    }

    fn graph(&mut self, frame: &mut Frame<'a>, graph: &'a Code) {
        let (cycles, order) = (graph.cycles(), graph.reverse_postorder());
        let run_once = if frame.number == 0 { blocks_run_once(graph) } else { FxHashSet::default() };
        let ways_in = graph.ways_in();
        self.found.scopes[self.scope].has_cycle |= !cycles.is_empty();
        let mut on_entry = index_vec![None::<State>; graph.blocks.len()];
        on_entry[Code::ENTRY] = Some(std::mem::take(&mut self.state));
        let mut at_end = None;
        for id in order {
            let block = &graph.blocks[id];
            self.blocks += 1;
            self.state = on_entry[id].take().unwrap_or_default();
            for cycle in cycles.iter().filter(|cycle| cycle.head() == id) {
                let blocks = || cycle.blocks.iter().map(|block| &graph.blocks[*block]);
                let inner_edges = blocks()
                    .flat_map(|it| it.terminator.successors())
                    .filter(|to| cycle.blocks[1..].contains(to));
                if inner_edges.count()
                    != cycle.blocks[1..].iter().map(|it| ways_in[*it] as usize).sum::<usize>()
                {
                    self.steps += BUDGET;
                }
                self.forget(frame, &stored_by(blocks().flat_map(|block| &block.instructions)));
                self.forget_contended(frame);
            }
            for instruction in &block.instructions {
                let now = self.found.events.len();
                self.steps += 1;
                self.is_certain = run_once.contains(&id);
                match instruction {
                    _ if self.steps > BUDGET => return,
                    Instruction::Plain(plain) => self.plain(frame, plain),
                    Instruction::Construct(construct) => {
                        let is_in_cycle = cycles.iter().any(|cycle| cycle.blocks.contains(&id));
                        self.construct(frame, construct, run_once.contains(&id), is_in_cycle);
                    }
                }
                if self.found.events[now..].iter().any(Event::synchronises) {
                    self.forget_contended(frame);
                }
            }
            if let Terminator::Return(value) = &block.terminator {
                let value = value.as_ref().map(|value| self.operand(frame, value));
                frame.results.extend(value);
                self.meet(frame, &mut at_end);
            }
            block.terminator.successors().into_iter().for_each(|next| self.meet(frame, &mut on_entry[next]));
        }
        self.blocks += 1;
        self.state = at_end.unwrap_or_default();
    }

    /// Adds the current state to that of a place where paths meet.
    fn meet(&mut self, frame: &Frame, known: &mut Option<State>) {
        let Some(known) = known else { return *known = Some(self.state.clone()) };
        known.retain(|key, _| self.state.contains_key(key));
        let mut differing: Vec<Key> =
            known.keys().copied().filter(|key| known[key] != self.state[key]).collect();
        differing.sort_unstable();
        for key in differing {
            let (held, other) = (known.get_mut(&key).expect("the key is its own"), self.state[&key].clone());
            held.written = held.written.min(other.written);
            if held.value != other.value {
                held.value = self.blur(frame, key);
            }
        }
    }

    /// A value for a variable whose contents are no longer known.
    fn blur(&mut self, frame: &Frame, key: Key) -> Option<Rc<Value>> {
        let is_followed = key.0 == frame.number && frame.is_followed(key.1);
        let value = self.unknown(frame.locals.variables.get(key.1).filter(|_| is_followed)?.scalar?);
        self.blurred.extend(value.sum.as_atom().map(|atom| (atom, key)));
        Some(value.into())
    }

    fn forget(&mut self, frame: &Frame, variables: &[VariableId]) {
        for variable in variables {
            let (key, value) = ((frame.number, *variable), self.blur(frame, (frame.number, *variable)));
            self.state.entry(key).and_modify(|held| held.value = value);
        }
    }

    fn forget_contended(&mut self, frame: &Frame) {
        if frame.number == 0 {
            self.forget(frame, &self.contended.clone());
        }
    }

    fn construct(
        &mut self,
        frame: &mut Frame<'a>,
        construct: &'a Construct,
        runs_once: bool,
        is_in_cycle: bool,
    ) {
        use ConstructKind::*;
        self.span = construct.span;
        let is_in_region =
            self.found.outwards(self.scope).any(|it| matches!(self.found.scopes[it].kind, Some(Parallel(_))));
        let is_in_lanes = frame.number == 0 && matches!(self.found.scopes[self.scope].kind, Some(Lanes(_)));
        match &construct.kind {
            Reduce(scope, items) if frame.number == 0 || *scope == ReductionScope::Simd => {
                items.iter().for_each(|item| self.merge(frame, item))
            }
            Loop(nest) if nest.scan.is_some() && !is_in_lanes || nest.is_ordered => {
                self.other(Hindrance::Construct)
            }
            Loop(nest)
                if nest.among_teams.is_none()
                    && nest.among_threads.is_none()
                    && nest.among_tasks.is_none() => {}
            Lanes(_) => {}
            _ if frame.number != 0 => self.other(Hindrance::Routine),
            // It would bind to a region that the pass adds.
            Barrier | Loop(crate::ir::Loop { among_threads: Some(_), .. }) if !is_in_region => {
                self.other(Hindrance::Construct)
            }
            Barrier => self.event(Action::Barrier, &Value::default(), None, None),
            Teams(_) | Parallel(_) | Loop(_) => {}
            _ => self.other(Hindrance::Construct),
        }
        let named = named_by(construct);
        self.forget(frame, &named);
        self.forget_contended(frame);
        let Some(body) = &construct.body else { return };
        let (outer, before) = (self.scope, self.state.clone());
        let (stored, contended) = ([named, stored_by(body.instructions())].concat(), self.contended.len());
        if let Some(fork) = fork_of(construct).filter(|_| frame.number == 0) {
            self.contended.extend(stored.iter().filter(|it| fork.shared.contains(&(**it).into())));
        }
        if frame.number != 0 {
            self.found.scopes[outer].has_cycle = true;
        } else {
            self.open(Some(construct.kind.clone()), runs_once, is_in_cycle);
        }
        if let Loop(nest) = &construct.kind {
            self.forget(frame, &stored);
            self.count(frame, nest);
        }
        self.graph(frame, body);
        if frame.number == 0 {
            self.found.scopes[self.scope].events.end = self.found.events.len();
        }
        self.scope = outer;
        self.contended.truncate(contended);
        // What the body knows of its loop's last iteration is of no use here.
        if !matches!(construct.kind, Lanes(_)) {
            self.state = before;
            self.forget(frame, &stored);
        }
        if let Loop(crate::ir::Loop { scan: Some(scan), .. }) = &construct.kind
            && is_in_lanes
        {
            scan.items.iter().for_each(|item| self.merge(frame, item));
        }
    }

    fn count(&mut self, frame: &mut Frame, nest: &Loop) {
        for (place, Dimension { trips, index }) in nest.dimensions.iter().enumerate() {
            let value = match frame.number {
                0 => {
                    let trips = self.operand(frame, trips);
                    self.found.scopes[self.scope].trips.push(trips);
                    self.atom(Atom::Index(self.scope, place), false, self.scope)
                }
                _ => self.unknown(Scalar::I64),
            };
            let address = self.address_of(frame, *index);
            self.write(frame, &address, frame.locals.variables[*index].size.fixed(), None, Some(value));
        }
    }

    fn merge(&mut self, frame: &mut Frame, item: &Reduction) {
        let bytes = item.count.as_constant().map(|count| count.bits as u64 * item.combination.size());
        let [original, private] = [&item.original, &item.private].map(|address| self.address(frame, address));
        if frame.number == 0 {
            let (copy, scope) = (self.pointee(&private), &mut self.found.scopes[self.scope]);
            scope.reductions.push(item.clone());
            scope.copies.push(copy);
        }
        self.read(frame, &private, bytes, None);
        self.read(frame, &original, bytes, None);
        self.event(Action::Merge(item.combination.clone()), &original, bytes, None);
    }
}

/// The variables that a construct may write, besides what its body does.
pub(super) fn named_by(construct: &Construct) -> Vec<VariableId> {
    let operands = construct.kind.operands().into_iter().filter(|_| fork_of(construct).is_none());
    operands.filter_map(Operand::as_variable).collect()
}

/// The variables that these instructions store in by name, or combine a copy into.
fn stored_by<'i>(instructions: impl Iterator<Item = &'i Instruction<Construct>>) -> Vec<VariableId> {
    let mut stored = Vec::new();
    let mut note = |instruction: &Instruction<Construct>| match instruction {
        Instruction::Plain(Plain { operation: Operation::Store { address, .. }, .. }) => {
            stored.extend(address.as_variable())
        }
        Instruction::Construct(construct) => stored.extend(named_by(construct)),

        _ => {}
    };
    for instruction in instructions {
        note(instruction);
        instruction.as_construct().into_iter().flat_map(|it| &it.body).for_each(|body| body.visit(&mut note));
    }
    stored.sort_unstable();
    stored.dedup();
    stored
}
