//! Tells whether a cycle of blocks is a loop that counts.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Origin;
use super::step::Step;
use crate::device::spread::definitions::Definitions;
use crate::device::spread::edit::Code;
use crate::device::spread::walk::named_by;
use crate::ir::*;

/// What the head and the end of a cycle say.
pub(super) struct Counted {
    pub counter: VariableId,
    pub step: Step,
    /// The counter's value in the first round, if that is a constant.
    pub start: Option<Operand>,
    /// What the head stores in the counter, if the step is part of the test, as in `while (n--)`.
    pub stepped: Option<Operand>,
    pub origin: Origin,
    /// The other variables that take a step in each round.
    pub followers: Vec<(VariableId, Step)>,
    /// The test, with the counter's side first if it rises.
    pub predicate: Predicate,
    pub sides: [Operand; 2],
    pub first: BlockId,
    pub exit: BlockId,
}

/// How a loop's test looks at its counter.
struct Test<'a> {
    predicate: Predicate,
    counter: VariableId,
    limit: &'a Operand,
    is_counter_first: bool,
    /// Whether the limit has more bits than the counter.
    is_widened: bool,
}

type Stores = FxHashMap<VariableId, usize>;

pub(super) struct Shape<'a> {
    pub graph: &'a Code,
    pub cycle: &'a Cycle,
    pub definitions: &'a Definitions<'a>,
    pub ways_in: &'a [u32],
    pub locals: &'a Locals,
    pub address_taken: &'a FxHashSet<VariableId>,
}

