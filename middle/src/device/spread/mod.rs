//! Rearranges a kernel so that it fills the GPU however it is spelt, before anything is decided about its launch.
//!
//! ```c
//! #pragma omp target teams distribute parallel for
//! for (int i = 0; i < n; i++)
//!   for (int j = 0; j < n; j++) c[i * n + j] = a[i * n + j] + 1;
//! ```
//!
//! As written, `n` threads each walk along a row, far apart in memory. If `a` and `c` do not overlap, the iterations of the
//! `j` loop are independent. Each row then goes to a group of neighbouring threads, whose size the launch chooses.
//! `docs/internals/spread.md` describes the steps.

mod accumulation;
mod arrays;
mod behaviour;
mod blocks;
mod choices;
mod counted;
mod coverage;
mod criticals;
mod definitions;
mod dependence;
mod divisions;
mod edit;
mod estimate;
mod forwarding;
mod inline;
mod interchange;
mod legality;
mod limits;
mod magnitudes;
mod narrowing;
mod overlaps;
mod plan;
mod rearrange;
mod recompute;
mod schedules;
mod sums;
mod tiles;
mod tournament;
mod value;
mod walk;
mod wording;

use ferry_abi::nest::{Expectation, Nest, Supply, Workers};
use ferry_diagnostics::{Sources, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use self::behaviour::{Behaviour, ScopeId};
use self::counted::{Excluded, Raiser};
use self::dependence::Dependences;
use self::edit::{ANY_SCHEDULE, Code, CodeBuilder, Copier, each_construct_mut, renew_shared_lists};
use self::estimate::Estimator;
use self::inline::{Inliner, Wanted};
use self::legality::{Legality, Obstacle, index_of};
use self::narrowing::Narrowing;
use self::plan::{Plan, Planner, is_light, nearness};
use self::rearrange::Rearrangement;
use self::walk::{Marks, address_taken, walk};
pub(super) use self::wording::add_variant;
use self::wording::{Remark, Remarks};
use super::link::Kernel;
use super::survey::LARGE_TEAM_WARPS;
use super::{Hardware, LoopDecision, Options};
use crate::ir::*;

/// In instructions. A larger kernel is left as it is.
const LARGEST_KERNEL: usize = 6_000;

/// A kernel in its program.
pub(super) struct Input<'a> {
    pub module: &'a Module<Construct>,
    /// See [`super::link::LinkedProgram::links`].
    pub links: &'a FxHashMap<Name, Name>,
    pub hardware: Hardware,
    pub span: Span,
}

/// What a kernel has in place of its host function's locals, once its body is no longer as written.
pub(super) struct Rearranged {
    pub locals: Locals,
    /// The variables that the runtime fills in, as further arguments.
    pub supplied: Vec<(VariableId, Supply)>,
    pub nest: Option<Nest>,
    /// If the launch chooses the size of a team.
    pub largest_team: Option<u32>,
}

#[derive(Default)]
pub(super) struct Spread {
    /// `None` if it stays as it is written.
    pub kernel: Option<Kernel>,
    pub loops: Vec<LoopDecision>,
    /// What a variant must expect of a launch to be worth running.
    pub expects: Vec<Expectation>,
    /// What a launch must meet for a variant with 32-bit indices, if there is to be one.
    pub requires: Vec<Expectation>,
    /// Whether a variant could spread more loops, and whether it must then assume that pointers are apart.
    pub variant_gains: Option<bool>,
}

/// A copy of the kernel that is being changed.
struct Draft {
    /// It has the locals.
    builder: CodeBuilder,
    body: Code,
    captures: Vec<Capture>,
    supplied: Vec<(VariableId, Supply)>,
    marks: Marks,
    is_changed: bool,
}

impl Draft {
    fn of(kernel: &Kernel, locals: &Locals) -> Self {
        let mut copier = Copier::new(locals, Builder::new(Locals::default(), kernel.span));
        let capture = |it: &Capture| Capture { variable: copier.rewriter().variable(it.variable), ..*it };
        let captures = kernel.captures.iter().map(capture).collect();
        copier.splice(&kernel.body);
        let (locals, body) = copier.finish().finish(None);
        let (builder, supplied, marks) = (Builder::new(locals, kernel.span), Vec::new(), Marks::default());
        Self { builder, body, captures, supplied, marks, is_changed: false }
    }
}

