//! Finds the functions and constructs that a kernel can reach, and from those chooses its mode and its launch shape.
//!
//! ```c
//! #pragma omp target teams distribute
//! for (int row = 0; row < n; row++)
//!   #pragma omp parallel for
//!   for (int i = 0; i < 40; i++) ...
//! ```
//!
//! The kernel reaches a parallel region, so its mode is SPMD. Its longest `for` loop has 40 iterations, so a team
//! gets two warps. The outer loop is divided among teams alone, so the launch gets a team for each row.

use ferry_abi::manifest::{ShapeCauses, Teams, Threads, ThreadsCause};
use ferry_abi::nest::Workers;
use indexmap::IndexSet;

use super::anonymous_threads::has_anonymous_threads;
use super::link::{Kernel, LinkedProgram, declare_target_variables};
use super::{Hardware, Mode, Options};
use crate::ir::*;

/// A team that meets at barriers is kept small, so that a multiprocessor has other teams to run meanwhile.
const SMALL_TEAM_WARPS: u32 = 4;
pub(super) const LARGE_TEAM_WARPS: u32 = 8;
/// From this trip count on, a loop keeps a large team busy.
const LONG_LOOP: u128 = 1024;
/// The guess for a row of a sparse matrix, or the neighbours of a vertex.
const RAGGED_TRIPS: u128 = 32;
/// The library's builtins whose answers depend on the device's control variables.
const CONTROLLED_BUILTINS: [&str; 8] = [
    "__ferry_chunk",
    "__ferry_thread",
    "__ferry_threads",
    "__ferry_team_size",
    "__ferry_next_threads",
    "__ferry_is_serial",
    "__ferry_cancellation",
    "__ferry_max_task_priority",
];
pub(super) const SET_NUM_THREADS: &str = "omp_set_num_threads";

#[derive(Default)]
pub(super) struct Survey {
    /// The functions that a call through a pointer may reach.
    pub addressed: IndexSet<Name>,
    pub asks_for_level: bool,
    /// Whether it calls a routine whose state belongs to the current task.
    pub tells_tasks_apart: bool,
    /// Whether it sets or asks for the schedule of `schedule(runtime)`.
    pub uses_schedule: bool,
    /// Whether the launch may lower the number of threads, to save memory.
    pub may_lose_threads: bool,
    /// Whether its results can depend on the device's control variables, so that it needs an adjustable entry.
    pub depends_on_controls: bool,
    cancels: bool,
    has_teams: bool,
    pub reduces_across_teams: bool,
    /// The first loop that is divided among teams.
    distributed: Option<Loop>,
    /// Who runs the loops that `spread` has dealt out.
    workers: Option<Workers>,
    /// The largest team, if the launch chooses its size by the trips of those loops.
    largest_for_nest: Option<u32>,
    /// The `num_threads` of each parallel region.
    requests: Vec<Option<Operand>>,
    /// The argument of each call of `omp_set_num_threads`.
    set_counts: Vec<Operand>,
    /// The trip count, where it is a constant, of each loop that only a team's threads divide.
    team_loops: Vec<Option<u128>>,
}

#[derive(Clone, Debug)]
pub(super) struct KernelShape {
    pub mode: Mode,
    pub threads: Threads,
    pub has_teams: bool,
    /// What `omp_get_thread_limit` gives in a kernel without regions. It is not 1, since a program may size an array
    /// by it for another kernel.
    pub nominal_threads: Option<u32>,
    /// What a region without `num_threads` gets, if the team may be larger.
    pub default_threads: Option<u32>,
    /// Whether the launch promises a multiple of the warp's size.
    pub has_whole_warps: bool,
    /// Whether threads may leave a region early, through `cancel`.
    pub may_cancel: bool,
}

impl KernelShape {
    pub fn most_threads(&self) -> u32 {
        let (Threads::Exactly(threads) | Threads::AtMost(threads)) = self.threads;
        threads
    }

