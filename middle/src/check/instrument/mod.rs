//! Puts the checker's probes around a program's own accesses and constructs.
//!
//! ```c
//! v[i] += 1;                                          // before
//! probe(READ, &v[i], 4); int old = v[i];              // after
//! probe(WRITE, &v[i], 4); v[i] = old + 1;
//! ```
//!
//! Each probe also carries a [`Site`], the number of its place in the source. This happens before any other pass, so no
//! optimisation can hide an access. The checker does not see the barriers and the scratch variables that later passes
//! add, so they neither hide a race nor cause a finding.

mod accesses;
mod accumulations;
mod constructs;
mod iterations;
mod library;
mod loops;
mod non_finite;
mod storage;

use std::hash::BuildHasher;

use ferry_abi::check::{Declared, PROBE, Probe, Site};
use ferry_diagnostics::Span;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

pub use accesses::drop_read_probes;
pub use iterations::mark_iterations;

use super::variables::{Usage, Variables};
use crate::ir::*;
use crate::verify::verify_after;

/// What a [`Site`] stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SiteSource {
    /// An access, a directive, or the name in a variable's declaration.
    pub span: Span,
    /// What a [`Probe::Declare`] declares, unless it is a heap block or the compiler's own.
    pub variable: Option<(Name, Sharing)>,
}

#[derive(Default)]
pub struct SiteTable(IndexSet<SiteSource>);

impl SiteTable {
    pub fn get(&self, site: Site) -> Option<&SiteSource> {
        self.0.get_index(site.0 as usize)
    }

    pub fn count(&self) -> u32 {
        self.0.len() as u32
    }

    /// It is the same whenever one ferry instruments the same units.
    pub fn fingerprint(&self) -> u64 {
        FxBuildHasher.hash_one(Vec::from_iter(self.0.iter().map(|it| (it.span.start, it.span.end))))
    }

    /// The sites of `later`, which lie in other files, get the next numbers.
    pub fn append(&mut self, later: Self) {
        self.0.extend(later.0);
    }

    fn site(&mut self, source: SiteSource) -> Site {
        Site(self.0.insert_full(source).0 as u32)
    }

    fn at(&mut self, span: Span) -> Site {
        self.site(SiteSource { span, variable: None })
    }
}

/// `stops_at_nan` says of each floating-point operation whether a kernel is to end if that makes a NaN or an infinity.
/// The functions `watched_elsewhere` are those of shared libraries that have probes of their own.
pub fn instrument(
    modules: &mut [Module<Construct>],
    watched_elsewhere: &[String],
    stops_at_nan: &dyn Fn(Span) -> bool,
) -> SiteTable {
    let mut program = CalleeSummaries::of(modules);
    for name in watched_elsewhere {
        program.functions.entry(name.as_str().into()).or_insert(loops::Work::empty());
    }
    let takes_locks = modules.iter().flat_map(|it| it.functions.values()).any(accumulations::takes_locks);
    let mut sites = SiteTable::default();
    for module in modules {
        for function in module.functions.values_mut() {
            let usage = Usage::of(function);
            let builder = Builder::new(std::mem::take(&mut function.locals), function.span);
            let (program, globals, sites) = (&program, &module.globals, &mut sites);
            let mut pass = Instrumenter {
                program,
                globals,
                sites,
                stops_at_nan,
                usage,
                builder,
                state: FunctionState::default(),
            };
            if takes_locks {
                pass.state.accumulating = accumulations::accumulating_loads(&function.body);
            }
            let body = std::mem::replace(&mut function.body, Graph { blocks: Default::default() });
            function.body = pass.function(body);
            function.locals = pass.builder.locals;
        }
        storage::declare_globals(module, &mut sites);
        verify_after("instrument", module);
    }
    sites
}

/// What the probes of one function need to know about the others.
struct CalleeSummaries {
    /// What each function of the program does, itself or through its callees.
    functions: FxHashMap<Name, loops::Work>,
    has_tasks: bool,
}

impl CalleeSummaries {
    fn of(modules: &[Module<Construct>]) -> Self {
        let all = || modules.iter().flat_map(|module| &module.functions);
        let is_task = |it: &Instruction<Construct>| {
            it.as_construct().is_some_and(|it| matches!(it.kind, ConstructKind::Task(_)))
        };
        let has_tasks = all().any(|(_, function)| function.body.any(is_task));
        let mut program = Self {
            has_tasks,
            functions: all().map(|(name, _)| (name.clone(), loops::Work::empty())).collect(),
        };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (name, function) in all() {
                let work = program.work_in(&function.body) | program.functions[name];
                changed |= program.functions.insert(name.clone(), work) != Some(work);
            }
        }
        program
    }
}

struct Instrumenter<'a> {
    program: &'a CalleeSummaries,
    globals: &'a IndexMap<Name, Global>,
    sites: &'a mut SiteTable,
    stops_at_nan: &'a dyn Fn(Span) -> bool,
    usage: Usage,
    builder: Builder<Construct>,
    state: FunctionState,
}

