//! Chooses which loops of a kernel to spread, and over whom.

use ferry_abi::nest::Expectation;
use rustc_hash::FxHashMap;

use super::behaviour::*;
use super::estimate::Estimator;
use super::legality::*;
use super::overlaps::LoopTest;
use super::value::{Atom, AtomId};
use crate::ir::*;

/// With fewer iterations, a thread for each leaves most of a GPU idle.
const FEW_ITERATIONS: i64 = 8192;
/// From here on, a loop is worth a team whatever its accesses are like.
const LONG_LOOP: i64 = 256;
/// A loop that is shorter gains nothing from several teams.
const SHORTEST_SPLIT: i64 = 4096;
/// In instructions.
const LIGHT_BODY: usize = 160;
/// Neighbouring threads that are at most this far apart still share sectors.
const NEAR_BYTES: i64 = 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Plan {
    /// The families of loops that are dealt, from the loop that teams divide inwards.
    pub levels: Vec<Vec<ScopeId>>,
    /// The loops that a team's threads divide. If there are any, the levels are dealt to teams, and otherwise to threads.
    pub forked: Vec<ScopeId>,
    /// Whether several teams may share the one forked loop, if the launch has more teams than outer iterations.
    pub splits: bool,
    /// What must hold at the launch for this plan to be faster than the kernel as it is written.
    pub expects: Vec<Expectation>,
    /// The loops that are spread only where these pass.
    pub tests: Vec<(ScopeId, Vec<LoopTest>)>,
}

pub(super) struct Planner<'a> {
    pub legality: Legality<'a>,
    pub estimator: Estimator<'a>,
    pub num_teams: Option<&'a Operand>,
    pub thread_limit: Option<&'a Operand>,
    /// Whether neither a clause nor an option gives the size of a team.
    pub sizes_teams: bool,
    /// Whether the plan is for a variant, which the runtime may pass over.
    pub may_expect: bool,
    /// Why each loop that was considered stays as it is.
    pub obstacles: FxHashMap<ScopeId, Obstacle>,
}

