//! Finds the test programs, and reads what each expects from its comments. docs/testing.md lists the keys.

use std::path::{Path, PathBuf};
use std::process::Command;

use regex_lite::Regex;

use super::{Outcome, ferry, read, root};

const DIRECTORIES: [&str; 3] = ["tests/programs", "samples", "benches/workloads"];

/// Programs here are right under any strategy and launch shape, and must launch a kernel.
const EVERY_WAY_DIRECTORIES: [&str; 2] = ["tests/programs/sharing", "benches/workloads"];

/// Extra flags. Every program is built in the first two ways.
const WAYS: [&[&str]; 8] = [
    &["-O3"],
    &["-O0"],
    &["--mode=generic"],
    &["--mode=generic", "--captures=record", "-O0"],
    &["--placement=global"],
    &["--shared-limit=64"],
    &["--teams=1", "--threads=1"],
    &["--teams=3", "--threads=33"],
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Sim,
    /// The CUDA path, through the stand-in driver.
    Driver,
    Host,
    Gpu,
}

impl Device {
    const ALL: [Device; 4] = [Device::Sim, Device::Driver, Device::Host, Device::Gpu];

    pub fn name(self) -> &'static str {
        match self {
            Device::Sim => "sim",
            Device::Driver => "driver",
            Device::Host => "host",
            Device::Gpu => "gpu",
        }
    }
}

/// A message that must name `place`, which is `file:line`.
pub struct Message {
    pub kind: String,
    pub place: String,
    pub text: String,
}

#[derive(Default)]
pub struct Case {
    /// From the repository's root. The first holds the expectations.
    pub files: Vec<PathBuf>,
    pub flags: Vec<String>,
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub devices: Vec<Device>,
    pub has_kernels: bool,
    pub status: i32,
    /// The words on standard output, however they are spaced.
    pub words: Option<Vec<String>>,
    /// Standard output exactly, from the `.expected` file.
    pub output: Option<String>,
    pub stderr: Vec<String>,
    pub diagnostics: Vec<Message>,
    pub faults: Vec<Message>,
    /// Each pattern, and whether the PTX must have it or lack it.
    pub ptx_patterns: Vec<(Regex, bool)>,
    pub calls_device_malloc: bool,
}

/// Every C file in the test directories, but for those that another names under `WITH`.
pub fn all_cases() -> Outcome<Vec<Case>> {
    let mut files = Vec::new();
    for directory in DIRECTORIES {
        collect_sources(Path::new(directory), &mut files).map_err(|error| format!("{directory}: {error}"))?;
    }
    files.sort();
    let mut cases = files.iter().map(|file| Case::read(file)).collect::<Outcome<Vec<_>>>()?;
    let companions: Vec<_> = cases.iter().flat_map(|case| case.files[1..].to_vec()).collect();
    cases.retain(|case| !companions.contains(&case.files[0]));
    Ok(cases)
}

fn collect_sources(directory: &Path, files: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in std::fs::read_dir(root().join(directory))? {
        let entry = entry?;
        let path = directory.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            collect_sources(&path, files)?;
        } else if path.extension().is_some_and(|extension| extension == "c") {
            files.push(path);
        }
    }
    Ok(())
}

impl Case {
    fn read(file: &Path) -> Outcome<Case> {
        let mut case = Case { files: vec![file.to_owned()], ..Case::default() };
        let comment = Regex::new(r"// ([A-Z][A-Z-]{2,}):(.*)").expect("the pattern is valid");
        let target = Regex::new(r"omp\s+target").expect("the pattern is valid");
        let mut unread = 0;
        while let Some(file) = case.files.get(unread).cloned() {
            unread += 1;
            let text = read(&root().join(&file))?;
            case.has_kernels |= target.is_match(&text);
            for (number, found) in
                (1..).zip(text.lines()).filter_map(|(n, line)| Some((n, comment.captures(line)?)))
            {
                let place = format!("{}:{number}", file.display());
                case.expect(&found[1], found[2].trim(), &place)
                    .map_err(|problem| format!("{place}: {problem}"))?;
            }
        }
        case.output = read(&root().join(file).with_extension("expected")).ok();
        if case.devices.is_empty() {
            case.devices = match (case.faults.is_empty(), case.has_kernels) {
                (false, _) => vec![Device::Sim],
                (true, true) => Device::ALL.to_vec(),
                (true, false) => vec![Device::Host],
            };
        }
        Ok(case)
    }

    fn expect(&mut self, key: &str, value: &str, place: &str) -> Outcome {
        let words = value.split_whitespace().map(str::to_owned);
        let message =
            || Message { kind: key.to_lowercase(), place: place.to_owned(), text: value.to_owned() };
        match key {
            "WITH" => words.for_each(|name| self.files.push(self.files[0].with_file_name(name))),
            "FLAGS" => self.flags.extend(words),
            "ARGS" => self.arguments.extend(words),
            "ENV" => {
                for setting in words {
                    let (name, value) = setting.split_once('=').ok_or("expected NAME=VALUE")?;
                    self.environment.push((name.to_owned(), value.to_owned()));
                }
            }
            "DEVICES" => {
                for name in words {
                    let device = Device::ALL.into_iter().find(|device| device.name() == name);
                    self.devices.push(device.ok_or("expected sim, driver, host or gpu")?);
                }
            }
            "EXIT" => self.status = value.parse().map_err(|_| "expected a number")?,
            "PRINTS" => self.words.get_or_insert_default().extend(words),
            "STDERR" => self.stderr.push(value.to_owned()),
            "ERROR" | "UNSUPPORTED" | "WARNING" => self.diagnostics.push(message()),
            "FAULT" => {
                self.faults.push(message());
                self.status = 1;
            }
            "PTX" | "NO-PTX" => {
                self.ptx_patterns.push((Regex::new(value).map_err(|error| error.to_string())?, key == "PTX"))
            }
            "DEVICE-MALLOC" => self.calls_device_malloc = true,
            // `ferry explain` has a test of its own for these.
            "PLACED" => {}
            _ => return Err(format!("`{key}` is not an expectation that the harness knows")),
        }
        Ok(())
    }

    /// The first file's path, without its extension and the common prefix.
    pub fn name(&self) -> String {
        let path = self.files[0].with_extension("");
        let short = ["tests/programs", "benches"].iter().find_map(|prefix| path.strip_prefix(prefix).ok());
        short.unwrap_or(&path).display().to_string()
    }

    pub fn is_rejected(&self) -> bool {
        self.diagnostics.iter().any(|message| message.kind != "warning")
    }

    pub fn runs_every_way(&self) -> bool {
        EVERY_WAY_DIRECTORIES.iter().any(|directory| self.files[0].starts_with(directory))
    }

    pub fn ways(&self) -> &'static [&'static [&'static str]] {
        let fixes_level = self.flags.iter().any(|flag| flag.starts_with("-O"));
        match self.runs_every_way() {
            true => &WAYS,
            false if self.is_rejected() || fixes_level => &WAYS[..1],
            false => &WAYS[..2],
        }
    }

    /// `ferry build`. The program's own flags come last, and so prevail.
    pub fn build(&self, way: &[&str]) -> Command {
        let mut build = ferry();
        build.arg("build").args(way).args(&self.flags).args(&self.files);
        build
    }
}
