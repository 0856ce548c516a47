//! Threads that wait in vain: `barrier-divergence` and `deadlock`.

use ferry_abi::check::{Agent, Group, Line, Site};
use ferry_diagnostics::{Diagnostic, counted};
use ferry_frontend::ast::{Expression, ExpressionKind, Leaf};

use super::Words;
use crate::finding::Finding;
use crate::fix::Fix;
use crate::naming::threads;
use crate::program::Spot;

const MEET_ALIKE: &str = "every thread of a region must meet the same barriers and worksharing constructs, \
                          in the same order: move this one out of the condition or loop that differs between threads";

/// Such as "threads 0 to 19 of team 0 wait".
fn sentence<Place>(group: &Group<Place>, one: &str, several: &str) -> String {
    let verb = if group.threads.len() == 1 { one } else { several };
    format!("{} of team {} {verb}", threads(&group.threads), group.team)
}

fn starts_region(code: Spot) -> bool {
    let directive = code.path.last().and_then(|node| node.as_construct());
    directive.is_some_and(|it| it.leaves.iter().any(|leaf| matches!(leaf, Leaf::Target | Leaf::Parallel)))
}

impl Words<'_> {
    pub(super) fn diverged_barrier(&self, region: Site, groups: &[Group<Option<Site>>]) -> Option<Finding> {
        let first = groups.iter().find(|group| group.place.is_some())?;
        let (site, all) = (first.place?, groups.iter().map(|group| group.threads.len() as u64).sum());
        let is_written = self.program.code(site).is_some_and(|code| code.directive(&Leaf::Barrier).is_some());
        let barrier = if is_written { "this barrier" } else { "the barrier that ends this construct" };
        let message = format!(
            "only {} of the region's {} reach {barrier}",
            first.threads.len(),
            counted(all, "thread")
        );
        let diagnostic = Diagnostic::error("barrier-divergence", self.program.span(site)?, message);
        let mut finding = Finding::new(diagnostic, sentence(first, "waits here", "wait here"));
        for group in groups {
            finding = match group.place {
                Some(site) => {
                    finding.and(self.program.span(site), sentence(group, "waits here", "wait here"))
                }
                None => finding.and(
                    self.program.span(region),
                    sentence(group, "leaves this region", "leave this region"),
                ),
            };
        }
        let has_left = groups.iter().any(|group| group.place.is_none());
        let ending = if has_left { "; the team's later accesses were not checked for races" } else { "" };
        Some(finding.with_fix(Fix::in_words(format!("{MEET_ALIKE}{ending}"))))
    }

    pub(super) fn skipped_construct(&self, met: &Group<Site>, threads: u32) -> Option<Finding> {
        let (some, all) = (met.threads.len(), counted(threads.into(), "thread"));
        let message = format!("only {some} of the region's {all} meet this construct in step");
        let diagnostic = Diagnostic::error("barrier-divergence", self.program.span(met.place)?, message);
        Some(
            Finding::new(diagnostic, sentence(met, "meets it", "meet it"))
                .with_fix(Fix::in_words(MEET_ALIKE)),
        )
    }

    pub(super) fn deadlock(&self, waiting: &[Group<Line>], holding: &[Group<Site>]) -> Option<Finding> {
        let kernel = self.kernel.as_ref().map(|(_, directive)| directive.span);
        let is_at_lock =
            |group: &&Group<Line>| holding.iter().any(|held| self.is_on_line(held.place, &group.place));
        let place = |group: &Group<Line>| self.program.first_on(&group.place);
        let is_in_region = |group: &&Group<Line>| {
            place(group).and_then(|span| self.program.at(span)).is_some_and(|it| it.expression().is_some())
        };
        let first = waiting.iter().find(is_at_lock).or(waiting.iter().find(is_in_region)).or(waiting.first());
        let mut message =
            first.map_or_else(|| "the kernel waits".into(), |it| sentence(it, "waits", "wait")) + " for ever";
        if let Some(holder) = holding.first() {
            let line = self.program.line(self.program.span(holder.place)?);
            message += &format!(", and {} the lock from line {line}", sentence(holder, "holds", "hold"));
        }
        let here = first.map_or_else(|| "here".into(), |it| sentence(it, "waits here", "wait here"));
        let mut finding =
            Finding::new(Diagnostic::error("deadlock", first.and_then(place).or(kernel)?, message), here);
        for group in waiting {
            let is_done = place(group).and_then(|span| self.program.at(span)).is_some_and(starts_region);
            let verbs = if is_done {
                ("waits at the end of this", "wait at the end of this")
            } else {
                ("waits here", "wait here")
            };
            finding = finding.and(place(group), sentence(group, verbs.0, verbs.1));
        }
        for group in holding {
            finding = finding
                .and(self.program.span(group.place), sentence(group, "took a lock here", "took a lock here"));
        }
        let lock = holding.iter().find_map(|held| self.lock_argument(held.place));
        let fix = match (&lock, holding.is_empty()) {
            (Some(lock), _) => format!(
                "release the lock on every path, with `omp_unset_lock({lock})`; take several locks in one order, \
                 and hold none at a barrier"
            ),
            (None, false) => "nest `critical` sections in one order only, and hold none at a barrier".into(),
            (None, true) => {
                "no thread is left that could end the wait: let one write what the others wait for, with \
                             `atomic`, and never wait for another team, which need not have started"
                    .into()
            }
        };
        Some(
            finding
                .about(lock.map(|lock| lock.trim_start_matches('&').to_owned()))
                .with_fix(Fix::in_words(fix)),
        )
    }

    pub(super) fn lock_order(&self, steps: &[(Agent, [Site; 2])]) -> Option<Finding> {
        let [(first, [_, site]), (second, _), rest @ ..] = steps else { return None };
        let (first, second) = (self.agent(*first), self.agent(*second));
        let message = match rest.len() {
            0 => format!(
                "{first} and {second} take two locks in opposite orders, and can wait for each other for ever"
            ),
            _ => format!(
                "{} threads each take a lock that the next one holds, and can wait for ever",
                steps.len()
            ),
        };
        let diagnostic = Diagnostic::error("deadlock", self.program.span(*site)?, message);
        let mut finding = Finding::new(diagnostic, format!("{first} takes its second lock here"));
        for (agent, [held, wanted]) in steps {
            let agent = self.agent(*agent);
            finding = finding
                .and(self.program.span(*held), format!("{agent} takes its first lock here"))
                .and(self.program.span(*wanted), format!("{agent} takes its second lock here"));
        }
        Some(
            finding.with_fix(Fix::in_words(
                "this run escaped by chance: take the locks in one order everywhere",
            )),
        )
    }

    fn is_on_line(&self, site: Site, line: &Line) -> bool {
        self.program.span(site).is_some_and(|span| self.program.line(span) == line.line)
    }

    /// The argument of the call that took a lock.
    fn lock_argument(&self, site: Site) -> Option<String> {
        let call = self.program.code(site)?.expression().map(Expression::without_conversions)?;
        let ExpressionKind::Call { arguments, .. } = &call.kind else { return None };
        Some(self.program.text(arguments.first()?.span))
    }
}
