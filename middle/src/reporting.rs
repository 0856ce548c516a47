//! Makes the host code of an executable or a shared library one of [`ferry_abi::reporting`]'s parts.

use std::mem::offset_of;

use ferry_abi::check::PROBE;
use ferry_abi::reporting::{ANY_PART, EXIT_NOW, JOIN, Mode, Part};

use crate::Unit;
use crate::ir::*;

// No C name can collide with these.
const PART: &str = "ferry.part";
const REPORTER: &str = "ferry.reporter";
const DESCRIPTION: &str = "ferry.description";
const TAG_OFFSET: &str = "ferry.tag_offset";

/// The arguments are the fields of the [`Part`].
pub fn make_reporting(units: &mut [Unit], mode: Mode, sites: u32, reporter: &[u8], description: Vec<u8>) {
    let mut hosts = units.iter_mut().map(|unit| &mut unit.host).filter(|host| !host.functions.is_empty());
    let Some(first) = hosts.next() else { return };
    let tag_offset = Global::internal(4, 4, Instances::One).hidden(Linkage::External);
    for host in hosts {
        redirect_calls(host);
        host.globals.insert(TAG_OFFSET.into(), Global { contents: None, ..tag_offset.clone() });
    }
    redirect_calls(first);

    let bytes =
        |offset: usize, bytes: Vec<u8>| Piece { offset: offset as u64, value: PieceValue::Bytes(bytes) };
    let address = |offset: usize, symbol: &str| Piece {
        offset: offset as u64,
        value: PieceValue::Address { symbol: symbol.into(), addend: 0 },
    };
    let data = |data: Vec<u8>| Global::constant(data.len() as u64, 1, vec![bytes(0, data)]);
    let fields = vec![
        bytes(offset_of!(Part, mode), vec![mode as u8]),
        bytes(offset_of!(Part, sites), sites.to_le_bytes().into()),
        address(offset_of!(Part, reporter), REPORTER),
        address(offset_of!(Part, description), DESCRIPTION),
        bytes(offset_of!(Part, description_bytes), (description.len() as u64).to_le_bytes().into()),
    ];
    let pointer = Global { linkage: Linkage::External, ..Global::constant(8, 8, vec![address(0, PART)]) };
    for (name, global) in [
        (TAG_OFFSET, tag_offset),
        (REPORTER, data([reporter, &[0]].concat())),
        (DESCRIPTION, data(description)),
        (PART, Global::constant(size_of::<Part>() as u64, align_of::<Part>() as u64, fields)),
        (&*ANY_PART.to_string_lossy(), pointer),
    ] {
        first.globals.insert(name.into(), global);
    }

    let (name, span) = (Name::from("ferry.join_report"), first.functions[0].span);
    let mut builder = Builder::new(Locals::default(), span);
    let offset = builder.call_for(Scalar::I32, JOIN, vec![Operand::Global(PART.into())]);
    builder.store(Operand::Global(TAG_OFFSET.into()), offset);
    let mut join = Function::internal(name.clone(), span, Vec::new(), builder);
    // It precedes all other constructors, since those may have probes.
    join.attributes = Attributes { constructor: Some(0), is_library: true, ..Attributes::default() };
    first.functions.insert(name, join);
}

fn redirect_calls(host: &mut Module<Lowered>) {
    let exits = Vec::from_iter(["_exit", "_Exit"].into_iter().filter(|it| !host.functions.contains_key(*it)));
    for function in host.functions.values_mut() {
        let mut builder = Builder::new(std::mem::take(&mut function.locals), function.span);
        for block in &mut function.body.blocks {
            for mut instruction in std::mem::take(&mut block.instructions) {
                if let Instruction::Plain(Plain { operation: Operation::Call(call), span, .. }) =
                    &mut instruction
                {
                    let callee = call.callee_name().map_or("", |name| &**name);
                    if exits.contains(&callee) {
                        call.callee = Operand::Function(EXIT_NOW.into());
                    } else if callee == PROBE {
                        builder.span = *span;
                        block.instructions.extend(builder.straight(|builder| {
                            let offset = builder.load(Scalar::I32, Operand::Global(TAG_OFFSET.into()));
                            call.arguments[0] = builder.binary(BinaryOp::Add, &call.arguments[0], offset);
                        }));
                    }
                }
                block.instructions.push(instruction);
            }
        }
        function.locals = builder.locals;
    }
}
