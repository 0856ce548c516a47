//! `ferry check`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;

use super::run::{check_inherited_outputs, exit_status, program};
use crate::arguments::Compilation;
use crate::checking::{self, CheckedBuild};
use crate::compile::Compiler;
use crate::executable::Executable;
use crate::failure::{Failure, Result};
use crate::output::{self, FileMode};
use crate::render::Speaker;
use crate::whole_program::WholeProgram;
use crate::{fixing, process};

#[derive(Args)]
pub struct Check {
    /// Write the findings to FILE too, as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write them to FILE too, as SARIF, for code review tools
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Stop at the first operation in a kernel that makes a NaN or an infinity from finite values
    #[arg(long)]
    nan: bool,
    /// Make the edits that surely mend an error, and show them as a diff
    #[arg(long)]
    fix: bool,
    #[command(flatten)]
    compilation: Compilation,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARGS", help_heading = None)]
    arguments: Vec<OsString>,
}

impl Check {
    fn outputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.json.iter().chain(&self.sarif)
    }
}

pub fn check(check @ Check { nan, compilation, .. }: &Check) -> Result<u8> {
    let mut compiler = Compiler::new(compilation)?;
    compiler.settings.finds_nans = *nan;
    check.outputs().try_for_each(|path| output::check_destination(path, &compilation.files))?;
    let status = build_and_run(&mut compiler, check);
    if let Err(Failure::Rejected) = status {
        check.outputs().try_for_each(|path| output::discard(path, &compiler.sources))?;
    }
    status
}

fn build_and_run(compiler: &mut Compiler, check: &Check) -> Result<u8> {
    let Check { json, sarif, fix, compilation, arguments, .. } = check;
    let whole = WholeProgram::parse(compiler)?;
    let (checker, units) = CheckedBuild::instrument(compiler, &whole)?;
    let executable = Executable::link(compiler, units)?;
    check.outputs().try_for_each(|path| output::check_is_no_source(path, &compiler.sources))?;
    check_inherited_outputs(&compiler.sources)?;
    let mut command = program(&executable, compilation, arguments);
    checker.prepare(&mut command);
    let ending = process::run_program(&mut command, || drop(executable))?;

    let (outcome, status) = (checker.outcome(ending, compiler)?, exit_status(ending));
    let sources = &compiler.sources;
    checking::show(&outcome, status, sources, Speaker::default());
    if let Some(path) = json {
        output::write_file(path, outcome.json(status, sources).as_bytes(), FileMode::Text)?;
    }
    if let Some(path) = sarif {
        output::write_file(path, outcome.sarif(sources).as_bytes(), FileMode::Text)?;
    }
    if *fix {
        fixing::apply(&outcome, sources)?;
    }
    Ok(match (outcome.errors(), ending.code()) {
        (1.., _) => 1,
        // A program that a signal ended has been checked only up to there.
        (0, None) => status,
        (0, Some(_)) => 0,
    })
}
