//! Recognises the statements that combine a value into one element of a reduced array.
//!
//! ```c
//! bins[k] = bins[k] + weight;
//! if (x > peaks[k]) peaks[k] = x;
//! peaks[k] = MAX(peaks[k], x);
//! ```
//!
//! Such a statement may work on a fresh copy of the element, if that is then combined into the array.

use rustc_hash::FxHashSet;

use crate::device::spread::accumulation::{accumulation, extreme_of};
use crate::device::spread::definitions::Definitions;
use crate::device::spread::edit::Code;
use crate::ir::*;

pub(super) struct Update<'a> {
    pub store: &'a Plain,
    /// Of the element.
    pub loads: Vec<Temp>,
    /// The results on the way from the load to the store.
    pub steps: Vec<Temp>,
    /// Whether a NaN takes the element's place, as in `MAX(h[k], x)`, so that the order of two updates matters.
    pub takes_nan: bool,
    /// Whether one iteration of a divided loop may run it more than once.
    pub is_repeated: bool,
}

pub(super) struct Finder<'a> {
    pub definitions: &'a Definitions<'a>,
    pub locals: &'a Locals,
    /// Those in the array.
    pub addresses: &'a FxHashSet<Operand>,
    pub operator: ReductionOperator,
    pub element: Element,
    pub is_math_function: fn(&str) -> bool,
}

type Instructions = [Instruction<Construct>];

impl<'a> Finder<'a> {
    pub fn graph(&self, graph: &'a Code, is_repeated: bool, found: &mut Vec<Update<'a>>) {
        let (ways_in, depths) = (graph.ways_in(), graph.loop_depths());
        for (id, block) in graph.blocks.iter_enumerated() {
            let (code, is_repeated) = (&block.instructions, is_repeated || depths[id] > 0);
            let straight = (0..code.len()).filter_map(|at| self.straight(&code[..at], &code[at]));
            let updates = straight.chain(self.contest(graph, &ways_in.raw, block));
            found.extend(updates.map(|update| Update { is_repeated, ..update }));
            for Construct { kind, body, .. } in code.iter().filter_map(Instruction::as_construct) {
                let is_repeated = is_repeated || matches!(kind, ConstructKind::Lanes(_));
                body.iter().for_each(|body| self.graph(body, is_repeated, found));
            }
        }
    }