    pub fn team_size<C>(&self, builder: &mut Builder<C>) -> Operand {
        match self.threads {
            Threads::Exactly(threads) => Operand::i32(threads as i32),
            Threads::AtMost(_) => builder.query(Intrinsic::ThreadCount),
        }
    }
}

/// The functions that a kernel's calls through pointers may reach.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FunctionPointers {
    /// Those whose address the kernel takes itself. This is assumed first.
    Own,
    /// Those whose address any kernel takes, because a pointer has proved to come from global memory.
    OfAnyKernel,
}

pub(super) fn survey(program: &LinkedProgram, kernel: &Kernel, pointers: FunctionPointers) -> Survey {
    let mut surveyor = Surveyor { program, survey: Survey::default(), reached: IndexSet::new() };
    if pointers == FunctionPointers::OfAnyKernel {
        program.addressed_functions.iter().for_each(|function| surveyor.address(function));
    }
    surveyor.graph(&kernel.body);
    let mut survey = surveyor.finish();
    // The controls start out in the record of the kernel's first task.
    survey.tells_tasks_apart |= kernel.is_adjustable;
    survey.workers = kernel.nest().map(|nest| nest.workers.clone());
    survey.largest_for_nest = kernel.rearranged.as_ref().and_then(|it| it.largest_team);
    survey
}

/// The symbols that the whole device program reaches, and the functions whose addresses it takes.
pub(super) fn survey_program(program: &LinkedProgram) -> (IndexSet<Name>, IndexSet<Name>) {
    let reached = declare_target_variables(&program.module).map(|(name, _)| name.clone()).collect();
    let mut surveyor = Surveyor { program, survey: Survey::default(), reached };
    program.indirect_functions.keys().for_each(|function| surveyor.address(function));
    program.kernels.iter().for_each(|kernel| surveyor.graph(&kernel.body));
    surveyor.follow_symbols();
    (surveyor.reached, surveyor.survey.addressed)
}

struct Surveyor<'a> {
    program: &'a LinkedProgram,
    survey: Survey,
    reached: IndexSet<Name>,
}

impl Surveyor<'_> {
    fn follow_symbols(&mut self) {
        let (module, mut next) = (&self.program.module, 0);
        while let Some(name) = self.reached.get_index(next).cloned() {
            next += 1;
            if let Some(function) = module.functions.get(&name) {
                self.graph(&function.body);
            }
            module
                .globals
                .get(&name)
                .into_iter()
                .flat_map(Global::addresses)
                .for_each(|symbol| self.address(symbol));
        }
    }

    fn finish(mut self) -> Survey {
        self.follow_symbols();
        self.survey.asks_for_level = self.reached.contains("__ferry_exact_level");
        self.survey.tells_tasks_apart = self.reached.iter().any(|name| name.starts_with("__ferry_task_"));
        self.survey.uses_schedule = self.reached.contains("__ferry_task_schedule");
        self.survey.depends_on_controls |=
            self.survey.cancels || CONTROLLED_BUILTINS.iter().any(|name| self.reached.contains(*name));
        self.survey
    }

    fn address(&mut self, symbol: &Name) {
        self.reached.insert(symbol.clone());
        if !self.program.module.globals.contains_key(symbol) {
            self.survey.addressed.insert(symbol.clone());
        }
    }

    fn graph(&mut self, graph: &Graph<Construct>) {
        graph.visit_operands(&mut |operand, plain| {
            let (Operand::Function(name) | Operand::Global(name)) = operand else { return };
            match plain.map(|plain| &plain.operation) {
                Some(Operation::Call(call)) if std::ptr::eq(&call.callee, operand) => {
                    self.reached.insert(name.clone());
                    if &**name == SET_NUM_THREADS {
                        self.survey.set_counts.extend(call.arguments.first().cloned());
                    }
                }
                _ => self.address(name),
            }
        });
        graph.visit(&mut |instruction| {
            if let Instruction::Construct(construct) = instruction {
                self.survey.note(construct);
            }
        });
    }
}

