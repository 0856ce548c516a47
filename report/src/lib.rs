//! Makes the page of `ferry report` from the compiler's record of its decisions and from a run on the simulator.
//!
//! This crate gathers the page's data, and the scripts under `page/` draw it. `page/scripts/data.js` declares the
//! same types for them.

pub mod explained;
mod listings;
mod loops;
mod names;
mod page;
mod run;
mod source;
mod steps;
mod timeline;
mod values;
mod variables;
mod variants;

use std::collections::HashMap;

use ferry_abi::record::LineCounts;
use ferry_backend_nvptx::Arch;
use ferry_diagnostics::{Sources, Span};
use ferry_findings::{FindingRecord, Outcome, Profile, ProfileSummary};
use ferry_frontend::ast::TranslationUnit;
use ferry_middle::DeviceConstructs;
use ferry_middle::check::SiteTable;
use ferry_middle::device::DeviceProgram;
use serde::Serialize;

use self::explained::{Explained, KernelRecord};
use self::listings::{IrRow, Ptx, PtxRow};
use self::loops::DividedLoop;
use self::names::NameResolver;
use self::page::Budget;
pub use self::run::{Captured, RecordedRun};
use self::run::{KernelCosts, RunSummary};
use self::source::{Files, ShownFile, SourceLine};
use self::steps::ShownStep;
use self::timeline::KernelTimeline;
use self::values::Shape;
use self::variables::DeclaredVariable;
use self::variants::ComparedWay;

const LONGEST_COMMAND: usize = 2000;

/// All that a page is made from.
pub struct Material<'a> {
    pub title: String,
    pub command: String,
    pub sources: &'a Sources,
    pub trees: &'a [TranslationUnit],
    pub constructs: &'a DeviceConstructs,
    /// The kernels as the command line builds them, if the program has any.
    pub own: Option<KernelBuild<'a>>,
    /// What the compiler decided about those.
    pub kernels: Vec<Explained<'a>>,
    pub others: Vec<OtherWay<'a>>,
    /// Whether `others` has every way, and not only the other mode.
    pub is_compared: bool,
    /// Whether the kernels ran only as the command line builds them.
    pub is_once: bool,
    /// The sites of the probes in host code.
    pub sites: &'a SiteTable,
    /// The loops that have probes for their iterations, each with its depth.
    pub marked_loops: &'a [(Span, usize)],
    pub estimates: Option<Estimates<'a>>,
    pub check: CheckResult<'a>,
    pub profile: Option<&'a Profile<'a>>,
    pub run: &'a RecordedRun,
}

/// A program's kernels, compiled in one way.
#[derive(Clone, Copy)]
pub struct KernelBuild<'a> {
    pub program: &'a DeviceProgram,
    pub arch: Arch,
    pub ptx: &'a str,
}

/// The seconds that all launches of each entry would take on a GPU, by its symbol.
pub struct Estimates<'a> {
    pub gpu: &'a str,
    pub own: HashMap<&'a str, f64>,
    /// By the indices of the builds that the runtime rehearsed.
    pub others: HashMap<usize, HashMap<&'a str, f64>>,
}

pub struct OtherWay<'a> {
    /// Those that differ from the command line's.
    pub flags: &'a str,
    /// With its index among the builds that the runtime rehearsed. `None` if it does not compile.
    pub build: Option<(KernelBuild<'a>, usize)>,
}

#[derive(Clone, Copy)]
pub enum CheckResult<'a> {
    NotWanted,
    DoesNotCompile,
    Done(&'a Outcome),
}

