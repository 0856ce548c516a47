//! Numbers, characters and strings (C11 6.4.4 and 6.4.5).

use ferry_diagnostics::Span;

use super::{Checked, Checker};
use crate::ast::*;
use crate::real::Real;
use crate::syntax::Literal;

pub fn real_literal(real: Real, span: Span) -> Expression {
    Expression { kind: ExpressionKind::Float(real.bits), ty: real.format.into(), span }
}

/// A string of `char`.
pub fn string_literal(text: &str, span: Span) -> Expression {
    let ty = Type::CHAR.array_of(Length::Fixed(text.len() as u64 + 1));
    Expression { kind: ExpressionKind::String([text.as_bytes(), b"\0"].concat().into()), ty, span }
}

/// The format that the suffix of a constant or of a builtin's name asks for.
pub fn format_of_suffix(suffix: &str) -> Option<Float> {
    match suffix {
        "f" | "f32" => Some(Float::Float),
        "" | "f64" | "f32x" => Some(Float::Double),
        "l" | "w" | "f64x" => Some(Float::LongDouble),
        "q" | "f128" => Some(Float::Float128),
        _ => None,
    }
}

/// The prefix of a character or string, and what stands between its quotes.
fn split_quotes(literal: &Literal) -> (&[u8], &[u8]) {
    let open = literal.text.iter().position(|byte| matches!(byte, b'"' | b'\'')).unwrap_or(0);
    (&literal.text[..open], literal.text.get(open + 1..literal.text.len() - 1).unwrap_or_default())
}

fn element_of_prefix(prefix: &[u8]) -> Integer {
    match prefix {
        b"L" => Integer::Int,
        b"u" => Integer::UnsignedShort,
        b"U" => Integer::UnsignedInt,
        _ => Integer::Char,
    }
}

fn encode(character: char, element: Integer, units: &mut Vec<u32>) {
    match element.size() {
        1 => units.extend(character.encode_utf8(&mut [0; 4]).bytes().map(u32::from)),
        2 => units.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| u32::from(*unit))),
        _ => units.push(character.into()),
    }
}

/// Reads at most `most` digits. Returns their value, capped, and their number.
fn leading_digits(text: &[u8], radix: u32, most: usize) -> (u64, usize) {
    let digits = text.iter().take(most).map_while(|byte| char::from(*byte).to_digit(radix));
    digits.fold((0, 0), |(value, count), digit| {
        (value.saturating_mul(radix.into()).saturating_add(digit.into()), count + 1)
    })
}

impl Checker<'_> {
    pub(super) fn number(&mut self, literal: &Literal) -> Checked<Expression> {
        let text = String::from_utf8_lossy(&literal.text).to_ascii_lowercase();
        let is_hexadecimal = text.starts_with("0x");
        let number = if text.contains(['.', if is_hexadecimal { 'p' } else { 'e' }]) {
            floating(&text, is_hexadecimal, literal.span)
        } else {
            integer(&text, literal.span)
        };
        number.or_else(|complaint| {
            let message = format!("the number `{}` {complaint}", String::from_utf8_lossy(&literal.text));
            self.error("invalid-number", literal.span, message)
        })
    }

    pub(super) fn character(&mut self, literal: &Literal) -> Checked<Expression> {
        let (prefix, text) = split_quotes(literal);
        let (element, span) = (element_of_prefix(prefix), literal.span);
        let mut units = Vec::new();
        self.decode(text, element, span, &mut units)?;
        match units[..] {
            [] => self.error("invalid-character", span, "this character constant is empty"),
            [byte] if prefix.is_empty() => Ok(Expression::integer((byte as i8).into(), Integer::Int, span)),
            [unit] => Ok(Expression::integer(unit.into(), element, span)),
            _ if prefix.is_empty() && units.len() <= 4 => {
                self.warn(
                    "multiple-characters",
                    span,
                    "this constant holds several bytes; a string needs double quotes",
                );
                let value = units.iter().fold(0, |value, byte| value << 8 | byte);
                Ok(Expression::integer(value.into(), Integer::Int, span))
            }
            _ => self.error(
                "invalid-character",
                span,
                "this is too long for a character; a string needs double quotes",
            ),
        }
    }

    pub(super) fn string(&mut self, pieces: &[Literal], span: Span) -> Checked<Expression> {
        let mut prefixes =
            pieces.iter().map(|piece| split_quotes(piece).0).filter(|prefix| !prefix.is_empty());
        let prefix = prefixes.next().unwrap_or_default();
        if prefixes.any(|other| other != prefix) {
            return self.error("invalid-string", span, "strings with different prefixes cannot be joined");
        }
        let element = element_of_prefix(prefix);
        let mut units = Vec::new();
        for piece in pieces {
            self.decode(split_quotes(piece).1, element, piece.span, &mut units)?;
        }
        units.push(0);
        let bytes =
            units.iter().flat_map(|unit| unit.to_le_bytes().into_iter().take(element.size() as usize));
        let ty = Type::from(element).array_of(Length::Fixed(units.len() as u64));
        Ok(Expression { kind: ExpressionKind::String(bytes.collect()), ty, span })
    }

    /// A string that is meant for the compiler, such as an `asm` label.
    pub(super) fn text_of(&mut self, pieces: &[Literal]) -> Checked<String> {
        let mut units = Vec::new();
        for piece in pieces {
            self.decode(split_quotes(piece).1, Integer::Char, piece.span, &mut units)?;
        }
        Ok(String::from_utf8_lossy(&units.iter().map(|unit| *unit as u8).collect::<Vec<_>>()).into_owned())
    }

    fn decode(&mut self, mut text: &[u8], element: Integer, span: Span, units: &mut Vec<u32>) -> Checked<()> {
        loop {
            let (plain, escaped) =
                text.split_at(text.iter().position(|byte| *byte == b'\\').unwrap_or(text.len()));
            match std::str::from_utf8(plain) {
                _ if element == Integer::Char => units.extend(plain.iter().map(|byte| u32::from(*byte))),
                Ok(plain) => plain.chars().for_each(|character| encode(character, element, units)),
                Err(_) => {
                    return self.error("invalid-string", span, "the text of a wide literal must be UTF-8");
                }
            }
            let [_, escape @ ..] = escaped else { return Ok(()) };
            text = &escape[self.escape(escape, element, span, units)?..];
        }
    }

    /// Decodes what follows a backslash, and returns its length.
    fn escape(&mut self, text: &[u8], element: Integer, span: Span, units: &mut Vec<u32>) -> Checked<usize> {
        let (value, length) = match text {
            [] => return Ok(0),
            [b'0'..=b'7', ..] => leading_digits(text, 8, 3),
            [b'x', digits @ ..] => match leading_digits(digits, 16, usize::MAX) {
                (_, 0) => return self.error("invalid-escape", span, "`\\x` needs hexadecimal digits"),
                (value, count) => (value, count + 1),
            },
            [letter @ (b'u' | b'U'), digits @ ..] => {
                let wanted = if *letter == b'u' { 4 } else { 8 };
                let (value, count) = leading_digits(digits, 16, wanted);
                let Some(character) = char::from_u32(value as u32).filter(|_| count == wanted) else {
                    let message = format!(
                        "`\\{}` needs {wanted} hexadecimal digits that name a character",
                        *letter as char
                    );
                    return self.error("invalid-escape", span, message);
                };
                encode(character, element, units);
                return Ok(count + 1);
            }
            [b'a', ..] => (7, 1),
            [b'b', ..] => (8, 1),
            [b't', ..] => (9, 1),
            [b'n', ..] => (10, 1),
            [b'v', ..] => (11, 1),
            [b'f', ..] => (12, 1),
            [b'r', ..] => (13, 1),
            [b'e' | b'E', ..] => (27, 1),
            [itself @ (b'\\' | b'\'' | b'"' | b'?'), ..] => ((*itself).into(), 1),
            [other, ..] => {
                self.warn(
                    "unknown-escape",
                    span,
                    format!("`\\{}` is not an escape sequence", other.escape_ascii()),
                );
                return Ok(0);
            }
        };
        if value >> (8 * element.size()) != 0 {
            return self.error("invalid-escape", span, "an escape sequence here is too large for its type");
        }
        units.push(value as u32);
        Ok(length)
    }
}

