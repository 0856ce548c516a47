//! `fprintf` on the device, which has no variadic functions but `printf`.
//!
//! ```c
//! fprintf(stream, "%d\n", x);   // becomes:
//! if (__ferry_is_stdout(stream)) printf("%d\n", x);
//! else __ferry_post("%d\n", (long[]){x});
//! ```
//!
//! `library.c` has the two new functions. A call whose result is used stays as it is, and is refused.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::ir::*;

pub(super) const FPRINTF: &str = "fprintf";

pub(super) fn expand_fprintf(graph: &mut Graph<Construct>, locals: &mut Locals) {
    if graph.any(|it| as_fprintf(it).is_some()) {
        let mut used = FxHashSet::default();
        graph.visit_operands(&mut |operand, _| {
            used.extend(if let Operand::Temp(temp) = operand { Some(*temp) } else { None })
        });
        expand_in(graph, locals, &used);
    }
}

fn as_fprintf(instruction: &Instruction<Construct>) -> Option<(&Plain, &Call)> {
    let plain @ Plain { operation: Operation::Call(call), .. } = instruction.as_plain()? else { return None };
    let is_pointer = |it: &Passed| matches!(it, Passed::Scalar(Scalar::Pointer, _));
    let has_types = call.signature.parameters.get(..2)?.iter().all(is_pointer);
    (has_types && &**call.callee_name()? == FPRINTF).then_some((plain, call))
}

fn expand_in(graph: &mut Graph<Construct>, locals: &mut Locals, used: &FxHashSet<Temp>) {
    for instruction in graph.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        if let Instruction::Construct(construct) = instruction {
            construct.body.iter_mut().for_each(|body| expand_in(body, locals, used));
        }
    }
    for id in graph.blocks.indices() {
        // From the last call back, since what follows a call moves to a new block.
        while let Some((at, (plain, call))) = (graph.blocks[id].instructions.iter().enumerate())
            .filter_map(|(at, it)| Some((at, as_fprintf(it)?)))
            .rfind(|(_, (plain, _))| plain.result.is_none_or(|it| !used.contains(&it)))
        {
            let (span, call) = (plain.span, call.clone());
            let mut builder = Builder::new(std::mem::take(locals), span);
            let mut condition = Operand::bool(false);
            let test = builder.straight(|builder| {
                let answer =
                    builder.call_for(Scalar::I32, "__ferry_is_stdout", vec![call.arguments[0].clone()]);
                condition = builder.is_nonzero(answer);
            });
            let arms = [print, post].map(|arm| builder.straight(|builder| arm(builder, &call)));
            *locals = builder.locals;

            let block = &mut graph.blocks[id];
            let instructions = block.instructions.splice(at.., test).skip(1).collect();
            let rest = Block { instructions, terminator: block.terminator.clone(), span: block.span };
            let terminator = Terminator::Jump(graph.blocks.push(rest));
            let [then, otherwise] = arms.map(|instructions| {
                graph.blocks.push(Block { instructions, terminator: terminator.clone(), span })
            });
            (graph.blocks[id].terminator, graph.blocks[id].span) =
                (Terminator::Branch { condition, then, otherwise }, span);
        }
    }
}

fn print(builder: &mut Builder<Construct>, call: &Call) {
    let parameters = call.signature.parameters[1..].to_vec();
    let signature =
        Arc::new(Signature { parameters, named_parameters: Some(1), ..Signature::clone(&call.signature) });
    let callee = Operand::Function("printf".into());
    builder.value(
        Scalar::I32,
        Operation::Call(Call { callee, signature, arguments: call.arguments[1..].to_vec() }),
    );
}

fn post(builder: &mut Builder<Construct>, call: &Call) {
    let values = &call.arguments[2..];
    let words = builder.variable(Variable::bytes(Size::Fixed(8 * values.len().max(1) as u64), 8));
    for (offset, value) in (0..).step_by(8).zip(values) {
        let word = match builder.type_of(value) {
            ty if ty.is_integer() => builder.resize(value, Scalar::I64, true),
            _ => value.clone(),
        };
        let address = builder.field(words, offset);
        builder.store(address, word);
    }
    builder.call("__ferry_post", vec![call.arguments[1].clone(), words.into()]);
    builder.effect(Operation::Release(words));
}