impl Planner<'_> {
    /// `None` if the kernel's loops are to run as they are written.
    pub fn plan(&mut self) -> Option<Plan> {
        let found = self.legality.found;
        let root = root(found)?;
        if let Err(obstacle) = self.may_rearrange(root) {
            self.obstacles.extend(
                found.inwards(root).filter(|it| found.scopes[*it].nest().is_some()).map(|it| (it, obstacle)),
            );
            return None;
        }
        let mut levels = vec![vec![root]];
        while let Some(family) = self.next_level(&levels) {
            levels.push(family);
        }
        let has_threads = self.legality.is_region(found.parent(root));
        let forked = self.forked(&levels);
        let plan = forked.or_else(|| {
            let is_simd = !has_threads && found.scopes[root].nest().is_some_and(|nest| nest.is_simd);
            let is_possible = has_threads || self.threads_can_be_teams(root);
            // Long iterations need few threads to take long, and those must be spread over all multiprocessors.
            let is_long = !found.scopes[root].children.is_empty() || found.scopes[root].has_cycle;
            let needs_sizing = has_threads && is_long && self.sizes_teams && self.num_teams.is_none();
            let has_rows = has_threads && found.scopes[root].trips.len() > 1 && self.num_teams.is_none();
            let needs_tiles = has_rows && !reduces(found);
            (is_possible && (levels.len() > 1 || is_simd || needs_sizing || needs_tiles))
                .then(|| Plan { levels, ..Plan::default() })
        });
        let mut plan = plan.or_else(|| self.forked(&[vec![root]]).filter(|_| !has_threads))?;
        plan.tests = self.tests(&plan);
        plan.splits &= plan.tests.is_empty();
        let is_as_written = plan.levels.len() == 1
            && !has_threads
            && !plan.splits
            && !plan.forked.is_empty()
            && plan.forked.iter().all(|inner| self.legality.is_region(found.parent(*inner)));
        let is_open = |inner: &ScopeId| found.constant_trips(*inner).is_none();
        (!is_as_written || self.can_size_teams(&plan) && plan.forked.iter().any(is_open)).then_some(plan)
    }

    fn tests(&self, plan: &Plan) -> Vec<(ScopeId, Vec<LoopTest>)> {
        let (legality, found) = (&self.legality, self.legality.found);
        let holder = found.parent(plan.levels[0][0]);
        let (mut tests, mut of_outer_levels) = (Vec::new(), Vec::new());
        for pair in plan.levels.windows(2) {
            // A loop that must run in order leaves those inside it to one worker too, since workers never wait.
            of_outer_levels
                .extend(legality.may_deal(pair[0][0], &pair[1], holder).expect("the plan is legal"));
            tests.extend(pair[1].iter().map(|inner| (*inner, of_outer_levels.clone())));
        }
        let forked = plan.forked.iter().filter(|inner| !legality.is_region(found.parent(**inner)));
        tests.extend(forked.map(|inner| (*inner, legality.may_fork(*inner).expect("the plan is legal"))));
        tests.retain(|(_, tests)| !tests.is_empty());
        tests
    }

    /// Whether the launch is to choose the size of a team.
    pub fn can_size_teams(&self, plan: &Plan) -> bool {
        let found = self.legality.found;
        let gains = match plan.forked.is_empty() {
            true => !is_light(found, &plan.levels[plan.levels.len() - 1]),
            false => !plan.forked.iter().any(|inner| self.is_ragged(*inner)),
        };
        self.sizes_teams && gains
    }

    fn is_ragged(&self, inner: ScopeId) -> bool {
        super::schedules::ragged_loops(self.legality.found).contains(&index_of(self.legality.found, inner))
    }

    pub fn may_rearrange(&self, root: ScopeId) -> Verdict {
        let found = self.legality.found;
        found
            .hindrances()
            .next()
            .map_or(Ok(()), |(hindrance, span)| Err(Obstacle::Hindrance(hindrance, span)))?;

        // These clauses stay in force, so a combined construct never has more workers than the program allows it.
        let holder = found.parent(root);
        let nest = found.scopes[root].nest().expect("the root is a loop");
        let has_schedule = [&nest.among_teams, &nest.among_threads].into_iter().flatten().any(is_chosen);
        let is_combined = self.legality.is_region(holder);
        let is_open = |(id, scope): (ScopeId, &Scope)| match &scope.kind {
            Some(ConstructKind::Parallel(fork)) => {
                let is_whole_team = id == holder
                    && is_several(fork.count.as_ref())
                    && (self.thread_limit.is_none() || self.thread_limit == fork.count.as_ref());
                (fork.count.is_none() || is_whole_team) && (fork.condition.is_none() || fork.holds_on_device)
            }
            _ => true,
        };
        let is_free = (is_combined && !has_schedule
            || is_several(self.num_teams) && (is_combined || is_several(self.thread_limit)))
            && found.scopes.iter_enumerated().all(is_open);
        require(
            is_free && hides_its_schedule(&self.legality, root, self.num_teams.is_some()),
            Obstacle::Clause,
        )
    }

    /// The loops that can be dealt inside the last level.
    fn next_level(&mut self, levels: &[Vec<ScopeId>]) -> Option<Vec<ScopeId>> {
        let (legality, found) = (&self.legality, self.legality.found);
        let (&[outer], root) = (&levels[levels.len() - 1][..], levels[0][0]) else { return None };
        if levels.len() > 1 && found.parent(found.parent(outer)) != levels[levels.len() - 2][0] {
            return None;
        }
        let mut family = legality.loops_in(outer).filter(|loops| !loops.is_empty())?;
        loop {
            let Err(obstacle) = legality.may_deal(outer, &family, found.parent(root)) else {
                return Some(family);
            };
            family.iter().for_each(|inner| _ = self.obstacles.entry(*inner).or_insert(obstacle));
            // A loop that must run in order may still hold some that need not, as in the order i, k, j of a matrix product.
            let deeper = family.iter().map(|&inner| {
                let nested = legality
                    .loops_in(inner)
                    .filter(|it| !it.is_empty() && !legality.is_region(found.parent(inner)));
                nested.unwrap_or(vec![inner])
            });
            let deeper: Vec<ScopeId> = deeper.flatten().collect();
            if std::mem::replace(&mut family, deeper) == family {
                return None;
            }
        }
    }

    /// Whether each thread can do what a team does around its part of the loop.
    fn threads_can_be_teams(&self, root: ScopeId) -> bool {
        let (found, locals) = (self.legality.found, self.legality.locals);
        let teams = found.parent(root);
        let is_small =
            |variable: VariableId| matches!(locals.variables[variable].size, Size::Fixed(..=LARGEST_ITEM));
        let mut own = found.events_in(teams).iter().filter(|event| event.scope == teams && event.writes());
        let scope = &found.scopes[teams];
        let is_reduced = |variable| scope.reduction_in(variable).is_some();
        let may_repeat = |event: &Event| match found.variable_of(event) {
            Some(variable) if event.is_implied => is_small(variable),
            Some(variable) => {
                is_small(variable) && !is_reduced(variable) && found.is_confined(variable, teams)
            }
            None => event.is_implied,
        };
        own.all(may_repeat)
            && !scope.has_cycle
            && scope.children == [root]
            && scope.reductions.iter().all(is_simple)
    }

    /// The plan in which teams take the `levels`, and their threads the loops inside those.
    fn forked(&mut self, levels: &[Vec<ScopeId>]) -> Option<Plan> {
        let found = self.legality.found;
        let (&[core], root) = (&levels[levels.len() - 1][..], levels[0][0]) else { return None };
        let mut forked = Vec::new();
        let leaves_work = self.fork_within(core, &mut forked);
        let mut plan = Plan { levels: levels.to_vec(), forked, ..Plan::default() };
        // The new regions would not have that many threads.
        if plan.forked.is_empty() || asked_threads(found).is_some() {
            return None;
        }
        let holder = found.parent(root);
        let is_team_variable = |item: &Reduction| {
            item.original.as_variable().is_some_and(|it| !self.legality.locals.variables[it].is_alias)
        };
        if self.legality.is_region(holder) && !found.scopes[holder].reductions.iter().all(is_team_variable) {
            return None;
        }
        // If the outer loops can keep threads busy, a team for each of their iterations must be the better choice.
        if self.legality.is_region(holder) || levels.len() > 1 {
            let verdict =
                require(!leaves_work, Obstacle::Surroundings).and_then(|()| self.expectations(&plan));
            plan.forked
                .iter()
                .for_each(|inner| self.obstacles.extend(verdict.as_ref().err().map(|it| (*inner, *it))));
            plan.expects = verdict.ok()?;
        }
        plan.splits = levels.len() == 1 && self.may_split(root, &plan.forked);
        Some(plan)
    }

    /// Finds the outermost loops in a body that can be forked. Gives whether one thread is left with a long loop.
    fn fork_within(&mut self, outer: ScopeId, forked: &mut Vec<ScopeId>) -> bool {
        let found = self.legality.found;
        let mut leaves_work = found.scopes[outer].has_cycle;
        for &wrapper in &found.scopes[outer].children {
            let Some(inner) = self.legality.loop_of(wrapper) else {
                leaves_work = true;
                continue;
            };
            let verdict =
                if self.legality.is_region(wrapper) { Ok(Vec::new()) } else { self.legality.may_fork(inner) };
            let Err(obstacle) = verdict else {
                forked.push(inner);
                continue;
            };
            self.obstacles.insert(inner, obstacle);
            if self.legality.has_scan(inner) {
                leaves_work |= !self.legality.is_short(inner);
                continue;
            }
            let known = forked.len();
            leaves_work |=
                self.fork_within(inner, forked) || forked.len() == known && !self.legality.is_short(inner);
        }
        leaves_work
    }

    fn expectations(&self, plan: &Plan) -> Verdict<Vec<Expectation>> {
        let nearness = |loops: &[ScopeId]| nearness(self.legality.found, loops, &plan.forked);
        let is_nearer = plan.levels.iter().all(|level| nearness(level) < nearness(&plan.forked));
        let inner = self.estimator.longest(&plan.forked);
        let expects = match (is_nearer, inner) {
            (true, inner) => Vec::from_iter(inner.map(|inner| Expectation::at_least(inner, SHORT_LOOP))),
            (false, Some(inner)) => {
                let outer = self.estimator.product(&plan.levels).ok_or(Obstacle::Coalesced)?;
                vec![Expectation::at_least(inner, LONG_LOOP), Expectation::at_most(outer, FEW_ITERATIONS)]
            }
            (false, None) => return Err(Obstacle::Coalesced),
        };
        let obstacle = if is_nearer { Obstacle::MayBeShort } else { Obstacle::Coalesced };
        require(expects.iter().all(|it| it.is_settled().unwrap_or(self.may_expect)), obstacle)?;
        Ok(expects.into_iter().filter(|it| it.is_settled().is_none()).collect())
    }

    /// Whether several teams can share an outer iteration: each repeats the code before its one inner loop, and the last to
    /// finish combines the reductions and runs the code after it.
    fn may_split(&self, root: ScopeId, forked: &[ScopeId]) -> bool {
        let (legality, found) = (&self.legality, self.legality.found);
        let &[inner] = forked else { return false };
        let (wrapper, outer) = (&found.scopes[found.parent(inner)], &found.scopes[root]);
        let is_alone = outer.children == [found.parent(inner)]
            && wrapper.runs_once
            && !legality.has_scan(inner)
            && !outer.has_cycle
            && !wrapper.has_cycle;
        let is_long = self.estimator.longest(forked).is_some()
            && found.constant_trips(inner).is_none_or(|it| it >= SHORTEST_SPLIT);
        if !is_alone || !is_long || wrapper.reductions.is_empty() || !wrapper.reductions.iter().all(is_simple)
        {
            return false;
        }
        let is_exposed = |event: &&Event| {
            found
                .variable_of(event)
                .is_some_and(|it| found.escaped.contains(&it) && !legality.is_private(it, inner))
        };
        let exposed: Vec<&Event> = found.events.iter().filter(is_exposed).collect();
        let is_reduced = |variable| wrapper.reduction_in(variable).is_some();
        let is_harmless = |(time, event): (Time, &Event)| {
            let is_after = time >= wrapper.events.end;
            let is_merged = event.scope == found.parent(inner)
                && event.is_implied
                && wrapper
                    .reductions
                    .iter()
                    .any(|item| item.original.as_variable() == found.variable_of(event));
            match found.variable_of(event) {
                _ if !event.is_access() => true,
                None if is_after || matches!(event.action, Action::Merge(_)) => true,
                // Each team has its own variables, and a barrier holds up only its own threads.
                None if event.scope != root && event.scope != found.parent(inner) => {
                    !event.writes() || !exposed.iter().any(|it| legality.dependences.may_overlap(event, it))
                }
                None => !event.writes() && time < found.scopes[inner].events.start,
                Some(variable) if is_reduced(variable) && event.scope == found.parent(inner) => {
                    event.is_implied
                }

                Some(variable) if legality.accumulator(variable, root).is_some() => is_after || is_merged,
                Some(_) if !event.writes() => true,
                Some(variable) if is_after || is_merged => legality.is_own(variable, root),
                Some(variable) if time < wrapper.events.start => {
                    legality.is_own(variable, root)
                        || found.is_fresh(variable, root) && found.is_confined(variable, found.parent(root))
                }
                Some(variable) => {
                    legality.is_private(variable, inner)
                        || !found.outlives(variable, found.parent(inner))
                            && event.scope == found.parent(inner)
                }
            }
        };
        let before = found.events[outer.events.start..found.scopes[inner].events.start].iter();
        let reads = before.filter(|event| event.is_access() && found.variable_of(event).is_none());
        let is_dealt = !legality.is_region(found.parent(inner)) || legality.promise(inner) != Promise::None;
        is_dealt
            && outer.events.clone().zip(found.events_in(root)).all(is_harmless)
            && legality.are_undisturbed(reads, forked).is_ok()
    }
}

