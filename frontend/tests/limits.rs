//! Input that is very deep, very long or cut short gets a tree or a message, and never a crash.

use std::path::Path;

use ferry_diagnostics::Sources;
use ferry_frontend::preprocess::{Options, preprocess};
use ferry_frontend::token::{Token, TokenKind};

fn tokens_of(text: &str, sources: &mut Sources) -> Vec<Token> {
    preprocess(Path::new("test.c"), text.as_bytes().into(), &Options::default(), sources).0
}

fn codes(text: &str) -> Vec<&'static str> {
    let check = || {
        let mut sources = Sources::default();
        let tokens = tokens_of(text, &mut sources);
        ferry_frontend::parse(tokens, &sources).1.iter().map(|it| it.code).collect()
    };
    let thread = std::thread::Builder::new().stack_size(ferry_frontend::STACK_BYTES);
    std::thread::scope(|scope| thread.spawn_scoped(scope, check).unwrap().join().unwrap())
}

fn nested_programs(depth: usize) -> [String; 5] {
    [
        format!("int f(int x) {{ return {}x; }}", "x + ".repeat(depth)),
        format!("int f(int x) {{ return {}x; }}", "- ".repeat(depth)),
        format!("int f(int x) {{ return {}x; }}", "x = ".repeat(depth)),
        format!("void f(int x) {{ {}; }}", "if (x) x++; else ".repeat(depth)),
        format!("void f(int x) {{ {}; }}", "for (;;) ".repeat(depth)),
    ]
}

#[test]
fn nesting_within_the_limit_is_accepted() {
    for program in nested_programs(1990) {
        assert_eq!(codes(&program), [""; 0]);
    }
}

#[test]
fn nesting_past_the_limit_is_one_error() {
    let brackets = format!("int x = {}1{};", "(".repeat(300), ")".repeat(300));
    let pointers = format!("int {}p;", "*".repeat(300));
    for program in nested_programs(5000).into_iter().chain([brackets, pointers]) {
        assert_eq!(codes(&program), ["too-deep"]);
    }
}

#[test]
fn long_flat_input_has_no_limit() {
    let cases: String = (0..5000).map(|value| format!("case {value}: ")).collect();
    let program =
        format!("int a[] = {{{}}}; void f(int x) {{ switch (x) {{ {cases} x++; }} }}", "1,".repeat(20_000));
    assert_eq!(codes(&program), [""; 0]);
}

#[test]
fn losing_any_token_gives_a_tree_or_an_error() {
    for text in [include_str!("cases/dump/statements.c"), include_str!("cases/dump/directives.c")] {
        let mut sources = Sources::default();
        let tokens = tokens_of(text, &mut sources);
        for lost in (0..tokens.len()).filter(|at| tokens[*at].kind != TokenKind::PragmaEnd) {
            let (unit, diagnostics) =
                ferry_frontend::parse([&tokens[..lost], &tokens[lost + 1..]].concat(), &sources);
            assert_eq!(unit.is_none(), diagnostics.iter().any(|it| it.is_fatal()));
        }
    }
}
