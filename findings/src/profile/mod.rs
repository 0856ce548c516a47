//! Turns the costs of a run into what `ferry profile` says.
//!
//! `kernel` finds each counted instruction in the syntax tree. `causes` picks out the code that wastes something, with
//! `branches` for what idles lanes. `mended` estimates the kernel again without that waste.
//! What would gain enough gets its `words`.

mod branches;
mod causes;
mod kernel;
mod mended;
mod record;
mod spots;
mod text;
mod transfers;
mod words;

use std::collections::HashMap;

use ferry_cost::overlap::{self, Load};
use ferry_cost::run::Run;
use ferry_cost::{Gpu, HostMemory, Resources};
use ferry_diagnostics::{Diagnostic, Sources};
use ferry_frontend::ast::TranslationUnit;
use ferry_middle::DeviceConstructs;
use ferry_middle::device::DeviceProgram;

use self::causes::{Cause, Kind};
use self::kernel::Kernel;
use self::spots::Spots;
pub use self::text::Summary;
use crate::{Finding, is_silenced};

/// A finding must save this part of its kernel's time. One about copies must save this part of the run's.
const LEAST_SAVING: f64 = 0.1;
/// A launch that a few threads finish in about this time has too little work to spread.
const LEAST_SECONDS_TO_SPREAD: f64 = 1e-6;

/// The build that ran.
#[derive(Clone, Copy)]
pub struct ProfiledProgram<'a> {
    pub units: &'a [TranslationUnit],
    pub constructs: &'a DeviceConstructs,
    pub device: Option<&'a DeviceProgram>,
    pub sources: &'a Sources,
}

pub struct Profile<'a> {
    gpu: &'a Gpu,
    run: &'a Run,
    sources: &'a Sources,
    /// The costliest first.
    kernels: Vec<Kernel<'a>>,
    /// Those that save most first.
    advice: Vec<Advice>,
}

struct Advice {
    finding: Finding,
    /// The estimates of its kernel, or for copies of the run, as it is and with the fix.
    before: f64,
    after: f64,
}

impl<'a> Profile<'a> {
    /// `resources` has what `ptxas` gave each symbol, if it was found.
    pub fn new(
        run: &'a Run,
        gpu: &'a Gpu,
        resources: &HashMap<String, Resources>,
        program: ProfiledProgram<'a>,
    ) -> Self {
        let (spots, sources) = (Spots::of(run, program), program.sources);
        let ran = run.kernels.iter().filter(|kernel| !kernel.launches.is_empty());
        let mut kernels =
            Vec::from_iter(ran.map(|kernel| Kernel::new(kernel, gpu, resources, &spots, program.device)));
        kernels.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        let mut advice = Vec::from_iter(kernels.iter().flat_map(|kernel| advise(kernel, sources)));
        let mut profile = Self { gpu, run, sources, kernels, advice: Vec::new() };
        advice.extend(transfers::advise(&profile, &spots));
        advice.retain(|it| !is_silenced(&it.finding.diagnostic, sources));
        advice.sort_by(|a, b| (b.before - b.after).total_cmp(&(a.before - a.after)));
        profile.advice = advice;
        profile
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.advice.iter().map(|advice| advice.finding.shown()).collect()
    }

    fn launches(&self) -> u64 {
        self.kernels.iter().map(|kernel| kernel.totals.launches).sum()
    }

    fn call_seconds(&self) -> f64 {
        self.gpu.call_seconds(self.launches(), self.run.waits)
    }

    fn copy_seconds(&self, memory: HostMemory) -> f64 {
        self.run.transfers.iter().map(|it| self.gpu.copy_seconds(it.copies, it.bytes, memory)).sum()
    }

    /// The part of [`Profile::seconds`] that `nowait` hides. Each launch of a kernel is taken to be as long as its others.
    fn hidden_seconds(&self) -> f64 {
        let launch_seconds = |ran: &ferry_cost::run::Kernel| {
            let kernel = self.kernels.iter().find(|kernel| std::ptr::eq(kernel.run, ran));
            kernel.map_or(0.0, |kernel| kernel.seconds / kernel.totals.launches as f64)
        };
        let launches = Vec::from_iter(self.run.kernels.iter().map(launch_seconds));
        overlap::hidden_seconds(&self.run.schedule, |load| match load {
            Load::Copy { bytes, .. } => self.gpu.copy_seconds(1, bytes, HostMemory::Pageable),
            Load::Kernel(index) => launches[index],
        })
    }

    /// Of all that involves the device, one thing after another, with copies from pageable memory.
    fn seconds(&self) -> f64 {
        let kernels: f64 = self.kernels.iter().map(|kernel| kernel.seconds).sum();
        kernels + self.call_seconds() + self.copy_seconds(HostMemory::Pageable)
    }
}

/// One waste can hide another, since only the tightest limit counts. So the fixes that gain enough are applied, and the
/// others are tried again.
fn advise(kernel: &Kernel, sources: &Sources) -> Vec<Advice> {
    let causes = causes::find(kernel);
    let (mut open, mut applied, mut advice) = (Vec::from_iter(&causes), Vec::<&Cause>::new(), Vec::new());
    let mut before = kernel.seconds;
    loop {
        let gains = |cause: &&Cause| {
            let after = mended::seconds(kernel, &[&applied[..], &[*cause]].concat());
            let launches = if matches!(cause.kind, Kind::FewThreads(_)) { kernel.totals.launches } else { 0 };
            let least = (LEAST_SAVING * before).max(LEAST_SECONDS_TO_SPREAD * launches as f64);
            (before - after >= least).then_some(after)
        };
        let mut gainful = Vec::new();
        open.retain(|cause| gains(cause).map(|after| gainful.push((*cause, after))).is_none());
        if gainful.is_empty() {
            return advice;
        }
        for &(cause, after) in &gainful {
            let Some(mut finding) = words::describe(kernel, cause, sources) else { continue };
            let condition = if applied.is_empty() { "" } else { ", after its other fixes" };
            finding.diagnostic.message += &gain_in_words(&format!("`{}`", kernel.run.name), before / after);
            finding.diagnostic.message += condition;
            advice.push(Advice { finding, before, after });
        }
        applied.extend(gainful.into_iter().map(|(cause, _)| cause));
        before = mended::seconds(kernel, &applied);
    }
}

fn gain_in_words(what: &str, gain: f64) -> String {
    format!("; by the estimate, {what} could be {} times as fast", text::figure(gain))
}
