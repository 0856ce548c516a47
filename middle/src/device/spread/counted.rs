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

use ferry_diagnostics::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::definitions::Definitions;
use super::edit::{Code, CodeBuilder, constructs_mut, privatise};
use super::legality::Obstacle;
use super::walk::named_by;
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
    /// The operations that wrap only in form: their result is a value that the program's signed counter had.
    pub exact: FxHashSet<Temp>,
}

/// What the head and the end of a cycle say.
struct Counted {
    counter: VariableId,
    origin: Origin,
    /// The other variables that each round adds a constant to, with what [`Shape::step`] says of them.
    followers: Vec<(VariableId, (i64, bool))>,
    /// The test, with the counter's side first if it rises.
    predicate: Predicate,
    sides: [Operand; 2],
    step: i64,
    is_signed: bool,
    /// The counter's first value, if that is a constant.
    start: Option<Operand>,
    first: BlockId,
    exit: BlockId,
}

impl Raiser<'_> {
    pub fn graph(&mut self, graph: &mut Code, builder: &mut CodeBuilder) {
        while let Some((cycle, counted)) = self.find(graph, &builder.locals) {
            self.raise(graph, builder, &cycle, counted);
        }
        constructs_mut(graph).flat_map(|it| &mut it.body).for_each(|body| self.graph(body, builder));
    }

    fn find(&self, graph: &Code, locals: &Locals) -> Option<(Cycle, Counted)> {
        let cycles = graph.cycles();
        let (definitions, ways_in) =
            (!cycles.is_empty()).then(|| (Definitions::of(graph), graph.ways_in()))?;
        cycles.into_iter().find_map(|cycle| {
            let shape = Shape { graph, cycle: &cycle, definitions: &definitions, ways_in: &ways_in.raw };
            let counted = shape.counted(locals, self.address_taken)?;
            (!self.excluded.contains_key(&counted.origin)).then_some((cycle, counted))
        })
    }

    fn raise(&mut self, graph: &mut Code, builder: &mut CodeBuilder, cycle: &Cycle, counted: Counted) {
        let Counted { counter, origin, followers, predicate, sides, step, is_signed, start, first, exit } =
            counted;
        let (head, span) = (cycle.head(), origin.0);
        let ty = builder.locals.variables[counter].scalar.expect("a counter is a scalar");
        let (index, saved) = (builder.variable(Variable::of(ty)), builder.variable(Variable::of(ty)));
        self.origins.insert(index, origin);
        let never_wraps = is_signed
            && step > 0
            && start.as_ref().and_then(Operand::as_constant).is_some_and(|it| it.signed() >= 0);
        let firsts: Vec<VariableId> = followers
            .iter()
            .map(|(it, _)| {
                builder.variable(Variable::of(builder.locals.variables[*it].scalar.expect("it is a word")))
            })
            .collect();
        let mut advance = |builder: &mut CodeBuilder, steps: Operand| {
            let [multiply, add] = match never_wraps {
                true => [BinaryOp::SignedMultiply, BinaryOp::SignedAdd],
                false => [BinaryOp::Multiply, BinaryOp::Add],
            };
            let start = start.clone().unwrap_or_else(|| builder.read(saved));
            let distance = builder.binary(multiply, &steps, Operand::integer(ty, step));
            let value = builder.binary(add, start, &distance);
            self.exact.extend(temps_among([&distance, &value]).filter(|_| is_signed));
            builder.store(counter, value);
            for ((follower, (step, is_signed)), first) in followers.iter().zip(&firsts) {
                let first = builder.read(*first);
                let is_pointer = builder.type_of(&first) == Scalar::Pointer;
                let ty = if is_pointer { Scalar::I64 } else { builder.type_of(&first) };
                let steps = builder.resize(&steps, ty, true);
                let distance = builder.binary(BinaryOp::Multiply, steps, Operand::integer(ty, *step));
                let value = match is_pointer {
                    true => builder.offset(first, &distance, 1),
                    false => builder.binary(BinaryOp::Add, first, &distance),
                };
                self.exact.extend(temps_among([&distance, &value]).filter(|_| *is_signed));
                builder.store(*follower, value);
            }
        };

        builder.span = span;
        let mut body = builder.nested(|builder| {
            let steps = builder.read(index);
            advance(builder, steps);
            builder.append(take_body(graph, cycle, first));
        });
        privatise(&mut body, builder, &Vec::from_iter(followers.iter().map(|it| it.0).chain([counter])));
        let lanes = builder.nested(|builder| {
            std::mem::take(&mut graph.blocks[head].instructions).into_iter().for_each(|it| builder.push(it));
            let stride = Operand::integer(builder.type_of(&sides[0]), step.abs());
            let trips = count_trips(builder, predicate, sides, stride);
            let (trips, first_value) = (builder.resize(trips, ty, false), builder.read(counter));
            builder.store(saved, first_value);
            for ((follower, _), first) in followers.iter().zip(&firsts) {
                let value = builder.read(*follower);
                builder.store(*first, value);
            }
            let dimensions = vec![Dimension { trips: trips.clone(), index }];
            let nest = Loop { dimensions, is_short: never_wraps, ..Loop::default() };
            builder.construct(Construct { kind: ConstructKind::Loop(nest), body: Some(body), span });
            advance(builder, trips);
        });
        let construct = Construct { kind: ConstructKind::Lanes(Promise::None), body: Some(lanes), span };
        graph.blocks[head].instructions = vec![Instruction::Construct(construct.into())];
        graph.blocks[head].terminator = Terminator::Jump(exit);
    }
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

