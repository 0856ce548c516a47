//! Unary, binary, conditional and assignment operators (C11 6.5.3 to 6.5.17).

use ferry_diagnostics::{Diagnostic, Span};

use super::constant::fold;
use super::conversion::{
    Destination, address_of, after, bits_of, convert, is_lvalue, is_null_pointer_constant, promote,
    promoted_type,
};
use super::types::{bare, common, composite};
use super::{Checked, Sema};
use crate::ast::*;
use crate::syntax::{self, Infix, Prefix};

/// Compares two values of the same type.
pub fn compare(comparison: Comparison, left: Expression, right: Expression, span: Span) -> Expression {
    fold(Expression {
        kind: ExpressionKind::Compare(comparison, Box::new(left), Box::new(right)),
        ty: Type::INT,
        span,
    })
}

/// `condition ? then : otherwise`, for two values of the same type.
pub fn choose(condition: Expression, then: Expression, otherwise: Expression, span: Span) -> Expression {
    let ty = then.ty.clone();
    let [condition, then, otherwise] = [condition, then, otherwise].map(Box::new);
    fold(Expression { kind: ExpressionKind::Conditional { condition, then, otherwise }, ty, span })
}

pub fn logical(operator: Infix, left: Expression, right: Expression, span: Span) -> Expression {
    let kind = if operator == Infix::And { ExpressionKind::And } else { ExpressionKind::Or };
    fold(Expression { kind: kind(Box::new(left), Box::new(right)), ty: Type::INT, span })
}

pub fn unary(operator: UnaryOperator, operand: Expression, span: Span) -> Expression {
    let ty = if operator == UnaryOperator::Not { Type::INT } else { operand.ty.clone() };
    fold(Expression { kind: ExpressionKind::Unary(operator, Box::new(operand)), ty, span })
}

pub fn common_type(left: &Expression, right: &Expression) -> Type {
    common(&promoted_type(left), &promoted_type(right))
}

