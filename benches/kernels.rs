//! Prints what each workload's kernel costs, beside its CUDA twin. docs/performance.md gives the method.

#[path = "../tests/support/mod.rs"]
mod support;

use std::path::Path;

use support::ptx::{self, Resources};
use support::{Outcome, command, ferry, launched_kernels, read, root, scratch, succeed, toolkit};

/// In the order in which the stand-in driver prints them.
const COUNTS: [&str; 4] = ["warp_instructions", "global_sectors", "barriers", "atomics"];
const HEADINGS: [&str; 10] = [
    "workload",
    "registers",
    "shared bytes",
    "stack bytes",
    "warp instructions",
    "ratio",
    "global sectors",
    "ratio",
    "barriers",
    "atomics",
];

struct Cost {
    resources: Resources,
    counts: Vec<u64>,
}

fn main() {
    if let Err(problem) = compare() {
        eprintln!("{problem}");
        std::process::exit(1);
    }
}

fn compare() -> Outcome {
    let scratch = scratch();
    let directory = scratch.path();
    let twins = directory.join("twins.ptx");
    let mut nvcc = command(toolkit().join("bin/nvcc"));
    succeed(nvcc.args(["-ptx", "-arch", ptx::ARCH, "benches/workloads/twins.cu", "-o"]).arg(&twins))?;
    let mut twin_resources = ptx::assemble(&twins)?;
    support::build_twin_launcher(directory)?;

    let mut table = vec![HEADINGS.map(str::to_owned).to_vec()];
    let mut ratios = [Vec::new(), Vec::new()];
    for line in read(&root().join("benches/workloads/sizes"))?.lines().filter(|line| !line.starts_with('#')) {
        let [name, _, size, _] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(format!("expected a name and three sizes: {line}"));
        };
        let index = twin_resources
            .iter()
            .position(|twin| twin.kernel == name)
            .ok_or(format!("{name} has no twin"))?;
        let twin =
            Cost { resources: twin_resources.swap_remove(index), counts: count_twin(name, size, directory)? };
        let ours = measure(name, size, directory)?;
        for (count, ratios) in ratios.iter_mut().enumerate() {
            ratios.push(ratio(&ours, &twin, count));
        }
        table.push(row(name, &ours, &twin));
    }
    let [instructions, sectors] = ratios.map(|ratios| format!("{:.2}", geometric_mean(&ratios)));
    table.push(
        ["geometric mean", "", "", "", "", &instructions, "", &sectors, "", ""].map(str::to_owned).to_vec(),
    );
    println!(
        "Each pair is ferry / CUDA. Resources are from ptxas for {}; counts are the simulator's.\n",
        ptx::ARCH
    );
    print_table(&table);
    Ok(())
}

fn measure(name: &str, size: &str, directory: &Path) -> Outcome<Cost> {
    let source = format!("benches/workloads/{name}.c");
    let (ptx, stats) = (directory.join("ours.ptx"), directory.join("stats.json"));
    succeed(ferry().args(["build", "--arch", ptx::ARCH, "--emit=ptx", &source, "-o"]).arg(&ptx))?;
    let [resources] =
        ptx::assemble(&ptx)?.try_into().map_err(|_| format!("{name} should have one kernel"))?;
    succeed(
        ferry()
            .args(["run", "--arch", ptx::ARCH, "--device=sim", &source, "--stats"])
            .arg(&stats)
            .args(["--", size]),
    )?;
    let kernels = launched_kernels(&stats)?;
    let total = |count: &str| kernels.iter().map(|kernel| kernel[count].as_u64()).sum::<Option<u64>>();
    let counts = COUNTS.into_iter().map(total).collect::<Option<_>>().ok_or("the stats lack a count")?;
    Ok(Cost { resources, counts })
}

fn count_twin(name: &str, size: &str, directory: &Path) -> Outcome<Vec<u64>> {
    let mut launcher = command(directory.join("time_twins"));
    launcher.arg(directory.join("twins.ptx")).args([name, size, "1"]);
    let ran =
        succeed(launcher.env("LD_LIBRARY_PATH", directory.join("stand-in")).env("STAND_IN_COUNTS", "1"))?;
    let line = ran.stderr.lines().find_map(|line| line.strip_prefix("stand-in: counts "));
    let counts = line.and_then(|line| line.split(' ').map(|count| count.parse().ok()).collect());
    counts.ok_or(format!("the stand-in driver gave no counts for {name}"))
}

fn ratio(ours: &Cost, twin: &Cost, count: usize) -> f64 {
    ours.counts[count] as f64 / twin.counts[count] as f64
}

fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

fn row(name: &str, ours: &Cost, twin: &Cost) -> Vec<String> {
    let resource = |of: fn(&Resources) -> u32| format!("{} / {}", of(&ours.resources), of(&twin.resources));
    let count = |count: usize| format!("{} / {}", ours.counts[count], twin.counts[count]);
    let ratio = |count| format!("{:.2}", ratio(ours, twin, count));
    vec![
        name.to_owned(),
        resource(|kernel| kernel.registers),
        resource(|kernel| kernel.shared_bytes),
        resource(|kernel| kernel.stack_bytes),
        count(0),
        ratio(0),
        count(1),
        ratio(1),
        count(2),
        count(3),
    ]
}

/// Markdown that also lines up on a terminal.
fn print_table(table: &[Vec<String>]) {
    let widths: Vec<_> = (0..HEADINGS.len())
        .map(|column| table.iter().map(|row| row[column].len()).fold(0, usize::max))
        .collect();
    let rule: Vec<_> = widths.iter().map(|&width| "-".repeat(width)).collect();
    for row in [&table[0], &rule].into_iter().chain(&table[1..]) {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        println!("| {} |", cells.join(" | "));
    }
}
