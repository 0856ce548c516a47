//! Finds the part of a file that ferry can read, by leaving out each declaration that it cannot.
//!
//! ```c
//! typedef _Decimal32 money;                  // left out
//! static float widen(money m) { return m; }  // left out next, since `money` is unknown
//! float thrice(float x) { return 3 * x; }    // kept
//! ```
//!
//! This serves the headers of the system, of which a program uses little, and the files whose host code another
//! compiler made, whose functions a kernel may call.

use std::ops::Range;

use ferry_diagnostics::{Diagnostic, Severity, Sources, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ast::{StaticStorage, Storage, TranslationUnit};
use crate::rules::Rules;
use crate::token::{Token, TokenKind};

/// Each round parses the file again.
const MOST_ROUNDS: usize = 200;

/// The errors that an absent declaration or definition causes. Each message quotes its name first.
const CONSEQUENCES: [&str; 5] =
    ["undeclared-name", "unknown-type", "incomplete-type", "undefined-function", "not-on-device"];

/// Which declarations may be left out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expendable {
    /// Those in system headers that ferry refuses, and that do nothing unless they are used.
    UnusedInSystemHeaders,
    Any,
}

/// What was left out, and why.
#[derive(Default)]
pub struct Omissions(Vec<(FxHashSet<String>, Diagnostic)>);

impl Omissions {
    /// Adds the cause to an error that an omission has led to.
    pub fn explain(&self, error: Diagnostic) -> Diagnostic {
        match self.cause_of(&error) {
            Some(cause) => error.with_label(cause.span, format!("it is left out: {}", cause.message)),
            None => error,
        }
    }

    /// Records that none of the definitions among `tokens` can be used.
    pub fn add_all(&mut self, tokens: &[Token], cause: &Diagnostic) {
        let is_definition = |it: &&Piece| it.body.is_some() || it.initialised(tokens).next().is_some();
        let (pieces, _) = divide(tokens);
        let names = pieces.iter().filter(is_definition).flat_map(|piece| piece.outer_names(tokens));
        self.0.push((names.collect(), cause.clone()));
    }

    fn cause_of(&self, error: &Diagnostic) -> Option<&Diagnostic> {
        let name = error.message.split('`').nth(1).filter(|_| CONSEQUENCES.contains(&error.code))?;
        let name = name.rsplit(' ').next()?;
        self.0.iter().find(|(names, _)| names.contains(name)).map(|(_, cause)| cause)
    }
}

/// [`crate::parse_under`], after taking out of `tokens` the declarations that have errors.
pub fn parse_what_is_readable(
    tokens: &mut Vec<Token>,
    sources: &Sources,
    rules: Rules,
    expendable: Expendable,
    omissions: &mut Omissions,
) -> (Option<TranslationUnit>, Vec<Diagnostic>) {
    let mut lost_values = FxHashMap::default();
    for round in 0.. {
        let (mut unit, mut diagnostics) = crate::parse_under(&*tokens, sources, rules);
        let zeroed = Vec::from_iter(unit.iter().flat_map(|unit| wrongly_zero(unit, &lost_values)));
        if !zeroed.is_empty() {
            (unit, diagnostics) = (None, zeroed);
        }
        let may_omit = |error: &&Diagnostic| match expendable {
            Expendable::Any => error.is_fatal(),
            Expendable::UnusedInSystemHeaders => {
                let is_excused = error.severity == Severity::Unsupported || round > 0 && error.is_fatal();
                is_excused && sources.file(error.span.file).is_system
            }
        };
        let errors = Vec::from_iter(diagnostics.iter().filter(may_omit));
        let mut faulty = if round < MOST_ROUNDS { at_fault(tokens, &errors, expendable) } else { Vec::new() };
        faulty.retain(|(piece, _)| expendable == Expendable::Any || piece.is_passive(tokens));
        if faulty.is_empty() {
            return (unit, diagnostics.into_iter().map(|it| omissions.explain(it)).collect());
        }
        let mut kept = Vec::with_capacity(tokens.len());
        let mut next = 0;
        for (piece, error) in faulty {
            let cause = omissions.cause_of(error).unwrap_or(error).clone();
            kept.extend_from_slice(&tokens[next..piece.range.start]);
            next = piece.range.end;
            match piece.body.filter(|body| tokens[body - 1].is(")")) {
                // The prototype may be sound.
                Some(body) => {
                    kept.extend_from_slice(&tokens[piece.range.start..body]);
                    kept.push(Token { text: b";"[..].into(), ..tokens[body].clone() });
                }
                None => lost_values.extend(piece.initialised(tokens).map(|name| (name, cause.clone()))),
            }
            omissions.0.push((piece.outer_names(tokens), cause));
        }
        kept.extend_from_slice(&tokens[next..]);
        *tokens = kept;
    }
    unreachable!("the last round leaves nothing out")
}

