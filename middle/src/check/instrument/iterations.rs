//! Asks the device passes for probes that tell which thread gets which iteration.

use crate::ir::*;

pub fn mark_iterations(modules: &mut [Module<Construct>]) {
    modules
        .iter_mut()
        .flat_map(|module| module.functions.values_mut())
        .for_each(|it| mark_graph(&mut it.body));
}

fn mark_graph(graph: &mut Graph<Construct>) {
    for instruction in graph.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        let Instruction::Construct(construct) = instruction else { continue };
        if let ConstructKind::Loop(nest) = &mut construct.kind {
            nest.is_followed = true;
        }
        construct.body.iter_mut().for_each(mark_graph);
    }
}
