//! How one function uses its variables, as far as that decides which accesses can go wrong.

use rustc_hash::{FxHashMap, FxHashSet};

use ferry_abi::call::MapFlags;

use crate::ir::*;

pub(super) type Variables = FxHashSet<VariableId>;

#[derive(Default)]
pub(super) struct Usage {
    /// The variable that an address was derived from by offsets alone.
    roots: FxHashMap<Temp, Symbol>,
    /// The variables that may be reached through a pointer.
    pub exposed: Variables,
    /// The variables that a parallel region, a league, a task or the lanes of a loop share and write.
    pub contended: Variables,
    /// The scalars that the program's own code may read before it gives them a value.
    pub read_early: Variables,
    pub used_temps: FxHashSet<Temp>,
}

impl Usage {
    pub fn of(function: &Function<Construct>) -> Self {
        let mut usage = Self::default();
        function.body.visit(&mut |instruction| match instruction {
            Instruction::Plain(plain) => usage.note_plain(plain),
            Instruction::Construct(construct) => usage.note_construct(construct),
        });
        function.body.visit_operands(&mut |operand, _| {
            if let Operand::Temp(temp) = operand {
                usage.used_temps.insert(*temp);
            }
        });
        for block in &function.body.blocks {
            usage.expose(block.terminator.operand());
        }
        function.body.visit(&mut |instruction| {
            let Some(Construct { kind, body: Some(body), .. }) = instruction.as_construct() else { return };
            let stored = usage.stored_in(body);
            usage.contended.extend(shared_by(kind).filter(|variable| stored.contains(variable)));
            if let ConstructKind::Lanes(Promise::Limited | Promise::Lockstep | Promise::Independent) = kind {
                let loops = body.instructions().filter_map(Instruction::as_construct).flat_map(|it| &it.body);
                let carried = Vec::from_iter(loops.flat_map(|body| usage.carried_by(body, &function.locals)));
                usage.contended.extend(carried);
            }
        });
        let reduced = function.locals.variables.iter_enumerated();
        let reduced = reduced.filter(|(_, it)| it.sharing == Sharing::Reduction).map(|(id, _)| id).collect();
        usage.follow_assignments(&function.body, reduced);
        usage
    }

    /// The scalars through which one run of a loop's body may pass a value to the next, but for those of reductions.
    pub fn carried_by(&mut self, body: &Graph<Construct>, locals: &Locals) -> Variables {
        let outer = std::mem::take(&mut self.read_early);
        self.follow_assignments(body, Variables::default());
        let (mut carried, stored) = (std::mem::replace(&mut self.read_early, outer), self.stored_in(body));
        carried.retain(|it| stored.contains(it) && locals.variables[*it].sharing != Sharing::Reduction);
        carried
    }

    pub fn uses_result(&self, plain: &Plain) -> bool {
        plain.result.is_some_and(|result| self.used_temps.contains(&result))
    }

    pub fn root(&self, address: &Operand) -> Option<Symbol> {
        match address {
            Operand::Temp(temp) => self.roots.get(temp).cloned(),
            other => other.as_symbol(),
        }
    }

    pub fn local_root(&self, address: &Operand) -> Option<VariableId> {
        match self.root(address)? {
            Symbol::Local(variable) => Some(variable),
            Symbol::Global(_) => None,
        }
    }

    /// The variables that the program's own code in `graph` stores in by name.
    pub fn stored_in(&self, graph: &Graph<Construct>) -> Variables {
        self.accessed_in(graph, |operation| matches!(operation, Operation::Store { .. }))
    }

    pub fn loaded_in(&self, graph: &Graph<Construct>) -> Variables {
        self.accessed_in(graph, |operation| matches!(operation, Operation::Load { .. }))
    }

    fn accessed_in(&self, graph: &Graph<Construct>, is_wanted: fn(&Operation) -> bool) -> Variables {
        let mut accessed = Variables::default();
        graph.visit(&mut |instruction| {
            let operation = instruction.as_plain().map(|it| &it.operation).filter(|it| is_wanted(it));
            if let Some(Operation::Load { address, access } | Operation::Store { address, access, .. }) =
                operation
                && !access.is_implied
            {
                accessed.extend(self.local_root(address));
            }
        });
        accessed
    }

