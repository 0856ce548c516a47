//! OpenMP directives as they are written, before any word in them has a meaning.

use ferry_diagnostics::Span;

use super::{Declarator, Expression, Identifier, Initializer, Specifier, TypeName};
use crate::ast::Name;
use crate::rules::Rule;
use crate::vocabulary::{ClauseName, DirectiveName};

pub struct Directive {
    pub head: DirectiveHead,
    pub clauses: Vec<Clause>,
    pub declared: Option<Declared>,
}

impl Directive {
    pub fn clause(&self, name: ClauseName) -> Option<&Clause> {
        self.clauses.iter().find(|clause| clause.name == name)
    }
}

#[derive(Clone)]
pub struct DirectiveHead {
    pub name: DirectiveName,
    /// The name of the reduction or mapper that it declares.
    pub identifier: Option<Identifier>,
    /// The whole line.
    pub span: Span,
    /// A clause was reported and left out, so the absence of one proves nothing.
    pub lost_clause: bool,
    /// What the floating-point pragmas in force on its line say.
    pub float_rules: Vec<Rule>,
}

pub enum Declared {
    Reduction(ReductionParts),
    Mapper(Vec<Specifier>, Declarator),
}

pub struct ReductionParts {
    pub types: Vec<TypeName>,
    pub combiner: Expression,
    pub initializer: Option<ReductionInitializer>,
}

pub enum ReductionInitializer {
    /// What follows `omp_priv =`.
    Value(Initializer),
    Call(Expression),
}

/// `name(modifiers: arguments: tail)`, where any of the three parts may be missing.
pub struct Clause {
    pub name: ClauseName,
    pub span: Span,
    pub modifiers: Vec<Modifier>,
    pub arguments: Vec<Argument>,
    /// The step of `linear`, or the alignment of `aligned`.
    pub tail: Option<Expression>,
}

impl Clause {
    pub fn new(ClauseHead { name, span }: ClauseHead, group: Group) -> Self {
        let Group { modifiers, arguments, tail } = group;
        Self { name, span, modifiers, arguments, tail }
    }

    /// The modifiers that are single words.
    pub fn words(&self) -> impl Iterator<Item = &Identifier> {
        self.modifiers.iter().filter(|it| matches!(it.form, ModifierForm::Word)).map(|it| &it.word)
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.words().any(|it| &*it.name == word)
    }
}

#[derive(Clone, Copy)]
pub struct ClauseHead {
    pub name: ClauseName,
    pub span: Span,
}

/// What the parentheses of a clause or of a modifier hold.
pub struct Group {
    pub modifiers: Vec<Modifier>,
    pub arguments: Vec<Argument>,
    pub tail: Option<Expression>,
}

pub struct Argument {
    pub expression: Expression,
    /// As it was written, after macro expansion and without spaces.
    pub text: Name,
}

pub struct Modifier {
    pub word: Identifier,
    pub form: ModifierForm,
}

pub enum ModifierForm {
    /// `always`.
    Word,
    /// `mapper(deep)`, or the selector set `device = {kind(gpu)}`.
    Group(Group),
    /// `iterator(i = 0:n, long j = 0:m:2)`.
    Iterators(Vec<IteratorSpecifier>),
}

/// `int i = begin:end:step` (OpenMP 5.2, 3.2.6).
pub struct IteratorSpecifier {
    /// Empty for the default, `int`.
    pub specifiers: Vec<Specifier>,
    pub declarator: Declarator,
    pub range: IteratorRange,
}

pub struct IteratorRange {
    pub begin: Expression,
    pub end: Expression,
    pub step: Option<Expression>,
}
