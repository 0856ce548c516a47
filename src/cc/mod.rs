//! ferry as a stand-in for `cc`.

pub mod as_linker;
mod dependencies;
mod hand_over;
mod invocation;
mod linkers_files;
mod questions;
mod response;
mod system_cc;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use clap::CommandFactory;
use ferry_backend_llvm::{HostOptions, host_assembly, host_object};
use ferry_frontend::preprocess::MacroOption;

use self::invocation::{Input, Invocation, Language, Stage};
use crate::arguments::Arguments;
use crate::compile::{Compiler, all};
use crate::executable::Executable;
use crate::failure::{Failure, Result};
use crate::linker::{CALLED_BY_FERRY, run_compiler, system_compiler};
use crate::memory::release_freed_pages;
use crate::output::{self, FileMode};
use crate::process::temporary_directory;
use crate::reading::Reading;
use crate::settings::{Settings, Warnings};
use crate::{input, render, reporting};

/// It is in the file with which Meson asks for a macro's value. Debian 12's Meson finds no OpenMP unless it knows the date in
/// `_OPENMP`, and knows none after that of 5.0.
const MESON_QUERY: &str = "\"MESON_GET_DEFINE_DELIMITER";
const NEWEST_DATE_FOR_MESON: u32 = 201811;

/// Whether a command line is meant for `cc`. A bare first word that names no file is taken as a subcommand, perhaps
/// a mistyped one.
pub fn is_meant(words: &[OsString]) -> bool {
    let Some(first) = words.first().map(|first| first.to_string_lossy()) else { return false };
    let is_own = ["help", "-h", "--help", "-V"].contains(&&*first)
        || Arguments::command().find_subcommand(&*first).is_some();
    !is_own && (first.contains(['-', '.', '/', '@']) || Path::new(&words[0]).is_file())
}

pub fn stand_in(words: Vec<OsString>) -> Result<()> {
    if std::env::var_os(CALLED_BY_FERRY).is_some() {
        let why = "`cc` leads back to ferry, which needs the system's own `cc` on the PATH to link";
        return Err(Failure::Environment(why.into()));
    }
    let invocation = Invocation::parse(response::expand(words)?)?;
    if let Some(question) = &invocation.question {
        return questions::answer(question);
    }
    if invocation.settings.link.is_verbose {
        render::to_stderr(&questions::introduction(&invocation.settings, invocation.stage));
        if invocation.inputs.is_empty() {
            return Ok(());
        }
    }
    invocation.check()?;
    match invocation.stage {
        Stage::Link => {
            let mut settings = invocation.settings.clone();
            // Many Makefiles give CFLAGS only to the compilations.
            if settings.reporting.is_none() {
                settings.reporting = reporting::asked_for_by(&objects(&settings))?;
            }
            link(&invocation, settings)
        }
        Stage::PartialLink => partial_link(&invocation),
        _ => all(invocation.inputs.iter().map(|input| translate(&invocation, input))).map(drop),
    }
}

/// Takes one file as far as the stage says, which is short of a link.
fn translate(invocation: &Invocation, Input { path, language }: &Input) -> Result<()> {
    let stage = invocation.stage;
    let destination = invocation.destination(path);
    match (language, stage) {
        (Language::C, _)
        | (Language::Header | Language::Assembly { .. }, Stage::Dependencies | Stage::Preprocess) => {}
        (Language::Assembly { .. }, Stage::Object) => {
            return assemble(
                invocation,
                path,
                *language,
                destination.as_deref().unwrap_or("/dev/stdout".as_ref()),
            );
        }
        _ => {
            render::message("warning", format!("`{}` is unused at this stage", path.display()));
            return Ok(());
        }
    }

    let mut compiler = Compiler::with(invocation.settings.clone(), Vec::new());
    let source = input::read(path)?;
    let content = if stage <= Stage::Preprocess {
        if String::from_utf8_lossy(&source.text).contains(MESON_QUERY) {
            compiler.settings.openmp_date.get_or_insert(NEWEST_DATE_FOR_MESON);
        }
        let (text, diagnostics) = compiler.list(&source, invocation.listing);
        let handed_over = match language {
            Language::Assembly { .. } => None,
            _ => hand_over::attempt(invocation, &mut compiler, &source, &diagnostics, false, stage)?,
        };
        handed_over.map_or_else(|| compiler.report(&diagnostics).map(|()| text), Ok)?
    } else {
        let reading = compiler.read(&source);
        let handed_over = hand_over::attempt(
            invocation,
            &mut compiler,
            &source,
            &reading.diagnostics,
            reading.is_tuned_for_gcc(),
            stage,
        )?;
        handed_over.map_or_else(|| generate(&compiler, reading, stage), Ok)?
    };
    let rules = &invocation.dependencies;
    let default_object = in_current_directory(path, "o");
    let (destination, content) = if stage == Stage::Dependencies {
        let file = rules.file.clone().filter(|file| file != "-");
        (file.or(destination), rules.rule(&default_object, &compiler.sources))
    } else {
        (destination, content)
    };
    destination.iter().try_for_each(|path| output::check_is_no_source(path, &compiler.sources))?;
    if stage != Stage::Dependencies {
        let named = destination.as_ref().unwrap_or(&default_object);
        let target = if stage > Stage::Preprocess { named } else { &default_object };
        rules.write_beside(named, target, &compiler.sources)?;
    }
    destination
        .map_or_else(|| output::print(&content), |path| output::write_file(&path, &content, FileMode::Text))
}

fn generate(compiler: &Compiler, reading: Reading, stage: Stage) -> Result<Vec<u8>> {
    let (host, assembly) = compiler.compile_separately(reading)?;
    release_freed_pages();
    let options = HostOptions { assembly, ..compiler.settings.host_options() };
    compiler.generated(match stage {
        Stage::Check => Ok(Vec::new()),
        Stage::Assembly => host_assembly(host, &compiler.sources, &options).map(String::into_bytes),
        _ => host_object(host, &compiler.sources, &options),
    })
}

