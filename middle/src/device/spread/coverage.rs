//! Finds the reads of a kernel's arrays that can only get what earlier stores to their elements have left.
//!
//! ```c
//! for (int j = 0; j < n; j++) {
//!   for (int k = 0; k < 3; k++) t[k] = ...;
//!   a[j] = t[0] + t[which];
//! }
//! ```
//!
//! The walk follows only whole variables. Here it turns out that `t` carries nothing from one `j` to the next.

use std::ops::Range;

use super::behaviour::*;
use super::value::{Atom, AtomId, Value};
use crate::ir::*;

/// An array with more accesses is not examined.
const MOST_EVENTS: usize = 400;

/// Gives those reads the time of the earliest such store.
pub(super) fn date_reads(found: &mut Behaviour, locals: &Locals) {
    let mut dated = Vec::new();
    for (variable, times) in &found.variables {
        let about = &locals.variables[*variable];
        let is_examined =
            about.scalar.is_none() && times.len() <= MOST_EVENTS && !found.escaped.contains(variable);
        let Some(size) = about.size.fixed().filter(|_| is_examined) else { continue };
        for (at, &time) in times.iter().enumerate() {
            let Action::Read(known) = found.events[time].action else { continue };
            let written = covered_since(found, &found.events[time], &times[..at], 0..size as i64);
            dated.extend(written.filter(|it| *it > known).map(|written| (time, written)));
        }
    }
    dated.into_iter().for_each(|(time, written)| found.events[time].action = Action::Read(written));
}

/// The latest of the `earlier` events from which on stores have covered all that `read` may touch of the `whole` array.
fn covered_since(found: &Behaviour, read: &Event, earlier: &[Time], whole: Range<i64>) -> Option<Time> {
    let mut open = vec![reach(found, read, |_| true).map_or(whole, |(bytes, _)| bytes)];
    earlier.iter().rev().copied().find(|time| {
        let write = &found.events[*time];
        let Some(passed) = loops_passed(found, write, read) else { return false };
        let is_index = |atom: AtomId| matches!(found.atoms[atom].atom, Atom::Index(..));
        let is_same_element = (&write.offset, write.bytes) == (&read.offset, read.bytes)
            && write.offset.sum.atoms().all(is_index);
        if is_same_element && passed.is_empty() && write.bytes.is_some() {
            return true;
        }
        if let Some((written, true)) = reach(found, write, |scope| passed.contains(&scope)) {
            let around =
                |it: Range<i64>| [it.start..it.end.min(written.start), it.start.max(written.end)..it.end];
            open = open.drain(..).flat_map(around).filter(|it| !it.is_empty()).collect();
        }
        open.is_empty()
    })
}

/// If a thread has always done `write` when it gets to `read`: the loops around the former that have ended by then.
fn loops_passed(found: &Behaviour, write: &Event, read: &Event) -> Option<Vec<ScopeId>> {
    let common = found.outwards(write.scope).find(|it| found.is_within(read.scope, *it))?;
    let (mut passed, mut is_certain) = (Vec::new(), write.is_certain);
    for id in found.outwards(write.scope).take_while(|it| *it != common) {
        let scope = &found.scopes[id];
        is_certain &= scope.runs_once;
        match &scope.kind {
            Some(ConstructKind::Lanes(_)) => {}
            Some(ConstructKind::Loop(Loop {
                among_teams: None,
                among_threads: None,
                among_tasks: None,
                scan: None,
                ..
            })) if scope.trips.iter().all(|it| known_trips(found, it).is_some()) => passed.push(id),
            _ => return None,
        }
    }
    // In a scope with a plain loop, events are not in the order in which they happen.
    let is_before = write.block == read.block && write.scope == read.scope
        || is_certain && !found.scopes[common].has_cycle;
    (write.action == Action::Write && is_before).then_some(passed)
}

/// The bytes between which an access stays, and whether it touches them all, if only the indices of some loops move it.
fn reach(found: &Behaviour, event: &Event, may_move: impl Fn(ScopeId) -> bool) -> Option<(Range<i64>, bool)> {
    let (mut start, mut moves) = (0_i64, Vec::new());
    for (atoms, &factor) in &event.offset.sum.0 {
        let Some((&atom, [])) = atoms.split_first() else {
            start = start.checked_add(atoms.is_empty().then_some(factor)?)?;
            continue;
        };
        let Atom::Index(scope, place) = found.atoms[atom].atom else { return None };
        let trips = known_trips(found, &found.scopes[scope].trips[place]).filter(|_| may_move(scope))?;
        let distance = factor.checked_mul(trips - 1)?;
        start = start.checked_add(distance.min(0))?;
        moves.push((factor.checked_abs()?, distance.checked_abs()?));
    }
    moves.sort_unstable();
    let (mut length, mut is_dense) = (i64::try_from(event.bytes?).ok()?, true);
    for (step, distance) in moves {
        is_dense &= step <= length;
        length = length.checked_add(distance)?;
    }
    (!event.offset.wraps).then_some((start..start.checked_add(length)?, is_dense))
}

/// Of a loop that is sure to run.
fn known_trips(found: &Behaviour, trips: &Value) -> Option<i64> {
    if let Some(Atom::Choice(_, [runs, ..])) = trips.sum.as_atom().map(|atom| &found.atoms[atom].atom) {
        let (predicate, _, [low, high]) = found.comparison(runs)?;
        let (low, high) = low.sum.as_constant().zip(high.sum.as_constant())?;
        (predicate != Predicate::Equal && 0 <= low && low < high && high <= i32::MAX.into()).then_some(())?;
    }
    found.bound(trips).as_constant().filter(|it| *it > 0)
}
