//! The `ferry` command: the only code that reads arguments, prints diagnostics or exits.

mod arguments;
mod cc;
mod checking;
mod command;
mod compile;
mod executable;
mod extensions;
mod failure;
mod fixing;
mod flags;
mod input;
mod kernel_options;
mod linker;
mod memory;
mod output;
mod process;
mod profiling;
mod reading;
mod render;
mod reporting;
mod settings;
mod whole_program;

use std::process::ExitCode;

use clap::Parser;
use ferry_frontend::STACK_BYTES;

use crate::arguments::{Arguments, Command};
use crate::failure::{Failure, Result};

/// Each of the compiler's threads has a stack deep enough for any syntax tree, so address space limits their number.
const MOST_THREADS: usize = 8;

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    let linker = std::env::args_os().next().and_then(|program| cc::as_linker::called_as(&program));
    let command = match (linker.is_none() && !cc::is_meant(&words)).then(Arguments::try_parse).transpose() {
        Ok(arguments) => arguments.map(|arguments| arguments.command),
        Err(mistake) if mistake.use_stderr() => mistake.exit(),
        Err(answer) => return ExitCode::from(show(&answer).map_or_else(|failure| failure.report(), |()| 0)),
    };
    failure::report_crashes();
    let work = || {
        process::watch_for_interrupts()?;
        match (command, linker) {
            (Some(command), _) => execute(command),
            (None, Some(name)) => cc::as_linker::stand_in(name, words).map(|()| 0),
            (None, None) if words[0] == ferry_abi::reporting::OPTION => reporting::report_on_run(&words[1..]),
            (None, None) => cc::stand_in(words).map(|()| 0),
        }
    };
    let status = on_compiler_threads(work).unwrap_or_else(|failure| failure.report());
    render::json::finish();
    ExitCode::from(status)
}

/// The help or the version. clap's own printing would pass over a failure.
fn show(answer: &clap::Error) -> Result<()> {
    let text = answer.render();
    let in_colour = render::wants_colour(std::io::stdout());
    output::print(&if in_colour { text.ansi().to_string() } else { text.to_string() })
}

fn execute(command: Command) -> Result<u8> {
    match command {
        Command::Run(run) => command::run(&run),
        Command::Build(build) => command::build(&build).map(|()| 0),
        Command::Explain(explain) => command::explain(&explain).map(|()| 0),
        Command::Check(check) => command::check(&check),
        Command::Profile(profile) => command::profile(&profile),
        Command::Report(report) => command::report(&report).map(|()| 0),
        Command::Test(test) => command::test(&test),
        Command::Samples { folder } => command::samples(&folder).map(|()| 0),
        Command::Doctor => command::doctor(),
        Command::Completions { shell } => command::completions(shell).map(|()| 0),
        Command::Manual => command::manual().map(|()| 0),
    }
}

fn on_compiler_threads(work: impl FnOnce() -> Result<u8> + Send) -> Result<u8> {
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_THREADS));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    pool.map_err(|error| Failure::Environment(format!("cannot start the compiler's threads: {error}")))?
        .install(work)
}
