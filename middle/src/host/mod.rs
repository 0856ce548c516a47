//! Expands constructs for the host: threads through the GOMP ABI of libgomp, devices through ferry's runtime.

mod offload;
mod sanitize;
mod scan;
mod tasks;
mod threads;

pub use sanitize::watch_undefined;

use ferry_diagnostics::{Diagnostic, Sources, Span};
use rustc_hash::FxHashMap;

use crate::device::Kernel;
use crate::expand::emit::Emit;
use crate::ir::*;

pub struct Expanded {
    pub module: Module<Lowered>,
    pub kernels: Vec<Kernel>,
    /// The directive of each, in the order of their numbers.
    pub device_constructs: Vec<Span>,
}

pub fn expand_for_host(
    module: &Module<Construct>,
    unit_index: usize,
    sources: &Sources,
) -> Result<Expanded, Vec<Diagnostic>> {
    let mut host = Module {
        globals: module.globals.clone(),
        declarations: module.declarations.clone(),
        symbols: module.symbols.clone(),
        debug: module.debug.clone(),
        ..Module::default()
    };
    // The host runs its teams one after another.
    let per_team = host.globals.values_mut().filter(|global| global.instances == Instances::PerTeam);
    per_team.for_each(|global| global.instances = Instances::One);
    let mut output = Output {
        module: host,
        kernels: Vec::new(),
        device_constructs: Vec::new(),
        diagnostics: Vec::new(),
        uses_of_name: FxHashMap::default(),
        unit_index,
    };
    for (name, function) in &module.functions {
        let uses = Uses::of_constructs(&function.body);
        let origin = Origin { name, function, uses: &uses, sources };
        let mut expander = Expander::new(origin, &mut output);
        let parameters = expander.rewriter.parameters(&function.parameters);
        expander.body(&function.body);
        let expanded = expander.rewriter.finish(function, parameters);
        output.module.functions.insert(name.clone(), expanded);
    }
    let Output { module, kernels, device_constructs, diagnostics, .. } = output;
    if diagnostics.is_empty() {
        Ok(Expanded { module, kernels, device_constructs })
    } else {
        Err(diagnostics)
    }
}

struct Output {
    module: Module<Lowered>,
    kernels: Vec<Kernel>,
    device_constructs: Vec<Span>,
    diagnostics: Vec<Diagnostic>,
    uses_of_name: FxHashMap<String, u32>,
    unit_index: usize,
}

impl Output {
    /// `name` itself the first time, and with a number after that.
    fn unique(&mut self, name: String) -> Name {
        let uses = self.uses_of_name.entry(name.clone()).or_default();
        *uses += 1;
        if *uses == 1 { name.into() } else { format!("{name}_{uses}").into() }
    }
}

/// The C function that is being expanded, or outlined from.
#[derive(Clone, Copy)]
struct Origin<'a> {
    name: &'a Name,
    function: &'a Function<Construct>,
    uses: &'a Uses,
    sources: &'a Sources,
}

struct Expander<'a, 'o> {
    origin: Origin<'a>,
    output: &'o mut Output,
    rewriter: Rewriter<'a, Lowered>,
    /// Whether the innermost parallel region is known to have one thread, and was expanded in place.
    is_serial: bool,
    /// For each enclosing construct that can be cancelled, the block to jump to.
    exits: Vec<(Cancellable, BlockId)>,
}

