//! Chooses which of the loops of a `collapse` goes to neighbouring threads.
//!
//! ```c
//! #pragma omp target teams distribute parallel for collapse(2)
//! for (int i = 0; i < n; i++)
//!   for (int j = 0; j < n; j++) a[j * n + i] = 0;
//! ```
//!
//! As written, neighbours take successive `j`, a whole row apart. They get successive `i` instead. A thread's iterations are
//! then out of order, so it must carry nothing from one to the next but a predefined reduction.

use super::behaviour::{Behaviour, ScopeId};
use super::edit::{Code, each_construct_mut};
use super::legality::index_of;
use super::plan::{Planner, is_several, nearness_of};
use crate::ir::*;

/// The dimension of the loop among teams that should change fastest, if that is not its last.
pub(super) fn better_dimension(planner: &Planner, root: ScopeId) -> Option<usize> {
    let (legality, found) = (&planner.legality, planner.legality.found);
    planner.may_rearrange(root).ok()?;
    // One team of one thread keeps the order that is written.
    (is_several(planner.num_teams) || is_several(planner.thread_limit)).then_some(())?;
    let last = found.scopes[root].trips.len() - 1;
    let best = (0..=last).max_by_key(|place| nearness_of(found, &[(root, *place)], &[root]))?;
    let carries_nothing = |variable: VariableId| {
        legality.is_own(variable, root)
            || legality
                .accumulator(variable, root)
                .is_some_and(|item| matches!(item.combination, Combination::Predefined(..)))
    };
    // A pointer may write to any variable of the worker that it can reach.
    let reached = found.escaped.iter().copied().filter(|it| found.is_confined(*it, found.parent(root)));
    (best != last && found.written_in(root).into_iter().chain(reached).all(carries_nothing)).then_some(best)
}

pub(super) fn make_fastest(body: &mut Code, found: &mut Behaviour, root: ScopeId, place: usize) {
    let index = index_of(found, root);
    let mark = |kind: &mut ConstructKind| match kind {
        ConstructKind::Loop(nest) if nest.dimensions[0].index == index => nest.fastest = Some(place),
        _ => {}
    };
    each_construct_mut(body, &mut |construct| mark(&mut construct.kind));
    found.scopes[root].kind.iter_mut().for_each(mark);
}
