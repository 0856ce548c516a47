//! Text in, text out.

use super::*;

struct Run {
    tokens: Vec<Token>,
    diagnostics: Vec<Diagnostic>,
    sources: Sources,
}

fn run_with(path: &Path, text: &[u8], options: &Options) -> Run {
    let mut sources = Sources::default();
    let (tokens, diagnostics) = preprocess(path, text.into(), options, &mut sources);
    Run { tokens, diagnostics, sources }
}

fn run(text: impl AsRef<[u8]>) -> Run {
    run_with(Path::new("a.c"), text.as_ref(), &Options::default())
}

impl Run {
    /// The tokens with one space between them, and `¶` at the end of a pragma.
    #[track_caller]
    fn text(&self) -> String {
        assert_eq!(self.diagnostics, []);
        let show = |token: &Token| {
            if token.kind == TokenKind::PragmaEnd { "¶".into() } else { token.show().into() }
        };
        self.tokens.iter().map(show).collect::<Vec<String>>().join(" ")
    }

    fn places(&self) -> Vec<(u32, u32)> {
        self.tokens
            .iter()
            .map(|token| self.sources.position(token.span))
            .map(|at| (at.line, at.column))
            .collect()
    }
}

#[track_caller]
fn expands(source: &str, expected: &str) {
    assert_eq!(run(source).text(), expected);
}

#[track_caller]
fn reports(source: impl AsRef<[u8]>, line: u32, code: &str, words: &str) {
    let Run { diagnostics, sources, .. } = run(source);
    let first = diagnostics.first().expect("a diagnostic");
    assert_eq!((sources.line(first.span), first.code), (line, code), "{}", first.message);
    assert!(first.message.contains(words), "{}", first.message);
}

#[test]
fn tokens_are_the_longest_possible() {
    expands(
        "a+++b<<=c..d...1.e+5x .5 0x1p-3 L'a' u8\"s\" '\\'' größe",
        "a ++ + b <<= c . . d ... 1.e+5x .5 0x1p-3 L'a' u8\"s\" '\\'' größe",
    );
    expands("%:define J(a, b) a %:%: b\nJ(x, y)<:1:><%%>", "xy [ 1 ] { }");
    expands("a/**/b/* // */c // /*\nd \"/*\" /***/ e", "a b c d \"/*\" e");
}

#[test]
fn a_macro_is_not_replaced_within_itself() {
    expands("#define a b a\n#define b a b\na", "a b a");
    expands("#define f(x) x f\nf(1)(2)", "1 f ( 2 )");
    expands("#define n n + 1\n#define id(x) x\nid(id(n))", "n + 1");
    expands("#define id(x) x\n#define open id(open\nopen)", "open");
}

#[test]
fn rescanning_runs_on_into_the_text() {
    expands("#define f(a) a*g\n#define g(a) f(a)\nf(2)(9)", "2 * 9 * g");
    expands("#define twice(x) x x\n#define call twice\ncall\n(\n1\n) call;", "1 1 twice ;");
    expands("#define f(x) [x]\nf(\n#ifdef f\n1\n#else\n2\n#endif\n)", "[ 1 ]");
}

#[test]
fn stringizing_keeps_spelling_and_spacing() {
    let define = "#define s(...) #__VA_ARGS__\n#define x(a) s(a)\n#define N 4\n#define E\n";
    expands(
        &format!("{define}s( a  +\nb, \"q\\n\" ) s() s(N) x(N) x(-N E+1)"),
        r#""a + b, \"q\\n\"" "" "N" "4" "-4 +1""#,
    );
}

#[test]
fn pasting_treats_empty_arguments_as_placemarkers() {
    expands(
        "#define j(a,b,c) a##b##c\nj(1,2,3) j(,4,5) j(6,,7) j(,,8) j(,,) j(x y,,z w)",
        "123 45 67 8 x yz w",
    );
    expands("#define j(a,b) [a##b]\n#define N 1\n#define NN 2\nj(N,N) j(,N) j(<,<=)", "[ 2 ] [ 1 ] [ <<= ]");
    reports("#define j(a,b) a##b\nj(+,-)", 2, "bad-paste", "`+` and `-`");
}

#[test]
fn variadic_macros() {
    expands("#define p(f, ...) (f, ##__VA_ARGS__)\np(a) p(a,) p(a, b, c)", "( a ) ( a , ) ( a , b , c )");
    expands("#define p(rest...) (0, ##rest)\np() p(1, 2)", "( 0 ) ( 0 , 1 , 2 )");
    expands(
        "#define E\n#define p(a, ...) a __VA_OPT__((+) __VA_ARGS__)\np(1) p(2, E) p(3, 4)",
        "1 2 3 ( + ) 4",
    );
    expands("#define p(a, ...) a##__VA_OPT__(_##a) #__VA_OPT__(a a)\np(x) p(x, 1)", "x \"\" x_x \"x x\"");
}

