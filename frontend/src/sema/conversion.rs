//! From objects to values, and from one type to another (C11 6.3, 6.5.4 and 6.5.16.1).

use ferry_diagnostics::{Diagnostic, Span};

use super::constant::fold;
use super::types::{are_compatible, bare, promoted, promoted_argument, unsigned};
use super::{Checked, Sema};
use crate::ast::*;
use crate::syntax;

/// Converts a value. The caller has checked that C allows the conversion.
pub fn convert(value: Expression, to: &Type) -> Expression {
    if value.ty.kind == to.kind {
        return value;
    }
    fold(Expression {
        ty: to.unqualified(),
        span: value.span,
        kind: ExpressionKind::Convert(Box::new(value)),
    })
}

/// A `_Float16` has the range and precision of `float` until it is stored, or converted to its own type as here.
pub fn rounded(value: Expression) -> Expression {
    if !value.ty.is_half() {
        return value;
    }
    fold(Expression {
        ty: value.ty.clone(),
        span: value.span,
        kind: ExpressionKind::Convert(Box::new(value)),
    })
}

pub fn address_of(object: Expression, pointee: Type) -> Expression {
    Expression {
        ty: pointee.pointer_to(),
        span: object.span,
        kind: ExpressionKind::AddressOf(Box::new(object)),
    }
}

/// The type of a value after the integer promotions, which treat a narrow bit-field as an `int`.
pub fn promoted_type(value: &Expression) -> Type {
    let object = match &value.kind {
        ExpressionKind::Load(object) | ExpressionKind::Assign { target: object, .. } => object,
        ExpressionKind::Update(update) if !update.yields_old_value => &update.target,
        ExpressionKind::Comma(_, last) => return promoted_type(last),
        _ => value,
    };
    match (bits_of(object).map(|bits| bits.width), value.ty.as_integer()) {
        (Some(..32), _) => Type::INT,
        (Some(32), Some(integer)) => {
            if integer.is_signed() { Integer::Int } else { Integer::UnsignedInt }.into()
        }
        _ => promoted(&value.ty),
    }
}

pub fn promote(value: Expression) -> Expression {
    let ty = promoted_type(&value);
    convert(value, &ty)
}

pub fn promote_argument(value: Expression) -> Expression {
    let ty = promoted_argument(&promoted_type(&value));
    convert(value, &ty)
}

pub fn bits_of(object: &Expression) -> Option<BitField> {
    if let ExpressionKind::Member { bits, .. } = object.kind { bits } else { None }
}

/// Whether it designates an object or a function, rather than a value.
pub fn is_designator(expression: &Expression) -> bool {
    use ExpressionKind::*;
    matches!(
        expression.kind,
        Variable(_) | Function(_) | String(_) | Dereference(_) | Member { .. } | CompoundLiteral(..)
    )
}

pub fn is_lvalue(expression: &Expression) -> bool {
    match &expression.kind {
        ExpressionKind::Member { object, .. } => is_lvalue(object),
        _ => is_designator(expression),
    }
}

/// C11 6.3.2.3p3.
pub fn is_null_pointer_constant(value: &Expression) -> bool {
    match &value.kind {
        ExpressionKind::Convert(operand) => {
            value.ty.pointee() == Some(&Type::VOID) && operand.as_integer() == Some(0)
        }
        _ => value.as_integer() == Some(0),
    }
}

pub fn has_side_effects(expression: &Expression) -> bool {
    use ExpressionKind::*;
    expression.contains(&|it| {
        matches!(it.kind, Assign { .. } | Update(_) | Call { .. } | Builtin(..) | Block { .. })
    })
}

/// The situations in which C converts a value as if by assignment.
#[derive(Clone, Copy)]
pub enum Destination {
    Assignment,
    Initializer,
    Argument(usize),
    Result,
}

