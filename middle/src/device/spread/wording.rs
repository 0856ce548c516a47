//! Says who runs each loop of a kernel and why, for `ferry explain` and `-Minfo`.

use ferry_abi::manifest::Variant;
use ferry_diagnostics::{Sources, Span};
use rustc_hash::FxHashMap;

use super::behaviour::Hindrance;
use super::counted::Excluded;
use super::edit::{Code, constructs};
use super::legality::{Legality, Obstacle, index_of};
use super::overlaps::LoopTest;
use super::plan::{Plan, Planner};
use crate::device::{Handling, LoopDecision};
use crate::ir::*;

/// What differs from the directives, by each loop's first index.
pub(super) type Remarks = FxHashMap<VariableId, Remark>;

pub(super) enum Remark {
    /// It completes "the loop is ...".
    Spread(String, Handling),
    Stays(String, Handling),
    /// Its schedule is left to ferry.
    Dealt,
    /// It is ferry's own.
    Unwritten,
}

/// The constructs around some code that start teams and threads.
#[derive(Clone, Copy, Default)]
struct Forks {
    has_teams: bool,
    parallel_regions: u32,
}

/// In the order of the source. A plain loop is among them only if there is a remark on it.
pub(super) fn describe(kernel: &Code, remarks: &Remarks) -> Vec<LoopDecision> {
    let mut loops = Vec::new();
    describe_within(kernel, Forks::default(), false, remarks, &mut loops);
    loops.sort_by_key(|it| it.span);
    loops.dedup();
    loops
}

fn describe_within(
    graph: &Code,
    around: Forks,
    is_plain: bool,
    remarks: &Remarks,
    loops: &mut Vec<LoopDecision>,
) {
    for Construct { kind, body, span } in constructs(graph) {
        if let ConstructKind::Loop(nest) = kind {
            let remark = remarks.get(&nest.dimensions[0].index);
            let handling = match remark {
                Some(Remark::Spread(_, handling) | Remark::Stays(_, handling)) => *handling,
                _ => Handling::AsWritten,
            };
            let how = match (remark, as_written(nest, around)) {
                (Some(Remark::Unwritten), _) => None,
                (Some(Remark::Spread(how, _)), _) => Some(how.clone()),
                (Some(Remark::Stays(why, _)), IN_ORDER) => Some(format!("{IN_ORDER}, since {why}")),
                (Some(Remark::Dealt), who) => Some(format!(
                    "{who}, one iteration each in turn, which the program cannot tell from its schedule"
                )),
                (_, who) => (!is_plain).then(|| who.to_owned()),
            };
            let how = how.map(|how| match nest.fastest {
                Some(place) => format!(
                    "{how}, and interchanged: collapsed loop {} takes the shortest steps, so it changes fastest",
                    place + 1
                ),
                None => how,
            });
            loops.extend(how.map(|how| LoopDecision::new(*span, nest.dimensions.len(), how, handling)));
        }
        let inside = match kind {
            ConstructKind::Teams(_) => Forks { has_teams: true, ..around },
            ConstructKind::Parallel(_) => Forks { parallel_regions: around.parallel_regions + 1, ..around },
            _ => around,
        };
        let is_plain = matches!(kind, ConstructKind::Lanes(Promise::None));
        body.iter().for_each(|body| describe_within(body, inside, is_plain, remarks, loops));
    }
}

/// Adds the program's loops that have not become constructs.
pub(super) fn add_uncounted(
    loops: &mut Vec<LoopDecision>,
    legality: &Legality,
    excluded: &Excluded,
    sources: &Sources,
) {
    let reads_source = |instruction: &Instruction<Construct>| match instruction.as_plain() {
        Some(Plain { operation: Operation::Load { address: Operand::Variable(variable), .. }, .. }) => {
            legality.locals.variables[*variable].source.is_some()
        }
        _ => false,
    };
    let mut graphs = vec![legality.body];
    while let Some(graph) = graphs.pop() {
        graphs.extend(constructs(graph).flat_map(|it| &it.body));
        let heads = graph.cycles().into_iter().map(|cycle| &graph.blocks[cycle.head()]);
        for head in heads.filter(|head| head.instructions.iter().any(reads_source)) {
            let why = match excluded.iter().find(|((span, _), _)| *span == head.span) {
                Some((_, it)) => obstacle(*it, legality, sources),
                None => "it does not just count by a fixed step to a fixed limit".into(),
            };
            loops.push(LoopDecision::new(
                head.span,
                1,
                format!("{IN_ORDER}, since {why}"),
                Handling::AsWritten,
            ));
        }
    }
    loops.sort_by_key(|it| it.span);
    loops.dedup();
}

const IN_ORDER: &str = "run in order by the thread that meets it";

fn as_written(nest: &Loop, around: Forks) -> &'static str {
    // On the device, a parallel region inside another has one thread.
    match (nest.among_teams.is_some(), nest.among_threads.is_some() && around.parallel_regions == 1) {
        (true, true) => "divided among teams and threads",
        (true, false) => "divided among teams",
        (false, true) if around.has_teams => "divided among each team's threads",
        (false, true) => "divided among the threads of one team",
        (false, false) => IN_ORDER,
    }
}

