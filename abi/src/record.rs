//! The record of a run on the simulator, which the runtime writes for `ferry report`.
//!
//! The file has one [`Entry`] on each line, as JSON. Steps are written as they happen, so they outlast a
//! crash on the host.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::call::ConstructId;
use crate::check::Site;
use crate::manifest::{Kernel, Manifest};

/// The environment variable that names the file.
pub const VARIABLE: &str = "FERRY_RECORD";
/// The one that names a file of [`OtherBuilds`], as JSON.
pub const BUILDS_VARIABLE: &str = "FERRY_OTHER_BUILDS";

/// Only this much of a mapping is compared between host and device.
pub const COMPARED_BYTES: u64 = 1 << 20;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Step(Step),
    Use(MappingUse),
    Profile(Profile),
    Loop(Loop),
    /// One for each of the other builds, in their order.
    Rehearsed(Rehearsed),
    /// The last entry, unless the program crashed.
    End {
        events: u64,
        skipped: u64,
    },
}

/// Something that happened to memory, and the mappings after it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Step {
    pub kind: StepKind,
    /// The directive or the routine, or for a kernel its name.
    pub title: String,
    /// `None` for a routine.
    pub directive: Option<DirectivePlace>,
    /// The call of a routine, if the host's code has probes.
    pub call: Option<Site>,
    /// The constructs and calls since the last step that were left out of the record.
    pub skipped: u64,
    pub actions: Vec<ItemAction>,
    /// Those beyond `actions`.
    pub more_actions: usize,
    pub mappings: Vec<MappingState>,
    /// Those present beyond `mappings`.
    pub more_mappings: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DirectivePlace {
    pub file: String,
    pub line: u32,
    pub construct: ConstructId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    /// The host's code has changed mapped memory, on its way to this directive or call.
    Host,
    Enter,
    Exit,
    Update,
    Kernel,
    /// The kernel did not finish.
    Fault,
    /// The construct failed before it could finish mapping.
    Failure,
    OnHost,
    /// A routine allocates, frees or copies a device's memory.
    Routine,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ItemAction {
    /// Its clause, and the rule that implies that. Empty for a launch or a routine.
    pub item: String,
    pub what: String,
}

/// A list item, and where it stands. That of a `declare target` variable stands nowhere.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ListItem {
    pub text: String,
    pub directive: Option<DirectivePlace>,
}

/// A mapping, or a block from `omp_target_alloc`.
#[derive(Debug, Serialize, Deserialize)]
pub struct MappingState {
    /// The item that created it. A block has the first pointer through which a kernel got it, once one has.
    pub item: ListItem,
    /// If `item` only makes room: another of the same directive, which lies in that room or whose pointer does.
    pub member: Option<String>,
    /// Whether the last of those two only makes room.
    pub is_room: bool,
    /// Its distance in bytes from the variable, or from where the item's pointer points.
    pub start: i64,
    /// If its rows have a run-time length: the bytes by which each index but the last steps.
    pub row_bytes: Vec<u64>,
    /// The blocks are numbered from 1, in the order of their allocation.
    pub block: Option<u64>,
    pub device: usize,
    pub bytes: u64,
    /// `None` if infinite. With zero, this step removes it.
    pub references: Option<u64>,
    pub copies: Vec<Copies>,
    /// The places where the host has written it since the last step.
    pub host_writes: Vec<HostWrite>,
    /// A hexadecimal digit of [`Freshness`] for each of a few equal parts.
    pub parts: String,
    /// For units of 1, 2, 4 and 8 bytes: how many are stale on the host, stale on the device, and unwritten there.
    pub tallies: [[u32; 3]; 4],
    /// Its start, and the first places that this step copied or changed, or that are stale.
    pub windows: Vec<Window>,
}

