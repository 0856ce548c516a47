use ferry_diagnostics::Span;

use super::{Directive, Expression, Identifier, Literal, Operand, Statement};
use crate::ast::Float;
use crate::rules::{Rule, Visibility};

pub enum External {
    Empty,
    Declaration(Declaration),
    StaticAssert(StaticAssert),
    Directive(Box<Directive>),
    Function(Box<FunctionDefinition>),
    /// These come last, wherever they stand in the file.
    Weak(WeakPragma),
    /// Stands for a syntax error that has been reported.
    Invalid,
}

/// `#pragma weak name`, or `#pragma weak name = target`.
pub struct WeakPragma {
    pub name: Identifier,
    pub target: Option<Identifier>,
    pub span: Span,
}

pub struct FunctionDefinition {
    pub specifiers: Vec<Specifier>,
    pub declarator: Declarator,
    /// The declarations of the parameters, in a definition without a prototype.
    pub old_style: Vec<Declaration>,
    /// `None` if it holds a syntax error.
    pub body: Option<Vec<Statement>>,
    pub body_span: Span,
    /// Those that `&&label` names.
    pub addressed_labels: Vec<Identifier>,
    /// This and the next two come from pragmas. `float_rules` has one list for each part of the body that a pragma governs.
    pub visibility: Option<Visibility>,
    pub options: Vec<Rule>,
    pub float_rules: Vec<Vec<Rule>>,
}

pub struct Declaration {
    pub specifiers: Vec<Specifier>,
    pub items: Vec<DeclaredItem>,
}

impl Declaration {
    pub fn of(specifiers: Vec<Specifier>) -> Self {
        Self { specifiers, items: Vec::new() }
    }

    /// Gives the last item its initializer.
    pub fn initialized(mut self, initializer: Initializer) -> Self {
        if let Some(item) = self.items.last_mut() {
            item.initializer = Some(initializer);
        }
        self
    }

    pub fn is_typedef(&self) -> bool {
        self.specifiers.iter().any(|it| matches!(it.kind, SpecifierKind::Storage(StorageClass::Typedef)))
    }
}

pub struct DeclaredItem {
    pub declarator: Declarator,
    /// `asm("symbol")`.
    pub label: Option<Vec<Literal>>,
    pub attributes: Vec<Specifier>,
    pub initializer: Option<Initializer>,
}

pub struct StaticAssert {
    pub condition: Expression,
    pub message: Option<Vec<Literal>>,
}

pub struct Specifier {
    pub kind: SpecifierKind,
    pub span: Span,
}

pub enum SpecifierKind {
    Storage(StorageClass),
    Qualifier(Qualifier),
    Flag(Flag),
    /// The attribute, which unlike `_Alignas` may also apply to a type.
    Aligned(Expression),
    VectorSize(Expression),
    Cleanup(Identifier),
    OfSymbol(SymbolAttribute, Expression),
    Alignas(Operand),
    Basic(BasicType),
    Typedef(Identifier),
    Typeof(Operand),
    /// `__auto_type`.
    Inferred,
    Atomic(TypeName),
    Record(Box<Record>),
    Enum(Box<Enum>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StorageClass {
    Typedef,
    Extern,
    Static,
    ThreadLocal,
    Auto,
    Register,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Qualifier {
    Const,
    Volatile,
    Restrict,
    Atomic,
}

/// An attribute with one argument, which tells the linker or the loader about a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolAttribute {
    Alias,
    Section,
    /// This and the next take a priority.
    Constructor,
    Destructor,
}

/// A function specifier, or an attribute that holds no expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Inline,
    NoReturn,
    AlwaysInline,
    NoInline,
    GnuInline,
    ReturnsTwice,
    Constructor,
    Destructor,
    Weak,
    Used,
    Packed,
    /// `aligned` with no argument.
    MostAligned,
    TransparentUnion,
    /// `mode`, as the size of the integer in bytes.
    Mode(u8),
    /// `mode`, as the format of a real number or of a complex one's parts.
    FloatMode(Float),
    Visibility(Visibility),
    /// That of `#pragma GCC visibility`, which an attribute or an earlier declaration overrides.
    VisibilityInForce(Visibility),
    Rule(Rule),
}

/// In the order in which semantic analysis sorts them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BasicType {
    Complex,
    Signed,
    Unsigned,
    Short,
    Long,
    Void,
    Bool,
    Char,
    Int,
    Int128,
    Float16,
    Float,
    Double,
    Float64x,
    Float128,
}

pub struct Record {
    pub is_union: bool,
    pub attributes: Vec<Specifier>,
    pub tag: Option<Identifier>,
    pub members: Option<Vec<Member>>,
    /// The limit that `#pragma pack` puts on the members' alignment.
    pub pack: Option<u64>,
}

pub enum Member {
    Fields(Vec<Specifier>, Vec<Field>),
    StaticAssert(StaticAssert),
}

pub struct Field {
    pub declarator: Declarator,
    pub width: Option<Expression>,
    pub attributes: Vec<Specifier>,
}

pub struct Enum {
    pub attributes: Vec<Specifier>,
    pub tag: Option<Identifier>,
    pub enumerators: Option<Vec<Enumerator>>,
}

pub struct Enumerator {
    pub name: Identifier,
    pub value: Option<Expression>,
}

#[derive(Default)]
pub struct Declarator {
    pub name: Option<Identifier>,
    /// From the name outwards: `*a[3]` is an array, then a pointer.
    pub derivations: Vec<Derivation>,
}

impl Declarator {
    pub fn named(name: Identifier) -> Self {
        Self { name: Some(name), derivations: Vec::new() }
    }

    /// The qualifiers and attributes after its stars. Those that suit only a declaration go to what is declared.
    pub fn pointer_modifiers(&self) -> impl Iterator<Item = &Specifier> {
        self.derivations.iter().flat_map(|derivation| match &derivation.kind {
            DerivationKind::Pointer(modifiers) => &modifiers[..],
            _ => &[],
        })
    }

    pub fn derived(mut self, derivation: Derivation) -> Self {
        self.derivations.push(derivation);
        self
    }
}

pub struct Derivation {
    pub kind: DerivationKind,
    pub span: Span,
}

pub enum DerivationKind {
    Pointer(Vec<Specifier>),
    Array(Vec<Specifier>, ArrayLength),
    Function { parameters: Vec<Parameter>, is_variadic: bool },
    OldStyleFunction(Vec<Identifier>),
}

pub enum ArrayLength {
    Omitted,
    Star,
    Given(Expression),
}

pub struct Parameter {
    pub specifiers: Vec<Specifier>,
    pub declarator: Declarator,
    pub attributes: Vec<Specifier>,
}

pub type TypeName = Box<TypeNameParts>;

pub struct TypeNameParts {
    pub specifiers: Vec<Specifier>,
    pub declarator: Declarator,
    pub span: Span,
}

pub enum Initializer {
    Expression(Expression),
    List(BracedList),
}

impl Initializer {
    pub fn span(&self) -> Span {
        match self {
            Self::Expression(expression) => expression.span,
            Self::List(list) => list.span,
        }
    }
}

pub struct BracedList {
    pub items: Vec<(Vec<Designator>, Initializer)>,
    pub span: Span,
}

pub enum Designator {
    Member(Identifier),
    /// With the last index of a GNU range.
    Index(Expression, Option<Expression>),
}
