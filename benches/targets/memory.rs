//! The peak resident memory of the compiler, and of a program on the simulator.

use crate::measure::{Bench, MEGABYTE};
use crate::support::Outcome;
use crate::table::{self, Target};
use crate::workloads::source;

const COMPILER_LIMIT: f64 = 300.0;
/// For a program on the simulator, beyond the host's copy and the device's.
const OVERHEAD_LIMIT: f64 = 100.0;
/// Large enough that a third copy would show. Each array goes one way only, so the copies add up to what is mapped.
const RUNS: [(&str, &str); 2] = [("triad", "16000000"), ("scratch", "800")];

pub fn measure(bench: &Bench) -> Outcome<Vec<Target>> {
    let mut compiler = Vec::new();
    for workload in &bench.workloads {
        let usage = bench.build(source(&workload.name), &bench.path(&workload.name))?;
        compiler.push((&*workload.name, usage.peak_bytes / MEGABYTE));
    }
    let (mut rows, mut overheads) = (Vec::new(), Vec::new());
    for (name, size) in RUNS {
        let peak = bench.run(bench.on_simulator(&bench.program(name)?).arg(size))?.peak_bytes / MEGABYTE;
        let stats = bench.stats()?;
        let copied = ["bytes_to_device", "bytes_from_device"].map(|field| stats[field].as_f64());
        let mapped =
            copied.into_iter().sum::<Option<f64>>().ok_or("the stats lack the bytes copied")? / MEGABYTE;
        rows.push([format!("{name} {size}"), format!("{mapped:.0}"), format!("{peak:.0}")]);
        overheads.push((name, peak - 2.0 * mapped));
    }
    table::print(["run on the simulator", "mapped, MB", "peak, MB"], rows);
    Ok(vec![
        Target::worst("MB to compile a workload", COMPILER_LIMIT, &compiler),
        Target::worst("MB to simulate, beyond twice what is mapped", OVERHEAD_LIMIT, &overheads),
    ])
}
