//! Instructions, terminators and the signatures of calls.

use std::sync::Arc;

use ferry_abi::check::{PROBE, Probe};
use ferry_diagnostics::Span;

use super::{BlockId, Name, Operand, Scalar, Shape, Temp, VariableId};

#[derive(Clone, Debug)]
pub enum Instruction<C> {
    Plain(Plain),
    Construct(Box<C>),
}

impl<C> Instruction<C> {
    pub fn as_plain(&self) -> Option<&Plain> {
        match self {
            Self::Plain(plain) => Some(plain),
            Self::Construct(_) => None,
        }
    }

    pub fn as_construct(&self) -> Option<&C> {
        match self {
            Self::Plain(_) => None,
            Self::Construct(construct) => Some(construct),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Plain {
    /// Its type is the type that a load, cast or call yields.
    pub result: Option<Temp>,
    pub operation: Operation,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Operation {
    Unary(UnaryOp, Operand),
    /// Both operands have the result's type.
    Binary(BinaryOp, Operand, Operand),
    Compare(Predicate, Operand, Operand),
    Cast(Cast, Operand),
    Select {
        condition: Operand,
        then: Operand,
        otherwise: Operand,
    },
    /// `base + index * scale`, with an `I64` index. It designates the object that `base` does, though
    /// it may lie outside it.
    Offset {
        base: Operand,
        index: Operand,
        scale: u64,
    },
    Load {
        address: Operand,
        access: Access,
    },
    Store {
        address: Operand,
        value: Operand,
        access: Access,
    },
    /// The ranges may overlap.
    Copy {
        to: Operand,
        from: Operand,
        bytes: Operand,
        align: u64,
    },
    Fill {
        to: Operand,
        byte: Operand,
        bytes: Operand,
        align: u64,
    },
    /// Atomic among all threads of the device, at natural alignment. Yields the old value, but for a store.
    Atomic {
        address: Operand,
        operation: AtomicOp,
        order: Order,
    },
    Fence(Order),
    Call(Call),
    Intrinsic(Intrinsic, Vec<Operand>),
    /// Gives storage to a variable of dynamic size.
    Allocate(VariableId),
    /// Ends a variable's lifetime. Variables of dynamic size are released on every path that leaves
    /// their scope, in the reverse order of their allocation. For the others it is optional.
    Release(VariableId),
    /// Says where an alias lives.
    Bind(VariableId, Operand),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    FloatNegate,
    FloatAbsolute,
    ByteSwap,
    CountLeadingZeros,
    CountTrailingZeros,
    CountOnes,
}

/// The first three serve floats and wrapping integers alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    /// In these three, signed overflow is undefined.
    SignedAdd,
    SignedSubtract,
    SignedMultiply,
    /// Unsigned overflow is undefined.
    UnsignedAdd,
    FloatDivide,
    SignedDivide,
    UnsignedDivide,
    SignedRemainder,
    UnsignedRemainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    SignedShiftRight,
    UnsignedShiftRight,
}

/// Floats use the signed predicates. Only `NotEqual` holds for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Predicate {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    UnsignedLess,
    UnsignedLessOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    Truncate,
    ZeroExtend,
    SignExtend,
    FloatResize,
    SignedToFloat,
    UnsignedToFloat,
    FloatToSigned,
    FloatToUnsigned,
    /// Between a pointer and an `I64`, or a float and an integer with as many bits.
    Reinterpret,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub align: u64,
    pub is_volatile: bool,
    /// C lets only lvalues of this scalar type, and characters, reach the same bytes (C11 6.5).
    /// It is false for members of unions, bit-fields and the compiler's own accesses.
    pub is_typed: bool,
    /// No expression of the program asks for it, though a clause may.
    pub is_implied: bool,
}

impl Access {
    pub fn plain(ty: Scalar) -> Self {
        Self { align: ty.size(), is_volatile: false, is_typed: false, is_implied: true }
    }
}

#[derive(Clone, Debug)]
pub enum AtomicOp {
    Load,
    Store(Operand),
    Modify(Modify, Operand),
    /// On integers and pointers.
    CompareExchange {
        expected: Operand,
        new: Operand,
    },
}

/// `Add` and `Subtract` also serve floats, and `Exchange` any type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modify {
    Exchange,
    Add,
    Subtract,
    And,
    Or,
    Xor,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    SequentiallyConsistent,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Operand,
    /// As this call sees it. It may differ from the callee's own if C had no prototype.
    pub signature: Arc<Signature>,
    pub arguments: Vec<Operand>,
}

/// Aggregates travel by address. The callee copies such an argument before it does anything else,
/// and writes such a result through an extra first argument. The shapes are for the host's C ABI.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    pub result: Option<Passed>,
    /// In a call's signature, these include the variable arguments.
    pub parameters: Vec<Passed>,
    /// For a variadic function, how many parameters are named.
    pub named_parameters: Option<usize>,
}

