//! C with OpenMP, from bytes to a typed syntax tree.
//!
//! [`preprocess`] makes tokens. [`parse()`] runs the grammar over them, which gives an untyped tree, and then
//! semantic analysis (`sema`), which gives the [`ast`].

pub mod ast;
mod complex;
mod dump;
mod foreign;
pub mod lint;
mod literal;
mod parse;
pub mod preprocess;
mod real;
pub mod salvage;
mod sema;
pub mod suggest;
mod syntax;
pub mod token;
mod vocabulary;

pub use dump::dump;
pub use ferry_rules::{self as rules, Format};

use ferry_diagnostics::{Diagnostic, Sources};
use rustc_hash::FxHashSet;

use rules::Rules;

/// The stack that a recursive walk over the deepest tree may need, even without optimisation.
pub const STACK_BYTES: usize = 256 << 20;

/// Parses and checks a translation unit. There is a tree unless a diagnostic is fatal.
pub fn parse(
    tokens: impl AsRef<[token::Token]> + Sync,
    sources: &Sources,
) -> (Option<ast::TranslationUnit>, Vec<Diagnostic>) {
    parse_under(tokens, sources, Rules::default())
}

/// [`parse()`], with what the command line or an object says.
pub fn parse_under(
    tokens: impl AsRef<[token::Token]> + Sync,
    sources: &Sources,
    rules: Rules,
) -> (Option<ast::TranslationUnit>, Vec<Diagnostic>) {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || analyse(tokens.as_ref(), sources, rules));
        thread
            .expect("the system can start a thread")
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn analyse(
    tokens: &[token::Token],
    sources: &Sources,
    rules: Rules,
) -> (Option<ast::TranslationUnit>, Vec<Diagnostic>) {
    let mut diagnostics = Vec::new();
    let externals = parse::parse_syntax(tokens, sources, rules.format, &mut diagnostics);
    let mut unit = sema::check(&externals, sources, rules, &mut diagnostics);
    unit.puns_types = parse::mentions_may_alias(tokens);

    let mut seen = FxHashSet::default();
    diagnostics.retain(|it| {
        (it.is_fatal() || !sources.file(it.span.file).is_system) && seen.insert((it.span, it.message.clone()))
    });
    // Headers are read after the file that includes them has been opened, and their errors tend to come first.
    diagnostics.sort_by_key(|it| (std::cmp::Reverse(it.span.file), it.span.start));
    foreign::name_other_language(&mut diagnostics, sources);
    ((!diagnostics.iter().any(Diagnostic::is_fatal)).then_some(unit), diagnostics)
}
