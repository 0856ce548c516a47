//! Turns the branches that only choose between two integers into `select`, so that a loop's bounds are formulas.
//!
//! ```c
//! for (j = MAX(i - w, 0); j < MIN(MIN(i + w, n), grid->columns); j++)
//!
//! int end = start + size;
//! if (end > n) end = n;
//! ```
//!
//! That evaluates both sides, so each may only compute from variables, and from memory that the test has just read.

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::definitions::Definitions;
use super::edit::{Code, CodeBuilder, absorb, constructs_mut, mentions};
use crate::ir::*;

pub(super) fn join_choices(kernel: &mut Code, builder: &mut CodeBuilder) {
    let mut uses = FxHashMap::<VariableId, usize>::default();
    mentions(kernel).into_iter().for_each(|variable| *uses.entry(variable).or_default() += 1);
    join_within(kernel, builder, &uses);
}

fn join_within(graph: &mut Code, builder: &mut CodeBuilder, uses: &FxHashMap<VariableId, usize>) {
    let ways_in = graph.ways_in();
    // A side that has a choice of its own is straight by the time that its head is reached.
    for head in graph.reverse_postorder().into_iter().rev() {
        while let Some(choice) = Choice::at(graph, &builder.locals, &ways_in, head) {
            choice.join(graph, builder, uses);
        }
    }
    constructs_mut(graph).flat_map(|it| &mut it.body).for_each(|body| join_within(body, builder, uses));
}

struct Choice {
    head: BlockId,
    condition: Operand,
    /// What is stored if the condition holds, and if not. `None` where the variable keeps its value.
    values: [Option<Operand>; 2],
    sides: Vec<BlockId>,
    variable: VariableId,
    /// One of the sides' stores.
    store: Plain,
    after: BlockId,
}

impl Choice {
    fn at(graph: &Code, locals: &Locals, ways_in: &IndexVec<BlockId, u32>, head: BlockId) -> Option<Self> {
        let Terminator::Branch { condition, then, otherwise } = &graph.blocks[head].terminator else {
            return None;
        };
        let test = graph.blocks[head].instructions.last()?.as_plain()?;
        let Operation::Compare(_, left, _) = &test.operation else { return None };
        (test.result.map(Operand::Temp).as_ref() == Some(condition) && is_word(left.ty(locals)))
            .then_some(())?;
        let next = |block: BlockId| match graph.blocks[block].terminator {
            Terminator::Jump(to) if ways_in[block] == 1 && block != head => Some(to),
            _ => None,
        };
        let after = next(*then).filter(|after| ways_in[*after] == 2 && *after != head)?;
        (*otherwise == after || next(*otherwise) == Some(after)).then_some(())?;
        let mut sides = vec![*then, *otherwise];
        sides.retain(|side| *side != after);

        let last = |side: &BlockId| graph.blocks[*side].instructions.last().map(stored_value);
        let (variable, first) = last(then)??;
        let second = match sides.get(1).and_then(last) {
            Some(store) => Some(store.filter(|(same, _)| *same == variable)?.1),
            None => None,
        };
        let about = &locals.variables[variable];
        // A store on a path that had none could race with another thread's, unless nothing synchronises since the last one.
        let recent = graph.blocks[head].instructions.iter().rev();
        let recent =
            recent.take_while(|it| is_load(it) || only_computes(it, locals) || stored_value(it).is_some());
        let is_written_anyway =
            second.is_some() || recent.filter_map(stored_value).any(|it| it.0 == variable);
        let is_plain = !about.is_alias && about.scalar == Some(first.ty(locals)) && is_word(first.ty(locals));
        (is_plain && is_written_anyway && second.is_none_or(|it| it.ty(locals) == first.ty(locals)))
            .then_some(())?;
        // An update such as `sum += x` must stay as `accumulation` knows it.
        let mut plains =
            sides.iter().flat_map(|side| &graph.blocks[*side].instructions).filter_map(Instruction::as_plain);
        let is_update = plains.any(|it| is_load_of(&it.operation, variable));
        (!is_update && sides.iter().all(|side| may_run_anyway(graph, locals, head, *side))).then_some(())?;
        Some(Self {
            head,
            condition: condition.clone(),
            values: [Some(first.clone()), second.cloned()],
            store: graph.blocks[*then].instructions.last()?.as_plain()?.clone(),
            sides,
            variable,
            after,
        })
    }

