//! Builds a program with the checker's probes, and collects what the checker saw in its run.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ferry_abi::check::{self, FINDINGS_VARIABLE};
use ferry_backend_llvm::OptLevel;
use ferry_diagnostics::{Diagnostic, Sources};
use ferry_findings::{CheckedProgram, Finding, Log, Outcome, Unwatched, is_silenced};
use ferry_middle::check::{SiteTable, instrument};
use ferry_middle::device::KernelDecisions;
use ferry_middle::{DeviceConstructs, Unit};
use tempfile::TempDir;

use crate::compile::Compiler;
use crate::failure::{Failure, Result};
use crate::kernel_options::ModeOption;
use crate::output;
use crate::process::temporary_directory;
use crate::render::{self, Speaker};
use crate::settings::Settings;
use crate::whole_program::WholeProgram;

/// What is needed to understand the run of a checked program.
pub struct CheckedBuild<'a> {
    program: &'a WholeProgram,
    pub places: SiteTable,
    pub constructs: DeviceConstructs,
    directory: TempDir,
    /// Those of a build without probes, at `-O2` or more.
    optimising: Settings,
}

impl<'a> CheckedBuild<'a> {
    /// Gives the units with their probes, and sets `compiler` up to compile their kernels.
    pub fn instrument(compiler: &mut Compiler, program: &'a WholeProgram) -> Result<(Self, Vec<Unit>)> {
        let mut optimising = compiler.settings.clone();
        optimising.code.opt_level = optimising.code.opt_level.max(OptLevel::O2);
        optimising.warnings.are_silenced = true;
        compiler.settings.is_checked = true;
        compiler.settings.code.kernels.mode = Some(ModeOption::Generic);
        let mut modules = compiler.lower_for_checking(&program.trees)?;
        let Compiler { settings, sources, .. } = &*compiler;
        let is_meant = |span| is_silenced(&Diagnostic::error("non-finite", span, ""), sources);
        let places = instrument(&mut modules, &program.watched_elsewhere, &|span| {
            settings.finds_nans && !is_meant(span)
        });
        if places.count() > check::Site::LIMIT {
            let limit = check::Site::LIMIT;
            return Err(Failure::Environment(format!(
                "the checker takes at most {limit} accesses in the source"
            )));
        }
        let units = compiler.split(modules)?;
        let constructs = DeviceConstructs::of(&units);
        Ok((Self { program, places, constructs, directory: temporary_directory()?, optimising }, units))
    }

    /// Turns the checker on in the program that `command` starts.
    pub fn prepare(&self, command: &mut Command) {
        command.env(FINDINGS_VARIABLE, self.log()).env("FERRY_DEVICE", "sim");
    }

    /// After the run.
    pub fn outcome(&self, ending: ExitStatus, compiler: &mut Compiler) -> Result<Outcome> {
        let log = take_log(&self.log())?;
        let optimised = self.optimised(&log, compiler);
        let Self { program: WholeProgram { trees, unwatched, .. }, places, constructs, .. } = self;
        let program = CheckedProgram { units: trees, places, constructs, sources: &compiler.sources };
        interpret(log, program, &optimised, unwatched.clone(), ending)
    }

    /// What an optimised build decides about the kernels, if that bears on the log. One that fails decides nothing,
    /// and the findings still stand.
    pub fn optimised(&self, log: &Log, compiler: &mut Compiler) -> Vec<KernelDecisions> {
        if !log.needs_optimised_build() {
            return Vec::new();
        }
        let settings = std::mem::replace(&mut compiler.settings, self.optimising.clone());
        let device = self.program.split(compiler).and_then(|units| self.program.device(units, compiler));
        compiler.settings = settings;
        device.ok().flatten().map(|it| it.program.decisions).unwrap_or_default()
    }

    fn log(&self) -> PathBuf {
        self.directory.path().join("findings")
    }
}

fn as_failure(bug: ferry_findings::Bug) -> Failure {
    Failure::Bug(bug.to_string())
}

pub fn take_log(path: &Path) -> Result<Log> {
    Log::parse(&output::take_log(path, "the checker's findings")?).map_err(as_failure)
}

pub fn interpret(
    log: Log,
    program: CheckedProgram,
    optimised: &[KernelDecisions],
    unwatched: Vec<Unwatched>,
    ending: ExitStatus,
) -> Result<Outcome> {
    let mut outcome = log.interpret(program, optimised, unwatched).map_err(as_failure)?;
    outcome.unwatched.extend(ending.signal().map(Unwatched::after_signal));
    Ok(outcome)
}

/// `status` is the program's own.
pub fn show(outcome: &Outcome, status: u8, sources: &Sources, speaker: Speaker) {
    speaker.diagnostics(outcome.findings.iter().map(Finding::shown).collect(), sources);
    outcome
        .unwatched
        .iter()
        .for_each(|part| render::message("warning", format!("{speaker}{}", part.warning())));
    render::to_stderr(&format!("ferry: {speaker}{}\n", outcome.summary(status)));
}
