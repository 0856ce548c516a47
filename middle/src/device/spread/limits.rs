//! Joins the comparisons in a plain loop's test, so that `counted` sees one limit.
//!
//! `j < n && j < m` becomes `j < select(n < m, n, m)`. That evaluates both limits, so each may only compute from variables.

use super::choices::only_computes;
use super::definitions::Definitions;
use super::edit::{Code, CodeBuilder, absorb, constructs_mut};
use crate::ir::*;

pub(super) fn join_limits(graph: &mut Code, builder: &mut CodeBuilder) {
    for head in graph.cycles().iter().map(Cycle::head) {
        while join_tests(graph, builder, head).is_some() {}
    }
    constructs_mut(graph).flat_map(|it| &mut it.body).for_each(|body| join_limits(body, builder));
}

/// For `&&` of two like comparisons of one variable.
fn join_tests(graph: &mut Code, builder: &mut CodeBuilder, head: BlockId) -> Option<()> {
    let Terminator::Branch { then: second, otherwise: exit, .. } = graph.blocks[head].terminator else {
        return None;
    };
    let is_pure =
        |block: BlockId| graph.blocks[block].instructions.iter().all(|it| only_computes(it, &builder.locals));
    (second != head && graph.ways_in()[second] == 1 && is_pure(head) && is_pure(second)).then_some(())?;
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
    (predicate == same && matches!(ty, Scalar::I32 | Scalar::I64)).then_some(())?;

    let [order, limit] = [Scalar::Bool, ty].map(|ty| builder.locals.temps.push(ty));
    let [then, otherwise] = [counter, 1 - counter].map(|at| limits[at].clone());
    let nearer = Operation::Select { condition: order.into(), then, otherwise };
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
