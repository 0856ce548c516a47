//! A profile's tables, for the terminal and the report.

use ferry_cost::HostMemory;
use ferry_diagnostics::counted;
use serde::Serialize;

use super::Profile;
use super::record::{Counts, KernelRecord};
use crate::FindingRecord;

/// Of kernels, and of transfers. The rest are added up in one row.
const MOST_ROWS: usize = 12;

/// To two digits or so.
pub fn figure(value: f64) -> String {
    if value >= 9.95 { whole(value) } else { format!("{value:.1}").trim_end_matches(".0").into() }
}

/// Rounded, with commas.
pub fn whole(value: f64) -> String {
    let digits = format!("{value:.0}");
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// In the largest of `units` that it reaches, each of which is a thousand of the one before.
fn scaled(mut value: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        (value, unit) = (value / 1e3, unit + 1);
    }
    format!("{} {}", figure(value), units[unit])
}

pub fn bytes(count: u64) -> String {
    scaled(count as f64, &["bytes", "kB", "MB", "GB"])
}

fn time(seconds: f64) -> String {
    scaled(seconds * 1e6, &["µs", "ms", "s"])
}

/// Columns of figures are aligned to the right.
fn table<const COLUMNS: usize>(rows: &[[String; COLUMNS]], is_figure: impl Fn(usize) -> bool) -> String {
    let widths: [usize; COLUMNS] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).fold(0, usize::max));
    let line = |row: &[String; COLUMNS]| {
        let cells =
            row.iter().zip(widths).enumerate().map(|(column, (cell, width))| match is_figure(column) {
                true => format!("  {cell:>width$}"),
                false => format!("  {cell:width$}"),
            });
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// A row of the table of where the estimated time goes.
#[derive(Default, Serialize)]
pub struct Share<'a> {
    #[serde(skip)]
    seconds: f64,
    share: String,
    estimate: String,
    what: String,
    place: Option<SourceLine<'a>>,
    detail: String,
}

#[derive(Serialize)]
struct SourceLine<'a> {
    file: &'a str,
    line: u32,
}

/// What `ferry report` shows of a profile.
#[derive(Serialize)]
pub struct Summary<'a> {
    estimated_for: &'a str,
    caveats: Vec<String>,
    shares: Vec<Share<'a>>,
    pub findings: Vec<FindingRecord<'a>>,
}

/// The first of `rows`, which are costliest first, and one for the others.
fn shortened<'a>(rows: impl Iterator<Item = Share<'a>>, others: &str) -> Vec<Share<'a>> {
    let mut rows = Vec::from_iter(rows);
    if rows.len() > MOST_ROWS + 1 {
        let rest = rows.split_off(MOST_ROWS);
        let seconds = rest.iter().map(|row| row.seconds).sum();
        rows.push(Share { seconds, what: format!("{} other {others}", rest.len()), ..Share::default() });
    }
    rows
}

