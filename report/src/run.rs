//! What a run on the simulator leaves: its record, its totals and its output.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::process::ExitStatus;

use ferry_abi::manifest::Kernel;
use ferry_abi::record::{
    COMPARED_BYTES, Costs, Entry, LineCounts, Loop, MappingUse, Profile, Rehearsed, Step, StepKind,
};
use ferry_diagnostics::readable;
use ferry_middle::device::DeviceProgram;
use serde::{Deserialize, Serialize};

use crate::page::Budget;

/// So much is kept from each end of an output stream.
const KEPT_BYTES: usize = 10_000;
/// Of standard error, these hold a fault.
const LAST_LINES: usize = 10;

#[derive(Default)]
pub struct RecordedRun {
    pub status: ExitStatus,
    stdout: Captured,
    pub(crate) stderr: Captured,
    /// `None` after a crash on the host, as `end` is.
    totals: Option<RunTotals>,
    pub(crate) steps: Vec<Step>,
    pub(crate) uses: Vec<MappingUse>,
    pub(crate) profiles: Vec<Profile>,
    pub(crate) loops: Vec<Loop>,
    /// One for each of the other builds, or none after a crash on the host.
    pub(crate) rehearsed: Vec<Rehearsed>,
    end: Option<End>,
}

#[derive(Clone, Copy)]
struct End {
    events: u64,
    /// The constructs after the last step.
    skipped: u64,
}

/// The part of what `--stats` writes that the page shows.
#[derive(Deserialize)]
struct RunTotals {
    bytes_to_device: u64,
    bytes_from_device: u64,
    kernels: Vec<KernelCosts>,
}

/// The sums over a kernel's launches, and the shape of the last.
#[derive(Serialize, Deserialize)]
pub struct KernelCosts {
    name: String,
    file: String,
    line: u32,
    launches: u64,
    teams: u32,
    threads: u32,
    /// These are missing if no launch finished.
    #[serde(flatten)]
    costs: Option<Costs>,
    #[serde(skip_serializing_if = "Option::is_none")]
    atomics: Option<u64>,
}

#[derive(Serialize)]
pub struct RunSummary {
    failure: Option<String>,
    has_faulted: bool,
    compared_bytes: u64,
    stdout: String,
    stderr: String,
    events: Option<u64>,
    skipped_at_end: u64,
    bytes_to_device: Option<u64>,
    bytes_from_device: Option<u64>,
}

/// Those of a kernel's entries, the faster variant first.
pub fn symbols_of(kernel: &Kernel) -> impl Iterator<Item = &String> {
    let symbols = kernel.variant.iter().map(|variant| &variant.symbol).chain([&kernel.symbol]);
    symbols.chain(kernel.adjustable.iter().map(|entry| &entry.symbol))
}

/// Of those that ran.
pub fn profiles_of<'a>(kernel: &Kernel, profiles: &'a [Profile]) -> impl Iterator<Item = &'a Profile> {
    symbols_of(kernel).filter_map(|symbol| profiles.iter().find(|profile| profile.symbol == *symbol))
}

impl RecordedRun {
    /// `record` and `stats` are the files that `FERRY_RECORD` and `FERRY_STATS` named.
    pub fn new(status: ExitStatus, [stdout, stderr]: [Captured; 2], record: &[u8], stats: &[u8]) -> Self {
        let mut run =
            Self { status, stdout, stderr, totals: serde_json::from_slice(stats).ok(), ..Self::default() };
        // A signal may have cut the last entry short.
        for entry in serde_json::Deserializer::from_slice(record).into_iter().map_while(Result::ok) {
            match entry {
                Entry::Step(step) => run.steps.push(step),
                Entry::Use(found) => run.uses.push(found),
                Entry::Profile(profile) => run.profiles.push(profile),
                Entry::Loop(seen) => run.loops.push(seen),
                Entry::Rehearsed(results) => run.rehearsed.push(results),
                Entry::End { events, skipped } => run.end = Some(End { events, skipped }),
            }
        }
        run
    }

    /// Completes "the program ...".
    pub fn failure(&self) -> Option<String> {
        (!self.status.success()).then(|| match self.status.code() {
            Some(code) => format!("exited with status {code}"),
            None => format!("was ended by {}", self.status.to_string().replacen(':', "", 1)),
        })
    }

    /// Whether one of its kernels ended it.
    pub fn has_faulted(&self) -> bool {
        self.steps.last().is_some_and(|step| step.kind == StepKind::Fault)
    }

