//! The calls that instrumented code makes, on the host and on the device.
//!
//! Checked kernels use the state machine. So the leader alone runs team code, and a real barrier
//! follows each [`Probe::Fork`], [`Probe::Barrier`] and [`Probe::Leave`].

use serde::{Deserialize, Serialize};

/// `void (uint32_t tag, uint64_t address, uint64_t bytes, uint64_t other)`. The runtime defines it for the
/// host, and the simulator for the device, where addresses are generic. The tag is a constant.
pub const PROBE: &str = "__ferry_probe";

/// The unused bytes that follow a variable declared with [`Declared::PADDED`].
pub const RED_ZONE: u64 = 64;

/// A plain loop's rounds are counted up to here. If the count went on, the simulator could not tell that an
/// endless loop changes nothing.
pub const MOST_ROUNDS: u64 = 1_000_000;

/// A place in the program. Only the command knows which.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Site(pub u32);

impl Site {
    /// Every site's number is below this.
    pub const LIMIT: u32 = 1 << 24;
}

/// Each comes before what it tells of, and is about `bytes` at `address`, unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Probe {
    /// `other` is the address of the declared variable that the access is derived from, or zero.
    Read,
    /// As `Read`. With no bytes, a library gets the pointer, and may read or write the rest of its object.
    Write,
    /// From `other`. Bytes that nothing wrote, such as padding, may be copied, and stay unwritten.
    /// Either address is zero if that side is the compiler's own.
    Copy,
    /// After the read. It also follows an update whose old value is used.
    AtomicRead,
    AtomicWrite,
    AtomicUpdate,
    /// A reduction combines a private copy into these bytes. It counts as an atomic update.
    Combine,
    /// A variable or heap block begins, and ends whatever it overlaps. `other` is a [`Declared`].
    /// Memory that was never declared is the compiler's own.
    Declare,
    /// The heap block at `address` ends.
    Free,

    /// Device: the flushes of OpenMP 5.2, 1.4.5. An ordered atomic comes with these.
    ReleaseFlush,
    AcquireFlush,
    /// Device, after the lock is taken. `address` tells locks apart, and `other` is a [`LockScope`]. `bytes` is 1 if the
    /// thread would not have waited for it. A thread may take a nestable lock again.
    Lock,
    Unlock,
    /// Device: the value of the `Read` that follows goes only back to the same bytes, as in `sum += x`.
    Accumulate,
    /// Device: the leader starts a parallel region. Those nested in it have no probes of their own.
    Fork,
    /// Device: a thread begins its part of the region.
    Enter,
    /// Device: a thread arrives at a barrier, be it written or implied.
    Barrier,
    /// Device: a thread meets a worksharing construct.
    Workshare,
    /// Device: a thread ends its part of the region.
    Leave,
    /// The leader goes on after the region. On the host, that is a `Wait` for the constructs deferred inside it.
    Join,
    /// Device: a loop of `bytes` iterations ran or will run. `other` is a [`Division`]. The compiler keeps
    /// it only inside as many parallel regions as `address` says.
    Loop,
    /// Device: a [`crate::record::LoopEvent`]. Only a report asks for it.
    Iteration,
    /// Device: the thread begins a loop whose iterations may run at once, though it runs them all. `other` is 1 for `simd`,
    /// `bytes` is 1 if the iterations have no private copies of their own, and `address` is the `safelen`, or 0.
    OpenLanes,
    NextLane,
    CloseLanes,
    /// Device: the thread or team begins an iteration of a divided loop, which any other could have got. It is kept as
    /// `Loop` is, and so is the probe after that loop.
    NextTurn,
    EndTurns,
    /// Device: the thread creates a task, and runs it at once. `other` is 1 if it may be deferred, `bytes` if it is
    /// final, and `address` if it may ask which thread runs it.
    OpenTask,
    CloseTask,
    /// Device: the current task waits for the children that its dependences name, or for all.
    Await,
    /// Device: `bytes` holds the bits of an operand of the next `NonFinite`, and `other` its size.
    Operand,
    /// Device: likewise for the NaN or infinity that an operation has made of finite operands. A trap follows.
    NonFinite,

    /// Host, after a `target` region: these bytes are the original of the variable that the region
    /// declared with this site and [`Declared::CAPTURED`]. `other` is 1 for a pointer.
    Original,
    /// The thread's next `Defer`, `Wait`, `Delegate`, `OpenTask` or `Await` has a dependence on `address`, which is null
    /// for `omp_all_memory`. `other` is 1 unless it is `in`.
    Depend,
    /// Host: the thread's next device construct has `nowait`, though it runs to its end at once.
    Defer,
    /// Host: the thread waits for the deferred constructs that its dependences name, or for all of its parallel region's.
    Wait,
    /// Host: the thread creates a task that may be deferred. That task has the dependences, and its creator goes on.
    Delegate,
    /// Host: the thread starts the body of a `task`.
    EnterTask,
    LeaveTask,
    /// Host, with no site: the next device construct maps some of the array at `address`, whose rows have a run-time
    /// length. Its index number `other`, counted from the left, steps by `bytes`.
    Row,
}

