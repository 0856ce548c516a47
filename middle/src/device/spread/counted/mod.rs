//! Turns the plain loops that count into [`Loop`] constructs, so that they can be treated like those with a directive.
//!
//! ```text
//! for (j = 1; j < n; j++) body(j);     // before
//!
//! lanes {                              // after
//!   trips = j < n ? n - j : 0
//!   loop index < trips { j' = 1 + index; body(j'); j'++ }
//!   j = 1 + trips
//! }
//! ```
//!
//! The limit is now evaluated once. That is right only if the body does not change what it reads, which the caller must
//! check for memory.

mod shape;
mod step;

use ferry_diagnostics::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use self::shape::{Counted, Shape};
use self::step::Step;
use super::definitions::Definitions;
use super::edit::{Code, CodeBuilder, constructs_mut, privatise};
use super::legality::Obstacle;
use crate::expand::iterations::count_trips;
use crate::ir::*;

/// Tells a plain loop from the others, whichever of them are turned into constructs.
pub(super) type Origin = (Span, Span);

/// The loops to leave as they are, and why.
pub(super) type Excluded = FxHashMap<Origin, Obstacle>;

pub(super) struct Raiser<'a> {
    pub excluded: &'a Excluded,
    pub address_taken: &'a FxHashSet<VariableId>,
    /// By the index of each new loop.
    pub origins: FxHashMap<VariableId, Origin>,
    /// The operations that lose nothing but in form: they lead to a value that a signed counter had, or measure a pointer's way.
    pub exact: FxHashSet<Temp>,
}

