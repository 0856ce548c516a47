//! Function calls (C11 6.5.2.2).

use ferry_diagnostics::{Diagnostic, Span};

use super::conversion::{Destination, is_null_pointer_constant, promote_argument};
use super::types::{are_compatible, bare};
use super::{Checked, Sema};
use crate::ast::*;
use crate::syntax;

pub fn count_of_arguments(count: usize) -> String {
    format!("{count} argument{}", if count == 1 { "" } else { "s" })
}

impl Sema<'_> {
    pub(super) fn call(
        &mut self,
        callee: &syntax::Expression,
        arguments: &[syntax::Expression],
        span: Span,
    ) -> Checked<Expression> {
        if let syntax::ExpressionKind::Name(name) = &callee.kind
            && let Some(expansion) = match name.name.strip_prefix("__builtin_") {
                Some(builtin) => self.expand_builtin(builtin, arguments, span),
                None => self.expand_atomic(&name.name, arguments, span),
            }
        {
            return expansion;
        }
        if let Some(call) = self.call_with_variants(callee, arguments, span) {
            return call;
        }
        let (callee, arguments) = (self.value(callee), self.each(arguments, Self::value));
        self.call_with_values(callee?, arguments?, span)
    }

    /// A call of one of OpenMP's routines, which the program need not have declared.
    pub(super) fn routine_call(
        &mut self,
        name: &str,
        arguments: Vec<Expression>,
        span: Span,
    ) -> Checked<Expression> {
        let function = self.library_builtin(&syntax::Identifier { name: name.into(), span })?;
        self.direct_call(function, arguments, span)
    }

    pub(super) fn direct_call(
        &mut self,
        id: FunctionId,
        arguments: Vec<Expression>,
        span: Span,
    ) -> Checked<Expression> {
        self.first_uses.entry(id).or_insert(span);
        let callee =
            Expression { kind: ExpressionKind::Function(id), ty: self.unit.functions[id].ty.clone(), span };
        let callee = self.read(callee)?;
        self.call_with_values(callee, arguments, span)
    }

    pub(super) fn call_with_values(
        &mut self,
        callee: Expression,
        arguments: Vec<Expression>,
        span: Span,
    ) -> Checked<Expression> {
        let Some(function) = callee.ty.pointee().and_then(Type::as_function).cloned() else {
            return self.wrong_type(&callee, "what is called", "a function");
        };
        let parameters = function.parameters.as_deref().unwrap_or_default();
        let takes_more = function.is_variadic || function.parameters.is_none();
        if arguments.len() < parameters.len() || (arguments.len() > parameters.len() && !takes_more) {
            return self.report(self.wrong_argument_count(&callee, &function, arguments.len(), span));
        }
        if !function.result.is_void() {
            self.require_complete(&function.result, span, "the result of this call")?;
        }
        let arguments = self.each(arguments.into_iter().enumerate(), |sema, (index, argument)| {
            sema.require_complete(&argument.ty, argument.span, "this argument")?;
            match parameters.get(index) {
                Some(parameter) => sema.pass(argument, parameter, index),
                None => Ok(promote_argument(argument)),
            }
        })?;
        let named = callee.operands().into_iter().find_map(|operand| match operand.kind {
            ExpressionKind::Function(id) => Some(id),
            _ => None,
        });
        self.require_known_passing(named, &TypeKind::Function(function.clone()).into(), &arguments, span)?;
        Ok(Expression {
            kind: ExpressionKind::Call { callee: Box::new(callee), arguments },
            ty: function.result.clone(),
            span,
        })
    }

    fn wrong_argument_count(
        &self,
        callee: &Expression,
        ty: &FunctionType,
        given: usize,
        span: Span,
    ) -> Diagnostic {
        let function = callee.operands().into_iter().find_map(|operand| match operand.kind {
            ExpressionKind::Function(id) => Some(&self.unit.functions[id]),
            _ => None,
        });
        let subject = function.map_or("this function".to_owned(), |it| format!("`{}`", it.name));
        let wanted = count_of_arguments(ty.parameters.as_ref().map_or(0, Vec::len));
        let message =
            format!("{subject} takes {}{wanted}, not {given}", if ty.is_variadic { "at least " } else { "" });
        let error = Diagnostic::error("argument-count", span, message);
        function.into_iter().fold(error, |error, it| error.with_label(it.span, "declared here"))
    }

    fn pass(&mut self, argument: Expression, parameter: &Type, index: usize) -> Checked<Expression> {
        let is_transparent =
            matches!(parameter.kind, TypeKind::Record(id) if self.transparent_unions.contains(&id));
        let accepts = |field: &&Field| match (field.ty.pointee(), argument.ty.pointee()) {
            (Some(to), Some(from)) => from.is_void() || are_compatible(&bare(to), &bare(from)),
            (Some(_), None) => is_null_pointer_constant(&argument),
            _ => field.ty.kind == argument.ty.kind,
        };
        let Some(member) = self.fields_of(parameter).iter().filter(|_| is_transparent).find(accepts).cloned()
        else {
            return self.assignable(argument, parameter, Destination::Argument(index));
        };
        let span = argument.span;
        let initializer =
            Initializer::of(self.assignable(argument, &member.ty, Destination::Argument(index))?);
        let kind = ExpressionKind::CompoundLiteral(
            self.hidden_variable("literal", parameter.clone(), span),
            initializer,
        );
        self.read(Expression { kind, ty: parameter.clone(), span })
    }
}
