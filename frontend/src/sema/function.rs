//! Declarations and definitions of functions (C11 6.7.4 and 6.9.1).

use ferry_diagnostics::{Diagnostic, Span};
use rustc_hash::FxHashSet;

use super::declaration::Entity;
use super::declarator::Parameters;
use super::jump::Jumps;
use super::scope::{Scope, Symbol};
use super::specifier::Specified;
use super::types::{promoted_argument, without_variable_lengths};
use super::{Checked, Reported, Sema};
use crate::ast::*;
use crate::rules::Rules;
use crate::syntax::{self, DerivationKind, Flag, Identifier, StorageClass};

/// What semantic analysis knows only while it is in one function.
#[derive(Default)]
pub(super) struct FunctionState {
    pub function: Option<FunctionId>,
    pub rules: Rules,
    pub jumps: Jumps,
    /// The names that have been reported as undeclared, so that each is reported once.
    pub undeclared: FxHashSet<Name>,
    /// Those that `&&label` names.
    pub addressed_labels: Vec<Identifier>,
    pub open_prototypes: usize,
}

fn is_gnu_inline(specifier: &syntax::Specifier) -> bool {
    matches!(specifier.kind, syntax::SpecifierKind::Flag(Flag::GnuInline))
}

impl Sema<'_> {
    pub(super) fn declare_function(&mut self, entity: Entity, is_definition: bool) -> Checked<FunctionId> {
        let Entity { name, ty, specified, attributes, label } = entity;
        let (is_static, is_extern) = match specified.storage {
            None => (false, false),
            Some((StorageClass::Extern, _)) => (false, true),
            Some((StorageClass::Static, _)) if self.is_at_file_scope() => (true, false),
            Some((_, span)) => {
                return self.error(
                    "invalid-specifier",
                    span,
                    "a function cannot have this storage class here",
                );
            }
        };
        let id = match self.linked.get(&name.name) {
            Some(&Symbol::Function(id)) => {
                let Function { ty: previous, span, linkage, .. } = &self.unit.functions[id];
                let (previous, span) = (previous.clone(), *span);
                if is_static && *linkage != Linkage::Internal {
                    return self.conflicting_linkage(name, span);
                }
                self.unit.functions[id].ty = self.merge_types(name, &ty, &previous, span)?;
                id
            }
            Some(&Symbol::Variable(id)) => {
                return self.redefinition(name, Some(self.unit.variables[id].span));
            }
            _ => self.new_function(name, ty, if is_static { Linkage::Internal } else { Linkage::InlineOnly }),
        };
        let is_at_file_scope = self.is_at_file_scope();
        let is_gnu = self.unit.rules.has_gnu_inline || attributes.has(Flag::GnuInline);
        let function = &mut self.unit.functions[id];
        let is_inline = attributes.has(Flag::Inline);
        function.linkage = match function.linkage {
            Linkage::Internal => Linkage::Internal,
            _ if attributes.has(Flag::Weak) => Linkage::Weak,
            // GNU's older rule is the reverse of C11 6.7.4p7.
            _ if is_inline && is_gnu && is_definition => {
                if is_extern {
                    Linkage::InlineOnly
                } else {
                    Linkage::External
                }
            }
            Linkage::InlineOnly if is_gnu && !is_definition && function.definition.is_some() => {
                Linkage::InlineOnly
            }
            Linkage::InlineOnly if function.definition.is_none() && !is_inline => Linkage::External,
            Linkage::InlineOnly if is_at_file_scope && (is_extern || !is_inline) => Linkage::External,
            linkage => linkage,
        };
        function.symbol = label.unwrap_or(function.symbol.clone());
        let known = &mut function.attributes;
        known.always_inline |= attributes.has(Flag::AlwaysInline);
        known.never_inline |= attributes.has(Flag::NoInline);
        known.never_returns |= attributes.has(Flag::NoReturn);
        known.returns_twice |= attributes.has(Flag::ReturnsTwice);
        let usual = |flag| attributes.has(flag).then_some(DEFAULT_PRIORITY);
        known.constructor = attributes.symbol.constructor.or(known.constructor).or(usual(Flag::Constructor));
        known.destructor = attributes.symbol.destructor.or(known.destructor).or(usual(Flag::Destructor));
        known.align = known.align.max(attributes.align);
        let is_librarys = !is_definition && self.sources.file(name.span.file).is_system;
        known.visibility = attributes.visibility(known.visibility, is_librarys);
        for rule in attributes.rules() {
            self.declared_rules.entry(id).or_default().push(rule);
        }
        self.describe_symbol(Static::Function(id), &attributes, name)?;
        self.note_declared_function(id);
        self.bind(name, Symbol::Function(id))?;
        Ok(id)
    }

    pub(super) fn new_function(&mut self, name: &Identifier, ty: Type, linkage: Linkage) -> FunctionId {
        // glibc's headers do not mark `setjmp` and its kin, so the compiler must know them by name.
        let returns_twice =
            matches!(name.name.trim_start_matches('_'), "setjmp" | "sigsetjmp" | "vfork" | "getcontext");
        let id = self.unit.functions.push(Function {
            name: name.name.clone(),
            symbol: name.name.clone(),
            span: name.span,
            ty,
            linkage,
            attributes: FunctionAttributes { returns_twice, ..FunctionAttributes::default() },
            declare_target: None,
            definition: None,
        });
        self.linked.insert(name.name.clone(), Symbol::Function(id));
        id
    }

    pub(super) fn function_definition(&mut self, function: &syntax::FunctionDefinition) -> Checked<()> {
        let Some(name) = &function.declarator.name else { return Ok(()) };
        let (id, parameters) = self.function_head(name, function).inspect_err(|_| self.bind_invalid(name))?;
        let Some(items) = &function.body else { return Err(Reported) };
        // glibc's `extern inline` versions of its functions are optional, and some need GCC's own builtins.
        if self.unit.functions[id].linkage == Linkage::InlineOnly
            && self.sources.file(name.span.file).is_system
            && (self.unit.rules.has_gnu_inline || function.specifiers.iter().any(is_gnu_inline))
        {
            return Ok(());
        }
        self.require_known_passing(Some(id), &self.unit.functions[id].ty.clone(), &[], name.span)?;
        let Parameters { variables, lengths: mut statements, scope } = parameters;
        let rules = self.rules_of(id, function);
        let outer = std::mem::replace(
            &mut self.body,
            FunctionState {
                function: Some(id),
                rules,
                addressed_labels: function.addressed_labels.clone(),
                ..FunctionState::default()
            },
        );
        let scope = Scope { block: Some(function.body_span), ..scope };
        self.reenter_scope(scope, |sema| sema.block_items(items, &mut statements));
        self.resolve_gotos();
        let rules = std::mem::replace(&mut self.body, outer).rules;
        // C11 5.1.2.2.3: reaching the end of `main` returns zero.
        if &*name.name == "main" && self.result_of(id) == Type::INT {
            let span = Span { start: function.body_span.end.saturating_sub(1), ..function.body_span };
            statements.push(Statement {
                kind: StatementKind::Return(Some(Expression::integer(0, Integer::Int, span))),
                span,
            });
        }
        let body = Statement { kind: StatementKind::Block(statements), span: function.body_span };
        self.unit.functions[id].definition = Some(FunctionDefinition { parameters: variables, body, rules });
        Ok(())
    }

    fn rules_of(&self, id: FunctionId, function: &syntax::FunctionDefinition) -> Rules {
        let declared = self.declared_rules.get(&id).map_or(&[][..], Vec::as_slice);
        let whole = self.unit.rules.with_all(&function.options).with_all(declared);
        function
            .float_rules
            .iter()
            .map(|stretch| whole.with_all(stretch))
            .reduce(Rules::suiting)
            .unwrap_or(whole)
    }

    /// C11 6.9p3: a `static` function that is used must be defined in the same unit.
    pub(super) fn settle_undefined_functions(&mut self) {
        // After an error, a definition may merely have been lost.
        let is_sound = !self.diagnostics.iter().any(Diagnostic::is_fatal);
        for (id, function) in self.unit.functions.iter_mut_enumerated() {
            match (function.linkage, self.first_uses.get(&id)) {
                _ if function.definition.is_some() => {}
                (Linkage::InlineOnly, _) => function.linkage = Linkage::External,
                _ if self.unit.aliases.contains_key(&Static::Function(id)) => {}
                (Linkage::Internal, Some(used)) if is_sound => {
                    let message = format!("`{}` is `static`, but never defined", function.name);
                    let error = Diagnostic::error("undefined-function", *used, message);
                    self.diagnostics.push(error.with_label(function.span, "declared here"));
                }
                _ => {}
            }
        }
    }

    pub(super) fn result_of(&self, function: FunctionId) -> Type {
        self.unit.functions[function].ty.as_function().map_or(Type::VOID, |it| it.result.clone())
    }

    fn function_head(
        &mut self,
        name: &Identifier,
        function: &syntax::FunctionDefinition,
    ) -> Checked<(FunctionId, Parameters)> {
        let specified = self.specifiers(&function.specifiers)?;
        let (ty, parameters) = self.defined_type(name, &specified, function)?;
        for variable in &parameters.variables {
            let Variable { ty, span, .. } = &self.unit.variables[*variable];
            self.require_complete(&ty.clone(), *span, "this parameter")?;
        }
        // The external definition may follow one that GNU's `extern inline` gave.
        if let Some(&Symbol::Function(id)) = self.linked.get(&name.name).filter(|_| !self.defines_variants())
            && let Function { definition: Some(_), linkage, span, .. } = &self.unit.functions[id]
            && (*linkage != Linkage::InlineOnly || specified.attributes.has(Flag::Inline))
        {
            return self.redefinition(name, Some(*span));
        }
        let mut attributes = specified.attributes.clone();
        self.add_attributes_from(&function.declarator, &mut attributes)?;
        function.visibility.into_iter().for_each(|it| attributes.add(Flag::VisibilityInForce(it)));
        let entity = Entity { name, ty, specified: &specified, attributes, label: None };
        let id = if self.defines_variants() {
            self.new_variant(entity)
        } else {
            self.declare_function(entity, true)
        }?;
        self.unit.functions[id].span = name.span;
        let result = self.result_of(id);
        if !result.is_void() {
            self.require_complete(&result, name.span, format_args!("the result of `{}`", name.name))?;
        }
        Ok((id, parameters))
    }

    fn defined_type(
        &mut self,
        name: &Identifier,
        specified: &Specified,
        function: &syntax::FunctionDefinition,
    ) -> Checked<(Type, Parameters)> {
        if let [first, outer @ ..] = &function.declarator.derivations[..] {
            let result = self.derive_all(specified.ty.clone(), outer)?;
            match &first.kind {
                DerivationKind::Function { parameters, is_variadic } => {
                    return self.prototype(result, parameters, *is_variadic, first.span);
                }
                DerivationKind::OldStyleFunction(names) => {
                    return self.old_style(name, result, names, &function.old_style);
                }
                _ => {}
            }
        }
        self.error("syntax", name.span, format!("`{}` has a body, but no list of parameters", name.name))
    }

    /// A definition without a prototype. Its callers promote their arguments, so it is given a prototype
    /// with the promoted types, and its body starts by converting them to the declared ones.
    fn old_style(
        &mut self,
        function: &Identifier,
        result: Type,
        names: &[Identifier],
        declarations: &[syntax::Declaration],
    ) -> Checked<(Type, Parameters)> {
        let (declared, scope) = self.reenter_scope(Scope::default(), |sema| {
            sema.with_lengths(|sema| sema.old_style_parameters(names, declarations))
        });
        let (declared, lengths) = declared?;
        let prototype = match self.linked.get(&function.name) {
            Some(&Symbol::Function(id)) => {
                self.unit.functions[id].ty.as_function().and_then(|it| it.parameters.clone())
            }
            _ => None,
        };
        let mut parameters = Parameters { scope, ..Parameters::default() };
        let mut types = Vec::new();
        for (index, id) in declared.into_iter().enumerate() {
            let Variable { ty, span, name, .. } = &self.unit.variables[id];
            let (ty, span, name) = (ty.unqualified(), *span, name.clone());
            let is_prototyped = prototype.as_ref().is_some_and(|types| types.get(index) == Some(&ty));
            let passed = if is_prototyped { ty.clone() } else { promoted_argument(&ty) };
            types.push(without_variable_lengths(&passed));
            if passed == ty {
                parameters.variables.push(id);
                continue;
            }
            let incoming = self.hidden_variable(&name, passed, span);
            let value = super::conversion::convert(self.load(incoming, span), &ty);
            parameters.variables.push(incoming);
            parameters
                .lengths
                .push(Statement { kind: StatementKind::Declare(id, Some(Initializer::of(value))), span });
        }
        parameters.lengths.extend(lengths);
        Ok((self.function_type(result, Some(types), false, function.span)?, parameters))
    }

    fn old_style_parameters(
        &mut self,
        names: &[Identifier],
        declarations: &[syntax::Declaration],
    ) -> Checked<Vec<VariableId>> {
        for declaration in declarations {
            let specified = self.specifiers(&declaration.specifiers)?;
            for item in &declaration.items {
                let Some(name) = &item.declarator.name else { continue };
                if item.initializer.is_some() || names.iter().all(|listed| listed.name != name.name) {
                    let message =
                        format!("`{}` must be one of the parameters, and have no initializer", name.name);
                    return self.error("invalid-parameter", name.span, message);
                }
                self.declare_parameter(&specified, &item.declarator, &item.attributes, name.span)?;
            }
        }
        self.each(names, |sema, name| match sema.scope().symbols.get(&name.name) {
            Some(&(Symbol::Variable(id), _)) => Ok(id),
            _ => sema.error(
                "invalid-parameter",
                name.span,
                format!("the parameter `{}` has no type", name.name),
            ),
        })
    }
}
