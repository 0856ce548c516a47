//! Copies the functions that a kernel calls, once for each context that they run in, and expands their constructs.
//!
//! ```c
//! int who(void) { return omp_get_thread_num(); }
//!
//! #pragma omp target
//! {
//!   who();
//!   #pragma omp parallel
//!   #pragma omp masked
//!   who();
//! }
//! ```
//!
//! The kernel gets two copies of `who`, called *instances*. In the one that team code calls, `omp_get_thread_num` is
//! the constant 0. In the other it reads the thread's index. `masked` becomes a test of that index. Only the parallel
//! regions that team code starts are left as constructs: they become [`Region`]s.
//!
//! A function that is small or holds a construct is copied for each call, so the later analyses can tell its calls
//! apart without any notion of context. Calls of a larger function share one copy for each context.

mod arguments;
mod batches;
mod builtins;
mod calls;
mod cancellation;
mod code;
mod followed;
mod inlining;
mod locks;
mod reductions;
mod scan;
mod tasks;
mod warp;
mod worksharing;

use ferry_diagnostics::{Diagnostic, Sources, Span};
use index_vec::{IndexVec, index_vec};
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

pub(super) use arguments::Argument;
pub(super) use code::Specialised;

use super::ids::{ENTRY, FunctionId};
use super::link::{Kernel, LinkedProgram};
use super::survey::Survey;
use super::{Mode, Options};
use crate::expand::emit::Emit;
use crate::ir::*;

#[derive(Clone)]
pub(super) struct Instance {
    pub name: Name,
    original: Name,
    context: Context,
    /// The call that it was copied for.
    caller: Option<(FunctionId, Span)>,
    has_one_caller: bool,
    pub is_recursive: bool,
    pub callees: Vec<FunctionId>,
}

impl Instance {
    /// The parallel region that it runs in, unless it is team code.
    pub fn region(&self) -> Option<Span> {
        self.context.region
    }
}

/// Where in the nest of parallel regions code runs. Only the outermost region has several threads.
#[derive(Clone, Copy)]
struct Context {
    level: u8,
    /// Whether the outermost region has all of the team's threads.
    is_whole_team: bool,
    region: Option<Span>,
}

impl Context {
    const TEAM: Self = Self { level: 0, is_whole_team: false, region: None };

    fn key(self) -> (u8, bool) {
        (self.level, self.is_whole_team)
    }

    /// Whether the innermost region can have several threads.
    fn is_active(self) -> bool {
        self.level == 1
    }
}

pub(super) fn specialise(
    program: &LinkedProgram,
    kernel: &Kernel,
    survey: &Survey,
    options: &Options,
    sources: &Sources,
) -> Result<Specialised, Vec<Diagnostic>> {
    let entry = Instance::new(kernel.symbol.clone(), kernel.symbol.clone(), Context::TEAM, None);
    let code = Specialised {
        module: Module::default(),
        instances: index_vec![entry],
        arguments: IndexVec::new(),
        dispatches: Vec::new(),
        thread_counts: Vec::new(),
        partial_results: Vec::new(),
        shape: survey.shape(kernel, options),
        hardware: options.hardware,
        callees_first: Vec::new(),
    };
    let (common, zeroed, diagnostics) = (FxHashMap::default(), Vec::new(), Vec::new());
    let mut job =
        Job { program, kernel, survey, options, sources, code, common, copied: 0, zeroed, diagnostics };
    job.entry();
    while let Some(instance) = job.code.instances.get(job.next_function()).cloned() {
        job.function(instance);
    }
    job.zero_team_state();
    job.code.find_recursion();
    inlining::limit_inlining(&mut job.code);
    if job.code.shape.mode == Mode::Spmd {
        // The threads may part from their leader on any edge, and need a block to do it in.
        job.code.module.functions.values_mut().for_each(|function| function.body.split_branch_edges());
    }
    if job.diagnostics.is_empty() { Ok(job.code) } else { Err(job.diagnostics) }
}

impl Instance {
    fn new(name: Name, original: Name, context: Context, caller: Option<(FunctionId, Span)>) -> Self {
        Self {
            name,
            original,
            context,
            caller,
            has_one_caller: true,
            is_recursive: false,
            callees: Vec::new(),
        }
    }
}

struct Job<'a> {
    program: &'a LinkedProgram,
    kernel: &'a Kernel,
    survey: &'a Survey,
    options: &'a Options,
    sources: &'a Sources,
    code: Specialised,
    /// The instances that several calls share, by function and context.
    common: FxHashMap<(Name, (u8, bool)), FunctionId>,
    /// The instructions copied for single calls so far.
    copied: usize,
    /// The team's `I32`s that must start at zero.
    zeroed: Vec<Name>,
    diagnostics: Vec<Diagnostic>,
}

