//! The description of one model of GPU. `docs/performance.md` gives the source of each figure.

/// Latencies are in cycles, and bandwidths in bytes a second for the whole device.
#[derive(Clone, Copy, Debug)]
pub struct Gpu {
    pub name: &'static str,
    pub hertz: f64,
    pub multiprocessors: u32,

    /// What one multiprocessor holds at once.
    pub resident_teams: u32,
    pub resident_threads: u32,
    pub registers: u32,
    pub shared_bytes: u32,
    /// The shared memory that the driver adds to each team's.
    pub shared_overhead: u32,

    /// The warp instructions that a multiprocessor starts in a cycle: of any kind, on `double`, and special functions.
    pub issue_rate: f64,
    pub double_rate: f64,
    pub special_rate: f64,
    pub arithmetic_latency: u32,
    pub double_latency: u32,

    /// L1 and shared memory together.
    pub l1_bytes: u32,
    /// The lines that L1 looks up in one pass, which takes a cycle.
    pub l1_lines_per_pass: u32,
    pub l1_latency: u32,
    pub l2_bytes: u64,
    pub l2_latency: u32,
    pub l2_read_bandwidth: f64,
    pub l2_write_bandwidth: f64,
    pub dram_latency: u32,
    pub dram_bandwidth: f64,

    /// Atomics within an aligned block of this many bytes of global memory take turns, of this many cycles each.
    pub atomic_block_bytes: u64,
    pub atomic_turn_cycles: f64,

    /// From a team's end to the first instruction of the one that takes its place.
    pub team_turnover_cycles: f64,
    /// The teams that the whole device starts in a second.
    pub team_start_rate: f64,

    /// For the host to queue a launch or a copy, and to learn that the queue is empty.
    pub queue_seconds: f64,
    pub wait_seconds: f64,
    pub pageable_bandwidth: f64,
    pub pinned_bandwidth: f64,
    /// At which one host thread fills or empties pinned buffers, in a copy too large for its cache.
    pub staging_bandwidth: f64,
}

/// The SXM5 model.
pub const H100: Gpu = Gpu {
    name: "H100",
    hertz: 1.98e9,
    multiprocessors: 132,
    resident_teams: 32,
    resident_threads: 2048,
    registers: 64 << 10,
    shared_bytes: 228 << 10,
    shared_overhead: 1 << 10,
    issue_rate: 4.0,
    double_rate: 2.0,
    special_rate: 0.5,
    arithmetic_latency: 4,
    double_latency: 8,
    l1_bytes: 256 << 10,
    l1_lines_per_pass: 4,
    l1_latency: 32,
    l2_bytes: 50 << 20,
    l2_latency: 280,
    l2_read_bandwidth: 9.7e12,
    l2_write_bandwidth: 4.5e12,
    dram_latency: 687,
    dram_bandwidth: 3.352e12,
    atomic_block_bytes: 512,
    atomic_turn_cycles: 1.5,
    team_turnover_cycles: 400.0,
    team_start_rate: 1.65e9,
    queue_seconds: 2.5e-6,
    wait_seconds: 3.5e-6,
    pageable_bandwidth: 13e9,
    pinned_bandwidth: 26e9,
    staging_bandwidth: 8e9,
};

/// The kinds of PTX instruction that differ in cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    /// `ptxas` folds it into its uses: a move, a conversion of an address, a parameter, a change of a
    /// float's sign, or a multiplication that it fuses with additions.
    #[default]
    Folded,
    Simple,
    /// On 64-bit integers.
    Wide,
    Double,
    /// An approximate function, a count of bits, or a conversion to or from floating point.
    Special,
    /// A shuffle, a vote or a barrier.
    Exchange,
    Division,
    WideDivision,
    /// Also a square root that is rounded correctly.
    FloatDivision,
    DoubleDivision,
    /// Its latency depends on where it finds its data.
    Memory,
    /// `ptxas` makes one update of a warp's integer additions to one address.
    AtomicAddition,
    CompareAndSwap,
}

impl Unit {
    /// In the order of their declaration.
    pub const ALL: [Self; 13] = [
        Self::Folded,
        Self::Simple,
        Self::Wide,
        Self::Double,
        Self::Special,
        Self::Exchange,
        Self::Division,
        Self::WideDivision,
        Self::FloatDivision,
        Self::DoubleDivision,
        Self::Memory,
        Self::AtomicAddition,
        Self::CompareAndSwap,
    ];
}