impl Sema<'_> {
    pub(super) fn prefix(
        &mut self,
        operator: Prefix,
        operand: &syntax::Expression,
        span: Span,
    ) -> Checked<Expression> {
        let operand = self.expression(operand)?;
        match operator {
            Prefix::Address => return self.take_address(operand, span),
            Prefix::Real | Prefix::Imaginary => return self.complex_part(operator, operand, span),
            _ => {}
        }
        let value = self.read(operand)?;
        if self.is_vector(&value.ty) && matches!(operator, Prefix::Plus | Prefix::Minus | Prefix::Complement)
        {
            return self.prefix_on_lanes(operator, value, span);
        }
        self.prefix_on_value(operator, value, span)
    }

    pub(super) fn prefix_on_value(
        &mut self,
        operator: Prefix,
        value: Expression,
        span: Span,
    ) -> Checked<Expression> {
        let is_complex = matches!(value.ty.kind, TypeKind::Complex(_));
        match operator {
            Prefix::Dereference => self.dereference(value, span),
            Prefix::Not if value.ty.is_scalar() => Ok(unary(UnaryOperator::Not, value, span)),
            Prefix::Not => self.wrong_type(&value, "the operand of `!`", "a number or a pointer"),
            Prefix::Complement if value.ty.is_integer() || is_complex => {
                Ok(unary(UnaryOperator::Complement, promote(value), span))
            }
            Prefix::Complement => self.wrong_type(&value, "the operand of `~`", "an integer"),
            _ if !value.ty.is_arithmetic() => self.wrong_type(&value, "the operand of a sign", "a number"),
            Prefix::Minus => Ok(unary(UnaryOperator::Negate, promote(value), span)),
            _ => Ok(Expression { span, ..promote(value) }),
        }
    }

    pub(super) fn take_address(&mut self, object: Expression, span: Span) -> Checked<Expression> {
        if !is_lvalue(&object) {
            return self.error(
                "not-an-object",
                object.span,
                "this is a value, not an object, so it has no address",
            );
        }
        if bits_of(&object).is_some() {
            return self.error("invalid-operand", object.span, "a bit-field has no address");
        }
        let ty = object.ty.clone();
        Ok(match object.kind {
            // C11 6.5.3.2p3: `&*p` evaluates neither operator.
            ExpressionKind::Dereference(pointer) if !ty.is_array() && !self.is_complete(&ty) => {
                Expression { span, ..*pointer }
            }
            _ => Expression { span, ..address_of(object, ty) },
        })
    }

    fn complex_part(&mut self, operator: Prefix, operand: Expression, span: Span) -> Checked<Expression> {
        if let TypeKind::Complex(part) = operand.ty.kind {
            let offset = if operator == Prefix::Real { 0 } else { part.size() };
            let ty = Type::from(part).qualified(operand.ty.qualifiers);
            return Ok(Expression {
                kind: ExpressionKind::Member { object: Box::new(operand), offset, bits: None },
                ty,
                span,
            });
        }
        if !operand.ty.is_real() {
            return self.wrong_type(&operand, "the operand of `__real__` or `__imag__`", "a number");
        }
        if operator == Prefix::Real {
            return Ok(operand);
        }
        let zero = convert(Expression::integer(0, Integer::Int, span), &operand.ty);
        Ok(comma(self.read(operand)?, zero, span))
    }

    pub(super) fn infix(
        &mut self,
        operator: Infix,
        left: &syntax::Expression,
        right: &syntax::Expression,
        span: Span,
    ) -> Checked<Expression> {
        let check = if matches!(operator, Infix::And | Infix::Or) { Self::condition } else { Self::value };
        let (left, right) = (check(self, left), check(self, right));
        match operator {
            Infix::Arithmetic(operator) => self.arithmetic(operator, left?, right?, span),
            Infix::Compare(comparison) => self.comparison(comparison, left?, right?, span),
            Infix::And | Infix::Or => Ok(logical(operator, left?, right?, span)),
            Infix::Comma => Ok(comma(left?, right?, span)),
        }
    }

    pub(super) fn invalid_operands<T>(
        &mut self,
        symbol: &str,
        left: &Expression,
        right: &Expression,
        span: Span,
    ) -> Checked<T> {
        let message =
            format!("`{symbol}` cannot combine {} and {}", self.quote(&left.ty), self.quote(&right.ty));
        let error = Diagnostic::error("type-mismatch", span, message);
        let are_real = left.ty.is_real() && right.ty.is_real();
        self.report(match symbol {
            "%" if are_real => error.with_help("`fmod` gives the remainder of floating-point numbers"),
            "^" if are_real => error.with_help("`^` is the exclusive or; `pow` raises to a power"),
            _ => error,
        })
    }

    /// The types to which `operator` converts two arithmetic operands. The first is also the result's.
    fn operand_types(
        &mut self,
        operator: BinaryOperator,
        left: &Expression,
        right: &Expression,
        span: Span,
    ) -> Checked<(Type, Type)> {
        use BinaryOperator::*;
        let accepts = if matches!(operator, Add | Subtract | Multiply | Divide) {
            Type::is_arithmetic
        } else {
            Type::is_integer
        };
        if !accepts(&left.ty) || !accepts(&right.ty) {
            return self.invalid_operands(operator.symbol(), left, right, span);
        }
        if matches!(operator, ShiftLeft | ShiftRight) {
            return Ok((promoted_type(left), promoted_type(right)));
        }
        let ty = common_type(left, right);
        Ok((ty.clone(), ty))
    }

    pub(super) fn arithmetic(
        &mut self,
        operator: BinaryOperator,
        left: Expression,
        right: Expression,
        span: Span,
    ) -> Checked<Expression> {
        use {
            BinaryOperator::*,
            TypeKind::{Integer, Pointer},
        };
        match (&left.ty.kind, operator, &right.ty.kind) {
            _ if self.is_vector(&left.ty) || self.is_vector(&right.ty) => {
                self.infix_on_lanes(Infix::Arithmetic(operator), left, right, span)
            }
            (Pointer(_), Add | Subtract, Integer(_)) => self.offset(left, right, operator == Subtract, span),
            (Integer(_), Add, Pointer(_)) => self.offset(right, left, false, span),
            (Pointer(a), Subtract, Pointer(b)) if composite(&bare(a), &bare(b)).is_some() => {
                let (left, right) = (self.movable(left)?, self.movable(right)?);
                Ok(Expression {
                    kind: ExpressionKind::Distance(Box::new(left), Box::new(right)),
                    ty: Type::LONG,
                    span,
                })
            }
            _ => {
                let (ty, right_type) = self.operand_types(operator, &left, &right, span)?;
                let kind = ExpressionKind::Binary(
                    operator,
                    Box::new(convert(left, &ty)),
                    Box::new(convert(right, &right_type)),
                );
                Ok(fold(Expression { kind, ty, span }))
            }
        }
    }

    /// The type in which `pointer` moves. In GNU C, one to `void` or to a function moves in bytes.
    fn moving_type(&mut self, pointer: &Expression) -> Checked<Type> {
        match pointer.ty.pointee().filter(|it| !matches!(it.kind, TypeKind::Void | TypeKind::Function(_))) {
            Some(element) => self
                .require_complete(element, pointer.span, "what this points to")
                .map(|()| pointer.ty.unqualified()),
            None => Ok(Type::CHAR.pointer_to()),
        }
    }

    fn movable(&mut self, pointer: Expression) -> Checked<Expression> {
        let ty = self.moving_type(&pointer)?;
        Ok(convert(pointer, &ty))
    }

    pub(super) fn offset(
        &mut self,
        pointer: Expression,
        count: Expression,
        subtract: bool,
        span: Span,
    ) -> Checked<Expression> {
        let (ty, pointer) = (pointer.ty.clone(), Box::new(self.movable(pointer)?));
        let count = Box::new(convert(count, &Type::LONG));
        Ok(convert(
            Expression {
                ty: pointer.ty.clone(),
                kind: ExpressionKind::Offset { pointer, count, subtract },
                span,
            },
            &ty,
        ))
    }

    pub(super) fn comparison(
        &mut self,
        comparison: Comparison,
        left: Expression,
        right: Expression,
        span: Span,
    ) -> Checked<Expression> {
        if self.is_vector(&left.ty) || self.is_vector(&right.ty) {
            return self.infix_on_lanes(Infix::Compare(comparison), left, right, span);
        }
        let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
        let accepts = if is_equality { Type::is_arithmetic } else { Type::is_real };
        let ty = if accepts(&left.ty) && accepts(&right.ty) {
            Some(common_type(&left, &right))
        } else {
            self.common_pointer(&left, &right, span)
        };
        match ty {
            Some(ty) => Ok(compare(comparison, convert(left, &ty), convert(right, &ty), span)),
            None => self.invalid_operands(comparison.symbol(), &left, &right, span),
        }
    }

    /// The type in which a pointer meets another operand (C11 6.5.15p6).
    fn common_pointer(&mut self, left: &Expression, right: &Expression, span: Span) -> Option<Type> {
        let (code, ty) = match (left.ty.pointee(), right.ty.pointee()) {
            (Some(_), _) if is_null_pointer_constant(right) => return Some(left.ty.clone()),
            (_, Some(_)) if is_null_pointer_constant(left) => return Some(right.ty.clone()),
            (Some(a), Some(b)) => {
                let qualifiers = a.innermost_element().qualifiers.union(b.innermost_element().qualifiers);
                let pointee =
                    if a.is_void() || b.is_void() { Some(Type::VOID) } else { composite(&bare(a), &bare(b)) };
                match pointee {
                    Some(pointee) => return Some(pointee.qualified(qualifiers).pointer_to()),
                    None => ("incompatible-pointer", Type::VOID.pointer_to()),
                }
            }
            (Some(_), None) if right.ty.is_integer() => ("pointer-and-integer", left.ty.clone()),
            (None, Some(_)) if left.ty.is_integer() => ("pointer-and-integer", right.ty.clone()),
            _ => return None,
        };
        self.warn(code, span, format!("this mixes {} and {}", self.quote(&left.ty), self.quote(&right.ty)));
        Some(ty)
    }

    pub(super) fn conditional(
        &mut self,
        condition: &syntax::Expression,
        then: Option<&syntax::Expression>,
        otherwise: &syntax::Expression,
        span: Span,
    ) -> Checked<Expression> {
        let (condition, then, otherwise) =
            (self.condition(condition), then.map(|it| self.value(it)), self.value(otherwise));
        let mut statements = Vec::new();
        let (condition, then) = match then {
            Some(then) => (condition?, then?),
            None => {
                let condition = self.reusable(condition?, &mut statements);
                (condition.clone(), condition)
            }
        };
        let otherwise = otherwise?;
        let ty = match (&then.ty, &otherwise.ty) {
            (a, b) if a.is_arithmetic() && b.is_arithmetic() => Some(common_type(&then, &otherwise)),
            (a, b) if a.is_void() || b.is_void() => Some(Type::VOID),
            (a, b) if a == b => Some(a.clone()),
            _ => self.common_pointer(&then, &otherwise, span),
        };
        match ty {
            Some(ty) => {
                Ok(after(statements, choose(condition, convert(then, &ty), convert(otherwise, &ty), span)))
            }
            None => self.invalid_operands("?:", &then, &otherwise, span),
        }
    }

    /// An expression with the same value that can be evaluated many times, once `statements` have run.
    pub(super) fn reusable(&mut self, value: Expression, statements: &mut Vec<Statement>) -> Expression {
        if matches!(value.kind, ExpressionKind::Integer(_) | ExpressionKind::Float(_)) {
            return value;
        }
        if value.ty.is_half() {
            let ty = value.ty.clone();
            return convert(self.reusable(convert(value, &Float::Float.into()), statements), &ty);
        }
        let (variable, declaration) = self.temporary("operand", value);
        let value = self.load(variable, declaration.span);
        statements.push(declaration);
        value
    }

    pub(super) fn modifiable(&mut self, target: &syntax::Expression) -> Checked<Expression> {
        let target = self.expression(target)?;
        let span = target.span;
        if !is_lvalue(&target) || target.ty.as_function().is_some() {
            return self.error("not-an-object", span, "this is not an object, so it cannot be changed");
        }
        if target.ty.is_array() {
            let error = Diagnostic::error("not-an-object", span, "an array cannot be changed as a whole");
            return self.report(error.with_help("assign to its elements, or use `memcpy`"));
        }
        self.require_complete(&target.ty, span, "this object")?;
        if !self.has_const_part(&target.ty) {
            return Ok(target);
        }
        let read_only = |message| Diagnostic::error("read-only", span, message);
        self.report(match target.kind {
            _ if !target.ty.qualifiers.is_const => {
                read_only(format!("{} has a `const` member, so it cannot be changed", self.quote(&target.ty)))
            }
            ExpressionKind::Variable(id) => {
                let variable = &self.unit.variables[id];
                read_only(format!("`{}` is `const`, so it cannot be changed", variable.name))
                    .with_label(variable.span, "declared here")
            }
            _ => read_only(format!("this object is {}, so it cannot be changed", self.quote(&target.ty))),
        })
    }

    pub(super) fn assignment(
        &mut self,
        target: &syntax::Expression,
        operator: Option<BinaryOperator>,
        value: &syntax::Expression,
        span: Span,
    ) -> Checked<Expression> {
        let (target, value) = (self.modifiable(target), self.value(value));
        let (target, value) = (target?, value?);
        if let Some(operator) = operator {
            return self.update(target, operator, value, false, span);
        }
        let value = Box::new(self.assignable(value, &target.ty, Destination::Assignment)?);
        Ok(Expression {
            ty: target.ty.unqualified(),
            kind: ExpressionKind::Assign { target: Box::new(target), value },
            span,
        })
    }

    pub(super) fn step(
        &mut self,
        target: &syntax::Expression,
        operator: BinaryOperator,
        is_postfix: bool,
        span: Span,
    ) -> Checked<Expression> {
        let target = self.modifiable(target)?;
        if !target.ty.is_scalar() && !self.is_vector(&target.ty) {
            return self.wrong_type(
                &target,
                &format!("the operand of `{0}{0}`", operator.symbol()),
                "a number or a pointer",
            );
        }
        self.update(target, operator, Expression::integer(1, Integer::Int, span), is_postfix, span)
    }

    fn update(
        &mut self,
        target: Expression,
        operator: BinaryOperator,
        operand: Expression,
        yields_old_value: bool,
        span: Span,
    ) -> Checked<Expression> {
        if self.is_vector(&target.ty) {
            return self.update_lanes(target, operator, operand, yields_old_value, span);
        }
        let ty = target.ty.unqualified();
        let moves_pointer = ty.is_pointer()
            && operand.ty.is_integer()
            && matches!(operator, BinaryOperator::Add | BinaryOperator::Subtract);
        let (computation, operand_type) = if moves_pointer {
            (self.moving_type(&target)?, Type::LONG)
        } else {
            self.operand_types(operator, &target, &operand, span)?
        };
        let update = Update {
            target,
            operator,
            operand: convert(operand, &operand_type),
            computation,
            yields_old_value,
        };
        Ok(Expression { kind: ExpressionKind::Update(Box::new(update)), ty, span })
    }
}

pub fn comma(first: Expression, last: Expression, span: Span) -> Expression {
    Expression { ty: last.ty.clone(), kind: ExpressionKind::Comma(Box::new(first), Box::new(last)), span }
}