#[test]
fn conditions_follow_c_arithmetic() {
    for condition in [
        "1 + 2 * 3 == 7 && 7 / 2 == 3 && -7 % 2 == -1 && 10 - 3 - 2 == 5",
        "-1 < 0 && -1 > 0u && (1 ? -1 : 0u) > 0 && 0xffffffffffffffff > 0",
        "-8 >> 1 == -4 && 1 << 63 < 0 && 1 << 64 == 0 && ~0u >> 63 == 1",
        "(1 || 1 / 0) && !(0 && 1 / 0) && (0 ? 1 / 0 : 1) && (0 ? 0 : 0 ? 0 : 1)",
        r"'a' == 97 && '\n' == 10 && '\377' < 0 && '\x41' == 65 && L'\0' - 1 < 0 && 010 == 8 && 0b11 == 3",
        "defined __FERRY__ && defined(_OPENMP) && !defined nothing && !nothing",
        "__has_include(<stdio.h>) && __has_include(\"omp.h\") && !__has_include(<linux/none.h>)",
        "__has_attribute(__aligned__) && !__has_attribute(none) && __has_builtin(__builtin_expect)",
        "__has_c_attribute(__nodiscard__) == 202003 && !__has_c_attribute(none::fallthrough)",
    ] {
        assert_eq!(run(format!("#if {condition}\nyes\n#else\nno\n#endif")).text(), "yes", "{condition}");
    }
}

#[test]
fn skipped_groups_may_hold_anything() {
    expands(
        "#if 0\nit's “odd”\n#bad\n#if 1/0\n#else\n#endif\n#elif 1\na\n#elif 1/0\nb\n#else\nc\n#endif",
        "a",
    );
}

#[test]
fn computed_macros() {
    expands("__LINE__ __FILE__\n#line 40 \"b.c\"\n__LINE__ __FILE__", "1 \"a.c\" 40 \"b.c\"");
    expands("#define twice(x) x x\ntwice(__COUNTER__) __COUNTER__", "0 0 1");
    let time = chrono::DateTime::from_timestamp(20_058 * 86_400 + 3_723, 0).expect("a time in 2024");
    assert_eq!(
        [predefined::DATE, predefined::TIME].map(|form| time.format(form).to_string()),
        ["Dec  1 2024", "01:02:03"]
    );
}

#[test]
fn only_openmp_pragmas_are_expanded() {
    expands(
        "#define N 4\n#pragma omp teams(N)\n#pragma other N\nx",
        "#pragma omp teams ( 4 ) ¶ #pragma other N ¶ x",
    );
    let define = "#define N 4\n#define P(x) _Pragma(#x)\n#define id(x) x\n";
    expands(&format!("{define}a id(P(omp at(N, \"s\")) b)"), "a #pragma omp at ( 4 , \"s\" ) ¶ b");
    expands("#define A 1\n#pragma push_macro(\"A\")\n#undef A\nA\n#pragma pop_macro(\"A\")\nA", "A 1");
}

#[test]
fn arguments_keep_their_place_and_bodies_their_history() {
    let run = run("#define inner(x) x + 1\n#define outer(x) inner(x)\n  outer(\n y)");
    assert_eq!(run.places(), [(4, 2), (3, 3), (3, 3)]);
    assert_eq!(run.tokens[0].span.expansion, None);
    let step = |span: Span| span.expansion.map(|id| run.sources.expansion(id));
    let history = std::iter::successors(step(run.tokens[1].span), |inner| step(inner.spelling));
    let history: Vec<_> = history.map(|step| (&*step.macro_name, run.sources.text(step.spelling))).collect();
    assert_eq!(history, [("inner", &b"+"[..]), ("outer", b"inner")]);
}

#[test]
fn files_as_editors_save_them() {
    let windows = run("\u{feff}#define A 1 \\\r\n + 2\r\nA lo\\ \r\nng x\r\n");
    assert_eq!(windows.text(), "1 + 2 long x");
    assert_eq!(windows.places()[3..], [(3, 3), (4, 4)]);
    assert_eq!(*run(b"/* caf\xe9 */ \"caf\xe9\"").tokens[0].text, *b"\"caf\xe9\"");
    reports(b"\xff\xfei\0n\0t\0", 1, "bad-encoding", "UTF-16");
    reports(b"// one\rint two;\r", 1, "bad-encoding", "carriage return");
    reports("\nputs(“hi”);", 2, "stray-character", "curly quotation mark");
    reports("#include “a.h”", 1, "stray-character", "curly quotation mark");
    reports("int\u{a0}x;", 1, "stray-character", "no-break space");
    reports("#pragma\u{a0}omp target", 1, "stray-character", "no-break space");
    reports(b"int caf\xe9;", 1, "stray-character", "not UTF-8");
}

