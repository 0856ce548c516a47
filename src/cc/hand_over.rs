//! Gives a file to the system's `cc`, if it has nothing for a device, and ferry cannot compile it as well.
//!
//! Libraries choose GCC's extensions when they see `__GNUC__`, and ferry lacks many of those. The object holds the
//! file's tokens all the same, so kernels can call the functions in it that ferry can read.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Output};

use ferry_abi::stream::is_stream;
use ferry_diagnostics::{Diagnostic, Severity};
use ferry_frontend::preprocess::{self, Listing, MacroOption};
use ferry_frontend::rules::is_listed;
use ferry_stored::Packed;

use super::invocation::{Invocation, Stage};
use super::run;
use crate::compile::Compiler;
use crate::failure::{Failure, Result};
use crate::input::Source;
use crate::linker::{run_compiler, system_compiler};
use crate::output::{self, FileMode};
use crate::process::temporary_directory;
use crate::settings::as_operand;
use crate::{reading, render};

/// The directives that GCC 12 turns into calls of libgomp, as ferry does. It would pass over some of the others.
#[rustfmt::skip]
const HOST_DIRECTIVES: [&str; 28] = [
    "atomic", "barrier", "cancel", "cancellation", "critical", "declare reduction", "declare simd", "depobj",
    "distribute", "flush", "for", "loop", "masked", "master", "ordered", "parallel", "scan", "section", "sections",
    "simd", "single", "task", "taskgroup", "taskloop", "taskwait", "taskyield", "teams", "threadprivate",
];
/// These only need ferry if they define a variable for the device.
const DECLARE_TARGET: [&str; 2] = ["declare target", "end declare target"];

/// The options that GCC gets. Of those for warnings, ferry accepts any, but GCC only its own.
const FOR_GCC: &str = "-f* -m* -g* -O* -std=* --std=* -ansi -pthread -pedantic* --param=* -w -Wall -Wextra -Werror -Wno-* \
    -Werror=implicit-function-declaration -Wa,*";
/// The exceptions: other compilers' spellings, and what ferry decides itself.
const NOT_FOR_GCC: &str = "-fast -fopenmp* -fno-openmp* -fnoopenmp* -fiopenmp -foffload* -fgpu-* -fno-gpu-* -fcuda-* \
    -fno-cuda-* -fcolor-diagnostics -fno-color-diagnostics -ferror-limit=* -flto* -ffat-lto-objects -fuse-l* -fopt-info* \
    -fslp-vectorize -fno-slp-vectorize -fvectorize -fno-vectorize -fvisibility-inlines-hidden -fpic -fPIE -fpie -fno-PI* -fno-pi* \
    -mp -mp=* -gpu=* -gopt -gline-tables-only";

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

/// What `cc` makes of `source` at `stage`, or nothing if the file stays with ferry. `objections` are ferry's own
/// diagnostics.
pub fn attempt(
    invocation: &Invocation,
    compiler: &mut Compiler,
    source: &Source,
    objections: &[Diagnostic],
    is_tuned_for_gcc: bool,
    stage: Stage,
) -> Result<Option<Vec<u8>>> {
    let is_rejected = objections.iter().any(Diagnostic::is_fatal);
    // What is beyond ferry's limits may have no end.
    let is_too_large = objections.iter().any(|it| ["limit-exceeded", "too-deep"].contains(&it.code));
    let is_wanted = is_rejected
        || is_tuned_for_gcc
        || stage > Stage::Preprocess && compiler.settings.sanitizers.undefined;
    if !is_wanted || is_too_large {
        return Ok(None);
    }
    let directory = temporary_directory()?;
    let cc = |options: &[&str]| -> Result<Output> {
        run_compiler(command(invocation, source, directory.path())?.args(options))
    };
    // If both reject the file, ferry's words are the clearer, unless they are only about what it lacks.
    let rejected = |said: &[u8]| {
        if !objections.iter().any(|it| it.severity == Severity::Unsupported) {
            return Ok(None);
        }
        render::from_cc(said);
        Err(Failure::Rejected)
    };
    let listed = cc(&["-E"])?;
    let directives = if compiler.settings.ignores_openmp { Vec::new() } else { directives(&listed.stdout) };
    let is_among =
        |names: &[&str], directive: &str| names.iter().any(|it| directive.starts_with(&format!("{it} ")));
    let is_known = |it: &String| is_among(&HOST_DIRECTIVES, it) || is_among(&DECLARE_TARGET, it);
    if !directives.iter().all(is_known) {
        return Ok(None);
    }
    if !listed.status.success() {
        return Ok(None);
    }

    let options =
        preprocess::Options { skips_missing_headers: true, ..compiler.settings.preprocessor_options() };
    let (tokens, _) = reading::tokens(source, &options, &compiler.settings, &mut compiler.sources);
    let packed = Packed::new(&tokens, &compiler.sources, &compiler.settings.code.flags);
    let declares_target = directives.iter().any(|it| is_among(&DECLARE_TARGET, it));
    let rules = compiler.settings.code.rules;
    if declares_target && compiler.readable_part(tokens, rules, packed.id).is_none_or(|unit| unit.offloads())
    {
        return Ok(None);
    }

    let options = match (stage, invocation.listing) {
        (Stage::Dependencies, _) => return Ok(Some(Vec::new())),
        (Stage::Preprocess, Listing::Marked) => vec!["-E"],
        (Stage::Preprocess, Listing::Plain) => vec!["-E", "-P"],
        (Stage::Preprocess, Listing::Macros) => vec!["-E", "-dM"],
        (Stage::Check, _) => vec!["-fsyntax-only"],
        _ => vec!["-S", "-o", "-"],
    };
    let Output { status, stdout: mut made, stderr } = cc(&options)?;
    if !status.success() {
        return rejected(&stderr);
    }
    if invocation.settings.link.is_verbose {
        render::message("note", format!("`{}` is compiled by the system's `cc`", source.name.display()));
    }
    render::from_cc(&stderr);
    if stage >= Stage::Assembly {
        made = without_gccs_device_code(&made);
        made.extend(packed.assembly_for_other_compiler().bytes());
    }
    if stage >= Stage::Object {
        let (assembly, object) = (directory.path().join("made.s"), directory.path().join("made.o"));
        output::write_file(&assembly, &made, FileMode::Text)?;
        let hardening = invocation.settings.forbids_executable_stack.then_some("-Wa,--noexecstack");
        run(system_compiler().arg("-c").args(hardening).arg(assembly).arg("-o").arg(&object))?;
        made = std::fs::read(object).map_err(Failure::cannot("read what `cc` made"))?;
    }
    Ok(Some(made))
}

