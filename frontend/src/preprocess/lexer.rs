//! Translation phases 1 to 3 (C11 5.1.1.2): from bytes to preprocessing tokens.

use std::ops::Range;
use std::sync::Arc;

use ferry_diagnostics::{FileId, Span};
use logos::Logos;
use rustc_hash::FxHashSet;

use crate::token::{Token, TokenKind};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(utf8 = false)]
enum Lexeme {
    #[regex(br"[ \t\x0b\x0c]+")]
    #[regex(br"//[^\r\n]*", allow_greedy = true)]
    #[token(b"/*", rest_of_comment)]
    Space,
    #[regex(br"[\r\n]+")]
    Newline,
    /// [`word`] cuts it at the first character that is not a letter.
    #[regex(br"[A-Za-z_$\x80-\xff][A-Za-z0-9_$\x80-\xff]*")]
    Identifier,
    /// As in C23, `'` may stand between digits.
    #[regex(br"\.?[0-9]([A-Za-z0-9_.]|'[0-9A-Fa-f]|[eEpP][+-])*")]
    Number,
    #[regex(br"(u8|[LuU])?'([^'\\\r\n]|\\[^\r\n])*'")]
    Character,
    #[regex(br#"(u8|[LuU])?"([^"\\\r\n]|\\[^\r\n])*""#)]
    String,
    #[regex(br"[\[\](){}.~?:;,]|\.\.\.|->|\+\+|--|&&|\|\||##?|(<<|>>|[-+*/%&|^<>=!])=?")]
    #[regex(br"<:|:>|<%|%>|%:|%:%:")]
    Punctuator,
    /// A universal character name outside a literal, or a literal that its line does not close.
    #[regex(br"\\[uU][0-9A-Fa-f]{4}")]
    #[regex(br#"(u8|[LuU])?'([^'\\\r\n]|\\[^\r\n])*|(u8|[LuU])?"([^"\\\r\n]|\\[^\r\n])*"#)]
    Other,
}

fn rest_of_comment(lexer: &mut logos::Lexer<Lexeme>) -> bool {
    let end = lexer.remainder().windows(2).position(|pair| pair == b"*/");
    lexer.bump(end.map_or(lexer.remainder().len(), |end| end + 2));
    end.is_some()
}

/// The kind and length of the first lexeme. An unclosed comment is `Other`.
fn scan(text: &[u8]) -> Option<(Lexeme, usize)> {
    let mut lexer = Lexeme::lexer(text);
    Some(match lexer.next()? {
        Ok(Lexeme::Identifier) if !lexer.slice().is_ascii() => word(lexer.slice()),
        Ok(lexeme) => (lexeme, lexer.span().end),
        Err(()) => (Lexeme::Other, lexer.span().end),
    })
}

/// Letters beyond ASCII belong to an identifier; any other such character stands alone.
fn word(bytes: &[u8]) -> (Lexeme, usize) {
    let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    match text.find(|c: char| !c.is_ascii() && !c.is_alphanumeric()).unwrap_or(text.len()) {
        0 => (Lexeme::Other, text.chars().next().map_or(1, char::len_utf8)),
        length => (Lexeme::Identifier, length),
    }
}

impl Lexeme {
    fn token_kind(self) -> Option<TokenKind> {
        match self {
            Lexeme::Space | Lexeme::Newline => None,
            Lexeme::Identifier => Some(TokenKind::Identifier),
            Lexeme::Number => Some(TokenKind::Number),
            Lexeme::Character => Some(TokenKind::Character),
            Lexeme::String => Some(TokenKind::String),
            Lexeme::Punctuator => Some(TokenKind::Punctuator),
            Lexeme::Other => Some(TokenKind::Other),
        }
    }
}

/// The kind of the one token that `text` spells, if it spells exactly one.
pub fn single_token(text: &[u8]) -> Option<TokenKind> {
    scan(text).filter(|&(_, length)| length == text.len())?.0.token_kind()
}

/// A file with more distinct spellings than this is probably a generated table, where sharing them costs more than it saves.
const MOST_SPELLINGS: usize = 100_000;

/// Shares one allocation among the tokens with the same spelling.
#[derive(Default)]
pub struct Spellings(FxHashSet<Arc<[u8]>>);

