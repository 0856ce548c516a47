//! Runs the kernels of `ferry report`'s other builds within the program's only run.
//!
//! Before a launch, each other build's kernel runs on the same device memory with its output discarded, and the
//! simulator then undoes what it did. That is a *rehearsal*. So every build gets the launch's input, and the program
//! sees only its own kernel's results.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use ferry_abi::manifest::{CONTROLS, DEVICE_NUMBERS, Kernel, Manifest, TEAM_LIMITS, Variable, host_pointer};
use ferry_abi::printing::{MAILBOX, TALLY};
use ferry_abi::record::{BUILDS_VARIABLE, Difference, OtherBuild, OtherBuilds, Purpose, Rehearsed};
use ferry_cost::counts::Launches;
use ferry_simulator::{Effects, Meter, Profiler, Rehearsal, Watcher};

use crate::backend::{LaunchOutcome, Module, parameter_bytes};
use crate::device::LoadedKernel;
use crate::error::{Error, Result};
use crate::launch::PreparedLaunch;
use crate::observe::{self, check, record};
use crate::{lock, process, watchdog};

pub struct RehearsedBuild {
    pub code: OtherBuild,
    profiler: Arc<Profiler>,
    /// It has a cache of its own, which the other builds do not warm.
    meter: Arc<Meter>,
    results: Mutex<Rehearsed>,
}

/// One build's version of a kernel.
pub struct RehearsedKernel {
    pub build: &'static RehearsedBuild,
    /// Among the build's kernels.
    pub index: usize,
    pub kernel: LoadedKernel,
}

/// The manifest of the program that they are builds of, and the builds.
static BUILDS: LazyLock<Option<(Manifest, Vec<RehearsedBuild>)>> = LazyLock::new(|| {
    let path = std::env::var_os(BUILDS_VARIABLE)?;
    let read = || Ok::<_, std::io::Error>(serde_json::from_slice(&std::fs::read(&path)?)?);
    let OtherBuilds { original, builds } = process::or_exit(
        read().map_err(|error| Error::new(format!("cannot read {}: {error}", path.display()))),
    );
    let build = |code| RehearsedBuild {
        code,
        profiler: Arc::default(),
        meter: Meter::new(ferry_cost::H100).into(),
        results: Mutex::default(),
    };
    Some((original, builds.into_iter().map(build).collect()))
});

/// Precedes `main`, which may change the environment.
pub fn start() {
    LazyLock::force(&BUILDS);
}

/// Loads a program's other builds. They use the variables of its own module.
pub fn load(
    manifest: &Manifest,
    module: &dyn Module,
) -> Result<Vec<(&'static RehearsedBuild, Box<dyn Module>)>> {
    let builds = BUILDS.iter().filter(|(original, _)| original == manifest).flat_map(|(_, builds)| builds);
    let symbol = |Variable { symbol, .. }: &Variable| {
        if manifest.shares_memory { host_pointer(symbol) } else { symbol.clone() }
    };
    let functions = manifest.indirect_functions.iter().map(|it| host_pointer(it));
    let symbols: Vec<String> = manifest.variables.iter().map(symbol).chain(functions).collect();
    let shared: Vec<&str> = symbols
        .iter()
        .map(String::as_str)
        .chain([DEVICE_NUMBERS, TEAM_LIMITS, CONTROLS, TALLY, MAILBOX])
        .collect();
    let load = |build: &'static RehearsedBuild| {
        let ptx = CString::new(&*build.code.ptx).map_err(Error::new)?;
        Ok((build, module.load_beside(&ptx, &shared)?))
    };
    builds.map(load).collect()
}

/// Whether the checker sees a kernel's launches in rehearsals.
pub fn is_checked(kernel: &Kernel) -> bool {
    let builds = BUILDS
        .iter()
        .flat_map(|(_, builds)| builds)
        .filter(|it| it.code.purpose == Purpose::Check && lock(&it.results).failure.is_none());
    builds.flat_map(|build| &build.code.kernels).any(|it| it.name == kernel.name && it.file == kernel.file)
}

/// For the end of the record.
pub fn take_results() -> impl Iterator<Item = Rehearsed> {
    BUILDS.iter().flat_map(|(_, builds)| builds).map(|build| Rehearsed {
        profiles: record::describe_profiles(&build.profiler).collect(),
        ..std::mem::take(&mut *lock(&build.results))
    })
}

/// For each build, what its launches cost.
pub fn take_launches() -> Vec<Vec<Launches>> {
    BUILDS.iter().flat_map(|(_, builds)| builds).map(|build| build.meter.take()).collect()
}

/// The rehearsals for one launch.
pub struct Rehearsals {
    /// Those that the launch is to be compared with.
    compared: Vec<(&'static RehearsedBuild, Effects)>,
    /// No other host thread's kernel may change their input before the launch has had it.
    _turn: MutexGuard<'static, ()>,
}

impl Rehearsals {
    /// A build is dropped at its first failure.
    pub fn hold<'a>(
        rehearsed_kernels: &'a [RehearsedKernel],
        prepare: impl Fn(&'a LoadedKernel) -> Result<PreparedLaunch<'a>>,
    ) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let mut rehearsals = Self { compared: Vec::new(), _turn: lock(&TURN) };
        for rehearsed @ RehearsedKernel { build, kernel, .. } in rehearsed_kernels {
            if lock(&build.results).failure.is_some() {
                continue;
            }
            let outcome = observe::unobserved(|| prepare(kernel)).and_then(|launch| {
                let effects = rehearsed.rehearse(&launch);
                launch.release().and(effects)
            });
            match (outcome, build.code.purpose) {
                (Ok(effects), Purpose::Comparison) => rehearsals.compared.push((build, effects)),
                (Ok(_), _) => {}
                (Err(error), purpose) => {
                    if purpose == Purpose::Check {
                        check::stop_at(&error);
                    }
                    lock(&build.results).failure = Some(error.to_string());
                }
            }
        }
        rehearsals
    }

