//! Files that ferry gives to the system's `cc`.

use crate::support::folder::{Folder, assert_has};

/// ferry can read only `thrice` and what that uses.
const LIBRARY: &str = r#"#include "factor.h"
typedef _Decimal32 money;
static const int factors[] = {FACTOR};
static int helper(int x) { __label__ end; end: return x + (money)1; }
int old(x) int x; { return helper(x); }
int unreadable(int x) { return helper(x); }
static int hidden;
static int hidden __attribute__((common)) = 5;
int reads_hidden(void) { return hidden; }
int thrice(int x) { return factors[0] * x; }
"#;

const MAIN: &str = r#"int thrice(int), unreadable(int), reads_hidden(void);
int main(void) {
  int n = unreadable(1);
#pragma omp target map(n)
  n = CALL;
  return n;
}
"#;

fn library() -> Folder {
    Folder::with(&[("library.c", LIBRARY), ("main.c", MAIN), ("my headers/factor.h", "#define FACTOR 3\n")])
}

#[test]
fn kernels_call_what_ferry_can_read() {
    let folder = library();
    let compile =
        "ferry -O2 -g -Wdocumentation -fopenmp-targets=nvptx64 -flto -I'my headers' '-DCALL=thrice(n)'";
    for build in [
        "-MMD -c library.c; ar rc lib.a library.o; ferry '-DCALL=thrice(n)' main.c lib.a",
        "main.c library.c",
        "-S library.c; ferry '-DCALL=thrice(n)' main.c library.s",
        "main.c - <library.c",
    ] {
        assert_eq!(
            folder.expect(&format!("rm -f a.out; {compile} {build}; ./a.out"), 6).stderr,
            "",
            "{build}"
        );
    }
    assert_eq!(folder.read("library.d"), b"library.o: library.c \\\n my\\ headers/factor.h\n");
    assert_has(
        &folder.expect(&format!("{compile} -v -c library.c"), 0).stderr,
        "`library.c` is compiled by the system's `cc`",
    );

    let checked = folder.expect("ferry check '-DCALL=thrice(n)' main.c library.o || true", 0).stderr;
    assert_has(&checked, "could not watch the code in `library.o`");
}

#[test]
fn messages_name_sources_for_their_temporary_objects() {
    let folder = library();
    folder.write("lacking.c", "int absent(void); int lacking(void) { __asm__(\"nop\"); return absent(); }");
    let build = "ferry -I'my headers' '-DCALL=thrice(n)' main.c library.c";
    for option in ["", "--check"] {
        assert_has(
            &folder.expect(&format!("{build} {option} lacking.c"), 1).stderr,
            " lacking.c: in function",
        );
    }
    let checked = folder.expect(&format!("{build} --check; ./a.out || true"), 0).stderr;
    assert_has(&checked, "could not watch the code in `library.c`");
}

#[test]
fn a_kernel_is_told_why_it_cannot_call_the_rest() {
    let folder = library();
    folder.run("ferry -I'my headers' -c library.c");
    for (call, cause) in [("unreadable(n)", "local labels"), ("reads_hidden()", "the `common` attribute")] {
        let said = folder.expect(&format!("ferry '-DCALL={call}' main.c library.o"), 1).stderr;
        assert_has(&said, "main.c:5:7: error: the device cannot call");
        assert_has(&said, &format!("it is left out: ferry does not support {cause}"));
    }
}

#[test]
fn a_file_with_anything_for_a_device_stays_with_ferry() {
    for (text, status) in [
        ("void f(void) {\n#pragma omp parallel\n;\n}", 0),
        ("#pragma omp declare target\nint f(void) { return 1; }\n#pragma omp end declare target", 0),
        ("#pragma omp declare target\nint n;\n#pragma omp end declare target", 1),
        ("void f(int *p) {\n_Pragma(\"omp target update to(p[:1])\")\n}", 1),
        ("#pragma omp requires unified_shared_memory", 1),
    ] {
        let folder = Folder::with(&[("a.c", &format!("_Decimal32 money;\n{text}\n"))]);
        let said = folder
            .expect("ferry -c a.c; cc -shared a.o -lgomp; ! readelf -SW a.o | grep offload_lto", status)
            .stderr;
        assert_eq!(said.contains("ferry does not support `_Decimal32`"), status == 1, "{text}");
    }
}

