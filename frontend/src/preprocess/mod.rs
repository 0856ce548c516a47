//! The preprocessor (C11 6.10), with the GNU extensions that system headers use.
//!
//! Tokens are pulled through three layers. [`lexer`] cuts a file into tokens; `next_from_file` obeys the
//! directives among them; [`expand`] replaces macros. Every token keeps its place and its macro history.

mod announced;
mod condition;
mod definition;
mod directive;
mod expand;
mod include;
mod lexer;
mod listing;
mod pragma;
mod predefined;
mod stray;
#[cfg(test)]
mod tests;
mod trigraph;

use std::collections::VecDeque;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use ferry_diagnostics::{Diagnostic, FileId, Sources, Span};
use rustc_hash::FxHashMap;

pub use self::announced::Announced;
use self::definition::Macro;
use self::expand::{Context, Pending};
pub use self::include::{BUNDLED_DIRECTORY, OMP_H, read_source};
use self::include::{Headers, OpenFile};
use self::lexer::{Lexer, Spellings};
pub use self::listing::{Listing, list};
pub use self::predefined::{ATTRIBUTES, BUILTINS, STANDARD_ATTRIBUTES};
use crate::foreign::name_other_language;
use crate::token::{Token, TokenKind};

/// The size of one source file or header.
const MAX_FILE_BYTES: u64 = 64 << 20;
/// For one translation unit, in which a header counts each time that it is read.
const MAX_INCLUDED_BYTES: usize = 64 << 20;
const MAX_INCLUDES: usize = 100_000;
/// All are kept until the last is read, so this bounds the time and the memory that a refusal takes.
const MAX_TOKENS: usize = 4_000_000;
const MAX_INCLUDE_DEPTH: usize = 200;
/// Macro calls within arguments, and operands within an `#if`.
const MAX_NESTING: usize = 200;
/// Tokens that macros may take and produce in one translation unit. A byte that `#` or `##` makes is one.
const MAX_EXPANSION: usize = 4_000_000;
const MAX_ERRORS: usize = 50;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `-I`, searched in order before the bundled and the system's headers.
    pub include_directories: Vec<PathBuf>,
    /// `-iquote`, searched first of all, but only for `"name"`.
    pub quote_directories: Vec<PathBuf>,
    /// `-isystem`, searched after `-I`. Their headers get no warnings.
    pub system_directories: Vec<PathBuf>,
    /// `-idirafter`, searched last, and otherwise like `-isystem`.
    pub last_directories: Vec<PathBuf>,
    /// `-nostdinc`: neither the bundled nor the system's headers are searched.
    pub omits_standard_directories: bool,
    /// `-include`, read in order before the main file.
    pub forced_includes: Vec<PathBuf>,
    pub announced: Announced,
    /// `-D` and `-U`, applied in order.
    pub macros: Vec<MacroOption>,
    /// `-fmacro-prefix-map`: how a path starts, and what `__FILE__` has in its place.
    pub file_prefixes: Vec<(String, String)>,
    pub has_trigraphs: bool,
    /// `omp.h` also includes `stdlib.h` and `stdint.h`, as LLVM's does.
    pub widens_omp_h: bool,
    /// A header that is not found counts as empty. It is one of another compiler's own.
    pub skips_missing_headers: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MacroOption {
    /// `NAME`, `NAME=BODY` or `NAME(PARAMETERS)=BODY`.
    Define(String),
    Undefine(String),
}

/// Preprocesses one translation unit. After a fatal diagnostic the tokens are not worth parsing.
pub fn preprocess(
    path: &Path,
    text: Arc<[u8]>,
    options: &Options,
    sources: &mut Sources,
) -> (Vec<Token>, Vec<Diagnostic>) {
    let mut preprocessor = Preprocessor::new(options, sources);
    let mut tokens = preprocessor.run(path, text, false, options);
    tokens.extend(preprocessor.fortification());
    (tokens, preprocessor.diagnostics)
}

/// Preprocesses source that ferry itself supplies, which counts as a system header.
pub fn preprocess_bundled(name: &str, text: &str, sources: &mut Sources) -> (Vec<Token>, Vec<Diagnostic>) {
    let options = Options::default();
    let mut preprocessor = Preprocessor::new(&options, sources);
    (preprocessor.run(Path::new(name), text.as_bytes().into(), true, &options), preprocessor.diagnostics)
}

/// The bytes of each comment in a file.
pub fn comments(file: FileId, sources: &Sources) -> Vec<Range<usize>> {
    Lexer::new(file, sources.file(file).text.clone()).comments()
}

struct Preprocessor<'a> {
    sources: &'a mut Sources,
    spellings: Spellings,
    headers: Headers,
    has_trigraphs: bool,
    file_prefixes: Vec<(String, String)>,
    /// The file being read is last.
    files: Vec<OpenFile>,
    macros: FxHashMap<Arc<[u8]>, Rc<Macro>>,
    /// What `#pragma push_macro` saved.
    saved_macros: FxHashMap<Vec<u8>, Vec<Option<Rc<Macro>>>>,
    /// The replacements being rescanned. The innermost is last.
    contexts: Vec<Context>,
    /// The rest of a pragma, which comes before anything else in the file.
    queued: VecDeque<Token>,
    nesting: usize,
    tokens_read: usize,
    expanded: usize,
    counter: u32,
    diagnostics: Vec<Diagnostic>,
    errors: usize,
    /// Set after an error that would be followed only by misleading ones, such as a missing header.
    halted: bool,
    /// Whether the text is only to be listed. It then need not be C, and definitions keep their spelling.
    is_listing: bool,
    definitions: FxHashMap<Span, Vec<u8>>,
}