/// Renames the sections in which GCC leaves `declare target` functions, so that no link starts its offload compiler.
fn without_gccs_device_code(assembly: &[u8]) -> Vec<u8> {
    let lines = assembly.split_inclusive(|&byte| byte == b'\n');
    let renamed = lines.flat_map(|line| match line.strip_prefix(b"\t.section\t.gnu.offload_lto_") {
        Some(rest) => [&b"\t.section\t.ferry.unused"[..], rest],
        None => [line, b""],
    });
    Vec::from_iter(renamed).concat()
}

/// The words of each OpenMP directive in the preprocessor's output, with a space after each.
fn directives(listing: &[u8]) -> Vec<String> {
    let lines = listing.split(|&byte| byte == b'\n');
    let texts = lines.filter_map(|line| line.trim_ascii_start().strip_prefix(b"#pragma omp "));
    let words = |text: &[u8]| {
        let text = String::from_utf8_lossy(text);
        let words = text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|it| !it.is_empty());
        words.flat_map(|word| [word, " "]).collect()
    };
    texts.map(words).collect()
}

fn command(invocation: &Invocation, source: &Source, directory: &Path) -> Result<Command> {
    let (settings, mut cc) = (&invocation.settings, system_compiler());
    cc.env("TMPDIR", directory).args(["-fPIC", "-fno-semantic-interposition", "-D__FERRY__=1"]);
    cc.args((!settings.ignores_openmp).then_some("-fopenmp")).args(&invocation.for_gcc);
    // A header may lay its types out by these macros, so all files must see the same ones.
    cc.args(
        settings
            .extensions
            .macros()
            .filter(|(_, is_defined)| !is_defined)
            .map(|(name, _)| format!("-U{name}")),
    );

    let search = &settings.search;
    cc.args(search.macros.iter().map(|option| match option {
        MacroOption::Define(definition) => format!("-D{definition}"),
        MacroOption::Undefine(name) => format!("-U{name}"),
    }));
    for (option, paths) in [
        ("-iquote", &search.quote_directories),
        ("-I", &search.include_directories),
        ("-isystem", &search.system_directories),
        ("-idirafter", &search.last_directories),
        ("-include", &search.forced_includes),
    ] {
        cc.args(paths.iter().flat_map(|path| [option.into(), as_operand(path)]));
    }
    cc.args(search.omits_standard_directories.then_some("-nostdinc")).args(["-x", "c"]);
    if source.name.is_file() && !is_stream(&source.name) {
        cc.arg(as_operand(&source.name));
    } else {
        let copy = directory.join("input.c");
        output::write_file(&copy, &source.text, FileMode::Text)?;
        cc.arg("-").stdin(File::open(copy).map_err(Failure::cannot("read a temporary file"))?);
    }
    Ok(cc)
}