impl Raiser<'_> {
    /// `shared` is what the innermost fork or task shares.
    pub fn graph(&mut self, graph: &mut Code, builder: &mut CodeBuilder, shared: &[Operand]) {
        while let Some((cycle, mut counted)) = self.find(graph, &builder.locals) {
            // A follower is stored back even by a thread that has no iterations, which must not touch a shared one.
            counted.followers.retain(|(variable, _)| !shared.contains(&(*variable).into()));
            self.raise(graph, builder, &cycle, counted);
        }
        for Construct { kind, body, .. } in constructs_mut(graph) {
            let shared = match &*kind {
                ConstructKind::Teams(fork) | ConstructKind::Parallel(fork) => &fork.shared,
                ConstructKind::Task(task) => &task.shared,
                _ => shared,
            };
            body.iter_mut().for_each(|body| self.graph(body, builder, shared));
        }
    }

    fn find(&self, graph: &Code, locals: &Locals) -> Option<(Cycle, Counted)> {
        let cycles = graph.cycles();
        let (definitions, ways_in) =
            (!cycles.is_empty()).then(|| (Definitions::of(graph), graph.ways_in()))?;
        cycles.into_iter().find_map(|cycle| {
            let (definitions, ways_in, address_taken) = (&definitions, &ways_in.raw, self.address_taken);
            let counted =
                Shape { graph, cycle: &cycle, definitions, ways_in, locals, address_taken }.counted()?;
            (!self.excluded.contains_key(&counted.origin)).then_some((cycle, counted))
        })
    }

    fn raise(&mut self, graph: &mut Code, builder: &mut CodeBuilder, cycle: &Cycle, counted: Counted) {
        let Counted { counter, step, start, stepped, origin, followers, predicate, sides, first, exit } =
            counted;
        let (head, span) = (cycle.head(), origin.0);
        let type_of = |builder: &CodeBuilder, variable: VariableId| {
            builder.locals.variables[variable].scalar.expect("only scalars move")
        };
        let ty = as_integer(type_of(builder, counter));
        let index = builder.variable(Variable::of(ty));
        self.origins.insert(index, origin);
        let never_wraps = step.is_signed
            && step.as_constant().is_some_and(|it| it > 0)
            && start.as_ref().and_then(Operand::as_constant).is_some_and(|it| it.signed() >= 0);
        let mover = |(variable, step)| {
            let first = builder.variable(Variable::of(type_of(builder, variable)));
            Mover { variable, step, first }
        };
        let movers: Vec<Mover> = [(counter, step)].into_iter().chain(followers).map(mover).collect();
        let advance = |builder: &mut CodeBuilder, exact: &mut FxHashSet<Temp>, steps: Operand| {
            for &Mover { variable, step, first } in &movers {
                let known = builder.locals.temps.len();
                let start =
                    start.clone().filter(|_| variable == counter).unwrap_or_else(|| builder.read(first));
                let steps = builder.resize(&steps, as_integer(builder.type_of(&start)), never_wraps);
                let value = step.repeat(builder, start, steps, never_wraps && variable == counter);
                exact.extend(temps_since(builder, known).filter(|_| step.is_signed));
                builder.store(variable, value);
            }
        };

        builder.span = span;
        let mut body = builder.nested(|builder| {
            let steps = builder.read(index);
            advance(builder, &mut self.exact, steps);
            builder.append(take_body(graph, cycle, first));
        });
        privatise(&mut body, builder, &Vec::from_iter(movers.iter().map(|it| it.variable)));
        let lanes = builder.nested(|builder| {
            // Each thread may come to run this, so it must leave the counter alone.
            let mut test = std::mem::take(&mut graph.blocks[head].instructions);
            test.retain(|it| {
                !matches!(it.as_plain(), Some(Plain { operation: Operation::Store { .. }, .. }))
            });
            test.into_iter().for_each(|it| builder.push(it));
            let (known, compared) = (builder.locals.temps.len(), as_integer(builder.type_of(&sides[0])));
            let sides = sides.map(|side| builder.cast(Cast::Reinterpret, side, compared));
            self.exact.extend(temps_since(builder, known));
            let stride = Step { factor: step.factor.abs(), ..step }.amount(builder, compared);
            let trips = count_trips(builder, predicate, sides, stride);
            let trips = builder.resize(trips, ty, false);
            for &Mover { variable, first, .. } in &movers {
                let value = stepped.clone().filter(|_| variable == counter);
                let value = value.unwrap_or_else(|| builder.read(variable));
                builder.store(first, value);
            }
            let dimensions = vec![Dimension { trips: trips.clone(), index }];
            let nest = Loop { dimensions, is_short: never_wraps, ..Loop::default() };
            builder.construct(Construct { kind: ConstructKind::Loop(nest), body: Some(body), span });
            advance(builder, &mut self.exact, trips);
        });
        let construct = Construct { kind: ConstructKind::Lanes(Promise::None), body: Some(lanes), span };
        graph.blocks[head].instructions = vec![Instruction::Construct(construct.into())];
        graph.blocks[head].terminator = Terminator::Jump(exit);
    }
}

/// The counter, or a variable that moves with it.
struct Mover {
    variable: VariableId,
    step: Step,
    /// Holds its value as the first round starts.
    first: VariableId,
}

fn as_integer(ty: Scalar) -> Scalar {
    if ty == Scalar::Pointer { Scalar::I64 } else { ty }
}

fn temps_since(builder: &CodeBuilder, known: usize) -> impl Iterator<Item = Temp> {
    (known..builder.locals.temps.len()).map(Temp::from)
}

/// Moves the blocks of a cycle, but for its head, into a graph that returns where they jumped to the head.
fn take_body(graph: &mut Code, cycle: &Cycle, first: BlockId) -> Code {
    let mut order = cycle.blocks[1..].to_vec();
    order.sort_by_key(|block| *block != first);
    let numbers: FxHashMap<BlockId, BlockId> =
        order.iter().enumerate().map(|(new, old)| (*old, new.into())).collect();
    let blocks = order.iter().map(|id| {
        let old = &mut graph.blocks[*id];
        let mut terminator = std::mem::replace(&mut old.terminator, Terminator::Unreachable);
        match terminator {
            Terminator::Jump(to) if to == cycle.head() => terminator = Terminator::Return(None),
            _ => terminator.retarget(|to| numbers[&to]),
        }
        Block { instructions: std::mem::take(&mut old.instructions), terminator, span: old.span }
    });
    Graph { blocks: blocks.collect() }
}