fn objects(settings: &Settings) -> Vec<&PathBuf> {
    settings.link.files.iter().filter(|file| ferry_stored::is_object(file)).collect()
}

fn link(invocation: &Invocation, settings: Settings) -> Result<()> {
    let destination = invocation.output.as_deref().unwrap_or("a.out".as_ref());
    let mut compiler = Compiler::with(settings.clone(), Vec::new());
    let (mut modules, mut directories) = (Vec::new(), Vec::new());
    let compile = |Input { path, language }: &Input| {
        let mut made = None;
        if *language == Language::C {
            let source = input::read(path)?;
            let reading = compiler.read(&source);
            made = hand_over::attempt(
                invocation,
                &mut compiler,
                &source,
                &reading.diagnostics,
                reading.is_tuned_for_gcc(),
                Stage::Object,
            )?;
            if made.is_none() && settings.reporting.is_some() {
                made = Some(generate(&compiler, reading, Stage::Object)?);
            } else if made.is_none() {
                compiler.source_files.push(path.clone());
                return compiler.lower_reading(reading).map(|module| modules.push(module));
            }
        }
        let directory = temporary_directory()?;
        let object = directory.path().join(in_current_directory(path, "o"));
        match made {
            Some(content) => output::write_file(&object, &content, FileMode::Text)?,
            None => assemble(invocation, path, *language, &object)?,
        }
        compiler.settings.link.words.insert(directories.len(), object.clone().into());
        compiler.settings.link.made_from.push((object.clone(), path.clone()));
        compiler.settings.link.files.push(object);
        directories.push(directory);
        Ok(())
    };
    let sources =
        invocation.inputs.iter().filter(|it| !matches!(it.language, Language::Header | Language::Linker));
    all(sources.map(compile))?;
    let units = compiler.split(modules)?;
    output::check_is_no_source(destination, &compiler.sources)?;
    if invocation.inputs.iter().any(|input| input.language == Language::C) {
        invocation.dependencies.write_beside(destination, destination, &compiler.sources)?;
    }
    if let Some(mode) = settings.reporting {
        return save(&reporting::link(compiler.settings.clone(), mode)?, &compiler, destination);
    }
    let executable = Executable::link(&mut compiler, units)?;
    // Only the link shows which members of archives count.
    match reporting::asked_for_by(&[executable.path()])? {
        None => save(&executable, &compiler, destination),
        reporting => {
            let warnings = Warnings { are_silenced: true, ..Warnings::default() };
            link(invocation, Settings { reporting, warnings, ..settings })
        }
    }
}

fn save(executable: &Executable, compiler: &Compiler, destination: &Path) -> Result<()> {
    executable.save(destination)?;
    let words = &compiler.settings.link.words;
    let names = [vec![(executable.path(), destination.into())], executable.temporary_files(compiler)];
    linkers_files::correct_map(words, &names.concat())?;
    linkers_files::correct_rule(words, &executable.path(), destination)
}

/// The stored units pass through, so the device program is left to the final link.
fn partial_link(invocation: &Invocation) -> Result<()> {
    if let Some(source) = invocation.inputs.iter().find(|input| input.language != Language::Linker) {
        let source = source.path.display();
        return Err(Failure::Usage(format!("`-r` takes only objects; compile `{source}` with -c first")));
    }
    let destination = invocation.output.as_deref().unwrap_or("a.out".as_ref());
    make(system_compiler().arg("-r").args(&invocation.settings.link.words), destination)
}

fn assemble(invocation: &Invocation, source: &Path, language: Language, object: &Path) -> Result<()> {
    let directory = temporary_directory()?;
    let mut source = Path::new(".").join(source);
    if language == (Language::Assembly { is_preprocessed: false }) {
        let mut compiler = Compiler::with(invocation.settings.clone(), Vec::new());
        compiler.settings.search.macros.push(MacroOption::Define("__ASSEMBLER__".into()));
        let (text, diagnostics) = compiler.list(&input::read(&source)?, Default::default());
        compiler.report(&diagnostics)?;
        output::check_is_no_source(object, &compiler.sources)?;
        source = directory.path().join("preprocessed.s");
        output::write_file(&source, &text, FileMode::Text)?;
        if invocation.stage == Stage::Object {
            invocation.dependencies.write_beside(object, object, &compiler.sources)?;
        }
    }
    let hardening = invocation.settings.forbids_executable_stack.then_some("-Wa,--noexecstack");
    make(system_compiler().args(["-c", "-x", "assembler"]).args(hardening).arg(source), object)
}

/// Has the system's compiler write elsewhere first, because it removes its output when it fails.
fn make(cc: &mut Command, destination: &Path) -> Result<()> {
    let directory = temporary_directory()?;
    let made = directory.path().join("made.o");
    run(cc.arg("-o").arg(&made))?;
    let content = std::fs::read(made).map_err(Failure::cannot("read what `cc` made"))?;
    output::write_file(destination, &content, FileMode::Text)
}

/// Runs the system's compiler, and passes on its own messages.
fn run(cc: &mut Command) -> Result<()> {
    let Output { status, stdout, stderr } = run_compiler(cc)?;
    output::print(&stdout)?;
    render::from_cc(&stderr);
    if status.success() { Ok(()) } else { Err(Failure::Rejected) }
}

/// Where `cc` puts what it makes from `source`, unless it is told.
fn in_current_directory(source: &Path, extension: &str) -> PathBuf {
    Path::new(source.file_name().unwrap_or_default()).with_extension(extension)
}
