//! Splits a directive into simple constructs (17.2), and decides what `loop` binds to (11.7).

use ferry_frontend::ast::{self, Binding, Leaf};

use super::Clauses;
use crate::ir::{Cancellable, Name, ReductionScope};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Target,
    TargetData,
    EnterData,
    ExitData,
    Update,
    Teams,
    /// Holds each team's copies for the reductions of a `loop` that binds to teams but does not start them.
    TeamsReduction,
    Parallel,
    /// Any construct that runs iterations, and `sections`, whose iterations are its sections.
    Loop(Division),
    Single,
    Scope,
    Masked,
    Critical(Option<Name>),
    Ordered,
    Task,
    /// Creates the tasks. The `Loop` inside it is each one's part.
    Taskloop,
    Taskgroup,
    /// Holds the copies of `in_reduction`, inside a task or around a `target`.
    InReduction,
    Barrier,
    Atomic,
    Flush,
    Taskwait,
    Depobj,
    Interop,
    Cancel(Cancellable),
    CancellationPoint(Cancellable),
    Allocate,
}

/// Who shares a loop's iterations. With none of the three, one thread runs them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Division {
    pub among_teams: bool,
    pub among_threads: bool,
    pub among_tasks: bool,
    /// Whether it was written as `loop`.
    pub is_generic: bool,
    /// Whether a barrier of its own ends it.
    pub waits: bool,
}

/// Each constituent, outermost first, with the scope in which it reduces.
pub type Parts = Vec<(Kind, Option<ReductionScope>)>;

/// `outer` is the constituent directly around the directive.
pub fn split(directive: &ast::Construct, clauses: &Clauses, outer: Option<&Kind>) -> Parts {
    // A scan belongs to the loop alone (17.2).
    let parallel = (Kind::Parallel, Some(ReductionScope::Region).filter(|_| !clauses.is_inscan));
    let among_tasks = Some(ReductionScope::Tasks).filter(|_| !clauses.reductions.is_empty());
    let mut parts = Parts::new();
    let mut division = None::<Division>;
    for leaf in &directive.leaves {
        let kind = match leaf {
            Leaf::Teams => {
                parts.push((Kind::Teams, Some(ReductionScope::Teams)));
                continue;
            }
            // In `distribute parallel for`, one region that divides the loop both ways does what a region for
            // each team's chunk would. So the loop goes last, however many leaves describe it.
            Leaf::Parallel => {
                parts.push(parallel.clone());
                continue;
            }
            Leaf::Distribute | Leaf::For | Leaf::Sections | Leaf::Simd => {
                let division = division.get_or_insert_default();
                division.among_teams |= *leaf == Leaf::Distribute;
                division.among_threads |= matches!(leaf, Leaf::For | Leaf::Sections);
                continue;
            }
            Leaf::Loop => {
                let bound = generic_loop(clauses.binding, parts.last().map(|(kind, _)| kind).or(outer));
                if bound.among_teams {
                    if !directive.leaves.contains(&Leaf::Teams) {
                        parts.push((Kind::TeamsReduction, Some(ReductionScope::Teams)));
                    }
                    parts.push(parallel.clone());
                }
                division = Some(bound);
                continue;
            }
            Leaf::Scope => {
                parts.push((Kind::Scope, Some(ReductionScope::Worksharing)));
                continue;
            }
            Leaf::Taskloop => {
                division = Some(Division { among_tasks: true, ..Division::default() });
                if !clauses.nogroup {
                    parts.push((Kind::Taskgroup, None));
                }
                Kind::Taskloop
            }
            // ferry runs the iterations of such loops in order.
            Leaf::OrderedSimd | Leaf::OrderedDependence => continue,
            // A scheduling point permits a switch of tasks, and never demands one.
            Leaf::Taskyield => continue,
            Leaf::Target => Kind::Target,
            Leaf::TargetData => Kind::TargetData,
            Leaf::TargetEnterData => Kind::EnterData,
            Leaf::TargetExitData => Kind::ExitData,
            Leaf::TargetUpdate => Kind::Update,
            Leaf::Single => Kind::Single,
            Leaf::Masked => Kind::Masked,
            Leaf::Critical(name) => Kind::Critical(name.clone()),
            Leaf::Ordered => Kind::Ordered,
            Leaf::Task | Leaf::InReduction => {
                parts.extend((*leaf == Leaf::Task).then_some((Kind::Task, None)));
                parts.extend(among_tasks.map(|scope| (Kind::InReduction, Some(scope))));
                continue;
            }
            Leaf::Taskgroup => {
                parts.push((Kind::Taskgroup, among_tasks));
                continue;
            }
            Leaf::Barrier => Kind::Barrier,
            Leaf::Atomic => Kind::Atomic,
            Leaf::Flush => Kind::Flush,
            Leaf::Taskwait => Kind::Taskwait,
            Leaf::Depobj => Kind::Depobj,
            Leaf::Interop => Kind::Interop,
            Leaf::Cancel(what) => Kind::Cancel(cancellable(what)),
            Leaf::CancellationPoint(what) => Kind::CancellationPoint(cancellable(what)),
            Leaf::Allocate => Kind::Allocate,
        };
        parts.push((kind, None));
    }
    let forks = parts.iter().any(|(kind, _)| matches!(kind, Kind::Teams | Kind::Parallel));
    parts.extend(division.map(|division| divided_loop(division, forks, clauses)));
    parts
}

/// A directive that `forks` teams or threads for its loop reduces, and waits, where they end.
fn divided_loop(division: Division, forks: bool, clauses: &Clauses) -> (Kind, Option<ReductionScope>) {
    let reduces = match division {
        Division { among_tasks: true, .. } => Some(ReductionScope::Tasks),
        _ if forks && !clauses.is_inscan => None,
        Division { among_threads: true, .. } => Some(ReductionScope::Worksharing),
        _ => Some(ReductionScope::Simd),
    };
    let waits = division.among_threads && !forks && !clauses.nowait;
    (Kind::Loop(Division { waits, ..division }), reduces)
}

fn generic_loop(binding: Option<Binding>, outer: Option<&Kind>) -> Division {
    let (among_teams, among_threads) = match (binding, outer) {
        (Some(Binding::Teams), _) | (None, Some(Kind::Teams)) => (true, true),
        // The threads of the `loop` around it are busy with other iterations.
        (_, Some(Kind::Loop(Division { is_generic: true, .. }))) => (false, false),
        // Only the team's first thread gets here.
        (_, Some(Kind::Loop(Division { among_teams: true, among_threads: false, .. }))) => (false, false),
        (Some(Binding::Parallel), _) | (None, Some(Kind::Parallel)) => (false, true),
        _ => (false, false),
    };
    Division { among_teams, among_threads, is_generic: true, ..Division::default() }
}

fn cancellable(leaf: &Leaf) -> Cancellable {
    match leaf {
        Leaf::Parallel => Cancellable::Parallel,
        Leaf::Taskgroup => Cancellable::Taskgroup,
        _ => Cancellable::Worksharing,
    }
}
