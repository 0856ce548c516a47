//! Runs the system's `cc` on a C file so that it takes the branches of `#if` that ferry takes.
//!
//! Otherwise a header could give a type two layouts in one program, and a function could have one body on the host and
//! another on the device.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use ferry_abi::stream::is_stream;
use ferry_diagnostics::Sources;
use ferry_frontend::preprocess::{
    self, ATTRIBUTES, BUILTINS, BUNDLED_DIRECTORY, Listing, MacroOption, OMP_H, STANDARD_ATTRIBUTES,
};
use ferry_frontend::rules::is_listed;
use tempfile::TempDir;

use super::dependencies::prerequisites;
use super::invocation::Invocation;
use crate::failure::{Failure, Result};
use crate::input::Source;
use crate::linker::{run_compiler, system_compiler};
use crate::output::{self, FileMode};
use crate::process::temporary_directory;
use crate::settings::as_operand;

/// The options that GCC gets. [`SystemCc::new`] takes out the warnings that it lacks.
const FOR_GCC: &str = "-f* -m* -g* -O* -std=* --std=* -ansi -pthread -pedantic* --param=* -w -W*";
/// The exceptions: other compilers' spellings, and what ferry decides itself.
const NOT_FOR_GCC: &str = "-fast -fopenmp* -fno-openmp* -fnoopenmp* -fiopenmp -foffload* -fgpu-* -fno-gpu-* -fcuda-* \
    -fno-cuda-* -fcolor-diagnostics -fno-color-diagnostics -ferror-limit=* -flto* -ffat-lto-objects -fwhole-program -fstrict-flex-arrays=* -mrecip -fuse-l* -fopt-info* \
    -fslp-vectorize -fno-slp-vectorize -fvectorize -fno-vectorize -fvisibility-inlines-hidden -fpic -fPIE -fpie -fno-PI* -fno-pi* \
    -mp -mp=* -gpu=* -gopt -gsplit-dwarf -mcpu=* -gline-tables-only -Wl,* -Wp,* -Wsystem-headers";

/// What GCC is to get for an option that ferry has accepted.
pub fn option_for_gcc(word: &str) -> Option<String> {
    match word {
        "-fast" => Some("-O3".into()),
        "-Mnofma" => Some("-ffp-contract=off".into()),
        // GCC refuses `-Wno-error=` of a warning that it lacks, but not `-Wno-`.
        _ if word.starts_with("-Wno-error=") => Some(word.replacen("error=", "", 1)),
        _ => (is_listed(word, FOR_GCC) && !is_listed(word, NOT_FOR_GCC)).then(|| word.into()),
    }
}

/// The macro that keeps GCC's value: the hardening that its distribution asks for.
const LEFT_TO_GCC: &str = "_FORTIFY_SOURCE";
/// So do these if `cc` is older than ferry says, since headers would then use what it lacks.
const VERSION_MACROS: &str = "__GNUC__ __GNUC_MINOR__ __GNUC_PATCHLEVEL__";

/// These turn the processor's extensions off and on again, at which GCC defines their macros anew.
const REDEFINING_HEADERS: [&str; 3] = ["immintrin.h", "x86intrin.h", "x86gprintrin.h"];

/// The operand's macro, if it has one, moves the answer into second place.
const OPERATORS: &str = "#pragma GCC system_header
#undef __has_attribute
#undef __has_builtin
#undef __has_c_attribute
#undef __has_cpp_attribute
#define __ferry_second(first, second, ...) second
#define __ferry_answer(probe) __ferry_second(probe, 0, ~)
#define __has_attribute(name) __ferry_answer(__ferry_has_##name)
#define __has_builtin(name) __ferry_answer(__ferry_has_##name)
#define __has_c_attribute(name) __ferry_answer(__ferry_has_c_##name)
";

pub struct SystemCc<'a> {
    invocation: &'a Invocation,
    source: &'a Source,
    /// Holds the headers that ferry supplies, and `cc`'s temporary files.
    directory: TempDir,
    options: Vec<String>,
    /// The options for warnings that GCC lacks.
    pub unknown_warnings: Vec<String>,
    /// By name, what gives ferry GCC's value of each macro that still differs.
    pub differences: BTreeMap<String, MacroOption>,
}