impl Hardware {
    /// The threads that a team gets for a clause's value, if that is a constant.
    pub(super) fn granted(&self, asked: &Operand) -> Option<u32> {
        asked.as_constant().map(|known| known.signed().clamp(1, self.most_threads.into()) as u32)
    }

    fn team_of(&self, warps: u32) -> u32 {
        self.most_threads.min(warps * self.warp_size)
    }
}

impl Survey {
    fn note(&mut self, construct: &Construct) {
        match &construct.kind {
            ConstructKind::Cancel(..) => self.cancels = true,
            ConstructKind::Teams(_) => self.has_teams = true,
            ConstructKind::Parallel(fork) => {
                self.requests.push(fork.count.clone());
                self.depends_on_controls |=
                    construct.body.iter().any(|body| !has_anonymous_threads(fork, body));
            }
            ConstructKind::Reduce(ReductionScope::Teams, _) | ConstructKind::Critical(Exclusion::Teams) => {
                self.reduces_across_teams = true
            }
            ConstructKind::Loop(nest) if nest.among_teams.is_some() => {
                self.distributed.get_or_insert_with(|| nest.clone());
            }
            ConstructKind::Loop(nest) if nest.among_threads.is_some() && nest.is_ragged && self.has_teams => {
                self.team_loops.push(Some(RAGGED_TRIPS));
            }
            ConstructKind::Loop(nest) if nest.among_threads.is_some() => {
                let mut trips = nest.dimensions.iter().map(|dimension| dimension.trips.as_constant());
                self.team_loops.push(trips.try_fold(1, |total: u128, trips| total.checked_mul(trips?.bits)));
            }
            _ => {}
        }
    }

    pub fn shape(&self, kernel: &Kernel, options: &Options) -> KernelShape {
        let (mode, threads) = match (self.requests.is_empty(), options.is_generic()) {
            (true, _) => (Mode::Single, Threads::Exactly(1)),
            (false, true) => (Mode::Generic, self.threads(kernel, options)),
            (false, false) => (Mode::Spmd, self.threads(kernel, options)),
        };
        let nominal = match &kernel.thread_limit {
            Some(limit) => options.hardware.granted(limit),
            None => Some(options.threads.unwrap_or(options.hardware.team_of(LARGE_TEAM_WARPS))),
        };
        let usual = self.usual_threads(options);
        let is_usual = matches!(threads, Threads::Exactly(most) | Threads::AtMost(most) if most <= usual);
        KernelShape {
            default_threads: (kernel.thread_limit.is_none() && !is_usual).then_some(usual),
            has_whole_warps: self.is_sized_by_nest() && !self.may_lose_threads,
            may_cancel: kernel.is_adjustable && self.cancels,
            mode,
            threads,
            has_teams: self.has_teams,
            nominal_threads: nominal.filter(|_| mode == Mode::Single),
        }
    }

    fn threads(&self, kernel: &Kernel, options: &Options) -> Threads {
        let hardware = &options.hardware;
        let known = if self.may_lose_threads || kernel.is_adjustable || self.is_sized_by_nest() {
            Threads::AtMost
        } else {
            Threads::Exactly
        };
        if let Some(limit) = &kernel.thread_limit {
            return hardware.granted(limit).map_or(Threads::AtMost(hardware.most_threads), known);
        }
        if self.is_sized_at_launch(kernel) {
            return Threads::AtMost(if kernel.may_have_large_teams {
                hardware.most_threads
            } else {
                self.usual_threads(options)
            });
        }
        let set_counts = self.set_counts.iter().filter_map(|count| hardware.granted(count));
        known(set_counts.fold(self.usual_threads(options), u32::max))
    }

    fn is_sized_by_nest(&self) -> bool {
        self.largest_for_nest.is_some()
    }

