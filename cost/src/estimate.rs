//! Estimates a launch's time as the tightest of its limits, and the time of the host's calls.

use serde::Serialize;

use crate::counts::{Accesses, Launches, Operation, Space};
use crate::{Gpu, Occupancy, Resources};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Limit {
    /// The rate at which the multiprocessors start instructions.
    Issue,
    Fp64,
    /// That of special functions and conversions.
    Special,
    /// The passes through L1 and shared memory.
    L1,
    L2,
    Dram,
    /// Too few warps are resident to hide each other's waits.
    Latency,
    /// The queue at the busiest address.
    Atomics,
    /// The rate at which the device starts teams.
    Teams,
}

impl std::fmt::Display for Limit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What one launch asks of a GPU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Demand {
    pub teams: f64,
    pub threads: u32,
    pub occupancy: Occupancy,
    /// The part of all the work that the busiest team has.
    pub busiest_team: f64,
    /// In cycles: a team's, on average and at most.
    pub chain: f64,
    pub longest_chain: f64,
    pub slots: f64,
    pub double_slots: f64,
    pub special_slots: f64,
    pub l1_passes: f64,
    pub l2_bytes_read: f64,
    pub l2_bytes_written: f64,
    pub dram_bytes: f64,
    pub atomic_cycles: f64,
}

/// An estimate for one launch, from its first instruction to its last.
#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    pub seconds: f64,
    pub limit: Limit,
    /// The seconds that each limit alone would take.
    pub limits: [(Limit, f64); 9],
}

impl Demand {
    /// That of the average launch.
    pub fn of(launches: &Launches, gpu: &Gpu, resources: Option<Resources>) -> Demand {
        let Launches { threads, shared_bytes, totals, .. } = *launches;
        let each = |sum: u64| sum as f64 / totals.launches as f64;
        let (teams, work) = (each(totals.teams), launches.work());
        let occupancy = gpu.occupancy(threads, shared_bytes, resources);
        let mut demand = Demand {
            teams,
            threads,
            occupancy,
            busiest_team: totals.busiest_team_instructions as f64 / work.instructions.max(1) as f64,
            chain: each(totals.chain_cycles) / teams,
            longest_chain: each(totals.longest_chain_cycles),
            slots: each(work.slots),
            double_slots: each(work.double_slots),
            special_slots: each(work.special_slots),
            l1_passes: 0.0,
            l2_bytes_read: 0.0,
            l2_bytes_written: 0.0,
            dram_bytes: 0.0,
            atomic_cycles: 0.0,
        };
        let resident = occupancy.teams.min((teams / f64::from(gpu.multiprocessors)).ceil() as u32);
        let (misses_l1, misses_l2) = gpu.stack_misses(totals.stack_bytes, threads, resident, shared_bytes);
        let bytes = |sectors: u64| each(sectors * Gpu::SECTOR_BYTES);
        for &Accesses { space, operation, traffic } in launches.accesses() {
            let (l2, dram) = match space {
                Space::Local => (bytes(traffic.sectors) * misses_l1, bytes(traffic.sectors) * misses_l2),
                // To write a part of a sector, L2 reads it first.
                _ => (bytes(traffic.l2_sectors + traffic.partial_sectors), bytes(traffic.dram_sectors)),
            };
            *if operation == Operation::Load {
                &mut demand.l2_bytes_read
            } else {
                &mut demand.l2_bytes_written
            } += l2;
            demand.dram_bytes += dram;
            demand.l1_passes += each(traffic.passes);
            demand.atomic_cycles = demand.atomic_cycles.max(each(traffic.atomic_cycles));
        }
        demand
    }

    /// That of a launch with `factor` times as many teams, each like those of this one.
    #[must_use]
    pub fn with_more_teams(self, factor: f64) -> Demand {
        Demand {
            teams: self.teams * factor,
            busiest_team: self.busiest_team / factor,
            slots: self.slots * factor,
            double_slots: self.double_slots * factor,
            special_slots: self.special_slots * factor,
            l1_passes: self.l1_passes * factor,
            l2_bytes_read: self.l2_bytes_read * factor,
            l2_bytes_written: self.l2_bytes_written * factor,
            dram_bytes: self.dram_bytes * factor,
            atomic_cycles: self.atomic_cycles * factor,
            ..self
        }
    }

    pub fn estimate(&self, gpu: &Gpu) -> Estimate {
        let multiprocessors = f64::from(gpu.multiprocessors);
        let l2_seconds =
            self.l2_bytes_read / gpu.l2_read_bandwidth + self.l2_bytes_written / gpu.l2_write_bandwidth;
        // The cycles that one multiprocessor would take for the whole launch.
        let [issue, fp64, special, l1, l2] = [
            self.slots / gpu.issue_rate,
            self.double_slots / gpu.double_rate,
            self.special_slots / gpu.special_rate,
            self.l1_passes,
            l2_seconds * gpu.hertz * multiprocessors,
        ];
        let busiest = self.busiest_team.max((self.teams / multiprocessors).ceil() / self.teams);

        // A chain is timed as if its warp were alone, but it also queues behind the team's other warps.
        let other_warps = 1.0 - 1.0 / f64::from(self.threads.div_ceil(Gpu::WARP));
        let queueing = [issue, fp64, special, l1, l2].into_iter().fold(0.0, f64::max) * other_warps;
        let lifetime = |chain: f64, part: f64| gpu.team_turnover_cycles + chain + queueing * part;
        let waves = (self.teams / (multiprocessors * f64::from(self.occupancy.teams))).ceil();
        let latency = (waves * lifetime(self.chain, 1.0 / self.teams))
            .max(lifetime(self.longest_chain, self.busiest_team));

        let limits = [
            (Limit::Issue, issue * busiest / gpu.hertz),
            (Limit::Fp64, fp64 * busiest / gpu.hertz),
            (Limit::Special, special * busiest / gpu.hertz),
            (Limit::L1, l1 * busiest / gpu.hertz),
            (Limit::L2, l2 * busiest / gpu.hertz),
            (Limit::Dram, self.dram_bytes / gpu.dram_bandwidth),
            (Limit::Latency, latency / gpu.hertz),
            (Limit::Atomics, self.atomic_cycles / gpu.hertz),
            (Limit::Teams, self.teams / gpu.team_start_rate),
        ];
        let (limit, seconds) =
            limits.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("there are limits");
        Estimate { seconds, limit, limits }
    }
}