impl<'a> SystemCc<'a> {
    /// Nothing if `cc` refuses the options.
    pub fn new(invocation: &'a Invocation, source: &'a Source) -> Result<Option<Self>> {
        let mut cc = Self {
            invocation,
            source,
            directory: temporary_directory()?,
            options: invocation.for_gcc.clone(),
            unknown_warnings: Vec::new(),
            differences: BTreeMap::new(),
        };
        let listed = loop {
            let listed = run_compiler(cc.command().env("LC_ALL", "C").args(["-E", "-dM", "/dev/null"]))?;
            if listed.status.success() {
                break listed.stdout;
            }
            let said = String::from_utf8_lossy(&listed.stderr);
            let is_blamed = |it: &mut String| it.starts_with("-W") && names(&said, it);
            let known_before = cc.options.len();
            cc.unknown_warnings.extend(cc.options.extract_if(.., is_blamed));
            if cc.options.len() == known_before {
                return Ok(None);
            }
        };
        cc.write_headers(&listed)?;
        Ok(Some(cc))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn write_headers(&mut self, gccs_macros: &[u8]) -> Result<()> {
        let options = preprocess::Options {
            forced_includes: Vec::new(),
            ..self.invocation.settings.preprocessor_options()
        };
        let (own_macros, _) =
            preprocess::list("".as_ref(), [].into(), &options, Listing::Macros, &mut Sources::default());
        let (own, gccs) = (definitions(&own_macros), definitions(gccs_macros));

        let (mut prelude, mut pushes, mut pops) = (OPERATORS.to_owned(), String::new(), String::new());
        let attributes = ATTRIBUTES.split_whitespace().flat_map(|it| [it.into(), format!("__{it}__")]);
        let builtins = BUILTINS.split_whitespace().map(|it| format!("__builtin_{it}"));
        prelude.extend(attributes.chain(builtins).map(|name| format!("#define __ferry_has_{name} ~, 1\n")));
        for (name, date) in STANDARD_ATTRIBUTES {
            prelude += &format!(
                "#define __ferry_has_c_{name} ~, {date}\n#define __ferry_has_c___{name}__ ~, {date}\n"
            );
        }
        let release = |macros: &BTreeMap<String, String>| macros.get("__GNUC__")?.trim().parse::<u32>().ok();
        let is_older = release(&gccs) < release(&own);
        let all = BTreeSet::from_iter(own.keys().chain(gccs.keys()));
        for name in all.into_iter().filter(|name| own.get(*name) != gccs.get(*name)) {
            if name == LEFT_TO_GCC || is_older && is_listed(name, VERSION_MACROS) {
                let option = match gccs.get(name) {
                    Some(body) => MacroOption::Define(format!("{name}={body}")),
                    None => MacroOption::Undefine(name.clone()),
                };
                self.differences.insert(name.clone(), option);
                continue;
            }
            prelude += &format!("#undef {name}\n");
            prelude.extend(own.get(name).map(|rest| format!("#define {name}{rest}\n")));
            pushes += &format!("#pragma push_macro(\"{name}\")\n");
            pops += &format!("#pragma pop_macro(\"{name}\")\n");
        }

        let write =
            |name: &str, text: &str| output::write_file(&self.path(name), text.as_bytes(), FileMode::Text);
        write("ferry-prelude.h", &prelude)?;
        write("omp.h", &format!("#define __FERRY_OMP_H_FOR_GCC\n{OMP_H}"))?;
        REDEFINING_HEADERS.into_iter().try_for_each(|name| {
            let (include, inside) = (format!("#include_next <{name}>\n"), "__FERRY_IN_INTRINSICS");
            let outermost = format!("#define {inside}\n{pushes}{include}{pops}#undef {inside}\n");
            write(name, &format!("#ifdef {inside}\n{include}#else\n{outermost}#endif\n"))
        })
    }

    /// Compiles the file. What `cc` prints names ferry's headers as ferry does.
    pub fn run(&self, options: &[&str]) -> Result<Output> {
        let (mut cc, search) = (self.command(), &self.invocation.settings.search);
        let own_headers = (!search.omits_standard_directories).then(|| self.directory.path().to_owned());
        for (option, paths) in [
            ("-iquote", &search.quote_directories[..]),
            ("-I", &search.include_directories[..]),
            ("-isystem", &search.system_directories[..]),
            ("-isystem", own_headers.as_slice()),
            ("-idirafter", &search.last_directories[..]),
            ("-include", &[self.path("ferry-prelude.h")][..]),
            ("-include", &search.forced_includes[..]),
        ] {
            cc.args(paths.iter().flat_map(|path| [option.into(), as_operand(path)]));
        }
        let directory = self.directory.path().to_string_lossy();
        cc.arg(format!("-fdebug-prefix-map={directory}={BUNDLED_DIRECTORY}"));
        cc.arg(if self.invocation.dependencies.omits_system_headers { "-MMD" } else { "-MD" });
        cc.args(["-MT", "made", "-MF"]).arg(self.path("made.d"));
        if self.source.name.is_file() && !is_stream(&self.source.name) {
            cc.arg(as_operand(&self.source.name));
        } else {
            let copy = self.path("input");
            output::write_file(&copy, &self.source.text, FileMode::Text)?;
            cc.arg("-").stdin(File::open(copy).map_err(Failure::cannot("read a temporary file"))?);
        }
        let Output { status, stdout, stderr } = run_compiler(cc.args(options))?;
        let renamed = |text: &[u8]| replaced(text, directory.as_bytes(), BUNDLED_DIRECTORY.as_bytes());
        Ok(Output {
            status,
            stdout: if options.contains(&"-E") { renamed(&stdout) } else { stdout },
            stderr: renamed(&stderr),
        })
    }

    /// Adds the files that the last run read, so that rules for make name them, and no output replaces them.
    pub fn add_files_read(&self, sources: &mut Sources) -> Result<()> {
        let rule = std::fs::read(self.path("made.d")).map_err(Failure::cannot("read what `cc` made"))?;
        let is_own = |path: &Path| path.starts_with(self.directory.path()) || path == "-";
        for path in prerequisites(&rule).into_iter().filter(|path| !is_own(path)) {
            sources.add_file(path, [].into(), false);
        }
        Ok(())
    }

    fn command(&self) -> Command {
        let (settings, mut cc) = (&self.invocation.settings, system_compiler());
        cc.env("TMPDIR", self.directory.path()).args(["-std=gnu17", "-fPIC", "-fno-semantic-interposition"]);
        cc.args((!settings.ignores_openmp).then_some("-fopenmp")).args(&self.options);
        cc.args(settings.search.macros.iter().map(|option| match option {
            MacroOption::Define(definition) => format!("-D{definition}"),
            MacroOption::Undefine(name) => format!("-U{name}"),
        }));
        cc.args(settings.search.omits_standard_directories.then_some("-nostdinc")).args(["-x", "c"]);
        cc
    }
}

/// Whether GCC's messages quote `option`, perhaps in colour.
fn names(said: &str, option: &str) -> bool {
    said.split(['\'', '\x1b']).any(|part| part.trim_start_matches("[K") == option)
}

/// From the output of `-dM`: each macro's name, and the rest of its line.
fn definitions(listing: &[u8]) -> BTreeMap<String, String> {
    let listing = String::from_utf8_lossy(listing);
    let lines = listing.lines().filter_map(|line| line.trim_end().strip_prefix("#define "));
    let parts = lines.map(|line| line.split_at(line.find([' ', '(']).unwrap_or(line.len())));
    parts.map(|(name, rest)| (name.into(), rest.into())).collect()
}

pub fn replaced(mut text: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut result = Vec::with_capacity(text.len());
    while let Some(at) = text.windows(old.len()).position(|it| it[0] == old[0] && it == old) {
        result.extend([&text[..at], new].concat());
        text = &text[at + old.len()..];
    }
    result.extend(text);
    result
}