struct Shape<'a> {
    graph: &'a Code,
    cycle: &'a Cycle,
    definitions: &'a Definitions<'a>,
    ways_in: &'a [u32],
}

impl Shape<'_> {
    fn counted(&self, locals: &Locals, address_taken: &FxHashSet<VariableId>) -> Option<Counted> {
        let head = &self.graph.blocks[self.cycle.head()];
        let Terminator::Branch { condition, then: first, otherwise: exit } = &head.terminator else {
            return None;
        };
        let Operation::Compare(predicate, low, high) = self.definitions.get(condition)? else { return None };
        if !self.has_one_way_in_and_out(*first, *exit) || !self.keeps_its_temps() {
            return None;
        }
        let stores = self.stores();
        let (counter, rises, is_widened) =
            [(low, true), (high, false)].into_iter().find_map(|(side, rises)| {
                let (side, is_widened) = match self.definitions.get(side)? {
                    Operation::Cast(Cast::SignExtend, narrow) => (narrow, true),
                    _ => (side, false),
                };
                let side = match self.definitions.get(side)? {
                    Operation::Binary(
                        BinaryOp::SignedAdd | BinaryOp::SignedSubtract,
                        side,
                        Operand::Constant(_),
                    ) => side,
                    _ => side,
                };
                let counter = self.definitions.loaded_variable(side).filter(|it| stores.contains_key(it))?;
                Some((counter, rises, is_widened))
            })?;
        let variable = &locals.variables[counter];
        let is_plain = matches!(variable.scalar, Some(Scalar::I32 | Scalar::I64)) && !variable.is_alias;
        if !is_plain || address_taken.contains(&counter) || stores[&counter] != 1 {
            return None;
        }
        let ((step, is_signed), start) = (self.step(counter)?, self.start(counter));
        let (mut predicate, mut sides) = (*predicate, [low.clone(), high.clone()]);
        let starts_low =
            step > 0 && start.as_ref().and_then(Operand::as_constant).is_some_and(|it| it.bits < 1 << 16);
        if predicate == Predicate::NotEqual && step.abs() == 1 && !is_widened {
            // A signed counter that started beyond its limit would overflow.
            predicate = if is_signed {
                Predicate::Less
            } else if start == Some(Operand::zero(variable.scalar?)) && step > 0 {
                Predicate::UnsignedLess
            } else {
                return None;
            };
            sides.rotate_left(usize::from((step > 0) != rises));
        } else if (step > 0) != rises {
            return None;
        }
        // Nobody waits for a counter of 64 bits to wrap round.
        let cannot_wrap = starts_low && (is_signed || variable.scalar == Some(Scalar::I64))
            || is_signed && is_widened && rises;
        let ends = match predicate {
            Predicate::Less => is_signed || step.abs() == 1 && !is_widened,
            Predicate::LessOrEqual => is_signed,
            Predicate::UnsignedLess => cannot_wrap || step.abs() == 1 && !is_widened,
            Predicate::UnsignedLessOrEqual => cannot_wrap,
            Predicate::Equal | Predicate::NotEqual => false,
        };
        let origin = (head.span, variable.source.as_ref()?.span);
        let follows = |other: &VariableId| {
            let about = &locals.variables[*other];
            let is_word = matches!(about.scalar, Some(Scalar::I32 | Scalar::I64 | Scalar::Pointer));
            let is_own =
                about.sharing == Sharing::Declared && !about.is_alias && !address_taken.contains(other);
            *other != counter && stores[other] == 1 && is_word && is_own && starts_low && is_signed
        };
        let others = stores.keys().copied().filter(follows);
        let mut followers: Vec<_> = others.filter_map(|other| Some((other, self.step(other)?))).collect();
        followers.sort_unstable();
        (ends && self.has_steady_limit(counter, &stores)).then_some(Counted {
            counter,
            origin,
            followers,
            predicate,
            sides,
            step,
            is_signed,
            start,
            first: *first,
            exit: *exit,
        })
    }

    fn body(&self) -> impl Iterator<Item = &Block<Construct>> {
        self.cycle.blocks[1..].iter().map(|block| &self.graph.blocks[*block])
    }

    fn has_one_way_in_and_out(&self, first: BlockId, exit: BlockId) -> bool {
        let members: FxHashSet<BlockId> = self.cycle.blocks.iter().copied().collect();
        let edges: Vec<BlockId> = self.body().flat_map(|block| block.terminator.successors()).collect();
        let entries: u32 = self.cycle.blocks[1..].iter().map(|block| self.ways_in[block.index()]).sum();
        members.contains(&first)
            && first != self.cycle.head()
            && !members.contains(&exit)
            && edges.iter().all(|to| members.contains(to))
            && matches!(self.cycle.latches[..], [latch] if matches!(self.graph.blocks[latch].terminator, Terminator::Jump(_)))
            // The edge from the head stands in for the one to it.
            && entries as usize == edges.len()
    }

    /// Whether neither the head nor the body shares a temp with other code, since each gets a graph of its own.
    fn keeps_its_temps(&self) -> bool {
        let (head, body) = self.cycle.blocks.split_at(1);
        [head, body].into_iter().all(|part| {
            let blocks = || part.iter().map(|block| &self.graph.blocks[*block]);
            let instructions = || blocks().flat_map(|block| &block.instructions);
            let own: FxHashSet<Temp> = instructions().filter_map(|it| it.as_plain()?.result).collect();
            let operands = instructions().flat_map(|instruction| match instruction {
                Instruction::Plain(plain) => plain.operation.operands(),
                Instruction::Construct(construct) => construct.kind.operands(),
            });
            let operands = operands.chain(blocks().filter_map(|block| block.terminator.operand()));
            let used: Vec<Temp> = operands
                .filter_map(|it| if let Operand::Temp(temp) = it { Some(*temp) } else { None })
                .collect();
            used.iter().all(|temp| own.contains(temp))
                && used.len() == own.iter().map(|temp| self.definitions.uses(*temp).len()).sum::<usize>()
        })
    }

    /// How often the body stores in each variable by name.
    fn stores(&self) -> FxHashMap<VariableId, usize> {
        let mut stores = FxHashMap::default();
        let mut note = |instruction: &Instruction<Construct>| match instruction {
            Instruction::Plain(Plain {
                operation: Operation::Store { address: Operand::Variable(to), .. },
                ..
            }) => *stores.entry(*to).or_default() += 1,
            Instruction::Construct(construct) => {
                named_by(construct).into_iter().for_each(|to| *stores.entry(to).or_default() += 2);
            }
            _ => {}
        };
        for instruction in self.body().flat_map(|block| &block.instructions) {
            note(instruction);
            instruction
                .as_construct()
                .into_iter()
                .flat_map(|it| &it.body)
                .for_each(|body| body.visit(&mut note));
        }
        stores
    }

    /// What every round adds to the counter as it ends, and whether an overflow would be undefined.
    fn step(&self, counter: VariableId) -> Option<(i64, bool)> {
        let only_way_in = |block: &BlockId| {
            let jumps_there = |from: &&BlockId| matches!(self.graph.blocks[**from].terminator, Terminator::Jump(to) if to == *block);
            self.cycle.blocks[1..]
                .iter()
                .find(jumps_there)
                .copied()
                .filter(|_| self.ways_in[block.index()] == 1)
        };
        let last_blocks = std::iter::successors(Some(self.cycle.latches[0]), only_way_in);
        let mut plains = last_blocks
            .flat_map(|block| &self.graph.blocks[block].instructions)
            .filter_map(Instruction::as_plain);
        let value = plains.find_map(|plain| match &plain.operation {
            Operation::Store { address, value, access }
                if *address == counter.into() && !access.is_volatile =>
            {
                Some(value)
            }
            _ => None,
        })?;
        let (op, old, amount) = match self.definitions.get(value)? {
            Operation::Binary(op, old, Operand::Constant(amount)) => (*op, old, amount.signed()),
            Operation::Offset { base, index: Operand::Constant(index), scale } => {
                (BinaryOp::SignedAdd, base, index.signed().checked_mul((*scale).into())?)
            }
            _ => return None,
        };
        let amount = i32::try_from(amount).ok().filter(|it| *it != 0).map(i64::from)?;
        let step = match op {
            BinaryOp::SignedAdd => (amount, true),
            BinaryOp::SignedSubtract => (-amount, true),
            BinaryOp::Add => (amount, false),
            BinaryOp::Subtract => (-amount, false),
            _ => return None,
        };
        (self.definitions.loaded_variable(old) == Some(counter)).then_some(step)
    }

    /// Whether the head only computes, from the counter and from variables that the body leaves alone.
    fn has_steady_limit(&self, counter: VariableId, stores: &FxHashMap<VariableId, usize>) -> bool {
        let mut counter_loads = 0;
        let is_steady = self.graph.blocks[self.cycle.head()].instructions.iter().all(|instruction| {
            match instruction.as_plain().map(|plain| &plain.operation) {
                Some(Operation::Load { address, access }) => {
                    counter_loads += usize::from(*address == counter.into());
                    !access.is_volatile
                        && address.as_variable().is_none_or(|it| it == counter || !stores.contains_key(&it))
                }
                Some(
                    Operation::Binary(..)
                    | Operation::Cast(..)
                    | Operation::Compare(..)
                    | Operation::Select { .. }
                    | Operation::Offset { .. },
                ) => true,
                _ => false,
            }
        });
        is_steady && counter_loads == 1
    }

    /// The constant that the counter is given just before the loop.
    fn start(&self, counter: VariableId) -> Option<Operand> {
        let head = self.cycle.head();
        let enters = |(id, block): &(BlockId, &Block<Construct>)| {
            *id != self.cycle.latches[0] && block.terminator.successors().contains(&head)
        };
        let mut entries = self.graph.blocks.iter_enumerated().filter(enters);
        let (_, before) = entries.next().filter(|_| entries.next().is_none() && head != Code::ENTRY)?;
        match &before.instructions.last()?.as_plain()?.operation {
            Operation::Store { address, value: value @ Operand::Constant(_), .. }
                if *address == counter.into() =>
            {
                Some(value.clone())
            }
            _ => None,
        }
    }
}

fn temps_among(operands: [&Operand; 2]) -> impl Iterator<Item = Temp> {
    operands.into_iter().filter_map(|it| if let Operand::Temp(temp) = it { Some(*temp) } else { None })
}