    fn expose<'a>(&mut self, operands: impl IntoIterator<Item = &'a Operand>) {
        let roots: Vec<_> = operands.into_iter().filter_map(|operand| self.local_root(operand)).collect();
        self.exposed.extend(roots);
    }

    fn note_plain(&mut self, plain: &Plain) {
        match &plain.operation {
            Operation::Offset { base, .. } => self.roots.extend(plain.result.zip(self.root(base))),
            Operation::Load { .. } | Operation::Compare(..) => {}
            Operation::Store { value, .. } => self.expose([value]),
            operation => self.expose(operation.operands()),
        }
    }

    fn note_construct(&mut self, construct: &Construct) {
        match (&construct.kind, construct.kind.request()) {
            (_, Some(request)) => {
                let mapped = request.items.iter().filter(|item| !item.flags.contains(MapFlags::FIRSTPRIVATE));
                self.expose(mapped.map(|item| &item.begin));
            }
            (
                ConstructKind::Reduce(_, items)
                | ConstructKind::Loop(Loop { scan: Some(Scan { items, .. }), .. }),
                _,
            ) => self.expose(items.iter().map(|item| &item.original)),
            (ConstructKind::Broadcast { variables, .. }, _) => {
                self.expose(variables.iter().map(|it| &it.address))
            }
            _ => {}
        }
    }

    /// Given the variables that surely have a value before `graph`, returns those that surely have one after it.
    fn follow_assignments(&mut self, graph: &Graph<Construct>, before: Variables) -> Variables {
        let mut on_entry = index_vec::index_vec![None::<Variables>; graph.blocks.len()];
        let mut after: Option<Variables> = None;
        on_entry[Graph::<Construct>::ENTRY] = Some(before);
        // A back edge to a block that dominates it cannot take a value away, so one round is enough but
        // for jumps into loops, where this may overlook an early read.
        for id in graph.reverse_postorder() {
            let (block, mut assigned) = (&graph.blocks[id], on_entry[id].take().unwrap_or_default());
            block.instructions.iter().for_each(|instruction| self.assign(instruction, &mut assigned));
            let meet = |known: &mut Option<Variables>| match known {
                Some(known) => known.retain(|variable| assigned.contains(variable)),
                None => *known = Some(assigned.clone()),
            };
            block.terminator.successors().into_iter().for_each(|next| meet(&mut on_entry[next]));
            if let Terminator::Return(_) = block.terminator {
                meet(&mut after);
            }
        }
        after.unwrap_or_default()
    }

    fn assign(&mut self, instruction: &Instruction<Construct>, assigned: &mut Variables) {
        match instruction {
            Instruction::Plain(plain) => match &plain.operation {
                Operation::Store { address: Operand::Variable(variable), .. } => {
                    assigned.insert(*variable);
                }
                Operation::Load { address: Operand::Variable(variable), access }
                    if !access.is_implied && !assigned.contains(variable) && self.uses_result(plain) =>
                {
                    self.read_early.insert(*variable);
                }
                _ => {}
            },
            Instruction::Construct(construct) => {
                let Some(body) = &construct.body else { return };
                let mut inside = assigned.clone();
                inside.extend(given_to(&construct.kind));
                let after = self.follow_assignments(body, inside);
                use ConstructKind::{Loop, Masked, Single, Task};
                if !matches!(construct.kind, Loop(_) | Single | Masked(_) | Task(_)) {
                    assigned.extend(after);
                }
            }
        }
    }
}

/// The variables from outside that several teams, threads or tasks of a construct may use at once.
pub(super) fn shared_by(kind: &ConstructKind) -> impl Iterator<Item = VariableId> {
    let shared = match kind {
        ConstructKind::Teams(fork) | ConstructKind::Parallel(fork) => &fork.shared[..],
        ConstructKind::Task(task) => &task.shared,
        _ => &[],
    };
    shared.iter().filter_map(Operand::as_variable)
}

/// The variables to which the construct itself gives a value, before its body starts.
pub(super) fn given_to(kind: &ConstructKind) -> Vec<VariableId> {
    match kind {
        ConstructKind::Target(target) => target.captures.iter().map(|capture| capture.variable).collect(),
        ConstructKind::TargetData(_, translated) => {
            translated.iter().map(|(variable, _)| *variable).collect()
        }
        ConstructKind::Task(task) => task.copies.iter().map(|(variable, _)| *variable).collect(),
        _ => Vec::new(),
    }
}

/// Each capture with its item, if it is a scalar that the region got a copy of without being told to.
pub(super) fn implicit_copies<'a>(
    target: &'a Target,
    locals: &'a Locals,
) -> impl Iterator<Item = (VariableId, &'a MapItem)> {
    let is_implicit_scalar = |(copy, item): &(VariableId, &MapItem)| {
        item.flags.contains(MapFlags::FIRSTPRIVATE | MapFlags::AS_SCALAR)
            && locals.variables[*copy].source.as_ref().is_some_and(|it| it.is_arithmetic)
    };
    target.arguments().map(|(capture, item)| (capture.variable, item)).filter(is_implicit_scalar)
}
