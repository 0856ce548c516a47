//! What the names in device code stand for: copies of functions, the library's builtins, and globals.

use ferry_abi::check::Probe;
use ferry_diagnostics::Diagnostic;

use super::tasks::with_task_parameter;
use super::{Instance, Specialiser};
use crate::device::SystemFunction;
use crate::device::failure::fail;
use crate::device::ids::FunctionId;
use crate::device::streams::FPRINTF;
use crate::device::survey::SET_NUM_THREADS;
use crate::expand::emit::Emit;
use crate::ir::*;

/// A function of at most this many instructions is copied for each call.
const SMALL_FUNCTION: usize = 200;
/// Once a kernel has copied this many instructions, calls share their callees.
const COPY_BUDGET: usize = 8_000;

/// The device knows a function by a small number, and Linux puts no code of the host's this low.
const LAST_FUNCTION_NUMBER: u64 = 0xffff;

fn accepts(callee: &Signature, call: &Signature) -> bool {
    let takes_arguments =
        callee.named_parameters.is_some() || callee.argument_types().eq(call.argument_types());
    takes_arguments && call.scalar_result().is_none_or(|ty| callee.scalar_result() == Some(ty))
}

impl Specialiser<'_, '_> {
    /// Brings a global onto the device, and turns a function's address into its number.
    pub(super) fn on_device(&mut self, operand: Operand) -> Operand {
        match &operand {
            Operand::Function(name) => {
                self.check_address_is_known(name);
                let number = self.job.program.function_number(name).expect("the survey saw every address");
                return Operand::Constant(Constant::new(Scalar::Pointer, number.into()));
            }
            Operand::Global(name) => match self.job.program.links.get(name) {
                Some(pointer) => {
                    self.import_global(pointer);
                    return self.builder().load(Scalar::Pointer, Operand::Global(pointer.clone()));
                }
                None => self.import_global(name),
            },
            _ => {}
        }
        operand
    }

    /// A weak reference is null or not, depending on objects that the device program does not see.
    fn check_address_is_known(&mut self, name: &Name) {
        let module = &self.job.program.module;
        if module.symbols.weak_references.contains(name) && !module.functions.contains_key(name) {
            let (span, message) =
                (self.builder().span, format!("`{name}` is weak, and has no definition for the device"));
            self.report(Diagnostic::error("not-on-device", span, message));
        }
    }

    fn import_global(&mut self, name: &Name) {
        if self.job.code.module.globals.contains_key(name) {
            return;
        }
        let (global, span) = (self.job.program.device_global(name), self.builder().span);
        if let Some(source) = &global.source {
            let refusal = |message: &str| {
                let error = Diagnostic::error("not-on-device", span, format!("`{}` {message}", source.name));
                error.with_label(source.span, "declared here")
            };
            if global.instances == Instances::PerHostThread {
                self.report(refusal("belongs to a host thread, and the device cannot use it"));
            } else if global.contents.is_none() {
                self.report(refusal("has no definition for the device"));
            } else if global.instances == Instances::One && !self.job.program.statics.has(name) {
                let help =
                    format!("add `#pragma omp declare target({})`, or pass it as an argument", source.name);
                self.report(
                    refusal("is used by a device function, but exists only on the host").with_help(help),
                );
            }
        }
        let program = self.job.program;
        program.module.globals[name].addresses().for_each(|symbol| self.check_address_is_known(symbol));
        let addresses: Vec<Name> = global.addresses().cloned().collect();
        self.job.code.module.globals.insert(name.clone(), global);
        addresses.iter().for_each(|symbol| self.import_global(symbol));
    }

    pub(super) fn call(&mut self, mut call: Call, result: Option<Temp>) {
        call.arguments = call.arguments.into_iter().map(|argument| self.on_device(argument)).collect();
        let ty = result.map(|result| self.rewriter.source.temps[result]);
        let value = match call.callee.clone() {
            Operand::Function(name) => self.call_by_name(&name, call, ty),
            _ => self.call_by_pointer(call, ty),
        };
        if let Some(ty) = ty {
            self.rewriter.define(result, value.unwrap_or(Operand::zero(ty)));
        }
    }

