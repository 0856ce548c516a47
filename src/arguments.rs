//! The command line. Scripts rely on these spellings; docs/command.md lists them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{ArgAction, ArgMatches, Args, FromArgMatches, Parser, Subcommand, ValueEnum, value_parser};
use ferry_backend_nvptx::Arch;
use ferry_frontend::preprocess::MacroOption;
use ferry_middle::device::{self, CaptureChoice, ModeChoice, PlacementChoice};

use crate::failure::{Failure, Result};
use crate::flags;
use crate::settings::Settings;

const AS_CC: &str = "Without a command, ferry takes cc's options and stands in for it: make CC=ferry";

/// Compiles C with OpenMP offloading, for an NVIDIA GPU or the built-in simulator.
#[derive(Parser)]
#[command(name = "ferry", version, args_override_self = true, after_help = AS_CC)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile a program, run it, and exit with its status
    Run(Run),
    /// Compile a program to an executable, or show one stage of its compilation
    Build(Build),
    /// Say what each kernel does with each variable, and why; or what a diagnostic means
    Explain(Explain),
    /// Run a program on the simulator, and report its mistakes with offloading
    Check(crate::command::Check),
    /// Run a program on the simulator, and write a page that shows what happened
    Report(crate::command::Report),
    /// Build and run a suite of programs, and say which pass
    Test(crate::command::Test),
    /// Write out a course of short lessons, with its tutorial
    Samples {
        /// Where to write; a file that is already there is kept
        #[arg(value_name = "DIR", default_value = "ferry-course")]
        folder: PathBuf,
    },
    /// Say which tools and devices were found, and how to get the missing ones
    Doctor,
    /// Print the script with which a shell completes ferry's command lines
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, for `man -l -`
    Manual,
}

#[derive(Args)]
pub struct Run {
    /// Where the kernels run [default: $FERRY_DEVICE, or else auto]
    #[arg(long)]
    pub device: Option<Device>,
    /// Write the run's counts to FILE, as JSON
    #[arg(long, value_name = "FILE")]
    pub stats: Option<PathBuf>,
    /// Show every mapping, copy and launch on standard error
    #[arg(long)]
    pub trace: bool,
    /// Write every mapping, copy and launch to FILE, in Chrome's trace format, for Perfetto
    #[arg(long, value_name = "FILE")]
    pub trace_json: Option<PathBuf>,
    /// Stop the program when one kernel has run for this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub time_limit: Option<f64>,
    #[command(flatten)]
    pub compilation: Compilation,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARGS", help_heading = None)]
    pub arguments: Vec<OsString>,
}

#[derive(Args)]
pub struct Build {
    /// Where to write [default: a.out, or standard output for text]
    #[arg(short, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// What to write
    #[arg(long, default_value = "exe")]
    pub emit: Emit,
    #[command(flatten)]
    pub compilation: Compilation,
}

