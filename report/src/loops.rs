//! Which thread got which iteration of each divided loop.

use ferry_abi::record::{Loop, LoopId};
use ferry_diagnostics::Sources;
use ferry_middle::device::{KernelDecisions, LoopDecision};
use serde::Serialize;

use crate::source::Located;

#[derive(Serialize)]
pub struct DividedLoop<'a> {
    #[serde(flatten)]
    place: Located,
    /// How many loops `collapse` has joined in it.
    depth: usize,
    /// The divided loops around it, and the iteration that each was in.
    within: Vec<(Located, u64)>,
    iterations: u64,
    workers: &'a [Option<(u64, u32)>],
    is_shared: bool,
}

/// In the order of the source.
pub fn describe<'a>(
    runs: &'a [Loop],
    kernels: &[KernelDecisions],
    sources: &Sources,
) -> Vec<DividedLoop<'a>> {
    let decision = |id: LoopId| kernels.iter().flat_map(|kernel| &kernel.loops).find(|it| it.id() == id);
    let locate = |decision: &LoopDecision| Located::of(decision.span, sources);
    let describe = |run: &'a Loop| {
        let own = decision(run.id)?;
        let within =
            run.within.iter().filter_map(|(id, iteration)| Some((locate(decision(*id)?), *iteration)));
        let Loop { iterations, is_shared, ref workers, .. } = *run;
        Some(DividedLoop {
            place: locate(own),
            depth: own.depth,
            within: within.collect(),
            iterations,
            workers,
            is_shared,
        })
    };
    runs.iter().filter_map(describe).collect()
}
