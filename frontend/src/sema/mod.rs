//! Resolves names, computes types and enforces the rules of C and OpenMP.
//!
//! A check that fails reports its error and returns `Err(Reported)`, which unwinds to the enclosing
//! statement or declarator. A name whose declaration failed is bound to `Symbol::Invalid`, and its uses
//! fail in silence, so one mistake gives one message.

mod assembly;
mod atomic;
mod builtin;
mod call;
mod constant;
mod conversion;
mod declaration;
mod declarator;
mod expression;
mod function;
mod initializer;
mod jump;
mod library;
mod literal;
mod openmp;
mod operator;
mod overflow;
mod record;
mod scope;
mod specifier;
mod statement;
mod static_value;
mod symbol;
mod types;
mod vector;

use ferry_diagnostics::{Diagnostic, Sources, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ast::*;
use crate::rules::{Rule, Rules};
use crate::syntax::{self, External};
use constant::Constant;
use scope::{Scope, Symbol};

/// An error for which a diagnostic has already been reported.
#[derive(Clone, Copy, Debug)]
struct Reported;

type Checked<T> = Result<T, Reported>;

struct Sema<'s> {
    sources: &'s Sources,
    diagnostics: &'s mut Vec<Diagnostic>,
    unit: TranslationUnit,
    /// The open scopes, from file scope inwards.
    scopes: Vec<Scope>,
    /// The functions and variables that have linkage, whichever scope declared them.
    linked: FxHashMap<Name, Symbol>,
    /// The variables that have been defined with an initializer.
    initialized: FxHashSet<VariableId>,
    /// The `const` scalars whose initializers are constant.
    constants: FxHashMap<VariableId, Constant>,
    transparent_unions: FxHashSet<RecordId>,
    /// The records that have a `const` member, at any depth.
    partly_const: FxHashSet<RecordId>,
    first_uses: FxHashMap<FunctionId, Span>,
    /// What the attributes of each function's declarations have asked for.
    declared_rules: FxHashMap<FunctionId, Vec<Rule>>,
    /// Those whose targets are looked for at the end of the unit.
    aliases: Vec<symbol::Alias>,
    /// The declarations of array lengths that the current declarator or type name has made.
    lengths: Vec<Statement>,
    /// Set in the initializer of a static variable, where compound literals are static too.
    in_static_initializer: bool,
    va_list_tag: RecordId,
    /// The vector types so far.
    vectors: Vec<RecordId>,
    label_count: usize,
    /// Describes the function that is being checked. It is unused at file scope.
    body: function::FunctionState,
    openmp: openmp::OpenMpState,
}

pub fn check(
    externals: &[External],
    sources: &Sources,
    rules: Rules,
    diagnostics: &mut Vec<Diagnostic>,
) -> TranslationUnit {
    let mut unit = TranslationUnit { format: rules.format, rules, ..TranslationUnit::default() };
    let va_list_tag = unit.types.records.push(builtin::va_list_tag());
    let mut sema = Sema {
        sources,
        diagnostics,
        unit,
        scopes: vec![Scope::predefined(va_list_tag)],
        linked: FxHashMap::default(),
        initialized: FxHashSet::default(),
        constants: FxHashMap::default(),
        transparent_unions: FxHashSet::default(),
        partly_const: FxHashSet::default(),
        first_uses: FxHashMap::default(),
        declared_rules: FxHashMap::default(),
        aliases: Vec::new(),
        lengths: Vec::new(),
        in_static_initializer: false,
        va_list_tag,
        vectors: Vec::new(),
        label_count: 0,
        body: function::FunctionState::default(),
        openmp: openmp::OpenMpState::default(),
    };
    for (index, external) in externals.iter().enumerate() {
        _ = sema.external(external, &externals[index + 1..]);
    }
    sema.settle_aliases();
    sema.complete_tentative_definitions();
    sema.settle_undefined_functions();
    sema.finish_openmp();
    sema.unit
}

impl Sema<'_> {
    fn external(&mut self, external: &External, following: &[External]) -> Checked<()> {
        match external {
            External::Empty | External::Invalid => Ok(()),
            External::Declaration(declaration) => self.declaration(declaration, &mut Vec::new()),
            External::StaticAssert(assertion) => self.static_assert(assertion),
            External::Directive(directive) => self.file_scope_directive(directive, following),
            External::Weak(pragma) => self.weak_pragma(pragma),
            External::Function(function) => self.function_definition(function),
        }
    }

    fn report<T>(&mut self, diagnostic: Diagnostic) -> Checked<T> {
        self.diagnostics.push(diagnostic);
        Err(Reported)
    }

    fn error<T>(&mut self, code: &'static str, span: Span, message: impl Into<String>) -> Checked<T> {
        self.report(Diagnostic::error(code, span, message))
    }

    fn refuse<T>(&mut self, span: Span, feature: impl std::fmt::Display) -> Checked<T> {
        self.report(Diagnostic::unsupported(span, feature))
    }

    fn warn(&mut self, code: &'static str, span: Span, message: impl Into<String>) {
        self.diagnostics.push(Diagnostic::warning(code, span, message));
    }

    /// A type as C spells it, in backquotes.
    fn quote(&self, ty: &Type) -> String {
        format!("`{}`", self.unit.types.spell(ty))
    }

    /// Checks every item, even after one has failed.
    fn each<I: IntoIterator, T>(
        &mut self,
        items: I,
        mut check: impl FnMut(&mut Self, I::Item) -> Checked<T>,
    ) -> Checked<Vec<T>> {
        let results: Vec<_> = items.into_iter().map(|item| check(self, item)).collect();
        results.into_iter().collect()
    }

    fn hidden_variable(&mut self, name: &str, ty: Type, span: Span) -> VariableId {
        let align = self.unit.types.align_of(&ty);
        let storage = Storage::Automatic;
        self.unit.variables.push(Variable {
            name: name.into(),
            span,
            ty,
            align,
            storage,
            scope: None,
            is_hidden: true,
        })
    }

    /// A hidden variable, and the statement that declares it with `value`.
    fn temporary(&mut self, name: &str, value: Expression) -> (VariableId, Statement) {
        let span = value.span;
        let variable = self.hidden_variable(name, value.ty.clone(), span);
        (variable, Statement { kind: StatementKind::Declare(variable, Some(Initializer::of(value))), span })
    }

    fn variable(&self, id: VariableId, span: Span) -> Expression {
        Expression { kind: ExpressionKind::Variable(id), ty: self.unit.variables[id].ty.clone(), span }
    }

    fn load(&self, id: VariableId, span: Span) -> Expression {
        let object = self.variable(id, span);
        Expression { ty: object.ty.unqualified(), kind: ExpressionKind::Load(Box::new(object)), span }
    }

    fn static_assert(&mut self, assertion: &syntax::StaticAssert) -> Checked<()> {
        if self.integer_constant(&assertion.condition, "the condition of `_Static_assert`")? != 0 {
            return Ok(());
        }
        let mut message = "static assertion failed".to_owned();
        if let Some(text) = &assertion.message {
            message = format!("{message}: {}", self.text_of(text)?);
        }
        self.error("static-assertion", assertion.condition.span, message)
    }
}
