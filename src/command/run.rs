//! `ferry run`.

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use clap::{Args, ValueEnum};
use ferry_diagnostics::Sources;

use crate::arguments::{Compilation, DeviceOption};
use crate::compile::Compiler;
use crate::executable::Executable;
use crate::failure::Result;
use crate::{output, process, render};

#[derive(Args)]
pub struct Run {
    /// Where the kernels run [default: $FERRY_DEVICE, or else auto]
    #[arg(long)]
    device: Option<DeviceOption>,
    /// Write the run's counts to FILE, as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// Show every mapping, copy and launch on standard error
    #[arg(long)]
    trace: bool,
    /// Write every mapping, copy and launch to FILE, in Chrome's trace format, for Perfetto
    #[arg(long, value_name = "FILE")]
    trace_json: Option<PathBuf>,
    /// Stop the program when one kernel has run for this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<f64>,
    #[command(flatten)]
    pub compilation: Compilation,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARGS", help_heading = None)]
    pub arguments: Vec<OsString>,
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|seconds| *seconds > 0.0).ok_or("expected a number above 0, such as 10 or 0.5")
}

pub fn run(Run { device, stats, trace, trace_json, time_limit, compilation, arguments }: &Run) -> Result<u8> {
    let mut compiler = Compiler::new(compilation)?;
    for path in [stats, trace_json].into_iter().flatten() {
        output::check_destination(path, &compilation.files)?;
    }
    let executable = Executable::build(&mut compiler)?;
    stats
        .iter()
        .chain(trace_json)
        .try_for_each(|path| output::check_is_no_source(path, &compiler.sources))?;
    check_inherited_outputs(&compiler.sources)?;

    let mut command = program(&executable, compilation, arguments);
    let device = device.and_then(|device| device.to_possible_value());
    command.envs(device.as_ref().map(|device| ("FERRY_DEVICE", device.get_name())));
    command.envs(stats.as_ref().map(|path| ("FERRY_STATS", path)));
    command.envs(trace.then_some(("FERRY_TRACE", "1")));
    command.envs(trace_json.as_ref().map(|path| ("FERRY_TRACE_JSON", path)));
    command.envs(time_limit.map(|seconds| ("FERRY_TIME_LIMIT", seconds.to_string())));
    process::run_program(&mut command, || drop((executable, compiler))).map(exit_status)
}

/// The program would write to the files that these variables name.
pub(super) fn check_inherited_outputs(sources: &Sources) -> Result<()> {
    let paths = ["FERRY_STATS", "FERRY_TRACE_JSON"].into_iter().filter_map(std::env::var_os);
    paths.filter(|path| !path.is_empty()).map(PathBuf::from).try_for_each(|path| {
        output::check_destination(&path, &[]).and_then(|()| output::check_is_no_source(&path, sources))
    })
}

pub(super) fn program(executable: &Executable, compilation: &Compilation, arguments: &[OsString]) -> Command {
    let mut command = Command::new(executable.path());
    command.arg0(compilation.files[0].with_extension("")).args(arguments);
    command
}

/// As a shell reports it.
pub fn exit_status(status: ExitStatus) -> u8 {
    let Some(signal) = status.signal() else { return status.code().unwrap_or(1) as u8 };
    let cause = match signal {
        libc::SIGSEGV => " (SIGSEGV): it used an invalid address on the host, or overflowed its stack",
        libc::SIGBUS => " (SIGBUS): it used an invalid address on the host",
        libc::SIGFPE => " (SIGFPE): it divided an integer by zero, or a division overflowed",
        libc::SIGABRT => " (SIGABRT): it aborted",
        libc::SIGILL | libc::SIGTRAP => ": it reached a trap",
        libc::SIGKILL => " (SIGKILL): it may have run out of memory",
        _ => "",
    };
    if signal != libc::SIGPIPE {
        render::message("error", format!("the program was ended by signal {signal}{cause}"));
    }
    128 + signal as u8
}
