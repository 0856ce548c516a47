//! Gives a file to the system's `cc`, if it has nothing for a device, and ferry cannot compile it as well.
//!
//! Libraries choose GCC's extensions when they see `__GNUC__`, and ferry lacks many of those. The object holds the
//! file's tokens all the same, so kernels can call the functions in it that ferry can read.

use std::process::Output;

use ferry_diagnostics::{Diagnostic, Severity};
use ferry_frontend::preprocess::{self, Listing};
use ferry_frontend::token::{Token, TokenKind};
use ferry_stored::Packed;

use super::invocation::{Invocation, Stage};
use super::run;
use super::system_cc::SystemCc;
use crate::compile::Compiler;
use crate::extensions::Extensions;
use crate::failure::{Failure, Result};
use crate::input::Source;
use crate::linker::system_compiler;
use crate::output::{self, FileMode};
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

/// How the names start of the macros that `#pragma GCC optimize` changes.
const OPTIMISER_MACROS: [&str; 3] = ["__OPTIMIZE", "__FAST_MATH__", "__FINITE_MATH_ONLY__"];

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
        || stage > Stage::Preprocess && compiler.settings.code.rules.sanitizes_undefined;
    if !is_wanted || is_too_large {
        return Ok(None);
    }
    let Some(cc) = SystemCc::new(invocation, source)? else { return Ok(None) };
    // If both reject the file, ferry's words are the clearer, unless they are only about what it lacks.
    let rejected = |said: &[u8]| {
        // A file that ferry accepts must not escape a warning that the user has made an error.
        let is_asked_for = !is_rejected && String::from_utf8_lossy(said).contains("-Werror");
        if !is_asked_for && !objections.iter().any(|it| it.severity == Severity::Unsupported) {
            return Ok(None);
        }
        render::from_cc(said);
        Err(Failure::Rejected)
    };
    let listed = cc.run(&["-E"])?;
    let directives = if compiler.settings.ignores_openmp { Vec::new() } else { directives(&listed.stdout) };
    let is_among =
        |names: &[&str], directive: &str| names.iter().any(|it| directive.starts_with(&format!("{it} ")));
    let is_known = |it: &String| is_among(&HOST_DIRECTIVES, it) || is_among(&DECLARE_TARGET, it);
    if !directives.iter().all(is_known) {
        return Ok(None);
    }
    if !listed.status.success() {
        return if is_rejected { Ok(None) } else { rejected(&listed.stderr) };
    }

    let tokens = tokens_for_kernels(&cc, compiler, source);
    let packed = Packed::new(&tokens, &compiler.sources, &compiler.settings.code.flags);
    let declares_target = directives.iter().any(|it| is_among(&DECLARE_TARGET, it));
    let rules = compiler.settings.code.rules;
    if declares_target && compiler.readable_part(tokens, rules, packed.id).is_none_or(|unit| unit.offloads())
    {
        return Ok(None);
    }

    let options = match (stage, invocation.listing) {
        (Stage::Dependencies, _) => {
            return cc.add_files_read(&mut compiler.sources).map(|()| Some(Vec::new()));
        }
        (Stage::Preprocess, Listing::Marked) => vec!["-E"],
        (Stage::Preprocess, Listing::Plain) => vec!["-E", "-P"],
        (Stage::Preprocess, Listing::Macros) => vec!["-E", "-dM"],
        (Stage::Check, _) => vec!["-fsyntax-only"],
        _ => vec!["-S", "-o", "-"],
    };
    let Output { status, stdout: mut made, stderr } = cc.run(&options)?;
    if !status.success() {
        return rejected(&stderr);
    }
    // `cc -E` does not define the macros of `#pragma GCC target`, so it can miss a construct.
    if stage >= Stage::Assembly && has_target_construct(&made) {
        return Ok(None);
    }
    let is_only_ferrys_error =
        |it: &&Diagnostic| !it.is_fatal() && cc.unknown_warnings.contains(&format!("-Werror={}", it.code));
    compiler.report(&Vec::from_iter(objections.iter().filter(is_only_ferrys_error).cloned()))?;
    cc.add_files_read(&mut compiler.sources)?;
    if invocation.settings.link.is_verbose {
        render::message("note", format!("`{}` is compiled by the system's `cc`", source.name.display()));
    }
    render::from_cc(&stderr);
    if stage >= Stage::Assembly {
        made = without_gccs_device_code(&made);
        made.extend(packed.assembly_for_other_compiler().bytes());
    }
    if stage >= Stage::Object {
        let (assembly, object) = (cc.path("made.s"), cc.path("made.o"));
        output::write_file(&assembly, &made, FileMode::Text)?;
        let hardening = invocation.settings.forbids_executable_stack.then_some("-Wa,--noexecstack");
        run(system_compiler().arg("-c").args(hardening).arg(assembly).arg("-o").arg(&object))?;
        made = std::fs::read(object).map_err(Failure::cannot("read what `cc` made"))?;
    }
    Ok(Some(made))
}

/// The file as ferry preprocesses it, which must be what `cc` compiles for the host.
fn tokens_for_kernels(cc: &SystemCc, compiler: &mut Compiler, source: &Source) -> Vec<Token> {
    let Compiler { settings, sources, .. } = compiler;
    let mut options = preprocess::Options { skips_missing_headers: true, ..settings.preprocessor_options() };
    let known_files = sources.files().count();
    let (mut tokens, mut diagnostics) = reading::tokens(source, &options, settings, sources);

    // With GCC's values the C library's headers are harder to read, so only the macros that the user names get them.
    let users = sources.files().skip(known_files).filter(|file| !file.is_system);
    let texts = Vec::from_iter(users.map(|file| String::from_utf8_lossy(&file.text)));
    let named = cc.differences.iter().filter(|(name, _)| texts.iter().any(|text| text.contains(*name)));
    let named = Vec::from_iter(named.map(|(_, option)| option.clone()));
    let follows_options =
        |text: &str| Extensions::are_named_in(text) || OPTIMISER_MACROS.iter().any(|it| text.contains(it));
    let follows_options = texts.iter().any(|text| follows_options(text));
    if !named.is_empty() {
        options.macros.extend(named);
        (tokens, diagnostics) = reading::tokens(source, &options, settings, sources);
    }

    // GCC alone changes macros at these pragmas.
    let changes_options = |words: &&[Token]| {
        words[0].kind == TokenKind::PragmaStart
            && *words[1].text == *b"GCC"
            && matches!(&*words[2].text, b"target" | b"optimize")
    };
    let pragma =
        tokens.windows(3).find(changes_options).filter(|_| follows_options).map(|words| words[0].span);
    // After one, or after an error, any token may be wrong. One that fits nowhere keeps them all from the device, and
    // shows the place.
    let doubt = diagnostics.iter().find(|it| it.is_fatal()).map(|error| error.span).or(pragma);
    tokens.extend(doubt.map(|span| Token {
        kind: TokenKind::Punctuator,
        text: b"#"[..].into(),
        span,
        after_space: true,
        starts_line: true,
    }));
    tokens
}

fn has_target_construct(assembly: &[u8]) -> bool {
    let text = String::from_utf8_lossy(assembly);
    text.lines().any(|line| !line.starts_with("\t.") && line.contains("GOMP_target_"))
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
