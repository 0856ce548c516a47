//! Keeps a kernel within the hardware's limit on parameters, by reading the excess from memory.

use ferry_abi::manifest::MAX_PARAMETERS;

use crate::ir::*;

pub(super) fn limit_parameters(entry: &mut Function<Lowered>) {
    if entry.parameters.len() <= MAX_PARAMETERS {
        return;
    }
    let kept = MAX_PARAMETERS - 1;
    let mut builder = Builder::new(std::mem::take(&mut entry.locals), entry.span);
    let excess = builder.locals.temps.push(Scalar::Pointer);
    for (offset, parameter) in (0..).step_by(8).zip(entry.parameters.splice(kept.., [excess])) {
        let (address, access) = (builder.field(excess, offset), Access::plain(Scalar::I64));
        let load = Plain {
            result: Some(parameter),
            operation: Operation::Load { address, access },
            span: entry.span,
        };
        builder.push(Instruction::Plain(load));
    }
    builder.append(entry.body.clone());
    (entry.locals, entry.body) = builder.finish(None);
    entry.signature =
        Signature::of_scalars(None, entry.parameters.iter().map(|it| entry.locals.temps[*it])).into();
    if let Some(KernelEntry { unaliased, read_only, aligned, .. }) = &mut entry.attributes.kernel {
        [unaliased, read_only, aligned].into_iter().for_each(|indices| indices.retain(|index| *index < kept));
    }
}
