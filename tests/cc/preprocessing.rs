//! `-E`, `-M` and the options that steer the preprocessor.

use crate::support::folder::{Folder, KERNEL, assert_has};

#[test]
fn preprocessed_text_keeps_lines_and_pragmas_and_parts_tokens() {
    let source = "#include \"a.h\"\n#define MINUS -\n#define N 4\n\nint n = -MINUS N; _Pragma(\"omp barrier\") n++;\n\
                  #pragma omp parallel num_threads(N)\n@ `\n";
    let folder = Folder::with(&[("a.c", source), ("a.h", "// first\nint m;\n")]);
    let expected = "# 1 \"a.c\"\n# 2 \"a.h\"\nint m;\n# 5 \"a.c\"\nint n = - - 4;\n# 5 \"a.c\"\n#pragma omp barrier\n\
                    # 5 \"a.c\"\nn++;\n#pragma omp parallel num_threads(4)\n@ `\n";
    assert_eq!(folder.run("ferry -E a.c"), expected);
}

#[test]
fn preprocessed_text_compiles() {
    let folder = Folder::with(&[("a.c", &format!("#include <math.h>\n#include <pthread.h>\n{KERNEL}"))]);
    assert_eq!(folder.run("ferry -E a.c -o a.i; ferry -Werror a.i; ./a.out"), "42\n");
}

#[test]
fn macros_can_be_listed_and_follow_the_standard() {
    let folder = Folder::with(&[]);
    let strict = folder.run("echo '#define F(a, b) a/**/+ b' | ferry -std=c99 -dM -E -x c -");
    for line in ["__STDC_VERSION__ 199901L", "__STRICT_ANSI__ 1", "_OPENMP 202111", "F(a, b) a + b"] {
        assert_has(&strict, &format!("#define {line}\n"));
    }
    assert_eq!(
        folder.run("echo __STDC_VERSION__ __STRICT_ANSI__ linux | ferry -std=gnu11 -E -P -"),
        "201112L __STRICT_ANSI__ 1\n"
    );
}

#[test]
fn directories_are_searched_in_order() {
    let header = |name| format!("{name}\n#if __has_include_next(<h.h>)\n#include_next <h.h>\n#endif\n");
    let folder = Folder::with(&[("a.c", "#include \"h.h\"\n#include <h.h>\n"), ("first.h", "forced\n")]);
    ["quote", "user", "system", "last"]
        .iter()
        .for_each(|name| folder.write(&format!("{name}/h.h"), header(name)));
    let text =
        folder.run("ferry -E -P -idirafter last -isystem system -Iuser -iquote quote -include first.h a.c");
    assert_eq!(text.replace('\n', " "), "forced quote user system last user system last ");
}

#[test]
fn rules_for_make_name_the_headers() {
    let source = "#include \"my $1.h\"\n#include <stddef.h>\n#include <s.h>\nint main(void) {}\n";
    let folder = Folder::with(&[("src/a.c", source), ("src/my $1.h", ""), ("sys/s.h", "#warning unseen\n")]);
    let own = "src/a.c \\\n src/my\\ $$1.h";
    assert_eq!(folder.run("ferry -isystem sys -MM src/a.c"), format!("a.o: {own}\n"));
    assert_has(&folder.run("ferry -isystem sys -M src/a.c"), " sys/s.h\n");
    let named = folder.run("ferry -isystem sys -MM -MT '$(X)' -MQ '$y' -MP -MF rule src/a.c; cat rule");
    assert_eq!(named, format!("$(X) $$y: {own}\nsrc/my\\ $$1.h:\n"));
    for (flags, file, target) in [
        ("-MMD -c", "a.d", "a.o"),
        ("-MMD -c -o src/b.o", "src/b.d", "src/b.o"),
        ("-MMD -o program", "program.d", "program"),
        ("-Wp,-MMD,deps -c", "deps", "a.o"),
    ] {
        let rule =
            folder.run(&format!("ferry -Werror -isystem sys {flags} src/a.c; test -f {target}; cat {file}"));
        assert_eq!(rule, format!("{target}: {own}\n"));
    }
}
