//! The expression of an `#if` (C11 6.10.1), in 64-bit arithmetic.

use ferry_diagnostics::Span;

use super::expand::Pending;
use super::{Fallible, MAX_NESTING, Preprocessor, expected, fail};
use crate::ast::Integer;
use crate::literal;
use crate::token::{Token, TokenKind};

impl Preprocessor<'_> {
    pub(super) fn evaluate_condition(&mut self, directive: Span, line: &[Token]) -> Fallible<bool> {
        let tokens = self.reading(line.iter().cloned().map(Pending::from).collect(), |this| {
            let mut tokens = Vec::new();
            while let Some(Pending { token, .. }) = this.next_expanded() {
                tokens.push(if token.is("defined") { this.defined(&token)? } else { token });
            }
            Fallible::Ok(tokens)
        })?;
        let is_unsigned = self.macros.contains_key(&b"__CHAR_UNSIGNED__"[..]);
        let plain_char = if is_unsigned { Integer::CharWithoutSign } else { Integer::Char };
        let mut parser = Parser { rest: &tokens, previous: directive, depth: 0, plain_char };
        let value = parser.expression(0, true)?;
        match parser.rest.first() {
            None => Ok(value.is_true()),
            extra => expected("an operator", extra, directive),
        }
    }

    fn defined(&mut self, keyword: &Token) -> Fallible<Token> {
        let mut next = || self.next_unexpanded().map(|next| next.token);
        let first = next();
        let in_parentheses = first.as_ref().is_some_and(|token| token.is("("));
        let name = match if in_parentheses { next() } else { first } {
            Some(name) if name.kind == TokenKind::Identifier => name,
            other => return expected("a macro name", other.as_ref(), keyword.span),
        };
        if in_parentheses {
            match next() {
                Some(close) if close.is(")") => {}
                other => return expected("`)`", other.as_ref(), name.span),
            }
        }
        let value = if self.macros.contains_key(&name.text) { b"1" } else { b"0" };
        Ok(self.synthesize(TokenKind::Number, value, keyword))
    }
}

#[derive(Clone, Copy)]
struct Value {
    bits: u64,
    is_unsigned: bool,
}

impl Value {
    fn signed(value: impl Into<i64>) -> Self {
        Value { bits: value.into() as u64, is_unsigned: false }
    }

    fn is_true(self) -> bool {
        self.bits != 0
    }

    fn widened(self, is_unsigned: bool) -> i128 {
        if is_unsigned { self.bits.into() } else { (self.bits as i64).into() }
    }
}

