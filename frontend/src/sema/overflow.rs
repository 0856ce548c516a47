//! `__builtin_add_overflow` and its kin. The exact result fits 128 bits, and is compared with what its type keeps.

use ferry_diagnostics::Span;

use super::conversion::{Destination, after, convert};
use super::operator::compare;
use super::{Checked, Sema};
use crate::ast::*;
use crate::syntax;

#[derive(Clone, Copy)]
pub(super) struct Overflow {
    operator: BinaryOperator,
    /// The type of all three operands, if the name gives it, as `saddl` does.
    fixed: Option<Integer>,
    /// False for the `_p` forms, whose last argument only gives a type.
    stores: bool,
}

impl Overflow {
    /// `name` lacks `__builtin_`.
    pub fn named(name: &str) -> Option<Self> {
        use {BinaryOperator::*, Integer::*};
        let (stem, ending) = name.split_once("_overflow")?;
        let operators = [("add", Add), ("sub", Subtract), ("mul", Multiply)];
        let (affixes, operator) =
            operators.into_iter().find_map(|(word, it)| Some((stem.split_once(word)?, it)))?;
        let fixed = match (affixes, ending) {
            (("", ""), "" | "_p") => None,
            (("s", ""), "") => Some(Int),
            (("s", "l"), "") => Some(Long),
            (("s", "ll"), "") => Some(LongLong),
            (("u", ""), "") => Some(UnsignedInt),
            (("u", "l"), "") => Some(UnsignedLong),
            (("u", "ll"), "") => Some(UnsignedLongLong),
            _ => return None,
        };
        Some(Self { operator, fixed, stores: ending.is_empty() })
    }
}

impl Sema<'_> {
    pub(super) fn checked_arithmetic(
        &mut self,
        Overflow { operator, fixed, stores }: Overflow,
        [left, right, last]: &[syntax::Expression; 3],
        span: Span,
    ) -> Checked<Expression> {
        let mut operand = |operand| {
            let value = self.integer_value(operand, "an operand of an overflow builtin")?;
            Ok(if let Some(ty) = fixed { convert(value, &ty.into()) } else { value })
        };
        let (left, right) = (operand(left)?, operand(right)?);
        let mut last = self.value(last)?;
        if let Some(ty) = fixed {
            last = self.assignable(last, &Type::from(ty).pointer_to(), Destination::Argument(2))?;
        }
        let ty = if stores { last.ty.pointee().filter(|it| !it.qualifiers.is_const) } else { Some(&last.ty) };
        let Some(result) = ty.and_then(Type::as_integer).filter(|it| *it != Integer::Bool) else {
            let wanted = if stores { "a pointer to an integer" } else { "an integer" };
            return self.wrong_type(&last, "the last argument of an overflow builtin", wanted);
        };
        let types = [&left, &right].map(|it| it.ty.as_integer().unwrap_or(Integer::Int));
        let is_bit_field =
            last.operands().iter().any(|it| !stores && super::conversion::bits_of(it).is_some());
        if is_bit_field || types.iter().chain([&result]).any(|it| it.size() > 8) {
            return self.refuse(span, "the overflow builtins on `__int128` or the type of a bit-field");
        }
        let needs_top_bit = operator == BinaryOperator::Multiply && types.iter().all(|it| !it.is_signed());
        let wide = Type::from(if needs_top_bit { Integer::UnsignedInt128 } else { Integer::Int128 });

        let mut statements = Vec::new();
        let exact = self.arithmetic(operator, convert(left, &wide), convert(right, &wide), span)?;
        let exact = self.reusable(exact, &mut statements);
        let kept = convert(exact.clone(), &result.into());
        let effect = if stores {
            let (target, value) = (Box::new(self.dereference(last, span)?), Box::new(kept.clone()));
            Some(Expression { kind: ExpressionKind::Assign { target, value }, ty: result.into(), span })
        } else {
            self.effects_of(last)?
        };
        statements.extend(effect.map(|it| Statement { kind: StatementKind::Expression(it), span }));
        let differs = compare(Comparison::NotEqual, convert(kept, &wide), exact, span);
        Ok(after(statements, convert(differs, &Integer::Bool.into())))
    }
}
