//! Inline assembly, which arrives as the calls that [`INLINE_ASSEMBLY`] describes.

use std::ffi::{CStr, c_void};

use ferry_middle::INLINE_ASSEMBLY;
use ferry_middle::ir::{Call, Operand};
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::llvm_sys::prelude::LLVMDiagnosticInfoRef;
use inkwell::llvm_sys::{LLVMDiagnosticSeverity, core};
use inkwell::types::BasicType;

use crate::{Body, Error, Result};

/// The constraints and the text, if `call` stands for an `asm` statement.
pub fn statement(call: &Call) -> Option<(&str, &str)> {
    let Operand::Function(symbol) = &call.callee else { return None };
    symbol.strip_prefix(INLINE_ASSEMBLY)?.split_once('\n')
}

pub fn emit(body: &mut Body<'_, '_>, call: &Call, (constraints, text): (&str, &str)) -> Result<()> {
    let context = body.unit.context;
    let mut given = body.values(&call.arguments)?.into_iter();
    let (mut destinations, mut results, mut arguments, mut in_memory) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for constraint in constraints.split(',').filter(|it| !it.starts_with('~')) {
        if constraint.starts_with('=') && !constraint.contains('*') {
            destinations.extend(given.next());
            results.extend(given.next().map(|sample| sample.get_type()));
        } else {
            in_memory.extend(constraint.contains('*').then_some(arguments.len() as u32));
            arguments.extend(given.next());
        }
    }
    let parameters = Vec::from_iter(arguments.iter().map(|it| it.get_type().into()));
    let ty = match &results[..] {
        [] => context.void_type().fn_type(&parameters, false),
        [only] => only.fn_type(&parameters, false),
        several => context.struct_type(several, false).fn_type(&parameters, false),
    };
    // LLVM indents the first line, where the assembler would miss the marker of its place.
    let text = format!("\n{text}");
    // Taking every statement for `volatile` is always right.
    let code = context.create_inline_asm(ty, text, constraints.into(), true, false, None, false);
    let site = body.builder.build_indirect_call(
        ty,
        code,
        &Vec::from_iter(arguments.into_iter().map(Into::into)),
        "",
    )?;
    for index in in_memory {
        let kind = Attribute::get_named_enum_kind_id("elementtype");
        site.add_attribute(
            AttributeLoc::Param(index),
            context.create_type_attribute(kind, context.i8_type().into()),
        );
    }
    let Some(result) = site.try_as_basic_value().basic() else { return Ok(()) };
    for (index, destination) in (0..).zip(&destinations) {
        let value = match destinations.len() {
            1 => result,
            _ => body.builder.build_extract_value(result.into_struct_value(), index, "")?,
        };
        body.builder.build_store(destination.into_pointer_value(), value)?;
    }
    Ok(())
}

/// Runs the code generator, which is the first to read the assembly. LLVM would end the process at an error in it.
pub fn catching_errors<T>(context: &Context, generate: impl FnOnce() -> Result<T>) -> Result<T> {
    extern "C" fn note(diagnostic: LLVMDiagnosticInfoRef, errors: *mut c_void) {
        // SAFETY: LLVM passes a live diagnostic, and the pointer that it was given below.
        unsafe {
            if core::LLVMGetDiagInfoSeverity(diagnostic) == LLVMDiagnosticSeverity::LLVMDSError {
                let message = core::LLVMGetDiagInfoDescription(diagnostic);
                (*errors.cast::<Vec<String>>())
                    .push(CStr::from_ptr(message).to_string_lossy().trim_end().into());
                core::LLVMDisposeMessage(message);
            }
        }
    }
    let mut errors = Vec::<String>::new();
    // SAFETY: the handler is taken away again while `errors` still lives.
    unsafe { core::LLVMContextSetDiagnosticHandler(context.raw(), Some(note), (&raw mut errors).cast()) };
    let generated = generate();
    // SAFETY: the context is live.
    unsafe { core::LLVMContextSetDiagnosticHandler(context.raw(), None, std::ptr::null_mut()) };
    if errors.is_empty() {
        return generated;
    }
    Err(Error::Environment(format!("the host's code cannot be assembled:\n{}", errors.join("\n"))))
}
