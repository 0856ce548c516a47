//! The estimated time of a whole call, for the workloads that copies bound.

use ferry_cost::overlap::{Load, Operation, Step, hidden_seconds};
use ferry_cost::{H100, HostMemory};

use crate::estimate::whole_profile;
use crate::measure::Bench;
use crate::rivals;
use crate::support::Outcome;
use crate::table::{self, Target};
use crate::workloads::Workload;

const LIMIT: f64 = 1.2;

/// What a twin does with each of its launches, from pinned memory and with one wait at its end.
struct Twin {
    name: &'static str,
    /// They go to the device before it, and come back after it.
    arrays: usize,
    element_bytes: u64,
    /// Whether the next launch's copies may start meanwhile.
    overlaps: bool,
}

const TWINS: [Twin; 2] = [
    Twin { name: "pipeline", arrays: 1, element_bytes: 4, overlaps: true },
    Twin { name: "remap", arrays: 2, element_bytes: 8, overlaps: false },
];

impl Twin {
    fn seconds(&self, bench: &Bench, workload: &Workload) -> Outcome<f64> {
        let [kernel] = &rivals::twin(bench, workload)?[..] else { return Err("expected one kernel".into()) };
        let bytes = self.element_bytes * workload.size.parse::<u64>().map_err(|error| error.to_string())?;
        let copies = |is_to_device| std::iter::repeat_n(Load::Copy { is_to_device, bytes }, self.arrays);
        let round = Vec::from_iter(copies(true).chain([Load::Kernel(0)]).chain(copies(false)));
        let seconds = |load| match load {
            Load::Copy { bytes, .. } => H100.copy_seconds(1, bytes, HostMemory::Pinned),
            Load::Kernel(_) => kernel.estimated_seconds / kernel.launches as f64,
        };
        let steps = (0..kernel.launches).map(|launch| {
            let operations = round.iter().map(|&load| Operation { device: 0, load }).collect();
            Step::Deferred(vec![(if self.overlaps { launch } else { 0 }, true)], operations)
        });
        let one_by_one = kernel.launches as f64 * round.iter().copied().map(seconds).sum::<f64>();
        Ok(one_by_one - hidden_seconds(&Vec::from_iter(steps), seconds)
            + H100.call_seconds(kernel.launches, 1))
    }
}

pub fn measure(bench: &Bench) -> Outcome<Vec<Target>> {
    let (mut rows, mut targets) = (Vec::new(), Vec::new());
    for workload in &bench.every_workload {
        let Some(twin) = TWINS.iter().find(|twin| twin.name == workload.name) else { continue };
        for size in [&workload.size, &workload.size_on_gpu] {
            let sized = Workload { size: size.clone(), ..workload.clone() };
            let profile = whole_profile(bench, &sized, None)?.ok_or(format!("{} is refused", twin.name))?;
            let (ours, theirs) =
                (profile.estimated_seconds - profile.estimated_hidden_seconds, twin.seconds(bench, &sized)?);
            let [ours_shown, theirs_shown] = [ours, theirs].map(|seconds| format!("{:.0}", 1e6 * seconds));
            let ratio = format!("{:.2}", ours / theirs);
            if *size == workload.size_on_gpu {
                let what = format!("estimated time of a whole call of `{}`, against CUDA", twin.name);
                targets.push(Target::judged(&what, LIMIT, &ratio, ours / theirs <= LIMIT));
            }
            rows.push([twin.name.into(), size.clone(), ours_shown, theirs_shown, ratio]);
        }
    }
    println!("Estimated microseconds of one call, with its copies, launches and waits.\n");
    table::print(["workload", "size", "ferry", "CUDA", "ratio"], rows);
    Ok(targets)
}
