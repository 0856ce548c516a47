//! Rewrites a kernel's loops as a [`Plan`] says.

use ferry_abi::nest::Supply;
use rustc_hash::FxHashMap;

use super::Draft;
use super::behaviour::ScopeId;
use super::edit::*;
use super::legality::{Legality, index_of};
use super::overlaps::LoopTest;
use super::plan::Plan;
use super::tiles::Tiles;
use super::tournament::Tournament;
use crate::expand::combine::{combine_exclusively, initialise};
use crate::expand::iterations::{total_trips, unsigned_min};
use crate::ir::*;

/// A plan in terms of the code. A loop is known by its first index.
pub(super) struct Rearrangement {
    root: VariableId,
    /// The level of each loop that is dealt.
    levels: FxHashMap<VariableId, usize>,
    /// The levels, from the one whose workers are neighbours.
    order: Vec<usize>,
    /// With the variables that each one's threads must share, even if no other code names them.
    forked: FxHashMap<VariableId, Vec<VariableId>>,
    splits: bool,
    /// Whether threads are dealt several loops.
    has_rows: bool,
    /// Whether the root is not yet in a parallel region.
    lacks_threads: bool,
    /// The variables that each loop's iterations are to have to themselves.
    own: FxHashMap<VariableId, Vec<VariableId>>,
    tests: FxHashMap<VariableId, Vec<LoopTest>>,
}

/// The variables that hold a worker's number among those of one loop, and how many those are.
type Share = [VariableId; 2];

struct Rearranger<'a> {
    wanted: &'a Rearrangement,
    /// One for each level. There are none if the teams divide the root as they would anyway.
    shares: Vec<Share>,
    /// A team's place among those that share one outer iteration.
    part: Option<Share>,
    tiles: Option<Tiles>,
    supplied: &'a mut Vec<(VariableId, Supply)>,
}

impl Rearrangement {
    pub fn new(plan: &Plan, order: Vec<usize>, legality: &Legality) -> Self {
        let (found, root) = (legality.found, plan.levels[0][0]);
        let levels = plan
            .levels
            .iter()
            .enumerate()
            .flat_map(|(level, loops)| loops.iter().map(move |it| (*it, level)));
        // The loops that threads have divided all along keep their variables.
        let is_moved = |scope: &&ScopeId| {
            !legality.is_region(found.parent(**scope))
                || plan.levels.len() > 1
                || **scope == root && !plan.forked.is_empty()
        };
        let spread = plan.levels.iter().flatten().chain(&plan.forked).filter(is_moved);
        Self {
            root: index_of(found, root),
            levels: levels.map(|(scope, level)| (index_of(found, scope), level)).collect(),
            order,
            forked: plan
                .forked
                .iter()
                .map(|it| (index_of(found, *it), legality.shared_variables(*it)))
                .collect(),
            splits: plan.splits,
            has_rows: plan.forked.is_empty() && (plan.levels.len() > 1 || found.scopes[root].trips.len() > 1),
            tests: plan.tests.iter().map(|(scope, tests)| (index_of(found, *scope), tests.clone())).collect(),
            lacks_threads: !legality.is_region(found.parent(root)),
            own: spread.map(|scope| (index_of(found, *scope), legality.own_variables(*scope))).collect(),
        }
    }

    pub fn apply(&self, Draft { builder, body, supplied, .. }: &mut Draft, warp_size: u32) {
        let mut share = || [(); 2].map(|()| builder.variable(Variable::of(Scalar::I32)));
        let has_widths = self.forked.is_empty() || self.order.len() > 1;
        let shares = Vec::from_iter(self.order.iter().filter(|_| has_widths || self.splits).map(|_| share()));
        supplied.extend(shares.iter().filter(|_| has_widths).map(|[_, width]| (*width, Supply::Width)));
        let part = self.splits.then(share);
        let tiles = self.has_rows.then(|| Tiles::new(builder, supplied, warp_size));
        Rearranger { wanted: self, shares, part, tiles, supplied }.graph(body, builder);
    }
}

