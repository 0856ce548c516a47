//! The host side: position-independent code for x86-64 Linux.

mod abi;
pub mod assembly;
mod chains;
mod fortify;
mod options;
mod symbols;
mod varargs;

pub use options::{HostOptions, Linking, Processor};

use std::borrow::Borrow;

use ferry_diagnostics::Sources;
use ferry_middle::ir::rules::{CodeModel, StackProtector};
use ferry_middle::ir::{self, Intrinsic, Lowered, Name, Operand, Signature};
use ferry_middle::watch_undefined;
use inkwell::AddressSpace;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::module::{FlagBehavior, Module};
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::FileType;
use inkwell::values::FunctionValue;

use crate::long_blocks::cut_long_blocks;
use crate::{
    Body, Convention, Dialect, LineInfo, Machine, OptLevel, Result, Storage, Target, Unit, Value, raw,
    translate,
};

/// Compiles `program` to an ELF object. One that is passed by value is freed before the optimiser needs the memory.
pub fn host_object(
    program: impl Borrow<ir::Module<Lowered>>,
    sources: &Sources,
    options: &HostOptions,
) -> Result<Vec<u8>> {
    let context = Context::create();
    // AddressSanitizer's reports name variables.
    if !options.sanitizes_addresses {
        raw::discard_local_names(&context);
    }
    let (module, machine) = optimise(&context, program, sources, options)?;
    assembly::catching_errors(&context, || machine.emit(&module, FileType::Object))
}

/// The assembly for what [`host_object`] would make.
pub fn host_assembly(
    program: impl Borrow<ir::Module<Lowered>>,
    sources: &Sources,
    options: &HostOptions,
) -> Result<String> {
    let context = Context::create();
    let (module, machine) = optimise(&context, program, sources, options)?;
    let text = assembly::catching_errors(&context, || machine.emit(&module, FileType::Assembly))?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// The optimised LLVM IR that [`host_object`] would compile.
pub fn host_llvm(program: &ir::Module<Lowered>, sources: &Sources, options: &HostOptions) -> Result<String> {
    let context = Context::create();
    let (module, _) = optimise(&context, program, sources, options)?;
    Ok(module.to_string())
}

fn optimise<'ctx>(
    context: &'ctx Context,
    program: impl Borrow<ir::Module<Lowered>>,
    sources: &Sources,
    options: &HostOptions,
) -> Result<(Module<'ctx>, Machine)> {
    let has_code = !program.borrow().functions.is_empty();
    // Data needs no optimiser, and setting one up takes longer than writing the data.
    let level = if has_code { options.opt_level } else { OptLevel::O0 };
    let Processor { name, features } = &options.processor;
    let model = match options.code_model {
        CodeModel::Small => inkwell::targets::CodeModel::Default,
        CodeModel::Medium => inkwell::targets::CodeModel::Medium,
        CodeModel::Large => inkwell::targets::CodeModel::Large,
    };
    let machine = Machine::with_model("x86_64-pc-linux-gnu", name, features, level, model)?;
    let module = unoptimised(context, &machine, program.borrow(), sources, options)?;
    drop(program);
    let passes = PassBuilderOptions::create();
    passes.set_loop_vectorization(level >= OptLevel::O2);
    passes.set_loop_slp_vectorization(level >= OptLevel::O2);
    passes.set_loop_interleaving(level >= OptLevel::O2);
    passes.set_loop_unrolling(level >= OptLevel::O2);
    machine.run(&module, level.pipeline(), passes)?;
    if level > OptLevel::O0 {
        cut_long_blocks(context, &module)?;
    }
    if options.sanitizes_addresses && has_code {
        machine.run(&module, "asan", PassBuilderOptions::create())?;
    }
    Ok((module, machine))
}

fn unoptimised<'ctx>(
    context: &'ctx Context,
    machine: &Machine,
    program: &ir::Module<Lowered>,
    sources: &Sources,
    options: &HostOptions,
) -> Result<Module<'ctx>> {
    let watched = watch_undefined(program, sources);
    let program = watched.as_ref().unwrap_or(program);
    let fortified = (options.opt_level > OptLevel::O0).then(|| fortify::fortified(program)).flatten();
    let module = translate(
        context,
        machine,
        &Host(options, &program.symbols),
        fortified.as_ref().unwrap_or(program),
        sources,
    )?;
    let no_inlining = context.create_enum_attribute(Attribute::get_named_enum_kind_id("noinline"), 0);
    for function in chains::chain_breaks(program).into_iter().filter_map(|name| module.get_function(name)) {
        function.add_attribute(AttributeLoc::Function, no_inlining);
    }
    let is_common = |global: &ir::Global| {
        let is_zero = global.contents.as_ref().is_some_and(Vec::is_empty) && !global.is_constant;
        is_zero && global.linkage == ir::Linkage::Weak && global.instances == ir::Instances::One
    };
    let common =
        program.globals.iter().filter(|(_, global)| options.has_common_variables && is_common(global));
    let common = common.filter(|(name, _)| !program.symbols.sections.contains_key(*name));
    for variable in common.filter_map(|(name, _)| module.get_global(name)) {
        variable.set_linkage(inkwell::module::Linkage::Common);
    }
    symbols::describe_symbols(&module, &program.symbols);
    module.set_inline_assembly(&options.assembly);
    let big_pic = context.i32_type().const_int(2, false);
    module.add_basic_value_flag("PIC Level", FlagBehavior::Warning, big_pic);
    let Linking { marks_branch_targets, allows_shadow_stack, allows_interposition } = options.linking;
    let flags = [
        ("cf-protection-branch", marks_branch_targets),
        ("cf-protection-return", allows_shadow_stack),
        ("SemanticInterposition", allows_interposition),
    ];
    for (flag, _) in flags.into_iter().filter(|(_, is_set)| *is_set) {
        module.add_basic_value_flag(flag, FlagBehavior::Override, context.i32_type().const_int(1, false));
    }
    Ok(module)
}

