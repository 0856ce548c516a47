//! Probes for loops that may leave the device idle, or have it do the same work many times.

use ferry_abi::check::{Division, MOST_ROUNDS, Probe};
use ferry_diagnostics::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{CalleeSummaries, Instrumenter, emit_probe, number};
use crate::expand::iterations::{total_trips, unsigned_min};
use crate::ir::*;

/// A probe stays only where its loop turns out to be inside this many parallel regions.
pub(super) const IN_TEAM_CODE: u64 = 0;
pub(super) const IN_REGION: u64 = 1;

bitflags::bitflags! {
    /// What code does, itself or through its callees, that bears on how work is divided.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Work: u8 {
        const FORKS = 1;
        const DIVIDES_AMONG_THREADS = 1 << 1;
        /// By `distribute`, by the team's number, or by whatever a pointer may call.
        const TELLS_TEAMS_APART = 1 << 2;
        /// By their numbers, or by any other of OpenMP's routines.
        const TELLS_THREADS_APART = 1 << 3;
        /// It may find out who runs it, or order its threads: by a routine, an atomic, a lock or a construct for one.
        const SINGLES_OUT = 1 << 4;
    }
}

impl CalleeSummaries {
    pub(super) fn work_in(&self, graph: &Graph<Construct>) -> Work {
        graph.instructions().fold(Work::empty(), |work, instruction| work | self.work_of(instruction))
    }

    fn work_of(&self, instruction: &Instruction<Construct>) -> Work {
        let construct = match instruction {
            Instruction::Construct(construct) => construct,
            Instruction::Plain(plain) => {
                return match &plain.operation {
                    Operation::Call(Call { callee: Operand::Function(name), .. }) => match &**name {
                        "omp_get_team_num" => Work::TELLS_TEAMS_APART | Work::SINGLES_OUT,
                        _ if name.starts_with("omp_") => Work::TELLS_THREADS_APART | Work::SINGLES_OUT,
                        _ => self.functions.get(name).copied().unwrap_or(Work::empty()),
                    },
                    Operation::Call(_) => Work::all() - Work::DIVIDES_AMONG_THREADS,
                    Operation::Atomic { .. } | Operation::Fence(_) => Work::SINGLES_OUT,
                    _ => Work::empty(),
                };
            }
        };
        let own = match &construct.kind {
            ConstructKind::Parallel(_) => Work::FORKS,
            ConstructKind::Masked(_) => Work::TELLS_THREADS_APART | Work::SINGLES_OUT,
            ConstructKind::Single
            | ConstructKind::Critical(_)
            | ConstructKind::Ordered
            | ConstructKind::Task(_) => Work::SINGLES_OUT,
            ConstructKind::Loop(nest) if nest.among_teams.is_some() => Work::TELLS_TEAMS_APART,
            ConstructKind::Loop(nest) if nest.among_threads.is_some() => Work::DIVIDES_AMONG_THREADS,
            _ => Work::empty(),
        };
        construct.body.iter().fold(own, |work, body| work | self.work_in(body))
    }
}

