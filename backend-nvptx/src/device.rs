//! What the translation to LLVM IR does differently on a GPU.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;

use ferry_abi::manifest::{Threads, Variant};
use ferry_backend_llvm::{
    Body, Convention, Dialect, FloatRules, LineInfo, Result, Route, Storage, Target, Unit, Value,
};
use ferry_middle::device::SystemFunction;
use ferry_middle::ir::{
    self, AtomicOp, Call, Extension, Instances, Intrinsic, KernelEntry, Linkage, Lowered, Name, Operand,
    Operation, Order, Scalar, Signature,
};
use inkwell::attributes::AttributeLoc;
use inkwell::llvm_sys::LLVMCallConv;
use inkwell::values::{FunctionValue, PointerValue};

use crate::arch::WARP_SIZE;
use crate::library::{MathLibrary, math_library};
use crate::math::MathFunction;
use crate::refuse::instructions;
use crate::{assembly, services};

const GLOBAL_SPACE: u16 = 1;
const SHARED_SPACE: u16 = 3;

/// An atomic on a `char` or `short` swaps the whole word around it.
const ATOMIC_WORD: u64 = 4;

pub struct Gpu<'a> {
    program: &'a ir::Module<Lowered>,
    /// The indices of the functions to translate.
    part: Range<usize>,
    floats: FloatRules,
    shares_memory: bool,
    has_constants: bool,
    /// The functions that may order their thread's accesses against another thread's.
    synchronising: HashSet<&'a Name>,
    /// Searched for when a call first needs it.
    library: OnceCell<Option<MathLibrary>>,
}

impl<'a> Gpu<'a> {
    pub fn new(
        program: &'a ir::Module<Lowered>,
        part: Range<usize>,
        floats: FloatRules,
        shares_memory: bool,
    ) -> Self {
        let has_constants = program.globals.values().any(|global| global.is_constant);
        Self {
            program,
            synchronising: synchronising_functions(program, &part),
            part,
            floats,
            shares_memory,
            has_constants,
            library: OnceCell::new(),
        }
    }

    pub fn needed_library(&self) -> Option<&MathLibrary> {
        self.library.get()?.as_ref()
    }

    fn describe_kernel<'ctx>(
        &self,
        unit: &Unit<'_, 'ctx>,
        name: &Name,
        kernel: &KernelEntry,
        function: FunctionValue<'ctx>,
    ) {
        function.set_call_conventions(LLVMCallConv::LLVMPTXKernelCallConv as u32);
        let (bound, threads) = match kernel.threads {
            Threads::Exactly(threads) => ("nvvm.reqntid", threads),
            Threads::AtMost(threads) => ("nvvm.maxntid", threads),
        };
        let bound = unit.context.create_string_attribute(bound, &threads.to_string());
        function.add_attribute(AttributeLoc::Function, bound);
        for &index in &kernel.read_only {
            function.add_attribute(AttributeLoc::Param(index as u32), unit.attribute("readonly", 0));
        }
        for &index in &kernel.aligned {
            function.add_attribute(
                AttributeLoc::Param(index as u32),
                unit.attribute("align", Variant::ALIGNMENT),
            );
        }
        // To LLVM, `noalias` also rules out other threads, so it would carry a value across a barrier.
        let synchronises = self.synchronising.contains(name);
        for &index in
            kernel.unaliased.iter().filter(|index| !synchronises || kernel.read_only.contains(index))
        {
            function.add_attribute(AttributeLoc::Param(index as u32), unit.attribute("noalias", 0));
        }
    }
}

fn synchronising_functions<'a>(program: &'a ir::Module<Lowered>, part: &Range<usize>) -> HashSet<&'a Name> {
    let mut found = HashSet::new();
    loop {
        let known = found.len();
        // Most callees follow their callers, so this order needs few rounds.
        for (name, function) in program.functions[part.clone()].iter().rev() {
            let synchronises = instructions(function).any(|instruction| match &instruction.operation {
                Operation::Intrinsic(Intrinsic::Barrier { .. }, _) => true,
                Operation::Fence(order) | Operation::Atomic { order, .. } => *order != Order::Relaxed,
                Operation::Call(call) => call.callee_name().is_some_and(|callee| found.contains(callee)),
                _ => false,
            });
            if synchronises {
                found.insert(name);
            }
        }
        if found.len() == known {
            return found;
        }
    }
}

