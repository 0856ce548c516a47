//! The estimated time of each workload's kernels on an H100, beside those of its CUDA twin, and of clang's and GCC's builds.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::measure::{Bench, refusal};
use crate::peers::Peer;
use crate::rivals;
use crate::support::{Outcome, ferry, read, succeed};
use crate::table::{self, Target};
use crate::workloads::{Workload, source};

const MEAN_LIMIT: f64 = 1.10;
const WORST_LIMIT: f64 = 1.5;
/// Which team misses in L2 depends on the order in which teams run. So a simulator gets one thread, which fixes that
/// order, and the workloads share the cores.
pub const ONE_THREAD: (&str, &str) = ("FERRY_SIM_THREADS", "1");

/// The launches of one kernel, with the field names of `ferry profile --json`.
#[derive(Serialize, Deserialize)]
pub struct KernelTime {
    pub estimated_seconds: f64,
    pub limit: String,
    pub launches: u64,
    pub teams: u64,
    pub threads: u64,
    pub registers: u64,
}

/// The kernels of one call. There is at least one.
struct Call(Vec<KernelTime>);

impl Call {
    fn seconds(&self) -> f64 {
        self.0.iter().map(|kernel| kernel.estimated_seconds).sum()
    }

    fn costliest(&self) -> &KernelTime {
        let by_time = |a: &&KernelTime, b: &&KernelTime| a.estimated_seconds.total_cmp(&b.estimated_seconds);
        self.0.iter().max_by(by_time).expect("a kernel ran")
    }

    fn time_and_limit(&self) -> String {
        format!("{:.2} {}", 1e6 * self.seconds(), self.costliest().limit)
    }

    fn launch(&self) -> String {
        let KernelTime { teams, threads, registers, .. } = self.costliest();
        let launches: u64 = self.0.iter().map(|kernel| kernel.launches).sum();
        let others = if launches > 1 { format!(", of {launches} launches") } else { String::new() };
        format!("{teams} x {threads}, {registers}{others}")
    }
}

fn ours_and_twins(bench: &Bench) -> Outcome<Vec<(Option<Call>, Call)>> {
    let both = |workload| Ok((profile(bench, workload, None)?, Call(rivals::twin(bench, workload)?)));
    bench.every_workload.par_iter().with_max_len(1).map(both).collect()
}

/// A part of what `ferry profile --json` writes.
#[derive(Deserialize)]
pub struct Profile {
    pub estimated_seconds: f64,
    pub estimated_hidden_seconds: f64,
    kernels: Vec<KernelTime>,
}

fn profile(bench: &Bench, workload: &Workload, libdevice: Option<&str>) -> Outcome<Option<Call>> {
    Ok(whole_profile(bench, workload, libdevice)?.map(|profile| Call(profile.kernels)))
}

/// It is absent if ferry refuses the workload. `libdevice` is the value of `FERRY_LIBDEVICE`.
pub fn whole_profile(
    bench: &Bench,
    Workload { name, size, .. }: &Workload,
    libdevice: Option<&str>,
) -> Outcome<Option<Profile>> {
    let path = bench.path(&format!("{name}.{size}.{}.json", libdevice.unwrap_or("profile")));
    if !path.exists() {
        let mut command = ferry();
        command.args(["profile", "-O3", &source(name), "--json"]).arg(&path).args(["--", size]);
        match succeed(command.envs([ONE_THREAD]).envs(libdevice.map(|it| ("FERRY_LIBDEVICE", it)))) {
            Err(said) if refusal(&said).is_some() => return Ok(None),
            other => other?,
        };
    }
    let profile: Profile = serde_json::from_str(&read(&path)?).map_err(|error| error.to_string())?;
    if profile.kernels.is_empty() { Err(format!("{name} launched no kernel")) } else { Ok(Some(profile)) }
}

pub fn without_toolkit(bench: &Bench, workload: &Workload) -> Outcome<Target> {
    let ours = profile(bench, workload, Some("none"))?.ok_or(format!("{} is refused", workload.name))?;
    let ratio = ours.seconds() / Call(rivals::twin(bench, workload)?).seconds();
    let what = format!("estimated time of {} without a toolkit, against CUDA", workload.name);
    Ok(Target::judged(&what, WORST_LIMIT, figure(Some(ratio)), ratio <= WORST_LIMIT))
}

