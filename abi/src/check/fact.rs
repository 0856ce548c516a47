//! What the checker has seen.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Division, Site};
use crate::call::ConstructId;

/// A finding is written when it is first seen, so that it outlives a crash, and again when it has changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The last line with this number counts.
    pub number: u32,
    pub count: u64,
    /// The `target` construct that was running, if the device did it.
    pub kernel: Option<Line>,
    pub fact: Fact,
}

/// A part of the run that the checker could not watch. These are lines in the same file as the findings.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Gap {
    /// A kernel ran that has no probes.
    Kernel(Line),
    /// A `target` region ran on the host.
    HostRegion(Line),
    /// A child of `fork` met a device construct, or made a mistake.
    Child,
}

/// A line of the source, and the device construct on it that is meant, if one is.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Line {
    pub file: String,
    pub line: u32,
    pub construct: Option<ConstructId>,
}

/// A list item of a device construct.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Item {
    pub construct: Line,
    /// As the source spells it, such as `v[0:n]`.
    pub name: String,
    /// The bits of its [`crate::call::MapFlags`].
    pub flags: u64,
    /// Its bytes, counted from its `base`.
    pub section: Range<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Object {
    /// By the item that created the mapping. If that only spans others, by the nearest of those.
    Mapped(Item),
    Declared {
        site: Site,
        bytes: u64,
    },
    /// A `declare target` variable, or a constant or static of the device's.
    DeviceVariable {
        name: String,
        bytes: u64,
    },
    /// From `omp_target_alloc`.
    DeviceBlock {
        bytes: u64,
    },
    Unknown,
}

/// A byte of an object. The offset counts from a mapped item's `base`, and from the start of any other.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Byte {
    pub object: Object,
    pub offset: i64,
    /// Whether both sides have written its mapping since all of that was last copied.
    pub is_contested: bool,
}

