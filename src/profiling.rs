//! Has a run on the simulator count its costs, and collects them.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use ferry_backend_nvptx::{resource_query, resources_by_kernel};
use ferry_cost::Resources;
use ferry_cost::run::{self, Run};
use ferry_diagnostics::{Sources, readable};
use ferry_findings::Profile;
use tempfile::TempDir;

use crate::compile::{CompiledDevice, Compiler};
use crate::failure::{Failure, Result};
use crate::output::{self, FileMode};
use crate::process;
use crate::render::{self, Speaker};

pub struct ProfiledRun {
    /// By each kernel's symbol. It is empty without `ptxas`.
    pub resources: HashMap<String, Resources>,
    directory: TempDir,
}

impl ProfiledRun {
    /// Turns the counting on in the program that `command` starts.
    pub fn prepare(
        command: &mut Command,
        device: Option<&CompiledDevice>,
        compiler: &Compiler,
    ) -> Result<Self> {
        let directory = process::temporary_directory()?;
        command.env(run::VARIABLE, directory.path().join("costs")).env("FERRY_DEVICE", "sim");
        Ok(Self { resources: resources(device, compiler)?, directory })
    }

    /// After the run.
    pub fn costs(&self) -> Result<Option<Run>> {
        take_costs(&self.directory.path().join("costs"))
    }
}

/// What `ptxas` gives each kernel, by its symbol, if there is a `ptxas`.
pub fn resources(device: Option<&CompiledDevice>, compiler: &Compiler) -> Result<HashMap<String, Resources>> {
    let directory = process::temporary_directory()?;
    let path = directory.path().join("kernels.ptx");
    let Some((device, mut query)) = device.zip(resource_query(&path)) else { return Ok(HashMap::new()) };
    output::write_file(&path, compiler.generated(device.ptx(&compiler.sources))?.as_bytes(), FileMode::Text)?;
    let answer = process::run_tool(&mut query).map_err(Failure::cannot("run `ptxas`"))?;
    let report = String::from_utf8_lossy(&answer.stderr);
    if !answer.status.success() {
        let why = report.lines().next().unwrap_or_default();
        render::message("warning", format!("the estimate ignores registers, since `ptxas` failed: {why}"));
    }
    Ok(resources_by_kernel(&report))
}

/// A program that ended abruptly leaves none.
pub fn take_costs(path: &Path) -> Result<Option<Run>> {
    Ok(serde_json::from_slice(&output::take_log(path, "the run's costs")?).ok())
}

pub fn show_absence(speaker: Speaker) {
    let why = "since the program ended without returning from `main` or calling `exit`";
    render::message("error", format!("{speaker}there is no profile, {why}"));
}

pub fn show(profile: &Profile, with_lines: bool, sources: &Sources, speaker: Speaker) {
    let tables = profile.overview() + &if with_lines { profile.lines() } else { String::new() };
    render::to_stderr(&format!("{speaker}{}\n", readable(tables.as_bytes())));
    let findings = profile.diagnostics();
    if findings.is_empty() {
        render::to_stderr(&format!("ferry: {speaker}this run shows no waste worth mending\n"));
    }
    speaker.diagnostics(findings, sources);
}
