//! Makes room in shared memory, where the static variables of which each team has its own would fill it.
//!
//! The largest become variables of the kernel, which `place` lets follow their allocator's fallback. The code finds each
//! through a pointer in shared memory.

use std::cmp::Reverse;

use super::ids::ENTRY;
use super::specialise::{Specialised, team_global_name};
use crate::ir::*;

/// What the statics leave for the capture record and the partial results of reductions.
const SPARE_BYTES: u64 = 2048;

pub(super) fn move_largest(code: &mut Specialised) {
    let globals = &code.module.globals;
    let mut statics: Vec<(Name, Global)> = (globals.iter())
        .filter(|(_, it)| it.instances == Instances::PerTeam && it.source.is_some())
        .map(|(name, global)| (name.clone(), global.clone()))
        .collect();
    let mut total: u64 = statics.iter().map(|(_, it)| it.size).sum();
    statics.retain(|(name, _)| !globals.values().flat_map(Global::addresses).any(|it| it == name));
    statics.sort_by_key(|(_, it)| Reverse(it.size));
    for (name, global) in statics {
        if total + SPARE_BYTES > code.hardware.shared_bytes {
            total -= global.size;
            move_into_kernel(code, &name, global);
        }
    }
}

fn move_into_kernel(code: &mut Specialised, name: &Name, Global { source, size, align, .. }: Global) {
    let pointer = team_global_name(code.kernel_symbol(), name);
    code.module.globals.shift_remove(name);
    code.module.globals.insert(pointer.clone(), Global::internal(8, 8, Instances::PerTeam));
    let (old, pointer) = (Operand::Global(name.clone()), Operand::Global(pointer));
    for function in code.module.functions.values_mut() {
        load_before_uses(&mut function.body, &mut function.locals, &old, &pointer);
    }
    let entry = &mut code.module.functions[ENTRY];
    let pin = source.as_ref().map(|it| Pin { memory: Memory::Shared, span: it.span });
    let variable =
        entry.locals.variables.push(Variable { source, pin, ..Variable::bytes(Size::Fixed(size), align) });
    let operation =
        Operation::Store { address: pointer, value: variable.into(), access: Access::plain(Scalar::Pointer) };
    let store = Instruction::Plain(Plain { result: None, operation, span: entry.span });
    entry.body.blocks[Graph::<Region>::ENTRY].instructions.insert(0, store);
}

fn load_before_uses(graph: &mut Graph<Region>, locals: &mut Locals, old: &Operand, pointer: &Operand) {
    let replace = |operand: &mut Operand, span, locals: &mut Locals| {
        (operand == old).then(|| {
            let result = locals.temps.push(Scalar::Pointer);
            *operand = result.into();
            let operation =
                Operation::Load { address: pointer.clone(), access: Access::plain(Scalar::Pointer) };
            Instruction::Plain(Plain { result: Some(result), operation, span })
        })
    };
    for block in &mut graph.blocks {
        for mut instruction in std::mem::take(&mut block.instructions) {
            match &mut instruction {
                Instruction::Plain(Plain { operation, span, .. }) => {
                    let operands = operation.operands_mut().into_iter();
                    block.instructions.extend(operands.filter_map(|it| replace(it, *span, locals)));
                }
                Instruction::Construct(region) => load_before_uses(&mut region.body, locals, old, pointer),
            }
            block.instructions.push(instruction);
        }
        block
            .instructions
            .extend(block.terminator.operand_mut().and_then(|it| replace(it, block.span, locals)));
    }
}
