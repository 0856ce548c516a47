//! `ferry profile`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use ferry_cost::H100;
use ferry_findings::ProfiledProgram;
use ferry_middle::DeviceConstructs;

use super::run::{check_inherited_outputs, exit_status, program};
use crate::arguments::Compilation;
use crate::compile::Compiler;
use crate::executable::Executable;
use crate::failure::{Failure, Result};
use crate::output::{self, FileMode};
use crate::process;
use crate::profiling::{self, ProfiledRun};
use crate::render::Speaker;
use crate::whole_program::WholeProgram;

#[derive(Args)]
pub struct Profile {
    /// Write the estimates, counts and findings to FILE too, as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Also show each kernel's occupancy, and its counts for each line
    #[arg(long)]
    lines: bool,
    #[command(flatten)]
    compilation: Compilation,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARGS", help_heading = None)]
    arguments: Vec<OsString>,
}

pub fn profile(profile @ Profile { json, compilation, .. }: &Profile) -> Result<u8> {
    let mut compiler = Compiler::new(compilation)?;
    json.iter().try_for_each(|path| output::check_destination(path, &compilation.files))?;
    let status = build_and_run(&mut compiler, profile);
    if let (Some(path), Err(Failure::Rejected)) = (json, &status) {
        output::discard(path, &compiler.sources)?;
    }
    status
}

fn build_and_run(
    compiler: &mut Compiler,
    Profile { json, lines, compilation, arguments }: &Profile,
) -> Result<u8> {
    let whole = WholeProgram::parse(compiler)?;
    let units = whole.split(compiler)?;
    let constructs = DeviceConstructs::of(&units);
    let mut executable = Executable::link(compiler, units)?;
    json.iter().try_for_each(|path| output::check_is_no_source(path, &compiler.sources))?;
    check_inherited_outputs(&compiler.sources)?;
    let mut command = program(&executable, compilation, arguments);
    let device = executable.device.take();
    let profiled = ProfiledRun::prepare(&mut command, device.as_ref(), compiler)?;
    let status = exit_status(process::run_program(&mut command, || drop(executable))?);
    let Some(run) = profiled.costs()? else {
        profiling::show_absence(Speaker::default());
        json.iter().try_for_each(|path| output::discard(path, &compiler.sources))?;
        return Ok(status.max(1));
    };

    let device = device.as_ref().map(|it| &it.program);
    let program =
        ProfiledProgram { units: &whole.trees, constructs: &constructs, device, sources: &compiler.sources };
    let profile = ferry_findings::Profile::new(&run, &H100, &profiled.resources, program);
    profiling::show(&profile, *lines, &compiler.sources, Speaker::default());
    json.iter()
        .try_for_each(|path| output::write_file(path, profile.json(status).as_bytes(), FileMode::Text))?;
    Ok(status)
}
