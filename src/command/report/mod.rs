//! `ferry report`: builds the program, runs it once on the simulator, and writes the page.

mod builds;

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::thread;

use clap::Args;
use ferry_abi::record::{self, OtherBuilds};
use ferry_cost::counts::Launches;
use ferry_cost::run::Run;
use ferry_cost::{Demand, H100, Resources};
use ferry_diagnostics::readable;
use ferry_findings::{Profile, ProfiledProgram, Unwatched};
use ferry_report::explained::Explained;
use ferry_report::{Captured, CheckResult, Estimates, Material, RecordedRun};

use self::builds::{Builds, Extent};
use super::run::program;
use crate::arguments::Compilation;
use crate::compile::Compiler;
use crate::failure::{Failure, Result};
use crate::output::{self, FileMode, take_log};
use crate::process::{run_program, temporary_directory};
use crate::profiling::{self, ProfiledRun};
use crate::render;
use crate::whole_program::WholeProgram;

#[derive(Args)]
pub struct Report {
    /// Where to write the page
    #[arg(short, value_name = "OUT.html", default_value = "report.html")]
    output: PathBuf,
    /// Also run the kernels under the other placements, modes and capture schemes
    #[arg(long)]
    compare: bool,
    /// Run each kernel only once, which is faster: no checker, no profile, no iterations and no other mode
    #[arg(long, conflicts_with = "compare")]
    once: bool,
    #[command(flatten)]
    compilation: Compilation,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARGS", help_heading = None)]
    arguments: Vec<OsString>,
}

pub fn report(Report { output, compare, once, compilation, arguments }: &Report) -> Result<()> {
    let mut compiler = Compiler::new(compilation)?;
    output::check_destination(output, &compilation.files)?;
    let whole = WholeProgram::parse(&mut compiler)?;
    output::check_is_no_source(output, &compiler.sources)?;
    let extent = match (once, compare) {
        (true, _) => Extent::Once,
        (_, true) => Extent::Compared,
        _ => Extent::Usual,
    };
    let builds = Builds::new(&mut compiler, &whole, extent)?;
    let mut command = program(&builds.executable, compilation, arguments);
    builds.checked().inspect(|checked| checked.prepare(&mut command));
    let profiled =
        (!once).then(|| ProfiledRun::prepare(&mut command, builds.executable.device.as_ref(), &compiler));
    let (profiled, run) = (profiled.transpose()?, record_run(command, builds.for_runtime())?);

    let mut outcome =
        builds.checked().map(|checked| checked.outcome(run.status, &mut compiler)).transpose()?;
    let sources = &compiler.sources;
    if let Some(outcome) = &mut outcome {
        outcome.unwatched.extend(run.has_faulted().then(Unwatched::after_fault));
    }
    let costs = profiled.as_ref().map(ProfiledRun::costs).transpose()?.flatten();
    let profile = costs.as_ref().zip(profiled.as_ref());
    let estimates =
        profile.map(|(costs, it)| estimate(costs, &it.resources, &builds, &compiler)).transpose()?;
    let device = builds.executable.device.as_ref().map(|it| &it.program);
    let program = ProfiledProgram { units: &whole.trees, constructs: &builds.constructs, device, sources };
    let profile = profile.map(|(costs, it)| Profile::new(costs, &H100, &it.resources, program));
    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let device = builds.executable.device.iter();
    let page = ferry_report::page(&Material {
        title: compilation.files.iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>().join(", "),
        command: ferry_suite::shell_line(["ferry".into()].into_iter().chain(words)),
        sources,
        trees: &whole.trees,
        constructs: &builds.constructs,
        own: builds.own(),
        kernels: Vec::from_iter(
            device.flat_map(|it| Explained::with_registers(&it.program, &it.options, sources)),
        ),
        others: builds.other_ways(),
        is_compared: *compare,
        is_once: *once,
        sites: builds.sites(),
        marked_loops: &builds.marked_loops,
        estimates,
        check: match &outcome {
            Some(outcome) => CheckResult::Done(outcome),
            None if *once => CheckResult::NotWanted,
            None => CheckResult::DoesNotCompile,
        },
        profile: profile.as_ref(),
        run: &run,
    });
    output::write_file(output, page.as_bytes(), FileMode::Text)?;
    outcome.iter().flat_map(|it| &it.unwatched).for_each(|part| render::message("warning", part.warning()));
    if let Some(failure) = run.failure() {
        render::message("warning", format!("the program {failure}; the page shows the run up to there"));
    }
    render::to_stderr(&readable(format!("ferry: wrote {}\n", output.display()).as_bytes()));
    Ok(())
}

/// Each way's kernels, by the method of `ferry profile`.
fn estimate<'a>(
    run: &'a Run,
    resources: &HashMap<String, Resources>,
    builds: &Builds,
    compiler: &Compiler,
) -> Result<Estimates<'a>> {
    fn by_symbol<'a>(
        all: impl Iterator<Item = &'a Launches>,
        resources: &HashMap<String, Resources>,
    ) -> HashMap<&'a str, f64> {
        let mut seconds = HashMap::new();
        for launches in all {
            let each =
                Demand::of(launches, &H100, resources.get(&launches.symbol).copied()).estimate(&H100).seconds;
            *seconds.entry(&*launches.symbol).or_default() += each * launches.totals.launches as f64;
        }
        seconds
    }
    let other = |(device, index): &(_, usize)| {
        let launches = run.rehearsed.get(*index).into_iter().flatten();
        Ok((*index, by_symbol(launches, &profiling::resources(Some(device), compiler)?)))
    };
    Ok(Estimates {
        gpu: H100.name,
        own: by_symbol(run.kernels.iter().flat_map(|kernel| &kernel.launches), resources),
        others: builds.compared().map(other).collect::<Result<_>>()?,
    })
}

/// Runs the program with the runtime's recorder on. Its output goes to the terminal too.
fn record_run(mut command: Command, others: Option<OtherBuilds>) -> Result<RecordedRun> {
    let directory = temporary_directory()?;
    let [record, stats, builds] = ["record", "stats", "builds"].map(|name| directory.path().join(name));
    if let Some(others) = others {
        let json = serde_json::to_vec(&others).expect("they are plain data");
        std::fs::write(&builds, json).map_err(Failure::cannot("write the program's other builds"))?;
        command.env(record::BUILDS_VARIABLE, builds);
    }
    let pipe = || io::pipe().map_err(Failure::cannot("make a pipe"));
    let ((stdout, stdout_writer), (stderr, stderr_writer)) = (pipe()?, pipe()?);
    command
        .env("FERRY_DEVICE", "sim")
        .env(record::VARIABLE, &record)
        .env("FERRY_STATS", &stats)
        .stdout(stdout_writer)
        .stderr(stderr_writer);
    let streams = [
        thread::spawn(move || Captured::of(stdout, io::stdout())),
        thread::spawn(move || Captured::of(stderr, io::stderr())),
    ];
    let status = run_program(&mut command, || ())?;
    // That closes ferry's own ends of the pipes.
    drop(command);
    let streams = streams.map(|stream| stream.join().expect("a panic ends the process"));
    let (record, stats) =
        (take_log(&record, "the record of the run")?, take_log(&stats, "the totals of the run")?);
    Ok(RecordedRun::new(status, streams, &record, &stats))
}
