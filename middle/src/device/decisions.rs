//! What was decided about each kernel, and why, in the user's terms. `ferry explain` shows this record.

use ferry_abi::manifest::Slab;
use ferry_abi::record::LoopId;
use ferry_diagnostics::{Sources, Span};

use super::link::Kernel;
use super::place::{Area, Layout};
use super::specialise::{Specialised, team_global_name};
use crate::ir::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// No parallel region: each team is one thread.
    Single,
    Spmd,
    Generic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Placement {
    Register,
    Local,
    Shared,
    Global,
    Dynamic,
    Mapped,
}

#[derive(Clone, Debug)]
pub struct KernelDecisions {
    pub span: Span,
    pub mode: Mode,
    /// What the clause asks for, if that is a constant.
    pub num_teams: Option<i128>,
    /// The most that a team has.
    pub threads: u32,
    /// All of the kernel's shared memory, and the part of it that counts against `shared_budget`.
    pub shared_bytes: u64,
    pub budgeted_bytes: u64,
    pub shared_budget: u64,
    /// What the compiler itself keeps in shared memory, and the bytes of each.
    pub own_shared_data: Vec<(String, u64)>,
    /// With the dynamic stacks as they are where the arguments tell nothing.
    pub global_bytes_per_team: u64,
    /// By declaration. One has several entries if it has private copies, or if calls place it differently.
    pub variables: Vec<VariableDecision>,
    pub regions: Vec<RegionRecord>,
    pub loops: Vec<LoopDecision>,
    /// Where its instructions come from, and whether a parallel region runs them.
    pub code: Vec<(Span, bool)>,
}

/// Who runs a loop, or the loops that `collapse` joins.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopDecision {
    pub span: Span,
    /// How many loops it is.
    pub depth: usize,
    /// It completes "the loop is ...", with the reason where that is not its directive.
    pub how: String,
    /// In the kernel's main entry.
    pub handling: Handling,
    /// In its variant, if it has one.
    pub in_variant: Option<Handling>,
}

/// What has been done with a loop, beyond what its directive says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handling {
    AsWritten,
    /// It stays as written, because the variable that is declared here carries a value out of an iteration.
    Carries(Span),
    /// Its iterations go to teams.
    Teams,
    /// Or to the threads of the team that meets it.
    Forked,
    /// Or to groups of threads, which divide another loop.
    Groups,
    /// Or to neighbouring threads of all teams.
    Lanes,
}

impl Handling {
    pub fn is_spread(self) -> bool {
        !matches!(self, Self::AsWritten | Self::Carries(_))
    }
}

impl LoopDecision {
    pub(super) fn new(span: Span, depth: usize, how: String, handling: Handling) -> Self {
        Self { span, depth, how, handling, in_variant: None }
    }

    pub fn handling_in(&self, is_variant: bool) -> Handling {
        self.in_variant.filter(|_| is_variant).unwrap_or(self.handling)
    }

    pub fn sentence(&self, sources: &Sources) -> String {
        let what =
            if self.depth == 1 { "the loop".into() } else { format!("the nest of {} loops", self.depth) };
        format!("{what} of line {} is {}", sources.line(self.span), self.how)
    }
}

pub fn loop_id(span: Span) -> LoopId {
    (span.file.index() as u64) << 32 | u64::from(span.start)
}

#[derive(Clone, Debug)]
pub struct VariableDecision {
    pub name: Name,
    pub span: Span,
    /// `shared`, `private`, `firstprivate`, `lastprivate`, `linear`, `reduction` or `mapped`.
    pub sharing: &'static str,
    pub placement: Placement,
    /// Of one copy. `None` if it is known only at run time.
    pub bytes: Option<u64>,
    /// Within the shared frame or the team's or thread's part of the slab.
    pub offset: Option<u64>,
    pub is_per_thread: bool,
    /// Whether it lies outside the budget, by an allocator's order.
    pub is_pinned: bool,
    /// Whether it is the team's, and each thread that reads it gets a copy.
    pub is_by_value: bool,
    pub reason: String,
    /// The statements by which another thread gets at it, in order.
    pub escape: Vec<EscapeStep>,
    /// What would make it cheaper.
    pub advice: Option<String>,
}

#[derive(Clone, Debug)]
pub struct EscapeStep {
    pub span: Span,
    pub what: String,
}

#[derive(Clone, Debug)]
pub struct RegionRecord {
    pub span: Span,
    pub is_whole_team: bool,
    /// Empty where the captures stay in registers.
    pub fields: Vec<RecordField>,
}

#[derive(Clone, Debug)]
pub struct RecordField {
    /// `None` for the compiler's own.
    pub name: Option<Name>,
    pub offset: u64,
    pub bytes: u64,
    pub by_value: bool,
}

impl KernelDecisions {
    pub(super) fn new(
        kernel: &Kernel,
        code: &Specialised,
        layout: &Layout,
        slab: Slab,
        module: &Module<Lowered>,
        variables: Vec<VariableDecision>,
        regions: Vec<RegionRecord>,
    ) -> Self {
        let (shape, own_shared_data) = (&code.shape, own_shared_data(code, module));
        let mut code: Vec<_> =
            code.instructions().map(|(_, region, plain)| (plain.span, region.is_some())).collect();
        code.dedup();
        let in_shared = module.globals.values().filter(|global| global.instances == Instances::PerTeam);
        Self {
            span: kernel.span,
            mode: shape.mode,
            num_teams: kernel.num_teams.as_ref().and_then(|count| Some(count.as_constant()?.signed())),
            threads: shape.most_threads(),
            shared_bytes: in_shared.map(|global| global.size).sum(),
            budgeted_bytes: layout.size_of(Area::Shared),
            shared_budget: layout.budget,
            own_shared_data,
            global_bytes_per_team: slab.team_stride(shape.most_threads()),
            variables,
            regions,
            loops: Vec::new(),
            code,
        }
    }
}

fn own_shared_data(code: &Specialised, module: &Module<Lowered>) -> Vec<(String, u64)> {
    let mut data: Vec<(String, u64)> = Vec::new();
    let mut add = |what: String, bytes| match data.iter_mut().find(|(known, _)| *known == what) {
        Some((_, sum)) => *sum += bytes,
        None => data.push((what, bytes)),
    };
    for results in &code.partial_results {
        let name =
            results.name.as_ref().map_or("a reduction".into(), |name| format!("the reduction of `{name}`"));
        add(format!("each warp's result for {name}"), results.bytes);
    }
    let prefix = team_global_name(code.kernel_symbol(), "");
    for (symbol, global) in module.globals.iter().filter(|(_, it)| it.instances == Instances::PerTeam) {
        let Some(role) = symbol.strip_prefix(&*prefix) else { continue };
        // The homes of variables have numbers too, and come after the specialised code.
        let is_own = !role.contains('.') || code.module.globals.contains_key(symbol);
        match role.split('.').next().filter(|_| is_own) {
            None | Some("warps") => {}
            Some("record") => add("the capture record".into(), global.size),
            Some("broadcast") => add("values that the first thread passes to the others".into(), global.size),
            Some("copyprivate") => add("the values of `copyprivate`".into(), global.size),
            Some("critical") => add("locks".into(), global.size),
            Some(_) => add("words that coordinate the threads".into(), global.size),
        }
    }
    data
}