/// The binary operators, from the loosest to the tightest.
const OPERATORS: [&[&str]; 12] = [
    &[","],
    &["?"],
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// Evaluates as it parses. An operand that is not `live` is never evaluated in C, so it may divide by zero.
struct Parser<'a> {
    rest: &'a [Token],
    previous: Span,
    depth: usize,
    plain_char: Integer,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Option<&'a Token> {
        self.rest.split_off_first().inspect(|token| self.previous = token.span)
    }

    fn expect(&mut self, spelling: &str) -> Fallible<()> {
        match self.next() {
            Some(token) if token.is(spelling) => Ok(()),
            other => expected(&format!("`{spelling}`"), other, self.previous),
        }
    }

    fn expression(&mut self, loosest: usize, live: bool) -> Fallible<Value> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return fail(
                "limit-exceeded",
                self.previous,
                format!("the condition is nested more than {MAX_NESTING} deep"),
            );
        }
        let mut left = self.operand(live)?;
        while let Some(operator) = self.rest.first()
            && let Some(level) = OPERATORS.iter().position(|level| level.iter().any(|name| operator.is(name)))
            && level >= loosest
        {
            self.next();
            left = match &*operator.text {
                b"?" => {
                    let then = self.expression(0, live && left.is_true())?;
                    self.expect(":")?;
                    let otherwise = self.expression(level, live && !left.is_true())?;
                    let bits = if left.is_true() { then.bits } else { otherwise.bits };
                    Value { bits, is_unsigned: then.is_unsigned || otherwise.is_unsigned }
                }
                b"&&" => Value::signed(
                    self.expression(level + 1, live && left.is_true())?.is_true() && left.is_true(),
                ),
                b"||" => Value::signed(
                    self.expression(level + 1, live && !left.is_true())?.is_true() || left.is_true(),
                ),
                _ => match apply(&operator.text, left, self.expression(level + 1, live)?) {
                    Some(value) => value,
                    None if live => {
                        return fail("division-by-zero", operator.span, "the condition divides by zero");
                    }
                    None => left,
                },
            };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self, live: bool) -> Fallible<Value> {
        let Some(token) = self.next() else { return expected("a value", None, self.previous) };
        let constant = match (token.kind, &*token.text) {
            (TokenKind::Identifier, _) if self.rest.first().is_some_and(|next| next.is("(")) => {
                return fail(
                    "bad-directive",
                    token.span,
                    format!("`{}` is not a function-like macro", token.show()),
                );
            }
            (TokenKind::Identifier, _) => Some(Value::signed(0)),
            (TokenKind::Number, _) => integer(&token.show().to_ascii_lowercase().replace('\'', "")),
            (TokenKind::Character, _) => character(token, self.plain_char),
            (_, b"(") => {
                let value = self.expression(0, live)?;
                return self.expect(")").map(|()| value);
            }
            (_, [sign @ (b'+' | b'-' | b'~' | b'!')]) => {
                let value = self.expression(OPERATORS.len(), live)?;
                Some(match sign {
                    b'+' => value,
                    b'-' => Value { bits: value.bits.wrapping_neg(), ..value },
                    b'~' => Value { bits: !value.bits, ..value },
                    _ => Value::signed(!value.is_true()),
                })
            }
            _ => return expected("a value", Some(token), self.previous),
        };
        constant.map_or_else(
            || expected("an integer constant of at most 64 bits", Some(token), self.previous),
            Ok,
        )
    }
}

/// Gives nothing for a division by zero.
fn apply(operator: &[u8], left: Value, right: Value) -> Option<Value> {
    let is_unsigned = left.is_unsigned || right.is_unsigned;
    let (a, b) = (left.widened(is_unsigned), right.widened(is_unsigned));
    let number = |result: i128| Value { bits: result as u64, is_unsigned };
    Some(match operator {
        b"," => right,
        b"|" => number(a | b),
        b"^" => number(a ^ b),
        b"&" => number(a & b),
        b"==" => Value::signed(a == b),
        b"!=" => Value::signed(a != b),
        b"<" => Value::signed(a < b),
        b">" => Value::signed(a > b),
        b"<=" => Value::signed(a <= b),
        b">=" => Value::signed(a >= b),
        b"+" => number(a + b),
        b"-" => number(a - b),
        b"*" => number(a.wrapping_mul(b)),
        b"/" => number(a.checked_div(b)?),
        b"%" => number(a.checked_rem(b)?),
        shift => {
            // As in GCC, a negative count shifts the other way.
            let (value, count) = (left.widened(left.is_unsigned), right.widened(right.is_unsigned));
            let distance = count.abs().min(64);
            let shifted =
                if (shift == b"<<") == (count >= 0) { value << distance } else { value >> distance };
            Value { bits: shifted as u64, ..left }
        }
    })
}

fn integer(text: &str) -> Option<Value> {
    let (value, _) = literal::integer(text).ok()?;
    Some(Value { bits: value as u64, is_unsigned: text.contains('u') || i64::try_from(value).is_err() })
}

fn character(token: &Token, plain_char: Integer) -> Option<Value> {
    let (value, ty) = literal::character(&token.text, plain_char, token.span, &mut Vec::new()).ok()?;
    Some(Value { bits: value as u64, is_unsigned: !ty.is_signed() })
}