fn shown(call: Option<&Call>, otherwise: &str) -> String {
    call.map_or(otherwise.into(), Call::time_and_limit)
}

fn ratio(call: Option<&Call>, to: Option<&Call>) -> Option<f64> {
    Some(call?.seconds() / to?.seconds())
}

fn figure(ratio: Option<f64>) -> String {
    ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default()
}

pub fn against_twins(bench: &Bench) -> Outcome<Vec<Target>> {
    let (mut rows, mut ratios, mut refused) = (Vec::new(), Vec::new(), Vec::new());
    for (Workload { name, .. }, (ours, twin)) in bench.every_workload.iter().zip(ours_and_twins(bench)?) {
        let ratio = ratio(ours.as_ref(), Some(&twin));
        ratios.extend(ratio.map(|ratio| (&**name, ratio)));
        refused.extend(ours.is_none().then_some(&**name));
        let [times, launch] =
            [shown(ours.as_ref(), "refused"), ours.map(|it| it.launch()).unwrap_or_default()];
        rows.push([name.clone(), times, twin.time_and_limit(), figure(ratio), launch, twin.launch()]);
    }
    println!(
        "Estimated microseconds of one call's kernels, with the costliest's limit; then its launch and registers.\n"
    );
    table::print(["workload", "ferry", "CUDA", "ratio", "ferry: teams x threads, registers", "CUDA"], rows);

    let what = format!("estimated time of {} workloads, against CUDA", ratios.len());
    let mut targets = Vec::new();
    if !ratios.is_empty() {
        targets
            .extend([Target::mean(&what, MEAN_LIMIT, &ratios), Target::worst(&what, WORST_LIMIT, &ratios)]);
    }
    if !refused.is_empty() {
        targets.push(Target::judged("workloads that ferry refuses", "none", refused.join(", "), false));
    }
    Ok(targets)
}

pub fn against_peers(bench: &Bench) -> Outcome<Vec<Target>> {
    let peers = [Peer::clang(), Peer::gcc()];
    // Nothing for a peer that is not installed.
    let mut outcomes = peers.each_ref().map(|peer| {
        let is_installed = peer.build_probe(&bench.path("probe")).is_ok();
        let workloads = bench.every_workload.par_iter().with_max_len(1).filter(|_| is_installed);
        workloads.map(|it| rivals::peer(bench, peer, it).map(Call)).collect::<Vec<_>>().into_iter()
    });
    let (mut rows, mut ratios) = (Vec::new(), [Vec::new(), Vec::new()]);
    for (Workload { name, .. }, (ours, twin)) in bench.every_workload.iter().zip(ours_and_twins(bench)?) {
        let [[clang, to_clang], [gcc, to_gcc]] = [0, 1].map(|index| {
            let (peer, Some(theirs)) = (&peers[index], outcomes[index].next()) else {
                return Default::default();
            };
            let theirs = theirs.inspect_err(|why| println!("{name}, by {}: {why}\n", peer.name)).ok();
            let ratio = ratio(ours.as_ref(), theirs.as_ref());
            ratios[index].extend(ratio.map(|ratio| (&**name, ratio)));
            [shown(theirs.as_ref(), "failed"), figure(ratio)]
        });
        rows.push([
            name.clone(),
            shown(ours.as_ref(), "refused"),
            twin.time_and_limit(),
            clang,
            gcc,
            to_clang,
            to_gcc,
        ]);
    }
    println!("Estimated microseconds of one call's kernels, with the costliest's limit.\n");
    table::print(["workload", "ferry", "CUDA", "clang", "GCC", "ferry / clang", "ferry / GCC"], rows);

    let judge = |(peer, ratios): (&Peer, Vec<_>)| match ratios.len() {
        0 => {
            let what = format!("estimated time, against {}", peer.name);
            vec![Target::unmeasured(&what, 1, "it is not installed, or ran nothing")]
        }
        count => {
            let what = format!("estimated time of {count} workloads, against {}", peer.name);
            vec![Target::mean(&what, 1.0, &ratios), Target::worst(&what, 1.0, &ratios)]
        }
    };
    Ok(peers.iter().zip(ratios).flat_map(judge).collect())
}