    pub(super) fn call_by_name(
        &mut self,
        name: &Name,
        mut call: Call,
        ty: Option<Scalar>,
    ) -> Option<Operand> {
        let (program, span) = (self.job.program, self.builder().span);
        call.callee = Operand::Function(name.clone());
        if let Some(function) = program.module.functions.get(name) {
            if function.attributes.is_host_only {
                let message = format!(
                    "the device cannot call `{}`, which has `device_type(host)`",
                    function.source_name
                );
                self.report(
                    Diagnostic::error("not-on-device", span, message)
                        .with_label(function.span, "defined here"),
                );
                return None;
            }
            if function.signature.named_parameters.is_some() {
                self.report(Diagnostic::unsupported(
                    span,
                    "calls of variadic functions on the device, but for `printf`",
                ));
                return None;
            }
            if !accepts(&function.signature, &call.signature) {
                let message =
                    format!("this call does not match the definition of `{}`", function.source_name);
                self.report(
                    Diagnostic::error("mismatched-call", span, message)
                        .with_label(function.span, "defined here"),
                );
                return None;
            }
            if &**name == SET_NUM_THREADS && self.context.level == 0 {
                self.job.code.thread_counts.push((self.function, call.arguments[0].clone()));
            }
            let callee = self.instance(name, function);
            self.job.code.instances[self.function].callees.push(callee);
            call.callee = Operand::Function(self.job.code.instances[callee].name.clone());
            call.signature = function.signature.clone();
            if let Some(task) = &self.current_task {
                call.arguments.push(task.clone());
                call.signature = with_task_parameter(&call.signature);
            }
        } else if let Some((probe, operands)) = call.as_probe() {
            if !self.keeps_probe(probe, operands) {
                return None;
            }
        } else if let Some(builtin) = name.strip_prefix("__ferry_") {
            return self.builtin(builtin, &call.arguments);
        } else if !self.is_supplied(name) {
            self.undefined(name);
            return None;
        }
        match ty {
            Some(ty) => return Some(self.builder().value(ty, Operation::Call(call))),
            None => self.builder().effect(Operation::Call(call)),
        }
        None
    }

    /// Whether the back end has a function of this name.
    fn is_supplied(&self, name: &str) -> bool {
        SystemFunction::named(name).is_some() || (self.job.options.hardware.is_math_function)(name)
    }

    /// The checker hears only of the outermost region, since those inside it have one thread.
    fn keeps_probe(&self, probe: Probe, operands: &[Operand]) -> bool {
        match probe {
            Probe::Fork | Probe::Join => self.context.level == 0,
            Probe::Enter | Probe::Barrier | Probe::Workshare | Probe::Leave => self.context.is_active(),
            Probe::Loop | Probe::NextTurn | Probe::EndTurns => {
                operands[0].as_constant().is_some_and(|level| level.bits == self.context.level.into())
            }
            _ => probe.concerns_device(),
        }
    }

    pub(super) fn undefined(&mut self, name: &str) {
        let span = self.builder().span;
        if name.starts_with(crate::INLINE_ASSEMBLY) {
            return self.report(Diagnostic::unsupported(span, "inline assembly on the device"));
        }
        if name == FPRINTF {
            return self
                .report(Diagnostic::unsupported(span, "using the result of `fprintf` in device code"));
        }
        if name.starts_with("omp_") {
            let refusal = Diagnostic::unsupported(span, format!("`{name}` on the device"));
            return self.report(refusal.with_help("call it on the host, outside the `target` region"));
        }
        let error = Diagnostic::error("not-on-device", span, format!("the device cannot call `{name}`"));
        self.report(error.with_help(
            "device code can call the functions that the program defines, `printf`, `fprintf`, `exit`, `malloc`, `free`, \
             and those of <math.h> and the simple ones of <string.h>",
        ));
    }

