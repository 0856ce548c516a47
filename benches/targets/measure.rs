//! Builds and runs programs, and tells what that cost.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::Instant;

use tempfile::TempDir;

use crate::support::ptx::ARCH;
use crate::support::{self, Outcome, command, ferry, read, scratch, toolkit};
use crate::workloads::{TWINS, Workload, source};

pub const MEGABYTE: f64 = 1e6;

pub struct Bench {
    /// The tuned workloads, or those that the arguments name.
    pub workloads: Vec<Workload>,
    /// Likewise, but with the ordinary ones. The rows that judge generated code take these.
    pub every_workload: Vec<Workload>,
    folder: TempDir,
}

/// Of a process and those that it waited for.
pub struct Usage {
    pub seconds: f64,
    pub processor_seconds: f64,
    /// The resident memory of the largest.
    pub peak_bytes: f64,
    pub stderr: String,
}

/// Finds in ferry's messages what it does not support.
pub fn refusal(said: &str) -> Option<&str> {
    said[said.find("ferry does not support")?..].lines().next()
}

impl Bench {
    pub fn new(workloads: Vec<Workload>, every_workload: Vec<Workload>) -> Outcome<Self> {
        let folder = scratch();
        support::build_twin_launcher(folder.path())?;
        Ok(Self { workloads, every_workload, folder })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The command must succeed.
    pub fn run(&self, command: &mut Command) -> Outcome<Usage> {
        self.run_to(0, command)
    }

    /// The command must exit with the `wanted` status.
    pub fn run_to(&self, wanted: i32, command: &mut Command) -> Outcome<Usage> {
        let log = self.path("stderr");
        let create = |path: &Path| File::create(path).map_err(|error| error.to_string());
        command.stdout(create(&self.path("stdout"))?).stderr(create(&log)?);
        let started = Instant::now();
        let process = command.spawn().map_err(|error| error.to_string())?.id();
        // SAFETY: zeros are a valid `rusage`, both results are writable, and nothing else waits for the process.
        let (succeeded, used) = unsafe {
            let (mut status, mut used) = (0, std::mem::zeroed::<libc::rusage>());
            (
                libc::wait4(process as i32, &mut status, 0, &mut used) > 0
                    && status == libc::W_EXITCODE(wanted, 0),
                used,
            )
        };
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
        let usage = Usage {
            seconds: started.elapsed().as_secs_f64(),
            processor_seconds: seconds(used.ru_utime) + seconds(used.ru_stime),
            peak_bytes: used.ru_maxrss as f64 * 1024.0,
            stderr: read(&log)?,
        };
        if succeeded { Ok(usage) } else { Err(format!("{command:?} failed:\n{}", usage.stderr)) }
    }

    pub fn build(&self, source: impl AsRef<Path>, program: &Path) -> Outcome<Usage> {
        self.run(ferry().args(["build", "-O3"]).arg(source.as_ref()).arg("-o").arg(program))
    }

    /// A workload's program, built at the first call.
    pub fn program(&self, name: &str) -> Outcome<PathBuf> {
        let program = self.path(name);
        if !program.exists() {
            self.build(source(name), &program)?;
        }
        Ok(program)
    }

    /// Whether ferry refuses something in a workload by name. It prints the reason.
    pub fn is_refused(&self, name: &str) -> Outcome<bool> {
        match self.program(name) {
            Err(ref said) if let Some(reason) = refusal(said) => println!("{name} is refused: {reason}\n"),
            other => return other.map(|_| false),
        }
        Ok(true)
    }

    /// The PTX of the CUDA twins, built at the first call.
    pub fn twins(&self) -> Outcome<PathBuf> {
        static BUILDING: Mutex<()> = Mutex::new(());
        let (ptx, _alone) = (self.path("twins.ptx"), BUILDING.lock());
        if !ptx.exists() {
            self.run(
                command(toolkit().join("bin/nvcc")).args(["-ptx", "-arch", ARCH, TWINS, "-o"]).arg(&ptx),
            )?;
        }
        Ok(ptx)
    }

    /// One call of a workload's twin.
    pub fn twin(&self, Workload { name, size, .. }: &Workload) -> Outcome<Command> {
        let mut launcher = self.on_stand_in_driver(&self.path("time_twins"));
        launcher.arg(self.twins()?).args([name, size, "1"]);
        Ok(launcher)
    }

    pub fn on_simulator(&self, program: &Path) -> Command {
        let mut run = command(program);
        run.env("FERRY_DEVICE", "sim").env("FERRY_STATS", self.path("stats.json"));
        run
    }

    /// Of the last run on the simulator.
    pub fn stats(&self) -> Outcome<serde_json::Value> {
        serde_json::from_str(&read(&self.path("stats.json"))?).map_err(|error| error.to_string())
    }

    pub fn on_stand_in_driver(&self, program: &Path) -> Command {
        let mut run = command(program);
        run.env("FERRY_DEVICE", "gpu").env("LD_LIBRARY_PATH", self.path("stand-in"));
        run
    }
}