/// `origin` is the host function that holds the kernel.
pub(super) fn spread(
    input: &Input,
    kernel: &Kernel,
    origin: &Function<Construct>,
    options: &Options,
    sources: &Sources,
) -> Spread {
    let (mut size, mut has_construct) = (0, false);
    kernel.body.visit(&mut |instruction| {
        (size, has_construct) = (size + 1, has_construct || instruction.as_construct().is_some())
    });
    if options.is_checked || !has_construct {
        return Spread { loops: wording::describe(&kernel.body, &Remarks::default()), ..Spread::default() };
    }
    let (mut draft, mut spread) = (Draft::of(kernel, &origin.locals), Spread::default());
    spread.loops = wording::describe(&draft.body, &Remarks::default());
    tournament::unlock_initializers(&mut draft, input.module);
    let mut nest = None;
    // The state machine is there to show what a kernel costs as it is written.
    let may_change = options.duplicates_code && !options.is_generic() && size <= LARGEST_KERNEL;
    if may_change {
        arrays::share_arrays(&mut draft, input, origin.attributes.rules);
    }
    if may_change && !kernel.is_adjustable {
        nest = Job { input, kernel, options, sources }.rearrange(
            &mut draft,
            origin.attributes.rules,
            &mut spread,
        );
        let most_threads = match &kernel.thread_limit {
            Some(limit) => input.hardware.granted(limit),
            None => Some(options.threads.unwrap_or(0).max(LARGE_TEAM_WARPS * input.hardware.warp_size)),
        };
        if let Some(most_threads) = most_threads
            && nest.as_ref().is_none_or(|(_, largest_team)| largest_team.is_none())
        {
            criticals::fold_criticals(&mut draft, input, most_threads);
        }
    }
    tournament::reduce_by_tournament(&mut draft);
    if nest.is_some() {
        rearrange::equalise_regions(&mut draft.body);
    }
    let Draft { builder, mut body, captures, supplied, is_changed: true, .. } = draft else { return spread };
    renew_shared_lists(
        &mut body,
        captures.iter().map(|it| it.variable).chain(supplied.iter().map(|it| it.0)),
    );
    let (nest, largest_team) = nest.unzip();
    let rearranged = Some(
        Rearranged { locals: builder.locals, supplied, nest, largest_team: largest_team.flatten() }.into(),
    );
    Spread { kernel: Some(Kernel { body, captures, rearranged, ..kernel.clone() }), ..spread }
}

struct Job<'a> {
    input: &'a Input<'a>,
    kernel: &'a Kernel,
    options: &'a Options,
    sources: &'a Sources,
}