    /// Makes the launch itself.
    pub fn perform(self, launch: &PreparedLaunch) -> Result<LaunchOutcome> {
        let (simulator, kernel) = launch.kernel.simulated();
        let (grid, block) = launch.shape.dimensions();
        let (parameters, mut effects) = (parameter_bytes(&launch.parameters), Effects::default());
        let mut run = || {
            let result;
            (result, effects) = simulator.launch_noting_effects(kernel, grid, block, &parameters);
            result
        };
        let unwatching = check::device_of(simulator).filter(|_| !check::watches(launch.kernel.description));
        let result = match unwatching {
            Some(checked) => checked.launch(grid[0], block[0], |_| run()),
            None => run(),
        };
        if let Some(checked) = unwatching {
            effects.written.iter().for_each(|bytes| checked.note_unseen_device_write(bytes));
        } else if result.is_err() {
            // The checked build's rehearsal has already reported what there is to find in this kernel.
            check::checker().inspect(|checker| checker.stop());
        }
        let effects = lasting(effects, launch);
        for (build, rehearsed) in self.compared.iter().filter(|_| result.is_ok()) {
            if lock(&build.results).difference.is_none() {
                let difference = difference(launch, &effects, rehearsed)?;
                lock(&build.results).difference = difference;
            }
        }
        Ok(result.into())
    }
}

impl RehearsedKernel {
    fn rehearse(&self, launch: &PreparedLaunch) -> Result<Effects> {
        let RehearsedBuild { code: OtherBuild { purpose, .. }, profiler, meter, results } = self.build;
        let (simulator, kernel) = launch.kernel.simulated();
        let (grid, block) = launch.shape.dimensions();
        let mut effects = Effects::default();
        let mut run = |watcher: Option<&dyn Watcher>| {
            let (profiler, meter) =
                (*purpose == Purpose::Comparison).then(|| (profiler.clone(), meter.clone())).unzip();
            let how = Rehearsal { watcher, profiler, meter };
            let result;
            (result, effects) =
                simulator.rehearse(kernel, grid, block, &parameter_bytes(&launch.parameters), how);
            result
        };
        let result =
            watchdog::limit(launch.kernel.description, || match (purpose, check::device_of(simulator)) {
                (Purpose::Check, Some(checked)) => {
                    checked.launch(grid[0], block[0], |watcher| run(Some(watcher)))
                }
                (Purpose::Iterations, _) => run(Some(&record::iteration_watcher())),
                _ => run(None),
            });
        let counts = result.map_err(|fault| launch.explain(&fault))?;
        let mut results = lock(results);
        let costs = results.costs.entry(self.index).or_default();
        costs.warp_instructions += counts.warp_instructions;
        costs.global_sectors += counts.global_sectors;
        costs.barriers += counts.barriers;
        Ok(lasting(effects, launch))
    }
}

/// Without the changes to memory that ends with the launch.
fn lasting(mut effects: Effects, launch: &PreparedLaunch) -> Effects {
    effects.changes.retain(|allocation, _| !launch.temporaries.contains(allocation));
    effects
}

fn difference(launch: &PreparedLaunch, own: &Effects, rehearsed: &Effects) -> Result<Option<Difference>> {
    let mut changed = own.changes.keys().chain(rehearsed.changes.keys());
    let (mut deeds, mut lines) = (Vec::new(), [None, None]);
    if let Some(allocation) = changed.find(|it| own.changes.get(it) != rehearsed.changes.get(it)) {
        let state = launch.device.state()?;
        let mapping = state.table.iter().find(|mapping| mapping.device == *allocation);
        let place = mapping.map_or("memory that is not mapped".into(), |mapping| mapping.origin.to_string());
        deeds.push(format!("leaves other bytes in {place}"));
    }
    if own.output != rehearsed.output {
        deeds.insert(0, "prints something else".into());
        if let (Some(own), Some(rehearsed)) = (&own.printed, &rehearsed.printed) {
            lines = [surplus_line(own, rehearsed), surplus_line(rehearsed, own)];
        }
    }
    let sentence = || format!("Kernel `{}` {}.", launch.kernel.description.name, deeds.join(", and "));
    Ok((!deeds.is_empty()).then(|| Difference { sentence: sentence(), lines }))
}

/// A line that `text` has more often than `other`. Threads print in any order, so it is the least such line.
fn surplus_line(text: &[u8], other: &[u8]) -> Option<String> {
    let mut surplus = BTreeMap::<_, i64>::new();
    for (text, weight) in [(text, 1), (other, -1)] {
        text.split_inclusive(|byte| *byte == b'\n')
            .for_each(|line| *surplus.entry(line).or_default() += weight);
    }
    let (line, _) = surplus.into_iter().find(|(_, surplus)| *surplus > 0)?;
    Some(String::from_utf8_lossy(line.strip_suffix(b"\n").unwrap_or(line)).into_owned())
}
