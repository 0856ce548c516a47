//! Packs the built test programs and workloads, with `gpu/run`, for a machine that has a GPU but no ferry.

#[path = "../common/peers.rs"]
mod peers;
#[path = "../../tests/support/mod.rs"]
mod support;
#[path = "../common/workloads.rs"]
mod workloads;

mod peer_builds;
mod test_programs;

use std::fs;
use std::path::Path;

use peers::Peer;
use rayon::prelude::*;
use support::{Outcome, command, ferry, read, root, scratch, succeed};
use workloads::{TWINS, Workload, sizes, source};

const NAME: &str = "ferry-gpu-bundle";
const LARGEST_ARCHIVE: u64 = 64 << 20;

fn main() {
    if let Err(problem) = pack() {
        eprintln!("{problem}");
        std::process::exit(1);
    }
}

fn pack() -> Outcome {
    let staging = scratch();
    let (bundle, workloads) = (staging.path().join(NAME), Workload::all()?);
    add_tools(&bundle)?;
    add_workloads(&workloads, &bundle.join("workloads"))?;
    let tests = test_programs::add(&bundle)?;
    for peer in [Peer::clang(), Peer::gcc()] {
        peer_builds::add(&peer, &workloads, &bundle.join(peer.name))?;
    }

    let archive = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name(format!("{NAME}.tar.xz"));
    // Without the tests' time limit: LLVM, which clang's runtime needs, takes minutes on a small machine.
    let mut tar = std::process::Command::new("tar");
    // Each workload holds the runtime, so the dictionary must span several of them.
    tar.args([
        "--use-compress-program",
        "xz -T0 --lzma2=preset=3,dict=32M",
        "--sort=name",
        "--owner=0",
        "--group=0",
    ]);
    succeed(tar.arg("-cf").arg(&archive).arg("-C").arg(staging.path()).arg(NAME))?;
    let bytes = fs::metadata(&archive).map_err(|error| error.to_string())?.len();
    println!("{}: {tests} test programs, {:.1} MiB", archive.display(), bytes as f64 / f64::from(1 << 20));
    println!("On the GPU machine: tar xf {NAME}.tar.xz && {NAME}/run");
    if bytes < LARGEST_ARCHIVE { Ok(()) } else { Err(format!("the limit is {} MiB", LARGEST_ARCHIVE >> 20)) }
}

fn add_workloads(workloads: &[Workload], directory: &Path) -> Outcome {
    create_directory(directory)?;
    fs::write(directory.join("sizes"), sizes()?).map_err(|error| error.to_string())?;
    workloads.par_iter().try_for_each(|workload @ Workload { name, .. }| {
        add_estimate(workload, &directory.join(name).with_extension("estimate"))?;
        succeed(ferry().args(["build", "-O3", &source(name), "-o"]).arg(directory.join(name)))?;
        strip(&directory.join(name))
    })
}

/// Writes the estimated seconds of one call on the simulator's size, and its costliest kernel's limit. A run's
/// second call finds its data present and the caches warm, as the best of several on a GPU does.
fn add_estimate(Workload { name, size, .. }: &Workload, path: &Path) -> Outcome {
    let profile = |calls| -> Outcome<serde_json::Value> {
        succeed(
            ferry().args(["profile", "-O3", &source(name), "--json"]).arg(path).args(["--", size, calls]),
        )?;
        serde_json::from_str(&read(path)?).map_err(|error| error.to_string())
    };
    let (one, two) = (profile("1")?, profile("2")?);
    let figures = (
        one["estimated_seconds"].as_f64(),
        two["estimated_seconds"].as_f64(),
        two["kernels"][0]["limit"].as_str(),
    );
    let (Some(one), Some(two), Some(limit)) = figures else { return Err(format!("{name} has no estimate")) };
    fs::write(path, format!("{:.9} {limit}\n", two - one)).map_err(|error| error.to_string())
}

fn add_tools(bundle: &Path) -> Outcome {
    copy(&root().join("benches/gpu/run"), &bundle.join("run"))?;
    copy(&root().join(TWINS), &bundle.join("twins.cu"))?;
    copy_system_library("libgomp.so.1", &bundle.join("lib"))?;
    support::build_twin_launcher(bundle)
}

fn strip(program: &Path) -> Outcome {
    succeed(command("strip").arg(program)).map(drop)
}

fn copy_system_library(name: &str, directory: &Path) -> Outcome {
    let found = succeed(command("cc").arg(format!("-print-file-name={name}")))?.stdout;
    copy(Path::new(found.trim_end()), &directory.join(name))
}

fn create_directory(path: &Path) -> Outcome {
    fs::create_dir_all(path).map_err(|error| format!("cannot create {}: {error}", path.display()))
}

fn copy(from: &Path, to: &Path) -> Outcome {
    to.parent().map_or(Ok(()), create_directory)?;
    fs::copy(from, to).map(drop).map_err(|error| format!("cannot copy {}: {error}", from.display()))
}