    pub(crate) fn costs(&self) -> &[KernelCosts] {
        self.totals.as_ref().map_or(&[], |totals| &totals.kernels)
    }

    pub(crate) fn costs_of(&self, kernel: &Kernel) -> Option<Costs> {
        self.costs().iter().find(|it| it.name == kernel.name && it.file == kernel.file)?.costs
    }

    /// Of `program`'s kernels alone: a shared library may have run others.
    pub(crate) fn counts_by_ptx_line(&self, program: Option<&DeviceProgram>) -> BTreeMap<u32, LineCounts> {
        let kernels = program.iter().flat_map(|program| &program.manifest.kernels);
        let profiles = kernels.flat_map(|kernel| profiles_of(kernel, &self.profiles));
        let mut sums = BTreeMap::new();
        for (line, counts) in profiles.flat_map(|it| &it.lines) {
            add(sums.entry(*line).or_default(), counts);
        }
        sums
    }

    fn skipped_at_end(&self) -> u64 {
        self.end.map_or(0, |end| end.skipped)
    }

    pub(crate) fn summary(&self) -> RunSummary {
        RunSummary {
            failure: self.failure(),
            has_faulted: self.has_faulted(),
            compared_bytes: COMPARED_BYTES,
            stdout: self.stdout.text(),
            stderr: self.stderr.text(),
            events: self.end.map(|end| end.events),
            skipped_at_end: self.skipped_at_end(),
            bytes_to_device: self.totals.as_ref().map(|totals| totals.bytes_to_device),
            bytes_from_device: self.totals.as_ref().map(|totals| totals.bytes_from_device),
        }
    }

    /// Says what the record lacks.
    pub(crate) fn note_gaps(&self, budget: &mut Budget) {
        let skipped = self.steps.iter().map(|step| step.skipped).sum::<u64>() + self.skipped_at_end();
        let mappings = || self.steps.iter().flat_map(|step| &step.mappings);
        if skipped > 0 {
            budget.leave_out(format!(
            "{skipped} constructs and calls are missing from the steps, which keep the first ones and then a few from each \
             directive. The totals and counts include them."
        ));
        }
        if self.steps.iter().any(|step| step.more_mappings > 0) {
            budget.leave_out("Some steps have more mappings than they show.".into());
        }
        if mappings().any(|mapping| mapping.bytes > COMPARED_BYTES) {
            let mebibytes = COMPARED_BYTES >> 20;
            budget.leave_out(format!(
                "Only the first {mebibytes} MiB of a mapping is compared between host and device."
            ));
        }
        if let missing @ 1.. = self.stdout.missing_bytes() + self.stderr.missing_bytes() {
            budget.leave_out(format!("{missing} bytes from the middle of the program's output are missing."));
        }
        if self.end.is_none() {
            budget.leave_out(
                "The program ended abruptly on the host, so it left no totals, counts or timelines.".into(),
            );
        }
    }
}

pub fn add(sum: &mut LineCounts, counts: &LineCounts) {
    sum.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
}

/// The start and the end of a stream.
#[derive(Default)]
pub struct Captured {
    head: Vec<u8>,
    tail: Vec<u8>,
    bytes: usize,
}

impl Captured {
    /// Reads a stream to its end, and copies it to `echo`. If that fails, as into `head`, the report goes on.
    pub fn of(mut stream: impl Read, mut echo: impl Write) -> Self {
        let (mut captured, mut buffer) = (Self::default(), [0; 1 << 13]);
        while let Ok(count @ 1..) = stream.read(&mut buffer) {
            let bytes = &buffer[..count];
            _ = echo.write_all(bytes).and_then(|()| echo.flush());
            let (head, tail) = bytes.split_at(count.min(KEPT_BYTES - captured.head.len()));
            captured.head.extend(head);
            captured.tail.extend(tail);
            captured.tail.drain(..captured.tail.len().saturating_sub(KEPT_BYTES));
            captured.bytes += count;
        }
        captured
    }

    pub(crate) fn last_lines(&self) -> String {
        let text = self.text();
        let lines: Vec<_> = text.lines().collect();
        lines[lines.len().saturating_sub(LAST_LINES)..].join("\n")
    }

    fn missing_bytes(&self) -> usize {
        self.bytes - self.head.len() - self.tail.len()
    }

    fn text(&self) -> String {
        let gap = match self.missing_bytes() {
            0 => String::new(),
            missing => format!("\n[… {missing} bytes left out …]\n"),
        };
        readable(&[&self.head, gap.as_bytes(), &self.tail].concat())
    }
}
