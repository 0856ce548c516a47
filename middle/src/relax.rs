//! Withdraws assumptions that C allows, for programs that break them.

use crate::ir::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Relaxations {
    /// Signed arithmetic wraps round, though C11 6.5p5 leaves its overflow undefined.
    pub overflow_wraps: bool,
    /// An object may be reached through an lvalue of any type, despite C11 6.5p7.
    pub types_alias: bool,
}

pub fn relax(module: &mut Module<Construct>, relaxations: Relaxations) {
    module.functions.values_mut().for_each(|function| relax_graph(&mut function.body, relaxations));
}

fn relax_graph(graph: &mut Graph<Construct>, relaxations: Relaxations) {
    for instruction in graph.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        match instruction {
            Instruction::Plain(plain) => relax_operation(&mut plain.operation, relaxations),
            Instruction::Construct(construct) => {
                construct.body.iter_mut().for_each(|body| relax_graph(body, relaxations));
            }
        }
    }
}

fn relax_operation(operation: &mut Operation, relaxations: Relaxations) {
    match operation {
        Operation::Load { access, .. } | Operation::Store { access, .. } if relaxations.types_alias => {
            access.is_typed = false;
        }
        Operation::Binary(operator, ..) if relaxations.overflow_wraps => {
            *operator = match *operator {
                BinaryOp::SignedAdd => BinaryOp::Add,
                BinaryOp::SignedSubtract => BinaryOp::Subtract,
                BinaryOp::SignedMultiply => BinaryOp::Multiply,
                other => other,
            };
        }
        _ => {}
    }
}
