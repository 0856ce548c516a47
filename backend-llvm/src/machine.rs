//! LLVM's optimiser and code generator for one processor.

use std::sync::Once;

use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{
    CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple,
};

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OptLevel {
    O0,
    O1,
    O2,
    O3,
}

impl OptLevel {
    /// LLVM's whole pipeline for this level.
    pub fn pipeline(self) -> &'static str {
        match self {
            Self::O0 => "default<O0>",
            Self::O1 => "default<O1>",
            Self::O2 => "default<O2>",
            Self::O3 => "default<O3>",
        }
    }
}

pub struct Machine(TargetMachine);

impl Machine {
    pub fn new(triple: &str, processor: &str, features: &str, level: OptLevel) -> Result<Self> {
        Self::with_model(triple, processor, features, level, CodeModel::Default)
    }

    pub fn with_model(
        triple: &str,
        processor: &str,
        features: &str,
        level: OptLevel,
        model: CodeModel,
    ) -> Result<Self> {
        // Both at once, so that no thread reads LLVM's registry while another adds to it.
        static REGISTER: Once = Once::new();
        REGISTER.call_once(|| {
            let parts = InitializationConfig { disassembler: false, ..InitializationConfig::default() };
            Target::initialize_x86(&parts);
            Target::initialize_nvptx(&parts);
        });
        let level = match level {
            OptLevel::O0 => OptimizationLevel::None,
            OptLevel::O1 => OptimizationLevel::Less,
            OptLevel::O2 => OptimizationLevel::Default,
            OptLevel::O3 => OptimizationLevel::Aggressive,
        };
        let triple = TargetTriple::create(triple);
        Target::from_triple(&triple)?
            .create_target_machine(&triple, processor, features, level, RelocMode::PIC, model)
            .map(Self)
            .ok_or_else(|| Error::Bug(format!("LLVM has no code generator for {processor}")))
    }

    pub fn new_module<'ctx>(&self, context: &'ctx Context) -> Module<'ctx> {
        let module = context.create_module("ferry");
        self.adopt(&module);
        module
    }

    /// Declares that `module` is for this processor.
    pub fn adopt(&self, module: &Module<'_>) {
        module.set_triple(&self.0.get_triple());
        module.set_data_layout(&self.0.get_target_data().get_data_layout());
    }

    /// Runs passes, named as for `opt -passes`.
    pub fn run(&self, module: &Module<'_>, passes: &str, options: PassBuilderOptions) -> Result<()> {
        Ok(module.run_passes(passes, &self.0, options)?)
    }

    pub fn emit(&self, module: &Module<'_>, kind: FileType) -> Result<Vec<u8>> {
        Ok(self.0.write_to_memory_buffer(module, kind)?.as_slice().to_vec())
    }
}