/// Of a value that every thread may keep, or that teams pass to each other.
const LARGEST_ITEM: u64 = 256;

fn is_simple(item: &Reduction) -> bool {
    let is_named = |address: &Operand| address.as_symbol().is_some();
    item.has_one_element()
        && is_named(&item.original)
        && is_named(&item.private)
        && item.combination.size() <= LARGEST_ITEM
}

/// Whether a thread should take several iterations of these loops.
pub(super) fn is_light(found: &Behaviour, loops: &[ScopeId]) -> bool {
    loops
        .iter()
        .map(|it| &found.scopes[*it])
        .all(|it| it.children.is_empty() && !it.has_cycle && it.size <= LIGHT_BODY)
}

/// The first `num_threads` among the kernel's regions.
pub(super) fn asked_threads(found: &Behaviour) -> Option<&Operand> {
    found.scopes.iter().find_map(|scope| match &scope.kind {
        Some(ConstructKind::Parallel(fork)) => fork.count.as_ref(),
        _ => None,
    })
}

/// Whether each team has more to do at its end, such as a reduction.
pub(super) fn reduces(found: &Behaviour) -> bool {
    let teams = &found.scopes[found.scopes[KERNEL].children[0]];
    !teams.reductions.is_empty() || teams.children.len() > 1
}

