//! All that differs between the host and the device.

use ferry_middle::ir::{self, AtomicOp, Call, Intrinsic, Lowered, Name, Operand, Order, Scalar, Signature};
use inkwell::AddressSpace;
use inkwell::values::{FunctionValue, PointerValue};

use crate::{Body, Convention, Result, Unit, Value};

/// What the translation asks of the host or the device.
pub trait Target {
    fn dialect(&self) -> Dialect;

    /// Whether a program can set the rounding mode and read the exception flags.
    fn has_float_environment(&self) -> bool {
        false
    }

    /// Whether this LLVM module gets the function at `index` of the program. One that does not is only declared.
    fn defines(&self, _index: usize) -> bool {
        true
    }

    fn convention(&self, signature: &Signature, is_kernel: bool) -> Convention;

    fn storage(&self, name: &str, global: &ir::Global) -> Storage;

    /// The symbol and linkage of a function that the module defines.
    fn function_symbol(&self, name: &str, function: &ir::Function<Lowered>) -> (String, ir::Linkage);

    /// Adds this side's attributes to a function that the module defines.
    fn describe<'ctx>(&self, unit: &Unit<'_, 'ctx>, name: &Name, function: FunctionValue<'ctx>);

    fn call<'ctx>(&self, body: &mut Body<'_, 'ctx>, call: &Call) -> Result<Option<Value<'ctx>>> {
        body.call(call)
    }

    fn fence(&self, body: &mut Body<'_, '_>, order: Order) -> Result<()> {
        body.fence(order)
    }

    /// `ty` is that of the memory at `address`.
    fn atomic<'ctx>(
        &self,
        body: &mut Body<'_, 'ctx>,
        address: PointerValue<'ctx>,
        ty: Scalar,
        operation: &AtomicOp,
        order: Order,
    ) -> Result<Option<Value<'ctx>>> {
        body.atomic(address, ty, operation, order)
    }

    /// Translates an intrinsic that exists on one side only.
    fn intrinsic<'ctx>(
        &self,
        body: &mut Body<'_, 'ctx>,
        intrinsic: &Intrinsic,
        operands: &[Operand],
    ) -> Result<Option<Value<'ctx>>>;
}

/// The choices that hold for a whole module.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub lines: Option<LineInfo>,
    pub floats: FloatRules,
    /// LLVM's name for the threads among which atomics and fences hold. Empty for all.
    pub atomic_scope: &'static str,
}

/// How the output says which line each instruction comes from.
#[derive(Clone, Copy, Debug)]
pub enum LineInfo {
    /// DWARF's tables of lines and of inlined functions, and the variables that the module describes.
    Tables,
    /// `.file` and `.loc`, and no more.
    Directives,
}

/// How far floating-point results may depart from the source, the most careful first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum FloatRules {
    /// Every operation is rounded.
    Exact,
    /// A multiplication and an addition may be rounded as one (C11 6.5p8).
    #[default]
    Contract,
    /// Operations may be regrouped and approximated, and zeros may lose their sign. Infinities and NaNs
    /// still count, since a `max` reduction starts from an infinity.
    Fast,
}

impl FloatRules {
    /// The most that a function's own rules allow.
    pub fn at_most(rules: ir::Rules) -> Self {
        if rules.forbids_contraction || rules.forbids_optimising || rules.uses_environment() {
            Self::Exact
        } else if rules.forbids_fast_math {
            Self::Contract
        } else {
            Self::Fast
        }
    }
}

/// Where and how a global is kept.
#[derive(Clone, Debug)]
pub struct Storage {
    pub symbol: String,
    pub linkage: ir::Linkage,
    pub space: AddressSpace,
    /// At least the size that the IR gives the global. So is `align`.
    pub size: u64,
    pub align: u64,
    /// Something outside the module may write to it before any of the module's code runs.
    pub is_written_outside: bool,
}