impl Job<'_> {
    /// The instance whose code is being copied, or is the next to be.
    fn next_function(&self) -> FunctionId {
        FunctionId::new(self.code.module.functions.len())
    }

    fn entry(&mut self) {
        let (kernel, origin) = (self.kernel, &self.program.origins[&self.kernel.origin]);
        let mut specialiser = Specialiser::new(self, self.program.locals_of(kernel), kernel.span);
        let parameters = specialiser.receive_arguments();
        let settings = specialiser.first_settings();
        specialiser.as_task(settings, |this| this.splice(&kernel.body));
        let mut entry = Function::outlined(origin, kernel.span, parameters, specialiser.rewriter.builder);
        entry.linkage = Linkage::External;
        self.code.module.functions.insert(kernel.symbol.clone(), entry);
    }

    fn function(&mut self, instance: Instance) {
        let original = &self.program.module.functions[&instance.original];
        let mut specialiser = Specialiser::new(self, &original.locals, original.span);
        let mut parameters = specialiser.rewriter.parameters(&original.parameters);
        let mut signature = original.signature.clone();
        if specialiser.job.survey.tells_tasks_apart {
            let task = specialiser.builder().locals.temps.push(Scalar::Pointer);
            parameters.push(task);
            signature = tasks::with_task_parameter(&signature);
            specialiser.current_task = Some(task.into());
        }
        specialiser.body(&original.body);
        let mut function = Function { signature, ..specialiser.rewriter.finish(original, parameters) };
        let Attributes { always_inline, never_inline, never_returns, is_library, rules, .. } =
            function.attributes;
        function.attributes = Attributes {
            always_inline,
            never_inline,
            never_returns,
            is_library,
            rules,
            ..Attributes::default()
        };
        function.linkage = Linkage::Internal;
        if let (true, Some((_, call))) = (is_library, self.user_call(self.next_function())) {
            function.locals.variables.iter_mut().for_each(|variable| variable.source = None);
            function.body.move_to(call);
        }
        self.code.module.functions.insert(instance.name, function);
    }

    /// The innermost call that leads to `function` and lies in the user's code.
    fn user_call(&self, function: FunctionId) -> Option<(FunctionId, Span)> {
        self.calls_to(function).find(|(caller, _)| !self.code.module.functions[*caller].attributes.is_library)
    }

    /// The calls that led to a function, innermost first.
    fn calls_to(&self, function: FunctionId) -> impl Iterator<Item = (FunctionId, Span)> {
        std::iter::successors(self.code.instances[function].caller, |(caller, _)| {
            self.code.instances[*caller].caller
        })
    }

    /// An `I32` in each team's shared memory.
    fn team_word(&mut self, role: &str, starts_at_zero: bool) -> Operand {
        let name = team_global_name(&self.kernel.symbol, role);
        let word = Global::internal(4, 4, Instances::PerTeam);
        if self.code.module.globals.insert(name.clone(), word).is_none() && starts_at_zero {
            self.zeroed.push(name.clone());
        }
        Operand::Global(name)
    }

    fn zero_team_state(&mut self) {
        let stores = self.zeroed.iter().map(|name| {
            let (address, access) = (Operand::Global(name.clone()), Access::plain(Scalar::I32));
            let operation = Operation::Store { address, value: Operand::i32(0), access };
            Instruction::Plain(Plain { result: None, operation, span: self.kernel.span })
        });
        self.code.module.functions[ENTRY].body.blocks[Graph::<Region>::ENTRY]
            .instructions
            .splice(0..0, stores);
    }
}

pub(super) fn team_global_name(kernel: &str, role: &str) -> Name {
    format!("{kernel}.{role}").into()
}

/// The name, within a kernel, of the word in shared memory that holds the number of threads in the running region.
pub(super) const REGION_THREADS: &str = "region_threads";

impl Specialised {
    fn find_recursion(&mut self) {
        let mut graph = DiGraph::<(), (), usize>::default();
        graph.add_node(());
        for (caller, instance) in self.instances.iter_enumerated() {
            graph.extend_with_edges(instance.callees.iter().map(|callee| (caller.index(), callee.index())));
        }
        for component in petgraph::algo::kosaraju_scc(&graph) {
            let is_recursive = component.len() > 1 || graph.contains_edge(component[0], component[0]);
            for id in component.into_iter().map(|node| FunctionId::new(node.index())) {
                let (instance, function) = (&mut self.instances[id], &mut self.module.functions[id]);
                instance.is_recursive = is_recursive;
                let starts_region =
                    function.body.instructions().any(|it| matches!(it, Instruction::Construct(_)));
                let attributes = &mut function.attributes;
                // A function that starts a region is inlined, so that the region gets its captures in registers.
                attributes.always_inline |= attributes.is_library || starts_region && instance.has_one_caller;
                attributes.always_inline &= !is_recursive && id != ENTRY;
                attributes.never_inline &= !attributes.always_inline;
                self.callees_first.push(id);
            }
        }
    }
}

