//! Random race-free programs must print what they print when `cc` builds them without OpenMP.
//!
//! `RANDOM_PROGRAMS=2000` runs that many, and `RANDOM_PROGRAMS=1@317` says from which seed.

mod generator;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use support::{Outcome, command, ferry, scratch, seeds, succeed};

const QUICK_BATCH: u64 = 27;

/// One of each list is taken. Their lengths have no common factor, so all combinations come in turn.
const LEVELS: [&str; 4] = ["-O0", "-O3", "-O1", "-O2"];
const MODES: [&str; 5] = ["", "--mode=generic", "", "--captures=record", "--mode=generic --captures=record"];
const PLACEMENTS: [&str; 3] = ["", "--placement=global", "--shared-limit=64"];
const SHAPES: [&str; 7] = ["", "--teams=1 --threads=1", "", "--teams=3 --threads=33", "", "--threads=96", ""];

/// So many in a row, one at each level, run on the host too, and then three times as many do not.
const HOST_RUN: u64 = 4;

fn main() -> ExitCode {
    let trials = seeds("RANDOM_PROGRAMS", QUICK_BATCH).map(|seed| {
        let options =
            [&LEVELS[..], &MODES, &PLACEMENTS, &SHAPES].map(|list| list[seed as usize % list.len()]);
        let way = options.into_iter().filter(|option| !option.is_empty()).collect::<Vec<_>>().join(" ");
        Trial::test(format!("seed {seed} [{way}]"), move || Ok(try_seed(seed, &way)?))
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn try_seed(seed: u64, way: &str) -> Outcome {
    let source = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("random_{seed}.c"));
    std::fs::write(&source, generator::program(seed)).map_err(|error| error.to_string())?;
    compare(&source, seed, way).map_err(|problem| {
        format!("FERRY_SIM_SEED={seed} ferry run {way} {}\n{problem}", source.display())
    })?;
    std::fs::remove_file(&source).map_err(|error| error.to_string())
}

fn compare(source: &Path, seed: u64, way: &str) -> Outcome {
    let folder = scratch();
    let [serial, parallel] = ["serial", "parallel"].map(|name| folder.path().join(name));
    succeed(command("cc").arg("-w").arg(source).arg("-o").arg(&serial))?;
    let expected = succeed(&mut command(&serial))?.stdout;
    succeed(ferry().arg("build").args(way.split(' ')).arg(source).arg("-o").arg(&parallel))?;
    for device in ["sim"].into_iter().chain((seed / HOST_RUN).is_multiple_of(4).then_some("host")) {
        let mut run = command(&parallel);
        run.env("FERRY_DEVICE", device).env("FERRY_SIM_SEED", seed.to_string()).env("OMP_NUM_THREADS", "3");
        let finished = succeed(&mut run).map_err(|problem| format!("on `{device}`, {problem}"))?;
        finished
            .require(finished.stdout == expected, format!("on `{device}` it should print\n{expected}"))?;
    }
    Ok(())
}