impl Instrumenter<'_> {
    pub(super) fn note_divided_loop(&mut self, nest: &Loop, body: &Graph<Construct>) {
        let forks = self.program.work_in(body).contains(Work::FORKS);
        let divisions: &[_] = match (&nest.among_teams, &nest.among_threads) {
            (Some(_), Some(_)) if self.state.counts_teams => &[(IN_REGION, Division::Threads)],
            (Some(_), None) if !forks => &[(IN_TEAM_CODE, Division::Teams)],
            (None, None) if !forks => &[(IN_TEAM_CODE, Division::Nobody)],
            (None, Some(_)) if !self.state.is_distributed => {
                &[(IN_TEAM_CODE, Division::Nobody), (IN_REGION, Division::Threads)]
            }
            _ => return,
        };
        let trips = total_trips(&mut self.builder, nest.dimensions.iter().map(|it| it.trips.clone()));
        for (level, division) in divisions {
            self.probe(Probe::Loop, number(*level), trips.clone(), number(*division as u64));
        }
    }

    /// The level of a divided loop, if its code cannot depend on which of its iterations one thread or team gets.
    ///
    /// A chunk size promises that, and `scratch[omp_get_thread_num()]` makes use of it.
    pub(super) fn anonymous_level(&mut self, nest: &Loop, body: &Graph<Construct>) -> Option<u64> {
        let (schedule, level) = match (&nest.among_teams, &nest.among_threads) {
            (_, Some(schedule)) => (schedule, IN_REGION),
            (schedule, None) => (schedule.as_ref()?, IN_TEAM_CODE),
        };
        let is_open = schedule.chunk.is_none()
            && schedule.kind != ScheduleKind::Runtime
            && nest.scan.is_none()
            && !nest.is_ordered;
        (is_open && self.state.is_anonymous && self.usage.carried_by(body, &self.builder.locals).is_empty())
            .then_some(level)
    }

    /// The loop that every team of a league would run alike, if there is one.
    pub(super) fn repeated_loop(&self, league: &Graph<Construct>) -> Option<Span> {
        let work = self.program.work_in(league);
        if work.contains(Work::TELLS_TEAMS_APART) {
            return None;
        }
        let mut divided = None;
        league.visit(&mut |instruction| {
            if let Some(Construct { kind: ConstructKind::Loop(_), span, .. }) = instruction.as_construct() {
                divided.get_or_insert(*span);
            }
        });
        // A loop around an atomic waits for the other teams, or takes tickets from them.
        let is_atomic = |it: &Instruction<_>| {
            it.as_plain().is_some_and(|it| matches!(it.operation, Operation::Atomic { .. }))
        };
        let works = |cycle: &Cycle| {
            !cycle.blocks.iter().flat_map(|it| &league.blocks[*it].instructions).any(is_atomic)
        };
        let plain = || outermost_loops(league).find(works).map(|cycle| league.blocks[cycle.head()].span);
        divided.or_else(plain).or(work.contains(Work::DIVIDES_AMONG_THREADS).then_some(self.builder.span))
    }

    pub(super) fn note_repeated_loop(&mut self, span: Span) {
        let operands = [number(IN_TEAM_CODE), Operand::i64(0), number(Division::EveryTeam as u64)];
        emit_probe(&mut self.builder, Probe::Loop, self.sites.at(span), operands);
    }

    /// Makes each outermost loop that starts no region count its rounds, with those of the loops inside it.
    pub(super) fn count_plain_loops(&mut self, mut graph: Graph<Construct>, level: u64) -> Graph<Construct> {
        let cycles = graph.cycles();
        let implied =
            FxHashSet::from_iter(cycles.iter().filter(|it| is_implied(it, &graph)).map(Cycle::head));
        for Cycle { blocks, .. } in
            cycles.into_iter().filter(|it| it.is_outermost && !implied.contains(&it.head()))
        {
            let mut instructions = blocks.iter().flat_map(|block| &graph.blocks[*block].instructions);
            if instructions.any(|instruction| self.program.work_of(instruction).contains(Work::FORKS)) {
                continue;
            }
            let site = self.sites.at(graph.blocks[blocks[0]].span);
            let rounds = self.builder.variable(Variable::of(Scalar::I64));
            let reset = self.builder.straight(|builder| builder.store(rounds, Operand::i64(0)));
            graph.blocks[Graph::<Construct>::ENTRY].instructions.splice(0..0, reset);
            let positions: FxHashMap<BlockId, usize> = blocks.iter().copied().zip(0..).collect();
            for id in blocks {
                let (mut terminator, span) = (graph.blocks[id].terminator.clone(), graph.blocks[id].span);
                terminator.retarget(|to| {
                    let is_inside = positions.contains_key(&to);
                    if is_inside && (positions[&to] > positions[&id] || implied.contains(&to)) {
                        return to;
                    }
                    let instructions = self.builder.straight(|builder| {
                        let mut count = builder.read(rounds);
                        if is_inside {
                            count = builder.binary(BinaryOp::Add, count, Operand::i64(1));
                            count = unsigned_min(builder, count, Operand::size(MOST_ROUNDS));
                        } else {
                            let operands = [number(level), count, number(Division::Nobody as u64)];
                            emit_probe(builder, Probe::Loop, site, operands);
                            count = Operand::i64(0);
                        }
                        builder.store(rounds, count);
                    });
                    graph.blocks.push(Block { instructions, terminator: Terminator::Jump(to), span })
                });
                graph.blocks[id].terminator = terminator;
            }
        }
        graph
    }
}

/// Whether the loop is the compiler's own, such as one that fills a reduction's private array.
fn is_implied(cycle: &Cycle, graph: &Graph<Construct>) -> bool {
    let is_written =
        |instruction: &Instruction<Construct>| match instruction.as_plain().map(|it| &it.operation) {
            Some(Operation::Load { access, .. } | Operation::Store { access, .. }) => !access.is_implied,
            _ => false,
        };
    let mut instructions = cycle.blocks.iter().flat_map(|block| &graph.blocks[*block].instructions);
    !instructions.any(|it| {
        is_written(it) || it.as_construct().iter().flat_map(|it| &it.body).any(|body| body.any(is_written))
    })
}

pub(super) fn outermost_loops(graph: &Graph<Construct>) -> impl Iterator<Item = Cycle> + use<> {
    graph.cycles().into_iter().filter(|cycle| cycle.is_outermost)
}