impl Profile<'_> {
    pub fn summary(&self) -> Summary<'_> {
        let findings = self.advice.iter().map(|advice| advice.finding.record(self.sources)).collect();
        Summary {
            estimated_for: self.gpu.name,
            caveats: Vec::from_iter(self.caveats().into_iter().chain(self.overlap())),
            shares: self.shares(),
            findings,
        }
    }

    fn caveats(&self) -> Vec<String> {
        let capped = self.kernels.iter().filter(|kernel| kernel.run.is_capped_by_memory).map(|kernel| {
            let name = &kernel.run.name;
            format!("The simulator's memory held `{name}` to fewer teams than a GPU may run, so its estimate may be too high.")
        });
        let on_host = Some(self.run.host_regions).filter(|regions| *regions > 0);
        let on_host = on_host
            .map(|it| format!("The estimate leaves out {} that ran on the host.", counted(it, "region")));
        let is_empty = self.kernels.is_empty() && self.run.transfers.is_empty();
        capped
            .chain(on_host)
            .chain(is_empty.then(|| "The run completed no launch, and copied nothing.".into()))
            .collect()
    }

    /// `None` without `nowait`.
    fn overlap(&self) -> Option<String> {
        let (all, hidden) = (self.seconds(), self.hidden_seconds());
        (!self.run.schedule.is_empty()).then(|| match hidden < all / 1000.0 {
            true => "Dependences and waits keep the `nowait` constructs from overlapping other copies and kernels.".into(),
            false => format!("With `nowait`, copies and kernels overlap, so the {} would pass in {}.", time(all), time(all - hidden)),
        })
    }

    /// The largest first.
    fn shares(&self) -> Vec<Share<'_>> {
        let kernels = self.kernels.iter().map(KernelRecord::of).map(|it| {
            let launches =
                if it.launches == 1 { "1 launch".into() } else { format!("{} launches", it.launches) };
            Share {
                seconds: it.estimated_seconds,
                what: format!("kernel {}", it.name),
                place: Some(SourceLine { file: it.file, line: it.line }),
                detail: format!("{launches} of {} × {}; limit: {}", it.teams, it.threads, it.limit),
                ..Share::default()
            }
        });
        let transfers = self.transfer_records().into_iter().map(|it| Share {
            seconds: it.estimated_seconds,
            what: format!("{} {} device", it.item, it.direction),
            place: it.file.zip(it.line).map(|(file, line)| SourceLine { file, line }),
            detail: bytes(it.bytes)
                + &if it.copies == 1 { String::new() } else { format!(" in {} copies", it.copies) },
            ..Share::default()
        });
        let mut rows = shortened(kernels, "kernels");
        rows.extend(shortened(transfers, "transfers"));
        if !rows.is_empty() {
            let (what, detail) =
                ("launches and waits".into(), format!("{} and {}", self.launches(), self.run.waits));
            rows.push(Share { seconds: self.call_seconds(), what, detail, ..Share::default() });
        }
        rows.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        let total = self.seconds();
        for row in &mut rows {
            (row.share, row.estimate) = (format!("{:.0}%", 100.0 * row.seconds / total), time(row.seconds));
        }
        rows
    }

    /// The kernels and transfers by their share of the estimate.
    pub fn overview(&self) -> String {
        let (mut text, shares) =
            (String::from_iter(self.caveats().into_iter().map(|it| it + "\n")), self.shares());
        if shares.is_empty() {
            return text;
        }
        let rows = shares.into_iter().map(|Share { share, estimate, what, place, detail, .. }| {
            [
                share,
                estimate,
                what,
                place.map(|it| format!("{}:{}", it.file, it.line)).unwrap_or_default(),
                detail,
            ]
        });
        let heading = ["share", "estimate", "what", "where", ""].map(String::from);
        text += &format!(
            "Estimated for an {}, from counts on the simulator. No GPU was timed.\n\n",
            self.gpu.name
        );
        text += &table(&Vec::from_iter([heading].into_iter().chain(rows)), |column| column < 2);
        text += &format!("\nThe estimate is {} in all, without the host's own work.", time(self.seconds()));
        if !self.run.transfers.is_empty() {
            let [pageable, pinned] =
                [HostMemory::Pageable, HostMemory::Pinned].map(|it| time(self.copy_seconds(it)));
            text += &format!("\nCopies are {pageable} of that; from pinned memory they would be {pinned}.");
        }
        text.extend(self.overlap().map(|overlap| format!("\n{overlap}")));
        text + "\n"
    }

    /// Each kernel's occupancy, and its counts by line.
    pub fn lines(&self) -> String {
        const HEADING: [&str; 8] = [
            "line",
            "instructions",
            "lanes",
            "sectors / needed",
            "shared passes / needed",
            "stack sectors",
            "constant passes",
            "atomics",
        ];
        let row = |place: String, it: &Counts| {
            let count = |count: u64| if count == 0 { String::new() } else { whole(count as f64) };
            let pair = |taken, needed| {
                if taken == 0 { String::new() } else { format!("{} / {}", count(taken), count(needed)) }
            };
            [
                place,
                count(it.warp_instructions),
                figure(it.active_lanes as f64 / it.warp_instructions.max(1) as f64),
                pair(it.global_sectors, it.needed_global_sectors),
                pair(it.shared_passes, it.needed_shared_passes),
                count(it.local_sectors),
                count(it.constant_passes),
                count(it.global_atomics + it.shared_atomics),
            ]
        };
        let kernel = |it: KernelRecord| {
            let registers = match it.registers.zip(it.spill_bytes) {
                Some((registers, spills)) => format!("{registers} registers and {spills} bytes of spills"),
                None => "registers unknown without ptxas".into(),
            };
            let lines = it.lines.iter().map(|line| row(format!("{}:{}", line.file, line.line), &line.counts));
            let rows =
                [HEADING.map(String::from)].into_iter().chain(lines).chain([row("all".into(), &it.counts)]);
            format!(
                "\nkernel {}: {} of {} did work; {} on a multiprocessor, limited by {}; {registers}\n{}",
                it.name,
                it.working_warps,
                counted(it.teams * u64::from(it.threads.div_ceil(ferry_cost::Gpu::WARP)), "warp"),
                counted(it.resident_teams.into(), "team"),
                it.occupancy_limit,
                table(&Vec::from_iter(rows), |column| column > 0)
            )
        };
        self.kernels.iter().map(KernelRecord::of).map(kernel).collect()
    }
}