#[test]
fn the_compiler_that_found_the_mistake_reports_it() {
    let folder = Folder::with(&[
        ("a.c", "int n = m;\n"),
        ("b.c", "_Decimal32 money;\nint n = m;\n"),
        ("old.c", "main() { return f(); }\nf() { return 3; }\n"),
    ]);
    assert_has(&folder.expect("ferry -c a.c", 1).stderr, "[undeclared-name]");
    let said = folder.expect("ferry -c b.c", 1).stderr;
    assert!(said.contains("b.c:2:9: error:") && !said.contains("_Decimal32"), "{said}");
    folder.expect("ferry -w old.c; ./a.out", 3);
    folder.expect("ferry -Werror=implicit-function-declaration old.c", 1);
}

#[test]
fn both_compilers_see_the_same_extensions() {
    let layout = "#ifdef __AVX__\n#define WIDTH 32\n#elif defined __SSE2__\n#define WIDTH 16\n#else\n#define WIDTH 1\n#endif\n";
    let other = format!("{layout}_Decimal32 money;\nint width(void) {{ return WIDTH; }}");
    let main = format!("{layout}int width(void);\nint main(void) {{ return WIDTH + width(); }}");
    let folder = Folder::with(&[("other.c", &other), ("main.c", &main)]);
    for (flags, width) in
        [("", 1), ("-march=x86-64-v3", 1), ("-msse4.2", 16), ("-mavx2", 32), ("-mavx2 -mno-avx", 16)]
    {
        folder.expect(&format!("ferry {flags} main.c other.c; ./a.out"), 2 * width);
    }
}

const CALLS_HOOK: &str = "int hook(void);\nint main(void) {\n  int n;\n#pragma omp target map(from: n)\n  n = hook();\n  return 10 * n + hook();\n}\n";
/// Has a file handed over.
const ASSEMBLY: &str = "void barrier(void) { __asm__ volatile(\"\"); }\n";

#[test]
fn both_compilers_take_the_same_branches() {
    let conditions = [
        "defined __SSE2__",
        "defined __AVX2__",
        "defined __SSE2_MATH__",
        "defined __SIZEOF_FLOAT128__",
        "defined __haswell__",
        "defined __has_cpp_attribute",
        "__has_c_attribute(fallthrough) != 201904 || __has_c_attribute(gnu::ifunc)",
        "__BIGGEST_ALIGNMENT__ > 16",
        "__has_builtin(__builtin_cpu_supports)",
        "__has_attribute(ifunc)",
        "!__has_attribute(__packed__) || !__has_builtin(__builtin_expect)",
        "__GCC_ATOMIC_INT_LOCK_FREE != 2",
    ];
    let layout = conditions.map(|it| format!("#if {it}\n#error {it}\n#endif\n")).concat();
    let folder = Folder::with(&[("layout.h", &layout)]);
    for header in ["stdio.h", "immintrin.h", "x86intrin.h"] {
        folder.write("a.c", format!("#include <{header}>\n#include \"layout.h\"\n{ASSEMBLY}"));
        let said = folder.expect("ferry -v -march=haswell -Wall -Wundef -Werror -c a.c", 0).stderr;
        assert_has(&said, "`a.c` is compiled by the system's `cc`");
    }
}

