//! Reads the words of an OpenMP directive, and leaves its expressions to the grammar.
//!
//! OpenMP's words are not reserved, and some are C's keywords. So a directive's whole name becomes one terminal,
//! and so does each clause's: `target teams if(n)` is `directive clause ( n ) end-of-line`.

use ferry_diagnostics::{Diagnostic, Span};

use super::stream::{Stream, parenthesized};
use super::terminal::Terminal;
use crate::suggest::{closest, with_suggestion};
use crate::syntax::{DirectiveHead, Identifier};
use crate::token::{Token, TokenKind};
use crate::vocabulary::{ClauseName, DirectiveKind, DirectiveName, REFUSED_CLAUSES, REFUSED_DIRECTIVES};

impl<'t> Stream<'t> {
    pub fn directive(&mut self, start: &'t Token, span: Span, line: &'t [Token]) {
        match self.directive_name(span, line) {
            // OpenMP 5.2, 8.4: it has no effect, so it may stand where no statement or declaration can.
            None | Some((DirectiveName::NOTHING, [])) => {}
            Some((name, rest)) if name.kind() == DirectiveKind::Metadirective => {
                self.metadirective(name, start, span, rest);
            }
            Some((name, rest)) => self.named_directive(name, false, start, span, rest),
        }
    }

    /// The name that a line starts with, and the rest of the line.
    pub fn directive_name(&mut self, span: Span, line: &'t [Token]) -> Option<(DirectiveName, &'t [Token])> {
        match longest_directive(line) {
            Some((spelling, Some(name))) => return Some((name, after_spelling(spelling, line)?)),
            Some((spelling, None)) => self.refuse_named(span, spelling, "directive", REFUSED_DIRECTIVES),
            None => self.diagnostics.push(unknown_directive(span, line)),
        }
        None
    }

    fn refuse_named(&mut self, span: Span, name: &str, kind: &str, table: &[(&str, &str)]) {
        let refusal = Diagnostic::unsupported(span, format!("the `{name}` {kind}"));
        let helps = table.iter().filter(|(refused, _)| *refused == name);
        self.diagnostics.push(helps.fold(refusal, |refusal, (_, help)| refusal.with_help(*help)));
    }

    /// Passes on a directive's name, and gives its index in `directives`.
    pub fn directive_head(
        &mut self,
        name: DirectiveName,
        has_statement: bool,
        start: &'t Token,
        span: Span,
    ) -> usize {
        let (index, float_rules) = (self.directives.len(), self.pragmas.floats_at(self.items.len()));
        self.directives.push(DirectiveHead { name, identifier: None, span, lost_clause: false, float_rules });
        let terminal = match name.kind() {
            DirectiveKind::DeclareReduction => Terminal::DeclareReduction,
            DirectiveKind::DeclareMapper => Terminal::DeclareMapper,
            _ if has_statement => Terminal::BlockDirective,
            _ => Terminal::Directive,
        };
        self.push(terminal(index as u32), start);
        index
    }

    /// `rest` is what follows the name. A variant of a metadirective is always followed by a statement.
    pub fn named_directive(
        &mut self,
        mut name: DirectiveName,
        is_variant: bool,
        start: &'t Token,
        span: Span,
        mut rest: &'t [Token],
    ) {
        let (kind, last) = (name.kind(), rest.last().unwrap_or(start));
        if kind == DirectiveKind::Ordered && rest.iter().any(|it| it.is("depend") || it.is("doacross")) {
            name = DirectiveName::ORDERED_DEPENDENCE;
        }
        let index = self.directive_head(name, is_variant || name.takes_statement(), start, span);
        let reported = self.diagnostics.len();
        if matches!(kind, DirectiveKind::DeclareReduction | DirectiveKind::DeclareMapper) {
            (self.directives[index].identifier, rest) = self.declaration_group(rest);
        }
        if kind == DirectiveKind::DeclareReduction {
            self.reduction_initializer(std::mem::take(&mut rest));
        }
        if let (Some(argument), Some((_, after))) = (ClauseName::own_argument(name), parenthesized(rest)) {
            self.clause(name, argument, &rest[0], &rest[..rest.len() - after.len()]);
            rest = after;
        }
        while let [word, after @ ..] = rest {
            rest = if word.is(",") { after } else { self.named_clause(name, word, after) };
        }
        self.directives[index].lost_clause = self.diagnostics.len() > reported;
        self.push(Terminal::EndOfLine, last);
        // A `{` on the directive's line has been reported. Pass it on all the same, so that its `}` has a partner.
        if last.is("{") {
            self.extend(std::slice::from_ref(last));
        }
    }

    /// Passes on `(name: ...)` without the name, if it has one. Returns that, and what follows the group.
    fn declaration_group(&mut self, tokens: &'t [Token]) -> (Option<Identifier>, &'t [Token]) {
        let after = parenthesized(tokens).map_or(&[][..], |(_, after)| after);
        match &tokens[..tokens.len() - after.len()] {
            [open, name, colon, group @ ..] if colon.is(":") => {
                self.extend(std::slice::from_ref(open));
                self.extend(group);
                (Some(identifier(name)), after)
            }
            group => {
                self.extend(group);
                (None, after)
            }
        }
    }