/// Any list may have been cut short, as `left_out` then says.
#[derive(Serialize)]
struct PageData<'a> {
    title: &'a str,
    command: String,
    version: &'static str,
    files: Vec<ShownFile>,
    variables: Vec<DeclaredVariable<'a>>,
    kernels: Vec<KernelRecord<'a>>,
    /// For each kernel.
    own_shared_data: Vec<&'a [(String, u64)]>,
    run: RunSummary,
    costs: Vec<&'a KernelCosts>,
    steps: Vec<ShownStep<'a>>,
    shapes: Vec<Shape>,
    ir: Vec<IrRow>,
    ptx: Vec<PtxRow>,
    counts: Vec<(SourceLine, LineCounts)>,
    timelines: Vec<KernelTimeline<'a>>,
    variants: Vec<ComparedWay<'a>>,
    is_compared: bool,
    is_once: bool,
    estimated_for: Option<&'a str>,
    loops: Vec<DividedLoop<'a>>,
    findings: Option<Vec<FindingRecord<'a>>>,
    unwatched: Vec<&'a str>,
    profile: Option<ProfileSummary<'a>>,
    left_out: Vec<String>,
}

/// One HTML file that needs no other.
pub fn page(material: &Material) -> String {
    let Material { sources, own, run, .. } = *material;
    let mut budget = Budget::default();
    let outcome = match material.check {
        CheckResult::Done(outcome) => Some(outcome),
        CheckResult::NotWanted => None,
        CheckResult::DoesNotCompile => {
            budget.leave_out(
                "The program does not compile for `ferry check`, so there are no findings.".into(),
            );
            None
        }
    };
    run.note_gaps(&mut budget);
    let program = own.map(|build| build.program);
    let (ptx, files) = (Ptx::of(own.map_or("", |build| build.ptx)), Files::of(sources));
    let (variants, timelines) = variants::describe(material, &files);
    let decisions = program.map_or(&[][..], |program| &program.decisions);
    let names = NameResolver::new(material.trees, decisions, material.constructs, sources);
    let (steps, shapes) = steps::describe(&run.steps, &names, material.sites, sources);
    let variables = variables::describe(&names, program, &run.uses, material.sites, sources);
    let counts = run.counts_by_ptx_line(program);
    let unwatched = outcome.iter().flat_map(|outcome| &outcome.unwatched);
    page::assemble(&PageData {
        title: &material.title,
        command: shortened(&material.command, LONGEST_COMMAND),
        version: env!("CARGO_PKG_VERSION"),
        files: files.describe(&names, &mut budget),
        variables: budget.fit(variables, 250, "variables"),
        kernels: budget.fit(material.kernels.iter().map(|kernel| kernel.record(sources)), 300, "kernels"),
        own_shared_data: budget.fit(
            decisions.iter().map(|it| &it.own_shared_data[..]),
            20,
            "kernels' uses of shared memory",
        ),
        run: run.summary(),
        costs: budget.fit(run.costs(), 50, "kernels' totals"),
        steps: budget.fit(steps, 1200, "steps of the run"),
        shapes: budget.fit(shapes, 50, "types of mapped data"),
        ir: budget.fit(listings::ir(program, &files), 300, "lines of IR"),
        ptx: budget.fit(ptx.describe(&counts, &files), 600, "lines of PTX"),
        counts: budget.fit(ptx.counts_by_source_line(&counts, &files), 80, "source lines' counts"),
        timelines: budget.fit(timelines, 500, "timelines"),
        variants: budget.fit(variants, 100, "other ways to build it"),
        is_compared: material.is_compared,
        is_once: material.is_once,
        estimated_for: material.estimates.as_ref().map(|it| it.gpu),
        loops: budget.fit(
            loops::describe(&run.loops, decisions, material.marked_loops, sources),
            150,
            "loops",
        ),
        findings: outcome
            .map(|it| budget.fit(it.findings.iter().map(|it| it.record(sources)), 100, "findings")),
        unwatched: budget.fit(unwatched.map(|part| &*part.what), 20, "parts that were not watched"),
        profile: material.profile.map(Profile::summary).map(|mut summary| {
            summary.findings = budget.fit(summary.findings, 30, "findings of the profile");
            summary
        }),
        left_out: budget.left_out,
    })
}

fn shortened(text: &str, longest: usize) -> String {
    text.char_indices().nth(longest).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}
