//! The user's files, cut into the pieces that the page styles.

use ferry_abi::record::DirectivePlace;
use ferry_diagnostics::{SourceFile, Sources, Span, readable};
use serde::Serialize;

use crate::names::NameResolver;
use crate::page::Budget;

const KILOBYTES: usize = 800;
const MOST_FILES: usize = 100;
const KEYWORDS: &str = "_Bool auto break case char const continue default do double else enum extern float for \
    goto if inline int long register restrict return short signed sizeof static struct switch typedef union \
    unsigned void volatile while";

/// A file's index in the page's data, and a line.
pub type SourceLine = (usize, u32);

/// A line of any file, shown or not.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Located {
    file: String,
    line: u32,
}

impl Located {
    pub fn of(span: Span, sources: &Sources) -> Self {
        Self { file: sources.path(span), line: sources.line(span) }
    }

    pub fn at(directive: &DirectivePlace) -> Self {
        Self { file: directive.file.clone(), line: directive.line }
    }
}

#[derive(Default, Serialize)]
pub struct ShownFile {
    path: String,
    lines: Vec<Vec<Piece>>,
}

/// A stretch of one line.
#[derive(Serialize)]
#[serde(untagged)]
enum Piece {
    Plain(String),
    /// With the class that colours it.
    Styled(String, &'static str),
    /// With the variable's index, and which of its homes it has there.
    Variable(String, usize, Option<usize>),
}

/// Each once, and no system header.
pub struct Files<'a> {
    sources: &'a Sources,
    shown: Vec<(String, &'a SourceFile)>,
}

impl<'a> Files<'a> {
    pub fn of(sources: &'a Sources) -> Self {
        let mut shown: Vec<(String, _)> = Vec::new();
        for file in sources.files().filter(|file| !file.is_system) {
            let path = file.path.display().to_string();
            let is_made_up = path.starts_with('<') && path.ends_with('>');
            if !is_made_up && shown.iter().all(|(known, _)| *known != path) {
                shown.push((path, file));
            }
        }
        Self { sources, shown }
    }

    pub fn place(&self, path: &str, line: u32) -> Option<SourceLine> {
        Some((self.shown.iter().take(MOST_FILES).position(|(known, _)| known == path)?, line))
    }

    pub fn place_of(&self, span: Span) -> Option<SourceLine> {
        self.place(&self.sources.path(span), self.sources.line(span))
    }

    /// A short file leaves the rest of its share to the longer ones.
    pub fn describe(&self, names: &NameResolver, budget: &mut Budget) -> Vec<ShownFile> {
        if let missing @ 1.. = self.shown.len().saturating_sub(MOST_FILES) {
            budget.leave_out(format!("{missing} source files do not fit the page."));
        }
        let mut order: Vec<_> = self.shown.iter().take(MOST_FILES).enumerate().collect();
        order.sort_by_key(|(_, (_, file))| file.text.len());
        let (mut described, mut left) =
            (Vec::from_iter(order.iter().map(|_| ShownFile::default())), KILOBYTES);
        for (done, (index, (path, file))) in order.into_iter().enumerate() {
            let share = left / (described.len() - done);
            let lines = budget.fit(lines(path, &file.text, names), share, &format!("lines of {path}"));
            left -= Budget::kilobytes(&lines).min(share);
            described[index] = ShownFile { path: path.clone(), lines };
        }
        described
    }
}

#[derive(Clone, Copy, PartialEq)]
enum TokenKind {
    Comment,
    Literal,
    Word,
    Other,
}

fn lines(path: &str, text: &[u8], names: &NameResolver) -> Vec<Vec<Piece>> {
    let (mut lines, mut offset) = (vec![Vec::new()], 0);
    let (mut is_directive, mut is_member) = (false, false);
    while offset < text.len() {
        let (kind, length) = token(&text[offset..]);
        let (bytes, start) = (&text[offset..offset + length], offset as u32);
        offset += length;
        is_directive |= bytes == b"#";
        let spelling = readable(bytes);
        // A clause may share its name with a variable.
        let is_clause = is_directive && text[offset..].starts_with(b"(");
        let variable = (kind == TokenKind::Word && !is_member && !is_clause)
            .then(|| names.use_at(path, start, &spelling));
        let class = match kind {
            TokenKind::Comment => Some("comment"),
            _ if is_directive => Some("directive"),
            TokenKind::Literal => Some("literal"),
            TokenKind::Word if KEYWORDS.split(' ').any(|keyword| keyword == spelling) => Some("keyword"),
            _ => None,
        };
        for (index, part) in spelling.split('\n').enumerate() {
            lines.extend((index > 0).then(Vec::new));
            let line = lines.last_mut().expect("there is always a line");
            match variable.flatten() {
                Some((variable, home)) => line.push(Piece::Variable(part.into(), variable, home)),
                None => append(line, part, class),
            }
        }
        is_directive &= bytes != b"\n";
        is_member = matches!(bytes, b"." | b"->") || is_member && bytes.trim_ascii().is_empty();
    }
    lines.pop_if(|last| last.is_empty());
    lines
}

fn append(line: &mut Vec<Piece>, text: &str, class: Option<&'static str>) {
    match (line.last_mut(), class) {
        (Some(Piece::Styled(last, same)), Some(class)) if *same == class => last.push_str(text),
        (Some(Piece::Plain(last)), None) => last.push_str(text),
        _ if text.is_empty() => {}
        (_, Some(class)) => line.push(Piece::Styled(text.into(), class)),
        (_, None) => line.push(Piece::Plain(text.into())),
    }
}

/// The kind and length of the token that `text` starts with. It need only be right enough to colour by.
fn token(text: &[u8]) -> (TokenKind, usize) {
    let run = |from: usize, goes_on: &dyn Fn(u8) -> bool| {
        from + text[from..].iter().take_while(|byte| goes_on(**byte)).count()
    };
    let is_letter = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    match *text {
        [b'/', b'/', ..] => (TokenKind::Comment, run(2, &|byte| byte != b'\n')),
        [b'/', b'*', ..] => (
            TokenKind::Comment,
            text[2..].windows(2).position(|pair| pair == b"*/").map_or(text.len(), |at| at + 4),
        ),
        [quote @ (b'"' | b'\''), ..] => {
            let mut end = 1;
            while let Some(&byte) = text.get(end).filter(|byte| **byte != quote && **byte != b'\n') {
                end += if byte == b'\\' { 2 } else { 1 };
            }
            (TokenKind::Literal, text.len().min(end + usize::from(text.get(end) == Some(&quote))))
        }
        [b'0'..=b'9', ..] => (TokenKind::Literal, run(1, &|byte| is_letter(byte) || byte == b'.')),
        [0xef, 0xbb, 0xbf, ..] | [b'\\', b'\r', b'\n', ..] => (TokenKind::Other, 3),
        [b'-', b'>', ..] | [b'\\', b'\n', ..] => (TokenKind::Other, 2),
        [first, ..] if is_letter(first) => (TokenKind::Word, run(1, &is_letter)),
        _ => (TokenKind::Other, 1),
    }
}