/// An error for each variable whose initializer was left out, and that another declaration now defines as zero.
fn wrongly_zero(unit: &TranslationUnit, lost_values: &FxHashMap<String, Diagnostic>) -> Vec<Diagnostic> {
    let zeros = unit.variables.iter().filter(|variable| {
        matches!(&variable.storage, Storage::Static(StaticStorage { definition: Some(pieces), .. }) if pieces.is_empty())
    });
    zeros.filter_map(|it| Some(Diagnostic { span: it.span, ..lost_values.get(&*it.name)?.clone() })).collect()
}

/// A declaration or definition at file scope.
struct Piece {
    range: Range<usize>,
    /// The index of the brace that opens a function's body.
    body: Option<usize>,
}

impl Piece {
    /// Its tokens outside braces and bodies, each with the number of parentheses and brackets around it.
    fn outline<'a>(&self, tokens: &'a [Token]) -> impl Iterator<Item = (&'a Token, i32)> + use<'a> {
        let (mut braces, mut brackets) = (0, 0);
        tokens[self.range.clone()].iter().filter_map(move |token| {
            braces += i32::from(token.is("{")) - i32::from(token.is("}"));
            brackets += i32::from(token.is("(") || token.is("[")) - i32::from(token.is(")") || token.is("]"));
            (braces == 0).then_some((token, brackets))
        })
    }

    /// The names that it may declare.
    fn outer_names(&self, tokens: &[Token]) -> FxHashSet<String> {
        let outer =
            self.outline(tokens).filter(|(it, depth)| *depth == 0 && it.kind == TokenKind::Identifier);
        outer.map(|(token, _)| token.show().into_owned()).collect()
    }

    /// The names that it may give an initializer.
    fn initialised(&self, tokens: &[Token]) -> impl Iterator<Item = String> {
        let outline = Vec::from_iter(self.outline(tokens));
        let last = outline.iter().rposition(|(token, depth)| *depth == 0 && token.is("="));
        outline.into_iter().take(last.unwrap_or(0)).map(|(token, _)| token.show().into_owned())
    }

    /// Whether a program that never names it is the same without it.
    fn is_passive(&self, tokens: &[Token]) -> bool {
        let has = |words: &[&str]| {
            self.outline(tokens).any(|(token, _)| words.contains(&token.show().trim_matches('_')))
        };
        let declares_tag = ["struct", "union", "enum"].iter().any(|it| tokens[self.range.start].is(it))
            && tokens[self.range.end.saturating_sub(2)].is("}");
        (declares_tag || has(&["typedef", "extern", "inline"]))
            && !has(&["constructor", "destructor", "used", "alias", "ifunc"])
    }
}