#[test]
fn mistakes_are_named() {
    reports("a /* b", 1, "unterminated-comment", "*/");
    reports("\nputs(\"a);\n", 2, "unterminated-literal", "closing `\"`");
    reports("#if 1\n", 1, "unbalanced-conditional", "#endif");
    reports("\n#else\n", 2, "unbalanced-conditional", "no `#if`");
    reports("#if 1 +\n#endif", 1, "bad-directive", "expected a value");
    reports("#if 1 / 0\n#endif", 1, "division-by-zero", "zero");
    reports("#inclde <a.h>", 1, "unknown-directive", "inclde");
    reports("#include <none.h>", 1, "missing-header", "none.h");
    reports("caf\\u00e9", 1, "unsupported", "universal character names");
    reports("#error don't go", 1, "error-directive", "#error don't go");
    reports("#define f(a) #b", 1, "bad-macro", "parameter");
    reports("#define f(a, b)\nf(1)", 2, "macro-arguments", "takes 2 arguments, but is given 1");
    reports("#define f(a)\nf(1", 2, "macro-arguments", "closing");
    reports("#define A 1\n#define A  1\n#define A 2", 3, "macro-redefined", "`A`");
}

#[test]
fn limits_stop_runaway_input() {
    let doubling: String = (0..40).map(|level| format!("#define m{level} m{0} m{0}\n", level + 1)).collect();
    reports(format!("{doubling}m0"), 41, "limit-exceeded", "4000000 tokens");
    reports(
        format!("#define f(x) x\n{}{}", "f(".repeat(300), ")".repeat(300)),
        2,
        "limit-exceeded",
        "200 deep",
    );
    reports(format!("#if {}\n#endif", "(".repeat(300)), 1, "limit-exceeded", "200 deep");
}

#[test]
fn headers_are_searched_in_order_and_read_once() {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("first/chain.h", "first\n#include_next <chain.h>"),
        ("second/chain.h", "second"),
        ("once.h", "#pragma once\nonce"),
        ("guarded.h", "#ifndef G\n#define G\nguarded\n#endif"),
        ("leaky.h", "#ifndef L\n#define L\n#else\nagain\n#endif"),
        ("self.h", "#include \"self.h\""),
    ] {
        let path = root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let options = Options {
        include_directories: vec![root.path().join("first"), root.path().join("second")],
        macros: vec![MacroOption::Define("H=<chain.h>".into())],
        ..Options::default()
    };
    let include = |names: &str| {
        let text: String = names.split(' ').map(|name| format!("#include {name}\n")).collect();
        run_with(&root.path().join("a.c"), text.as_bytes(), &options)
    };
    assert_eq!(include("H").text(), "first second");
    assert_eq!(include(r#""once.h" "first/../once.h" "guarded.h" "guarded.h""#).text(), "once guarded");
    assert_eq!(include(r#""leaky.h" "leaky.h""#).text(), "again");
    assert_eq!(include(r#""self.h""#).diagnostics[0].code, "limit-exceeded");
}

#[test]
fn options_apply_in_order() {
    let define = |text: &str| MacroOption::Define(text.into());
    let macros =
        vec![define("A"), define("B=2"), MacroOption::Undefine("B".into()), define("F(x)=x=x\nmore")];
    let options = Options { macros, ..Options::default() };
    assert_eq!(run_with(Path::new("a.c"), b"A B F(3)", &options).text(), "1 B 3 = 3");
}

#[test]
fn the_standard_headers_work_together() {
    let headers = "stdio stdlib math string stddef stdarg stdint stdbool limits float assert errno time unistd \
        inttypes wchar pthread signal iso646 stdalign stdnoreturn omp";
    let includes: String = headers.split(' ').map(|name| format!("#include <{name}.h>\n")).collect();
    let text = run(format!("{includes}CHAR_BIT PATH_MAX DBL_DIG true NULL")).text();
    assert!(text.ends_with("8 4096 15 1 ( ( void * ) 0 )"));
    assert_eq!(text.matches("typedef long unsigned int size_t ;").count(), 1);
}
