//! Files that ferry gives to the system's `cc`.

use crate::support::folder::{Folder, assert_has};

/// ferry can read only `thrice` and what that uses.
const LIBRARY: &str = r#"#include "factor.h"
typedef _Float16 half;
static const int factors[] = {FACTOR};
static int helper(int x) { __label__ end; end: return x + (half)1; }
int old(x) int x; { return helper(x); }
int unreadable(int x) { return helper(x); }
static int hidden;
static int hidden __attribute__((section(".data.other"))) = 5;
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
fn a_kernel_is_told_why_it_cannot_call_the_rest() {
    let folder = library();
    folder.run("ferry -I'my headers' -c library.c");
    for (call, cause) in [("unreadable(n)", "local labels"), ("reads_hidden()", "the `section` attribute")] {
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
        let folder = Folder::with(&[("a.c", &format!("_Float16 half;\n{text}\n"))]);
        let said = folder
            .expect("ferry -c a.c; cc -shared a.o -lgomp; ! readelf -SW a.o | grep offload_lto", status)
            .stderr;
        assert_eq!(said.contains("ferry does not support `_Float16`"), status == 1, "{text}");
    }
}

#[test]
fn the_compiler_that_found_the_mistake_reports_it() {
    let folder = Folder::with(&[
        ("a.c", "int n = m;\n"),
        ("b.c", "_Float16 half;\nint n = m;\n"),
        ("old.c", "main() { return f(); }\nf() { return 3; }\n"),
    ]);
    assert_has(&folder.expect("ferry -c a.c", 1).stderr, "[undeclared-name]");
    let said = folder.expect("ferry -c b.c", 1).stderr;
    assert!(said.contains("b.c:2:9: error:") && !said.contains("_Float16"), "{said}");
    folder.expect("ferry -w old.c; ./a.out", 3);
    folder.expect("ferry -Werror=implicit-function-declaration old.c", 1);
}

#[test]
fn both_compilers_see_the_same_extensions() {
    let layout = "#ifdef __AVX__\n#define WIDTH 32\n#elif defined __SSE2__\n#define WIDTH 16\n#else\n#define WIDTH 1\n#endif\n";
    let other = format!("{layout}_Float16 half;\nint width(void) {{ return WIDTH; }}");
    let main = format!("{layout}int width(void);\nint main(void) {{ return WIDTH + width(); }}");
    let folder = Folder::with(&[("other.c", &other), ("main.c", &main)]);
    for (flags, width) in
        [("", 1), ("-march=x86-64-v3", 1), ("-msse4.2", 16), ("-mavx2", 32), ("-mavx2 -mno-avx", 16)]
    {
        folder.expect(&format!("ferry {flags} main.c other.c; ./a.out"), 2 * width);
    }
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
fn mistakes_in_assembly_have_their_place() {
    let folder = Folder::with(&[("a.c", "int main(void) {\n#pragma omp target\n  KERNEL;\n  HOST;\n}\n")]);
    let said = folder.expect(r#"ferry -DKERNEL= '-DHOST=asm("nonsense")' a.c"#, 1).stderr;
    assert!(said.contains("a.c:4") && said.contains("nonsense"), "{said}");
    let said = folder.expect(r#"ferry -DHOST= '-DKERNEL=asm("nop")' a.c"#, 1).stderr;
    assert_has(&said, "a.c:3:3: unsupported: ferry does not support inline assembly on the device");
}