/// The kernel's loop among teams, if it has one and runs that once.
pub(super) fn root(found: &Behaviour) -> Option<ScopeId> {
    let is_distributed =
        |scope: &ScopeId| found.scopes[*scope].nest().is_some_and(|nest| nest.among_teams.is_some());
    let mut distributed = found.scopes.indices().filter(is_distributed);
    let root = distributed.next().filter(|_| distributed.next().is_none())?;
    let is_fork = |scope: ScopeId| {
        matches!(found.scopes[scope].kind, None | Some(ConstructKind::Teams(_) | ConstructKind::Parallel(_)))
    };
    found
        .outwards(root)
        .all(|scope| found.scopes[scope].runs_once && (scope == root || is_fork(scope)))
        .then_some(root)
}

/// Whether a clause's count is sure to be over one, or left to ferry.
pub(super) fn is_several(count: Option<&Operand>) -> bool {
    count.is_none_or(|it| it.as_constant().is_some_and(|it| it.signed() > 1))
}

fn is_chosen(schedule: &Schedule) -> bool {
    schedule.kind != ScheduleKind::Auto
}

/// Whether no program could tell if the loop among teams were dealt out one iteration at a time. Without `dist_schedule`,
/// a team may get chunks of any size, so `schedule` promises nothing about two iterations (OpenMP 5.2, 11.6.1).
pub(super) fn hides_its_schedule(legality: &Legality, root: ScopeId, counts_teams: bool) -> bool {
    let found = legality.found;
    let Some(Loop { among_teams: Some(teams), among_threads, .. }) = found.scopes[root].nest() else {
        return false;
    };
    let holder = found.parent(root);
    let mut written = found.written_in(root);
    written.retain(|it| {
        !found.is_fresh(*it, root) && !legality.is_own(*it, root) && legality.accumulator(*it, root).is_none()
    });
    let counts_threads = legality.limits_threads || asked_threads(found).is_some();
    match among_threads {
        _ if !is_chosen(teams) && !among_threads.as_ref().is_some_and(is_chosen) => true,
        None => !has_known_chunks(teams, counts_teams) && written.is_empty(),
        Some(threads) if has_known_chunks(teams, counts_teams) => {
            !counts_threads && !has_known_chunks(threads, true) && written.is_empty()
        }
        Some(_) => !written.iter().any(|variable| found.is_confined(*variable, holder)),
    }
}

