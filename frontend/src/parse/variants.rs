//! The directives whose selectors decide what the grammar sees: `metadirective` and `begin declare variant`.
//!
//! A metadirective becomes a chain of directives, each the statement of the one before:
//!
//! ```text
//! metadirective when(A: simd) otherwise(for)  S        metadirective when(A) otherwise  simd  for  S
//! ```

use ferry_diagnostics::{Diagnostic, Span};

use super::directive::after_spelling;
use super::stream::{Stream, find_outside_brackets, parenthesized};
use super::terminal::Terminal;
use crate::syntax::ClauseHead;
use crate::token::{Token, TokenKind};
use crate::vocabulary::{Association, ClauseName, DirectiveKind, DirectiveName, NAMING_TRAITS, Side};

/// A `when` or `otherwise` clause.
struct Alternative<'t> {
    word: &'t Token,
    /// Only `when` has one.
    selector: Option<&'t [Token]>,
    name: DirectiveName,
    clauses: &'t [Token],
    span: Span,
}

impl<'t> Stream<'t> {
    pub fn metadirective(
        &mut self,
        name: DirectiveName,
        start: &'t Token,
        span: Span,
        mut rest: &'t [Token],
    ) {
        if self.open_braces == 0 {
            return self.refuse(span, "a `metadirective` outside functions");
        }
        let mut alternatives = Vec::new();
        while let [word, after @ ..] = rest {
            if word.is(",") {
                rest = after;
                continue;
            }
            let Some((alternative, after)) = self.alternative(word, after) else { return };
            alternatives.push(alternative);
            rest = after;
        }
        if alternatives.iter().all(|it| it.name == DirectiveName::NOTHING) {
            return;
        }
        self.directive_head(name, true, start, span);
        for Alternative { word, selector, .. } in &alternatives {
            let name = if selector.is_some() { ClauseName::When } else { ClauseName::Otherwise };
            self.push(Terminal::Clause(self.clauses.len() as u32), word);
            self.clauses.push(ClauseHead { name, span: word.span });
            self.modifiers(selector.unwrap_or_default(), 0);
        }
        self.push(Terminal::EndOfLine, start);
        for Alternative { word, name, clauses, span, .. } in &alternatives {
            self.named_directive(*name, true, word, *span, clauses);
        }
        if !alternatives.iter().any(|it| it.name.takes_statement()) {
            self.push(Terminal::Semicolon, start);
        }
    }

    /// Also gives the tokens after the clause.
    fn alternative(&mut self, word: &'t Token, rest: &'t [Token]) -> Option<(Alternative<'t>, &'t [Token])> {
        let parts = parenthesized(rest).and_then(|(inside, after)| match &*word.show() {
            "otherwise" | "default" => Some((None, inside, after)),
            "when" => {
                find_outside_brackets(inside, ":").map(|at| (Some(&inside[..at]), &inside[at + 1..], after))
            }
            _ => None,
        });
        let Some((selector, line, after)) = parts else {
            let message = "expected `when(selector: directive)` or `otherwise(directive)`";
            self.diagnostics.push(Diagnostic::error("syntax", word.span, message));
            return None;
        };
        let span = line.first().zip(line.last()).map_or(word.span, |(first, last)| first.span.to(last.span));
        let (name, clauses) =
            if line.is_empty() { (DirectiveName::NOTHING, line) } else { self.directive_name(span, line)? };
        let is_executable = match name.kind() {
            DirectiveKind::Nothing | DirectiveKind::Error => true,
            DirectiveKind::Metadirective | DirectiveKind::Section | DirectiveKind::Scan => false,
            _ => name.association() != Association::Declarative,
        };
        if !is_executable {
            self.refuse(span, format!("`{name}` in a `metadirective`"));
            return None;
        }
        Some((Alternative { word, selector, name, clauses, span }, after))
    }
}

/// After the line of a `begin declare variant` that neither side can match, skips to its `end` (OpenMP 5.2, 7.5.5).
/// The code between may be for another compiler or GPU.
pub fn after_variants<'t>(line: &[Token], rest: &'t [Token]) -> &'t [Token] {
    fn after<'l>(name: &str, line: &'l [Token]) -> Option<&'l [Token]> {
        line.split_first()
            .filter(|(first, _)| first.is("omp"))
            .and_then(|(_, line)| after_spelling(name, line))
    }
    if after("begin declare variant", line).is_none_or(may_match) {
        return rest;
    }
    let mut depth = 1;
    for at in (0..rest.len()).filter(|at| rest[*at].kind == TokenKind::PragmaStart) {
        depth += usize::from(after("begin declare variant", &rest[at + 1..]).is_some());
        depth -= usize::from(after("end declare variant", &rest[at + 1..]).is_some());
        if depth == 0 {
            return &rest[at..];
        }
    }
    rest
}

/// Whether the names in a selector leave a side that it can match. Semantic analysis judges the rest.
fn may_match(mut tokens: &[Token]) -> bool {
    let mentions = |word| tokens.iter().any(|it| it.is(word));
    let (needs_one, has_more) = (mentions("match_any"), ["construct", "user", "target_device"].map(mentions));
    let (mut set, mut named) = (None, Vec::new());
    while let [word, rest @ ..] = tokens {
        tokens = rest;
        if rest.first().is_some_and(|it| it.is("=")) {
            set = Some(word.show());
        } else if matches!(set.as_deref(), Some("device" | "implementation"))
            && let Some(name) = NAMING_TRAITS.into_iter().find(|name| word.is(name))
            && let Some((inside, _)) = parenthesized(rest)
        {
            let properties = &inside[find_outside_brackets(inside, ":").map_or(0, |score| score + 1)..];
            named.extend(properties.iter().filter(|it| !it.is(",")).map(|it| (name, it.show())));
        }
    }
    Side::BOTH.into_iter().any(|side| {
        let mut verdicts = named.iter().map(|(name, property)| side.has(name, property));
        if needs_one { has_more.contains(&true) || verdicts.any(|it| it) } else { verdicts.all(|it| it) }
    })
}
