//! The time of each workload's kernels on the simulator with the counts of `ferry profile`, beside that without.

use crate::measure::Bench;
use crate::support::Outcome;
use crate::table::{self, Target};
use crate::workloads::Workload;

const RUNS: usize = 3;
/// One launch of a trivial kernel is too short to time.
const LAUNCHES: &str = "20000";

pub fn measure(bench: &Bench) -> Outcome<Vec<Target>> {
    let (mut rows, mut ratios) = (Vec::new(), Vec::new());
    for Workload { name, size, .. } in &bench.every_workload {
        let size = if name == "launch" { LAUNCHES } else { size };
        if bench.is_refused(name)? {
            continue;
        }
        let (program, mut best) = (bench.program(name)?, [f64::INFINITY; 2]);
        for is_counted in [[false, true]; RUNS].concat() {
            let mut command = bench.on_simulator(&program);
            command.arg(size).envs(is_counted.then(|| (ferry_cost::run::VARIABLE, bench.path("costs.json"))));
            bench.run(&mut command)?;
            let seconds = bench.stats()?["kernel_seconds"].as_f64().ok_or(format!("{name} gave no time"))?;
            let best = &mut best[usize::from(is_counted)];
            *best = best.min(seconds);
        }
        let [plain, counted] = best;
        let [plain_shown, counted_shown, ratio] =
            [plain * 1e3, counted * 1e3, counted / plain].map(|it| format!("{it:.1}"));
        rows.push([name.clone(), plain_shown, counted_shown, ratio]);
        ratios.push((&**name, counted / plain));
    }
    table::print(["workload", "plain, ms", "with the counts, ms", "ratio"], rows);
    let what = "simulator with the counts of a profile, against without";
    Ok((!ratios.is_empty()).then(|| Target::worst(what, 5.0, &ratios)).into_iter().collect())
}