impl Signature {
    pub fn of_scalars(result: Option<Scalar>, parameters: impl IntoIterator<Item = Scalar>) -> Self {
        let plain = |ty| Passed::Scalar(ty, Extension::None);
        Self {
            result: result.map(plain),
            parameters: parameters.into_iter().map(plain).collect(),
            named_parameters: None,
        }
    }

    /// The type of a call's result temp.
    pub fn scalar_result(&self) -> Option<Scalar> {
        match self.result {
            Some(Passed::Scalar(ty, _)) => Some(ty),
            Some(Passed::Aggregate(_)) | None => None,
        }
    }

    /// The types of a call's operands, and of a function's parameter temps.
    pub fn argument_types(&self) -> impl Iterator<Item = Scalar> {
        let result_address = self.result.iter().filter(|result| matches!(result, Passed::Aggregate(_)));
        result_address.chain(&self.parameters).map(|passed| match passed {
            Passed::Scalar(ty, _) => *ty,
            Passed::Aggregate(_) => Scalar::Pointer,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Passed {
    Scalar(Scalar, Extension),
    /// A struct, union or complex number.
    Aggregate(Shape),
}

/// How the C ABI widens an integer narrower than `int`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    None,
    Sign,
    Zero,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    Trap,
    /// Takes the bytes, and lasts until the function returns.
    Alloca,
    /// This and the next two take the addresses of `va_list`s.
    VaStart,
    VaCopy,
    /// Yields a scalar, or copies an aggregate to its second operand.
    VaArg(Passed),

    /// The rest exist on the device only. These five yield an `I32`.
    ThreadIndex,
    ThreadCount,
    TeamIndex,
    TeamCount,
    /// The low half of the thread's stack pointer, which falls as the stack grows and starts the same in all threads.
    StackPointer,
    /// Every thread of the team meets here. If `aligned`, at this very instruction.
    Barrier {
        aligned: bool,
    },
    /// Takes a lane mask, an `I32` or `I64`, and a distance. Yields the value of the lane that much higher.
    ShuffleDown,
    /// The same for the lane that much lower. A lane that has none gets its own value.
    ShuffleUp,
    /// Yields the mask of the lanes that run this instruction together.
    ActiveLanes,
    /// The lanes of a mask meet here, and see each other's writes.
    WarpBarrier,
}

#[derive(Clone, Debug)]
pub enum Terminator {
    Jump(BlockId),
    Branch {
        condition: Operand,
        then: BlockId,
        otherwise: BlockId,
    },
    Switch {
        value: Operand,
        cases: Vec<(u128, BlockId)>,
        default: BlockId,
    },
    /// From the function, or, without a value, from a nested graph to its construct.
    Return(Option<Operand>),
    Unreachable,
}

impl Terminator {
    pub fn successors(&self) -> Vec<BlockId> {
        match self {
            Self::Jump(target) => vec![*target],
            Self::Branch { then, otherwise, .. } => vec![*then, *otherwise],
            Self::Switch { cases, default, .. } => {
                cases.iter().map(|case| case.1).chain([*default]).collect()
            }
            Self::Return(_) | Self::Unreachable => Vec::new(),
        }
    }

    pub fn retarget(&mut self, mut new_target: impl FnMut(BlockId) -> BlockId) {
        let targets = match self {
            Self::Jump(target) => vec![target],
            Self::Branch { then, otherwise, .. } => vec![then, otherwise],
            Self::Switch { cases, default, .. } => {
                cases.iter_mut().map(|case| &mut case.1).chain([default]).collect()
            }
            Self::Return(_) | Self::Unreachable => Vec::new(),
        };
        for target in targets {
            *target = new_target(*target);
        }
    }

    pub fn operand(&self) -> Option<&Operand> {
        match self {
            Self::Branch { condition: value, .. } | Self::Switch { value, .. } => Some(value),
            Self::Return(value) => value.as_ref(),
            Self::Jump(_) | Self::Unreachable => None,
        }
    }

    pub fn operand_mut(&mut self) -> Option<&mut Operand> {
        match self {
            Self::Branch { condition: value, .. } | Self::Switch { value, .. } => Some(value),
            Self::Return(value) => value.as_mut(),
            Self::Jump(_) | Self::Unreachable => None,
        }
    }
}

/// Lists an operation's operands, by shared or by mutable reference.
macro_rules! operands {
    ($operation:expr, $iter:ident, $($reference:tt)+) => {
        match $operation {
            Operation::Unary(_, a) | Operation::Cast(_, a) | Operation::Bind(_, a) => vec![a],
            Operation::Load { address, .. } => vec![address],
            Operation::Binary(_, a, b)
            | Operation::Compare(_, a, b)
            | Operation::Offset { base: a, index: b, .. }
            | Operation::Store { address: a, value: b, .. } => vec![a, b],
            Operation::Select { condition: a, then: b, otherwise: c }
            | Operation::Copy { to: a, from: b, bytes: c, .. }
            | Operation::Fill { to: a, byte: b, bytes: c, .. } => vec![a, b, c],
            Operation::Atomic { address, operation, .. } => match operation {
                AtomicOp::Load => vec![address],
                AtomicOp::Store(value) | AtomicOp::Modify(_, value) => vec![address, value],
                AtomicOp::CompareExchange { expected, new } => vec![address, expected, new],
            },
            Operation::Call(call) => std::iter::once($($reference)+ call.callee).chain(call.arguments.$iter()).collect(),
            Operation::Intrinsic(_, operands) => operands.$iter().collect(),
            Operation::Fence(_) | Operation::Allocate(_) | Operation::Release(_) => Vec::new(),
        }
    };
}

impl Call {
    /// `None` for a call through a pointer.
    pub fn callee_name(&self) -> Option<&Name> {
        match &self.callee {
            Operand::Function(name) => Some(name),
            _ => None,
        }
    }

    /// The probe that it is, and the operands after its tag.
    pub fn as_probe(&self) -> Option<(Probe, &[Operand])> {
        match (&self.callee, &self.arguments[..]) {
            (Operand::Function(name), [Operand::Constant(tag), operands @ ..]) if **name == *PROBE => {
                Some((Probe::from_tag(tag.bits as u32)?.0, operands))
            }
            _ => None,
        }
    }
}

impl Operation {
    /// The function that it calls by name.
    pub fn callee_name(&self) -> Option<&Name> {
        match self {
            Self::Call(call) => call.callee_name(),
            _ => None,
        }
    }

    pub fn operands(&self) -> Vec<&Operand> {
        operands!(self, iter, &)
    }

    pub fn operands_mut(&mut self) -> Vec<&mut Operand> {
        operands!(self, iter_mut, &mut)
    }

    /// The variables that it names, as operands or otherwise.
    pub fn variables(&self) -> impl Iterator<Item = VariableId> {
        let own = match self {
            Self::Allocate(variable) | Self::Release(variable) | Self::Bind(variable, _) => Some(*variable),
            _ => None,
        };
        self.operands().into_iter().filter_map(Operand::as_variable).chain(own)
    }
}
