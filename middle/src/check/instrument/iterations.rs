//! Asks the device passes for probes that tell which thread gets which iteration.

use ferry_diagnostics::Span;

use crate::ir::*;

/// Gives the place of each loop, and how many loops `collapse` has joined in it.
pub fn mark_iterations(modules: &mut [Module<Construct>]) -> Vec<(Span, usize)> {
    let mut loops = Vec::new();
    for function in modules.iter_mut().flat_map(|module| module.functions.values_mut()) {
        mark_graph(&mut function.body, &mut loops);
    }
    loops
}

fn mark_graph(graph: &mut Graph<Construct>, loops: &mut Vec<(Span, usize)>) {
    for instruction in graph.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        let Instruction::Construct(construct) = instruction else { continue };
        if let ConstructKind::Loop(nest) = &mut construct.kind {
            nest.is_followed = true;
            loops.push((construct.span, nest.dimensions.len()));
        }
        construct.body.iter_mut().for_each(|body| mark_graph(body, loops));
    }
}
