//! Work that runs beside the thread that asked for it: constructs with `nowait`, and the asynchronous copy routines.
//!
//! Each is a `job`, which one of the `workers` runs once the jobs that it follows allow that. Its `creator` finds those
//! from the `depend` clauses. To the program it is a task, for which `taskwait`, barriers and host tasks must wait:
//!
//! | created | it is awaited by |
//! |---|---|
//! | in a parallel region | a task of libgomp's with the same dependences, which does nothing else |
//! | outside one, where libgomp keeps no tasks | the `hooks` in front of libgomp's functions |

mod creator;
mod events;
mod hooks;
mod job;
mod lanes;
mod workers;

use std::ops::Range;
use std::sync::Arc;

pub use self::hooks::as_initial_thread;
use self::job::Job;
pub use self::lanes::{Load, Turn, blame};
pub use self::workers::is_worker;
use crate::construct::{Construct, Directive, Item};
use crate::device::Device;
use crate::error::Result;
use crate::libgomp::{self, DependenceList};
use crate::observe::{self, Event};

/// The host memory that a construct names.
#[derive(Default)]
pub struct Footprint {
    pub device: usize,
    /// `None` for work that does not look at the device's table.
    pub directive: Option<Directive>,
    pub ranges: Vec<Range<u64>>,
}

impl Footprint {
    pub fn new(device: &Device, directive: Directive, items: &[Item]) -> Self {
        let named = items.iter().filter(|item| !item.has(ferry_abi::call::MapFlags::FIRSTPRIVATE));
        // A pointer that is only looked up stands for one byte.
        let ranges =
            named.map(|Item { range, .. }| range.start..range.end.max(range.start.saturating_add(1)));
        Self::of_ranges(device, directive, ranges.collect())
    }

    fn of_ranges(device: &Device, directive: Directive, mut ranges: Vec<Range<u64>>) -> Self {
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let is_joined = next.start <= kept.end;
            kept.end = if is_joined { kept.end.max(next.end) } else { kept.end };
            is_joined
        });
        Self { device: device.number, directive: Some(directive), ranges }
    }

    fn changes_mappings(&self) -> bool {
        matches!(self.directive, Some(Directive::EnterData | Directive::ExitData))
    }

    fn removes_mappings(&self) -> bool {
        matches!(self.directive, Some(Directive::ExitData | Directive::DataEnd))
    }

    fn meets(&self, other: &Self) -> bool {
        let is_met = |range: &Range<u64>| {
            let next = other.ranges.get(other.ranges.partition_point(|it| it.end <= range.start));
            next.is_some_and(|it| it.start < range.end)
        };
        self.device == other.device && self.ranges.iter().any(is_met)
    }
}

/// Makes `work` a child of the current task. It must start by waiting for its [`Turn`], or by queueing with that.
pub fn defer(dependences: DependenceList, footprint: Footprint, work: impl FnOnce(&Turn) + Send + 'static) {
    let level = libgomp::omp_get_level();
    // Only libgomp knows when a host task has ended, and whether a task is cancelled.
    let is_up_to_libgomp = level > 0
        && (libgomp::omp_get_cancellation() != 0
            || (!dependences.is_empty() && hooks::may_have_tasks(level)));
    // No job can follow a task of libgomp's, and so keep the order of mappings with it.
    let would_lose_order = is_up_to_libgomp && footprint.changes_mappings()
        || !creator::team_tasks_before(&footprint).is_empty();
    if would_lose_order
        || observe::wants_one_at_a_time()
        || !hooks::are_in_place()
        || !workers::take_jobs()
        || !creator::exists()
    {
        hooks::wait_for(dependences);
        observe::emit(Event::Deferring { dependences });
        work(&Turn::default());
        return observe::emit(Event::Deferred);
    }
    if is_up_to_libgomp {
        let (earlier, footprint) = (creator::order_of_mappings(&footprint), Arc::new(footprint));
        creator::adopt_team_task(footprint.clone());
        return DependenceList::with_addresses(
            dependences.iter().chain([creator::token(&footprint)]),
            |all| {
                libgomp::spawn(all, move || {
                    job::complete(&earlier);
                    work(&Turn::default());
                    drop(footprint);
                });
            },
        );
    }
    let job = Arc::new(Job::new(footprint, Some(Box::new(work))));
    job.start_after(creator::adopt(&job, hooks::family(), dependences));
    if level > 0 {
        libgomp::spawn(dependences, move || job::complete(&[job]));
    }
}

/// Whether the calling thread runs deferred work, and no thread is waiting for any.
pub fn is_unawaited() -> bool {
    is_worker() && !job::is_any_awaited() && !workers::are_awaited()
}

/// Holds a synchronous construct back until the thread's deferred ones have made the mappings that it names, and have
/// done with those that it removes.
pub fn await_mappings(device: &Device, directive: Directive, construct: &Construct) -> Result<()> {
    creator::forget_complete();
    if !creator::has_jobs() {
        return Ok(());
    }
    let mut footprint = Footprint::new(device, directive, &construct.items);
    job::complete(&creator::mapping_changes(&footprint));
    if footprint.removes_mappings() {
        footprint = Footprint::of_ranges(device, directive, device.ending_mappings(construct)?);
        job::complete(&creator::order_of_mappings(&footprint));
        let tasks = creator::team_tasks_before(&footprint);
        if !tasks.is_empty() {
            DependenceList::with_addresses(tasks.iter().map(creator::token), hooks::wait_for);
        }
    }
    Ok(())
}