impl Rearranger<'_> {
    fn graph(&mut self, graph: &mut Code, builder: &mut CodeBuilder) {
        rebuild_constructs(graph, builder, |builder, mut construct| {
            let wrapped = construct.body.as_ref().and_then(loop_in);
            construct.body.iter_mut().for_each(|body| self.graph(body, builder));
            let is_holder = wrapped == Some(self.wanted.root);
            let deals_to_threads = self.wanted.forked.is_empty();
            match (&construct.kind, wrapped) {
                (ConstructKind::Loop(_), _) => self.divided_loop(builder, construct),
                (ConstructKind::Teams(_), _) if self.wanted.lacks_threads && deals_to_threads => {
                    construct.body = construct.body.map(|body| run_by_each_thread(builder, body));
                    builder.construct(construct);
                }
                (ConstructKind::Parallel(_), _) if is_holder && deals_to_threads => {
                    builder.construct(construct)
                }
                (ConstructKind::Lanes(_) | ConstructKind::Parallel(_), Some(index))
                    if self.wanted.forked.contains_key(&index) =>
                {
                    self.fork(builder, construct, &self.wanted.forked[&index])
                }
                (ConstructKind::Lanes(_) | ConstructKind::Parallel(_), Some(index))
                    if self.wanted.levels.contains_key(&index) =>
                {
                    dissolve(builder, construct.body.expect("it holds a loop"))
                }
                _ => builder.construct(construct),
            }
        });
    }

    fn divided_loop(&mut self, builder: &mut CodeBuilder, mut construct: Construct) {
        let (ConstructKind::Loop(nest), Some(body)) = (&mut construct.kind, &mut construct.body) else {
            unreachable!()
        };
        let index = nest.dimensions[0].index;
        self.wanted.own.get(&index).into_iter().for_each(|own| privatise(body, builder, own));
        let mut takes_part = Operand::bool(true);
        if let Some(&level) = self.wanted.levels.get(&index) {
            nest.among_threads = None;
            nest.among_teams = (self.shares.is_empty()).then_some(ANY_SCHEDULE);
            if index == self.wanted.root && !self.shares.is_empty() {
                takes_part = self.find_shares(builder, nest);
            }
            nest.among_workers = self.shares.get(level).map(|share| share.map(|it| builder.read(it)));
        } else if self.wanted.forked.contains_key(&index) {
            match self.part {
                Some(part) => {
                    let [part, parts] = part.map(|it| builder.read(it));
                    let threads = builder.query(Intrinsic::ThreadCount);
                    let workers = builder.binary(BinaryOp::SignedMultiply, parts, threads);
                    (nest.among_threads, nest.among_workers) =
                        (None, Some([thread_among(builder, part), workers]));
                }
                None => nest.among_threads = nest.among_threads.take().or(Some(ANY_SCHEDULE)),
            }
        }
        if let Some(tests) = self.wanted.tests.get(&index) {
            takes_part = divide_if_apart(builder, nest, tests);
        }
        builder.when(takes_part, |builder| builder.construct(construct));
    }

    /// Gives each level's share its values, and yields whether the worker has any.
    fn find_shares(&self, builder: &mut CodeBuilder, root: &Loop) -> Operand {
        let mut number = builder.query(Intrinsic::TeamIndex);
        if let Some(part) = self.part {
            find_parts(builder, root, number, self.shares[0], part);
            return Operand::bool(true);
        }
        if let Some(tiles) = &self.tiles {
            number = tiles.worker(builder);
        } else if self.wanted.forked.is_empty() {
            number = thread_among(builder, number);
        }
        // The worker's number has a digit for each level.
        let (slowest, others) = self.wanted.order.split_last().expect("the root is a level");
        for [member, width] in others.iter().map(|level| self.shares[*level]) {
            let width = builder.read(width);
            let digit = builder.binary(BinaryOp::UnsignedRemainder, &number, &width);
            builder.store(member, digit);
            number = builder.binary(BinaryOp::UnsignedDivide, number, width);
        }
        let [member, width] = self.shares[*slowest];
        builder.store(member, &number);
        let width = builder.read(width);
        builder.compare(Predicate::UnsignedLess, number, width)
    }

    /// Makes a loop's wrapper a parallel region.
    fn fork(&mut self, builder: &mut CodeBuilder, wrapper: Construct, shared: &[VariableId]) {
        let mut body = wrapper.body.expect("it holds a loop");
        if let ConstructKind::Lanes(Promise::None | Promise::Collapsed) = wrapper.kind {
            keep_counters_apart(builder, &mut body);
        }
        let mut partials = Vec::new();
        for construct in constructs_mut(&mut body) {
            let ConstructKind::Reduce(scope, items) = &mut construct.kind else { continue };
            *scope = ReductionScope::Region;
            partials.extend(
                items.iter_mut().filter(|_| self.part.is_some()).map(|item| interpose(builder, item)),
            );
        }
        let fork = match wrapper.kind {
            ConstructKind::Parallel(fork) => fork,
            _ => Fork { shared: shared.iter().map(|it| (*it).into()).collect(), ..Fork::default() },
        };
        builder.construct(Construct {
            kind: ConstructKind::Parallel(fork),
            body: Some(body),
            span: wrapper.span,
        });

        let Some(part) = self.part else { return };
        let [part, parts] = part.map(|it| builder.read(it));
        let (lost, here) = (builder.new_block(), builder.current_block());
        builder.switch_to(lost);
        builder.terminate(Terminator::Return(None), here);
        Tournament::new(builder, &partials, self.supplied).play(builder, part, parts, lost);
        partials.iter().for_each(|item| combine_exclusively(builder, item));
    }
}