    /// For a kernel that `spread` has changed: takes over what only the kernel as it was written can show.
    pub fn inherit(&mut self, as_written: &Self) {
        self.depends_on_controls = as_written.depends_on_controls;
        self.reduces_across_teams = as_written.reduces_across_teams;
    }

    /// Whether the team's size follows from what the regions ask for at run time.
    pub fn is_sized_at_launch(&self, kernel: &Kernel) -> bool {
        let mut counts = self.requests.iter().flatten().chain(&self.set_counts);
        kernel.thread_limit.is_none()
            && !self.requests.is_empty()
            && (kernel.is_adjustable || counts.any(|count| count.as_constant().is_none()))
    }

    /// What a region without `num_threads` gets, if there is one.
    pub fn default_request(&self, options: &Options) -> Option<u32> {
        self.requests.contains(&None).then(|| self.usual_threads(options))
    }

    /// The team that suits the regions, as far as the compiler can tell.
    fn usual_threads(&self, options: &Options) -> u32 {
        let hardware = &options.hardware;
        let wanted = |request: &Option<Operand>| match request {
            Some(count) => {
                hardware.granted(count).or(options.threads).unwrap_or(hardware.team_of(LARGE_TEAM_WARPS))
            }
            None => options.threads.unwrap_or_else(|| self.natural_threads(hardware)),
        };
        self.requests.iter().map(wanted).max().unwrap_or(1)
    }

    pub fn causes(&self, kernel: &Kernel, shape: &KernelShape, options: &Options) -> ShapeCauses {
        let granted = Some(shape.most_threads());
        let mut requested = self.requests.iter().flatten().map(|count| options.hardware.granted(count));
        let threads = match shape.mode {
            Mode::Single => ThreadsCause::NoParallelRegion,
            _ if kernel.thread_limit.is_some() => ThreadsCause::ThreadLimit,
            _ if requested.any(|count| count.is_none() || count == granted) => ThreadsCause::NumThreads,
            _ if options.threads == granted => ThreadsCause::Option,
            _ => ThreadsCause::Compiler,
        };
        ShapeCauses { teams_by_option: options.teams.is_some(), threads }
    }

    pub fn divides_by_thread(&self) -> bool {
        matches!(self.workers, Some(Workers::Threads { .. }))
            || self.distributed.as_ref().is_some_and(|nest| nest.among_threads.is_some())
    }

    fn natural_threads(&self, hardware: &Hardware) -> u32 {
        let [warp, small, large] =
            [1, SMALL_TEAM_WARPS, LARGE_TEAM_WARPS].map(|warps| hardware.team_of(warps));
        let has_open_loop = self.team_loops.contains(&None);
        match self.team_loops.iter().flatten().max().copied() {
            _ if let Some(largest) = self.largest_for_nest => largest,
            _ if self.divides_by_thread() || !self.has_teams && has_open_loop => large,
            Some(LONG_LOOP..) => large,
            Some(trips) if !has_open_loop => (trips as u32).next_multiple_of(warp).clamp(warp, small),
            _ => small,
        }
    }

    pub fn teams(&self, options: &Options) -> Teams {
        match (&self.distributed, options.teams) {
            _ if !self.has_teams => Teams::One,
            (_, Some(teams)) => Teams::Preferred(teams),
            _ if self.workers.is_some() => {
                Teams::ByIterations { per_thread: self.divides_by_thread(), resident: false }
            }
            // With no loop to size the launch by, a power of two that gives most multiprocessors one team.
            (None, None) => Teams::Preferred(1 << options.hardware.multiprocessors.ilog2()),
            (Some(nest), None) => {
                let per_thread = self.divides_by_thread();
                // More teams than run at once would only add work: each team ends with a reduction's atomic, and each
                // thread starts a collapsed loop with a division.
                let has_fixed_cost = self.reduces_across_teams || per_thread && nest.dimensions.len() > 1;
                Teams::ByIterations { per_thread, resident: has_fixed_cost || self.requests.is_empty() }
            }
        }
    }
}
