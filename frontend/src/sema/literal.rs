//! Numbers, characters and strings as expressions (C11 6.4.4 and 6.4.5).

use ferry_diagnostics::Span;

use super::{Checked, Sema};
use crate::ast::*;
use crate::literal::{MALFORMED, character, code_units, element_of_prefix, integer, split_quotes};
use crate::real::Real;
use crate::syntax::Literal;

pub const COMPLEX_HALF: &str = "complex numbers of `_Float16`";

pub fn real_literal(real: Real, span: Span) -> Expression {
    Expression {
        kind: ExpressionKind::Float(real.convert(real.format.evaluated()).bits),
        ty: real.format.into(),
        span,
    }
}

/// The format that the suffix of a constant or of a builtin's name asks for.
pub fn format_of_suffix(suffix: &str) -> Option<Float> {
    match suffix {
        "f16" => Some(Float::Float16),
        "f" | "f32" => Some(Float::Float),
        "" | "f64" | "f32x" => Some(Float::Double),
        "l" | "w" | "f64x" => Some(Float::LongDouble),
        "q" | "f128" => Some(Float::Float128),
        _ => None,
    }
}

impl Sema<'_> {
    pub(super) fn plain_char(&self) -> Integer {
        if self.unit.rules.char_is_unsigned { Integer::CharWithoutSign } else { Integer::Char }
    }

    /// A string of `char`.
    pub(super) fn string_literal(&self, text: &str, span: Span) -> Expression {
        let ty = Type::from(self.plain_char()).array_of(Length::Fixed(text.len() as u64 + 1));
        Expression { kind: ExpressionKind::String([text.as_bytes(), b"\0"].concat().into()), ty, span }
    }

    pub(super) fn number(&mut self, literal: &Literal) -> Checked<Expression> {
        let text = String::from_utf8_lossy(&literal.text).to_ascii_lowercase().replace('\'', "");
        let is_hexadecimal = text.starts_with("0x");
        let number = if text.contains(['.', if is_hexadecimal { 'p' } else { 'e' }]) {
            floating(&text, is_hexadecimal, literal.span)
        } else {
            integer(&text).map(|(value, ty)| Expression::integer(value, ty, literal.span))
        };
        number.or_else(|complaint| {
            if let Some(feature) = refused_number(&text, is_hexadecimal, literal.span) {
                return self.refuse(literal.span, feature);
            }
            let message = format!("the number `{}` {complaint}", String::from_utf8_lossy(&literal.text));
            self.error("invalid-number", literal.span, message)
        })
    }

    pub(super) fn character(&mut self, Literal { text, span }: &Literal) -> Checked<Expression> {
        let (value, ty) = character(text, self.plain_char(), *span, self.diagnostics)
            .or_else(|error| self.report(*error))?;
        Ok(Expression::integer(value, ty, *span))
    }

    fn joined_units(&mut self, pieces: &[Literal], element: Integer) -> Checked<Vec<u32>> {
        let units = pieces.iter().map(|piece| code_units(&piece.text, element, piece.span, self.diagnostics));
        let units: Result<Vec<_>, _> = units.collect();
        units.map(|units| units.concat()).or_else(|error| self.report(*error))
    }

    pub(super) fn string(&mut self, pieces: &[Literal], span: Span) -> Checked<Expression> {
        let mut prefixes =
            pieces.iter().map(|piece| split_quotes(&piece.text).0).filter(|prefix| !prefix.is_empty());
        let prefix = prefixes.next().unwrap_or_default();
        if prefixes.any(|other| other != prefix) {
            return self.error("invalid-string", span, "strings with different prefixes cannot be joined");
        }
        let element = element_of_prefix(prefix);
        let mut units = self.joined_units(pieces, element)?;
        units.push(0);
        let width = element.size() as usize;
        let bytes = units.iter().flat_map(|unit| unit.to_le_bytes().into_iter().take(width));
        let element = if element == Integer::Char { self.plain_char() } else { element };
        let ty = Type::from(element).array_of(Length::Fixed(units.len() as u64));
        Ok(Expression { kind: ExpressionKind::String(bytes.collect()), ty, span })
    }

    /// A string that is meant for the compiler, such as an `asm` label.
    pub(super) fn text_of(&mut self, pieces: &[Literal]) -> Checked<String> {
        let units = self.joined_units(pieces, Integer::Char)?;
        Ok(String::from_utf8_lossy(&units.iter().map(|unit| *unit as u8).collect::<Vec<_>>()).into_owned())
    }
}

/// The feature that a number needs, if only its suffix is unknown here.
fn refused_number(text: &str, is_hexadecimal: bool, span: Span) -> Option<&'static str> {
    let is_real_with =
        |suffix| text.strip_suffix(suffix).is_some_and(|rest| floating(rest, is_hexadecimal, span).is_ok());
    if text.contains(['i', 'j']) && integer(&text.replacen(['i', 'j'], "", 1)).is_ok() {
        Some("complex integers")
    } else if ["f16i", "f16j", "if16", "jf16"].into_iter().any(is_real_with) {
        Some(COMPLEX_HALF)
    } else {
        ["df", "dd", "dl"].into_iter().any(is_real_with).then_some("decimal floats")
    }
}

fn floating(text: &str, is_hexadecimal: bool, span: Span) -> Result<Expression, &'static str> {
    let exponent = if is_hexadecimal { text.find('p').ok_or("needs an exponent")? } else { 0 };
    let in_number = |it: char| it.is_ascii_digit() || matches!(it, '.' | 'e' | 'p' | '+' | '-');
    let (number, suffix) =
        text.split_at(text[exponent..].find(|it| !in_number(it)).map_or(text.len(), |at| exponent + at));
    let imaginary = suffix.strip_prefix(['i', 'j']).or(suffix.strip_suffix(['i', 'j']));
    let format = format_of_suffix(imaginary.unwrap_or(suffix)).ok_or(MALFORMED)?;
    if imaginary.is_some() && format == Float::Float16 {
        return Err(MALFORMED);
    }
    if number.ends_with(['e', 'p', '+', '-']) {
        return Err("has no digits in its exponent");
    }
    let value = real_literal(Real::parse(number, format.evaluated()).ok_or(MALFORMED)?, span);
    let value = Expression { ty: format.into(), ..value };
    if imaginary.is_none() {
        return Ok(value);
    }
    let kind = ExpressionKind::Complex(Box::new(real_literal(Real::zero(format), span)), Box::new(value));
    Ok(Expression { kind, ty: TypeKind::Complex(format).into(), span })
}