/// Gives all regions the `num_threads` that one of them has. Dealing numbers every thread of a team, so no other
/// region may make the team larger.
pub(super) fn equalise_regions(body: &mut Code) {
    let mut count = None;
    body.visit(&mut |instruction| {
        if let Some(Construct { kind: ConstructKind::Parallel(fork), .. }) = instruction.as_construct() {
            count = count.or(fork.count.as_ref());
        }
    });
    let Some(count) = count.cloned() else { return };
    each_construct_mut(body, &mut |construct| {
        if let ConstructKind::Parallel(fork) = &mut construct.kind {
            fork.count = Some(count.clone());
        }
    });
}

/// Leaves a loop to its first worker unless all the tests pass. Yields whether this worker takes part.
fn divide_if_apart(builder: &mut CodeBuilder, nest: &mut Loop, tests: &[LoopTest]) -> Operand {
    let (trips, verdict) = (&nest.dimensions[0].trips, builder.spill(Operand::bool(false)));
    let runs = builder.compare(Predicate::NotEqual, trips, Operand::zero(builder.type_of(trips)));
    builder.when(runs, |builder| {
        let all = tests.iter().fold(Operand::bool(true), |all, test| {
            let passes = test.emit(builder, trips);
            builder.binary(BinaryOp::And, all, passes)
        });
        builder.store(verdict, all);
    });
    let threads = [Intrinsic::ThreadIndex, Intrinsic::ThreadCount];
    let [worker, workers] = nest.among_workers.take().unwrap_or_else(|| threads.map(|it| builder.query(it)));
    let (are_apart, is_first) = (builder.read(verdict), builder.is_zero(&worker));
    let workers = builder.select(are_apart.clone(), workers, Operand::i32(1));
    (nest.among_threads, nest.among_workers) = (None, Some([worker, workers]));
    builder.binary(BinaryOp::Or, are_apart, is_first)
}

/// The first index of the loop that lies directly in a graph.
fn loop_in(graph: &Code) -> Option<VariableId> {
    constructs(graph).find_map(|it| {
        if let ConstructKind::Loop(nest) = &it.kind { Some(nest.dimensions[0].index) } else { None }
    })
}