#[derive(Args)]
pub struct Explain {
    /// Write JSON
    #[arg(long)]
    pub json: bool,
    /// Instead, explain the diagnostic that shows CODE in brackets; without CODE, list the codes
    #[arg(long, exclusive = true, num_args = 0..=1, default_missing_value = "")]
    pub code: Option<String>,
    #[command(flatten)]
    pub compilation: Compilation,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Device {
    /// A GPU if there is one, else the simulator
    Auto,
    Gpu,
    Sim,
    Host,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Emit {
    /// An executable that needs neither ferry nor LLVM
    Exe,
    /// The typed syntax tree of each file
    Ast,
    /// ferry's IR: each file with its OpenMP constructs, then the device program
    Ir,
    /// Optimised LLVM IR: each file's host code, then the device program
    Llvm,
    /// The device program, as the GPU's driver gets it
    Ptx,
}

/// What to compile and how: the part that every compiling subcommand takes.
#[derive(Args)]
pub struct Compilation {
    /// C sources; also objects and libraries to link with
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Optimisation level, 0 to 3
    #[arg(short = 'O', value_name = "LEVEL", default_value = "3", value_parser = opt_level)]
    opt_level: String,
    /// Search DIR for headers
    #[arg(short = 'I', value_name = "DIR")]
    include_directories: Vec<PathBuf>,
    #[command(flatten)]
    macros: Macros,
    /// Link with a library; libm and OpenMP need no flag
    #[arg(short = 'l', value_name = "NAME")]
    libraries: Vec<OsString>,
    /// Search DIR for libraries
    #[arg(short = 'L', value_name = "DIR")]
    library_directories: Vec<PathBuf>,
    /// Describe the host code to a debugger
    #[arg(short = 'g')]
    debug: bool,
    /// As for cc: -ffast-math, -ffp-contract=off, -fno-openmp and others
    #[arg(short = 'f', value_name = "FEATURE")]
    features: Vec<String>,
    /// As for cc: -march=native
    #[arg(short = 'm', value_name = "MACHINE")]
    machine: Vec<String>,
    /// As for cc: -Werror, or -Wno-CODE
    #[arg(short = 'W', value_name = "WARNING")]
    warnings: Vec<String>,
    #[command(flatten)]
    kernels: KernelFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Kernels")]
pub struct Kernels {
    /// The oldest GPU to run on
    #[arg(long, default_value_t)]
    pub arch: Arch,
    /// The number of teams, where the program leaves it open
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i32::MAX.into()))]
    teams: Option<u32>,
    /// The number of threads in a team, where the program leaves it open
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1024))]
    threads: Option<u32>,
    /// Each team's budget of shared memory for the variables that ferry places [default: what fits in 48K]
    #[arg(long, value_name = "BYTES", value_parser = bytes)]
    shared_limit: Option<u64>,
    /// Each team's stack for shared variables of run-time size, or in a recursion
    #[arg(long, value_name = "BYTES", value_parser = bytes)]
    dynamic_stack: Option<u64>,
    /// Each thread's stack, in kernels that recurse or have variable-length arrays
    #[arg(long, value_name = "BYTES", value_parser = bytes)]
    call_stack: Option<u64>,
    /// Where the variables that threads share go
    #[arg(long, default_value = "auto")]
    placement: Placement,
    /// How a team runs its sequential code
    #[arg(long, default_value = "auto")]
    mode: Mode,
    /// How variables reach a parallel region
    #[arg(long, default_value = "auto")]
    captures: Captures,
}

#[derive(Clone, Copy, ValueEnum)]
enum Placement {
    /// Shared memory up to the budget, then global memory
    Auto,
    /// Global memory: a budget of 0
    Global,
    /// The thread's own stack, to show what breaks
    Local,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    /// Every thread runs the kernel, wherever that is right
    Auto,
    /// Always a main thread, and workers in a state machine
    Generic,
}

#[derive(Clone, Copy, ValueEnum)]
enum Captures {
    /// By value and in registers, wherever that is right
    Auto,
    /// Always by reference, through the capture record
    Record,
}

impl Compilation {
    /// `file`, with every option at its default.
    pub fn of(file: PathBuf) -> Self {
        let matches = Self::augment_args(clap::Command::new("ferry")).get_matches_from([
            "ferry".into(),
            "--".into(),
            file,
        ]);
        Self::from_arg_matches(&matches).expect("a file is the only required argument")
    }

    /// All but the files.
    pub fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        settings.search.include_directories.clone_from(&self.include_directories);
        settings.search.macros.clone_from(&self.macros.0);
        settings.code.kernels = self.kernels.clone();
        for directory in &self.library_directories {
            settings.link.add_option("-L", directory.as_os_str());
        }
        self.libraries.iter().for_each(|name| settings.link.add_option("-l", name));

        let mut words = vec![format!("-O{}", self.opt_level)];
        words.extend(self.debug.then(|| "-g".into()));
        for (prefix, values) in [("-f", &self.features), ("-m", &self.machine), ("-W", &self.warnings)] {
            words.extend(values.iter().map(|value| format!("{prefix}{value}")));
        }
        words.iter().try_for_each(|word| flags::apply(&mut settings, word)).map(|()| settings)
    }
}

impl Kernels {
    pub fn device_options(&self) -> device::Options {
        let Kernels { teams, threads, shared_limit, dynamic_stack, call_stack, .. } = *self;
        device::Options {
            teams,
            threads,
            shared_limit,
            dynamic_stack,
            call_stack,
            placement: match self.placement {
                Placement::Auto => PlacementChoice::Auto,
                Placement::Global => PlacementChoice::Global,
                Placement::Local => PlacementChoice::Local,
            },
            mode: match self.mode {
                Mode::Auto => ModeChoice::Auto,
                Mode::Generic => ModeChoice::Generic,
            },
            captures: match self.captures {
                Captures::Auto => CaptureChoice::Auto,
                Captures::Record => CaptureChoice::Record,
            },
            duplicates_code: false,
            is_math_function: ferry_backend_nvptx::is_math_function,
        }
    }
}