impl<'a> Rewrite<'a, Construct, Lowered> for Expander<'a, '_> {
    fn rewriter(&mut self) -> &mut Rewriter<'a, Lowered> {
        &mut self.rewriter
    }

    fn plain(&mut self, plain: &'a Plain) {
        match plain.operation.callee_name() {
            Some(name) if &**name == ON_DEVICE => self.rewriter.define(plain.result, Operand::i32(0)),
            _ => self.rewriter.copy(plain),
        }
    }

    fn construct(&mut self, construct: &'a Construct) {
        self.rewriter.builder.span = construct.span;
        let body = || construct.body.as_ref().expect("this construct has a body");
        match &construct.kind {
            ConstructKind::Target(target) => self.target(target, body()),
            ConstructKind::TargetData(request, translated) => self.target_data(request, translated, body()),
            ConstructKind::EnterData(request) => self.data_motion(ferry_abi::call::ENTER_DATA, request),
            ConstructKind::ExitData(request) => self.data_motion(ferry_abi::call::EXIT_DATA, request),
            ConstructKind::Update(request) => self.data_motion(ferry_abi::call::UPDATE, request),
            ConstructKind::Interop(interop) => self.interop(interop),
            ConstructKind::Teams(fork) => self.teams(fork, body()),
            ConstructKind::Parallel(fork) => self.parallel(fork, body()),
            ConstructKind::Loop(nest) => self.divided_loop(nest, body()),
            ConstructKind::Lanes(_) => self.splice(body()),
            ConstructKind::Single => self.single(body()),
            ConstructKind::Masked(thread) => self.masked(thread, body()),
            ConstructKind::Critical(exclusion) => self.critical(exclusion, body()),
            ConstructKind::Ordered => self.ordered(body()),
            ConstructKind::Barrier => self.barrier(),
            ConstructKind::Reduce(scope, items) => self.reduce(*scope, items),
            ConstructKind::Broadcast { is_source, variables } => self.broadcast(is_source, variables),
            ConstructKind::Taskwait(dependences) => self.taskwait(dependences),
            ConstructKind::Task(task) => self.task(task, body()),
            ConstructKind::Taskgroup => self.between("GOMP_taskgroup", Vec::new(), body()),
            ConstructKind::Cancel(what, condition) => self.cancel(*what, condition),
        }
    }
}

impl Emit for Expander<'_, '_> {
    type Construct = Lowered;

    fn builder(&mut self) -> &mut Builder<Lowered> {
        &mut self.rewriter.builder
    }
}

impl<'a, 'o> Expander<'a, 'o> {
    fn new(origin: Origin<'a>, output: &'o mut Output) -> Self {
        let rewriter = Rewriter::new(&origin.function.locals, origin.function.span);
        Self { origin, output, rewriter, is_serial: false, exits: Vec::new() }
    }

    /// Makes a function of one pointer from `body`. `enter` gives it the variables from outside, and
    /// returns the blocks that it must free at its end.
    fn outline(
        &mut self,
        role: &str,
        cancellable: Option<Cancellable>,
        body: &'a Graph<Construct>,
        enter: impl FnOnce(&mut Rewriter<'a, Lowered>, Operand) -> Vec<Operand>,
    ) -> Operand {
        let span = self.rewriter.builder.span;
        let name = self.output.unique(format!("{}.{role}", self.origin.name));
        let mut inner = Expander::new(self.origin, self.output);
        inner.builder().span = span;
        let parameter = inner.builder().locals.temps.push(Scalar::Pointer);
        let blocks = enter(&mut inner.rewriter, parameter.into());
        inner.cancellable(cancellable, body, |inner| inner.splice(body));
        blocks.into_iter().for_each(|block| inner.builder().call("GOMP_free", vec![block, Operand::i64(0)]));
        let function =
            Function::outlined(self.origin.function, span, vec![parameter], inner.rewriter.builder);
        self.output.module.functions.insert(name.clone(), function);
        Operand::Function(name)
    }

    /// A new array with one value in each eight bytes.
    fn words(&mut self, values: Vec<Operand>) -> VariableId {
        let builder = self.builder();
        let array = builder.variable(Variable::bytes(Size::Fixed(8 * values.len() as u64), 8));
        for (offset, value) in (0..).step_by(8).zip(values) {
            let address = builder.field(array, offset);
            builder.store(address, value);
        }
        array
    }
}

fn load_word(builder: &mut Builder<Lowered>, ty: Scalar, array: &Operand, index: usize) -> Operand {
    let address = builder.field(array, 8 * index as u64);
    builder.load(ty, address)
}
