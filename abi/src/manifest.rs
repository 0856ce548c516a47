//! What the compiler decided about each kernel, as far as a launch depends on it.

use serde::{Deserialize, Serialize};

use crate::formula::Formula;
use crate::needs::{Heap, StackSizes, Stacks};
use crate::nest::{Expectation, Nest, Supply};

/// The most threads in a team, on every supported GPU.
pub const MAX_THREADS: u32 = 1024;
/// Of eight bytes each. A kernel that needs more has this many, and the last points to the rest.
pub const MAX_PARAMETERS: usize = 256;
/// The function that a failed check of the compiler's, rather than of the program's, names to `__assertfail`.
pub const COMPILER_CHECK: &str = "ferry";
/// Kernels count the threads of a launch in 31 bits.
pub const MAX_LAUNCH_THREADS: u64 = i32::MAX as u64;

/// A `.global` of two `int`s, which the runtime sets to the device's number and the number of devices.
pub const DEVICE_NUMBERS: &str = "__ferry_device_numbers";

/// The device variable with two `int`s: what `OMP_NUM_TEAMS` and `OMP_TEAMS_THREAD_LIMIT` say for the device, or 0.
pub const TEAM_LIMITS: &str = "__ferry_team_limits";
/// A `.global` that the runtime sets to the device's [`Controls`], if any kernel has an adjustable entry.
pub const CONTROLS: &str = "__ferry_controls";

/// The first values of a device's control variables (OpenMP 5.2, 2.2), as adjustable entries read them.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Controls {
    /// The threads of a region without `num_threads`. Zero leaves that to the compiler.
    pub threads: i32,
    /// Whether *max-active-levels-var* is zero.
    pub is_serial: i32,
    /// The most threads in a team without `thread_limit`.
    pub thread_limit: i32,
    /// The chunks of `schedule(runtime)`. Zero gives each thread one block.
    pub chunk: i32,
    pub cancellation: i32,
    pub max_task_priority: i32,
}

impl Controls {
    /// What every entry but an adjustable one is compiled for.
    pub const USUAL: Self = Self {
        threads: 0,
        is_serial: 0,
        thread_limit: i32::MAX,
        chunk: 1,
        cancellation: 0,
        max_task_priority: 0,
    };
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub kernels: Vec<Kernel>,
    pub variables: Vec<Variable>,
    /// Whether the PTX has [`DEVICE_NUMBERS`].
    pub asks_device_number: bool,
    /// Whether the PTX has [`TEAM_LIMITS`].
    #[serde(default)]
    pub asks_team_limits: bool,
    #[serde(default)]
    pub services: Services,
    /// Whether the program requires `unified_shared_memory`. Nothing is then mapped, and the PTX has a
    /// [`host_pointer`] in the place of each of the variables.
    #[serde(default)]
    pub shares_memory: bool,
    /// A symbol for each `indirect` function, whose [`host_pointer`] the PTX has.
    #[serde(default)]
    pub indirect_functions: Vec<String>,
}

/// The `.global` that the runtime sets to the host's address of an `indirect` function, or of a variable under
/// [`Manifest::shares_memory`].
pub fn host_pointer(symbol: &str) -> String {
    format!("{symbol}_host")
}

/// What the kernels may ask of the driver.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Services {
    pub prints: bool,
    /// Whether the PTX has [`crate::printing::TALLY`].
    pub has_tally: bool,
    /// Through `malloc`.
    pub allocates: bool,
    /// Whether the PTX has [`crate::printing::MAILBOX`].
    #[serde(default)]
    pub has_mailbox: bool,
}

/// A manifest of format 1 does not say, so its kernels may do anything. They keep no tally.
impl Default for Services {
    fn default() -> Self {
        Self { prints: true, has_tally: false, allocates: true, has_mailbox: false }
    }
}

/// A static variable of the host that device code uses without a `map` clause's help.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    /// The `.global` in the PTX.
    pub symbol: String,
    pub bytes: u64,
    #[serde(default)]
    pub residence: Residence,
    /// For `declare target link`: the variable, by its index, through which device functions reach this one.
    #[serde(default)]
    pub link_pointer: Option<usize>,
}

/// When a variable is present on a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Residence {
    /// From the start, for good: it is `declare target`, by a directive or implicitly.
    #[default]
    Permanent,
    /// Likewise, and never copied. It may hold the device's addresses where the host's holds the host's.
    Constant,
    /// While it is mapped. A constant holds its address, so every mapping of it uses its `.global`.
    Reserved,
    /// While it is mapped, wherever that puts it. It has no `.global`.
    Linked,
}

