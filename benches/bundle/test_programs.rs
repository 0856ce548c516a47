//! The test programs that run on a GPU, each in every way that it is built.
//!
//! They share one copy of the runtime, which is most of a program's size.

use std::fs;
use std::path::Path;

use rayon::prelude::*;

use crate::support::case::{Case, Way, all_cases, devices, runner, short_name, ways};
use crate::support::{Outcome, ferry, root, succeed};
use crate::{create_directory, strip};

const RUNTIME: &str = "libferry.so";

/// Says how many there are.
pub fn add(bundle: &Path) -> Outcome<usize> {
    // Any library that ferry links holds the runtime.
    let (runtime, empty) = (bundle.join("lib").join(RUNTIME), bundle.with_file_name("empty.c"));
    fs::write(&empty, "").map_err(|error| error.to_string())?;
    succeed(ferry().args(["-shared", &format!("-Wl,-soname,{RUNTIME}"), "-o"]).arg(&runtime).arg(empty))?;
    strip(&runtime)?;

    let cases = all_cases()?;
    let runnable = cases.iter().filter(|case| !case.is_rejected() && devices(case).contains(&"gpu"));
    let tests: Vec<_> = runnable.flat_map(|case| ways(case).iter().map(move |way| (case, *way))).collect();
    tests.par_iter().enumerate().try_for_each(|(index, (case, way))| {
        let directory = bundle.join(format!("tests/{index:04}"));
        describe(case, way, &directory)?;
        build(case, way, &runtime, &directory.join("program"))
    })?;
    Ok(tests.len())
}

/// Writes one file for each thing that `run` must know about a program.
fn describe(case: &Case, way: Way, directory: &Path) -> Outcome {
    let lines = |items: &[String]| items.iter().flat_map(|item| [item, "\n"]).collect::<String>();
    let environment: Vec<_> =
        case.environment.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let files = [
        ("name", Some(format!("{} [{}]", short_name(case), way.join(" ")))),
        ("arguments", Some(lines(&case.arguments))),
        ("environment", Some(lines(&environment))),
        ("status", Some(case.status.to_string())),
        ("stderr", Some(lines(&case.stderr))),
        ("words", case.words.as_deref().map(lines)),
        ("output", case.output.clone()),
    ];
    create_directory(directory)?;
    let mut written = files.into_iter().filter_map(|(name, content)| Some((directory.join(name), content?)));
    written.try_for_each(|(path, content)| fs::write(path, content)).map_err(|error| error.to_string())
}

fn build(case: &Case, way: Way, runtime: &Path, program: &Path) -> Outcome {
    let mut path = root().join("benches/bundle/shared-runtime:").into_os_string();
    path.extend(std::env::var_os("PATH"));
    let mut compiler = runner(case, way).compiler(case);
    succeed(compiler.env("PATH", path).env("SHARED_RUNTIME", runtime).arg("-o").arg(program))?;
    strip(program)
}
