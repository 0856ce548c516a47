//! What a run costs under `ferry check`, beside a plain one on the simulator.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::measure::{Bench, MEGABYTE};
use crate::support::{Outcome, ferry, read, root};
use crate::table::{self, Target};
use crate::workloads::{Workload, source};

const WRAPPER: &str = "benches/targets/own_usage.c";
const TIME_LIMIT: f64 = 10.0;
const LOCKS: &str = "benches/targets/locks.c";
const LOCK_UPDATES: [&str; 2] = ["200000", "2000000"];
const LOCKS_TIME_LIMIT: f64 = 30.0;
const MEMORY_LIMIT: f64 = 16.0;
/// The shortest runs take 50 ms, and vary by half of that.
const RUNS: usize = 3;
const HEADINGS: [&str; 9] = [
    "workload",
    "plain, s",
    "checked, s",
    "ratio",
    "ratio in the call",
    "mapped, MB",
    "plain, MB",
    "checked, MB",
    "ratio",
];

/// Of a program's own process.
struct Cost {
    processor_seconds: f64,
    call_seconds: f64,
    peak_bytes: f64,
}

impl Cost {
    /// Other work on the machine adds to a time, but not to the memory.
    fn merge(self, other: Self) -> Self {
        Self {
            processor_seconds: self.processor_seconds.min(other.processor_seconds),
            call_seconds: self.call_seconds.min(other.call_seconds),
            peak_bytes: self.peak_bytes.max(other.peak_bytes),
        }
    }
}

pub fn measure(bench: &Bench) -> Outcome<Vec<Target>> {
    // `launch` maps four bytes, and so shows what any checked program needs.
    let floor = run(bench, ferry().arg("check"), &source("launch"), "1")?.peak_bytes;
    let (mut rows, mut times, mut memories) = (Vec::new(), Vec::new(), Vec::new());
    for workload @ Workload { name, size, .. } in bench.workloads.iter().filter(|it| it.name != "launch") {
        for size in [size, &tenfold(workload)?] {
            let mut plain = ferry();
            let timeline = bench.path("timeline.json");
            plain.args(["run", "-O3", "--device=sim", "--trace-json"]).arg(&timeline);
            let plain = run(bench, &mut plain, &source(name), size)?;
            let (checked, mapped) =
                (run(bench, ferry().arg("check"), &source(name), size)?, most_mapped(&timeline)?);
            let time = checked.processor_seconds / plain.processor_seconds;
            let memory = (checked.peak_bytes - floor) / mapped;
            rows.push([
                format!("{name} {size}"),
                format!("{:.2}", plain.processor_seconds),
                format!("{:.2}", checked.processor_seconds),
                format!("{time:.1}"),
                format!("{:.1}", checked.call_seconds / plain.call_seconds),
                format!("{:.1}", mapped / MEGABYTE),
                format!("{:.0}", plain.peak_bytes / MEGABYTE),
                format!("{:.0}", checked.peak_bytes / MEGABYTE),
                format!("{memory:.1}"),
            ]);
            times.push((&**name, time));
            memories.push((&**name, memory));
        }
    }
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    table::print(HEADINGS, rows);
    Ok(vec![
        Target::worst("check, against the plain simulator's time", TIME_LIMIT, &times),
        Target::worst("check, memory against what is mapped", MEMORY_LIMIT, &memories),
        measure_locks(bench)?,
    ])
}

fn measure_locks(bench: &Bench) -> Outcome<Target> {
    let (mut rows, mut times) = (Vec::new(), Vec::new());
    for (name, option) in [("sums", "-UMAXIMA"), ("maxima", "-DMAXIMA")] {
        for size in LOCK_UPDATES {
            let plain =
                run(bench, ferry().args(["run", "--device=sim", option]), LOCKS, size)?.processor_seconds;
            let checked = run(bench, ferry().args(["check", option]), LOCKS, size)?.processor_seconds;
            let time = checked / plain;
            rows.push([
                format!("{name} {size}"),
                format!("{plain:.2}"),
                format!("{checked:.2}"),
                format!("{time:.1}"),
            ]);
            times.push((name, time));
        }
    }
    table::print(["under locks", "plain, s", "checked, s", "ratio"], rows);
    Ok(Target::worst("check with locks, against the plain simulator's time", LOCKS_TIME_LIMIT, &times))
}

/// The peak of the timeline's counter of mapped bytes.
fn most_mapped(timeline: &Path) -> Outcome<f64> {
    let timeline: Value = serde_json::from_str(&read(timeline)?).map_err(|error| error.to_string())?;
    let counters = timeline["traceEvents"].as_array().into_iter().flatten().filter(|it| it["ph"] == "C");
    let most = counters.filter_map(|it| it["args"]["bytes"].as_f64()).reduce(f64::max);
    most.ok_or("the timeline does not count what is mapped".into())
}

/// The size that makes ten times the work. `matmul` needs a multiple of its tile.
fn tenfold(Workload { name, size, .. }: &Workload) -> Outcome<String> {
    let degree = match &**name {
        "matmul" | "stencil" | "naive" | "rows" | "wide" | "lattice" => 3.0,
        "jacobi" | "nbody" | "transpose" | "loops" | "lanes" | "triangle" | "mandelbrot" | "hydro" => 2.0,
        _ => 1.0,
    };
    let size: f64 = size.parse().map_err(|_| format!("{name} has no number for its size"))?;
    Ok(((size * 10f64.powf(1.0 / degree)) as u64).next_multiple_of(16).to_string())
}

fn run(bench: &Bench, command: &mut Command, source: &str, size: &str) -> Outcome<Cost> {
    let workload = format!("-DWORKLOAD=\"{}\"", root().join(source).display());
    command.args([WRAPPER, &workload, "--", size]);
    let first = run_once(bench, command, source)?;
    (1..RUNS).try_fold(first, |cost, _| Ok(cost.merge(run_once(bench, command, source)?)))
}

fn run_once(bench: &Bench, command: &mut Command, name: &str) -> Outcome<Cost> {
    let said = bench.run(command)?.stderr;
    let figure = |label: &str| {
        let value = |line: &str| line.strip_prefix(label)?.split_whitespace().next()?.parse::<f64>().ok();
        said.lines().find_map(value).ok_or(format!("{name} did not print `{label}`"))
    };
    Ok(Cost {
        processor_seconds: figure("processor")?,
        call_seconds: figure("best")?,
        peak_bytes: figure("peak")? * 1024.0,
    })
}