const MALFORMED: &str = "is malformed";

fn integer(text: &str, span: Span) -> Result<Expression, &'static str> {
    use Integer::*;
    let (radix, text) = match text.as_bytes() {
        [b'0', b'x', ..] => (16, &text[2..]),
        [b'0', b'b', ..] => (2, &text[2..]),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    let (digits, suffix) = text.split_at(text.find(|it: char| !it.is_digit(radix)).unwrap_or(text.len()));
    let candidates: &[Integer] = match (suffix, radix == 10) {
        _ if digits.is_empty() => return Err(MALFORMED),
        ("", true) => &[Int, Long, UnsignedLong],
        ("", false) => &[Int, UnsignedInt, Long, UnsignedLong],
        ("u", _) => &[UnsignedInt, UnsignedLong],
        ("l", _) => &[Long, UnsignedLong],
        ("ul" | "lu", _) => &[UnsignedLong],
        ("ll", _) => &[LongLong, UnsignedLongLong],
        ("ull" | "llu", _) => &[UnsignedLongLong],
        _ if radix == 8 && suffix.starts_with(['8', '9']) => {
            return Err("starts with 0, so it must be octal");
        }
        ("f", _) => return Err("needs a decimal point before its `f`"),
        _ => return Err(MALFORMED),
    };
    let value = u64::from_str_radix(digits, radix).map_err(|_| "does not fit in 64 bits")?.into();
    let ty = candidates.iter().find(|it| super::types::holds(**it, value)).ok_or(MALFORMED)?;
    Ok(Expression::integer(value, *ty, span))
}

fn floating(text: &str, is_hexadecimal: bool, span: Span) -> Result<Expression, &'static str> {
    let exponent = if is_hexadecimal { text.find('p').ok_or("needs an exponent")? } else { 0 };
    let in_number = |it: char| it.is_ascii_digit() || matches!(it, '.' | 'e' | 'p' | '+' | '-');
    let (number, suffix) =
        text.split_at(text[exponent..].find(|it| !in_number(it)).map_or(text.len(), |at| exponent + at));
    let imaginary = suffix.strip_prefix(['i', 'j']).or(suffix.strip_suffix(['i', 'j']));
    let format = format_of_suffix(imaginary.unwrap_or(suffix)).ok_or(MALFORMED)?;
    if number.ends_with(['e', 'p', '+', '-']) {
        return Err("has no digits in its exponent");
    }
    let value = real_literal(Real::parse(number, format).ok_or(MALFORMED)?, span);
    if imaginary.is_none() {
        return Ok(value);
    }
    let kind = ExpressionKind::Complex(Box::new(real_literal(Real::zero(format), span)), Box::new(value));
    Ok(Expression { kind, ty: TypeKind::Complex(format).into(), span })
}