/// This thread's number among those of several teams, of which its own is the one with this number.
fn thread_among(builder: &mut CodeBuilder, team: Operand) -> Operand {
    let [thread, threads] = [Intrinsic::ThreadIndex, Intrinsic::ThreadCount].map(|it| builder.query(it));
    let first = builder.binary(BinaryOp::SignedMultiply, team, threads);
    builder.binary(BinaryOp::SignedAdd, first, thread)
}

/// If there are several teams for each iteration of the root, they form a group.
fn find_parts(
    builder: &mut CodeBuilder,
    root: &Loop,
    team: Operand,
    [group, groups]: Share,
    [part, parts]: Share,
) {
    let teams = builder.query(Intrinsic::TeamCount);
    let alone =
        [(group, team.clone()), (groups, teams.clone()), (part, Operand::i32(0)), (parts, Operand::i32(1))];
    alone.into_iter().for_each(|(variable, value)| builder.store(variable, value));
    let (trips, most) = (
        total_trips(builder, root.dimensions.iter().map(|it| it.trips.clone())),
        builder.resize(&teams, Scalar::I64, false),
    );
    let trips = unsigned_min(builder, trips, most);
    let trips = builder.resize(trips, Scalar::I32, false);
    let [last, spare] = [&trips, &teams].map(|it| builder.binary(BinaryOp::Subtract, it, Operand::i32(1)));
    let has_spare = builder.compare(Predicate::UnsignedLess, last, spare);
    builder.when(has_spare, |builder| {
        let size = builder.binary(BinaryOp::UnsignedDivide, teams, &trips);
        let number = builder.binary(BinaryOp::UnsignedDivide, &team, &size);
        let place = builder.binary(BinaryOp::UnsignedRemainder, team, &size);
        let grouped = [(group, number), (groups, trips), (part, place), (parts, size)];
        grouped.into_iter().for_each(|(variable, value)| builder.store(variable, value));
    });
}

/// Puts a new private copy between an item's copy and its original. Gives the item that combines the new one.
fn interpose(builder: &mut CodeBuilder, item: &mut Reduction) -> Reduction {
    let like = item
        .private
        .as_variable()
        .map_or(item.combination.variable(), |it| builder.locals.variables[it].clone());
    let private = Operand::from(builder.variable(like));
    initialise(builder, &item.combination, private.clone(), item.original.clone());
    let original = std::mem::replace(&mut item.original, private.clone());
    Reduction { original, private, ..item.clone() }
}

/// Appends a wrapper's code for one thread to run.
fn dissolve(builder: &mut CodeBuilder, mut body: Code) {
    rebuild_constructs(&mut body, builder, |builder, construct| match construct.kind {
        ConstructKind::Barrier => {}
        ConstructKind::Reduce(_, items) => reduce(builder, ReductionScope::Simd, items),
        _ => builder.construct(construct),
    });
    builder.append(body);
}

/// The body of a `teams` construct in which each thread does what a team did.
fn run_by_each_thread(builder: &mut CodeBuilder, mut body: Code) -> Code {
    builder.nested(|builder| {
        let mut of_teams = Vec::new();
        for construct in constructs_mut(&mut body) {
            let ConstructKind::Reduce(scope, items) = &mut construct.kind else { continue };
            *scope = ReductionScope::Region;
            of_teams.extend(items.iter_mut().map(|item| interpose(builder, item)));
        }
        region(builder, body);
        reduce(builder, ReductionScope::Teams, of_teams);
    })
}

/// A wrapper ends by giving a counter its last value. Nothing reads that, and one thread's store must not change what
/// another starts from.
fn keep_counters_apart(builder: &CodeBuilder, body: &mut Code) {
    let is_counter = |instruction: &Instruction<Construct>| {
        matches!(instruction.as_plain(), Some(Plain { operation: Operation::Store { address: Operand::Variable(to), .. }, .. })
            if builder.locals.variables[*to].source.is_some())
    };
    let mut is_after_loop = false;
    for block in body.reverse_postorder() {
        body.blocks[block].instructions.retain(|instruction| {
            is_after_loop |= instruction.as_construct().is_some();
            !(is_after_loop && is_counter(instruction))
        });
    }
}
