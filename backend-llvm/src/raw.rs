//! The parts of LLVM's C interface that inkwell does not wrap.
//!
//! Every inkwell handle refers to a live LLVM object, which is all that most of these calls require.

use inkwell::basic_block::BasicBlock;
use inkwell::builder::Builder;
use inkwell::context::Context;
use inkwell::llvm_sys::{LLVMGEPFlagNUSW, LLVMOpcode, bit_reader, core};
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;
use inkwell::types::{ArrayType, AsTypeRef};
use inkwell::values::{AsValueRef, GlobalValue, InstructionValue, IntValue, PointerValue};
use inkwell::{AtomicOrdering, AtomicRMWBinOp};

use crate::Value;

/// `[bytes x i8]`. inkwell's lengths have only 32 bits.
pub fn byte_array(context: &Context, bytes: u64) -> ArrayType<'_> {
    // SAFETY: the element type is live, and the result is an array type.
    unsafe { ArrayType::new(core::LLVMArrayType2(context.i8_type().as_type_ref(), bytes)) }
}

/// Has LLVM keep no names for instructions and blocks, which inlining makes long.
pub fn discard_local_names(context: &Context) {
    // SAFETY: the context is live.
    unsafe { core::LLVMContextSetDiscardValueNames(context.raw(), 1) }
}

/// Builds `base + index * size of element`.
///
/// Unless it `may_wrap`, the sum is `nusw`, which tells the vectoriser that it does not wrap round the address space. It is
/// not `inbounds`, since the base of an array section lies outside its object.
pub fn offset<'ctx>(
    builder: &Builder<'ctx>,
    element: ArrayType<'ctx>,
    base: PointerValue<'ctx>,
    index: IntValue<'ctx>,
    may_wrap: bool,
) -> PointerValue<'ctx> {
    insertion_block(builder);
    // SAFETY: the builder has a position, and a single integer index suits any element type.
    unsafe {
        PointerValue::new(core::LLVMBuildGEPWithNoWrapFlags(
            builder.as_mut_ptr(),
            element.as_type_ref(),
            base.as_value_ref(),
            &mut index.as_value_ref(),
            1,
            c"".as_ptr(),
            if may_wrap { 0 } else { LLVMGEPFlagNUSW },
        ))
    }
}

/// `atomicrmw`, which inkwell offers for integers only.
pub fn atomic_modify<'ctx>(
    builder: &Builder<'ctx>,
    operation: AtomicRMWBinOp,
    address: PointerValue<'ctx>,
    value: Value<'ctx>,
    ordering: AtomicOrdering,
) -> Value<'ctx> {
    insertion_block(builder);
    // SAFETY: the builder has a position, and the result has the type of `value`.
    unsafe {
        Value::new(core::LLVMBuildAtomicRMW(
            builder.as_mut_ptr(),
            operation.into(),
            address.as_value_ref(),
            value.as_value_ref(),
            ordering.into(),
            0,
        ))
    }
}

/// Says among which threads an atomic instruction or a fence holds. Leaves other instructions alone.
pub fn set_atomic_scope(context: &Context, instruction: InstructionValue<'_>, scope: &str) {
    // SAFETY: the name is passed with its length, and the instruction is checked to be atomic.
    unsafe {
        if core::LLVMIsAtomic(instruction.as_value_ref()) != 0 {
            let scope = core::LLVMGetSyncScopeID(context.raw(), scope.as_ptr().cast(), scope.len());
            core::LLVMSetAtomicSyncScopeID(instruction.as_value_ref(), scope);
        }
    }
}

/// Whether `address` is a constant that derives from an `inttoptr`.
pub fn is_constant_from_integer(address: PointerValue<'_>) -> bool {
    let mut value = address.as_value_ref();
    // SAFETY: only constant expressions are asked for their opcode, and each has a first operand.
    unsafe {
        while !core::LLVMIsAConstantExpr(value).is_null() {
            if core::LLVMGetConstOpcode(value) == LLVMOpcode::LLVMIntToPtr {
                return true;
            }
            value = core::LLVMGetOperand(value, 0);
        }
    }
    false
}

pub fn freeze<'ctx>(builder: &Builder<'ctx>, address: PointerValue<'ctx>) -> PointerValue<'ctx> {
    insertion_block(builder);
    // SAFETY: the builder has a position, and the result has the type of `address`.
    unsafe {
        PointerValue::new(core::LLVMBuildFreeze(builder.as_mut_ptr(), address.as_value_ref(), c"".as_ptr()))
    }
}

/// A new name for `target`.
pub fn add_alias<'ctx>(module: &Module<'ctx>, target: GlobalValue<'ctx>) -> GlobalValue<'ctx> {
    // SAFETY: the target is a global of this module, and so is the result.
    unsafe {
        let (target, space) = (target.as_value_ref(), 0);
        let ty = core::LLVMGlobalGetValueType(target);
        let alias = core::LLVMAddAlias2(module.as_mut_ptr(), ty, space, target, c"".as_ptr());
        core::LLVMSetThreadLocalMode(alias, core::LLVMGetThreadLocalMode(target));
        GlobalValue::new(alias)
    }
}

/// Reads bitcode, leaving each function's body until the linker asks for it.
pub fn read_lazily<'ctx>(context: &'ctx Context, bitcode: MemoryBuffer<'static>) -> Option<Module<'ctx>> {
    use inkwell::llvm_sys::prelude::LLVMDiagnosticInfoRef;
    extern "C" fn stay_silent(_: LLVMDiagnosticInfoRef, _: *mut std::ffi::c_void) {}

    // SAFETY: on success the module owns the buffer, which is therefore forgotten here. The handler
    // uses no state; without one, LLVM would end the process when the file is not bitcode.
    unsafe {
        let mut module = std::ptr::null_mut();
        core::LLVMContextSetDiagnosticHandler(context.raw(), Some(stay_silent), std::ptr::null_mut());
        let status =
            bit_reader::LLVMGetBitcodeModuleInContext2(context.raw(), bitcode.as_mut_ptr(), &mut module);
        core::LLVMContextSetDiagnosticHandler(context.raw(), None, std::ptr::null_mut());
        (status == 0).then(|| {
            std::mem::forget(bitcode);
            Module::new(module)
        })
    }
}

/// Moves what `module` lacks from `library` into it, and says whether that worked. inkwell's version
/// leaves a dangling diagnostic handler in the context.
#[must_use]
pub fn link<'ctx>(module: &Module<'ctx>, library: Module<'ctx>) -> bool {
    let library = std::mem::ManuallyDrop::new(library);
    // SAFETY: both modules are in one context, and the linker destroys `library`.
    unsafe { inkwell::llvm_sys::linker::LLVMLinkModules2(module.as_mut_ptr(), library.as_mut_ptr()) == 0 }
}

pub fn insertion_block<'ctx>(builder: &Builder<'ctx>) -> BasicBlock<'ctx> {
    builder.get_insert_block().expect("a builder is placed as soon as it is made")
}
