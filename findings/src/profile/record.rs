//! What `ferry profile --json` writes. Scripts rely on these fields.

use std::collections::BTreeMap;

use ferry_cost::counts::{Operation, Space};
use ferry_cost::{HostMemory, Limit};
use serde::Serialize;

use super::Profile;
use super::kernel::{Kernel, Place};
use crate::FindingRecord;

#[derive(Serialize)]
struct ProfileRecord<'a> {
    version: u32,
    estimated_for: &'a str,
    program_status: u8,
    estimated_seconds: f64,
    estimated_call_seconds: f64,
    estimated_hidden_seconds: f64,
    kernels: Vec<KernelRecord<'a>>,
    transfers: Vec<TransferRecord<'a>>,
    findings: Vec<AdviceRecord<'a>>,
}

#[derive(Serialize)]
pub struct KernelRecord<'a> {
    pub name: &'a str,
    pub file: &'a str,
    pub line: u32,
    pub launches: u64,
    pub estimated_seconds: f64,
    /// From here to `longest_chain_cycles`, they are of one launch of the size that takes most time.
    pub limit: Limit,
    limits: BTreeMap<Limit, f64>,
    pub teams: u64,
    pub threads: u32,
    pub working_warps: u64,
    pub resident_teams: u32,
    pub occupancy_limit: &'a str,
    pub registers: Option<u32>,
    pub spill_bytes: Option<u32>,
    longest_chain_cycles: u64,
    pub counts: Counts,
    pub lines: Vec<LineRecord<'a>>,
}

#[derive(Serialize)]
pub struct LineRecord<'a> {
    pub file: &'a str,
    pub line: u32,
    #[serde(flatten)]
    pub counts: Counts,
}

/// Of all launches.
#[derive(Default, Serialize)]
pub struct Counts {
    pub warp_instructions: u64,
    pub active_lanes: u64,
    pub global_sectors: u64,
    pub needed_global_sectors: u64,
    pub shared_passes: u64,
    pub needed_shared_passes: u64,
    pub local_sectors: u64,
    constant_requests: u64,
    pub constant_passes: u64,
    pub global_atomics: u64,
    pub shared_atomics: u64,
    longest_atomic_chain: u64,
}

#[derive(Serialize)]
pub struct TransferRecord<'a> {
    pub item: &'a str,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    pub direction: &'a str,
    pub copies: u64,
    pub bytes: u64,
    needless_bytes: u64,
    pub estimated_seconds: f64,
}

#[derive(Serialize)]
struct AdviceRecord<'a> {
    #[serde(flatten)]
    finding: FindingRecord<'a>,
    estimated_gain: f64,
    estimated_seconds_saved: f64,
}

impl Counts {
    fn add(&mut self, place: &Place, launches: u64) {
        self.warp_instructions += place.work.instructions;
        self.active_lanes += place.work.lanes;
        for access in &place.accesses {
            let (traffic, atomics) =
                (access.traffic, u64::from(access.operation == Operation::Atomic) * access.traffic.lanes);
            self.longest_atomic_chain =
                self.longest_atomic_chain.max(traffic.longest_atomic_chain.div_ceil(launches));
            match access.space {
                Space::Global => {
                    self.global_sectors += traffic.sectors;
                    self.needed_global_sectors += traffic.needed_sectors;
                    self.global_atomics += atomics;
                }
                Space::Shared => {
                    self.shared_passes += traffic.passes;
                    self.needed_shared_passes += traffic.needed_passes;
                    self.shared_atomics += atomics;
                }
                Space::Local => self.local_sectors += traffic.sectors,
                Space::Constant => {
                    self.constant_requests += traffic.requests;
                    self.constant_passes += traffic.passes;
                }
            }
        }
    }
}

impl<'a> KernelRecord<'a> {
    pub fn of(kernel: &Kernel<'a>) -> Self {
        let (run, size, launches) = (kernel.run, kernel.main_size(), kernel.totals.launches);
        let (mut counts, mut lines) = (Counts::default(), BTreeMap::<_, Counts>::new());
        for place in &kernel.places {
            counts.add(place, launches);
            let line = place.location.map_or((&*run.file, run.line), |it| (&*it.file, it.line));
            lines.entry(line).or_default().add(place, launches);
        }
        Self {
            name: &run.name,
            file: &run.file,
            line: run.line,
            launches,
            estimated_seconds: kernel.seconds,
            limit: size.estimate.limit,
            limits: size.estimate.limits.into(),
            teams: size.demand.teams.round() as u64,
            threads: size.demand.threads,
            working_warps: size.launches.totals.working_warps / size.launches.totals.launches,
            resident_teams: size.demand.occupancy.teams,
            occupancy_limit: size.demand.occupancy.limit,
            registers: size.resources.map(|it| it.registers),
            spill_bytes: size.resources.map(|it| it.spill_bytes),
            longest_chain_cycles: size.demand.longest_chain as u64,
            counts,
            lines: lines
                .into_iter()
                .map(|((file, line), counts)| LineRecord { file, line, counts })
                .collect(),
        }
    }
}

impl Profile<'_> {
    /// The costliest first.
    pub(super) fn transfer_records(&self) -> Vec<TransferRecord<'_>> {
        let mut records = Vec::from_iter(self.run.transfers.iter().map(|it| TransferRecord {
            item: &it.item,
            file: Some(&*it.file).filter(|file| !file.is_empty()),
            line: Some(it.line).filter(|line| *line > 0),
            direction: if it.is_to_device { "to" } else { "from" },
            copies: it.copies,
            bytes: it.bytes,
            needless_bytes: it.needless_bytes,
            estimated_seconds: self.gpu.copy_seconds(it.copies, it.bytes, HostMemory::Pageable),
        }));
        records.sort_by(|a, b| b.estimated_seconds.total_cmp(&a.estimated_seconds));
        records
    }

    pub fn json(&self, program_status: u8) -> String {
        let findings = self.advice.iter().map(|advice| AdviceRecord {
            finding: advice.finding.record(self.sources),
            estimated_gain: advice.before / advice.after,
            estimated_seconds_saved: advice.before - advice.after,
        });
        let record = ProfileRecord {
            version: 1,
            estimated_for: self.gpu.name,
            program_status,
            estimated_seconds: self.seconds(),
            estimated_call_seconds: self.call_seconds(),
            estimated_hidden_seconds: self.hidden_seconds(),
            kernels: self.kernels.iter().map(KernelRecord::of).collect(),
            transfers: self.transfer_records(),
            findings: findings.collect(),
        };
        serde_json::to_string_pretty(&record).expect("it is plain data") + "\n"
    }
}
