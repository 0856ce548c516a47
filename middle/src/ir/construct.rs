//! OpenMP constructs, once combined forms are split and clauses on variables are resolved.
//!
//! A private copy is an ordinary variable by now, and the code that initialises it or copies it out
//! is ordinary code. What remains is what the host and the device implement differently.

use std::mem::offset_of;

use ferry_abi::call::{self, MapFlags};
use ferry_diagnostics::Span;

use super::{Combination, Graph, Name, Operand, Reduction, ReductionScope, Scan, VariableId};

#[derive(Clone, Debug)]
pub struct Construct {
    pub kind: ConstructKind,
    pub body: Option<Graph<Construct>>,
    pub span: Span,
}

/// Only `Parallel` and `Barrier` make threads wait: an implied barrier is written out.
#[derive(Clone, Debug)]
pub enum ConstructKind {
    Target(Target),
    /// Once the items are mapped, each listed variable gets the translated base of an item.
    TargetData(Request, Vec<(VariableId, usize)>),
    EnterData(Request),
    ExitData(Request),
    Update(Request),
    Interop(Interop),
    Teams(Fork),
    Parallel(Fork),
    Loop(Loop),
    /// A loop that one thread meets, together with the code that makes and merges its private copies. That thread
    /// may run it as it stands, and the device may give its iterations to other threads.
    Lanes(Promise),
    Single,
    /// Run by the thread with this `I64` number.
    Masked(Operand),
    Critical(Exclusion),
    Ordered,
    Barrier,
    Reduce(ReductionScope, Vec<Reduction>),
    /// `copyprivate`: from the one thread where `is_source` holds, to the rest of its team.
    Broadcast {
        is_source: Operand,
        variables: Vec<Extent>,
    },
    /// Waits for the sibling tasks that these accesses depend on, or for all children.
    Taskwait(Vec<Dependence>),
    Task(Task),
    Taskgroup,
    /// Cancels if the condition holds, and is a cancellation point in any case.
    Cancel(Cancellable, Option<Operand>),
}

/// What a program says of a loop's iterations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    /// Nothing: it is a plain `for` loop.
    None,
    /// A `simd` that limits its lanes. Only its private copies and its reductions are as in another.
    Limited,
    /// `simd`. A statement may still depend on an earlier statement of an earlier iteration (OpenMP 5.2, 10.4).
    Lockstep,
    /// They may run in any order, and at once.
    Independent,
    /// Likewise, since `collapse` joins the loop to the one around it. It shares that loop's private copies.
    Collapsed,
}

#[derive(Clone, Debug, Default)]
pub struct Task {
    /// Whether it may be deferred.
    pub condition: Option<Operand>,
    pub is_final: Option<Operand>,
    /// An `I64`.
    pub priority: Option<Operand>,
    /// The address of the variable that `detach` names. The task's own copy of that gets the handle too.
    pub event: Option<Operand>,
    pub dependences: Vec<Dependence>,
    /// Its firstprivate variables, each with what it is a copy of when the task is created.
    pub copies: Vec<(VariableId, Extent)>,
    /// As in [`Fork`].
    pub shared: Vec<Operand>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cancellable {
    Parallel,
    Worksharing,
    Taskgroup,
}

/// Starts teams or threads. The counts are `I64`s.
#[derive(Clone, Debug, Default)]
pub struct Fork {
    pub count: Option<Operand>,
    /// For `teams`.
    pub thread_limit: Option<Operand>,
    /// For `parallel`.
    pub condition: Option<Operand>,
    pub affinity: Option<Affinity>,
    /// Whether the condition is also that of the `target` around it.
    pub holds_on_device: bool,
    /// The addresses of what the body shares with the code around it. Its other variables are private.
    pub shared: Vec<Operand>,
}

/// Where `proc_bind` puts a team's threads on the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Affinity {
    Primary,
    Close,
    Spread,
}

#[derive(Clone, Debug)]
pub struct Target {
    pub request: Request,
    /// One for each `ARGUMENT` item. The body sees no other variable from outside.
    pub captures: Vec<Capture>,
    pub num_teams: Option<Operand>,
    pub thread_limit: Option<Operand>,
    /// The trip count of the `distribute` loop, if the host can tell.
    pub iterations: Option<Operand>,
}

