//! The repository's test programs, and the ways and devices in which each is tried.

use std::path::PathBuf;
use std::time::Duration;

pub use ferry_suite::Case;
use ferry_suite::Runner;

use super::{FERRY, Outcome, TIME_LIMIT_SECONDS, read, toolkit};

const DIRECTORIES: [&str; 3] = ["tests/programs", "samples", "benches/workloads"];

/// Programs here need one of CUDA's libraries, so `tests/cc/libraries.rs` builds them.
pub const LIBRARY_SAMPLES: &str = "samples/libraries";

/// Programs here are right under any strategy and launch shape, and must launch a kernel.
const EVERY_WAY_DIRECTORIES: [&str; 2] = ["tests/programs/sharing", "benches/workloads"];

/// Keys that only these tests read. Any other unknown key is a misspelling, which would check nothing.
const OWN_MARKS: [&str; 2] = ["placed", "device-malloc"];

pub type Way = &'static [&'static str];

/// Extra flags. Every program is built in the first two ways.
pub const WAYS: [Way; 8] = [
    &["-O3"],
    &["-O0"],
    &["--mode=generic"],
    &["--mode=generic", "--captures=record", "-O0"],
    &["--placement=global"],
    &["--shared-limit=64"],
    &["--teams=1", "--threads=1"],
    &["--teams=3", "--threads=33"],
];

/// Their paths start at the repository's root, where cargo runs tests and benchmarks.
pub fn all_cases() -> Outcome<Vec<Case>> {
    let mut cases = ferry_suite::find_cases(&DIRECTORIES.map(PathBuf::from), true)?;
    cases.retain(|case| !case.files[0].starts_with(LIBRARY_SAMPLES));
    match cases.iter().flat_map(|case| &case.other_marks).find(|mark| !OWN_MARKS.contains(&&*mark.kind)) {
        Some(mark) => Err(format!("{}: `{}` is not an expectation", mark.place, mark.kind.to_uppercase())),
        None => Ok(cases),
    }
}

/// The path, without its extension and the common prefix.
pub fn short_name(case: &Case) -> String {
    let path = case.files[0].with_extension("");
    let short = ["tests/programs", "benches"].iter().find_map(|prefix| path.strip_prefix(prefix).ok());
    short.unwrap_or(&path).display().to_string()
}

pub fn offloads(case: &Case) -> bool {
    let has_target =
        |text: String| text.split("omp").skip(1).any(|after| after.trim_start().starts_with("target"));
    case.files.iter().any(|file| read(file).is_ok_and(has_target))
}

/// `driver` is the CUDA path, through the stand-in driver.
pub fn devices(case: &Case) -> Vec<&'static str> {
    if case.devices.is_empty() && case.faults.is_empty() && !offloads(case) {
        return vec!["host"];
    }
    ["sim", "driver", "host", "gpu"].into_iter().filter(|device| case.runs_on(device)).collect()
}

/// A mark in its source would give a lesson's answer away. The tutorial's test compares its warnings instead.
fn is_lesson(case: &Case) -> bool {
    let name = case.files[0].strip_prefix("samples").map(|name| name.to_string_lossy());
    name.is_ok_and(|name| name.starts_with(|first: char| first.is_ascii_digit()))
}

fn runs_every_way(case: &Case) -> bool {
    EVERY_WAY_DIRECTORIES.iter().any(|directory| case.files[0].starts_with(directory))
}

pub fn ways(case: &Case) -> &'static [Way] {
    let fixes_level = case.flags.iter().any(|flag| flag.starts_with("-O"));
    match runs_every_way(case) {
        true => &WAYS,
        false if case.is_rejected() || fixes_level => &WAYS[..1],
        false => &WAYS[..2],
    }
}

pub fn runner(case: &Case, way: Way) -> Runner {
    Runner {
        ferry: FERRY.into(),
        time_limit: Duration::from_secs(TIME_LIMIT_SECONDS),
        flags: way.iter().map(|flag| flag.to_string()).collect(),
        environment: vec![("CUDA_HOME".into(), toolkit().display().to_string())],
        requires_kernel: runs_every_way(case),
        denies_warnings: !is_lesson(case),
        ..Runner::default()
    }
}
