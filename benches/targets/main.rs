//! Measures ferry against each of its performance targets. docs/performance.md gives the method.
//!
//! Arguments name the rows to measure, or the workloads to measure them on. Without any, it takes all.

#[path = "../common/peers.rs"]
mod peers;
#[path = "../../tests/support/mod.rs"]
mod support;
#[path = "../common/workloads.rs"]
mod workloads;

mod build_time;
mod cache;
mod check;
mod copies;
mod estimate;
mod growth;
mod kernels;
mod launch;
mod limits;
mod math;
mod measure;
mod memory;
mod profile;
mod rivals;
mod simulator_speed;
mod table;

use measure::Bench;
use support::Outcome;
use table::Target;
use workloads::Workload;

/// Prints its details, and gives the targets that it has judged.
type Row = fn(&Bench) -> Outcome<Vec<Target>>;

const ROWS: [(&str, Row); 13] = [
    ("estimate", estimate::against_twins),
    ("peers", estimate::against_peers),
    ("kernels", kernels::measure),
    ("math", math::measure),
    ("calls", launch::measure),
    ("copies", copies::measure),
    ("build", build_time::measure),
    ("simulator", simulator_speed::measure),
    ("memory", memory::measure),
    ("growth", growth::measure),
    ("limits", limits::measure),
    ("check", check::measure),
    ("profile", profile::measure),
];

fn main() {
    if let Err(problem) = run(std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect()) {
        eprintln!("{problem}");
        std::process::exit(1);
    }
}

fn run(filter: Vec<String>) -> Outcome {
    let (rows, workloads) = (ROWS.to_vec(), Workload::all()?);
    let known: Vec<_> = rows.iter().map(|row| row.0).chain(workloads.iter().map(|it| &*it.name)).collect();
    if let Some(unknown) = filter.iter().find(|word| !known.contains(&word.as_str())) {
        return Err(format!("`{unknown}` is not one of: {}", known.join(", ")));
    }
    let every_workload = chosen(workloads, &filter, |workload| &workload.name);
    let is_taken = |it: &&Workload| it.is_tuned() || filter.contains(&it.name);
    let bench = Bench::new(every_workload.iter().filter(is_taken).cloned().collect(), every_workload)?;
    let mut targets = vec![Target::unmeasured(
        "time on a GPU, against CUDA",
        "mean 1.10, worst 1.5",
        "`make gpu-bundle` packs it for a GPU",
    )];
    for (name, row) in chosen(rows, &filter, |row| row.0) {
        println!("## {name}\n");
        targets.extend(row(&bench)?);
    }
    println!("## targets\n");
    table::print_targets(&targets);
    Ok(())
}

/// Those that the filter names, or all if it names none.
fn chosen<T>(mut items: Vec<T>, filter: &[String], name: fn(&T) -> &str) -> Vec<T> {
    let is_named = |item: &T| filter.iter().any(|word| word == name(item));
    if items.iter().any(is_named) {
        items.retain(is_named);
    }
    items
}
