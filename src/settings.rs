//! How to compile and link, whichever kind of command line said so.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ferry_abi::reporting::Mode;
use ferry_backend_llvm::{FloatRules, HostOptions, Linking, OptLevel, Processor};
use ferry_backend_nvptx::Arch;
use ferry_diagnostics::{Diagnostic, Severity};
use ferry_frontend::lint;
use ferry_frontend::preprocess::{self, MacroOption};
use ferry_frontend::rules::{Rules, is_listed};

use crate::extensions::Extensions;
use crate::failure::Result;
use crate::flags;
use crate::kernel_options::KernelOptions;

#[derive(Clone, Default)]
pub struct Settings {
    /// Without the macros that follow from other settings.
    pub search: preprocess::Options,
    pub standard: Option<Standard>,
    /// `-fgnu89-inline`, which a later `-std` leaves in force.
    pub asks_for_gnu_inline: bool,
    pub ignores_openmp: bool,
    /// What `-fopenmp-version=` makes `_OPENMP`.
    pub openmp_date: Option<u32>,
    pub warnings: Warnings,
    pub code: CodeOptions,
    pub debug: bool,
    /// `-Minfo` and its kin.
    pub tells_of_loops: bool,
    /// The `FILE` of `-fopt-info-omp=FILE`, which gets those lines in place of standard error.
    pub loop_log: Option<PathBuf>,
    /// For `ferry check`, whose probes leave nothing to gain from a second, faster copy of any code.
    pub is_checked: bool,
    /// Whether a checked kernel stops at the first NaN or infinity that it makes.
    pub finds_nans: bool,
    /// `--check` or `--profile`, as an option of `cc`'s.
    pub reporting: Option<Mode>,
    pub processor: Processor,
    pub extensions: Extensions,
    /// `-fsanitize=address`, for host code.
    pub sanitizes_addresses: bool,
    pub linking: Linking,
    /// For the assembler, which otherwise takes a file that does not say so to need one.
    pub forbids_executable_stack: bool,
    pub link: LinkOptions,
}

#[derive(Clone, Copy)]
pub struct Standard {
    /// `__STDC_VERSION__`, which C89 lacks.
    pub version: Option<u32>,
    /// Whether the system's headers are to hide their extensions, and trigraphs count.
    pub is_strict: bool,
}

impl Settings {
    pub fn preprocessor_options(&self) -> preprocess::Options {
        let (mut undefined, mut defined) = (Vec::new(), Vec::new());
        if self.ignores_openmp {
            undefined.push("_OPENMP");
        } else if let Some(date) = self.openmp_date {
            undefined.push("_OPENMP");
            defined.push(format!("_OPENMP={date}"));
        }
        if self.code.fast_math {
            defined.push("__FAST_MATH__".into());
        }
        if self.code.rules.has_gnu_inline {
            undefined.push("__GNUC_STDC_INLINE__");
            defined.push("__GNUC_GNU_INLINE__".into());
        }
        defined.extend(self.extensions.macros());
        defined.extend(self.code.rules.char_is_unsigned.then(|| "__CHAR_UNSIGNED__".into()));
        defined.extend(self.sanitizes_addresses.then(|| "__SANITIZE_ADDRESS__".into()));
        if let Some(Standard { version, is_strict }) = self.standard {
            undefined.push("__STDC_VERSION__");
            defined.extend(version.map(|version| format!("__STDC_VERSION__={version}L")));
            if is_strict {
                undefined.extend(["linux", "unix"]);
                defined.push("__STRICT_ANSI__".into());
            }
        }
        let implied = undefined.into_iter().map(|name| MacroOption::Undefine(name.into()));
        let implied = implied.chain(defined.into_iter().map(MacroOption::Define));
        let mut options = self.search.clone();
        options.macros.splice(0..0, implied);
        options.has_trigraphs = self.standard.is_some_and(|standard| standard.is_strict);
        for (variable, directories) in
            [("CPATH", &mut options.include_directories), ("C_INCLUDE_PATH", &mut options.system_directories)]
        {
            directories.extend(
                std::env::var_os(variable).iter().filter(|it| !it.is_empty()).flat_map(std::env::split_paths),
            );
        }
        options
    }

    pub fn host_options(&self) -> HostOptions {
        let mut processor = self.processor.clone();
        self.extensions.0.iter().for_each(|(name, is_on)| processor.set_extension(name, *is_on));
        HostOptions {
            opt_level: self.code.opt_level,
            floats: self.code.floats(FloatRules::Exact),
            processor,
            code_model: self.code.rules.code_model,
            has_common_variables: self.code.rules.has_common_variables,
            sanitizes_addresses: self.sanitizes_addresses,
            linking: self.linking,
            has_lines: self.debug,
            assembly: String::new(),
        }
    }
}

/// What bears on device code, and so travels with an object to the link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeOptions {
    pub opt_level: OptLevel,
    pub fast_math: bool,
    /// Whether a multiplication and an addition may fuse. Each side has its own default.
    pub contracts: Option<bool>,
    pub rules: Rules,
    pub kernels: KernelOptions,
    /// The flags that set the other fields.
    pub flags: Vec<String>,
}