/// How many of the accesses in the `bodies` go to neighbouring bytes in neighbouring iterations of the `loops`.
pub(super) fn nearness(found: &Behaviour, loops: &[ScopeId], bodies: &[ScopeId]) -> usize {
    nearness_of(found, &Vec::from_iter(loops.iter().map(|it| (*it, found.scopes[*it].fastest()))), bodies)
}

/// The same for given dimensions of the loops.
pub(super) fn nearness_of(found: &Behaviour, dimensions: &[(ScopeId, usize)], bodies: &[ScopeId]) -> usize {
    let is_fastest = |atom: AtomId| matches!(found.atoms[atom].atom, Atom::Index(scope, place) if dimensions.contains(&(scope, place)));
    let is_near = |event: &&Event| {
        let mut terms =
            event.offset.sum.0.iter().filter(|(atoms, _)| atoms.iter().any(|atom| is_fastest(*atom)));
        let reach = NEAR_BYTES.max(event.bytes.unwrap_or(0) as i64);
        terms.next().is_some_and(|(atoms, step)| atoms.len() == 1 && step.abs() <= reach)
            && terms.next().is_none()
    };
    let accesses = bodies
        .iter()
        .flat_map(|body| found.events_in(*body))
        .filter(|it| it.is_access() && found.variable_of(it).is_none());
    accesses.filter(is_near).count()
}