#[derive(Clone, Copy, Debug)]
pub struct Capture {
    pub variable: VariableId,
    pub kind: CaptureKind,
    /// Whether its original is a static constant that has room for addresses.
    pub may_be_table: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaptureKind {
    /// The variable is an alias for the mapped storage.
    Mapped,
    /// The variable is a private pointer to mapped storage.
    Pointer,
    /// The variable is a private copy. If its size is dynamic, an earlier capture holds that.
    Firstprivate,
}

/// The operands of a [`ferry_abi::call::Request`].
#[derive(Clone, Debug)]
pub struct Request {
    pub device: Operand,
    pub items: Vec<MapItem>,
    /// `nowait`.
    pub is_deferred: bool,
    /// Only of a deferred construct. Another has a `Taskwait` before it.
    pub dependences: Vec<Dependence>,
}

/// The operands of [`ferry_abi::interop::INTEROP`].
#[derive(Clone, Debug)]
pub struct Interop {
    pub action: ferry_abi::interop::Action,
    pub device: Operand,
    pub object: Operand,
}

/// The operands of a [`ferry_abi::call::MapItem`].
#[derive(Clone, Debug)]
pub struct MapItem {
    pub base: Operand,
    pub begin: Operand,
    pub bytes: Operand,
    pub base_pointer: Operand,
    pub flags: MapFlags,
    pub name: Name,
}

/// A nest of loops whose iterations are divided. Each counts from zero.
#[derive(Clone, Debug, Default)]
pub struct Loop {
    /// Outermost first.
    pub dimensions: Vec<Dimension>,
    /// The dimension that changes from one iteration to the next, where `spread` has chosen another than the last.
    pub fastest: Option<usize>,
    /// A task's number and the number of tasks, as `I32`s.
    pub among_tasks: Option<[Operand; 2]>,
    /// The iterations of each task but the last, as an `I64`, if the tasks do not share them evenly.
    pub grain: Option<Operand>,
    pub among_teams: Option<Schedule>,
    /// Divides each team's part further.
    pub among_threads: Option<Schedule>,
    /// A worker's number and the number of workers, as `I32`s, which take one iteration each in turn. Only the device's
    /// `spread` pass divides a loop so, and then in no other way.
    pub among_workers: Option<[Operand; 2]>,
    pub scan: Option<Scan>,
    pub is_ordered: bool,
    /// Whether its directive ends in `simd`.
    pub is_simd: bool,
    /// Iterations that are fewer than so many apart may run at once. `None` too if its body holds some of the nest's loops.
    pub safelen: Option<u32>,
    /// Whether it has one dimension, whose trips are at most half the range of their type.
    pub is_short: bool,
    /// Whether its length differs from one run to the next by what is in memory, as over the rows of a sparse matrix.
    /// `spread` finds that out.
    pub is_ragged: bool,
    /// Whether the device is to tell who runs each iteration, for `ferry report`.
    pub is_followed: bool,
}

#[derive(Clone, Debug)]
pub struct Dimension {
    /// An unsigned `I32` or `I64`.
    pub trips: Operand,
    /// The counter, of the same type as `trips`. The body only reads it.
    pub index: VariableId,
}

/// `Auto` also stands for no clause at all.
#[derive(Clone, Debug)]
pub struct Schedule {
    pub kind: ScheduleKind,
    /// A positive `I64`.
    pub chunk: Option<Operand>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScheduleKind {
    Static,
    Dynamic,
    Guided,
    Auto,
    Runtime,
}

/// The name under which the threads of a team run the combiners of declared reductions, where they take a lock.
pub const REDUCTION_LOCK: &str = ".reduction";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exclusion {
    /// Among the threads of a team that use this name, which may be empty.
    Named(Name),
    /// Among all teams, for the initializer and the combiner of a declared reduction.
    Teams,
    /// Among all threads, for an `atomic` on a type that no instruction takes.
    Atomic,
}

#[derive(Clone, Debug)]
pub struct Extent {
    pub address: Operand,
    pub bytes: Operand,
    pub align: u64,
}

#[derive(Clone, Debug)]
pub struct Dependence {
    pub address: Operand,
    pub kind: DependenceKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DependenceKind {
    Reads,
    Writes,
    /// The address is that of a [`ferry_abi::call::DependObject`].
    Object,
    /// `omp_all_memory`. The address is null.
    AllMemory,
    /// It stands alone, for a list in the longer form of [`ferry_abi::call::Request::dependences`]. On the device, its
    /// address is null.
    List,
}

/// The positions of the counts that a [`DependenceKind::List`] starts with.
pub mod list_head {
    pub const TOTAL: u64 = 1;
    pub const WRITES: u64 = 2;
    pub const READS: u64 = 4;
    /// The entries follow.
    pub const WORDS: u64 = 5;
}

/// A parallel region of a kernel, started by a team's sequential code. It is the last construct to go.
#[derive(Clone, Debug)]
pub struct Region {
    /// How many threads run it, as an `I32`, if that may be fewer than the team has.
    pub threads: Option<Operand>,
    /// As in [`Fork`].
    pub shared: Vec<VariableId>,
    /// The shared variables that `--placement=local` leaves on the leader's stack, and that must still go by address.
    pub by_reference: Vec<VariableId>,
    pub body: Graph<Region>,
    pub span: Span,
}

/// Lists a construct's operands, by shared or by mutable reference.
macro_rules! operands {
    ($kind:expr, $($by:tt)+) => {{
        let (mut found, mut reductions) = (Vec::new(), None);
        let request = match $kind {
            ConstructKind::Target(Target { request, num_teams, thread_limit, iterations, .. }) => {
                found.extend([num_teams, thread_limit, iterations].into_iter().flatten());
                Some(request)
            }
            ConstructKind::TargetData(request, _)
            | ConstructKind::EnterData(request)
            | ConstructKind::ExitData(request)
            | ConstructKind::Update(request) => Some(request),
            ConstructKind::Teams(fork) | ConstructKind::Parallel(fork) => {
                let Fork { count, thread_limit, condition, shared, .. } = fork;
                found.extend([count, thread_limit, condition].into_iter().flatten().chain(shared));
                None
            }
            ConstructKind::Loop(Loop {
                dimensions, among_tasks, grain, among_teams, among_threads, among_workers, scan, ..
            }) => {
                found.extend([among_tasks, among_workers].into_iter().flatten().flatten().chain(grain));
                reductions = scan.into_iter().map(|Scan { items, .. }| items).next();
                found.extend(dimensions.into_iter().map(|Dimension { trips, .. }| trips));
                let schedules = [among_teams, among_threads].into_iter().flatten();
                found.extend(schedules.flat_map(|Schedule { chunk, .. }| chunk));
                None
            }
            ConstructKind::Interop(Interop { device, object, .. }) => {
                found.extend([device, object]);
                None
            }
            ConstructKind::Masked(thread) => {
                found.push(thread);
                None
            }
            ConstructKind::Reduce(_, items) => {
                reductions = Some(items);
                None
            }
            ConstructKind::Broadcast { is_source, variables } => {
                found.push(is_source);
                found.extend(variables.into_iter().flat_map(|Extent { address, bytes, .. }| [address, bytes]));
                None
            }
            ConstructKind::Taskwait(dependences) => {
                found.extend(dependences.into_iter().map(|Dependence { address, .. }| address));
                None
            }
            ConstructKind::Task(Task { condition, is_final, priority, event, dependences, copies, shared }) => {
                found.extend([condition, is_final, priority, event].into_iter().flatten().chain(shared));
                found.extend(dependences.into_iter().map(|Dependence { address, .. }| address));
                found.extend(copies.into_iter().flat_map(|(_, Extent { address, bytes, .. })| [address, bytes]));
                None
            }
            ConstructKind::Cancel(_, condition) => {
                found.extend(condition);
                None
            }
            ConstructKind::Lanes(_)
            | ConstructKind::Single
            | ConstructKind::Critical(_)
            | ConstructKind::Ordered
            | ConstructKind::Barrier
            | ConstructKind::Taskgroup => None,
        };
        for Reduction { combination, original, private, count } in reductions.into_iter().flatten() {
            found.extend([original, private, count]);
            if let Combination::Declared { combiner, initializer, .. } = combination {
                found.extend([combiner, initializer]);
            }
        }
        if let Some(request) = request {
            found.push($($by)+ request.device);
            found.extend(($($by)+ request.dependences).into_iter().map(|Dependence { address, .. }| address));
            for MapItem { base, begin, bytes, base_pointer, .. } in $($by)+ request.items {
                found.extend([base, begin, bytes, base_pointer]);
            }
        }
        found
    }};
}

impl Target {
    /// Each captured variable, with the item that the kernel gets it from.
    pub fn arguments(&self) -> impl Iterator<Item = (Capture, &MapItem)> {
        let items = self.request.items.iter().filter(|item| item.flags.contains(MapFlags::ARGUMENT));
        self.captures.iter().copied().zip(items)
    }
}

impl MapItem {
    /// The runtime's fields by offset, but for the name.
    pub fn fields(self) -> [(usize, Operand); 5] {
        [
            (offset_of!(call::MapItem, base), self.base),
            (offset_of!(call::MapItem, begin), self.begin),
            (offset_of!(call::MapItem, bytes), self.bytes),
            (offset_of!(call::MapItem, base_pointer), self.base_pointer),
            (offset_of!(call::MapItem, flags), Operand::size(self.flags.bits())),
        ]
    }
}

impl ConstructKind {
    /// Whether its body may become a function of its own, which sees only the variables that it lists.
    pub fn is_outlined(&self) -> bool {
        matches!(self, Self::Target(_) | Self::Teams(_) | Self::Parallel(_) | Self::Task(_))
    }

    pub fn is_device_construct(&self) -> bool {
        self.request().is_some() || matches!(self, Self::Interop(_))
    }

    pub fn request(&self) -> Option<&Request> {
        match self {
            Self::Target(Target { request, .. })
            | Self::TargetData(request, _)
            | Self::EnterData(request)
            | Self::ExitData(request)
            | Self::Update(request) => Some(request),
            _ => None,
        }
    }

    pub fn operands(&self) -> Vec<&Operand> {
        operands!(self, &)
    }

    pub fn operands_mut(&mut self) -> Vec<&mut Operand> {
        operands!(self, &mut)
    }
}