impl Probe {
    const ALL: [Self; 40] = {
        use Probe::*;
        [
            Read,
            Write,
            Copy,
            AtomicRead,
            AtomicWrite,
            AtomicUpdate,
            Combine,
            Declare,
            Free,
            ReleaseFlush,
            AcquireFlush,
            Lock,
            Unlock,
            Accumulate,
            Fork,
            Enter,
            Barrier,
            Workshare,
            Leave,
            Join,
            Loop,
            Iteration,
            OpenLanes,
            NextLane,
            CloseLanes,
            NextTurn,
            EndTurns,
            OpenTask,
            CloseTask,
            Await,
            Operand,
            NonFinite,
            Original,
            Depend,
            Defer,
            Wait,
            Delegate,
            EnterTask,
            LeaveTask,
            Row,
        ]
    };

    pub fn tag(self, site: Site) -> u32 {
        site.0 << 8 | self as u32
    }

    /// What turns a tag into that of the site `sites` further on.
    pub fn tag_offset(sites: u32) -> u32 {
        sites << 8
    }

    pub fn from_tag(tag: u32) -> Option<(Self, Site)> {
        Some((*Self::ALL.get(usize::from(tag as u8))?, Site(tag >> 8)))
    }

    pub fn concerns_device(self) -> bool {
        use Probe::*;
        !matches!(self, Original | Defer | Wait | Delegate | EnterTask | LeaveTask | Row)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Declared: u64 {
        /// It starts with a value, or only the compiler's code gives it one.
        const WRITTEN = 1;
        /// A [`RED_ZONE`] follows it.
        const PADDED = 1 << 1;
        /// From `malloc` or its like.
        const HEAP = 1 << 2;
        /// A region's firstprivate copy. Every team declares it, though they may have one between them.
        const CAPTURED = 1 << 3;
        /// Its declaration is reached again, and takes its value away (C11 6.2.4p6). Only the device cares.
        const RENEWED = 1 << 4;
        /// One thread's lanes and tasks may share it: it is the compiler's own, or stands for a copy for each.
        const COMBINED = 1 << 5;
    }
}

/// Whom a lock excludes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum LockScope {
    /// Whoever reaches the `omp_lock_t` at its address.
    Memory,
    /// `critical`: the threads of one team.
    Team,
    /// The compiler's lock for declared reductions and for wide atomics.
    Device,
    /// `ordered`: the threads of one team, whose turns are also in a fixed order.
    Ordered,
}

impl LockScope {
    pub fn from_number(number: u64) -> Option<Self> {
        [Self::Memory, Self::Team, Self::Device, Self::Ordered].into_iter().find(|it| *it as u64 == number)
    }
}

/// Who shares the iterations of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Division {
    /// Nobody: it is a plain loop in team code, and starts no parallel region.
    Nobody,
    /// The threads of a team, in a kernel that has no `teams` construct.
    Threads,
    /// The teams, in a loop that starts no parallel region.
    Teams,
    /// The threads of each team, and nothing tells one team's work from another's.
    EveryTeam,
}

impl Division {
    pub fn from_number(number: u64) -> Option<Self> {
        [Self::Nobody, Self::Threads, Self::Teams, Self::EveryTeam]
            .into_iter()
            .find(|it| *it as u64 == number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_gives_back_its_probe_and_site() {
        let site = Site(Site::LIMIT - 1);
        for probe in Probe::ALL {
            assert_eq!(Probe::from_tag(probe.tag(site)), Some((probe, site)));
        }
        assert_eq!(Probe::ALL.len(), Probe::Row as usize + 1);
    }
}
