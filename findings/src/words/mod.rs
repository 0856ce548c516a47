//! Puts each of the checker's facts into words, with its fix. There is a file for each family of them.

mod advice;
mod bounds;
mod copies;
mod deferred;
mod numbers;
mod races;
mod waits;

use ferry_abi::call::MapFlags;
use ferry_abi::check::{self, Access, Agent, Fact, Item, Line};
use ferry_diagnostics::Diagnostic;
use ferry_frontend::ast::{Construct, Leaf, Node};

use super::finding::Finding;
use super::fix::Fix;
use super::program::{CheckedProgram, Spot};
use crate::Bug;

struct Words<'a> {
    program: CheckedProgram<'a>,
    /// The `target` construct that was running.
    kernel: Option<(Spot<'a>, &'a Construct)>,
    seen: &'a check::Finding,
    all: &'a [check::Finding],
}

/// Unless the program `has_all_source`, a fact may be about a construct that cannot be shown, and is left out.
pub fn describe_all(
    program: CheckedProgram,
    all: &[check::Finding],
    has_all_source: bool,
) -> Result<Vec<Finding>, Bug> {
    let describe = |seen: &check::Finding| {
        let kernel = seen.kernel.as_ref().and_then(|line| program.construct(line));
        let finding = Words { program, kernel, seen, all }.describe();
        match finding {
            Some(finding) => Some(Ok(Finding { count: seen.count, ..finding })),
            None => has_all_source.then(|| Err(Bug(format!("the source has no place for {:?}", seen.fact)))),
        }
    };
    all.iter().filter_map(describe).collect()
}

impl Words<'_> {
    fn describe(&self) -> Option<Finding> {
        match &self.seen.fact {
            Fact::HostPointer { access, address, pointee, argument } => {
                self.host_pointer(*access, *address, pointee.as_ref(), argument.as_ref())
            }
            Fact::DevicePointer { access } => self.device_pointer(*access),
            Fact::Dangling { access, object } => self.dangling(*access, object),
            Fact::OutOfBounds { access, at, host_extent, .. } => {
                self.out_of_bounds(*access, at, host_extent.as_ref())
            }
            Fact::LongSection { item, declared, host_extent, is_used } => {
                self.long_section(item, *declared, host_extent, *is_used)
            }
            Fact::ForeignStack { access, owner, object } => self.foreign_stack(*access, *owner, object),
            Fact::Unwritten { read, at } => self.unwritten(*read, at),
            Fact::StaleOnDevice { read, at, write, skipped, is_attached } => {
                self.stale_on_device(*read, at, *write, skipped.as_ref(), *is_attached)
            }
            Fact::StaleOnHost { read, at, write, why } => self.stale_on_host(*read, at, *write, why),
            Fact::Clobbered { read, at, write, by } => self.clobbered(*read, at, *write, by),
            Fact::Unordered { read, at, write, writer, update } => {
                self.unordered(*read, at, *write, writer, update.as_ref())
            }
            Fact::DeferredRace { at, earlier, later } => self.deferred_race(at, earlier, later),
            Fact::LostWrite { capture, write, read } => self.lost_write(*capture, *write, *read),
            Fact::Race { at, accesses, in_critical } => self.race(at, *accesses, *in_critical),
            Fact::Dependence { directive, is_simd, at, accesses, distance } => {
                self.dependence(*directive, *is_simd, at, *accesses, *distance)
            }
            Fact::RaceByChance { at, accesses } => self.race_by_chance(at, *accesses),
            Fact::TaskRace { task, at, accesses, is_creator } => {
                self.task_race(*task, at, *accesses, *is_creator)
            }
            Fact::LockOrder { steps } => self.lock_order(steps),
            Fact::NonFinite { site, agent, operands, result } => {
                self.non_finite(*site, *agent, operands, result)
            }
            Fact::DivergedBarrier { region, groups } => self.diverged_barrier(*region, groups),
            Fact::SkippedConstruct { met, threads } => self.skipped_construct(met, *threads),
            Fact::Deadlock { waiting, holding } => self.deadlock(waiting, holding),
            Fact::RuntimeError { message, at } => self.runtime_error(message, at.as_ref()),
            Fact::UnchangedCopy { item, to_device, bytes } => self.unchanged_copy(item, *to_device, *bytes),
            Fact::RoundTrip { back, again, bytes } => self.round_trip(back, again, *bytes),
            Fact::UpdateOfAbsent { item } => self.update_of_absent(item),
            Fact::PoorlyDivided { site, division, iterations, teams, .. } => {
                self.poorly_divided(*site, *division, *iterations, *teams)
            }
        }
    }

    /// The runtime has already printed the details of this error.
    fn runtime_error(&self, message: &str, at: Option<&Line>) -> Option<Finding> {
        let functions = self.program.units.iter().flat_map(|unit| &unit.functions);
        let start = functions.filter(|it| it.definition.is_some()).max_by_key(|it| &*it.name == "main");
        let span = at.and_then(|line| self.program.first_on(line)).or(start.map(|it| it.span))?;
        let finding = Finding::new(Diagnostic::error("runtime-error", span, message), "the run ends here");
        Some(finding.with_fix(Fix::in_words("mend this first, since nothing after it was checked")))
    }

    /// An error at an access, labelled with who made it.
    fn error(&self, kind: &'static str, access: Access, message: String) -> Option<Finding> {
        let span = self.program.span(access.site)?;
        Some(Finding::new(Diagnostic::error(kind, span, message), format!("{} here", self.deed(access))))
    }

    /// Teams go unmentioned in a kernel that has none.
    fn agent(&self, agent: Agent) -> String {
        let is_league = |node: Node| node.as_construct().is_some_and(|it| it.leaves.contains(&Leaf::Teams));
        let kernel = self.kernel.as_ref().and_then(|(code, _)| code.path.last());
        match (agent, kernel.is_none_or(|kernel| kernel.path_to(&is_league).is_some())) {
            (Agent::Host, _) => "the host".into(),
            (Agent::Leader { team }, true) => format!("team {team}"),
            (Agent::Leader { .. }, false) => "the device".into(),
            (Agent::Thread { team, thread }, true) => format!("thread {thread} of team {team}"),
            (Agent::Thread { thread, .. }, false) => format!("thread {thread}"),
        }
    }

    fn deed(&self, access: Access) -> String {
        format!("{} {}", self.agent(access.agent), verb(access))
    }
}

fn flags(item: &Item) -> MapFlags {
    MapFlags::from_bits_truncate(item.flags)
}

fn verb(access: Access) -> &'static str {
    if access.writes { "writes" } else { "reads" }
}