    /// An update without a branch.
    fn straight(&self, before: &Instructions, last: &'a Instruction<Construct>) -> Option<Update<'a>> {
        let (store, address, value) = self.as_store(last)?;
        let recent = results(self.pure_tail(before));
        let is_old = |it: &Operation| self.is_load_of(it, address, &recent);
        let mut steps = match self.operator {
            ReductionOperator::Min | ReductionOperator::Max => {
                let call = self.definitions.sole(self.unresized(value))?;
                (extreme_of(call) == Some(self.operator)).then_some(())?;
                vec![call.operands().into_iter().find_map(|it| self.old_value(it, &is_old))?]
            }
            operator => {
                accumulation(self.definitions, self.locals, (operator, self.element), value, &is_old)?
            }
        };
        Some(Update {
            store,
            loads: Vec::from_iter(steps.pop()),
            steps,
            takes_nan: false,
            is_repeated: false,
        })
    }

    /// An update that starts with the test at the end of `head`, and stores the better of its two sides.
    fn contest(&self, graph: &'a Code, ways_in: &[u32], head: &Block<Construct>) -> Option<Update<'a>> {
        let Terminator::Branch { condition, then, otherwise } = &head.terminator else { return None };
        let Operation::Compare(predicate, low, high) = self.definitions.sole(condition)? else { return None };
        let is_unsigned = match predicate {
            Predicate::Less | Predicate::LessOrEqual => false,
            Predicate::UnsignedLess | Predicate::UnsignedLessOrEqual => true,
            _ => return None,
        };
        (is_unsigned == matches!(self.element, Element::Unsigned(_))).then_some(())?;
        let (better, worse) = match self.operator {
            ReductionOperator::Max => (high, low),
            ReductionOperator::Min => (low, high),
            _ => return None,
        };
        let next = |side: BlockId| match graph.blocks[side].terminator {
            Terminator::Jump(to) if ways_in[side.index()] == 1 => Some(to),
            _ => None,
        };
        // Either side of the test may be the element. `wins` runs if the other side is better.
        let readings = [(worse, better, *then, *otherwise), (better, worse, *otherwise, *then)];
        readings.into_iter().find_map(|(old, rival, wins, loses)| {
            let (after, (last, winning)) = (next(wins)?, graph.blocks[wins].instructions.split_last()?);
            let (update, won, kept, between) = match self.as_store(last) {
                Some(update) => (after == loses).then_some((update, update.2, None, vec![winning]))?,
                None => {
                    (next(loses)? == after && ways_in[after.index()] == 2).then_some(())?;
                    let (other, losing) = graph.blocks[loses].instructions.split_last()?;
                    let rest = &graph.blocks[after].instructions;
                    let at = rest.iter().position(|it| !self.is_pure(it))?;
                    let update = self.as_store(&rest[at])?;
                    let [won, kept] = self.chosen(update.2, [last, other])?;
                    (update, won, Some(kept), vec![winning, losing, &rest[..at]])
                }
            };
            let between = between.into_iter().flatten();
            between.clone().all(|it| self.is_pure(it)).then_some(())?;
            let ((store, address, _), recent) =
                (update, results(self.pure_tail(&head.instructions).chain(between)));
            let is_old = |it: &Operation| self.is_load_of(it, address, &recent);
            let is_rival = |it| self.definitions.are_equal(self.locals, &recent, it, rival);
            let is_rounded = won.ty(self.locals) == self.element.scalar() && is_rival(self.unresized(won));
            (is_rival(won) || is_rounded).then_some(())?;
            let loads = std::iter::once(old).chain(kept).map(|it| self.old_value(it, &is_old));
            let (loads, takes_nan) =
                (loads.collect::<Option<_>>()?, wins == *otherwise && self.element.scalar().is_float());
            Some(Update { store, loads, steps: Vec::new(), takes_nan, is_repeated: false })
        })
    }

    /// The values of the two sides of `?:`, if `value` is its result and these are its stores.
    fn chosen(&self, value: &Operand, sides: [&'a Instruction<Construct>; 2]) -> Option<[&'a Operand; 2]> {
        let Operation::Load { address: result, .. } = self.definitions.sole(self.unresized(value))? else {
            return None;
        };
        let is_temporary = self.locals.variables[result.as_variable()?].source.is_none();
        (is_temporary && self.definitions.loads_of(result).count() == 1).then_some(())?;
        let [first, second] = sides.map(|side| match &side.as_plain()?.operation {
            Operation::Store { address, value, .. } if address == result => Some(value),
            _ => None,
        });
        Some([first?, second?])
    }

    /// The load that gives a value, which may have been widened since, and has no other use.
    fn old_value(&self, value: &Operand, is_old: &impl Fn(&Operation) -> bool) -> Option<Temp> {
        let (loaded, is_wide) = (self.unresized(value), value.ty(self.locals).size() >= self.element.size());
        let Operand::Temp(temp) = loaded else { return None };
        (is_wide
            && self.locals.temps[*temp] == self.element.scalar()
            && is_old(self.definitions.sole(loaded)?))
        .then_some(*temp)
    }

    fn unresized<'o>(&self, value: &'o Operand) -> &'o Operand
    where
        'a: 'o,
    {
        match self.definitions.sole(value) {
            Some(Operation::Cast(Cast::FloatResize, inner)) => inner,
            _ => value,
        }
    }

    fn is_load_of(&self, operation: &Operation, address: &Operand, recent: &FxHashSet<Temp>) -> bool {
        matches!(operation, Operation::Load { address: own, access }
            if !access.is_volatile && self.definitions.are_equal(self.locals, recent, own, address))
    }

    /// With its address and its value, if it stores in an element.
    fn as_store(&self, it: &'a Instruction<Construct>) -> Option<(&'a Plain, &'a Operand, &'a Operand)> {
        let plain = it.as_plain()?;
        let Operation::Store { address, value, access } = &plain.operation else { return None };
        let is_whole = value.ty(self.locals) == self.element.scalar();
        (is_whole && !access.is_volatile && self.addresses.contains(address))
            .then_some((plain, address, value))
    }

    /// The last instructions, from the end, of which none changes what an address or a value is computed from.
    fn pure_tail<'c>(&self, code: &'c Instructions) -> impl Iterator<Item = &'c Instruction<Construct>> {
        code.iter().rev().take_while(|it| match it.as_plain().map(|it| &it.operation) {
            Some(Operation::Store { address, .. }) => self.addresses.contains(address),
            _ => self.is_pure(it),
        })
    }

    fn is_pure(&self, instruction: &Instruction<Construct>) -> bool {
        use Operation::*;
        match instruction.as_plain().map(|it| &it.operation) {
            Some(Load { access, .. }) => !access.is_volatile,
            Some(Unary(..) | Binary(..) | Cast(..) | Compare(..) | Select { .. } | Offset { .. }) => true,
            Some(Call(call)) => {
                call.callee_name().is_some_and(|name| (self.is_math_function)(name))
                    && call.arguments.iter().all(|it| it.ty(self.locals) != Scalar::Pointer)
            }
            _ => false,
        }
    }
}

fn results<'c>(code: impl Iterator<Item = &'c Instruction<Construct>>) -> FxHashSet<Temp> {
    code.filter_map(|it| it.as_plain()?.result).collect()
}