struct Host<'a>(&'a HostOptions, &'a ir::Symbols);

impl Target for Host<'_> {
    fn dialect(&self) -> Dialect {
        let lines = self.0.has_lines.then_some(LineInfo::Tables);
        Dialect { lines, floats: self.0.floats, atomic_scope: "" }
    }

    fn has_float_environment(&self) -> bool {
        true
    }

    fn convention(&self, signature: &Signature, _is_kernel: bool) -> Convention {
        abi::convention(signature)
    }

    fn storage(&self, name: &str, global: &ir::Global) -> Storage {
        // Other compilers' code may rely on an array of sixteen bytes or more being aligned to
        // sixteen (System V ABI 3.1.2). The IR does not say which globals are arrays.
        let is_large_definition = global.contents.is_some() && global.source.is_some() && global.size >= 16;
        // A program may step through a section as through an array.
        let is_raised = is_large_definition && !self.1.sections.contains_key(name);
        Storage {
            symbol: name.into(),
            linkage: global.linkage,
            space: AddressSpace::default(),
            size: global.size,
            align: if is_raised { global.align.max(16) } else { global.align },
            is_written_outside: false,
        }
    }

    fn function_symbol(&self, name: &str, function: &ir::Function<Lowered>) -> (String, ir::Linkage) {
        (name.into(), function.linkage)
    }

    fn describe<'ctx>(&self, unit: &Unit<'_, 'ctx>, name: &Name, function: FunctionValue<'ctx>) {
        // Debuggers, profilers and `pthread_exit` unwind from any instruction.
        const ASYNCHRONOUS: u64 = 2;
        function.add_attribute(AttributeLoc::Function, unit.attribute("uwtable", ASYNCHRONOUS));
        let ir::Attributes { rules, always_inline, .. } = unit.program.functions[name].attributes;
        let is_left_alone = rules.forbids_optimising && !always_inline;
        let flags = [
            ("sspstrong", rules.stack_protector == StackProtector::Exposed),
            ("sspreq", rules.stack_protector == StackProtector::All),
            ("sanitize_address", self.0.sanitizes_addresses),
            ("optnone", is_left_alone),
            ("noinline", is_left_alone),
        ];
        for (flag, _) in flags.into_iter().filter(|(_, holds)| *holds) {
            function.add_attribute(AttributeLoc::Function, unit.attribute(flag, 0));
        }
        let settings = [
            ("tune-cpu", self.0.processor.tuning(), true),
            ("probe-stack", "inline-asm", rules.probes_stack),
            ("frame-pointer", "all", rules.keeps_frame_pointer),
            ("no-builtins", "", rules.forbids_builtins),
        ];
        for (key, value, _) in settings.into_iter().filter(|(.., holds)| *holds) {
            function.add_attribute(AttributeLoc::Function, unit.context.create_string_attribute(key, value));
        }
    }

    fn intrinsic<'ctx>(
        &self,
        body: &mut Body<'_, 'ctx>,
        intrinsic: &Intrinsic,
        operands: &[Operand],
    ) -> Result<Option<Value<'ctx>>> {
        let values = body.values(operands)?;
        match (intrinsic, values.as_slice()) {
            (Intrinsic::VaStart, [list]) => body.intrinsic("llvm.va_start", &[list.get_type()], &values),
            (Intrinsic::VaCopy, [to, _from]) => body.intrinsic("llvm.va_copy", &[to.get_type()], &values),
            (Intrinsic::VaArg(passed), [Value::PointerValue(list), destination @ ..]) => {
                let argument = varargs::next_argument(body, *list, passed)?;
                match (passed, destination) {
                    (ir::Passed::Scalar(ty, _), _) => body.load(*ty, argument).map(Some),
                    (ir::Passed::Aggregate(shape), [Value::PointerValue(to)]) => {
                        body.copy(*to, argument, shape.size, shape.align).map(|()| None)
                    }
                    _ => Err(body.malformed("a `va_arg` of an aggregate with nowhere to put it")),
                }
            }
            _ => Err(body.malformed(format_args!("{intrinsic:?}, which the host cannot run"))),
        }
    }
}