pub(super) fn remarks(planner: &Planner, plan: Option<&Plan>, order: &[usize], sources: &Sources) -> Remarks {
    let (legality, found) = (&planner.legality, planner.legality.found);
    let stays = planner.obstacles.iter().map(|(scope, it)| {
        let carrier = match it {
            Obstacle::Variable(variable) => legality.locals.variables[*variable].source.as_ref(),
            _ => None,
        };
        let handling = carrier.map_or(Handling::AsWritten, |source| Handling::Carries(source.span));
        (*scope, Remark::Stays(obstacle(*it, legality, sources), handling))
    });
    let mut remarks: Remarks = stays.map(|(scope, remark)| (index_of(found, scope), remark)).collect();
    let Some(plan) = plan.filter(|plan| {
        plan.levels.len() > 1
            || !plan.forked.is_empty()
            || !legality.is_region(found.parent(plan.levels[0][0]))
    }) else {
        return remarks;
    };
    let mut note = |scope, how: &str, handling| {
        let is_root = scope == plan.levels[0][0];
        let tests = plan.tests.iter().find(|(tested, _)| *tested == scope).map(|(_, tests)| tests);
        let has_sums = !found.scopes[found.parent(scope)].reductions.is_empty();
        let why = match legality.promise(scope) {
            _ if is_root || legality.is_region(found.parent(scope)) => "",
            _ if tests.is_some_and(|tests| tests.iter().all(LoopTest::is_of_strides)) => {
                ", after a test that the rows of its arrays are apart"
            }
            _ if tests.is_some() => ", after a test that its arrays are apart",
            Promise::None if has_sums => ", since only integer sums join its iterations",
            Promise::None | Promise::Limited => ", since its iterations are proved independent",
            Promise::Lockstep => ", as the lanes of `simd`",
            Promise::Independent | Promise::Collapsed => ", as its directive allows",
        };
        remarks.insert(index_of(found, scope), Remark::Spread(format!("{how}{why}"), handling));
    };
    for (level, loops) in plan.levels.iter().enumerate() {
        let (how, handling) = match (plan.forked.is_empty(), level == order[0]) {
            (false, _) => ("divided among teams", Handling::Teams),
            (true, true) if order.len() > 1 => ("divided among neighbouring threads", Handling::Lanes),
            (true, true) => ("divided among teams and threads", Handling::Lanes),
            (true, false) => ("divided among groups of threads", Handling::Groups),
        };
        loops.iter().for_each(|scope| note(*scope, how, handling));
    }
    let split = if plan.splits { " (and among several teams, if the outer loop is short)" } else { "" };
    let how = format!("divided among each team's threads{split}");
    plan.forked.iter().for_each(|scope| note(*scope, &how, Handling::Forked));
    remarks
}

fn obstacle(obstacle: Obstacle, Legality { locals, .. }: &Legality, sources: &Sources) -> String {
    let line = |span: Span| sources.line(span);
    match obstacle {
        Obstacle::Hindrance(hindrance, span) => {
            let what = match hindrance {
                Hindrance::Routine => "can tell threads apart",
                Hindrance::Call => "has a call that ferry cannot see through",
                Hindrance::Construct => "has a construct that orders threads",
                Hindrance::Synchronisation => "synchronises with other threads",
                Hindrance::DynamicArray => "has an array of run-time size",
                Hindrance::Allocator => "uses a variable that an allocator places",
            };
            format!("line {} {what}", line(span))
        }
        Obstacle::Clause => "a clause fixes the teams, the threads or their chunks".into(),
        Obstacle::Short => "it is short".into(),
        Obstacle::MayBeShort => "it would leave a team's threads idle".into(),
        Obstacle::Variable(variable) => variable_obstacle(locals, variable),
        Obstacle::Memory([write, other]) if line(write) == line(other) => {
            format!("what line {} writes may be what it touches in another iteration", line(write))
        }
        Obstacle::Memory([write, other]) => {
            format!(
                "what line {} writes may be what line {} touches in another iteration",
                line(write),
                line(other)
            )
        }
        Obstacle::Atomic(span) => {
            format!("the order of the atomic accesses of line {} may matter", line(span))
        }
        Obstacle::Effect(span) => format!("line {} must run once for all its iterations", line(span)),
        Obstacle::Surroundings => "the code beside it has work that only one thread can do".into(),
        Obstacle::Coalesced => "the threads of the outer loop already touch neighbouring elements".into(),
    }
}

fn variable_obstacle(locals: &Locals, variable: VariableId) -> String {
    let about = &locals.variables[variable];
    let name = about.source.as_ref().map_or("a variable".into(), |source| format!("`{}`", source.name));
    let may_be_sum = about.scalar.is_some_and(Scalar::is_float) && about.sharing == Sharing::Declared;
    let advice = if may_be_sum { "; `#pragma omp simd reduction` allows a sum to be reordered" } else { "" };
    format!("{name} carries a value out of an iteration{advice}")
}

/// Adds to a kernel's loops how its variant runs them, where that differs.
pub(in crate::device) fn add_variant(
    loops: &mut Vec<LoopDecision>,
    of_variant: Vec<LoopDecision>,
    variant: &Variant,
) {
    let apart = (!variant.written.is_empty()).then_some("its pointers lead to different mappings");
    let counts = (!variant.expects.is_empty()).then_some("the loops' lengths suit that");
    let condition = Vec::from_iter(apart.into_iter().chain(counts)).join(" and ");
    for other in of_variant {
        let mut known = loops.iter_mut().find(|known| known.span == other.span);
        known.iter_mut().for_each(|known| known.in_variant = Some(other.handling));
        let other = LoopDecision { handling: Handling::AsWritten, in_variant: Some(other.handling), ..other };
        match known {
            Some(known) if known.how == other.how => {}
            Some(known) if other.how.starts_with(IN_ORDER) && known.how.starts_with(IN_ORDER) => {
                known.how = other.how
            }
            Some(known) => known.how = format!("{}, if {condition}; otherwise {}", other.how, known.how),
            None if other.how.starts_with(IN_ORDER) => loops.push(other),
            None => loops.push(LoopDecision { how: format!("{}, if {condition}", other.how), ..other }),
        }
    }
    loops.sort_by_key(|it| it.span);
}