    /// A switch over the functions that this kernel can reach, so that it pays for no others' registers.
    fn call_by_pointer(&mut self, call: Call, ty: Option<Scalar>) -> Option<Operand> {
        let (program, survey) = (self.job.program, self.job.survey);
        let fits = |name: &&Name| {
            (program.module.functions.contains_key(*name) || self.is_supplied(name))
                && program.signature(name).is_some_and(|callee| {
                    callee.named_parameters.is_none() && accepts(callee, &call.signature)
                })
        };
        let targets: Vec<&Name> = survey.addressed.iter().filter(fits).collect();
        self.job.code.dispatches.push((self.function, call.callee.clone()));

        let number = |name| program.function_number(name).expect("the survey saw every address");
        let given = self.builder().cast(Cast::Reinterpret, &call.callee, Scalar::I64);
        let mut value = given.clone();
        for (name, pointer) in targets.iter().filter_map(|name| Some((*name, program.host_pointer_to(name)?)))
        {
            let pointer = self.on_device(Operand::Global(pointer));
            let builder = self.builder();
            let on_host = builder.load(Scalar::I64, pointer);
            let is_meant = builder.compare(Predicate::Equal, &given, on_host);
            value = builder.select(is_meant, Operand::size(number(name)), value);
        }

        let builder = self.builder();
        let result = ty.map(|ty| builder.variable(Variable::of(ty)));
        let cases: Vec<(u128, BlockId)> =
            targets.iter().map(|name| (number(name).into(), builder.new_block())).collect();
        let (default, after) = (builder.new_block(), builder.new_block());
        builder.terminate(Terminator::Switch { value, cases: cases.clone(), default }, default);
        let is_hosts = builder.compare(Predicate::UnsignedLess, Operand::size(LAST_FUNCTION_NUMBER), &given);
        let is_not = builder.new_block();
        builder.continue_if(is_hosts, is_not);
        let message = "a call through a function pointer that holds an address of the host's; set the pointer in \
                       a `target` region, or write `declare target enter(function) indirect`";
        fail(&mut self.rewriter.builder, &mut self.job.code.module, self.job.sources, message);
        self.builder().switch_to(is_not);
        let message = "a call through a pointer that designates no device function of its type";
        fail(&mut self.rewriter.builder, &mut self.job.code.module, self.job.sources, message);
        for (name, (_, block)) in targets.into_iter().zip(cases) {
            self.builder().switch_to(block);
            if let Some((result, value)) = result.zip(self.call_by_name(name, call.clone(), ty)) {
                self.builder().store(result, value);
            }
            self.builder().fall_into(after);
        }
        self.builder().switch_to(after);
        result.map(|result| self.builder().read(result))
    }

    /// The copy of `function` for a call from here.
    fn instance(&mut self, name: &Name, function: &Function<Construct>) -> FunctionId {
        let (context, caller) = (self.context, (self.function, self.builder().span));
        let job = &mut *self.job;
        let is_same = |id: &FunctionId| {
            let instance = &job.code.instances[*id];
            instance.original == *name && instance.context.key() == context.key()
        };
        if let Some(active) =
            [caller.0].into_iter().chain(job.calls_to(caller.0).map(|call| call.0)).find(is_same)
        {
            return active;
        }
        let (mut size, mut has_construct) = (0, false);
        function.body.visit(&mut |instruction| {
            size += 1;
            has_construct |= matches!(instruction, Instruction::Construct(_));
        });
        let has_one_caller = (size <= SMALL_FUNCTION || has_construct) && job.copied < COPY_BUDGET;
        let new = job.code.instances.next_idx();
        let id = if has_one_caller {
            new
        } else {
            *job.common.entry((name.clone(), context.key())).or_insert(new)
        };
        if id == new {
            job.copied += if has_one_caller { size } else { 0 };
            let symbol = format!("{}.{}.{}", job.kernel.symbol, function.source_name, id.index()).into();
            job.code.instances.push(Instance {
                has_one_caller,
                ..Instance::new(symbol, name.clone(), context, Some(caller))
            });
        }
        id
    }
}
