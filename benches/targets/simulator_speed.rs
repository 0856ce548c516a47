//! The time of each workload's call on the simulator, beside one native thread.

use std::process::Command;

use crate::measure::Bench;
use crate::support::{Outcome, command};
use crate::table::{self, Target};
use crate::workloads::{Workload, source};

const REPETITIONS: &str = "2";

pub fn measure(bench: &Bench) -> Outcome<Vec<Target>> {
    let (native, mut rows, mut ratios) = (bench.path("native"), Vec::new(), Vec::new());
    // `launch` has no work to simulate.
    for Workload { name, size, .. } in bench.workloads.iter().filter(|workload| workload.name != "launch") {
        let best_seconds = |program: &mut Command| -> Outcome<f64> {
            let said = bench.run(program.args([size, REPETITIONS]))?.stderr;
            let best =
                said.lines().find_map(|line| line.strip_prefix("best ")?.strip_suffix(" s")?.parse().ok());
            best.ok_or(format!("{name} gave no time"))
        };
        let mut gcc = command("gcc");
        bench.run(
            gcc.args(["-O2", "-fopenmp", "-foffload=disable", &source(name), "-lm", "-o"]).arg(&native),
        )?;
        let ours = best_seconds(&mut bench.on_simulator(&bench.program(name)?))?;
        let theirs = best_seconds(command(&native).env("OMP_NUM_THREADS", "1"))?;
        let [ours_shown, theirs_shown, ratio] =
            [ours * 1e3, theirs * 1e3, ours / theirs].map(|it| format!("{it:.1}"));
        rows.push([name.clone(), ours_shown, theirs_shown, ratio]);
        ratios.push((&**name, ours / theirs));
    }
    table::print(["workload", "simulator, ms", "one native thread, ms", "ratio"], rows);
    let target =
        (!ratios.is_empty()).then(|| Target::mean("simulator, against one native thread", 2.0, &ratios));
    Ok(target.into_iter().collect())
}
