//! Packs the built test programs and workloads, with `gpu/run`, for a machine that has a GPU but no ferry.

#[path = "../tests/support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;

use rayon::prelude::*;
use support::case::{Case, WAYS, Way, all_cases, devices, runner, short_name, ways};
use support::{Outcome, command, root, scratch, succeed};

const NAME: &str = "ferry-gpu-bundle";
const LARGEST_ARCHIVE: u64 = 40 << 20;

fn main() {
    if let Err(problem) = pack() {
        eprintln!("{problem}");
        std::process::exit(1);
    }
}

fn pack() -> Outcome {
    let staging = scratch();
    let bundle = staging.path().join(NAME);
    let cases = all_cases()?;
    add_workloads(&cases, &bundle.join("workloads"))?;
    let runnable = cases.iter().filter(|case| !case.is_rejected() && devices(case).contains(&"gpu"));
    let tests: Vec<_> = runnable.flat_map(|case| ways(case).iter().map(move |way| (case, *way))).collect();
    (tests.par_iter().enumerate()).try_for_each(|(index, (case, way))| {
        add_test(case, way, &bundle.join(format!("tests/{index:04}")))
    })?;
    add_tools(&bundle)?;

    // Every program holds the same runtime. With a dictionary larger than a program, it is stored once.
    let archive = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name(format!("{NAME}.tar.xz"));
    let mut tar = command("tar");
    tar.args([
        "--use-compress-program",
        "xz --lzma2=preset=2,dict=32MiB",
        "--sort=name",
        "--owner=0",
        "--group=0",
    ]);
    succeed(tar.arg("-cf").arg(&archive).arg("-C").arg(staging.path()).arg(NAME))?;
    let bytes = fs::metadata(&archive).map_err(|error| error.to_string())?.len();
    println!(
        "{}: {} test programs, {:.1} MiB",
        archive.display(),
        tests.len(),
        bytes as f64 / f64::from(1 << 20)
    );
    println!("On the GPU machine: tar xf {NAME}.tar.xz && {NAME}/run");
    if bytes < LARGEST_ARCHIVE { Ok(()) } else { Err(format!("the limit is {} MiB", LARGEST_ARCHIVE >> 20)) }
}

fn add_workloads(cases: &[Case], directory: &Path) -> Outcome {
    copy(&root().join("benches/workloads/sizes"), &directory.join("sizes"))?;
    cases.par_iter().try_for_each(|case| match short_name(case).strip_prefix("workloads/") {
        Some(name) => build(case, WAYS[0], &directory.join(name)),
        None => Ok(()),
    })
}

/// A folder with the program, and one file for each thing that `run` must know about it.
fn add_test(case: &Case, way: Way, directory: &Path) -> Outcome {
    let lines = |items: &[String]| items.iter().flat_map(|item| [item, "\n"]).collect::<String>();
    let environment: Vec<_> =
        case.environment.iter().map(|(name, value)| format!("{name}={value}")).collect();
    fs::create_dir_all(directory).map_err(|error| error.to_string())?;
    for (name, content) in [
        ("name", Some(format!("{} [{}]", short_name(case), way.join(" ")))),
        ("arguments", Some(lines(&case.arguments))),
        ("environment", Some(lines(&environment))),
        ("status", Some(case.status.to_string())),
        ("stderr", Some(lines(&case.stderr))),
        ("words", case.words.as_deref().map(lines)),
        ("output", case.output.clone()),
    ] {
        content
            .map(|content| fs::write(directory.join(name), content))
            .transpose()
            .map_err(|error| error.to_string())?;
    }
    build(case, way, &directory.join("program"))
}

fn build(case: &Case, way: Way, program: &Path) -> Outcome {
    succeed(runner(case, way).compiler(case).arg("-o").arg(program))?;
    succeed(command("strip").arg(program)).map(drop)
}

fn add_tools(bundle: &Path) -> Outcome {
    copy(&root().join("benches/gpu/run"), &bundle.join("run"))?;
    copy(&root().join("benches/workloads/twins.cu"), &bundle.join("twins.cu"))?;
    let libgomp = succeed(command("cc").arg("-print-file-name=libgomp.so.1"))?.stdout;
    copy(Path::new(libgomp.trim_end()), &bundle.join("lib/libgomp.so.1"))?;
    support::build_twin_launcher(bundle)
}

fn copy(from: &Path, to: &Path) -> Outcome {
    let copied = to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::copy(from, to));
    copied.map(drop).map_err(|error| format!("cannot copy {}: {error}", from.display()))
}