impl Byte {
    pub fn new(object: Object, offset: i64) -> Self {
        Self { object, offset, is_contested: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Agent {
    Host,
    /// A team's code outside parallel regions.
    Leader {
        team: u32,
    },
    Thread {
        team: u32,
        thread: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Access {
    pub site: Site,
    pub agent: Agent,
    pub writes: bool,
}

/// One side of a race with a `nowait` construct.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Deed {
    /// Without a kernel, it is the host's.
    Code {
        site: Site,
        writes: bool,
        kernel: Option<Line>,
    },
    Copy {
        item: Item,
        to_device: bool,
    },
}

/// Some threads of one team, at one place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Group<Place> {
    pub team: u32,
    pub threads: Vec<u32>,
    pub place: Place,
}

/// Why the host's copy is not the device's.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Uncopied {
    /// The mapping still exists. This is the last item that would have copied it, had it not been present.
    Present(Option<Item>),
    /// This item removed the mapping, without `from`.
    Unmapped(Item),
    /// This item copied the host's old value over the device's new one.
    Replaced(Item),
    /// This item of a `nowait` construct copies it, and nothing has waited for that.
    Deferred(Item),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fact {
    /// The device follows a pointer that is no device address.
    HostPointer {
        access: Access,
        address: u64,
        /// The host's variable or heap block that it points into.
        pointee: Option<Byte>,
        /// The kernel's argument that it was passed as.
        argument: Option<Item>,
    },
    /// The host follows a device address, which is a fault.
    DevicePointer {
        access: Access,
    },
    /// The device uses storage that has been unmapped or freed.
    Dangling {
        access: Access,
        object: Object,
    },
    OutOfBounds {
        access: Access,
        at: Byte,
        /// The offsets of all the stray accesses from this site.
        strays: Range<i64>,
        /// The bytes of the host's variable or block that is mapped, counted as the offsets are.
        host_extent: Option<Range<i64>>,
    },
    /// A section reaches outside the host's variable or heap block, whose bytes count from the item's `base`.
    LongSection {
        item: Item,
        declared: Site,
        host_extent: Range<i64>,
        /// A kernel accesses the part outside.
        is_used: bool,
    },
    /// On the host, the bytes were copied back from a mapping in which nothing had written them.
    Unwritten {
        read: Access,
        at: Byte,
    },
    /// The device reads what the host has changed since it was copied.
    StaleOnDevice {
        read: Access,
        at: Byte,
        write: Option<Site>,
        /// The last item that would have copied it, had it not been present.
        skipped: Option<Item>,
        /// It is an attached pointer, which no copy changes.
        is_attached: bool,
    },
    /// The host reads what the device has changed since it was copied. If `read` is the device's, the
    /// host's old bytes were sent to it again. If it is a copy's, the copied bytes were used later.
    StaleOnHost {
        read: Access,
        at: Byte,
        write: Option<Site>,
        why: Uncopied,
    },
    /// The host reads bytes that it changed while they were mapped, and that `by` then replaced with
    /// the device's older ones.
    Clobbered {
        read: Access,
        at: Byte,
        write: Option<Site>,
        by: Item,
    },
    /// A kernel reads what the `nowait` construct at `writer` wrote on the device, and nothing orders the two.
    /// If the host reads it, `update` or the end of a mapping copied it back as hastily.
    Unordered {
        read: Access,
        at: Byte,
        write: Option<Site>,
        writer: Line,
        update: Option<Line>,
    },
    /// Nothing orders the `later` deed after the `nowait` construct that does the `earlier`, and one of them writes.
    DeferredRace {
        at: Byte,
        earlier: Deed,
        later: Deed,
    },
    /// The host reads the original of a firstprivate copy that the device wrote.
    LostWrite {
        capture: Site,
        write: Site,
        read: Site,
    },
    Race {
        at: Byte,
        accesses: [Access; 2],
        /// Both hold a `critical` section of one name, but in different teams.
        in_critical: bool,
    },
    /// Two iterations of a loop that one thread ran meet, though its directive lets them run at once.
    Dependence {
        directive: Site,
        is_simd: bool,
        at: Byte,
        /// The earlier first.
        accesses: [Access; 2],
        /// How many iterations lie between them.
        distance: u64,
    },
    /// Two iterations of a divided loop meet, which this run happened to give to one thread or team.
    RaceByChance {
        at: Byte,
        accesses: [Access; 2],
    },
    /// Nothing orders a task before a later access, though this run's thread did the task at once.
    TaskRace {
        task: Site,
        at: Byte,
        /// The task's first.
        accesses: [Access; 2],
        /// The later access is by the code that created the task.
        is_creator: bool,
    },
    /// Each thread takes a lock while it holds the one that the thread before it takes, in a ring.
    LockOrder {
        /// Each with where it took the lock that it holds, and where it takes the next.
        steps: Vec<(Agent, [Site; 2])>,
    },
    NonFinite {
        site: Site,
        agent: Agent,
        /// As the user would write them.
        operands: Vec<String>,
        result: String,
    },
    /// The threads of a region wait at different barriers. The place of those that have left it is `None`.
    DivergedBarrier {
        region: Site,
        groups: Vec<Group<Option<Site>>>,
    },
    /// Between two barriers, these of a region's `threads` meet a worksharing construct not as often as the rest.
    SkippedConstruct {
        met: Group<Site>,
        threads: u32,
    },
    /// Who waits where, and who holds a lock that it took where.
    Deadlock {
        waiting: Vec<Group<Line>>,
        holding: Vec<Group<Site>>,
    },
    /// `owner` is the team and the thread whose stack it is.
    ForeignStack {
        access: Access,
        owner: (u32, u32),
        object: Object,
    },
    /// The runtime ended the program, for a reason that no other fact gives.
    RuntimeError {
        message: String,
        at: Option<Line>,
    },

    /// Copies whose bytes the other side had already. The count is of those copies.
    UnchangedCopy {
        item: Item,
        to_device: bool,
        bytes: u64,
    },
    /// Data was copied back by one item, and sent again by another with no host access between.
    RoundTrip {
        back: Item,
        again: Item,
        bytes: u64,
    },
    UpdateOfAbsent {
        item: Item,
    },
    /// A long loop that leaves threads idle, or any that every team repeats.
    PoorlyDivided {
        site: Site,
        division: Division,
        iterations: u64,
        teams: u32,
        threads: u32,
    },
}