impl<'a> Preprocessor<'a> {
    fn new(options: &Options, sources: &'a mut Sources) -> Self {
        Self {
            sources,
            spellings: Spellings::default(),
            headers: Headers::new(options),
            has_trigraphs: options.has_trigraphs,
            file_prefixes: options.file_prefixes.clone(),
            files: Vec::new(),
            macros: FxHashMap::default(),
            saved_macros: FxHashMap::default(),
            contexts: Vec::new(),
            queued: VecDeque::new(),
            nesting: 0,
            tokens_read: 0,
            expanded: 0,
            counter: 0,
            diagnostics: Vec::new(),
            errors: 0,
            halted: false,
            is_listing: false,
            definitions: FxHashMap::default(),
        }
    }

    fn run(&mut self, path: &Path, text: Arc<[u8]>, is_system: bool, options: &Options) -> Vec<Token> {
        self.open_text(path, text, is_system);
        self.predefine(options);
        let mut output = Vec::new();
        while !self.halted && !self.files.is_empty() {
            match self.next_expanded() {
                None => self.close_file(),
                Some(Pending { token, .. }) if token.is("_Pragma") => {
                    let pragma = self.pragma_operator(&token);
                    output.extend(self.or_report(pragma).into_iter().flatten());
                }
                Some(Pending { token, frozen: false }) if self.is_stray(&token) => {
                    self.report(stray::explain(&token));
                }
                Some(Pending { token, .. }) => output.push(token),
            }
        }
        name_other_language(&mut self.diagnostics, self.sources);
        output
    }

    fn is_stray(&self, token: &Token) -> bool {
        token.kind == TokenKind::Other && (!self.is_listing || token.text.starts_with(b"/*"))
    }

    /// The next token of the current file's text, or nothing at its end.
    fn next_from_file(&mut self) -> Option<Pending> {
        while !self.halted {
            if let Some(token) = self.queued.pop_front() {
                return Some(Pending { token, frozen: true });
            }
            let token = self.read(Lexer::next)?;
            if token.starts_line && token.is("#") {
                self.directive(&token);
            } else {
                self.file().guard.saw_content();
                return Some(token.into());
            }
        }
        None
    }

    /// Takes a token from the current file, and counts it against the limit.
    fn read(&mut self, next: fn(&mut Lexer, &mut Spellings) -> Option<Token>) -> Option<Token> {
        let token = next(&mut self.files.last_mut()?.lexer, &mut self.spellings)?;
        self.tokens_read += 1;
        if self.tokens_read > MAX_TOKENS {
            let message =
                format!("with its headers, this file has more than the limit of {MAX_TOKENS} tokens");
            self.halt(Diagnostic::error("limit-exceeded", token.span, message));
            return None;
        }
        Some(token)
    }

    fn file(&mut self) -> &mut OpenFile {
        self.files.last_mut().expect("tokens come from an open file")
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        let in_system_file = self.sources.file(diagnostic.span.file).is_system;
        if self.halted || (in_system_file && !diagnostic.is_fatal()) {
            return;
        }
        self.errors += usize::from(diagnostic.is_fatal());
        self.halted = self.errors == MAX_ERRORS;
        self.diagnostics.push(diagnostic);
    }

    fn halt(&mut self, diagnostic: Diagnostic) {
        self.report(diagnostic);
        self.halted = true;
    }

    fn or_report<T>(&mut self, result: Fallible<T>) -> Option<T> {
        result.map_err(|diagnostic| self.report(*diagnostic)).ok()
    }

    /// A token that the preprocessor makes up, in the place of `model`.
    fn synthesize(&mut self, kind: TokenKind, text: &[u8], model: &Token) -> Token {
        Token { kind, text: self.spellings.intern(text), ..*model }
    }
}

type Fallible<T> = Result<T, Box<Diagnostic>>;

fn fail<T>(code: &'static str, span: Span, message: impl Into<String>) -> Fallible<T> {
    Err(Diagnostic::error(code, span, message).into())
}

/// Complains that `found`, or the end of the line after `previous`, is not `wanted`.
fn expected<T>(wanted: &str, found: Option<&Token>, previous: Span) -> Fallible<T> {
    match found {
        Some(token) if token.kind == TokenKind::Other => Err(stray::explain(token).into()),
        Some(token) => {
            fail("bad-directive", token.span, format!("expected {wanted}, found `{}`", token.show()))
        }
        None => fail("bad-directive", previous, format!("expected {wanted} after this")),
    }
}

/// The tokens as text, with one space wherever there was any.
fn spell<'t>(tokens: impl IntoIterator<Item = &'t Token>) -> Vec<u8> {
    let mut text = Vec::new();
    for token in tokens {
        if token.after_space && !text.is_empty() {
            text.push(b' ');
        }
        text.extend_from_slice(&token.text);
    }
    text
}

fn escape(text: &[u8], into: &mut Vec<u8>) {
    for &byte in text {
        match byte {
            b'"' | b'\\' => into.extend([b'\\', byte]),
            b'\n' => into.extend(b"\\n"),
            _ => into.push(byte),
        }
    }
}

/// What lies between a literal's quotes.
fn unquoted(literal: &[u8]) -> &[u8] {
    crate::literal::split_quotes(literal).1
}