/// The host's side of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostMemory {
    Pageable,
    Pinned,
}

impl Gpu {
    /// For some copies that have `bytes` in all, without the wait for them.
    pub fn copy_seconds(&self, copies: u64, bytes: u64, memory: HostMemory) -> f64 {
        let (threads, bytes) = (crate::staging::threads_for((bytes / copies.max(1)) as usize), bytes as f64);
        let moving = match memory {
            HostMemory::Pinned => bytes / self.pinned_bandwidth,
            HostMemory::Pageable if threads == 1 => bytes / self.pageable_bandwidth,
            HostMemory::Pageable => {
                // The bus is idle while the first piece is staged, or the last.
                let idle = copies as f64 * crate::staging::PIECE_BYTES as f64 / self.staging_bandwidth;
                idle + bytes / self.pinned_bandwidth.min(threads as f64 * self.staging_bandwidth)
            }
        };
        copies as f64 * self.queue_seconds + moving
    }

    /// For queueing some launches, and for the waits after those and after copies.
    pub fn call_seconds(&self, launches: u64, waits: u64) -> f64 {
        launches as f64 * self.queue_seconds + waits as f64 * self.wait_seconds
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::H100;

    /// One wave of teams that do nothing, on a GPU whose cycle is a second.
    const IDLE: Demand = Demand {
        teams: 1056.0,
        threads: 256,
        occupancy: Occupancy { teams: 8, limit: "threads" },
        busiest_team: 1.0 / 1056.0,
        chain: 0.0,
        longest_chain: 0.0,
        slots: 0.0,
        double_slots: 0.0,
        special_slots: 0.0,
        l1_passes: 0.0,
        l2_bytes_read: 0.0,
        l2_bytes_written: 0.0,
        dram_bytes: 0.0,
        atomic_cycles: 0.0,
    };

    fn cycles(demand: Demand) -> (Limit, f64) {
        let Estimate { limit, seconds, .. } = demand.estimate(&Gpu { hertz: 1.0, ..H100 });
        (limit, seconds.round())
    }

    #[test]
    fn the_tightest_limit_is_named() {
        assert_eq!(cycles(IDLE), (Limit::Latency, 400.0));
        assert_eq!(cycles(Demand { slots: 132e4, ..IDLE }), (Limit::Issue, 2500.0));
        assert_eq!(cycles(Demand { slots: 132e4, double_slots: 132e4, ..IDLE }), (Limit::Fp64, 5000.0));
        assert_eq!(cycles(Demand { special_slots: 132e4, ..IDLE }), (Limit::Special, 20000.0));
        assert_eq!(cycles(Demand { l1_passes: 132e4, ..IDLE }), (Limit::L1, 10000.0));
        assert_eq!(
            cycles(Demand { l2_bytes_read: 9.7e15, l2_bytes_written: 4.5e15, ..IDLE }),
            (Limit::L2, 2000.0)
        );
        assert_eq!(cycles(Demand { dram_bytes: 3.352e15, ..IDLE }), (Limit::Dram, 1000.0));
        assert_eq!(cycles(Demand { atomic_cycles: 900.0, ..IDLE }), (Limit::Atomics, 900.0));
    }

    #[test]
    fn latency_depends_on_the_waves_and_the_slowest_team() {
        let waiting = Demand { chain: 600.0, longest_chain: 600.0, ..IDLE };
        assert_eq!(cycles(waiting), (Limit::Latency, 1000.0));
        assert_eq!(cycles(waiting.with_more_teams(2.5)).1, 3000.0);
        assert_eq!(
            cycles(Demand { occupancy: Occupancy { teams: 4, limit: "registers" }, ..waiting }).1,
            2000.0
        );
        assert_eq!(cycles(Demand { longest_chain: 5000.0, ..waiting }).1, 5400.0);
    }

    #[test]
    fn two_teams_get_two_multiprocessors() {
        // Each has 100,000 cycles of issue, and a warp queues behind seven eighths of them.
        let two = Demand { teams: 2.0, busiest_team: 0.5, slots: 8e5, ..IDLE };
        assert_eq!(cycles(two), (Limit::Issue, 1e5));
        assert_eq!(cycles(Demand { chain: 5e4, ..two }), (Limit::Latency, 400.0 + 5e4 + 87_500.0));
    }

    #[test]
    fn copies_cost_a_call_and_their_bytes() {
        let microseconds = |copies| {
            [HostMemory::Pageable, HostMemory::Pinned]
                .map(|it| (H100.copy_seconds(copies, 26_000_000, it) * 1e6).round())
        };
        assert_eq!([10, 6, 2].map(microseconds), [[2025.0, 1025.0], [2426.0, 1015.0], [1267.0, 1005.0]]);
    }
}
