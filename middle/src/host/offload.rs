//! Device constructs, as calls of ferry's runtime.

use std::mem::offset_of;

use ferry_abi::call::{self, ConstructId, Launch, UNSPECIFIED};
use ferry_diagnostics::Diagnostic;

use super::tasks::has_all_memory;
use super::{Expander, load_word};
use crate::device::Kernel;
use crate::expand::emit::Emit;
use crate::ir::*;

impl<'a> Expander<'a, '_> {
    pub(super) fn target(&mut self, target: &Target, body: &'a Graph<Construct>) {
        let (request, items) = self.request(&target.request);
        let kernel = self.kernel(target, body);
        let host_version = self.outline("target", None, body, |inner, bases| {
            for (index, capture) in target.captures.iter().enumerate() {
                let base = load_word(&mut inner.builder, Scalar::Pointer, &bases, index);
                receive(inner, *capture, base);
            }
            Vec::new()
        });
        let [num_teams, thread_limit, iterations] =
            [&target.num_teams, &target.thread_limit, &target.iterations]
                .map(|asked| asked.as_ref().map_or(Operand::i64(UNSPECIFIED), |asked| self.operand(asked)));
        let launch = self.builder().variable(record::<Launch>(1));
        let fields = [
            (offset_of!(Launch, kernel), kernel),
            (offset_of!(Launch, host_version), host_version),
            (offset_of!(Launch, num_teams), num_teams),
            (offset_of!(Launch, thread_limit), thread_limit),
            (offset_of!(Launch, iterations), iterations),
        ];
        self.fill(launch, 0, fields);
        self.builder().call(call::TARGET, vec![request.into(), launch.into()]);
        for finished in [launch, request, items] {
            self.builder().effect(Operation::Release(finished));
        }
    }

    /// Notes a kernel for the device program, and gives the address of its handle.
    fn kernel(&mut self, target: &Target, body: &Graph<Construct>) -> Operand {
        body.visit(&mut |instruction| {
            if let Instruction::Construct(inner) = instruction
                && inner.kind.is_device_construct()
            {
                let refusal =
                    Diagnostic::unsupported(inner.span, "a device construct inside a `target` region");
                self.output.diagnostics.push(refusal);
            }
        });
        let span = self.rewriter.builder.span;
        let line = self.origin.sources.line(span);
        let name = self.output.unique(format!("{}_l{line}", self.origin.function.source_name));
        let kernel = Kernel::new(name, self.output.unit_index, self.origin.name.clone(), target, body, span);
        let handle =
            Global { contents: None, ..Global::constant(16, 8, Vec::new()) }.hidden(Linkage::External);
        let symbol = kernel.handle_symbol();
        self.output.module.globals.insert(symbol.clone(), handle);
        self.output.kernels.push(kernel);
        Operand::Global(symbol)
    }

    pub(super) fn target_data(
        &mut self,
        request: &Request,
        translated: &[(VariableId, usize)],
        body: &'a Graph<Construct>,
    ) {
        let (request, items) = self.request(request);
        self.builder().call(call::ENTER_DATA, vec![request.into()]);
        for (variable, index) in translated {
            let variable = self.rewriter.variable(*variable);
            let builder = self.builder();
            let field = builder
                .field(items, (index * size_of::<call::MapItem>() + offset_of!(call::MapItem, base)) as u64);
            let address = builder.load(Scalar::Pointer, field);
            if builder.locals.variables[variable].is_alias {
                builder.effect(Operation::Bind(variable, address));
            } else {
                builder.store(variable, address);
            }
        }
        self.splice(body);
        self.builder().call(call::EXIT_DATA, vec![request.into()]);
    }

    pub(super) fn data_motion(&mut self, entry_point: &str, request: &Request) {
        let (request, _) = self.request(request);
        self.builder().call(entry_point, vec![request.into()]);
    }

    pub(super) fn interop(&mut self, Interop { action, device, object }: &Interop) {
        let (span, sources) = (self.rewriter.builder.span, self.origin.sources);
        let arguments = vec![
            self.text(&sources.path(span)),
            Operand::i32(sources.line(span) as i32),
            Operand::i32(action.bits() as i32),
            self.operand(device),
            self.operand(object),
        ];
        self.builder().call(ferry_abi::interop::INTEROP, arguments);
    }

    /// The variables that hold the runtime's request, and its items.
    fn request(&mut self, request: &Request) -> (VariableId, VariableId) {
        let items = self.builder().variable(record::<call::MapItem>(request.items.len()));
        for (index, item) in request.items.iter().enumerate() {
            let fields = item.clone().fields().map(|(offset, value)| (offset, self.operand(&value)));
            let fields = fields.into_iter().chain([(offset_of!(call::MapItem, name), self.text(&item.name))]);
            self.fill(items, index * size_of::<call::MapItem>(), fields);
        }
        let (span, sources) = (self.rewriter.builder.span, self.origin.sources);
        self.output.device_constructs.push(span);
        // As for a task.
        let is_alone = has_all_memory(&request.dependences);
        if is_alone {
            self.taskwait(&[]);
        }
        let dependences = match is_alone || request.dependences.is_empty() {
            true => Operand::zero(Scalar::Pointer),
            false => self.dependence_list(&request.dependences),
        };
        let id = offset_of!(call::Request, construct);
        let fields = [
            (offset_of!(call::Request, file), self.text(&sources.path(span))),
            (offset_of!(call::Request, line), Operand::i32(sources.line(span) as i32)),
            (offset_of!(call::Request, request_bytes), Operand::i32(size_of::<call::Request>() as i32)),
            (offset_of!(call::Request, device), self.operand(&request.device)),
            (offset_of!(call::Request, items), items.into()),
            (offset_of!(call::Request, item_count), Operand::size(request.items.len() as u64)),
            (offset_of!(call::Request, item_bytes), Operand::size(size_of::<call::MapItem>() as u64)),
            (offset_of!(call::Request, launch_bytes), Operand::size(size_of::<Launch>() as u64)),
            (id + offset_of!(ConstructId, unit), Operand::size(self.output.unit_index as u64)),
            (id + offset_of!(ConstructId, number), Operand::size(self.output.device_constructs.len() as u64)),
            (
                offset_of!(call::Request, is_deferred),
                Operand::size((request.is_deferred && !is_alone).into()),
            ),
            (offset_of!(call::Request, dependences), dependences),
        ];
        let request = self.builder().variable(record::<call::Request>(1));
        self.fill(request, 0, fields);
        (request, items)
    }

    fn fill(&mut self, record: VariableId, start: usize, fields: impl IntoIterator<Item = (usize, Operand)>) {
        for (offset, value) in fields {
            let address = self.builder().field(record, (start + offset) as u64);
            self.builder().store(address, value);
        }
    }

    fn text(&mut self, text: &str) -> Operand {
        let symbol = self.output.unique(".ferry.text".into());
        self.output.module.globals.insert(symbol.clone(), Global::c_string(text));
        Operand::Global(symbol)
    }
}

fn record<T>(count: usize) -> Variable {
    Variable::bytes(Size::Fixed((count * size_of::<T>()) as u64), align_of::<T>() as u64)
}

/// Gives the host's version of a region one of its variables, from the `base` of its item.
fn receive(inner: &mut Rewriter<Lowered>, capture: Capture, base: Operand) {
    if capture.kind == CaptureKind::Mapped {
        return inner.bind(capture.variable, base);
    }
    let copy = inner.variable(capture.variable);
    let template = inner.builder.locals.variables[copy].clone();
    if template.size.fixed().is_none() {
        inner.builder.effect(Operation::Allocate(copy));
    }
    match capture.kind {
        CaptureKind::Pointer => inner.builder.store(copy, base),
        _ => inner.builder.assign(&template, copy, base),
    }
}