/// A variable that a kernel needs mapped, though its construct may not name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reach {
    /// The index into [`Manifest::variables`].
    pub variable: usize,
    /// Whether the kernel may follow a constant's address to it. Otherwise it only uses its link pointer.
    pub is_addressed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    /// The name that users see, such as `main_l4`.
    pub name: String,
    /// The `.entry` in the PTX.
    pub symbol: String,
    pub file: String,
    pub line: u32,
    /// One for each `ARGUMENT` item. Each PTX parameter is eight bytes.
    pub arguments: Vec<Passing>,
    /// The parameters after those.
    #[serde(default)]
    pub supplied: Vec<Supply>,
    /// If the compiler has spread its loops.
    #[serde(default)]
    pub nest: Option<Nest>,
    pub teams: Teams,
    pub threads: Threads,
    pub causes: ShapeCauses,
    /// If there is one, its address is the next parameter.
    pub slab: Option<Slab>,
    /// The stack that each thread needs, where recursion or a variable-length array hides it from
    /// the driver. With `stacks`, this is only what a launch gets whose arguments tell nothing.
    pub stack_bytes: Option<u64>,
    /// If it has any, [`StackSizes::parameters`] end its parameters.
    #[serde(default)]
    pub stacks: Option<Stacks>,
    #[serde(default)]
    pub heap: Option<Heap>,
    /// Where `--placement=local` lets a thread reach into another's stack.
    pub exposed: Vec<ExposedVariable>,
    pub variant: Option<Variant>,
    #[serde(default)]
    pub reaches: Vec<Reach>,
    /// The [`Self::arguments`], by their indices, through which it may write mapped data. `None` if it may also write
    /// through other pointers.
    #[serde(default)]
    pub written: Option<Vec<usize>>,
    /// Whether it has the checker's probes.
    #[serde(default)]
    pub is_checked: bool,
    /// If only the launch can tell how large a team its regions need.
    #[serde(default)]
    pub demand: Option<Demand>,
    /// The same region, compiled to read its device's [`Controls`]. A kernel has such an *adjustable entry* if its
    /// results can depend on them.
    #[serde(default)]
    pub adjustable: Option<Box<Kernel>>,
}

/// How many threads a kernel's parallel regions ask for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Demand {
    /// The most that `num_threads` or `omp_set_num_threads` names.
    pub stated: Formula,
    /// If a region has no `num_threads`: what it gets unless the environment says otherwise.
    pub default: Option<u32>,
}

impl Kernel {
    /// The slab together with dynamic stacks of these sizes.
    pub fn slab_with(&self, stacks: StackSizes) -> Slab {
        let fixed = self.slab.unwrap_or_default();
        Slab {
            bytes_per_team: fixed.bytes_per_team.saturating_add(stacks.team),
            bytes_per_thread: fixed.bytes_per_thread.saturating_add(stacks.thread),
        }
    }
}

/// A faster entry for the same region, for the launches whose arguments are as it assumes. The lists hold indices into [`Kernel::arguments`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    pub symbol: String,
    /// Each argument in these two points into a mapping that a clause created. No other of them points into
    /// the mapping of one that is written.
    pub written: Vec<usize>,
    pub only_read: Vec<usize>,
    /// These are multiples of [`Self::ALIGNMENT`].
    pub aligned: Vec<usize>,
    #[serde(default)]
    pub expects: Vec<Expectation>,
    /// These must hold, or the variant's results are wrong.
    #[serde(default)]
    pub requires: Vec<Expectation>,
    /// How to launch it, if not as its kernel.
    #[serde(default)]
    pub entry: Option<Box<Kernel>>,
}

impl Variant {
    /// That of `malloc`, and of the widest access in PTX.
    pub const ALIGNMENT: u64 = 16;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Passing {
    /// The translation of the item's `base`.
    Address,
    /// A firstprivate item's bytes, eight at most, zero-extended.
    Value,
    /// The address of a copy of a firstprivate item, made for this launch.
    Copy,
}

/// How many teams to launch. `num_teams` overrules all but `One`; only the slab's size lowers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Teams {
    /// There is no `teams` construct.
    One,
    /// `--teams`.
    Preferred(u32),
    /// Enough to give each team, or each thread, one of the launch's `iterations`. Without that
    /// hint, or if `resident`, no more than the device runs at once.
    ByIterations { per_thread: bool, resident: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Threads {
    /// The code is compiled for exactly this many.
    Exactly(u32),
    /// The least of this, the launch's limits, the kernel's [`Demand`], and what memory has room for.
    AtMost(u32),
}

/// Who chose a kernel's [`Teams::Preferred`] and its [`Threads`], for the trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShapeCauses {
    pub teams_by_option: bool,
    pub threads: ThreadsCause,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ThreadsCause {
    NoParallelRegion,
    ThreadLimit,
    /// The largest `num_threads`.
    NumThreads,
    /// `--threads`.
    Option,
    #[default]
    Compiler,
}

/// Global memory for the variables that the compiler placed there, aligned to 256 bytes.
/// Launches in flight do not share a slab.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slab {
    pub bytes_per_team: u64,
    pub bytes_per_thread: u64,
}

impl Slab {
    /// The distance from one team's part to the next.
    pub fn team_stride(self, threads: u32) -> u64 {
        self.bytes_per_thread.saturating_mul(threads.into()).saturating_add(self.bytes_per_team)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExposedVariable {
    pub name: String,
    pub declared_line: u32,
    /// The lines that may access it from another thread.
    pub access_lines: Vec<u32>,
}