/// The pieces that hold errors, in order, each with one of them. A pragma may change the meaning of all that follows it,
/// so there are none if it has an error. But `#pragma weak` bears only on the pieces that declare its name.
fn at_fault<'a>(
    tokens: &[Token],
    errors: &[&'a Diagnostic],
    expendable: Expendable,
) -> Vec<(Piece, &'a Diagnostic)> {
    if errors.is_empty() {
        return Vec::new();
    }
    let place = |span: Span| (span.file, span.start);
    let by_place: FxHashMap<_, _> = errors.iter().rev().map(|error| (place(error.span), *error)).collect();
    let error_in = |range: &Range<usize>| {
        tokens[range.clone()].iter().find_map(|token| by_place.get(&place(token.span)).copied())
    };
    let (pieces, pragmas) = divide(tokens);
    let weak_name = |start: usize| match &tokens[start..] {
        [pragma, weak, name, ..] if pragma.kind == TokenKind::PragmaStart && weak.is("weak") => {
            Some((name, error_in(&(start..start + 1))?)).filter(|_| expendable == Expendable::Any)
        }
        _ => None,
    };
    if pragmas.iter().any(|pragma| error_in(pragma).is_some() && weak_name(pragma.start).is_none()) {
        return Vec::new();
    }
    let weak_names = Vec::from_iter((0..tokens.len()).filter_map(weak_name));
    let weakened = |piece: &Piece| {
        let is_declared = |name: &Token| piece.outline(tokens).any(|(token, _)| token.text == name.text);
        weak_names.iter().find(|(name, _)| is_declared(name)).map(|(_, error)| *error)
    };
    let pieces = pieces
        .into_iter()
        .filter_map(|it| error_in(&it.range).or_else(|| weakened(&it)).map(|error| (it, error)));
    let pragmas = pragmas
        .into_iter()
        .filter_map(|range| error_in(&range).map(|error| (Piece { range, body: None }, error)));
    let mut faulty = Vec::from_iter(pieces.chain(pragmas));
    faulty.sort_by_key(|(piece, _)| piece.range.start);
    faulty
}

/// The pieces of a file, and the pragmas between them.
fn divide(tokens: &[Token]) -> (Vec<Piece>, Vec<Range<usize>>) {
    let (mut pieces, mut pragmas) = (Vec::<Piece>::new(), Vec::new());
    let (mut start, mut depth, mut body, mut has_initializer) = (0, 0u32, None, false);
    // Whether the last outermost parenthesis belongs to an attribute, as in `struct __attribute__((packed)) {`.
    let mut is_attribute = false;
    for (index, token) in tokens.iter().enumerate() {
        if tokens[start].kind == TokenKind::PragmaStart {
            if token.kind == TokenKind::PragmaEnd {
                pragmas.push(start..index + 1);
                start = index + 1;
            }
            continue;
        }
        let follows = |test: fn(&Token) -> bool| index > start && test(&tokens[index - 1]);
        match (&*token.text, depth) {
            (b"=", 0) => has_initializer = true,
            (b"(", 0) => is_attribute = follows(|it| it.text.starts_with(b"__attribute")),
            (b"{", 0) if follows(|it| it.is(")") || it.is("]")) && !has_initializer && !is_attribute => {
                body = Some(index)
            }
            // A definition in the old style: the pieces since its head are its parameters.
            (b"{", 0) if index == start => {
                let is_head = |piece: &Piece| {
                    let mut pairs = tokens[piece.range.clone()].windows(2);
                    pairs.any(|it| it[0].is(")") && it[1].kind == TokenKind::Identifier)
                };
                if let Some(head) = pieces.iter().rposition(is_head) {
                    start = pieces[head].range.start;
                    pieces.truncate(head);
                }
                body = Some(index);
            }
            _ => {}
        }
        match &*token.text {
            b"(" | b"[" | b"{" => depth += 1,
            b")" | b"]" | b"}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth == 0 && (token.is(";") || token.is("}") && body.is_some()) {
            pieces.push(Piece { range: start..index + 1, body: body.take() });
            (start, has_initializer) = (index + 1, false);
        }
    }
    (pieces, pragmas)
}