impl Job<'_> {
    /// Spreads loops and drops schedules. Gives what the launch must know of the loops, if they are spread.
    fn rearrange(&self, draft: &mut Draft, rules: Rules, spread: &mut Spread) -> Option<(Nest, Option<u32>)> {
        if !draft
            .body
            .any(|it| matches!(it.as_construct(), Some(Construct { kind: ConstructKind::Loop(_), .. })))
        {
            return None;
        }
        let mut inlined = draft.body.clone();
        Inliner { module: self.input.module, rules, wanted: Wanted::Loops, spent: 0 }.graph(
            &mut inlined,
            &mut draft.builder,
            0,
        );
        choices::join_choices(&mut inlined, &mut draft.builder);
        limits::join_limits(&mut inlined, &mut draft.builder);
        let (mut body, mut found, excluded) = self.analyse(draft, &inlined)?;
        let collapsed = plan::root(&found).filter(|root| found.scopes[*root].trips.len() > 1);
        let better = collapsed.and_then(|root| {
            interchange::better_dimension(&self.planner(draft, &body, &found, false, false), root)
        });
        if let Some((root, place)) = collapsed.zip(better) {
            interchange::make_fastest(&mut body, &mut found, root, place);
        }
        let is_variant = self.kernel.assumes.is_some();
        let mut planner = self.planner(draft, &body, &found, false, is_variant);
        let plan = planner.plan();
        if !is_variant
            && (!planner.obstacles.is_empty() || plan.as_ref().is_none_or(|it| !it.tests.is_empty()))
        {
            let differs = |all_apart| self.planner(draft, &body, &found, all_apart, true).plan();
            let (best, unassuming) = (differs(true), differs(false));
            spread.variant_gains = (best != plan).then_some(best != unassuming);
        }

        let order = plan.as_ref().map(|plan| order_of(&found, plan)).unwrap_or_default();
        let mut remarks = wording::remarks(&planner, plan.as_ref(), &order, self.sources);
        remarks.extend(draft.marks.own_loops.iter().map(|index| (*index, Remark::Unwritten)));
        let needless = schedules::needless_schedules(&planner.legality, self.kernel.num_teams.as_ref());
        needless.iter().for_each(|index| _ = remarks.entry(*index).or_insert(Remark::Dealt));
        spread.loops = wording::describe(&body, &remarks);
        if plan::root(&found).is_some() {
            wording::add_uncounted(&mut spread.loops, &planner.legality, &excluded, self.sources);
        }
        let ragged = schedules::ragged_loops(&found);
        let nest = plan.as_ref().map(|plan| self.nest(&planner, plan, order.clone()));
        let rearrangement = plan.as_ref().map(|plan| Rearrangement::new(plan, order, &planner.legality));
        let is_spread = |scope| {
            plan.iter().any(|plan| plan.levels.iter().flatten().chain(&plan.forked).any(|it| *it == scope))
        };
        let forwardings = forwarding::find_forwardings(&planner.legality, is_spread);
        let mut shortcuts = divisions::find_shortcuts(
            &found,
            &planner.legality.dependences,
            &draft.builder.locals,
            &draft.captures,
        );
        spread.expects = plan.map(|plan| plan.expects).unwrap_or_default();

        let mut is_changed =
            rearrangement.is_some() || better.is_some() || !forwardings.is_empty() || !shortcuts.is_empty();
        if !forwardings.is_empty() {
            forwarding::forward(&mut body, &mut draft.builder, &forwardings);
        }
        // A launch that is too large for a narrow variant must not lose the spreading of its loops as well.
        let may_narrow =
            self.kernel.assumes.as_ref().map_or(spread.variant_gains.is_none(), |it| !it.requires.is_empty());
        let narrowing = may_narrow
            .then(|| Narrowing::find(&body, &draft.builder.locals, &draft.captures, &shortcuts))
            .flatten();
        spread.requires = narrowing.iter().flat_map(Narrowing::requirements).collect();
        if let Some(narrowing) = narrowing.filter(|_| is_variant) {
            narrowing.apply(&mut body, &mut draft.builder, &mut shortcuts);
            is_changed = true;
        }
        if !shortcuts.is_empty() {
            divisions::take_shortcuts(&mut body, &mut draft.builder, &shortcuts, &mut draft.supplied);
        }
        let is_followed = body
            .any(|it| matches!(it.as_construct(), Some(Construct { kind: ConstructKind::Loop(nest), .. }) if nest.is_followed));
        each_construct_mut(&mut body, &mut |construct| {
            let ConstructKind::Loop(nest) = &mut construct.kind else { return };
            // That now goes for the program's plain loops too.
            nest.is_followed = is_followed && !draft.marks.own_loops.contains(&nest.dimensions[0].index);
            nest.is_ragged = ragged.contains(&nest.dimensions[0].index);
            let is_needless = needless.contains(&nest.dimensions[0].index);
            let schedules = [&mut nest.among_teams, &mut nest.among_threads].into_iter().flatten();
            schedules.filter(|_| is_needless).for_each(|schedule| *schedule = ANY_SCHEDULE);
            is_changed |= is_needless || nest.is_ragged && nest.among_threads.is_some();
        });
        if is_changed {
            (draft.body, draft.is_changed) = (body, true);
        }
        rearrangement.into_iter().for_each(|it| it.apply(draft, self.input.hardware.warp_size));
        nest
    }

    /// The body with its counted loops as constructs, what it does, and the counted loops that must stay plain.
    fn analyse(&self, draft: &mut Draft, inlined: &Code) -> Option<(Code, Behaviour, Excluded)> {
        let (address_taken, mut excluded) = (address_taken(inlined), Excluded::default());
        loop {
            let (mut body, origins, exact) = (inlined.clone(), FxHashMap::default(), FxHashSet::default());
            let mut raiser = Raiser { excluded: &excluded, address_taken: &address_taken, origins, exact };
            raiser.graph(&mut body, &mut draft.builder, &[]);
            let Raiser { origins, exact, .. } = raiser;
            draft.marks.exact = exact;
            sums::reduce_sums(&mut body, &mut draft.builder, &address_taken);
            let found = walk(self.input, &draft.captures, &draft.builder.locals, &body, &draft.marks)?;
            let legality = self.planner(draft, &body, &found, false, false).legality;
            legality.dependences.is_reliable().then_some(())?;
            let obstacle = |scope: ScopeId| {
                let hindrance = found.events_in(scope).iter().find_map(|event| match event.action {
                    behaviour::Action::Other(what) => Some(Obstacle::Hindrance(what, event.span)),
                    _ => None,
                });
                hindrance.or_else(|| legality.keeps_its_limit(scope).err())
            };
            let loops = found.scopes.indices().filter(|scope| found.scopes[*scope].nest().is_some());
            let unsteady: Vec<_> = loops
                .filter_map(|scope| Some((*origins.get(&index_of(&found, scope))?, obstacle(scope)?)))
                .collect();
            if unsteady.is_empty() {
                return Some((body, found, excluded));
            }
            excluded.extend(unsteady);
        }
    }

    /// With `all_apart`, as if the runtime had found every mapped argument apart from the others.
    fn planner<'p>(
        &'p self,
        draft: &'p Draft,
        body: &'p Code,
        found: &'p Behaviour,
        all_apart: bool,
        may_expect: bool,
    ) -> Planner<'p> {
        let (locals, kernel) = (&draft.builder.locals, self.kernel);
        let is_distinct = |(index, Capture { variable, kind, .. }): (usize, &Capture)| {
            let variable = &locals.variables[*variable];
            let is_assumed =
                kernel.assumes.iter().any(|it| it.written.contains(&index) || it.only_read.contains(&index));
            variable.is_alias
                || variable.scalar.is_none()
                || variable.source.as_ref().is_some_and(|source| source.is_restrict)
                || is_assumed
                || all_apart && *kind == CaptureKind::Pointer
        };
        let dependences =
            Dependences::new(found, draft.captures.iter().enumerate().map(is_distinct).collect());
        Planner {
            legality: Legality {
                found,
                locals,
                captures: &draft.captures,
                body,
                dependences,
                limits_threads: kernel.thread_limit.is_some(),
                only_updated: &draft.marks.only_updated,
            },
            estimator: Estimator { found, locals, captures: &draft.captures },
            num_teams: kernel.num_teams.as_ref(),
            thread_limit: kernel.thread_limit.as_ref(),
            sizes_teams: kernel.thread_limit.is_none()
                && self.options.threads.is_none()
                && plan::asked_threads(found).is_none(),
            may_expect,
            obstacles: FxHashMap::default(),
        }
    }

    /// With the largest team, if the launch is to choose its size.
    fn nest(&self, planner: &Planner, plan: &Plan, order: Vec<usize>) -> (Nest, Option<u32>) {
        let (found, estimator, hardware) = (planner.legality.found, &planner.estimator, &self.input.hardware);
        let workers = match plan.forked.is_empty() {
            true => Workers::Threads { is_light: is_light(found, &plan.levels[plan.levels.len() - 1]) },
            false => Workers::Teams { inner: estimator.longest(&plan.forked), splits: plan.splits },
        };
        let (levels, sizes_teams) = (
            plan.levels.iter().map(|level| estimator.longest(level)).collect(),
            planner.can_size_teams(plan),
        );
        // Teams that cannot share an iteration make up for it by their size, which leaves each thread few registers.
        let may_be_largest = !plan.forked.is_empty() && !plan.splits && is_light(found, &plan.forked);
        let largest =
            if may_be_largest { hardware.most_threads } else { LARGE_TEAM_WARPS * hardware.warp_size };
        let row = estimator.innermost(plan.levels[order[0]][0]);
        (
            Nest { levels, order, workers, row, sizes_teams, reduces: plan::reduces(found) },
            sizes_teams.then_some(largest),
        )
    }
}

/// The levels, from the one in which neighbouring iterations touch neighbouring bytes most often. The others stay in their
/// order, innermost first.
fn order_of(found: &Behaviour, plan: &Plan) -> Vec<usize> {
    let innermost = &plan.levels[plan.levels.len() - 1];
    let mut order: Vec<usize> = (0..plan.levels.len()).collect();
    let fastest = order.iter().copied().max_by_key(|level| nearness(found, &plan.levels[*level], innermost));
    order.reverse();
    order.sort_by_key(|level| Some(*level) != fastest);
    order
}
