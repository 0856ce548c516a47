use ferry_diagnostics::Span;

use super::{Construct, Expression, Initializer, LabelId, VariableId};

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Expression(Expression),
    /// Of an automatic variable, which lives to the end of the enclosing `Block`.
    Declare(VariableId, Option<Initializer>),
    /// Also the empty statement, and a `for` with its first clause.
    Block(Vec<Statement>),
    If {
        condition: Expression,
        then: Box<Statement>,
        otherwise: Option<Box<Statement>>,
    },
    /// `while`, or the rest of a `for`.
    While {
        condition: Option<Expression>,
        step: Option<Expression>,
        body: Box<Statement>,
    },
    DoWhile {
        body: Box<Statement>,
        condition: Expression,
    },
    Switch {
        value: Expression,
        cases: Vec<Case>,
        default: Option<LabelId>,
        body: Box<Statement>,
    },
    /// A named, `case` or `default` label. The statement that it labels follows it.
    Label(LabelId),
    Goto(LabelId),
    Break,
    Continue,
    Return(Option<Expression>),
    /// No jump enters or leaves its body.
    OpenMp(Box<Construct>),
}

/// The values from `low` to `high`, as bits of the promoted type, zero-extended.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub low: u128,
    pub high: u128,
    pub label: LabelId,
}