#[test]
fn both_compilers_describe_the_options_alike() {
    let macros = "__OPTIMIZE__ __OPTIMIZE_SIZE__ __NO_INLINE__ __PIE__ __PIC__ __FINITE_MATH_ONLY__ __STDC_IEC_559__ \
                  __GCC_IEC_559 __STDC_VERSION__ __STDC_UTF_16__ __VERSION__ __GNUC__";
    let start = format!("#include <stdio.h>\n#define S(x) #x\n#define T(x) S(x)\n#define SEEN T({macros})\n");
    let other = format!("{start}const char *other = SEEN;\n{ASSEMBLY}");
    let main =
        format!("{start}extern const char *other;\nint main(void) {{ puts(SEEN); puts(other); return 0; }}");
    let folder = Folder::with(&[("other.c", &other), ("main.c", &main)]);
    for (flags, start) in [
        ("-std=c89", "__OPTIMIZE__ __OPTIMIZE_SIZE__ 1 2 2 0 1 2 __STDC_VERSION__"),
        ("-O2 -D_FORTIFY_SOURCE=2", "1 __OPTIMIZE_SIZE__ __NO_INLINE__ 2 2 0"),
        ("-Os -fno-inline -fPIC -ffast-math", "1 1 1 __PIE__ 2 1 __STDC_IEC_559__ 0"),
    ] {
        let printed = folder.run(&format!("ferry {flags} main.c other.c; ./a.out"));
        let (own, gccs) = printed.trim_end().split_once('\n').unwrap();
        assert!(own == gccs && own.starts_with(start), "{flags}:\n{printed}");
    }
}

#[test]
fn host_and_device_run_the_same_body() {
    let folder = Folder::with(&[("main.c", CALLS_HOOK)]);
    for (condition, status) in [("defined __SSE2__ || __has_attribute(ifunc)", 22), ("__OPTIMIZE__", 11)] {
        let body = format!("int hook(void) {{\n#if {condition}\nreturn 1;\n#else\nreturn 2;\n#endif\n}}\n");
        folder.write("a.c", format!("#include <x86gprintrin.h>\n{body}{ASSEMBLY}"));
        folder.expect("ferry -O2 a.c main.c; ./a.out", status);
    }
}

#[test]
fn what_spoils_a_whole_file_is_shown_to_the_kernels_author() {
    let folder = Folder::with(&[("main.c", CALLS_HOOK)]);
    for start in [
        "#pragma redefine_extname old new\n#if 1",
        "#pragma GCC target(\"sse4.2\")\n#ifdef __SSE4_2__",
        "#if #cpu(x86_64)",
    ] {
        let choice = format!("{start}\n#define N 1\n#else\n#define N 2\n#endif\n");
        folder.write("a.c", format!("{choice}int hook(void) {{ return N; }}\n{ASSEMBLY}"));
        let said = folder.expect("ferry -w a.c main.c", 1).stderr;
        assert!(said.contains("a.c:1:") && said.contains("it is left out"), "{start}: {said}");
    }
}

#[test]
fn a_weak_pragma_spares_the_other_functions() {
    let library =
        "#pragma weak other = old\nint old(void) { return (_Decimal32)1; }\nint hook(void) { return 5; }\n";
    Folder::with(&[("a.c", library), ("main.c", CALLS_HOOK)]).expect("ferry a.c main.c; ./a.out", 55);
}

#[test]
fn gcc_never_gets_a_kernel() {
    let folder = Folder::with(&[]);
    for start in ["#include <x86gprintrin.h>\n#ifdef __SSE2__", "#pragma GCC target(\"avx\")\n#ifdef __AVX__"]
    {
        folder
            .write("a.c", format!("{ASSEMBLY}{start}\nvoid f(void) {{\n#pragma omp target\n;\n}}\n#endif\n"));
        let symbols = folder.run("rm -f a.o; if ferry -c a.c; then nm a.o; fi");
        assert!(!symbols.contains("GOMP_target"), "{start}: {symbols}");
    }
}

#[test]
fn gcc_reads_ferrys_omp_h() {
    let main = "#include <omp.h>\n#include <stdatomic.h>\nint main(void) {\n  int a = ATOMIC_INT_LOCK_FREE;\n  omp_event_handle_t event;
#pragma omp parallel num_threads(1)\n{\n#pragma omp task detach(event)\n  omp_fulfill_event(event);\n}
  omp_pause_resource_all(omp_pause_soft);\n  return a + (omp_get_mapped_ptr(&a, omp_get_initial_device()) == &a);\n}\n";
    let folder = Folder::with(&[("a.c", &format!("{main}{ASSEMBLY}"))]);
    folder.expect("ferry -Werror a.c; ./a.out", 3);
    folder.run("ferry -g -c a.c -o first.o; ferry -g -c a.c; cmp a.o first.o");
}

