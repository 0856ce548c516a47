//! What each workload's kernel costs, beside its CUDA twin.

use crate::measure::Bench;
use crate::support::ptx::{self, Resources};
use crate::support::{Outcome, ferry};
use crate::table::{self, Target};
use crate::workloads::{Workload, source};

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
/// With this many, a multiprocessor of `sm_90` holds all the threads that it can.
const MOST_REGISTERS: u32 = 32;

struct Cost {
    /// One for each entry of the kernel.
    entries: Vec<Resources>,
    counts: Vec<u64>,
}

struct Pair<'a> {
    name: &'a str,
    is_tuned: bool,
    ours: Cost,
    twin: Cost,
}

pub fn measure(bench: &Bench) -> Outcome<Vec<Target>> {
    let (mut twin_entries, mut pairs) = (ptx::assemble(&bench.twins()?)?, Vec::new());
    for workload @ Workload { name, .. } in &bench.every_workload {
        if bench.is_refused(name)? {
            continue;
        }
        let entries = twin_entries.extract_if(.., |twin| twin.kernel.split('_').next() == Some(name));
        let twin = Cost { entries: entries.collect(), counts: count_twin(bench, workload)? };
        pairs.push(Pair { name, is_tuned: workload.is_tuned(), ours: our_cost(bench, workload)?, twin });
    }
    println!(
        "Each pair is ferry / CUDA. Resources are from ptxas for {}; counts are the simulator's.\n",
        ptx::ARCH
    );
    table::print(HEADINGS, pairs.iter().map(Pair::row).collect());

    let has_stack = |cost: &Cost| cost.most(|it| it.stack_bytes) > 0;
    let needless = pairs.iter().filter(|it| has_stack(&it.ours) && !has_stack(&it.twin)).map(|it| it.name);
    let needless = Vec::from_iter(needless);
    let named = if needless.is_empty() { "none".into() } else { needless.join(", ") };
    let what = "workloads with a stack or spills, where the twin has none";
    let mut targets = vec![Target::judged(what, "none", named, needless.is_empty())];

    pairs.retain(|pair| pair.is_tuned);
    if pairs.is_empty() {
        return Ok(targets);
    }
    let [instructions, sectors] =
        [0, 1].map(|count| Vec::from_iter(pairs.iter().map(|it| (it.name, it.ratio(count)))));
    targets.extend([
        Target::mean("warp instructions of the tuned workloads, against CUDA", 1.25, &instructions),
        Target::worst("warp instructions of the tuned workloads, against CUDA", 2.0, &instructions),
        Target::mean("global sectors of the tuned workloads, against CUDA", 1.25, &sectors),
    ]);
    targets.extend(resources(&pairs));
    Ok(targets)
}

/// A kernel that does not fit the limit as CUDA either has a row of its own, beside its twin's figure.
fn resources(pairs: &[Pair<'_>]) -> Vec<Target> {
    let figures = |cost: &Cost| (cost.most(|it| it.registers), cost.most(|it| it.stack_bytes));
    let (large, small): (Vec<_>, Vec<_>) =
        pairs.iter().partition(|pair| figures(&pair.twin).0 > MOST_REGISTERS);
    let worst = small.iter().map(|pair| figures(&pair.ours)).reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)));
    let judged = |what: &str, (registers, stack)| {
        let is_met = registers <= MOST_REGISTERS && stack == 0;
        Target::judged(what, format!("{MOST_REGISTERS}, 0"), format!("{registers}, {stack}"), is_met)
    };
    let common =
        worst.map(|worst| judged("registers and bytes of stack of the tuned workloads: worst", worst));
    let own = large.iter().map(|pair| {
        let ((registers, stack), (of_twin, _)) = (figures(&pair.ours), figures(&pair.twin));
        judged(
            &format!("the same for {}, whose twin takes {of_twin} registers", pair.name),
            (registers, stack),
        )
    });
    common.into_iter().chain(own).collect()
}

fn our_cost(bench: &Bench, Workload { name, size, .. }: &Workload) -> Outcome<Cost> {
    let ptx = bench.path("ours.ptx");
    bench.run(
        ferry().args(["build", "-O3", "--arch", ptx::ARCH, "--emit=ptx", &source(name), "-o"]).arg(&ptx),
    )?;
    bench.run(bench.on_simulator(&bench.program(name)?).arg(size))?;
    let stats = bench.stats()?;
    let total = |count: &str| stats["kernels"].as_array()?.iter().map(|kernel| kernel[count].as_u64()).sum();
    let counts = COUNTS.into_iter().map(total).collect::<Option<_>>().ok_or("the stats lack a count")?;
    Ok(Cost { entries: ptx::assemble(&ptx)?, counts })
}

fn count_twin(bench: &Bench, workload: &Workload) -> Outcome<Vec<u64>> {
    let said = bench.run(bench.twin(workload)?.env("STAND_IN_COUNTS", "1"))?.stderr;
    let launches = Vec::from_iter(said.lines().filter_map(|line| line.strip_prefix("stand-in: counts ")));
    let total = |index| launches.iter().map(|line| line.split(' ').nth(index)?.parse::<u64>().ok()).sum();
    let counts = (0..COUNTS.len()).map(total).collect::<Option<_>>().filter(|_| !launches.is_empty());
    counts.ok_or(format!("the stand-in driver gave no counts for {}", workload.name))
}

impl Cost {
    fn most(&self, figure: fn(&Resources) -> u32) -> u32 {
        self.entries.iter().map(figure).fold(0, u32::max)
    }
}

impl Pair<'_> {
    fn ratio(&self, count: usize) -> f64 {
        self.ours.counts[count] as f64 / self.twin.counts[count] as f64
    }

    fn row(&self) -> [String; HEADINGS.len()] {
        let resource = |figure| format!("{} / {}", self.ours.most(figure), self.twin.most(figure));
        let count = |count: usize| format!("{} / {}", self.ours.counts[count], self.twin.counts[count]);
        let ratio = |count| format!("{:.2}", self.ratio(count));
        [
            self.name.to_owned(),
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
}
