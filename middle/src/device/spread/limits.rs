//! Joins the branches in a plain loop's test, so that `counted` sees one limit.
//!
//! ```c
//! for (j = 0; j < (n < m ? n : m); j++)     // as from a macro `MIN`
//! for (j = 0; j < n && j < m; j++)
//! ```
//!
//! Both become `j < select(n < m, n, m)`. That evaluates both sides, so each may only compute from variables.

use super::definitions::Definitions;
use super::edit::{Code, CodeBuilder, constructs_mut};
use crate::ir::*;

pub(super) fn join_limits(graph: &mut Code, builder: &mut CodeBuilder) {
    for head in graph.cycles().iter().map(Cycle::head) {
        while join_choice(graph, &builder.locals, head).or_else(|| join_tests(graph, builder, head)).is_some()
        {
        }
    }
    constructs_mut(graph).flat_map(|it| &mut it.body).for_each(|body| join_limits(body, builder));
}

/// For `?:`, whose sides each store to a variable that the code after them loads.
fn join_choice(graph: &mut Code, locals: &Locals, head: BlockId) -> Option<()> {
    let Terminator::Branch { condition, then, otherwise } = graph.blocks[head].terminator.clone() else {
        return None;
    };
    let side = |block: BlockId| {
        let Block { instructions, terminator: Terminator::Jump(after), .. } = &graph.blocks[block] else {
            return None;
        };
        let (last, before) = instructions.split_last()?;
        let Operation::Store { address, value, .. } = &last.as_plain()?.operation else { return None };
        only_computes(before, locals).then(|| (*after, address.clone(), value.clone()))
    };
    let ((after, result, first), (also_after, same_result, second)) = (side(then)?, side(otherwise)?);
    let load = graph.blocks[after].instructions.first()?.as_plain()?;
    let (ways_in, mut mentions) = (graph.ways_in(), 0);
    let is_diamond = after == also_after && [then, otherwise, after].map(|it| ways_in[it]) == [1, 1, 2];
    let is_result = result == same_result
        && matches!(&load.operation, Operation::Load { address, .. } if *address == result)
        && result.as_variable().is_some_and(|it| is_temporary(&locals.variables[it]));
    (is_diamond && is_result && after != head).then_some(())?;
    graph.visit_operands(&mut |operand, _| mentions += usize::from(*operand == result));
    let choice =
        Plain { operation: select(condition, first, second).filter(|_| mentions == 3)?, ..load.clone() };

    graph.blocks[after].instructions[0] = Instruction::Plain(choice);
    for side in [then, otherwise] {
        graph.blocks[side].instructions.pop();
        absorb(graph, head, side);
    }
    absorb(graph, head, after);
    Some(())
}

/// For `&&` of two like comparisons of one variable.
fn join_tests(graph: &mut Code, builder: &mut CodeBuilder, head: BlockId) -> Option<()> {
    let Terminator::Branch { then: second, otherwise: exit, .. } = graph.blocks[head].terminator else {
        return None;
    };
    let is_plain =
        graph.ways_in()[second] == 1 && only_computes(&graph.blocks[second].instructions, &builder.locals);
    (is_plain && second != head).then_some(())?;
    let definitions = Definitions::of(graph);
    let test = |block: BlockId| match &graph.blocks[block].terminator {
        Terminator::Branch { condition, otherwise, .. } if *otherwise == exit => {
            let last = graph.blocks[block].instructions.last()?.as_plain()?;
            let Operation::Compare(predicate, low, high) = definitions.sole(condition)? else { return None };
            let is_order = !matches!(predicate, Predicate::Equal | Predicate::NotEqual);
            (is_order && last.result.map(Operand::Temp).as_ref() == Some(condition))
                .then(|| (*predicate, [low.clone(), high.clone()], last.clone()))
        }
        _ => None,
    };
    let ((predicate, mut sides, _), (same, others, joined)) = (test(head)?, test(second)?);
    let variable = |side| definitions.sole(side).and(definitions.loaded_variable(side));
    let counter =
        (0..2).find(|at| variable(&sides[*at]).is_some_and(|it| Some(it) == variable(&others[*at])))?;
    let (limits, ty) = ([&sides, &others].map(|it| it[1 - counter].clone()), builder.type_of(&sides[0]));
    let is_steady = only_computes(&graph.blocks[head].instructions, &builder.locals);
    (predicate == same && is_steady && matches!(ty, Scalar::I32 | Scalar::I64)).then_some(())?;

    let [order, limit] = [Scalar::Bool, ty].map(|ty| builder.locals.temps.push(ty));
    let nearer = select(order.into(), limits[counter].clone(), limits[1 - counter].clone())?;
    let [first_limit, second_limit] = limits;
    sides[1 - counter] = limit.into();
    let [low, high] = sides;
    let plain = |result, operation| Instruction::Plain(Plain { result, operation, span: joined.span });
    graph.blocks[head].instructions.pop();
    let instructions = &mut graph.blocks[second].instructions;
    instructions.pop();
    instructions.retain(|it| {
        it.as_plain().and_then(|it| it.result).map(Operand::Temp).as_ref() != Some(&others[counter])
    });
    instructions.extend([
        plain(Some(order), Operation::Compare(predicate, first_limit, second_limit)),
        plain(Some(limit), nearer),
        plain(joined.result, Operation::Compare(predicate, low, high)),
    ]);
    absorb(graph, head, second);
    Some(())
}

/// `None` for the form that `walk` takes for a loop's trips.
fn select(condition: Operand, then: Operand, otherwise: Operand) -> Option<Operation> {
    otherwise.as_constant().is_none_or(|it| it.bits != 0).then_some(Operation::Select {
        condition,
        then,
        otherwise,
    })
}

fn is_temporary(variable: &Variable) -> bool {
    variable.source.is_none()
        && !variable.is_alias
        && matches!(variable.scalar, Some(Scalar::I32 | Scalar::I64))
}

/// Whether the instructions can neither fault nor have an effect.
fn only_computes(instructions: &[Instruction<Construct>], locals: &Locals) -> bool {
    use BinaryOp::*;
    instructions.iter().all(|instruction| match instruction.as_plain().map(|plain| &plain.operation) {
        Some(Operation::Load { address: Operand::Variable(variable), access }) => {
            !access.is_volatile && !locals.variables[*variable].is_alias
        }
        Some(Operation::Binary(op, ..)) => {
            matches!(op, Add | Subtract | Multiply | SignedAdd | SignedSubtract | SignedMultiply)
        }
        Some(Operation::Cast(..) | Operation::Compare(..) | Operation::Select { .. }) => true,
        _ => false,
    })
}

/// Moves a block's code to the end of the head, which then ends as that did.
fn absorb(graph: &mut Code, head: BlockId, block: BlockId) {
    let instructions = std::mem::take(&mut graph.blocks[block].instructions);
    graph.blocks[head].instructions.extend(instructions);
    graph.blocks[head].terminator =
        std::mem::replace(&mut graph.blocks[block].terminator, Terminator::Unreachable);
}