    fn join(self, graph: &mut Code, builder: &mut CodeBuilder, uses: &FxHashMap<VariableId, usize>) {
        let Self { head, condition, values, sides, variable, mut store, after } = self;
        for side in sides {
            graph.blocks[side].instructions.pop();
            absorb(graph, head, side);
        }
        let outer_span = std::mem::replace(&mut builder.span, store.span);
        // The sides of `?:` store to a variable that only the code after them loads.
        let is_temporary = builder.locals.variables[variable].source.is_none() && uses[&variable] == 3;
        let load = graph.blocks[after].instructions.first_mut().and_then(|it| match it {
            Instruction::Plain(Plain { operation, .. }) => Some(operation),
            Instruction::Construct(_) => None,
        });
        let load = load.filter(|it| is_load_of(it, variable));
        let code = builder.straight(|builder| {
            let has_both = values[1].is_some();
            let [then, otherwise] = values.map(|value| value.unwrap_or_else(|| builder.read(variable)));
            let ty = builder.type_of(&then);
            let chosen = Operation::Select { condition, then, otherwise };
            match (load, &mut store.operation) {
                (Some(load), _) if is_temporary && has_both => *load = chosen,
                (_, Operation::Store { value, .. }) => {
                    *value = builder.value(ty, chosen);
                    builder.push(Instruction::Plain(store));
                }
                _ => unreachable!("a side ends in a store"),
            }
        });
        builder.span = outer_span;
        graph.blocks[head].instructions.extend(code);
        absorb(graph, head, after);
    }
}

fn is_word(ty: Scalar) -> bool {
    matches!(ty, Scalar::I32 | Scalar::I64)
}

fn stored_value(instruction: &Instruction<Construct>) -> Option<(VariableId, &Operand)> {
    match &instruction.as_plain()?.operation {
        Operation::Store { address, value, access } if !access.is_volatile => {
            Some((address.as_variable()?, value))
        }
        _ => None,
    }
}

/// Whether all of a side but its last store can neither fault nor have an effect.
fn may_run_anyway(graph: &Code, locals: &Locals, head: BlockId, side: BlockId) -> bool {
    let own = graph.blocks[side].instructions.split_last().map_or(&[][..], |(_, before)| before);
    let is_pure = |it: &&Instruction<Construct>| is_load(it) || only_computes(it, locals);
    let tested = graph.blocks[head].instructions.iter().rev().take_while(is_pure);
    let recent = Definitions::among(tested.clone().chain(own));
    let temps: FxHashSet<Temp> = tested.clone().chain(own).filter_map(|it| it.as_plain()?.result).collect();
    let result = |it: &Instruction<Construct>| it.as_plain()?.result.map(Operand::Temp);
    own.iter().all(|instruction| {
        let is_repeated = |own: Operand| {
            tested.clone().filter_map(result).any(|known| recent.are_equal(locals, &temps, &own, &known))
        };
        only_computes(instruction, locals)
            || is_load(instruction) && result(instruction).is_some_and(is_repeated)
    })
}

fn is_load_of(operation: &Operation, variable: VariableId) -> bool {
    matches!(operation, Operation::Load { address, .. } if *address == variable.into())
}

fn is_load(instruction: &Instruction<Construct>) -> bool {
    matches!(instruction.as_plain(), Some(Plain { operation: Operation::Load { access, .. }, .. }) if !access.is_volatile)
}

/// Whether an instruction can neither fault nor have an effect.
pub(super) fn only_computes(instruction: &Instruction<Construct>, locals: &Locals) -> bool {
    use BinaryOp::*;
    match instruction.as_plain().map(|plain| &plain.operation) {
        Some(Operation::Load { address: Operand::Variable(variable), access }) => {
            !access.is_volatile && !locals.variables[*variable].is_alias
        }
        Some(Operation::Binary(op, ..)) => {
            matches!(op, Add | Subtract | Multiply | SignedAdd | SignedSubtract | SignedMultiply)
        }
        Some(
            Operation::Cast(..)
            | Operation::Compare(..)
            | Operation::Select { .. }
            | Operation::Offset { .. },
        ) => true,
        _ => false,
    }
}