/// A PTX identifier (PTX ISA 4.4) for a symbol that only this module sees. The final `$` keeps it apart
/// from visible symbols and from names that PTX or LLVM uses, such as `WARP_SZ`, `vprintf` and `param0`.
/// LLVM numbers any that still collide.
fn internal_symbol(name: &str) -> String {
    let valid = name.chars().map(|each| if each.is_ascii_alphanumeric() || each == '_' { each } else { '$' });
    let start = name.starts_with(|first: char| first.is_ascii_digit()).then_some('$');
    start.into_iter().chain(valid).chain(['$']).collect()
}

/// The types of a call's arguments and of its result. Aggregates travel by address, as in the IR.
pub fn scalar_types(signature: &Signature) -> (Vec<Scalar>, Option<Scalar>) {
    (signature.argument_types().collect(), signature.scalar_result())
}

impl Target for Gpu<'_> {
    fn dialect(&self) -> Dialect {
        // LLVM's scope without a name is PTX's `.sys`.
        let atomic_scope = if self.shares_memory { "" } else { "device" };
        Dialect { lines: Some(LineInfo::Directives), floats: self.floats, atomic_scope }
    }

    fn defines(&self, index: usize) -> bool {
        self.part.contains(&index)
    }

    fn convention(&self, signature: &Signature, is_kernel: bool) -> Convention {
        let route = |ty| match ty {
            Scalar::Pointer if is_kernel => Route::PointerInto(GLOBAL_SPACE.into()),
            _ => Route::Scalar(ty, Extension::None),
        };
        let (parameters, result) = scalar_types(signature);
        Convention {
            result: result.map(route),
            parameters: parameters.into_iter().map(route).collect(),
            named_parameters: None,
        }
    }

    fn storage(&self, name: &str, global: &ir::Global) -> Storage {
        let is_shared = global.instances == Instances::PerTeam;
        let is_visible = global.linkage != Linkage::Internal && !is_shared;
        let granule = if global.is_constant { 1 } else { ATOMIC_WORD };
        Storage {
            symbol: if is_visible { name.into() } else { internal_symbol(name) },
            linkage: if is_visible { Linkage::External } else { Linkage::Internal },
            space: if is_shared { SHARED_SPACE } else { GLOBAL_SPACE }.into(),
            size: global.size.max(1).next_multiple_of(granule),
            align: global.align.max(granule),
            is_written_outside: is_visible && !global.is_constant,
        }
    }

    fn function_symbol(&self, name: &str, function: &ir::Function<Lowered>) -> (String, Linkage) {
        match function.attributes.kernel {
            Some(_) => (name.into(), Linkage::External),
            None => (internal_symbol(name), Linkage::Internal),
        }
    }

    fn describe<'ctx>(&self, unit: &Unit<'_, 'ctx>, name: &Name, function: FunctionValue<'ctx>) {
        // Or LLVM may copy a call that leads to a barrier into divergent branches. It takes the mark
        // off again where no barrier can be reached.
        function.add_attribute(AttributeLoc::Function, unit.attribute("convergent", 0));
        if let Some(kernel) = &self.program.functions[name].attributes.kernel {
            self.describe_kernel(unit, name, kernel, function);
        }
    }

    fn call<'ctx>(&self, body: &mut Body<'_, 'ctx>, call: &Call) -> Result<Option<Value<'ctx>>> {
        let undefined = call.callee_name().filter(|name| !self.program.functions.contains_key(*name));
        if let Some(function) = undefined.and_then(|name| SystemFunction::named(name)) {
            services::call(function, body, call)
        } else if let Some(function) = undefined.and_then(|name| MathFunction::named(name)) {
            let arguments = body.values(&call.arguments)?;
            function.call(body, &arguments, &|| {
                self.library.get_or_init(math_library).as_ref().map(|found| found.kind)
            })
        } else {
            body.call(call)
        }
    }

    fn atomic<'ctx>(
        &self,
        body: &mut Body<'_, 'ctx>,
        address: PointerValue<'ctx>,
        ty: Scalar,
        operation: &AtomicOp,
        order: Order,
    ) -> Result<Option<Value<'ctx>>> {
        // PTX has no atomics on the stack (PTX ISA, `atom`). The test disappears wherever the optimiser
        // can tell the address's space.
        let is_private = body.intrinsic("llvm.nvvm.isspacep.local", &[], &[address.into()])?;
        body.choose(
            is_private.expect("`isspacep` yields a truth value").into_int_value(),
            |body| body.unshared_atomic(address, ty, operation),
            |body| {
                let AtomicOp::Modify(..) = operation else {
                    let may_be_constant = self.has_constants && matches!(operation, AtomicOp::Load);
                    let address = if may_be_constant { assembly::opaque(body, address)? } else { address };
                    return body.atomic(address, ty, operation, order);
                };
                // LLVM drops the order of an `atomicrmw`, so fences carry it (PTX ISA 8.8).
                let (before, after) = match order {
                    Order::Relaxed => (Order::Relaxed, Order::Relaxed),
                    Order::Acquire => (Order::Relaxed, Order::Acquire),
                    Order::Release => (Order::Release, Order::Relaxed),
                    Order::AcquireRelease => (Order::Release, Order::Acquire),
                    Order::SequentiallyConsistent => (Order::SequentiallyConsistent, Order::Acquire),
                };
                body.fence(before)?;
                let old = body.atomic(address, ty, operation, Order::Relaxed)?;
                body.fence(after)?;
                Ok(old)
            },
        )
    }

    /// A loop may poll a plain variable between flushes. `ptxas` lets the warp's other lanes run only in a loop with an
    /// atomic or volatile load, or where the thread sleeps.
    fn fence(&self, body: &mut Body<'_, '_>, order: Order) -> Result<()> {
        body.fence(order)?;
        body.intrinsic("llvm.nvvm.nanosleep", &[], &[body.i32(0).into()]).map(drop)
    }

    fn intrinsic<'ctx>(
        &self,
        body: &mut Body<'_, 'ctx>,
        intrinsic: &Intrinsic,
        operands: &[Operand],
    ) -> Result<Option<Value<'ctx>>> {
        let values = body.values(operands)?;
        let barrier = body.i32(0).into();
        let nvvm = |name: &str, arguments: &[Value<'ctx>]| {
            body.intrinsic(&format!("llvm.nvvm.{name}"), &[], arguments)
        };
        match (intrinsic, values.as_slice()) {
            (Intrinsic::ThreadIndex, []) => nvvm("read.ptx.sreg.tid.x", &[]),
            (Intrinsic::ThreadCount, []) => nvvm("read.ptx.sreg.ntid.x", &[]),
            (Intrinsic::TeamIndex, []) => nvvm("read.ptx.sreg.ctaid.x", &[]),
            (Intrinsic::TeamCount, []) => nvvm("read.ptx.sreg.nctaid.x", &[]),
            (Intrinsic::StackPointer, []) => {
                let pointer = body.intrinsic("llvm.stacksave", &[body.unit.ty(Scalar::Pointer)], &[])?;
                let pointer = pointer.expect("`llvm.stacksave` yields a pointer").into_pointer_value();
                Ok(Some(body.builder.build_ptr_to_int(pointer, body.unit.context.i32_type(), "")?.into()))
            }
            (Intrinsic::Barrier { aligned: true }, []) => nvvm("barrier.cta.sync.aligned.all", &[barrier]),
            (Intrinsic::Barrier { aligned: false }, []) => nvvm("barrier.cta.sync.all", &[barrier]),
            (Intrinsic::ActiveLanes, []) => nvvm("activemask", &[]),
            (Intrinsic::WarpBarrier, lanes @ [_]) => nvvm("bar.warp.sync", lanes),
            (Intrinsic::ShuffleDown | Intrinsic::ShuffleUp, &[mask, Value::IntValue(value), distance]) => {
                let (name, farthest_lane) = match intrinsic {
                    Intrinsic::ShuffleDown => ("shfl.sync.down.i32", WARP_SIZE - 1),
                    _ => ("shfl.sync.up.i32", 0),
                };
                let shuffle = |word| nvvm(name, &[mask, word, distance, body.i32(farthest_lane as _).into()]);
                if value.get_type().get_bit_width() == 32 {
                    return shuffle(value.into());
                }
                let [low, high] = assembly::split(body, value)?.map(shuffle);
                let word = |moved: Option<_>| moved.expect("`shfl` yields a word");
                assembly::join(body, [word(low?), word(high?)]).map(Some)
            }
            _ => Err(body.malformed(format_args!("{intrinsic:?}, which the device cannot run"))),
        }
    }
}
