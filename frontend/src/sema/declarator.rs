//! Declarators and type names (C11 6.7.6 and 6.7.7).

use std::sync::Arc;

use ferry_diagnostics::{Diagnostic, Span};

use super::conversion::convert;
use super::scope::{Scope, Symbol};
use super::specifier::{Attributes, Specified, qualifiers_in};
use super::types::without_variable_lengths;
use super::{Checked, Sema};
use crate::ast::*;
use crate::syntax::{self, ArrayLength, Declarator, Derivation, DerivationKind, SpecifierKind, StorageClass};

pub const MAX_OBJECT_SIZE: u64 = i64::MAX as u64;
const MAX_DERIVATIONS: usize = 256;
/// Typedefs can double a function type's size at each step, and comparing or spelling it visits every part.
const MAX_TYPE_PARTS: usize = 20_000;

/// What a function's body needs of its parameter list.
#[derive(Default)]
pub(super) struct Parameters {
    pub variables: Vec<VariableId>,
    pub lengths: Vec<Statement>,
    pub scope: Scope,
}

fn derivation_count(ty: &Type) -> usize {
    let inner = std::iter::successors(Some(ty), |ty| match &ty.kind {
        TypeKind::Pointer(inner) | TypeKind::Array(inner, _) => Some(inner),
        TypeKind::Function(function) => Some(&function.result),
        _ => None,
    });
    inner.count()
}

fn has_too_many_parts(ty: &Type) -> bool {
    let mut unvisited = vec![ty];
    for _ in 0..MAX_TYPE_PARTS {
        match unvisited.pop().map(|ty| &ty.kind) {
            Some(TypeKind::Pointer(inner) | TypeKind::Array(inner, _)) => unvisited.push(inner),
            Some(TypeKind::Function(function)) => {
                unvisited.extend(function.parameters.iter().flatten().chain([&function.result]));
            }
            Some(_) => {}
            None => return false,
        }
    }
    !unvisited.is_empty()
}