impl Destination {
    fn describe(self, from: &str, to: &str) -> String {
        match self {
            Self::Assignment => format!("{from} is assigned to {to}"),
            Self::Initializer => format!("{from} initializes {to}"),
            Self::Argument(index) => format!("argument {} is {from}, but the parameter is {to}", index + 1),
            Self::Result => format!("{from} is returned, but the function's result is {to}"),
        }
    }
}

impl Sema<'_> {
    pub(super) fn value(&mut self, expression: &syntax::Expression) -> Checked<Expression> {
        let expression = self.expression(expression)?;
        self.read(expression)
    }

    /// C11 6.3.2.1.
    pub(super) fn read(&mut self, expression: Expression) -> Checked<Expression> {
        let (ty, span) = (expression.ty.clone(), expression.span);
        match (&ty.kind, expression.kind) {
            (TypeKind::Void, ExpressionKind::Dereference(pointer)) => Ok(convert(*pointer, &Type::VOID)),
            (TypeKind::Function(_), ExpressionKind::Dereference(pointer)) => Ok(*pointer),
            (_, kind) => {
                let expression = Expression { kind, ..expression };
                match &ty.kind {
                    _ if !is_designator(&expression) => Ok(expression),
                    TypeKind::Array(element, _) => Ok(address_of(expression, Type::clone(element))),
                    TypeKind::Function(_) => Ok(address_of(expression, ty)),
                    _ => {
                        self.require_complete(&ty, span, "this object")?;
                        Ok(Expression {
                            kind: ExpressionKind::Load(Box::new(expression)),
                            ty: ty.unqualified(),
                            span,
                        })
                    }
                }
            }
        }
    }

    /// What must be evaluated of an operand whose value is not needed, if anything.
    pub(super) fn effects_of(&mut self, operand: Expression) -> Checked<Option<Expression>> {
        has_side_effects(&operand).then(|| Ok(convert(self.read(operand)?, &Type::VOID))).transpose()
    }

    pub(super) fn wrong_type<T>(&mut self, value: &Expression, subject: &str, wanted: &str) -> Checked<T> {
        self.error(
            "type-mismatch",
            value.span,
            format!("{subject} must be {wanted}, not {}", self.quote(&value.ty)),
        )
    }

    pub(super) fn integer_value(
        &mut self,
        expression: &syntax::Expression,
        subject: &str,
    ) -> Checked<Expression> {
        let value = self.value(expression)?;
        if value.ty.is_integer() { Ok(value) } else { self.wrong_type(&value, subject, "an integer") }
    }

    pub(super) fn condition(&mut self, expression: &syntax::Expression) -> Checked<Expression> {
        let value = self.value(expression)?;
        if value.ty.is_scalar() {
            Ok(value)
        } else {
            self.wrong_type(&value, "a condition", "a number or a pointer")
        }
    }

    pub(super) fn assignable(
        &mut self,
        value: Expression,
        to: &Type,
        destination: Destination,
    ) -> Checked<Expression> {
        let from = &value.ty;
        if from.kind != to.kind && self.have_like_lanes(from, to) {
            return Ok(self.reinterpret(value, to));
        }
        let doubt = match (&from.kind, &to.kind) {
            _ if from.is_arithmetic() && to.is_arithmetic() => None,
            (TypeKind::Record(from), TypeKind::Record(to)) if from == to => None,
            (TypeKind::Pointer(_), TypeKind::Integer(Integer::Bool)) => None,
            (_, TypeKind::Pointer(_)) if is_null_pointer_constant(&value) => None,
            // Vectors that differ only in alignment are one type in GCC.
            (TypeKind::Pointer(from), TypeKind::Pointer(to)) if self.have_like_lanes(from, to) => {
                pointer_doubt(from, &Type::VOID.qualified(to.qualifiers))
            }
            (TypeKind::Pointer(from), TypeKind::Pointer(to)) => pointer_doubt(from, to),
            (TypeKind::Pointer(_), TypeKind::Integer(_)) | (TypeKind::Integer(_), TypeKind::Pointer(_)) => {
                Some(("pointer-and-integer", "one is a pointer and the other is not"))
            }
            _ => {
                let message = format!("mismatched types: {}", self.describe(destination, from, to));
                let error = Diagnostic::error("type-mismatch", value.span, message);
                return self.report(with_indirection_help(error, from, to));
            }
        };
        if let Some((code, reason)) = doubt {
            let message = format!("{}: {reason}", self.describe(destination, from, to));
            self.diagnostics.push(with_indirection_help(
                Diagnostic::warning(code, value.span, message),
                from,
                to,
            ));
        }
        Ok(convert(value, to))
    }

    fn describe(&self, destination: Destination, from: &Type, to: &Type) -> String {
        destination.describe(&self.quote(from), &self.quote(&to.unqualified()))
    }

    pub(super) fn cast(
        &mut self,
        name: &syntax::TypeName,
        operand: &syntax::Expression,
        span: Span,
    ) -> Checked<Expression> {
        let (to, value) = (self.with_lengths(|sema| sema.type_name(name)), self.value(operand));
        let ((to, lengths), value) = (to?, value?);
        let from = &value.ty;
        if from.kind != to.kind && self.can_reinterpret(from, &to) {
            return Ok(after(lengths, self.reinterpret(value, &to)));
        }
        let is_address = |ty: &Type| ty.is_pointer() || ty.is_integer();
        let is_allowed = to.is_void()
            || (from.is_arithmetic() && to.is_arithmetic())
            || (is_address(from) && is_address(&to))
            || from.kind == to.kind;
        if !is_allowed {
            if self.fields_of(&to).iter().any(|field| field.ty.kind == from.kind) && self.is_union(&to) {
                return self.refuse(span, "casts to a union");
            }
            return self.error(
                "invalid-cast",
                span,
                format!("cannot cast {} to {}", self.quote(from), self.quote(&to)),
            );
        }
        // A cast to its own type still ends a bit-field's special promotion.
        let value = if to.is_integer() && promoted_type(&value) != promoted(&value.ty) {
            promote(value)
        } else {
            value
        };
        Ok(after(lengths, Expression { span, ..rounded(convert(value, &to)) }))
    }

    pub(super) fn is_union(&self, ty: &Type) -> bool {
        matches!(ty.kind, TypeKind::Record(id) if self.unit.types.records[id].is_union)
    }
}

