//! Builds every test program in each of its ways, runs it on each of its devices, and judges its PTX.

mod support;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use libtest_mimic::{Arguments, Trial};
use regex_lite::Regex;
use support::case::{Case, Device, all_cases};
use support::{Finished, Outcome, command, ferry, launched_kernels, ptx, read, scratch, succeed};
use tempfile::TempDir;

/// What no PTX may have, and why.
const FORBIDDEN: [(&str, &str); 2] = [
    (r"\.target.*debug", "asks for debugging, which turns off the assembler's optimiser"),
    (r"\.callprototype|\.calltargets", "has an indirect call"),
];
const DEVICE_MALLOC: (&str, &str) = (r"\.extern[^;]*\bmalloc\b", "calls malloc");

fn main() -> ExitCode {
    let cases = all_cases().unwrap_or_else(|problem| panic!("{problem}"));
    let has_gpu = Finished::of(ferry().arg("doctor")).stdout.contains("will run on the GPU");
    let mut trials = Vec::new();
    for case in cases.into_iter().map(Arc::new) {
        for way in case.ways() {
            let build =
                Arc::new(Build { case: case.clone(), way, directory: scratch(), built: OnceLock::new() });
            if case.is_rejected() {
                trials.push(build.trial("refused", Build::compile));
                continue;
            }
            for &device in &case.devices {
                let trial = build.trial(device.name(), move |build| build.run(device));
                trials.push(trial.with_ignored_flag(device == Device::Gpu && !has_gpu));
            }
            if case.has_kernels {
                trials.push(build.trial("ptx", Build::judge_ptx));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// One program built in one way, which the trials for its devices share.
struct Build {
    case: Arc<Case>,
    way: &'static [&'static str],
    directory: TempDir,
    built: OnceLock<Outcome>,
}

impl Build {
    fn trial(self: &Arc<Self>, what: &str, test: impl FnOnce(&Build) -> Outcome + Send + 'static) -> Trial {
        let name = format!("{} [{}] {what}", self.case.name(), self.way.join(" "));
        let build = self.clone();
        Trial::test(name, move || Ok(test(&build)?))
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.directory.path().join(name)
    }

    /// The diagnostics must be exactly those expected.
    fn compile(&self) -> Outcome {
        let built = Finished::of(self.case.build(self.way).arg("-o").arg(self.path("program")));
        let status = i32::from(self.case.is_rejected());
        built.require(
            built.status == Some(status),
            format_args!("the build should end with status {status}"),
        )?;
        built
            .require(self.path("program").exists() == (status == 0), "only a good build leaves a program")?;

        let heading = Regex::new(r"(?m)^(\S+:\d+):\d+: (\w+): (.*)$").expect("the pattern is valid");
        let mut shown: Vec<_> = heading.captures_iter(&built.stderr).collect();
        for wanted in &self.case.diagnostics {
            let index = (shown.iter()).position(|found| {
                found[1] == wanted.place && found[2] == wanted.kind && found[3].contains(&wanted.text)
            });
            built.require(
                index.is_some(),
                format_args!("no {} `{}` at {}", wanted.kind, wanted.text, wanted.place),
            )?;
            shown.remove(index.unwrap_or_default());
        }
        shown.iter().try_for_each(|extra| built.require(false, format_args!("unexpected: {}", &extra[0])))
    }

    fn run(&self, device: Device) -> Outcome {
        self.built.get_or_init(|| self.compile()).clone()?;
        let case = &*self.case;
        let stats = self.path(format!("{}.json", device.name()));
        let mut program = command(self.path("program"));
        program.args(&case.arguments).env("FERRY_DEVICE", device.name()).env("FERRY_STATS", &stats);
        if device == Device::Driver {
            support::install_stand_in_driver(&self.path("driver"))?;
            program.env("FERRY_DEVICE", "gpu").env("LD_LIBRARY_PATH", self.path("driver"));
        }
        let ran = Finished::of(program.envs(case.environment.iter().cloned()));

        ran.require(
            ran.status == Some(case.status),
            format_args!("it should end with status {}", case.status),
        )?;
        if let Some(words) = &case.words {
            ran.require(
                ran.stdout.split_whitespace().eq(words),
                format_args!("it should print: {}", words.join(" ")),
            )?;
        }
        if let Some(output) = &case.output {
            ran.require(ran.stdout == *output, "its output differs from the .expected file")?;
        }
        for text in case.stderr.iter().chain(case.faults.iter().flat_map(|fault| [&fault.place, &fault.text]))
        {
            let mut sequels = ran.stderr.match_indices(text).map(|(at, _)| &ran.stderr[at + text.len()..]);
            // Line 1 is not line 12.
            let is_said = sequels.any(|after| !after.starts_with(|next: char| next.is_ascii_digit()));
            ran.require(is_said, format_args!("its standard error should have `{text}`"))?;
        }
        if case.runs_every_way() && device != Device::Host {
            ran.require(!launched_kernels(&stats)?.is_empty(), "no kernel was launched")?;
        }
        Ok(())
    }

    fn judge_ptx(&self) -> Outcome {
        let path = self.path("program.ptx");
        succeed(self.case.build(self.way).args(["--emit=ptx", "-o"]).arg(&path))?;
        let text = read(&path)?;
        for (pattern, problem) in
            FORBIDDEN.into_iter().chain((!self.case.calls_device_malloc).then_some(DEVICE_MALLOC))
        {
            if Regex::new(pattern).expect("the pattern is valid").is_match(&text) {
                return Err(format!("the PTX {problem}"));
            }
        }
        // A program's own patterns describe its optimised code.
        let patterns = if self.way == self.case.ways()[0] { &self.case.ptx_patterns[..] } else { &[] };
        if let Some((pattern, wanted)) =
            patterns.iter().find(|(pattern, wanted)| pattern.is_match(&text) != *wanted)
        {
            return Err(format!(
                "the PTX should {} `{pattern}`:\n{text}",
                if *wanted { "have" } else { "not have" }
            ));
        }
        // A program may move data and have no kernel.
        if text.is_empty() { Ok(()) } else { ptx::assemble(&path).map(drop) }
    }
}
