//! The reductions and mappers that a program declares (5.5.11 and 5.8.8). Both are scoped like variables.

use std::sync::Arc;

use ferry_diagnostics::{Diagnostic, Span};

use super::keywords::REDUCTIONS;
use crate::ast::*;
use crate::rules::Rule;
use crate::sema::scope::Symbol;
use crate::sema::types::are_compatible;
use crate::sema::{Checked, Sema};
use crate::suggest::with_suggestion;
use crate::syntax::{self, Directive, Identifier};

const DEFAULT_MAPPER: &str = "default";

/// What a name means for one type.
pub struct Overload<T> {
    name: Identifier,
    ty: Type,
    /// `Err` if the declaration had an error, so that its uses report no second one.
    meaning: Checked<Arc<T>>,
}

fn find<'o, T: 'o>(
    mut overloads: impl Iterator<Item = &'o Overload<T>>,
    name: &str,
    ty: &Type,
) -> Option<&'o Overload<T>> {
    overloads.find(|it| &*it.name.name == name && are_compatible(&it.ty, &ty.unqualified()))
}

impl Sema<'_> {
    fn visible_reductions(&self) -> impl Iterator<Item = &Overload<DeclaredReduction>> {
        self.scopes.iter().rev().flat_map(|scope| &scope.reductions)
    }

    fn visible_mappers(&self) -> impl Iterator<Item = &Overload<Mapper>> {
        self.scopes.iter().rev().flat_map(|scope| &scope.mappers)
    }

    fn declared_twice<T>(&mut self, what: &str, name: &Identifier, ty: &Type, first: Span) -> Checked<T> {
        let message = format!("the {what} `{}` is declared twice for {}", name.name, self.quote(ty));
        self.report(
            Diagnostic::error("redefinition", name.span, message).with_label(first, "first declared here"),
        )
    }

    pub(super) fn declare_reduction(
        &mut self,
        name: &Identifier,
        declared: &syntax::ReductionParts,
        float_rules: &[Rule],
    ) -> Checked<()> {
        let is_operator = REDUCTIONS.iter().any(|(operator, _)| *operator == &*name.name);
        if !is_operator && !name.name.starts_with(|it: char| it.is_alphabetic() || it == '_') {
            return self.error("syntax", name.span, format!("`{}` cannot name a reduction", name.name));
        }
        let declared = self.each(&declared.types, |sema, type_name| {
            let ty = sema.unevaluated_type_name(type_name)?;
            // A structure may be completed later, since the combiner can pass it by address.
            if !matches!(ty.kind, TypeKind::Record(_)) {
                sema.require_complete(&ty, type_name.span, "this reduction")?;
            }
            if ty.is_array() || ty.is_variably_modified() || ty.qualifiers != Qualifiers::NONE {
                return sema.error(
                    "invalid-type",
                    type_name.span,
                    "a reduction's type cannot be an array or have qualifiers",
                );
            }
            if is_operator && ty.is_arithmetic() {
                return sema.error(
                    "redefinition",
                    name.span,
                    format!("the reduction `{}` is predefined for numbers", name.name),
                );
            }
            if let Some(first) = find(sema.scope().reductions.iter(), &name.name, &ty).map(|it| it.name.span)
            {
                return sema.declared_twice("reduction", name, &ty, first);
            }
            let meaning = sema.reduction_for(name, &ty, declared, float_rules).map(Arc::new);
            sema.scope().reductions.push(Overload { name: name.clone(), ty, meaning: meaning.clone() });
            meaning
        });
        declared.map(drop)
    }

    fn reduction_for(
        &mut self,
        name: &Identifier,
        ty: &Type,
        declared: &syntax::ReductionParts,
        float_rules: &[Rule],
    ) -> Checked<DeclaredReduction> {
        let [out, input, private, original] = ["omp_out", "omp_in", "omp_priv", "omp_orig"]
            .map(|it| self.hidden_variable(it, ty.clone(), name.span));
        let combiner = self.with_only([out, input], |sema| sema.value(&declared.combiner));
        let initializer = self.with_only([private, original], |sema| match &declared.initializer {
            None => Ok(ReductionInitializer::Value(Initializer { zero_fill: true, stores: Vec::new() })),
            Some(syntax::ReductionInitializer::Value(value)) => {
                Ok(ReductionInitializer::Value(sema.initializer(ty, value)?.1))
            }
            Some(syntax::ReductionInitializer::Call(call)) => match sema.value(call)? {
                call @ Expression { kind: ExpressionKind::Call { .. }, .. } => {
                    Ok(ReductionInitializer::Call(call))
                }
                _ => {
                    sema.error("invalid-clause", call.span, "`initializer` takes `omp_priv = ...` or a call")
                }
            },
        });
        let (combiner, initializer) = (combiner?, initializer?);
        self.require_only(&combiner, &[out, input])?;
        match &initializer {
            ReductionInitializer::Call(call) => self.require_only(call, &[private, original])?,
            ReductionInitializer::Value(value) => {
                value.stores.iter().try_for_each(|it| self.require_only(&it.value, &[private, original]))?
            }
        }
        Ok(DeclaredReduction {
            name: name.name.clone(),
            ty: ty.clone(),
            out,
            input,
            combiner,
            private,
            original,
            initializer,
            float_rules: float_rules.to_vec(),
        })
    }

    /// Runs `check` in a scope that holds these variables.
    fn with_only<T>(&mut self, variables: [VariableId; 2], check: impl FnOnce(&mut Self) -> T) -> T {
        self.in_scope(|sema| {
            for id in variables {
                let name = sema.unit.variables[id].name.clone();
                sema.scope().symbols.insert(name, (Symbol::Variable(id), None));
            }
            check(sema)
        })
    }

    /// The expression runs wherever the reduction is used, so it can count on no other variable.
    fn require_only(&mut self, expression: &Expression, allowed: &[VariableId; 2]) -> Checked<()> {
        match expression.kind {
            ExpressionKind::Variable(id) if !allowed.contains(&id) => {
                let [other, a, b] = [id, allowed[0], allowed[1]].map(|id| &self.unit.variables[id].name);
                self.error(
                    "invalid-clause",
                    expression.span,
                    format!("only `{a}` and `{b}` may be used here, not `{other}`"),
                )
            }
            _ => {
                expression.operands().into_iter().try_for_each(|operand| self.require_only(operand, allowed))
            }
        }
    }

    /// `None` if `name` is a predefined operator that has not been declared for this type.
    pub(super) fn declared_reduction(
        &mut self,
        name: &Identifier,
        ty: &Type,
        span: Span,
    ) -> Checked<Option<Arc<DeclaredReduction>>> {
        if let Some(overload) = find(self.visible_reductions(), &name.name, ty) {
            let declared = overload.meaning.clone()?;
            self.obey_float_rules_of(&declared);
            return Ok(Some(declared));
        }
        let operators = REDUCTIONS.iter().map(|(operator, _)| *operator);
        if operators.clone().any(|operator| operator == &*name.name) {
            return Ok(None);
        }
        let error = match self.visible_reductions().find(|it| it.name.name == name.name) {
            Some(other) => {
                let message = format!("the reduction `{}` is not declared for {}", name.name, self.quote(ty));
                Diagnostic::error("invalid-list-item", span, message)
                    .with_label(other.name.span, format!("here it is, for {}", self.quote(&other.ty)))
            }
            None => {
                let error = Diagnostic::error(
                    "undeclared-name",
                    name.span,
                    format!("there is no reduction `{}`", name.name),
                );
                with_suggestion(
                    error,
                    &name.name,
                    self.visible_reductions().map(|it| &*it.name.name).chain(operators),
                )
            }
        };
        self.report(error)
    }

    /// A reduction's code becomes part of the function that uses it, which may then take no liberty that the
    /// reduction's own place forbids.
    fn obey_float_rules_of(&mut self, reduction: &DeclaredReduction) {
        let (own, floats) = (self.body.rules, &reduction.float_rules);
        self.body.rules = own.suiting(own.with_all(floats));
        self.body.rules.has_limited_range &= self.unit.rules.with_all(floats).has_limited_range;
    }

    pub(super) fn declare_mapper(
        &mut self,
        directive: &Directive,
        specifiers: &[syntax::Specifier],
        declarator: &syntax::Declarator,
    ) -> Checked<()> {
        let span = directive.head.span;
        let name =
            directive.head.identifier.clone().unwrap_or(Identifier { name: DEFAULT_MAPPER.into(), span });
        let base = self.type_specifiers(specifiers)?.ty;
        let ty = self.with_lengths(|sema| sema.declarator(base, declarator))?.0.unqualified();
        let (TypeKind::Record(record), Some(variable)) = (&ty.kind, &declarator.name) else {
            return self.error(
                "invalid-type",
                specifiers[0].span,
                format!("a mapper is for a structure or union, not {}", self.quote(&ty)),
            );
        };
        self.require_complete(&ty, variable.span, format_args!("`{}`", variable.name))?;
        if let Some(first) = find(self.scope().mappers.iter(), &name.name, &ty).map(|it| it.name.span) {
            return self.declared_twice("mapper", &name, &ty, first);
        }
        self.openmp.open_mapper = Some((name.name.clone(), *record));
        let meaning = self.in_scope(|sema| sema.mapper(directive, variable, &ty)).map(Arc::new);
        self.openmp.open_mapper = None;
        self.scope().mappers.push(Overload { name, ty: ty.clone(), meaning: meaning.clone() });
        meaning.map(drop)
    }

    fn mapper(&mut self, directive: &Directive, name: &Identifier, ty: &Type) -> Checked<Mapper> {
        let variable = self.new_variable(name, ty.clone(), None, Storage::Automatic);
        self.bind(name, Symbol::Variable(variable))?;
        let mut clauses = self.clauses(directive, &[])?;
        for clause in &mut clauses {
            let ClauseKind::Map { items, .. } = &mut clause.kind else { continue };
            for item in items {
                if item.root != variable {
                    return self.refuse(item.span, "a mapper that maps another variable than its own");
                }
                if let ExpressionKind::Variable(_) = item.base.kind {
                    (item.mapper, item.is_recursive) = (None, false);
                }
            }
        }
        Ok(Mapper { variable, clauses })
    }

    /// For the implicit maps of a device construct, and for the members of what it maps.
    pub(super) fn default_mappers(&self) -> Option<ClauseKind> {
        let defaults = self.visible_mappers().filter(|it| &*it.name.name == DEFAULT_MAPPER);
        let mappers: Vec<_> = defaults.filter_map(|it| it.meaning.clone().ok()).collect();
        (!mappers.is_empty()).then_some(ClauseKind::DefaultMappers(mappers))
    }

    /// Gives an item the mapper that its clause names, or else the default one, if there is one for its type.
    pub(super) fn with_mapper(&mut self, item: Locator, named: Option<&Identifier>) -> Checked<Locator> {
        let (name, ty) = (named.map_or(DEFAULT_MAPPER, |it| &it.name), item.element_type());
        let is_open =
            |(open, record): &(Name, RecordId)| &**open == name && ty.kind == TypeKind::Record(*record);
        if self.openmp.open_mapper.as_ref().is_some_and(is_open) {
            return Ok(Locator { is_recursive: true, ..item });
        }
        match (find(self.visible_mappers(), name, ty), named) {
            (Some(overload), _) => Ok(Locator { mapper: Some(overload.meaning.clone()?), ..item }),
            (None, Some(named)) if name != DEFAULT_MAPPER => {
                let error = Diagnostic::error(
                    "undeclared-name",
                    named.span,
                    format!("there is no mapper `{name}` for {}", self.quote(ty)),
                );
                self.report(with_suggestion(error, name, self.visible_mappers().map(|it| &*it.name.name)))
            }
            (None, _) => Ok(item),
        }
    }
}