    /// `initializer(omp_priv = value)` becomes `= value )`, and `initializer(call)` becomes `( call )`.
    fn reduction_initializer(&mut self, tokens: &'t [Token]) {
        self.extend(match tokens {
            [word, _, private, equals, ..]
                if word.is("initializer") && private.is("omp_priv") && equals.is("=") =>
            {
                &tokens[3..]
            }
            [word, group @ ..] if word.is("initializer") => group,
            _ => tokens,
        });
    }

    /// Returns the tokens after the clause.
    fn named_clause(&mut self, directive: DirectiveName, word: &'t Token, rest: &'t [Token]) -> &'t [Token] {
        let name = word.show();
        if word.kind != TokenKind::Identifier {
            let error = Diagnostic::error("syntax", word.span, format!("expected a clause, found `{name}`"));
            if name == "{" {
                self.diagnostics
                    .push(error.with_help("a directive ends with its line: put the `{` on the next"));
            } else {
                self.diagnostics.push(error);
            }
            return &[];
        }
        let after = match parenthesized(rest) {
            Some((_, after)) => after,
            None if rest.first().is_some_and(|it| it.is("(")) => {
                let message = format!("the `(` of `{name}` is never closed");
                self.diagnostics.push(Diagnostic::error("syntax", rest[0].span, message));
                return &[];
            }
            None => rest,
        };
        // `simd` is a clause only on `ordered`. After another directive, the user meant a combined construct.
        let is_clause =
            |it: &ClauseName| *it != ClauseName::Simd || directive.kind() == DirectiveKind::Ordered;
        match ClauseName::all().find(|it| it.spelling() == name).filter(is_clause) {
            Some(clause) => self.clause(directive, clause, word, &rest[..rest.len() - after.len()]),
            None if REFUSED_CLAUSES.iter().any(|(refused, _)| *refused == name) => {
                self.refuse_named(word.span, &name, "clause", REFUSED_CLAUSES);
            }
            None => self.diagnostics.push(unknown_clause(directive, word)),
        }
        after
    }
}

fn identifier(token: &Token) -> Identifier {
    Identifier { name: token.show().into(), span: token.span }
}

/// What follows a directive's name, if `line` starts with that. OpenMP 6.0 lets underscores join its words.
pub fn after_spelling<'t>(spelling: &str, line: &'t [Token]) -> Option<&'t [Token]> {
    let (mut wanted, mut rest) = (spelling.split([' ', '_']).map(str::as_bytes).peekable(), line);
    while wanted.peek().is_some() {
        let (token, after) = rest.split_first()?;
        token.text.split(|byte| *byte == b'_').all(|word| wanted.next() == Some(word)).then_some(())?;
        rest = after;
    }
    Some(rest)
}

/// The spelling of the directive that `line` starts with, and its name unless ferry refuses it.
pub fn longest_directive(line: &[Token]) -> Option<(&'static str, Option<DirectiveName>)> {
    let supported = DirectiveName::supported().map(|(spelling, name)| (spelling, Some(name)));
    let known = supported.chain(REFUSED_DIRECTIVES.iter().map(|(spelling, _)| (*spelling, None)));
    let fitting = known.filter(|(spelling, _)| after_spelling(spelling, line).is_some());
    fitting.max_by_key(|(spelling, _)| spelling.len())
}

fn supported_directives() -> impl Iterator<Item = &'static str> {
    DirectiveName::supported().map(|(spelling, _)| spelling)
}

fn unknown_directive(span: Span, line: &[Token]) -> Diagnostic {
    let Some(first) = line.first() else {
        return Diagnostic::error("unknown-directive", span, "expected a directive after `#pragma omp`");
    };
    if first.is("cancel") || first.is("cancellation") {
        return Diagnostic::error(
            "unknown-directive",
            span,
            "expected `parallel`, `for`, `sections` or `taskgroup` as what to cancel",
        );
    }
    let words: Vec<_> = line.iter().take(3).map(Token::show).collect();
    let message = format!("`{}` is not an OpenMP directive", words[0]);
    match (1..=words.len()).find_map(|count| closest(&words[..count].join(" "), supported_directives())) {
        // Other compilers build such a program, without the directive.
        Some(name) => {
            Diagnostic::warning("unknown-directive", first.span, format!("{message}, so the line is ignored"))
                .with_help(format!("did you mean `{name}`?"))
        }
        None => Diagnostic::error("unknown-directive", first.span, message),
    }
}

fn unknown_clause(directive: DirectiveName, word: &Token) -> Diagnostic {
    let (name, spelling) = (word.show(), directive.to_string());
    if supported_directives().any(|known| known == name) {
        let message = format!("`{directive}` cannot be combined with `{name}`");
        let error = Diagnostic::error("unknown-directive", word.span, message);
        let extends = |known: &&str| known.starts_with(&spelling) && known.ends_with(&format!(" {name}"));
        return match supported_directives().filter(extends).min_by_key(|known| known.len()) {
            Some(known) => error.with_help(format!("did you mean `{known}`?")),
            None => error,
        };
    }
    let error = Diagnostic::error("unknown-clause", word.span, format!("`{name}` is not an OpenMP clause"));
    let next_words =
        supported_directives().filter_map(|known| known.strip_prefix(&spelling)?.split(' ').nth(1));
    let clauses = ClauseName::all().filter(|it| it.is_allowed_on(directive)).map(ClauseName::spelling);
    with_suggestion(error, &name, clauses.chain(next_words))
}