impl Default for CodeOptions {
    fn default() -> Self {
        Self {
            opt_level: OptLevel::O0,
            fast_math: false,
            contracts: None,
            rules: Rules::default(),
            kernels: KernelOptions::default(),
            flags: Vec::new(),
        }
    }
}

impl CodeOptions {
    pub fn from_flags(words: &[String]) -> Result<Self> {
        let mut settings = Settings::default();
        words.iter().try_for_each(|word| flags::apply(&mut settings, word)).map(|()| settings.code)
    }

    /// The device program is compiled as a whole. `self` is the link's, and `units` are those of its parts.
    pub fn agreed_with(&self, units: &[CodeOptions]) -> Result<Self> {
        let mut agreed = self.clone();
        agreed.opt_level = units.iter().map(|unit| unit.opt_level).fold(self.opt_level, Ord::max);
        // No unit's arithmetic may become looser than it asked for.
        agreed.fast_math = units.iter().all(|unit| unit.fast_math);
        agreed.contracts = units.iter().chain([self]).filter_map(|unit| unit.contracts).min();
        agreed.kernels = self.kernels.agreed_with(&Vec::from_iter(units.iter().map(|unit| unit.kernels)))?;
        Ok(agreed)
    }

    pub fn ptx_options(&self, arch: Arch, shares_memory: bool) -> ferry_backend_nvptx::Options {
        ferry_backend_nvptx::Options {
            arch,
            opt_level: self.opt_level,
            floats: self.floats(FloatRules::Contract),
            shares_memory,
        }
    }

    fn floats(&self, usual: FloatRules) -> FloatRules {
        match (self.contracts, self.fast_math) {
            (Some(false), _) => FloatRules::Exact,
            (_, true) => FloatRules::Fast,
            (Some(true), false) => FloatRules::Contract,
            (None, false) => usual,
        }
    }
}

#[derive(Clone, Default)]
pub struct Warnings {
    /// `-w`.
    pub are_silenced: bool,
    /// `-Wall`.
    pub are_all_wanted: bool,
    /// `-Werror`.
    pub are_errors: bool,
    /// By code: `-WCODE` and `-Wno-CODE`.
    pub shown: BTreeMap<String, bool>,
    /// By code: `-Werror=CODE` and `-Wno-error=CODE`.
    pub errors: BTreeMap<String, bool>,
}

impl Warnings {
    pub fn shows(&self, code: &str) -> bool {
        let by_default =
            self.are_all_wanted || !lint::CODES.contains(&code) || self.errors.get(code) == Some(&true);
        !self.are_silenced && *self.shown.get(code).unwrap_or(&by_default)
    }

    /// The diagnostic as the user wants it, if at all.
    pub fn judge(&self, diagnostic: &Diagnostic) -> Option<Diagnostic> {
        let mut diagnostic = diagnostic.clone();
        if diagnostic.severity == Severity::Warning {
            if !self.shows(diagnostic.code) {
                return None;
            }
            if *self.errors.get(diagnostic.code).unwrap_or(&self.are_errors) {
                diagnostic.severity = Severity::Error;
                diagnostic.message.push_str(" (an error because of -Werror)");
            }
        }
        Some(diagnostic)
    }
}

#[derive(Clone, Default)]
pub struct LinkOptions {
    /// The linker to run itself, where ferry stands in for it. Otherwise the system's compiler runs one.
    pub linker: Option<PathBuf>,
    /// For that program: files and options, in the order given.
    pub words: Vec<OsString>,
    /// The files among them.
    pub files: Vec<PathBuf>,
    /// The temporary ones among those, each with the source that it was made from.
    pub made_from: Vec<(PathBuf, PathBuf)>,
    /// Whether an option may bring in objects that `files` does not name.
    pub searches: bool,
    pub is_shared: bool,
    pub is_verbose: bool,
}

/// A file's name for a tool's command line. With `./` in front, it cannot be taken for an option or a response file.
pub fn as_operand(file: &Path) -> OsString {
    let is_ambiguous = matches!(file.as_os_str().as_bytes(), [b'-' | b'@', ..]);
    Path::new(if is_ambiguous { "." } else { "" }).join(file).into()
}

impl LinkOptions {
    pub fn add_file(&mut self, file: &Path) {
        self.words.push(as_operand(file));
        self.files.push(file.into());
    }

    /// `option` is one that may be joined to its value, such as `-l` or `-Wl,`.
    pub fn add_option(&mut self, option: &str, value: &OsStr) {
        // ferry's runtime and libgomp do the work of these.
        const OTHER_RUNTIMES: &str = "omp iomp5 omptarget* nvomp acchost accdevaux accdevice";
        if option == "-l" && is_listed(&value.to_string_lossy(), OTHER_RUNTIMES) {
            return;
        }
        const PARTS_OF_LIBC: [&str; 6] = ["c", "dl", "gomp", "m", "pthread", "rt"];
        self.searches |=
            option != "-L" && !(option == "-l" && PARTS_OF_LIBC.iter().any(|name| value == *name));
        self.words.push([option.as_ref(), value].join(OsStr::new("")));
    }
}
