//! Random race-free programs must print what they print when `cc` builds them without OpenMP.
//!
//! `RANDOM_PROGRAMS=2000` runs that many, and `RANDOM_PROGRAMS=1@317` says from which seed.

mod generator;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use support::{Outcome, command, ferry, scratch, succeed};

const QUICK_BATCH: u64 = 27;

const WAYS: [&str; 9] = [
    "-O0",
    "-O3",
    "--mode=generic",
    "--mode=generic --captures=record -O0",
    "--placement=global",
    "--shared-limit=64",
    "--teams=1 --threads=1",
    "--teams=3 --threads=33",
    "--captures=record",
];

/// One program in this many runs on the host too. It has no factor in common with the number of ways.
const HOST_PERIOD: u64 = 4;

fn main() -> ExitCode {
    let wanted = std::env::var("RANDOM_PROGRAMS").unwrap_or(QUICK_BATCH.to_string());
    let (count, first) = wanted.split_once('@').unwrap_or((&wanted, "0"));
    let [count, first] =
        [count, first].map(|number| number.parse::<u64>().expect("RANDOM_PROGRAMS is COUNT or COUNT@SEED"));
    let trials = (first..first + count).map(|seed| {
        let way = WAYS[seed as usize % WAYS.len()];
        Trial::test(format!("seed {seed} [{way}]"), move || Ok(try_seed(seed, way)?))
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
    for device in ["sim"].into_iter().chain(seed.is_multiple_of(HOST_PERIOD).then_some("host")) {
        let mut run = command(&parallel);
        run.env("FERRY_DEVICE", device).env("FERRY_SIM_SEED", seed.to_string()).env("OMP_NUM_THREADS", "3");
        let finished = succeed(&mut run).map_err(|problem| format!("on `{device}`, {problem}"))?;
        finished
            .require(finished.stdout == expected, format!("on `{device}` it should print\n{expected}"))?;
    }
    Ok(())
}