#[test]
fn the_rule_for_make_names_what_gcc_read() {
    let text =
        "#include <omp.h>\n#pragma GCC target(\"avx\")\n#ifdef __AVX__\n#include \"my $tuning.h\"\n#endif\n";
    let folder = Folder::with(&[("a.c", &format!("{text}{ASSEMBLY}")), ("my $tuning.h", "")]);
    assert_eq!(folder.run("ferry -MMD -c a.c; cat a.d"), "a.o: a.c \\\n my\\ $$tuning.h\n");
    let rule = folder.run("ferry -MD -c a.c; cat a.d");
    assert!(rule.contains("tuning.h") && !rule.contains("prelude") && !rule.contains("omp.h"), "{rule}");
}

#[test]
fn warnings_that_are_made_errors_stay_errors() {
    let text = "#pragma opm parallel\nint f(int x) { { int x = 0; if (x) return 1; } }\n";
    let folder = Folder::with(&[("a.c", &format!("{text}{ASSEMBLY}"))]);
    for (flags, status) in [
        ("-Werror=return-type", 1),
        ("-Werror=shadow", 1),
        ("-Werror -Wshadow -Wno-unknown-pragmas", 1),
        ("-Werror=unknown-pragma", 1),
        ("-Werror=return-type -Wno-error=return-type", 0),
        ("-Wformat -Werror=format-security", 0),
        ("-Wdocumentation -Werror=documentation -Werror=return-type -fdiagnostics-color=always", 1),
    ] {
        folder.expect(&format!("ferry {flags} -c a.c"), status);
    }
    let said = folder.expect("ferry -v -Wdocumentation -Werror=documentation -c a.c", 0).stderr;
    assert_has(&said, "`a.c` is compiled by the system's `cc`");
}

#[test]
fn vectors_are_passed_as_gcc_passes_them() {
    let types = "typedef float four __attribute__((vector_size(16))); typedef short few __attribute__((vector_size(8)));
                 struct box { four v; }; struct box mix(int, four, few, struct box);\n";
    let callee = format!(
        "{types}struct box mix(int n, four a, few b, struct box c) {{ c.v += a * (float)(n + b[3]); return c; }}"
    );
    let main = format!(
        "{types}int main(void) {{\n#pragma omp target\n;\nreturn mix(1, (four){{1, 2, 3, 4}}, (few){{0, 0, 0, 2}}, (struct box){{{{5, 6, 7, 8}}}}).v[3];\n}}"
    );
    let folder = Folder::with(&[("callee.c", &callee), ("main.c", &main)]);
    folder.expect("cc -c callee.c; ferry main.c callee.o; ./a.out", 20);
}

#[test]
fn halves_are_passed_as_gcc_passes_them() {
    let types = "typedef _Float16 h; struct box { h a, b; float c; int d; };
                 h mix(int, h, struct box, double, h, h, h, h, h, h, h);\n";
    let callee = format!(
        "{types}h mix(int n, h a, struct box b, double c, h d, h e, h f, h g, h i, h j, h k) {{
           return n + a * b.b + b.d + c + d + j * k;\n}}"
    );
    let main = format!(
        "{types}int main(void) {{\n#pragma omp target\n;\nreturn mix(1, 2, (struct box){{0, 3, 0, 4}}, 5, 6, 0, 0, 0, 0, 7, 8);\n}}"
    );
    let folder = Folder::with(&[("callee.c", &callee), ("main.c", &main)]);
    folder.expect("cc -c callee.c; ferry main.c callee.o; ./a.out", 78);
}

#[test]
fn mistakes_in_assembly_have_their_place() {
    let folder = Folder::with(&[("a.c", "int main(void) {\n#pragma omp target\n  KERNEL;\n  HOST;\n}\n")]);
    let said = folder.expect(r#"ferry -DKERNEL= '-DHOST=asm("nonsense")' a.c"#, 1).stderr;
    assert!(said.contains("a.c:4") && said.contains("nonsense"), "{said}");
    let said = folder.expect(r#"ferry -DHOST= '-DKERNEL=asm("nop")' a.c"#, 1).stderr;
    assert_has(&said, "a.c:3:3: unsupported: ferry does not support inline assembly on the device");
}
