//! What the user may choose about host code.

use std::str::FromStr;

use ferry_middle::ir::rules::CodeModel;
use inkwell::targets::TargetMachine;

use crate::{FloatRules, OptLevel};

#[derive(Clone, Debug)]
pub struct HostOptions {
    pub opt_level: OptLevel,
    pub floats: FloatRules,
    pub processor: Processor,
    pub linking: Linking,
    /// Whether debuggers and profilers are told each instruction's function and line, and the variables
    /// that the module describes.
    pub has_lines: bool,
    pub code_model: CodeModel,
    /// Whether weak variables without a value become common symbols, of which the linker keeps the largest.
    pub has_common_variables: bool,
    /// Whether each access is checked by AddressSanitizer.
    pub sanitizes_addresses: bool,
    /// Assembly to put before the module's own.
    pub assembly: String,
}

/// What an object promises to the linker and the loader.
#[derive(Clone, Copy, Debug, Default)]
pub struct Linking {
    /// Each target of an indirect branch starts with `endbr64`.
    pub marks_branch_targets: bool,
    /// The code works with a shadow stack.
    pub allows_shadow_stack: bool,
    /// Another library's definition may take the place of a function, even for the calls in its own file.
    pub allows_interposition: bool,
}

impl Default for HostOptions {
    fn default() -> Self {
        Self {
            opt_level: OptLevel::O0,
            floats: FloatRules::Exact,
            processor: Processor::default(),
            linking: Linking::default(),
            has_lines: false,
            code_model: CodeModel::Small,
            has_common_variables: false,
            sanitizes_addresses: false,
            assembly: String::new(),
        }
    }
}

/// LLVM ends the process when it is given a name that it does not know, and cannot be asked for its list.
#[rustfmt::skip]
const PROCESSORS: &[&str] = &[
    "x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4", "nocona", "core2", "nehalem", "corei7", "westmere",
    "sandybridge", "corei7-avx", "ivybridge", "core-avx-i", "haswell", "core-avx2", "broadwell", "skylake",
    "skylake-avx512", "cascadelake", "cooperlake", "cannonlake", "icelake-client", "icelake-server",
    "tigerlake", "rocketlake", "alderlake", "raptorlake", "meteorlake", "arrowlake", "sapphirerapids",
    "emeraldrapids", "graniterapids", "sierraforest", "silvermont", "goldmont", "tremont", "knl", "k8",
    "opteron", "amdfam10", "barcelona", "bdver1", "bdver2", "bdver3", "bdver4", "btver2", "znver1", "znver2",
    "znver3", "znver4", "znver5",
];

/// What `-march` names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Processor {
    pub(super) name: String,
    pub(super) features: String,
}

impl Processor {
    fn named(name: &str) -> Self {
        // With `cmpxchg16b`, atomics of sixteen bytes need no libatomic.
        Self { name: name.into(), features: "+cx16".into() }
    }

    /// Adds or takes away an extension of the instruction set, by LLVM's name for it.
    pub fn set_extension(&mut self, name: &str, is_on: bool) {
        self.features += &format!(",{}{name}", if is_on { '+' } else { '-' });
    }

    /// The levels of the System V ABI name instructions, but no processor to schedule them for.
    pub(super) fn tuning(&self) -> &str {
        if self.name.starts_with("x86-64") { "generic" } else { &self.name }
    }
}

impl Default for Processor {
    fn default() -> Self {
        Self::named(PROCESSORS[0])
    }
}

impl FromStr for Processor {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "native" => Ok(Self {
                name: TargetMachine::get_host_cpu_name().to_string(),
                features: TargetMachine::get_host_cpu_features().to_string(),
            }),
            _ if PROCESSORS.contains(&name) => Ok(Self::named(name)),
            _ => Err(format!(
                "`{name}` is not one of the processors that ferry knows: native, {}",
                PROCESSORS.join(", ")
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn llvm_knows_every_processor() {
        use ferry_middle::ir::Module;
        for name in PROCESSORS.iter().chain(&["native"]) {
            let options = HostOptions { processor: name.parse().unwrap(), ..HostOptions::default() };
            let object = crate::host_object(Module::default(), &Default::default(), &options).unwrap();
            assert!(object.starts_with(b"\x7fELF"));
        }
        assert!("i386".parse::<Processor>().unwrap_err().contains("native, x86-64"));
    }
}
