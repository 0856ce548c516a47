//! The untyped syntax tree, which the grammar builds and semantic analysis reads.

mod declaration;
mod openmp;

pub use declaration::*;
pub use openmp::*;

use std::sync::Arc;

use ferry_diagnostics::Span;

use crate::ast::{BinaryOperator, Comparison, Name};

pub const PREDEFINED_TYPEDEFS: [&str; 3] = ["__builtin_va_list", "__int128_t", "__uint128_t"];

#[derive(Clone, Debug)]
pub struct Identifier {
    pub name: Name,
    pub span: Span,
}

/// A number, character or string as it was spelt.
pub struct Literal {
    pub text: Arc<[u8]>,
    pub span: Span,
}

pub type Expression = Box<ExpressionNode>;

pub struct ExpressionNode {
    pub kind: ExpressionKind,
    pub span: Span,
    pub is_parenthesized: bool,
}

pub enum ExpressionKind {
    Name(Identifier),
    Number(Literal),
    Character(Literal),
    String(Vec<Literal>),
    Statements(Vec<Statement>),
    Generic(Expression, Vec<(Option<TypeName>, Expression)>),
    VaArg(Expression, TypeName),
    ConvertVector(Expression, TypeName),
    OffsetOf(TypeName, Identifier, Vec<Designator>),
    TypesCompatible(TypeName, TypeName),
    CompoundLiteral(TypeName, BracedList),
    Index(Expression, Expression),
    Section {
        array: Expression,
        start: Option<Expression>,
        length: Option<Expression>,
        stride: Option<Expression>,
    },
    /// OpenMP's `([n][m])p`.
    Shaped(Vec<Expression>, Expression),
    Call(Expression, Vec<Expression>),
    Member(Expression, Identifier),
    Arrow(Expression, Identifier),
    /// `++` or `--`.
    Step {
        target: Expression,
        operator: BinaryOperator,
        is_postfix: bool,
    },
    Prefix(Prefix, Expression),
    SizeOf(Operand),
    AlignOf(Operand),
    Cast(TypeName, Expression),
    Infix(Infix, Expression, Expression),
    Conditional(Expression, Option<Expression>, Expression),
    Assign(Expression, Option<BinaryOperator>, Expression),
    LabelAddress(Identifier),
    /// Stands for a syntax error that has been reported.
    Invalid,
}

pub enum Operand {
    Expression(Expression),
    Type(TypeName),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Address,
    Dereference,
    Plus,
    Minus,
    Complement,
    Not,
    Real,
    Imaginary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Infix {
    Arithmetic(BinaryOperator),
    Compare(Comparison),
    And,
    Or,
    Comma,
}

pub type Statement = Box<StatementNode>;

pub struct StatementNode {
    pub kind: StatementKind,
    pub span: Span,
}

pub enum StatementKind {
    Empty,
    Expression(Expression),
    Declaration(Declaration),
    StaticAssert(StaticAssert),
    Block(Vec<Statement>),
    /// In a block, these three are items of their own. Elsewhere they are the first half of `Labeled`.
    Label(Identifier),
    Case(Expression, Option<Expression>),
    Default,
    Labeled(Statement, Statement),
    If(Expression, Statement, Option<Statement>),
    Switch(Expression, Statement),
    While(Expression, Statement),
    DoWhile(Statement, Expression),
    For(ForHeader, Statement),
    Goto(Identifier),
    Continue,
    Break,
    Return(Option<Expression>),
    Directive(Box<Directive>, Option<Statement>),
    ComputedGoto(Expression),
    /// The text, and what follows each colon: outputs, inputs, and clobbers.
    Assembly(Vec<Literal>, Vec<Vec<AssemblyOperand>>),
}

/// `[name] "constraint" (value)`. A clobber has only the string.
pub struct AssemblyOperand {
    pub name: Option<Identifier>,
    pub constraint: Vec<Literal>,
    pub value: Option<Expression>,
}

#[derive(Default)]
pub struct ForHeader {
    pub start: Option<Statement>,
    pub condition: Option<Expression>,
    pub step: Option<Expression>,
}
