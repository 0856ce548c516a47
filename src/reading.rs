//! From one source file to its syntax tree. Nothing is shown yet, since a file that ferry rejects may go to `cc`.

use ferry_diagnostics::{Diagnostic, Sources};
use ferry_frontend::ast::TranslationUnit;
use ferry_frontend::lint;
use ferry_frontend::preprocess::{self, preprocess};
use ferry_frontend::salvage::{Expendable, Omissions, parse_what_is_readable};
use ferry_frontend::token::{Token, TokenKind};

use crate::input::Source;
use crate::memory::release_freed_pages;
use crate::settings::Settings;

pub struct Reading {
    pub tokens: Vec<Token>,
    /// Absent if a diagnostic is fatal.
    pub unit: Option<TranslationUnit>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Reading {
    pub fn of(source: &Source, settings: &Settings, sources: &mut Sources) -> Self {
        let (options, known_files) = (settings.preprocessor_options(), sources.files().count());
        let strict = Self::attempt(source, &options, settings, sources);
        let missing =
            strict.diagnostics.iter().find(|it| ["undeclared-name", "unknown-type"].contains(&it.code));
        let has_omp_h = sources.files().skip(known_files).any(|file| file.path.ends_with("omp.h"));
        let Some(missing) = missing.filter(|_| has_omp_h) else { return strict };

        let mut widened = sources.clone();
        let options = preprocess::Options { widens_omp_h: true, ..options };
        let mut lenient = Self::attempt(source, &options, settings, &mut widened);
        if lenient.unit.is_none() {
            return strict;
        }
        *sources = widened;
        let message = format!("{} here for GCC; only clang's <omp.h> includes <stdlib.h>", missing.message);
        let help = missing.help.clone().filter(|help| help.contains("#include"));
        let help = help.unwrap_or("add `#include <stdlib.h>` and `#include <stdint.h>`".into());
        lenient.diagnostics.push(Diagnostic::warning("not-portable", missing.span, message).with_help(help));
        lenient
    }

    pub fn is_tuned_for_gcc(&self) -> bool {
        self.unit.as_ref().is_some_and(|unit| unit.is_tuned_for_gcc)
    }

    fn attempt(
        source: &Source,
        options: &preprocess::Options,
        settings: &Settings,
        sources: &mut Sources,
    ) -> Self {
        let (mut tokens, mut diagnostics) = tokens(source, options, settings, sources);
        if diagnostics.iter().any(Diagnostic::is_fatal) {
            return Self { tokens, unit: None, diagnostics };
        }
        let (rules, expendable) = (settings.code.rules, Expendable::UnusedInSystemHeaders);
        let (unit, more) =
            parse_what_is_readable(&mut tokens, sources, rules, expendable, &mut Omissions::default());
        diagnostics.extend(more);
        release_freed_pages();
        if let Some(unit) = unit.as_ref().filter(|_| lint::CODES.iter().any(|it| settings.warnings.shows(it)))
        {
            diagnostics.extend(lint::warnings(unit, &tokens, sources));
        }
        Self { tokens, unit, diagnostics }
    }
}

pub fn tokens(
    source: &Source,
    options: &preprocess::Options,
    settings: &Settings,
    sources: &mut Sources,
) -> (Vec<Token>, Vec<Diagnostic>) {
    let (tokens, diagnostics) = preprocess(&source.name, source.text.clone(), options, sources);
    (if settings.ignores_openmp { without_openmp(tokens) } else { tokens }, diagnostics)
}

fn without_openmp(tokens: Vec<Token>) -> Vec<Token> {
    let mut kept = Vec::with_capacity(tokens.len());
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        if token.kind == TokenKind::PragmaStart && tokens.peek().is_some_and(|next| *next.text == *b"omp") {
            tokens.find(|token| token.kind == TokenKind::PragmaEnd);
        } else {
            kept.push(token);
        }
    }
    kept
}
