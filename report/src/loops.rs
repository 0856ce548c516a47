//! Which thread got which iteration of each divided loop.

use ferry_abi::record::{Loop, LoopId};
use ferry_diagnostics::{Sources, Span};
use ferry_middle::device::{KernelDecisions, loop_id};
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

/// In the order of the source. The kernels' decisions have the loops that ferry spreads, and `marked` also those of the
/// functions that they call.
pub fn describe<'a>(
    runs: &'a [Loop],
    kernels: &[KernelDecisions],
    marked: &[(Span, usize)],
    sources: &Sources,
) -> Vec<DividedLoop<'a>> {
    let find = |id: LoopId| {
        let decided = kernels.iter().flat_map(|kernel| &kernel.loops).map(|it| (it.span, it.depth));
        let (span, depth) = decided.chain(marked.iter().copied()).find(|(span, _)| loop_id(*span) == id)?;
        Some((Located::of(span, sources), depth))
    };
    let describe = |run: &'a Loop| {
        let (place, depth) = find(run.id)?;
        let within = run.within.iter().filter_map(|(id, iteration)| Some((find(*id)?.0, *iteration)));
        let Loop { iterations, is_shared, ref workers, .. } = *run;
        Some(DividedLoop { place, depth, within: within.collect(), iterations, workers, is_shared })
    };
    runs.iter().filter_map(describe).collect()
}