impl Spellings {
    pub fn intern(&mut self, text: &[u8]) -> Arc<[u8]> {
        let text: &[u8] = match text {
            b"<:" => b"[",
            b":>" => b"]",
            b"<%" => b"{",
            b"%>" => b"}",
            b"%:" => b"#",
            b"%:%:" => b"##",
            _ => text,
        };
        if let Some(known) = self.0.get(text) {
            return known.clone();
        }
        let new: Arc<[u8]> = text.into();
        if self.0.len() < MOST_SPELLINGS {
            self.0.insert(new.clone());
        }
        new
    }
}

/// A cursor over one file, whose continued lines have been joined.
#[derive(Clone)]
pub struct Lexer {
    pub file: FileId,
    text: Arc<[u8]>,
    /// For each splice, its offset in `text` and the number of bytes removed up to and with it.
    splices: Arc<[(usize, usize)]>,
    position: usize,
    after_space: bool,
    starts_line: bool,
}

impl Lexer {
    pub fn new(file: FileId, original: Arc<[u8]>) -> Self {
        let (mut joined, mut splices, mut copied) = (Vec::new(), Vec::new(), 0);
        for backslash in (0..original.len()).filter(|&at| original[at] == b'\\') {
            // As in GCC, blanks after the backslash do not break the splice.
            let blanks = original[backslash + 1..].iter().take_while(|byte| b" \t\r".contains(byte)).count();
            let end = backslash + 1 + blanks;
            if original.get(end) == Some(&b'\n') {
                joined.extend_from_slice(&original[copied..backslash]);
                copied = end + 1;
                splices.push((joined.len(), copied - joined.len()));
            }
        }
        let text = match copied {
            0 => original,
            _ => joined.into_iter().chain(original[copied..].iter().copied()).collect(),
        };
        let byte_order_mark = "\u{feff}".as_bytes();
        let position = if text.starts_with(byte_order_mark) { byte_order_mark.len() } else { 0 };
        Self { file, text, splices: splices.into(), position, after_space: false, starts_line: true }
    }

    fn original_offset(&self, offset: usize) -> u32 {
        let passed = self.splices.partition_point(|&(at, _)| at <= offset);
        (offset + self.splices[..passed].last().map_or(0, |&(_, removed)| removed)) as u32
    }

    /// Moves up to the next token, and says what and where it is.
    fn look(&mut self) -> Option<(TokenKind, Range<usize>)> {
        loop {
            let (lexeme, length) = scan(&self.text[self.position..])?;
            if let Some(kind) = lexeme.token_kind() {
                return Some((kind, self.position..self.position + length));
            }
            self.position += length;
            self.after_space = true;
            self.starts_line |= lexeme == Lexeme::Newline;
        }
    }

    fn pass(&mut self, range: &Range<usize>) {
        (self.position, self.after_space, self.starts_line) = (range.end, false, false);
    }

    fn take(&mut self, kind: TokenKind, range: Range<usize>, spellings: &mut Spellings) -> Token {
        let (start, end) = (self.original_offset(range.start), self.original_offset(range.end - 1) + 1);
        let token = Token {
            kind,
            text: spellings.intern(&self.text[range.clone()]),
            span: Span { file: self.file, start, end, expansion: None },
            after_space: self.after_space,
            starts_line: self.starts_line,
        };
        self.pass(&range);
        token
    }

    pub fn next(&mut self, spellings: &mut Spellings) -> Option<Token> {
        let (kind, range) = self.look()?;
        Some(self.take(kind, range, spellings))
    }

    pub fn next_on_line(&mut self, spellings: &mut Spellings) -> Option<Token> {
        let (kind, range) = self.look().filter(|_| !self.starts_line)?;
        Some(self.take(kind, range, spellings))
    }

    /// Where the comments lie in the rest of the file.
    pub fn comments(mut self) -> Vec<Range<usize>> {
        let mut comments = Vec::new();
        while let Some((lexeme, length)) = scan(&self.text[self.position..]) {
            let (start, end) = (self.position, self.position + length);
            if lexeme == Lexeme::Space && self.text[start] == b'/' {
                comments
                    .push(self.original_offset(start) as usize..self.original_offset(end - 1) as usize + 1);
            }
            self.position = end;
        }
        comments
    }

    pub fn at_open_parenthesis(&mut self) -> bool {
        self.look().is_some_and(|(_, range)| self.text[range.start] == b'(')
    }

    /// Passes over text, and the `#` that starts the next directive. False at the end of the file.
    pub fn skip_to_directive(&mut self) -> bool {
        while let Some((_, range)) = self.look() {
            let found = self.starts_line && matches!(&self.text[range.clone()], b"#" | b"%:");
            self.pass(&range);
            if found {
                return true;
            }
        }
        false
    }
}