/// What one step copied in one direction.
#[derive(Debug, Serialize, Deserialize)]
pub struct Copies {
    pub is_to_device: bool,
    pub bytes: u64,
    /// The first runs of bytes, as offsets in the mapping.
    pub runs: Vec<Range<u64>>,
    /// The end of the last run of all.
    pub end: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct HostWrite {
    pub site: Site,
    /// Whether the code there only passes an address to a library, which may write through it.
    pub is_indirect: bool,
}

bitflags::bitflags! {
    /// How the two copies of some bytes stand. With none of these, they agree.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Freshness: u8 {
        const HOST_STALE = 1;
        const DEVICE_STALE = 1 << 1;
        /// Nothing has been copied or written there since the device allocated it.
        const UNWRITTEN = 1 << 2;
        /// It is only the room between the mapped members of a struct.
        const UNMAPPED = 1 << 3;
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Window {
    pub offset: u64,
    /// In hexadecimal. The host's is empty for a block, and if the program has freed that memory.
    pub host: String,
    pub device: String,
    /// A hexadecimal digit of [`Freshness`] for each byte.
    pub freshness: String,
}

/// A directive has named a mapping, or its kernel has had a way to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MappingUse {
    /// The item that created the mapping.
    pub origin: ListItem,
    /// The declaration of the host's object, if the host's code has probes.
    pub declared: Option<Site>,
    pub by: ListItem,
    pub way: Way,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Way {
    Maps,
    /// The item is a mapper's.
    MapsByMapper,
    Updates,
    /// The item is a kernel's.
    Kernel,
    /// Likewise, but it only holds a pointer that leads to the mapping.
    KernelByPointers,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Profile {
    /// The kernel's symbol.
    pub symbol: String,
    pub lines: Vec<(u32, LineCounts)>,
    /// For each warp of one team: a line of PTX, the active lanes, and for how many instructions.
    /// A warp without active lanes waits at a barrier.
    pub warps: Vec<Vec<(u32, u32, u64)>>,
    pub is_folded: bool,
    pub is_cut: bool,
}

/// The first run of a divided loop that had any iterations. Only kernels that send [`LoopEvent`]s have these.
#[derive(Debug, Serialize, Deserialize)]
pub struct Loop {
    pub id: LoopId,
    /// The divided loops around it, outermost first, and the iteration that each was in.
    pub within: Vec<(LoopId, u64)>,
    pub iterations: u64,
    /// The team and the thread of each of the first iterations, or `None` if it never began.
    pub workers: Vec<Option<(u64, u32)>>,
    /// Whether several threads ran one iteration. `workers` then has the first.
    pub is_shared: bool,
}

/// The compiler makes it from the loop's place in the source.
pub type LoopId = u64;

/// What a [`Probe::Iteration`](crate::check::Probe::Iteration) tells, in place of a site. Its address is a [`LoopId`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopEvent {
    /// `bytes` threads of the team are to divide the loop.
    Threads,
    /// The thread meets a loop of `bytes` iterations. `other` is a [`LoopManner`].
    Begin,
    /// It begins iteration number `bytes`.
    Iteration,
    End,
}

impl LoopEvent {
    pub fn site(self) -> Site {
        Site(self as u32)
    }

    pub fn of(site: Site) -> Option<Self> {
        [Self::Threads, Self::Begin, Self::Iteration, Self::End].into_iter().find(|it| it.site() == site)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct LoopManner: u64 {
        /// Only the leader tells of it, though the other threads may work in its iterations.
        const IN_TEAM_CODE = 1;
        /// Several teams may have a part in one run of it.
        const SPANS_TEAMS = 1 << 1;
    }
}

/// A program's kernels, compiled in other ways. Before each launch the runtime *rehearses* them: it runs each on
/// the launch's input, and undoes what it did.
#[derive(Serialize, Deserialize)]
pub struct OtherBuilds {
    /// Tells the program from its shared libraries.
    pub original: Manifest,
    pub builds: Vec<OtherBuild>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OtherBuild {
    pub purpose: Purpose,
    pub ptx: String,
    /// One for each of the original's.
    pub kernels: Vec<Kernel>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// Its costs and its results are compared with the original's.
    Comparison,
    /// It has probes that give each [`Loop`].
    Iterations,
    /// It has the checker's probes.
    Check,
}

/// What all the rehearsals of one build came to.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Rehearsed {
    /// By the kernels' indices.
    pub costs: BTreeMap<usize, Costs>,
    pub profiles: Vec<Profile>,
    /// The error that ended them.
    pub failure: Option<String>,
    pub difference: Option<Difference>,
}

/// How the results of a rehearsal were not the launch's, the first time that they were not.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    pub sentence: String,
    /// A line that only the launch printed, and one that only the rehearsal did.
    pub lines: [Option<String>; 2],
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Costs {
    pub warp_instructions: u64,
    pub global_sectors: u64,
    pub barriers: u64,
}

/// Warp instructions, thread instructions, global sectors, barriers and atomics.
pub type LineCounts = [u64; 5];
