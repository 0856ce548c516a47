//! Runs a CUDA twin, or another compiler's build of a workload, through the stand-in driver, and takes its estimate.

use std::process::Command;

use crate::cache::cached;
use crate::estimate::{KernelTime, ONE_THREAD};
use crate::measure::Bench;
use crate::peers::Peer;
use crate::support::{Finished, Outcome, command, succeed, toolkit};
use crate::workloads::{TWINS, Workload, source};

/// GCC's code uses one lane of each warp, and takes the simulator minutes.
const TIME_LIMIT_SECONDS: &str = "3600";
const TWIN_SOURCES: [&str; 5] = [
    TWINS,
    "benches/gpu/launching.h",
    "benches/gpu/ordinary_twins.h",
    "benches/gpu/tuned_twins.h",
    "benches/workloads/workload.h",
];

pub fn twin(bench: &Bench, workload: &Workload) -> Outcome<Vec<KernelTime>> {
    let version = succeed(command(toolkit().join("bin/nvcc")).arg("--version"))?.stdout;
    cached(workload, "cuda", &version, &TWIN_SOURCES, || estimates(&mut bench.twin(workload)?))
}

/// The peer's own runtime maps the data and chooses the launch, and the workload checks the result.
pub fn peer(bench: &Bench, peer: &Peer, workload: &Workload) -> Outcome<Vec<KernelTime>> {
    let Workload { name, size, .. } = workload;
    let sources = [&source(name), "benches/workloads/workload.h", "benches/common/peers.rs"];
    cached(workload, peer.name, &peer.version()?, &sources, || {
        let program = bench.path(&format!("{name}-{}", peer.name)).join("program");
        let ptx = peer.build_for_simulator(&source(name), &program)?;
        // clang's runtime opens the driver by this name.
        _ = std::os::unix::fs::symlink("libcuda.so.1", bench.path("stand-in/libcuda.so"));
        let libraries = [bench.path("stand-in")].into_iter().chain(peer.libraries.clone());
        let mut run = Command::new("timeout");
        run.args(["--verbose", TIME_LIMIT_SECONDS]).arg(&program).arg(size).env_clear();
        run.env("LD_LIBRARY_PATH", std::env::join_paths(libraries).map_err(|error| error.to_string())?);
        run.env("OMP_TARGET_OFFLOAD", "mandatory").envs(ptx.map(|ptx| ("STAND_IN_PTX", ptx)));
        estimates(run.env("STAND_IN_LAX", "1"))
    })
}

fn estimates(run: &mut Command) -> Outcome<Vec<KernelTime>> {
    run.envs([ONE_THREAD]);
    let ran =
        Finished::of(run.env("STAND_IN_ESTIMATES", "1").env("STAND_IN_PTXAS", toolkit().join("bin/ptxas")));
    let parse = |line: &str| {
        let mut words = line.strip_prefix("stand-in: estimate ")?.split(' ');
        let (estimated_seconds, limit) = (words.next()?.parse().ok()?, words.next()?.into());
        let mut number = || words.next()?.parse().ok();
        let (launches, teams, threads, registers) = (number()?, number()?, number()?, number()?);
        Some(KernelTime { estimated_seconds, limit, launches, teams, threads, registers })
    };
    let kernels = Vec::from_iter(ran.stderr.lines().filter_map(parse));
    ran.require(!ran.stdout.contains("WRONG"), "its result is wrong")?;
    ran.require(ran.status == Some(0), "it stopped")?;
    ran.require(!kernels.is_empty(), "it launched no kernel").map(|()| kernels)
}
