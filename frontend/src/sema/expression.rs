//! Expressions other than operators and calls (C11 6.5.1 to 6.5.3).

use ferry_diagnostics::{Diagnostic, Span};

use super::conversion::{after, bits_of, convert};

use super::scope::Symbol;
use super::types::{are_compatible, bare};
use super::{Checked, Reported, Sema};
use crate::ast::*;
use crate::syntax::{self, Designator, ExpressionKind as Syntax, Identifier, Operand};

impl Sema<'_> {
    /// Checks an expression, which may designate an object. `value` does the same, and then reads that object.
    pub(super) fn expression(&mut self, expression: &syntax::Expression) -> Checked<Expression> {
        let checked = self.unguarded_expression(expression)?;
        if !self.body.rules.uses_environment() || !matches!(checked.kind, ExpressionKind::Float(_)) {
            return Ok(checked);
        }
        // C11 F.8.4: arithmetic on constants then happens at run time. A conversion keeps it from being folded.
        Ok(Expression {
            ty: checked.ty.clone(),
            span: checked.span,
            kind: ExpressionKind::Convert(Box::new(checked)),
        })
    }

    fn unguarded_expression(&mut self, expression: &syntax::Expression) -> Checked<Expression> {
        let span = expression.span;
        match &expression.kind {
            Syntax::Name(name) => self.name(name, span),
            Syntax::Number(literal) => self.number(literal),
            Syntax::Character(literal) => self.character(literal),
            Syntax::String(pieces) => self.string(pieces, span),
            Syntax::Statements(items) => self.statement_expression(items, span),
            Syntax::Generic(control, associations) => self.generic(control, associations),
            Syntax::VaArg(list, name) => self.va_arg(list, name, span),
            Syntax::ConvertVector(value, name) => self.convert_lanes(value, name, span),
            Syntax::OffsetOf(name, member, designators) => self.offset_of(name, member, designators, span),
            Syntax::TypesCompatible(a, b) => self.types_compatible(a, b, span),
            Syntax::CompoundLiteral(name, list) => self.compound_literal(name, list, span),
            Syntax::Index(array, index) => self.index(array, index, span),
            Syntax::Section { .. } => self.error(
                "misplaced-section",
                span,
                "an array section can only be a whole item in an OpenMP clause",
            ),
            Syntax::Shaped(..) => self.error(
                "misplaced-section",
                span,
                "a pointer can be given a shape only in an item of `to`, `from`, `depend` or `affinity`",
            ),
            Syntax::Call(callee, arguments) => self.call(callee, arguments, span),
            Syntax::Member(object, name) => self.dot(object, name, span).map(|it| self.aliased(it)),
            Syntax::Arrow(pointer, name) => self.arrow(pointer, name, span).map(|it| self.aliased(it)),
            Syntax::Step { target, operator, is_postfix } => self.step(target, *operator, *is_postfix, span),
            Syntax::Prefix(operator, operand) => self.prefix(*operator, operand, span),
            Syntax::SizeOf(operand) => self.size_of(operand, span),
            Syntax::AlignOf(operand) => self.align_of(operand, span),
            Syntax::Cast(name, operand) => self.cast(name, operand, span),
            Syntax::Infix(operator, left, right) => self.infix(*operator, left, right, span),
            Syntax::Conditional(condition, then, otherwise) => {
                self.conditional(condition, then.as_ref(), otherwise, span)
            }
            Syntax::Assign(target, operator, value) => self.assignment(target, *operator, value, span),
            Syntax::LabelAddress(label) => self.label_address(label, span),
            Syntax::Invalid => Err(Reported),
        }
    }

    pub(super) fn name(&mut self, name: &Identifier, span: Span) -> Checked<Expression> {
        match self.lookup(&name.name) {
            Some(&Symbol::Variable(id)) => Ok(self.variable(id, span)),
            Some(&Symbol::Function(id)) => Ok(self.function(id, span)),
            Some(&Symbol::Enumerator(value, ty)) => Ok(Expression::integer(value, ty, span)),
            Some(Symbol::Invalid) => Err(Reported),
            None if matches!(&*name.name, "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") => {
                let literal = self
                    .string_literal(self.body.function.map_or("", |id| &self.unit.functions[id].name), span);
                Ok(Expression { ty: literal.ty.qualified(Qualifiers::CONST), ..literal })
            }
            None if ["__builtin_", "__sync_", "__atomic_"]
                .iter()
                .any(|prefix| name.name.starts_with(prefix)) =>
            {
                self.library_builtin(name).map(|id| self.function(id, span))
            }
            Some(Symbol::Typedef(..)) | None => self.undeclared(name, false),
        }
    }

    fn function(&mut self, id: FunctionId, span: Span) -> Expression {
        self.first_uses.entry(id).or_insert(span);
        Expression { kind: ExpressionKind::Function(id), ty: self.unit.functions[id].ty.clone(), span }
    }

    fn generic(
        &mut self,
        control: &syntax::Expression,
        associations: &[(Option<syntax::TypeName>, syntax::Expression)],
    ) -> Checked<Expression> {
        let ty = self.value(control)?.ty;
        let (mut chosen, mut default) = (None, None);
        for (name, result) in associations {
            match name {
                None => default = Some(result),
                // The first match wins, since `_Float32` and `float` are one type here, and glibc lists both.
                Some(name) if are_compatible(&self.unevaluated_type_name(name)?, &ty) => {
                    chosen = chosen.or(Some(result))
                }
                Some(_) => {}
            }
        }
        match chosen.or(default) {
            Some(result) => self.expression(result),
            None => self.error(
                "type-mismatch",
                control.span,
                format!("`_Generic` has no association for {}", self.quote(&ty)),
            ),
        }
    }

    fn types_compatible(
        &mut self,
        a: &syntax::TypeName,
        b: &syntax::TypeName,
        span: Span,
    ) -> Checked<Expression> {
        let (a, b) = (self.unevaluated_type_name(a)?, self.unevaluated_type_name(b)?);
        Ok(Expression::integer(are_compatible(&bare(&a), &bare(&b)).into(), Integer::Int, span))
    }

    fn offset_of(
        &mut self,
        name: &syntax::TypeName,
        member: &Identifier,
        designators: &[Designator],
        span: Span,
    ) -> Checked<Expression> {
        let pointer = self.unevaluated_type_name(name)?.pointer_to();
        let start = self.dereference(convert(Expression::integer(0, Integer::Int, span), &pointer), span)?;
        let mut object = self.select(start, member, span)?;
        for designator in designators {
            object = match designator {
                Designator::Member(member) => self.select(object, member, span)?,
                Designator::Index(index, _) => {
                    let (array, index) = (self.read(object)?, self.value(index)?);
                    self.element(array, index, span)?
                }
            };
        }
        let offset = convert(self.take_address(object, span)?, &Type::SIZE);
        Ok(self
            .evaluate_integer(&offset, false)
            .map_or(offset, |it| Expression::integer(it, Integer::UnsignedLong, span)))
    }

    fn compound_literal(
        &mut self,
        name: &syntax::TypeName,
        list: &syntax::BracedList,
        span: Span,
    ) -> Checked<Expression> {
        let (ty, lengths) = self.with_lengths(|sema| sema.type_name(name))?;
        if !lengths.is_empty() && !ty.has_variable_size() {
            return self.refuse(span, "a compound literal whose type name holds a variable length");
        }
        let (ty, initializer) = self.braced_initializer(&ty, list)?;
        if !self.is_at_file_scope() && !self.in_static_initializer {
            let id = self.hidden_variable("literal", ty.clone(), span);
            return Ok(Expression { kind: ExpressionKind::CompoundLiteral(id, initializer), ty, span });
        }
        let storage = StaticStorage {
            definition: Some(self.static_pieces(&ty, &initializer)?),
            ..self.unnamed_storage("literal")
        };
        let id = self.hidden_variable("literal", ty, span);
        self.unit.variables[id].storage = Storage::Static(storage);
        Ok(self.variable(id, span))
    }

    fn index(
        &mut self,
        array: &syntax::Expression,
        index: &syntax::Expression,
        span: Span,
    ) -> Checked<Expression> {
        let array = self.expression(array).and_then(|array| self.read(self.lanes_as_array(array)));
        let index = self.value(index);
        self.element(array?, index?, span)
    }

    pub(super) fn element(
        &mut self,
        array: Expression,
        index: Expression,
        span: Span,
    ) -> Checked<Expression> {
        let (array, index) =
            if index.ty.is_pointer() && array.ty.is_integer() { (index, array) } else { (array, index) };
        if !array.ty.is_pointer() {
            return self.wrong_type(&array, "what is subscripted", "an array or a pointer");
        }
        if !index.ty.is_integer() {
            return self.wrong_type(&index, "a subscript", "an integer");
        }
        let pointer = self.offset(array, index, false, span)?;
        self.dereference(pointer, span)
    }

    pub(super) fn dereference(&mut self, pointer: Expression, span: Span) -> Checked<Expression> {
        match pointer.ty.pointee() {
            Some(ty) => {
                Ok(Expression { ty: ty.clone(), kind: ExpressionKind::Dereference(Box::new(pointer)), span })
            }
            None => self.wrong_type(&pointer, "the operand of `*`", "a pointer"),
        }
    }

    fn dot(&mut self, object: &syntax::Expression, name: &Identifier, span: Span) -> Checked<Expression> {
        let object = self.expression(object)?;
        if object.ty.pointee().is_some_and(|it| matches!(it.kind, TypeKind::Record(_))) {
            let error =
                Diagnostic::error("type-mismatch", span, format!("{} is a pointer", self.quote(&object.ty)));
            return self.report(error.with_help(format!("write `->{}`", name.name)));
        }
        self.select(object, name, span)
    }

    fn arrow(&mut self, pointer: &syntax::Expression, name: &Identifier, span: Span) -> Checked<Expression> {
        let pointer = self.value(pointer)?;
        if !pointer.ty.is_pointer() {
            let error = Diagnostic::error(
                "type-mismatch",
                span,
                format!("{} is not a pointer", self.quote(&pointer.ty)),
            );
            let is_record = matches!(pointer.ty.kind, TypeKind::Record(_));
            return self.report(if is_record {
                error.with_help(format!("write `.{}`", name.name))
            } else {
                error
            });
        }
        let pointer_span = pointer.span;
        let object = self.dereference(pointer, pointer_span)?;
        self.select(object, name, span)
    }

    fn select(&mut self, object: Expression, name: &Identifier, span: Span) -> Checked<Expression> {
        let Field { ty, offset, bits, .. } = self.member_named(&object.ty, name)?;
        Ok(Expression { kind: ExpressionKind::Member { object: Box::new(object), offset, bits }, ty, span })
    }

    fn size_of(&mut self, operand: &Operand, span: Span) -> Checked<Expression> {
        let (ty, statements) = match operand {
            Operand::Type(name) => self.with_lengths(|sema| sema.type_name(name))?,
            Operand::Expression(operand) => {
                let operand = self.expression(operand)?;
                if bits_of(&operand).is_some() {
                    return self.error("invalid-operand", span, "a bit-field has no size in bytes");
                }
                let ty = operand.ty.clone();
                let effects = if ty.has_variable_size() { self.effects_of(operand)? } else { None };
                (
                    ty,
                    effects
                        .map(|it| Statement { kind: StatementKind::Expression(it), span })
                        .into_iter()
                        .collect(),
                )
            }
        };
        if !matches!(ty.kind, TypeKind::Void | TypeKind::Function(_)) {
            self.require_complete(&ty, span, "the operand of `sizeof`")?;
        }
        if ty.has_variable_size() {
            return Ok(after(
                statements,
                Expression { kind: ExpressionKind::SizeOf(ty), ty: Type::SIZE, span },
            ));
        }
        // In GNU C, `void` and functions have the size 1.
        Ok(Expression::integer(self.unit.types.size_of(&ty).unwrap_or(1).into(), Integer::UnsignedLong, span))
    }

    fn align_of(&mut self, operand: &Operand, span: Span) -> Checked<Expression> {
        let align = match operand {
            Operand::Type(name) => self.align_of_type_name(name)?,
            Operand::Expression(operand) => match self.expression(operand)? {
                Expression { kind: ExpressionKind::Variable(id), .. } => self.unit.variables[id].align,
                other => self.unit.types.promised_align(&other.ty),
            },
        };
        Ok(Expression::integer(align.into(), Integer::UnsignedLong, span))
    }
}