impl Sema<'_> {
    /// Collects the declarations of the array lengths that `check` meets.
    pub(super) fn with_lengths<T>(
        &mut self,
        check: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<(T, Vec<Statement>)> {
        let outer = std::mem::take(&mut self.lengths);
        let result = check(self);
        let lengths = std::mem::replace(&mut self.lengths, outer);
        Ok((result?, lengths))
    }

    pub(super) fn type_name(&mut self, name: &syntax::TypeName) -> Checked<Type> {
        Ok(self.aligned_type_name(name)?.0)
    }

    /// Checks a type name. Also returns the alignment that a typedef gives it.
    pub(super) fn aligned_type_name(&mut self, name: &syntax::TypeName) -> Checked<(Type, Option<u64>)> {
        let specified = self.type_specifiers(&name.specifiers)?;
        let align = specified.inherited_align(&name.declarator);
        Ok((self.attributed_type(&specified, &specified.attributes, &name.declarator)?, align))
    }

    /// For a type name whose array lengths are never evaluated.
    pub(super) fn unevaluated_type_name(&mut self, name: &syntax::TypeName) -> Checked<Type> {
        Ok(self.with_lengths(|sema| sema.type_name(name))?.0)
    }

    pub(super) fn align_of_type_name(&mut self, name: &syntax::TypeName) -> Checked<u64> {
        let specified = self.type_specifiers(&name.specifiers)?;
        let (ty, _) = self.with_lengths(|sema| sema.declarator(specified.ty.clone(), &name.declarator))?;
        if !ty.is_void() {
            self.require_complete(&ty, name.span, "this operand")?;
        }
        Ok(specified.inherited_align(&name.declarator).unwrap_or(self.unit.types.align_of(&ty)))
    }

    /// The type that `declarator` declares, after the attributes that change a type.
    pub(super) fn attributed_type(
        &mut self,
        specified: &Specified,
        attributes: &Attributes,
        declarator: &Declarator,
    ) -> Checked<Type> {
        let base = match attributes.vector_size {
            Some((bytes, span)) => self.vector_type(&specified.ty, bytes, span)?,
            None => specified.ty.clone(),
        };
        Ok(attributes.resize(self.declarator(base, declarator)?))
    }

    pub(super) fn declarator(&mut self, base: Type, declarator: &Declarator) -> Checked<Type> {
        self.derive_all(base, &declarator.derivations)
    }

    pub(super) fn derive_all(&mut self, base: Type, derivations: &[Derivation]) -> Checked<Type> {
        if let Some(first) = derivations.first()
            && derivation_count(&base) + derivations.len() > MAX_DERIVATIONS
        {
            let message = format!("this type is derived in more than {MAX_DERIVATIONS} steps");
            return self.error("too-deep", first.span, message);
        }
        derivations.iter().rev().try_fold(base, |ty, derivation| self.derive(ty, derivation))
    }

    fn derive(&mut self, inner: Type, derivation: &Derivation) -> Checked<Type> {
        let span = derivation.span;
        match &derivation.kind {
            DerivationKind::Pointer(modifiers) => {
                for modifier in modifiers {
                    match modifier.kind {
                        SpecifierKind::Aligned(_) => {
                            self.refuse(modifier.span, "the `aligned` attribute directly after `*`")?
                        }
                        SpecifierKind::VectorSize(_) => {
                            self.refuse(modifier.span, "the `vector_size` attribute directly after `*`")?
                        }
                        _ => {}
                    }
                }
                Ok(inner.pointer_to().qualified(qualifiers_in(modifiers)))
            }
            DerivationKind::Array(_, length) => self.array(inner, length, span),
            DerivationKind::Function { parameters, is_variadic } => {
                // The variables of a prototype are needed only while it is read.
                let mark = self.unit.variables.len();
                let (ty, _) = self.prototype(inner, parameters, *is_variadic, span)?;
                if self.unit.variables.raw[mark..].iter().all(|it| matches!(it.storage, Storage::Automatic)) {
                    (mark..self.unit.variables.len()).for_each(|id| drop(self.constants.remove(&id.into())));
                    self.unit.variables.truncate(mark);
                }
                Ok(ty)
            }
            DerivationKind::OldStyleFunction(names) => match names.first() {
                Some(name) => self.undeclared(name, true),
                None => self.function_type(inner, None, false, span),
            },
        }
    }

    fn array(&mut self, element: Type, length: &ArrayLength, span: Span) -> Checked<Type> {
        self.require_complete(&element, span, "an element of this array")?;
        let length = match length {
            ArrayLength::Omitted => Length::Unknown,
            ArrayLength::Star if self.body.open_prototypes == 0 => {
                return self.error("variable-length", span, "`[*]` can only stand in a prototype");
            }
            ArrayLength::Star => Length::Variable(self.hidden_variable("length", Type::SIZE, span)),
            ArrayLength::Given(length) => self.array_length(length)?,
        };
        if let (Length::Fixed(length), Some(size)) = (length, self.unit.types.size_of(&element))
            && size.checked_mul(length).is_none_or(|size| size > MAX_OBJECT_SIZE)
        {
            return self.error("too-large", span, "this array is too large");
        }
        Ok(element.array_of(length))
    }

    fn array_length(&mut self, length: &syntax::Expression) -> Checked<Length> {
        let (value, span) = (self.integer_value(length, "the length of an array")?, length.span);
        // Like clang, let a `const` variable give the length where no variable length is possible.
        match self.evaluate_integer(&value, self.is_at_file_scope()) {
            Some(length @ ..0) => {
                self.error("invalid-length", span, format!("the length of this array is {length}"))
            }
            Some(length) => Ok(Length::Fixed(u64::try_from(length).unwrap_or(u64::MAX))),
            None if self.is_at_file_scope() => self.error(
                "not-constant",
                span,
                "the length of an array outside a function must be a constant",
            ),
            None => {
                let (variable, declaration) = self.temporary("length", convert(value, &Type::SIZE));
                self.lengths.push(declaration);
                Ok(Length::Variable(variable))
            }
        }
    }

    pub(super) fn function_type(
        &mut self,
        result: Type,
        parameters: Option<Vec<Type>>,
        is_variadic: bool,
        span: Span,
    ) -> Checked<Type> {
        if matches!(result.kind, TypeKind::Array(..) | TypeKind::Function(_)) {
            let error = Diagnostic::error(
                "invalid-type",
                span,
                format!("a function cannot return {}", self.quote(&result)),
            );
            return self.report(error.with_help("return a pointer instead"));
        }
        let function = FunctionType { result: result.unqualified(), parameters, is_variadic };
        let ty = TypeKind::Function(Arc::new(function)).into();
        if has_too_many_parts(&ty) {
            return self.error("too-deep", span, format!("this type has more than {MAX_TYPE_PARTS} parts"));
        }
        Ok(ty)
    }

    pub(super) fn prototype(
        &mut self,
        result: Type,
        parameters: &[syntax::Parameter],
        is_variadic: bool,
        span: Span,
    ) -> Checked<(Type, Parameters)> {
        self.body.open_prototypes += 1;
        let (declared, scope) = self.reenter_scope(Scope::default(), |sema| {
            sema.with_lengths(|sema| sema.each(parameters, Self::parameter))
        });
        self.body.open_prototypes -= 1;
        let (mut variables, lengths) = declared?;
        if let Some(void) = variables.iter().map(|id| &self.unit.variables[*id]).find(|it| it.ty.is_void()) {
            if variables.len() > 1 || is_variadic || !void.is_hidden {
                return self.error("invalid-type", void.span, "a parameter cannot have the type `void`");
            }
            variables.clear();
            self.unit.variables.pop();
        }
        let types =
            variables.iter().map(|id| without_variable_lengths(&self.unit.variables[*id].ty).unqualified());
        let ty = self.function_type(result, Some(types.collect()), is_variadic, span)?;
        Ok((ty, Parameters { variables, lengths, scope }))
    }

    fn parameter(&mut self, parameter: &syntax::Parameter) -> Checked<VariableId> {
        let variable = self.specifiers(&parameter.specifiers).and_then(|specified| {
            let span = parameter.specifiers[0].span;
            self.declare_parameter(&specified, &parameter.declarator, &parameter.attributes, span)
        });
        if let (Err(_), Some(name)) = (variable, &parameter.declarator.name) {
            self.bind_invalid(name);
        }
        variable
    }

    pub(super) fn declare_parameter(
        &mut self,
        specified: &Specified,
        declarator: &Declarator,
        attributes: &[syntax::Specifier],
        span: Span,
    ) -> Checked<VariableId> {
        if let Some((_, span)) = specified.storage.filter(|(class, _)| *class != StorageClass::Register) {
            return self.error(
                "invalid-specifier",
                span,
                "a parameter can have no storage class but `register`",
            );
        }
        let attributes = self.attributes(specified.attributes.clone(), attributes)?;
        let ty = self.attributed_type(specified, &attributes, declarator)?;
        // C11 6.7.6.3p7: arrays and functions are passed as pointers.
        let ty = match (&ty.kind, declarator.derivations.first().map(|it| &it.kind)) {
            (TypeKind::Array(element, _), Some(DerivationKind::Array(modifiers, _))) => {
                Type::from(TypeKind::Pointer(element.clone())).qualified(qualifiers_in(modifiers))
            }
            (TypeKind::Array(element, _), _) => TypeKind::Pointer(element.clone()).into(),
            (TypeKind::Function(_), _) => ty.pointer_to(),
            _ => ty,
        };
        let Some(name) = &declarator.name else { return Ok(self.hidden_variable("parameter", ty, span)) };
        let id = self.new_variable(name, ty, attributes.align, Storage::Automatic);
        self.bind(name, Symbol::Variable(id))?;
        Ok(id)
    }
}