#[derive(Default)]
struct FunctionState {
    /// The variables of the functions and regions that have begun.
    owned: Variables,
    /// The size and flags that each was declared with, of those that start without a value.
    without_value: FxHashMap<VariableId, (u64, Declared)>,
    /// Whether the code may run again before its function or region ends.
    is_in_loop: bool,
    /// The site of each firstprivate copy whose writes may be lost.
    captures: FxHashMap<VariableId, Site>,
    /// The firstprivate copies that are read and never written.
    inputs: Variables,
    /// What the code's `Lanes` construct promises, if it lies directly in one.
    lanes: Option<Promise>,
    /// Whether the lock that is being taken is not waited for.
    only_tries: bool,
    /// How many `single` constructs came before.
    singles: i32,
    /// Whether a `target`, and a `distribute`, are around the code in this function.
    is_on_device: bool,
    is_distributed: bool,
    /// Whether the league or parallel region around the code, in this function, singles out no team or thread.
    is_anonymous: bool,
    /// The address of the original of each pointer among the `captures`.
    original_pointers: FxHashMap<VariableId, Operand>,
    /// Their values, which the host passes to a region that may only use the variable as scratch.
    replaced_pointers: FxHashSet<Operand>,
    /// Whether the last `target` has a `num_teams` clause.
    counts_teams: bool,
    /// The results of the loads that get a [`Probe::Accumulate`].
    accumulating: FxHashSet<Temp>,
}

impl Instrumenter<'_> {
    fn function(&mut self, body: Graph<Construct>) -> Graph<Construct> {
        self.note_device_constructs(&body);
        let own = self.take_ownership(&body);
        let body = self.count_plain_loops(body, loops::IN_TEAM_CODE);
        let mut body = self.graph(body, |this| this.declare_all(&own, &[]), |_| {});
        // `graph` adds a last block that nothing reaches. Its `return` would lack the function's value.
        body.blocks.last_mut().expect("a graph has blocks").terminator = Terminator::Unreachable;
        body
    }

    /// Rebuilds a graph with its probes. `enter` adds to its start, and `leave` to each of its ends.
    fn graph(
        &mut self,
        old: Graph<Construct>,
        enter: impl FnOnce(&mut Self),
        leave: impl Fn(&mut Self),
    ) -> Graph<Construct> {
        let (span, outer) = (self.builder.span, self.builder.suspend());
        enter(self);
        // The old blocks follow in their order, so each moves by the same distance.
        let mut new_blocks =
            old.blocks.iter().map(|_| self.builder.new_block()).collect::<Vec<_>>().into_iter();
        let first = new_blocks.as_slice()[0];
        self.builder.fall_into(first);
        let repeated: FxHashSet<_> = loops::outermost_loops(&old).flat_map(|cycle| cycle.blocks).collect();
        let is_in_loop = self.state.is_in_loop;
        for ((old_id, mut block), id) in old.blocks.into_iter_enumerated().zip(&mut new_blocks) {
            self.builder.switch_to(id);
            self.state.is_in_loop = is_in_loop || repeated.contains(&old_id);
            for instruction in block.instructions {
                match instruction {
                    Instruction::Plain(plain) => {
                        self.plain(&plain);
                        self.look_for_non_finite(&plain);
                    }
                    Instruction::Construct(construct) => self.construct(*construct),
                }
            }
            if let Terminator::Return(_) = block.terminator {
                self.builder.span = span;
                leave(self);
            }
            block.terminator.retarget(|target| first + target.index());
            self.builder.span = block.span;
            self.builder.leave(block.terminator);
        }
        (self.builder.span, self.state.is_in_loop) = (span, is_in_loop);
        self.builder.resume(outer)
    }

    /// A probe at the builder's position.
    fn probe(&mut self, probe: Probe, address: impl Into<Operand>, bytes: Operand, other: Operand) {
        let site = self.sites.at(self.builder.span);
        emit_probe(&mut self.builder, probe, site, [address.into(), bytes, other]);
    }

    /// A probe that has no operands.
    fn mark(&mut self, probe: Probe) {
        self.probe(probe, null(), Operand::i64(0), null());
    }

    /// Emits what `then` does, for when `value` is not zero.
    fn unless_zero(&mut self, value: &Operand, then: impl FnOnce(&mut Self)) {
        let (holds, after) = (self.builder.is_nonzero(value), self.builder.new_block());
        self.builder.continue_if(holds, after);
        then(self);
        self.builder.fall_into(after);
    }
}

fn null() -> Operand {
    Operand::zero(Scalar::Pointer)
}

/// A probe's first and last operands are pointers, also where they carry a number.
fn number(value: u64) -> Operand {
    Operand::Constant(Constant::new(Scalar::Pointer, value.into()))
}

fn emit_probe(builder: &mut Builder<Construct>, probe: Probe, site: Site, operands: [Operand; 3]) {
    let tag = Operand::Constant(Constant::new(Scalar::I32, probe.tag(site).into()));
    builder.call(PROBE, [tag].into_iter().chain(operands).collect());
}