/// Those of the [`Kernels`] options that were given, by name and as text. Objects record them so.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelFlags(pub BTreeMap<String, String>);

impl KernelFlags {
    fn command() -> clap::Command {
        Kernels::augment_args(clap::Command::new("ferry").no_binary_name(true))
    }

    pub fn knows(name: &str) -> bool {
        Self::command().get_arguments().any(|option| option.get_long() == Some(name))
    }

    pub fn parse(&self) -> Result<Kernels> {
        let words = self.0.iter().map(|(name, value)| format!("--{name}={value}"));
        let matches = Self::command().try_get_matches_from(words);
        matches.and_then(|matches| Kernels::from_arg_matches(&matches)).map_err(|error| {
            let text = error.to_string();
            Failure::Usage(text.trim_start_matches("error: ").split("\n\n").take(1).collect())
        })
    }
}

impl Args for KernelFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        Kernels::augment_args(command)
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for KernelFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |option: &clap::Arg| {
            let id = option.get_id().as_str();
            matches.value_source(id).filter(|source| *source == ValueSource::CommandLine)?;
            Some((option.get_long()?.into(), matches.get_raw(id)?.next_back()?.to_str()?.into()))
        };
        Ok(Self(Self::command().get_arguments().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|more| self.0.extend(more.0))
    }
}

/// `-D` and `-U`, in the order given, which two derived fields would lose.
struct Macros(Vec<MacroOption>);

impl Args for Macros {
    fn augment_args(command: clap::Command) -> clap::Command {
        let option = |id, short| clap::Arg::new(id).short(short).action(ArgAction::Append);
        command
            .arg(option("define", 'D').value_name("NAME[=VALUE]").help("Define a macro"))
            .arg(option("undefine", 'U').value_name("NAME").help("Undefine a macro"))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Macros {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |id, option: fn(String) -> MacroOption| {
            let values = matches.get_many::<String>(id).into_iter().flatten().cloned().map(option);
            matches.indices_of(id).into_iter().flatten().zip(values)
        };
        let mut all: Vec<_> =
            given("define", MacroOption::Define).chain(given("undefine", MacroOption::Undefine)).collect();
        all.sort_by_key(|(index, _)| *index);
        Ok(Self(all.into_iter().map(|(_, option)| option).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|more| self.0.extend(more.0))
    }
}

fn opt_level(text: &str) -> Result<String, &'static str> {
    if matches!(text, "0" | "1" | "2" | "3") { Ok(text.into()) } else { Err("use -O0, -O1, -O2 or -O3") }
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|seconds| *seconds > 0.0).ok_or("expected a number above 0, such as 10 or 0.5")
}

fn bytes(text: &str) -> Result<u64, &'static str> {
    const EXPECTED: &str = "expected a number of bytes below 4096M, such as 4096, 48K or 2M";
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let scale = match unit {
        "" => 1,
        "K" | "k" | "KiB" => 1 << 10,
        "M" | "MiB" => 1 << 20,
        _ => return Err(EXPECTED),
    };
    digits.parse::<u32>().ok().and_then(|count| count.checked_mul(scale)).map(u64::from).ok_or(EXPECTED)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_options_override_earlier_ones() {
        let line = "ferry run -O0 -DA -UA a.c -D A=2 -O2 --shared-limit=2K b.c -- -DB";
        let Command::Run(run) = Arguments::parse_from(line.split(' ')).command else { panic!("not `run`") };
        let (define, undefine) = (MacroOption::Define, MacroOption::Undefine);
        assert_eq!(
            run.compilation.macros.0,
            [define("A".into()), undefine("A".into()), define("A=2".into())]
        );
        assert_eq!(run.compilation.opt_level, "2");
        assert_eq!(run.compilation.kernels.parse().unwrap().shared_limit, Some(2048));
        assert_eq!((run.compilation.files.len(), run.arguments), (2, vec!["-DB".into()]));
    }
}
