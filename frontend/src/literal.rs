//! What integers, characters and strings stand for (C11 6.4.4 and 6.4.5), in `#if` and in the program alike.

use ferry_diagnostics::{Diagnostic, Span};

use crate::ast::Integer;

type Fallible<T> = Result<T, Box<Diagnostic>>;

pub const MALFORMED: &str = "is malformed";

/// `text` is in lower case. An error ends the sentence "the number ...".
pub fn integer(text: &str) -> Result<(i128, Integer), &'static str> {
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
    let ty = candidates.iter().find(|it| it.holds(value)).ok_or(MALFORMED)?;
    Ok((value, *ty))
}

/// The prefix of a character or string, and what stands between its quotes.
pub fn split_quotes(literal: &[u8]) -> (&[u8], &[u8]) {
    let open = literal.iter().position(|byte| matches!(byte, b'"' | b'\'')).unwrap_or(0);
    (&literal[..open], literal.get(open + 1..literal.len() - 1).unwrap_or_default())
}

pub fn element_of_prefix(prefix: &[u8]) -> Integer {
    match prefix {
        b"L" => Integer::Int,
        b"u" => Integer::UnsignedShort,
        b"U" => Integer::UnsignedInt,
        _ => Integer::Char,
    }
}

pub fn character(
    literal: &[u8],
    plain_char: Integer,
    span: Span,
    warnings: &mut Vec<Diagnostic>,
) -> Fallible<(i128, Integer)> {
    let (prefix, _) = split_quotes(literal);
    let element = element_of_prefix(prefix);
    let invalid = |message| Err(Diagnostic::error("invalid-character", span, message).into());
    let (bits, ty) = match code_units(literal, element, span, warnings)?[..] {
        [] => return invalid("this character constant is empty"),
        [byte] if prefix.is_empty() => return Ok((plain_char.value_of(byte.into()), Integer::Int)),
        [byte] if prefix == b"u8" => (byte, Integer::UnsignedChar),
        [unit] => (unit, element),
        ref bytes if prefix.is_empty() && bytes.len() <= 4 => {
            let message = "this constant holds several bytes; a string needs double quotes";
            warnings.push(Diagnostic::warning("multiple-characters", span, message));
            (bytes.iter().fold(0, |value, byte| value << 8 | byte), Integer::Int)
        }
        _ => return invalid("this is too long for a character; a string needs double quotes"),
    };
    Ok((ty.value_of(bits.into()), ty))
}

/// The elements between a literal's quotes.
pub fn code_units(
    literal: &[u8],
    element: Integer,
    span: Span,
    warnings: &mut Vec<Diagnostic>,
) -> Fallible<Vec<u32>> {
    let mut decoder = Decoder { element, span, warnings, units: Vec::new() };
    decoder.decode(split_quotes(literal).1)?;
    Ok(decoder.units)
}

struct Decoder<'a> {
    element: Integer,
    span: Span,
    warnings: &'a mut Vec<Diagnostic>,
    units: Vec<u32>,
}

impl Decoder<'_> {
    fn decode(&mut self, mut text: &[u8]) -> Fallible<()> {
        loop {
            let (plain, escaped) =
                text.split_at(text.iter().position(|byte| *byte == b'\\').unwrap_or(text.len()));
            match std::str::from_utf8(plain) {
                _ if self.element == Integer::Char => {
                    self.units.extend(plain.iter().map(|byte| u32::from(*byte)))
                }
                Ok(plain) => plain.chars().for_each(|character| self.encode(character)),
                Err(_) => {
                    return self.error("invalid-string", "the text of a wide literal must be UTF-8");
                }
            }
            let [_, escape @ ..] = escaped else { return Ok(()) };
            text = &escape[self.escape(escape)?..];
        }
    }

    /// Decodes what follows a backslash, and returns its length.
    fn escape(&mut self, text: &[u8]) -> Fallible<usize> {
        let (value, length) = match text {
            [] => return Ok(0),
            [b'0'..=b'7', ..] => leading_digits(text, 8, 3),
            [b'x', digits @ ..] => match leading_digits(digits, 16, usize::MAX) {
                (_, 0) => return self.error("invalid-escape", "`\\x` needs hexadecimal digits"),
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
                    return self.error("invalid-escape", message);
                };
                self.encode(character);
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
                let message = format!("`\\{}` is not an escape sequence", other.escape_ascii());
                self.warnings.push(Diagnostic::warning("unknown-escape", self.span, message));
                return Ok(0);
            }
        };
        if value >> (8 * self.element.size()) != 0 {
            return self.error("invalid-escape", "an escape sequence here is too large for its type");
        }
        self.units.push(value as u32);
        Ok(length)
    }

    fn encode(&mut self, character: char) {
        match self.element.size() {
            1 => self.units.extend(character.encode_utf8(&mut [0; 4]).bytes().map(u32::from)),
            2 => self.units.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| u32::from(*unit))),
            _ => self.units.push(character.into()),
        }
    }

    fn error<T>(&self, code: &'static str, message: impl Into<String>) -> Fallible<T> {
        Err(Diagnostic::error(code, self.span, message).into())
    }
}

/// Reads at most `most` digits. Returns their value, capped, and their number.
fn leading_digits(text: &[u8], radix: u32, most: usize) -> (u64, usize) {
    let digits = text.iter().take(most).map_while(|byte| char::from(*byte).to_digit(radix));
    digits.fold((0, 0), |(value, count), digit| {
        (value.saturating_mul(radix.into()).saturating_add(digit.into()), count + 1)
    })
}