/// Copies one function.
struct Specialiser<'a, 'j> {
    job: &'j mut Job<'a>,
    rewriter: Rewriter<'a, Region>,
    function: FunctionId,
    context: Context,
    /// While a region's own body is being copied, what is known about it.
    open_region: Option<reductions::OpenRegion>,
    /// The address of the running task's record, if the kernel keeps such records.
    current_task: Option<Operand>,
    /// Within the innermost parallel region, and that region itself.
    exits: Vec<cancellation::Exit>,
    /// The loops that are being expanded with probes, outermost first.
    followed: Vec<followed::Followed<'a>>,
}

impl<'a, 'j> Specialiser<'a, 'j> {
    fn new(job: &'j mut Job<'a>, locals: &'a Locals, span: Span) -> Self {
        let function = job.next_function();
        let context = job.code.instances[function].context;
        Self {
            job,
            rewriter: Rewriter::new(locals, span),
            function,
            context,
            open_region: None,
            current_task: None,
            exits: Vec::new(),
            followed: Vec::new(),
        }
    }

    fn is_generic(&self) -> bool {
        self.job.code.shape.mode == Mode::Generic
    }

    /// Reports an error in this function, with the calls that bring it onto the device.
    fn report(&mut self, mut error: Diagnostic) {
        let job = &mut *self.job;
        for (_, call) in job.calls_to(self.function) {
            error = error.with_label(call, "reached through this call");
        }
        error = error.with_label(job.kernel.span, "in this target region");
        if job.diagnostics.iter().all(|known| (known.span, &known.message) != (error.span, &error.message)) {
            job.diagnostics.push(error);
        }
    }
}

impl Emit for Specialiser<'_, '_> {
    type Construct = Region;

    fn builder(&mut self) -> &mut Builder<Region> {
        &mut self.rewriter.builder
    }

    fn call_function(&mut self, name: &str, arguments: Vec<Operand>) {
        let signature =
            Signature::of_scalars(None, arguments.iter().map(|it| self.builder().type_of(it))).into();
        let call = Call { callee: Operand::Function(name.into()), signature, arguments };
        self.call_by_name(&name.into(), call, None);
    }
}

impl<'a> Rewrite<'a, Construct, Region> for Specialiser<'a, '_> {
    fn rewriter(&mut self) -> &mut Rewriter<'a, Region> {
        &mut self.rewriter
    }

    fn operand(&mut self, old: &Operand) -> Operand {
        let new = self.rewriter.operand(old);
        self.on_device(new)
    }

    fn plain(&mut self, plain: &'a Plain) {
        match self.rewriter.operation(&plain.operation) {
            Operation::Call(call) => self.call(call, plain.result),
            Operation::Intrinsic(Intrinsic::Alloca, _) => {
                self.report(
                    Diagnostic::unsupported(plain.span, "`alloca` on the device")
                        .with_help("use a variable-length array"),
                );
                self.rewriter.define(plain.result, Operand::zero(Scalar::Pointer));
            }
            mut operation => {
                for operand in operation.operands_mut() {
                    *operand = self.on_device(operand.clone());
                }
                self.rewriter.emit(plain.result, operation);
            }
        }
    }

    fn construct(&mut self, construct: &'a Construct) {
        self.builder().span = construct.span;
        // An operand may be the first mention of a global.
        construct.kind.operands().into_iter().for_each(|operand| drop(self.operand(operand)));
        let body = || construct.body.as_ref().expect("this construct has a body");
        match &construct.kind {
            ConstructKind::Teams(_) if self.function == ENTRY => self.splice(body()),
            ConstructKind::Parallel(fork) => self.parallel(fork, body()),
            ConstructKind::Loop(nest) => {
                let what = Cancellable::Worksharing;
                let flag = nest.among_threads.as_ref().and_then(|_| self.cancellation_flag(what, body()));
                self.following(nest, body(), |this| {
                    this.cancellable(what, flag, |this| this.divided_loop(nest, body()))
                });
            }
            ConstructKind::Lanes(_) => self.splice(body()),
            ConstructKind::Single => self.masked(Operand::i64(0), body()),
            ConstructKind::Masked(thread) => {
                let thread = self.operand(thread);
                self.masked(thread, body());
            }
            ConstructKind::Critical(exclusion) => self.critical(exclusion, body()),
            // The loop runs whole iterations in their order.
            ConstructKind::Ordered => self.splice(body()),
            ConstructKind::Barrier => {
                self.barrier();
                self.leave_if_cancelled(Cancellable::Parallel);
            }
            ConstructKind::Reduce(scope, items) => self.reduce(*scope, items),
            ConstructKind::Broadcast { is_source, variables } => self.broadcast(is_source, variables),
            ConstructKind::Task(task) if task.event.is_some() => {
                self.report(Diagnostic::unsupported(construct.span, "`detach` on the device"))
            }
            ConstructKind::Task(task) => self.task(task, body()),
            ConstructKind::Taskgroup => self.taskgroup(body()),
            ConstructKind::Cancel(what, condition) => self.cancel(*what, condition),
            // No task is ever pending on the device.
            ConstructKind::Taskwait(_) => {}
            _ => self.report(Diagnostic::unsupported(
                construct.span,
                "this construct in a function that the device calls",
            )),
        }
    }
}