/// An expression that runs `statements` and then yields `value`.
pub fn after(statements: Vec<Statement>, value: Expression) -> Expression {
    if statements.is_empty() {
        return value;
    }
    let (ty, span) = (value.ty.clone(), value.span);
    Expression { kind: ExpressionKind::Block { statements, value: Some(Box::new(value)) }, ty, span }
}

fn pointer_doubt(from: &Type, to: &Type) -> Option<(&'static str, &'static str)> {
    let differ_in_sign =
        matches!((from.as_integer(), to.as_integer()), (Some(a), Some(b)) if unsigned(a) == unsigned(b));
    if !(from.is_void() || to.is_void() || differ_in_sign || are_compatible(&bare(from), &bare(to))) {
        return Some(("incompatible-pointer", "they point to different types"));
    }
    let (from, to) = (from.innermost_element().qualifiers, to.innermost_element().qualifiers);
    let is_lost = (from.is_const && !to.is_const) || (from.is_volatile && !to.is_volatile);
    is_lost.then_some(("discarded-qualifier", "this discards a qualifier"))
}

fn with_indirection_help(diagnostic: Diagnostic, from: &Type, to: &Type) -> Diagnostic {
    let points_to =
        |pointer: &Type, ty: &Type| pointer.pointee().is_some_and(|it| it.kind == ty.kind && !ty.is_void());
    if points_to(to, from) {
        diagnostic.with_help("take its address with `&`")
    } else if points_to(from, to) {
        diagnostic.with_help("follow the pointer with `*`")
    } else {
        diagnostic
    }
}
