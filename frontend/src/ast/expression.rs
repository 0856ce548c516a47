use std::sync::Arc;

use ferry_diagnostics::Span;

use super::{BitField, FunctionId, MemoryOrder, Statement, Type, VariableId};

#[derive(Clone, Debug)]
pub struct Expression {
    pub kind: ExpressionKind,
    pub ty: Type,
    pub span: Span,
}

/// The variants up to `CompoundLiteral` designate an object or a function. They yield a value only inside `Load` or `AddressOf`.
#[derive(Clone, Debug)]
pub enum ExpressionKind {
    Variable(VariableId),
    Function(FunctionId),
    /// The literal's bytes, terminator included.
    String(Arc<[u8]>),
    /// `*p`. `a[i]` is `*(a + i)`, and `p->m` is `(*p).m`.
    Dereference(Box<Expression>),
    /// A member, `__real__` or `__imag__`. The object may also be a value, such as a call's result.
    Member {
        object: Box<Expression>,
        offset: u64,
        bits: Option<BitField>,
    },
    /// A literal in a block, held by a hidden variable. One at file scope is a `Variable`.
    CompoundLiteral(VariableId, Initializer),

    /// The bits of the value, zero-extended. Integer constant expressions are folded to this.
    Integer(u128),
    /// The bits of the value in the type's [format for evaluation](Float::evaluated).
    Float(u128),
    /// Reads an object (C11 6.3.2.1).
    Load(Box<Expression>),
    /// `&x`, or the decay of an array or function.
    AddressOf(Box<Expression>),
    /// To this expression's type: among scalar types, or to `void`. A null pointer is a converted zero.
    Convert(Box<Expression>),
    /// The size of a variable-length array type.
    SizeOf(Type),
    /// From the real and imaginary parts.
    Complex(Box<Expression>, Box<Expression>),
    Unary(UnaryOperator, Box<Expression>),
    /// Both operands have this expression's type, but for the right one of a shift.
    Binary(BinaryOperator, Box<Expression>, Box<Expression>),
    /// Both operands have the same type.
    Compare(Comparison, Box<Expression>, Box<Expression>),
    /// A pointer plus or minus a `long` count of elements.
    Offset {
        pointer: Box<Expression>,
        count: Box<Expression>,
        subtract: bool,
    },
    /// The number of elements between two pointers.
    Distance(Box<Expression>, Box<Expression>),
    /// The operands of these three, like every condition, have any scalar type.
    And(Box<Expression>, Box<Expression>),
    Or(Box<Expression>, Box<Expression>),
    Conditional {
        condition: Box<Expression>,
        then: Box<Expression>,
        otherwise: Box<Expression>,
    },
    Comma(Box<Expression>, Box<Expression>),
    Assign {
        target: Box<Expression>,
        value: Box<Expression>,
    },
    Update(Box<Update>),
    /// The callee is a pointer, and the arguments are converted or promoted.
    Call {
        callee: Box<Expression>,
        arguments: Vec<Expression>,
    },
    Builtin(Builtin, Vec<Expression>),
    /// A GNU statement expression, or the array lengths of a type name before the value that uses it.
    Block {
        statements: Vec<Statement>,
        value: Option<Box<Expression>>,
    },
}

/// `target op= operand`, `++` or `--`.
#[derive(Clone, Debug)]
pub struct Update {
    pub target: Expression,
    pub operator: BinaryOperator,
    /// Of type `computation`, unless it is a shift count, or the `long` by which a pointer moves.
    pub operand: Expression,
    /// The type that the target's value is converted to, and back from.
    pub computation: Type,
    pub yields_old_value: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOperator {
    Negate,
    /// Also the conjugate of a complex number.
    Complement,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// The builtins that are neither constants nor other names for library functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    /// These four take pointers to lists. `VaArg` has the type of what it reads.
    VaStart,
    VaArg,
    VaCopy,
    VaEnd,
    Alloca,
    Trap,
    Unreachable,
    /// 1 in the device's version of a function or region, and 0 in the host's.
    OnDevice,
    ByteSwap,
    CountLeadingZeros,
    CountTrailingZeros,
    CountOnes,
    /// Of any real floating type.
    SignBit,
    AbsoluteValue,
    Atomic(AtomicBuiltin, MemoryOrder),
}

/// All but the fence take the address of an integer, real or pointer of at most eight bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicBuiltin {
    Fence,
    Load,
    /// These two also take the new value.
    Store,
    Exchange,
    /// Also takes the address of the expected value, which a failure overwrites, and the new value.
    CompareExchange,
    /// Also takes a value of the object's type, or the `long` count of bytes by which a pointer moves.
    Update {
        update: AtomicUpdate,
        yields_old_value: bool,
    },
}

/// Integer results wrap round. Floating-point numbers and pointers can only be added to and subtracted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicUpdate {
    Add,
    Subtract,
    And,
    Or,
    Xor,
    Nand,
}

/// Stores into an object, in order; later ones may overwrite earlier ones.
#[derive(Clone, Debug)]
pub struct Initializer {
    /// Whether the object is zeroed first.
    pub zero_fill: bool,
    pub stores: Vec<InitialStore>,
}

#[derive(Clone, Debug)]
pub struct InitialStore {
    pub offset: u64,
    pub bits: Option<BitField>,
    /// A value of the subobject's type, or a `String` cut to the array that it fills.
    pub value: Expression,
}