impl Shape<'_> {
    pub fn counted(&self) -> Option<Counted> {
        let head = &self.graph.blocks[self.cycle.head()];
        let Terminator::Branch { condition, then: first, otherwise: exit } = &head.terminator else {
            return None;
        };
        let Operation::Compare(predicate, low, high) = self.definitions.get(condition)? else { return None };
        if !self.has_one_way_in_and_out(*first, *exit) || !self.keeps_its_temps() {
            return None;
        }
        let stores = self.stores();
        let test = self.test(*predicate, [low, high], &stores)?;
        let (counter, stepped) = (test.counter, stored_in(head, test.counter));
        let step = self.step(counter, stepped.or_else(|| self.always_stored(counter, *first))?, &stores)?;
        let start = self.start(counter).filter(|_| stepped.is_none());
        let predicate = self.order(&test, step, start.as_ref())?;
        let mut sides = [low.clone(), high.clone()];
        sides.rotate_left(usize::from((step.factor > 0) != test.is_counter_first));

        let follower = |other: VariableId| {
            (other != counter && self.locals.variables[other].sharing == Sharing::Declared).then_some(())?;
            Some((other, self.step(other, self.always_stored(other, *first)?, &stores)?))
        };
        let mut followers: Vec<_> = stores.keys().copied().filter_map(follower).collect();
        followers.sort_unstable_by_key(|(variable, _)| *variable);
        let origin = (head.span, self.locals.variables[counter].source.as_ref()?.span);
        self.has_steady_limit(counter, &stores).then(|| Counted {
            counter,
            step,
            start,
            stepped: stepped.cloned(),
            origin,
            followers,
            predicate,
            sides,
            first: *first,
            exit: *exit,
        })
    }

    fn test<'t>(&self, predicate: Predicate, sides: [&'t Operand; 2], stores: &Stores) -> Option<Test<'t>> {
        (0..2).find_map(|at| {
            let (side, is_widened) = match self.definitions.get(sides[at])? {
                Operation::Cast(Cast::SignExtend, narrow) => (narrow, true),
                _ => (sides[at], false),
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
            Some(Test { predicate, counter, limit: sides[1 - at], is_counter_first: at == 0, is_widened })
        })
    }

    /// The test as an order of its sides. `None` if the counter could wrap round before the loop ends.
    fn order(&self, test: &Test, step: Step, start: Option<&Operand>) -> Option<Predicate> {
        let (ty, rises) = (self.locals.variables[test.counter].scalar?, step.factor > 0);
        let is_zero = |value: &Operand| value.as_constant().is_some_and(|it| it.bits == 0);
        let meets_each_value = step.as_constant().is_some_and(|it| it.abs() == 1) && !test.is_widened;
        let starts_low = step.as_constant().is_some_and(|it| it > 0)
            && start.and_then(Operand::as_constant).is_some_and(|it| it.bits < 1 << 16);
        // Nobody waits for a counter of 64 bits to wrap round.
        let cannot_wrap = ty == Scalar::Pointer
            || starts_low && (step.is_signed || ty == Scalar::I64)
            || step.is_signed && test.is_widened && rises && step.times.is_none();
        let ends = match test.predicate {
            // A signed counter that started beyond its limit would overflow.
            Predicate::NotEqual if step.is_signed => {
                let meets_limit = meets_each_value || ty == Scalar::Pointer && step.times.is_none();
                return meets_limit.then_some(Predicate::Less);
            }
            Predicate::NotEqual => {
                let has_zero_below = if rises { start.is_some_and(is_zero) } else { is_zero(test.limit) };
                return (meets_each_value && has_zero_below).then_some(Predicate::UnsignedLess);
            }
            Predicate::Less => step.is_signed || meets_each_value,
            Predicate::LessOrEqual => step.is_signed,
            Predicate::UnsignedLess => cannot_wrap || meets_each_value,
            Predicate::UnsignedLessOrEqual => cannot_wrap,
            Predicate::Equal => false,
        };
        (ends && rises == test.is_counter_first).then_some(test.predicate)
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

    /// How often the cycle stores in each variable by name.
    fn stores(&self) -> Stores {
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
        for instruction in self.cycle.blocks.iter().flat_map(|block| &self.graph.blocks[*block].instructions)
        {
            note(instruction);
            instruction
                .as_construct()
                .into_iter()
                .flat_map(|it| &it.body)
                .for_each(|body| body.visit(&mut note));
        }
        stores
    }

    /// What the body stores in a variable, in one of the blocks that start or end each round.
    fn always_stored(&self, variable: VariableId, first: BlockId) -> Option<&Operand> {
        let has_one_way_in = |block: &BlockId| self.ways_in[block.index()] == 1;
        let only_way_in = |block: &BlockId| {
            let jumps_there = |from: &&BlockId| matches!(self.graph.blocks[**from].terminator, Terminator::Jump(to) if to == *block);
            self.cycle.blocks[1..].iter().find(jumps_there).copied().filter(|_| has_one_way_in(block))
        };
        let last_blocks = std::iter::successors(Some(self.cycle.latches[0]), only_way_in);
        let mut blocks = last_blocks.chain(Some(first).filter(has_one_way_in));
        blocks.find_map(|block| stored_in(&self.graph.blocks[block], variable))
    }

    /// If storing `value` is all that changes a variable, and adds the same in each round.
    fn step(&self, variable: VariableId, value: &Operand, stores: &Stores) -> Option<Step> {
        let is_plain = |it: VariableId| {
            let about = &self.locals.variables[it];
            let is_word = matches!(about.scalar, Some(Scalar::I32 | Scalar::I64 | Scalar::Pointer));
            is_word && !about.is_alias && !self.address_taken.contains(&it)
        };
        let is_steady = |step: &Step| step.times.is_none_or(|it| is_plain(it) && !stores.contains_key(&it));
        Step::of(self.definitions, self.locals, variable, value)
            .filter(|it| is_plain(variable) && stores[&variable] == 1 && is_steady(it))
    }

    /// Whether the head only steps the counter and computes, from that and from variables that the body leaves alone.
    fn has_steady_limit(&self, counter: VariableId, stores: &Stores) -> bool {
        let mut counter_loads = 0;
        let is_steady = self.graph.blocks[self.cycle.head()].instructions.iter().all(|instruction| {
            match instruction.as_plain().map(|plain| &plain.operation) {
                Some(Operation::Load { address, access }) => {
                    counter_loads += usize::from(*address == counter.into());
                    !access.is_volatile
                        && address.as_variable().is_none_or(|it| it == counter || !stores.contains_key(&it))
                }
                Some(Operation::Store { address, access, .. }) => {
                    *address == counter.into() && !access.is_volatile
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

fn stored_in(block: &Block<Construct>, variable: VariableId) -> Option<&Operand> {
    block.instructions.iter().find_map(|instruction| match &instruction.as_plain()?.operation {
        Operation::Store { address, value, access } if *address == variable.into() && !access.is_volatile => {
            Some(value)
        }
        _ => None,
    })
}
