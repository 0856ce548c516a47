//! Compiles a whole device program to PTX.
//!
//! The functions that are kernels become entries; everything else is internal to the module.

mod arch;
mod assembly;
mod chains;
mod copies;
mod device;
mod guards;
mod high_halves;
mod library;
mod math;
mod optimise;
mod parts;
mod printf;
mod ptxas;
mod refuse;
mod services;
mod stacks;
mod subnormals;
mod team;
mod unrolling;

pub use arch::Arch;
pub use ferry_backend_llvm::{Error, FloatRules, OptLevel};
pub use library::{MathKind, MathLibrary, math_library};
pub use math::is_math_function;
pub use ptxas::{resource_query, resources_by_kernel};
pub use stacks::variables_on_stacks;

use std::ops::Range;

use ferry_backend_llvm::{Machine, Result, translate};
use ferry_diagnostics::Sources;
use ferry_middle::ir::{self, Lowered};
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::targets::FileType;
use rayon::prelude::*;

use device::Gpu;
use parts::{CommonVariables, Part};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub arch: Arch,
    pub opt_level: OptLevel,
    pub floats: FloatRules,
    /// Whether the host takes part in atomics and fences.
    pub shares_memory: bool,
}

pub fn ptx(program: &ir::Module<Lowered>, sources: &Sources, options: &Options) -> Result<String> {
    let context = Context::create();
    let (module, machine) = compile(&context, program, sources, options)?;
    let text = guards::respell_quotes(&String::from_utf8_lossy(&machine.emit(&module, FileType::Assembly)?));
    Ok(library::move_tables_to_global_memory(&high_halves::respell_high_halves(&text)))
}

/// The optimised LLVM IR that [`ptx`] would compile.
pub fn device_llvm(program: &ir::Module<Lowered>, sources: &Sources, options: &Options) -> Result<String> {
    let context = Context::create();
    let (module, _) = compile(&context, program, sources, options)?;
    Ok(module.to_string())
}

fn compile<'ctx>(
    context: &'ctx Context,
    program: &ir::Module<Lowered>,
    sources: &Sources,
    options: &Options,
) -> Result<(Module<'ctx>, Machine)> {
    refuse::refuse_unsupported(program)?;
    let (job, machine, ranges) =
        (Job { program, sources, options }, options.machine()?, parts::divide(program));
    if let [all] = &ranges[..] {
        let (module, ()) = job.optimised(context, &machine, all.clone(), |_| {})?;
        return Ok((module, machine));
    }
    let optimise_part = |range| {
        let context = Context::create();
        let share = |module: &Module<'_>| CommonVariables::share(module, program);
        let (module, common) = job.optimised(&context, &options.machine()?, range, share)?;
        Ok(Part::new(&module, common))
    };
    // All are finished before any is looked at, so that the error that is shown is always the first.
    let parts: Vec<Result<Part>> = ranges.into_par_iter().map(optimise_part).collect();
    let module = parts::link(context, &machine, &parts.into_iter().collect::<Result<Vec<_>>>()?)?;
    Ok((module, machine))
}

impl Options {
    fn machine(&self) -> Result<Machine> {
        Machine::new("nvptx64-nvidia-cuda", &self.arch.to_string(), &self.arch.features(), self.opt_level)
    }
}

struct Job<'a> {
    program: &'a ir::Module<Lowered>,
    sources: &'a Sources,
    options: &'a Options,
}

impl Job<'_> {
    /// Some of the program's functions. `prepare` sees them before the libraries are linked in.
    fn optimised<'ctx, T>(
        &self,
        context: &'ctx Context,
        machine: &Machine,
        functions: Range<usize>,
        prepare: impl FnOnce(&Module<'_>) -> T,
    ) -> Result<(Module<'ctx>, T)> {
        let Self { program, sources, options: &Options { opt_level, floats, shares_memory, .. } } = *self;
        let device = Gpu::new(program, functions, floats, shares_memory);
        let module = translate(context, machine, &device, program, sources)?;
        let prepared = prepare(&module);
        if opt_level > OptLevel::O0 {
            chains::flatten_deep_chains(context, &module);
        }
        if let Some(library) = device.needed_library() {
            library.link_into(context, &module, machine)?;
        }
        printf::link_support(context, &module, machine)?;
        optimise::optimise(context, &module, machine, program, opt_level, floats)?;
        printf::refuse_used_results(&module, machine, program)?;
        Ok((module, prepared))
    }
}