/// The machine instructions that stand for one of PTX.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstructionCost {
    pub slots: u32,
    /// Those of the slots that are on `double`, and that are special functions.
    pub double_slots: u32,
    pub special_slots: u32,
    /// Until its result can be used.
    pub latency: u32,
}

/// What `ptxas` gives a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    pub registers: u32,
    pub spill_bytes: u32,
}

/// How many teams one multiprocessor runs at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    pub teams: u32,
    /// What allows no more: `threads`, `teams`, `shared memory` or `registers`.
    pub limit: &'static str,
}

impl Gpu {
    pub const WARP: u32 = 32;
    pub const SECTOR_BYTES: u64 = 32;
    /// Also the width of all the banks of shared memory together.
    pub const LINE_BYTES: u64 = 128;
    /// A thread gets its registers in multiples of this.
    const REGISTER_GRANULE: u32 = 8;

    pub fn instruction(&self, unit: Unit) -> InstructionCost {
        let (simple, double) = (self.arithmetic_latency, self.double_latency);
        let (slots, double_slots, special_slots, latency) = match unit {
            Unit::Folded => (0, 0, 0, 0),
            Unit::Simple => (1, 0, 0, simple),
            Unit::Wide => (2, 0, 0, 2 * simple),
            Unit::Double => (1, 1, 0, double),
            Unit::Special => (1, 0, 1, 4 * simple),
            Unit::Exchange => (1, 0, 0, self.l1_latency),
            Unit::Division => (21, 0, 3, 21 * simple),
            Unit::WideDivision => (72, 0, 3, 72 * simple),
            Unit::FloatDivision => (13, 0, 1, 13 * simple),
            Unit::DoubleDivision => (20, 8, 1, 14 * double),
            Unit::Memory | Unit::AtomicAddition | Unit::CompareAndSwap => (1, 0, 0, 0),
        };
        InstructionCost { slots, double_slots, special_slots, latency }
    }

    /// Registers set no limit where they are not known.
    pub fn occupancy(&self, threads: u32, shared_bytes: u32, resources: Option<Resources>) -> Occupancy {
        let threads = threads.max(1).next_multiple_of(Self::WARP);
        let registers =
            resources.map_or(1, |it| it.registers.max(1)).next_multiple_of(Self::REGISTER_GRANULE);
        let limits = [
            (self.resident_threads / threads, "threads"),
            (self.resident_teams, "teams"),
            (self.shared_bytes / (shared_bytes + self.shared_overhead), "shared memory"),
            (self.registers / (registers * threads), "registers"),
        ];
        let (teams, limit) = limits.into_iter().min_by_key(|(teams, _)| *teams).expect("there are limits");
        Occupancy { teams: teams.max(1), limit }
    }

    /// What is left of L1 for each of this many resident teams.
    pub fn l1_share(&self, resident_teams: u32, shared_bytes: u32) -> u64 {
        (self.l1_bytes / resident_teams.max(1)).saturating_sub(shared_bytes + self.shared_overhead).into()
    }

    /// The parts of the accesses to stacks that miss L1, and that miss L2 too, if each thread uses `bytes` evenly.
    pub fn stack_misses(
        &self,
        bytes: u64,
        threads: u32,
        resident_teams: u32,
        shared_bytes: u32,
    ) -> (f64, f64) {
        let of_team = (bytes * u64::from(threads)).max(1) as f64;
        let of_device = of_team * f64::from(resident_teams * self.multiprocessors);
        let missing = |room: u64, used: f64| (1.0 - room as f64 / used).max(0.0);
        let l1 = missing(self.l1_share(resident_teams, shared_bytes), of_team);
        (l1, missing(self.l2_bytes, of_device).min(l1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scarcest_resource_sets_the_occupancy() {
        let occupancy = |threads, shared_bytes, registers: Option<u32>| {
            let resources = registers.map(|registers| Resources { registers, spill_bytes: 0 });
            let Occupancy { teams, limit } = H100.occupancy(threads, shared_bytes, resources);
            (teams, limit)
        };
        assert_eq!(occupancy(256, 0, None), (8, "threads"));
        assert_eq!(occupancy(256, 0, Some(32)), (8, "threads"));
        assert_eq!(occupancy(1, 0, None), (32, "teams"));
        // 33 registers count as 40, and 65,536 / (40 * 256) is 6.4.
        assert_eq!(occupancy(256, 0, Some(33)), (6, "registers"));
        // 228 / (48 + 1) is 4.7.
        assert_eq!(occupancy(128, 48 << 10, Some(32)), (4, "shared memory"));
    }
}
