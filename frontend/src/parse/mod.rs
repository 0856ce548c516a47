//! From preprocessing tokens to the untyped syntax tree.

mod attribute;
mod clause;
mod context;
mod directive;
mod errors;
mod limits;
mod options;
mod pragma;
mod stream;
mod terminal;
mod variants;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all)]
    grammar,
    "/parse/grammar.rs"
);

pub use attribute::mentions_may_alias;

use ferry_diagnostics::{Diagnostic, Sources};

use crate::Format;
use crate::syntax::External;
use crate::token::Token;
use context::{Context, MAX_DEPTH, SyntaxError};
use stream::{Item, Stream};
use terminal::Terminal;

/// How many missing semicolons are put in, each at the price of parsing again.
const MAX_REPAIRS: usize = 20;

/// Returns as much of the unit as can be checked without errors that only follow from earlier ones.
pub fn parse_syntax(
    tokens: &[Token],
    sources: &Sources,
    format: Format,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<External> {
    let mut stream = Stream::new(tokens, format);
    diagnostics.append(&mut stream.diagnostics);
    if let Some(error) = limits::too_deep(&stream.items) {
        diagnostics.push(error);
        return Vec::new();
    }
    let mut repairs = 0;
    loop {
        let (mut unit, errors) = match run_grammar(&stream) {
            Ok(parsed) => parsed,
            Err(error) => {
                diagnostics.push(error);
                return Vec::new();
            }
        };
        let Some(first) = errors.first() else {
            unit.extend(stream.weak_pragmas.into_iter().map(External::Weak));
            return unit;
        };
        if repairs < MAX_REPAIRS && errors::lacks_semicolon(first, &stream.items, sources) {
            diagnostics.push(errors::describe(first, &stream.items, sources));
            let previous = stream.items[first.at - 1];
            stream.items.insert(first.at, Item { terminal: Terminal::Semicolon, ..previous });
            repairs += 1;
            continue;
        }
        if !errors::report(&errors, &stream.items, sources, diagnostics) {
            return Vec::new();
        }
        // What follows a lost declaration may depend on it.
        unit.truncate(unit.iter().position(|it| matches!(it, External::Invalid)).unwrap_or(unit.len()));
        return unit;
    }
}

fn run_grammar(stream: &Stream) -> Result<(Vec<External>, Vec<SyntaxError>), Diagnostic> {
    let context = Context::new(stream);
    let unit = grammar::UnitParser::new().parse(&context, context.terminals()).unwrap_or_else(|error| {
        context.failed(error, None);
        Vec::new()
    });
    if let Some(span) = context.too_deep.take() {
        let message = format!("expressions and statements nest more than {MAX_DEPTH} deep here");
        return Err(Diagnostic::error("too-deep", span, message));
    }
    let mut errors = context.errors.take();
    errors.sort_by_key(|error| error.at);
    Ok((unit, errors))
}
