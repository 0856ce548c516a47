//! Turns preprocessing tokens into the grammar's terminals.
//!
//! What may stand almost anywhere is dealt with here, and so stays out of the grammar: `__extension__`,
//! attributes that change nothing, and pragmas other than OpenMP's.

use ferry_diagnostics::{Diagnostic, Span};

use super::options::Pragmas;
use super::terminal::Terminal;
use super::variants::after_variants;
use crate::Format;
use crate::syntax::{ClauseHead, DirectiveHead, Qualifier, WeakPragma};
use crate::token::{Token, TokenKind};

#[derive(Clone, Copy)]
pub struct Item<'t> {
    pub terminal: Terminal,
    pub token: &'t Token,
}

#[derive(Default)]
pub struct Stream<'t> {
    pub items: Vec<Item<'t>>,
    pub directives: Vec<DirectiveHead>,
    pub clauses: Vec<ClauseHead>,
    /// Each change by `#pragma pack`, with the index of the first item that it governs.
    pub packs: Vec<(usize, Option<u64>)>,
    pub pushed_packs: Vec<Option<u64>>,
    pub pragmas: Pragmas,
    pub weak_pragmas: Vec<WeakPragma>,
    pub diagnostics: Vec<Diagnostic>,
    pub format: Format,
    pub open_braces: usize,
}

impl<'t> Stream<'t> {
    pub fn new(tokens: &'t [Token], format: Format) -> Self {
        let mut stream = Self { items: Vec::with_capacity(tokens.len()), format, ..Self::default() };
        stream.extend(tokens);
        stream
    }

    pub fn push(&mut self, terminal: Terminal, token: &'t Token) {
        self.items.push(Item { terminal, token });
    }

    pub fn extend(&mut self, mut tokens: &'t [Token]) {
        while let [token, rest @ ..] = tokens {
            tokens = rest;
            match token.kind {
                TokenKind::Identifier => tokens = self.word(token, rest),
                TokenKind::Number => self.push(Terminal::Number, token),
                TokenKind::Character => self.push(Terminal::Character, token),
                TokenKind::String => self.push(Terminal::String, token),
                TokenKind::Punctuator if token.is("[") && rest.first().is_some_and(|next| next.is("[")) => {
                    tokens = self.standard_attributes(token, rest);
                }
                TokenKind::Punctuator | TokenKind::Other => self.punctuator(token),
                TokenKind::PragmaStart => {
                    let end =
                        rest.iter().position(|it| it.kind == TokenKind::PragmaEnd).unwrap_or(rest.len());
                    self.pragma(token, &rest[..end]);
                    tokens = after_variants(&rest[..end], &rest[end..]);
                }
                TokenKind::PragmaEnd => {}
            }
        }
    }

    fn punctuator(&mut self, token: &'t Token) {
        let Some(terminal) = Terminal::of_punctuator(&token.text) else {
            let message = format!("stray `{}` in the program", token.show().escape_debug());
            return self.diagnostics.push(Diagnostic::error("stray-character", token.span, message));
        };
        self.push(terminal, token);
        match terminal {
            Terminal::OpenBrace => self.open_braces += 1,
            Terminal::CloseBrace => {
                self.open_braces = self.open_braces.saturating_sub(1);
                self.pragmas.return_to_depth(self.open_braces, self.items.len());
            }
            _ => {}
        }
    }

    /// Returns the tokens that it has not used.
    fn word(&mut self, token: &'t Token, rest: &'t [Token]) -> &'t [Token] {
        let terminal = match &*token.text {
            b"__extension__" => return rest,
            b"__attribute__" | b"__attribute" => return self.attributes(token, rest),
            b"__label__" => {
                self.refuse(token.span, "local labels (`__label__`)");
                return &rest[rest.iter().position(|it| it.is(";")).unwrap_or(0)..];
            }
            b"_Imaginary" | b"_Decimal32" | b"_Decimal64" | b"_Decimal128" => {
                self.refuse(token.span, format!("`{}`", token.show()));
                return rest;
            }
            word => Terminal::of_word(word),
        };
        match terminal {
            Terminal::Qualifier(Qualifier::Atomic) if rest.first().is_some_and(|next| next.is("(")) => {
                self.push(Terminal::AtomicSpecifier, token);
            }
            Terminal::Asm => return self.asm(token, rest),
            _ => {
                if (terminal == Terminal::Name || terminal.starts_declaration()) && self.ends_in_name_list() {
                    self.push(Terminal::OldStyle, token);
                }
                self.push(terminal, token);
            }
        }
        rest
    }

    /// Whether the last items are `f(a, b)` at file scope.
    fn ends_in_name_list(&self) -> bool {
        use Terminal::*;
        let mut backwards = self.items.iter().rev().map(|item| item.terminal);
        if self.open_braces > 0 || backwards.next() != Some(CloseParenthesis) {
            return false;
        }
        loop {
            match (backwards.next(), backwards.next()) {
                (Some(Name), Some(Comma)) => {}
                (Some(Name), Some(OpenParenthesis)) => return backwards.next() == Some(Name),
                _ => return false,
            }
        }
    }

    /// Passes on a statement, without its qualifiers, or the label of a declaration.
    fn asm(&mut self, keyword: &'t Token, rest: &'t [Token]) -> &'t [Token] {
        use Terminal::*;
        let follows_declarator = matches!(
            self.items.last().map(|item| item.terminal),
            Some(Name | CloseParenthesis | CloseBracket)
        );
        let (qualifiers, rest) =
            rest.split_at(rest.iter().take_while(|it| it.kind == TokenKind::Identifier).count());
        if qualifiers.iter().any(|it| it.is("goto")) {
            self.refuse(keyword.span, "`asm goto`");
        } else if self.open_braces == 0 && !follows_declarator {
            self.refuse(keyword.span, "assembly outside a function");
        } else {
            self.push(Asm, keyword);
            return rest;
        }
        parenthesized(rest).map_or(rest, |(_, after)| after)
    }

    pub fn refuse(&mut self, span: Span, feature: impl std::fmt::Display) {
        self.diagnostics.push(Diagnostic::unsupported(span, feature));
    }

    /// Refuses a feature, except in a unit of stored format 1. That format ignored it, and its objects must still link.
    pub fn refuse_unless_stored(&mut self, span: Span, feature: impl std::fmt::Display) {
        if self.format > Format::One {
            self.refuse(span, feature);
        }
    }
}

/// Splits `( inside ) after`.
pub fn parenthesized(tokens: &[Token]) -> Option<(&[Token], &[Token])> {
    let rest = tokens.split_first().filter(|(first, _)| first.is("("))?.1;
    let end = find_outside_brackets(rest, ")")?;
    Some((&rest[..end], &rest[end + 1..]))
}

/// The first `text` that is neither in brackets nor the colon of a `?:`.
pub fn find_outside_brackets(tokens: &[Token], text: &str) -> Option<usize> {
    let (mut depth, mut questions) = (0usize, 0usize);
    for (index, token) in tokens.iter().enumerate() {
        match &*token.text {
            b":" if depth == 0 && questions > 0 => questions -= 1,
            _ if depth == 0 && token.is(text) => return Some(index),
            b"?" if depth == 0 => questions += 1,
            b"(" | b"[" | b"{" => depth += 1,
            b")" | b"]" | b"}" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}
