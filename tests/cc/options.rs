//! Options are obeyed, harmless, or refused by name.

use crate::support::folder::{Folder, KERNEL, assert_has};

#[test]
fn other_compilers_offload_flags_choose_the_architecture() {
    let folder = Folder::with(&[("a.c", KERNEL)]);
    for (flags, arch) in [
        ("-fopenmp -fopenmp-targets=nvptx64-nvidia-cuda -Xopenmp-target -march=sm_80", "sm_80"),
        ("-fopenmp=libomp --offload-arch=sm_90a,sm_86 -pipe -funroll-loops -mtune=native", "sm_86"),
        (
            "-fopenmp -foffload=nvptx-none=-lm -foffload=-O3 -fno-stack-protector -flto -Wextra -mcpu=native -fpermissive",
            "sm_70",
        ),
        ("-fast -mp=gpu -gpu=cc75,lineinfo,pinned -Minfo=mp", "sm_75"),
    ] {
        assert_has(
            &folder.run(&format!("ferry -c {flags} a.c; ferry build --emit=ptx a.o")),
            &format!(".target {arch}"),
        );
    }
}

#[test]
fn other_compilers_options_for_remarks_say_who_runs_each_loop() {
    let text = "void f(int n, float v[n][n]) {
        #pragma omp target teams distribute parallel for collapse(2) if(n > 9)
        for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) v[i][j] = 1;
        #pragma omp target teams distribute
        for (int i = 0; i < n; i++)
          #pragma omp parallel for
          for (int j = 0; j < n; j++) v[i][j] = 2;
        #pragma omp target parallel for
        for (int i = 0; i < n; i++)
          #pragma omp parallel for
          for (int j = 0; j < n; j++) v[i][j] = 3;
        #pragma omp target
        for (int i = 0; i < n; i++) v[i][0] = 4;
        #pragma omp parallel for
        for (int i = 0; i < n; i++) v[i][0] = 5;
      }";
    let folder = Folder::with(&[("a.c", text)]);
    let said = |flags| folder.expect(&format!("ferry -c {flags} a.c"), 0).stderr;
    let expected = [
        "a.c:2: note: kernel: the nest of 2 loops of line 2 is divided among teams and threads",
        "a.c:4: note: kernel: the loop of line 4 is divided among teams; \
         the loop of line 6 is divided among each team's threads",
        "a.c:8: note: kernel: the loop of line 8 is divided among the threads of one team; \
         the loop of line 10 is run in order by the thread that meets it",
        "a.c:12: note: kernel: the region divides no loop, and one thread runs it",
    ];
    for flags in
        ["-Minfo", "-Minfo=vect,mp", "-fopt-info-omp", "-fopt-info-optimized-omp", "-Rpass=openmp-opt"]
    {
        assert_eq!(Vec::from_iter(said(flags).lines()), expected, "{flags}");
    }
    for flags in ["-fopt-info-omp=log.txt", "-fopt-info=log.txt"] {
        assert_eq!(said(flags), "", "{flags}");
    }
    assert_eq!(
        Vec::from_iter(String::from_utf8(folder.read("log.txt")).unwrap().lines()),
        expected.repeat(2)
    );
    folder.expect("ferry -c -fopt-info-omp=a.c a.c", 2);
    assert_eq!(folder.read("a.c"), text.as_bytes());
    for flags in ["", "-Minfo -Mnoinfo", "-Minfo=vect", "-fopt-info-vec", "-Rpass=inline"] {
        assert_eq!(said(flags), "", "{flags}");
    }
}

#[test]
fn a_wrong_command_line_is_refused_by_name() {
    let folder = Folder::with(&[("a.c", KERNEL), ("b.cpp", ""), ("loop", "@loop")]);
    for (words, said) in [
        ("-fsanitize=thread a.c", "`-fsanitize=thread`"),
        ("-m32 a.c", "`-m32`"),
        ("-fzero-call-used-regs=all a.c", "`-fzero-call-used-regs=all`"),
        ("-foffload-options=-fshort-enums a.c", "`-fshort-enums`"),
        ("-std=c++17 a.c", "`-std=c++17`"),
        ("-fopenmp-targets=amdgcn-amd-amdhsa a.c", "NVIDIA"),
        ("--offload-arch=gfx908 a.c", "`gfx908`"),
        ("-gpu=cc80,autocompare a.c", "`autocompare`"),
        ("--threads=0 a.c", "1..=1024"),
        ("a.c -o", "`-o` needs a value"),
        ("-O2", "no input files"),
        ("none.c", "`none.c` cannot be read"),
        ("-c b.cpp", "C++"),
        ("-c a.c a.c -o a.o", "several files"),
        ("-E a.c -o a.c", "one of the inputs"),
        ("-c a.c -MD -MF a.c", "one of the inputs"),
        ("@none", "`none` cannot be read"),
        ("@loop", "name itself"),
        ("biuld a.c", "'build'"),
    ] {
        assert_has(&folder.expect(&format!("ferry {words}"), 2).stderr, said);
    }
    assert_eq!(folder.run("ls"), "a.c\nb.cpp\nloop\n");
}

#[test]
fn warnings_can_be_silenced_or_made_errors() {
    let folder = Folder::with(&[("a.c", "#warning look\nint n;\n")]);
    for (flags, status, is_shown) in [
        ("-Wall -Wshadow -pedantic", 0, true),
        ("-Werror", 1, true),
        ("-Werror -w", 0, false),
        ("-Werror -Wno-error", 0, true),
        ("-Werror -Wno-error=cpp", 0, true),
        ("-Werror=warning-directive", 1, true),
        ("-Werror=shadow", 0, true),
        ("-Wno-cpp", 0, false),
    ] {
        let said = folder.expect(&format!("ferry -fsyntax-only {flags} a.c a.c"), status).stderr;
        assert_eq!(said.contains("#warning look"), is_shown, "{flags}");
    }
    assert_eq!(folder.run("ls"), "a.c\n");
}

#[test]
fn without_openmp_the_program_is_serial() {
    let program =
        "int main(void) {\n  int n = 0;\n#pragma omp parallel num_threads(3) reduction(+: n)\n  n++;
                   #ifdef _OPENMP\n  n += 10;\n#endif\n  return n;\n}\n";
    let folder = Folder::with(&[("a.c", program)]);
    folder.expect("ferry a.c; ./a.out", 13);
    folder.expect("ferry -fno-openmp a.c; ./a.out", 1);
    folder.expect("ferry run -fno-openmp a.c", 1);
}

#[test]
fn the_optimiser_can_be_denied_its_assumptions_on_both_sides() {
    let functions = "int grows(int n) { return n + 1 > n; }
                     int reread(int *i, float *f) { *i = 1; *f = 0; return *i; }";
    let main = "int grows(int), reread(int *, float *);
                int main(void) {\nint most = 2147483647, word = 5, found, *i = &word; float *f = (float *)i;
                #pragma omp target map(from: found) map(i[0:1])\nfound = grows(most) + 2 * reread(i, f);\nreturn found;\n}";
    let folder = Folder::with(&[("f.c", functions), ("main.c", main)]);
    folder.run(
        "ferry -O2 -fwrapv -fno-strict-aliasing -c f.c; ferry main.c f.o; ./a.out; FERRY_DEVICE=host ./a.out",
    );
    folder.expect("ferry -O2 -c f.c; ferry main.c f.o; FERRY_DEVICE=host ./a.out", 3);
}

#[test]
fn floating_point_options_travel_to_the_device() {
    let program = "#include <math.h>\nvoid f(float *x) {\n#pragma omp target map(x[0:4])\nx[0] = (x[0] * x[1] + x[2]) / x[3];\n}";
    let folder = Folder::with(&[("a.c", program)]);
    let ptx = |flags| folder.run(&format!("ferry -c -O2 {flags} a.c; ferry build --emit=ptx a.o"));
    let (usual, apart, fast) = (ptx(""), ptx("-ffp-contract=off"), ptx("-ffast-math"));
    assert!(usual.contains("fma.rn") && usual.contains("div.rn"), "{usual}");
    assert!(!apart.contains("fma."), "{apart}");
    assert!(!fast.contains("div.rn"), "{fast}");
    assert_has(&ptx("-Ofast -fno-associative-math"), "div.rn");
}

#[test]
fn annex_g_can_be_waived() {
    let program = "#include <complex.h>\n#include <math.h>\nPRAGMA
        int main(int one, char **argv) {\ndouble complex z = CMPLX(INFINITY, NAN);
        #pragma omp target map(z)\nz *= CMPLX(one, one);\nreturn isinf(creal(z)) != 0;\n}";
    let folder = Folder::with(&[("a.c", program)]);
    for (flags, is_recovered) in [
        ("-DPRAGMA=", 1),
        ("-DPRAGMA= -fcx-limited-range", 0),
        ("-DPRAGMA= -ffast-math -fno-cx-limited-range", 1),
        ("'-DPRAGMA=_Pragma(\"STDC CX_LIMITED_RANGE ON\")'", 0),
    ] {
        folder.expect(&format!("ferry -c {flags} a.c; ferry a.o; ./a.out"), is_recovered);
    }
}

#[test]
fn options_change_what_the_preprocessor_gives() {
    let folder = Folder::with(&[("src/a.c", "\"???!\" __FILE__")]);
    assert_eq!(folder.run("ferry -E -P -std=gnu11 src/a.c"), "\"???!\" \"src/a.c\"\n");
    assert_eq!(folder.run("ferry -E -P -std=c11 -ffile-prefix-map=src=. src/a.c"), "\"?|\" \"./a.c\"\n");
}

#[test]
fn response_files_nest_and_quote() {
    let folder = Folder::with(&[
        ("my dir/a.c", "A B C"),
        ("outer", "\u{feff}-E -P\r\n@inner 'my dir/a.c'\r\n"),
        ("inner", r##"-DA="1 + 2" -DB=\"#\" -DC=x\ y"##),
    ]);
    assert_eq!(folder.run("ferry @outer"), "1 + 2 \"#\" x y\n");
}

#[test]
fn options_that_tune_other_compilers_are_harmless() {
    let folder = Folder::with(&[("a.c", KERNEL)]);
    let clang = "-std=c2x -fopenmp=libiomp5 -fopenmp-nonaliased-maps -Xcuda-ptxas -v -Xoffload-linker -lm \
                 -fopenmp-assume-no-thread-state --offload-new-driver -lomp -lomptarget";
    assert_eq!(
        folder.run(&format!("ferry {clang} -Minline -Kieee -gpu=cc80,maxregcount:64 a.c; ./a.out")),
        "42\n"
    );
}

#[test]
fn char_can_be_unsigned_on_both_sides() {
    let program = r#"#include <limits.h>
        int main(void) {
          char c = "\xff"[0];
          int signs = CHAR_MIN < 0;
        #if '\xff' < 0
          signs++;
        #endif
        #pragma omp target map(signs)
          signs += (c < 0) + ('\xff' < 0) + ("\xff"[0] < 0);
          return signs + _Generic(c, unsigned char: 50, signed char: 60, char: 10);
        }"#;
    let folder = Folder::with(&[("a.c", program)]);
    folder.expect("ferry -funsigned-char -Werror -c a.c; ferry a.o; ./a.out", 10);
    folder.expect("ferry -funsigned-char -fsigned-char a.c; ./a.out", 15);
}

#[test]
fn common_variables_are_merged() {
    let main = "int n, v[1];\nint main(void) {\nv[0] = 1;\n#pragma omp target map(n)\nn++;\nreturn n;\n}";
    let folder = Folder::with(&[("a.c", main), ("b.c", "int n = 4, v[100];")]);
    folder.expect("ferry -fcommon -c a.c b.c; ferry a.o b.o; ./a.out", 5);
    assert_has(&folder.run("nm -S a.out"), "0190 B v\n");
    assert_has(&folder.expect("ferry a.c b.c", 1).stderr, "multiple definition");
}

#[test]
fn inline_has_gnus_older_meaning_in_c89() {
    let header = "#include <stdlib.h>\n#if !__GNUC_GNU_INLINE__ || __GNUC_STDC_INLINE__\n#error\n#endif\n\
                  extern __inline int two(void) { return 2; }\nint two(void), three(void);\n";
    let main = "#include \"h.h\"\nint main(void) {\nint n = three();\n#pragma omp target map(n)\nn += two() * three();\nreturn n;\n}";
    let library = "#include \"h.h\"\nint two(void) { return 2; }\n__inline int three(void) { return 3; }";
    let folder = Folder::with(&[("h.h", header), ("a.c", main), ("b.c", library)]);
    for flags in ["-std=gnu89", "-ansi -O2", "-fgnu89-inline -std=c11"] {
        folder.expect(&format!("ferry {flags} -c a.c b.c; ferry a.o b.o; ./a.out"), 9);
    }
}

#[test]
fn static_data_can_be_large() {
    let main = "static char before[3L << 30], after[8];\nchar *volatile seen;\nint main(void) {\nseen = before;\n\
                #pragma omp target map(after)\nafter[7] = 9;\nreturn after[7] + before[sizeof before - 1];\n}";
    let folder = Folder::with(&[("a.c", main)]);
    assert_has(&folder.expect("ferry a.c", 1).stderr, "-mcmodel=medium");
    for model in ["medium", "large"] {
        folder.expect(&format!("ferry -mcmodel={model} -c a.c; ferry a.o; ./a.out"), 9);
    }
}

#[test]
fn offloading_can_be_disabled_or_mandatory() {
    let main = "#include <omp.h>\n#include <stdlib.h>\nint main(void) {\nint n;\n#pragma omp target map(from: n)\n\
                n = omp_is_initial_device() + EXTRA;\nreturn n + 10 * omp_get_num_devices();\n}";
    let folder = Folder::with(&[("a.c", main)]);
    folder.expect(r#"ferry -foffload=disable '-DEXTRA=atoi("2")' -c a.c; ferry a.o; ./a.out"#, 3);
    folder.expect("ferry -fopenmp-offload-mandatory -DEXTRA=0 -c a.c; ferry a.o; ./a.out", 10);
    assert_has(&folder.expect("FERRY_DEVICE=host ./a.out", 1).stderr, "mandatory");
}

#[test]
fn sanitizers_watch_host_code() {
    let main = "#include <stdlib.h>\nint shifted(int);\nint main(int count, char **words) {\nint *v = calloc(2, 4);\n\
                #pragma omp target map(v[:2])\nv[1] = 7;\nint n = v[count] * shifted(count == 1 ? 0 : 40);\nfree(v);\nreturn n;\n}";
    let folder = Folder::with(&[("a.c", main), ("b.c", "int shifted(int n) { return 1 << n; }")]);
    assert_eq!(folder.expect("ferry -g -fsanitize=address,undefined a.c b.c", 0).stderr, "");
    assert_eq!(folder.expect("./a.out", 7).stderr, "");
    assert_has(&folder.expect("./a.out beyond", 1).stderr, "heap-buffer-overflow");
    let said = folder.expect("ferry -fsanitize=undefined a.c b.c; ./a.out beyond || true", 0).stderr;
    assert_has(&said, "shift exponent 40");
}

#[test]
fn undefined_behaviour_is_reported_beside_a_kernel() {
    let main = "int main(int one, char **words) {
  long large = 1L << 62, cells[2] = {0};
#pragma omp target map(large)
  large += one - 1;
#pragma omp parallel num_threads(1)
  large = large * 2 * one;
  int n = 2147483647 + one;
  n = n - one + (one << 32 * one);
  n += *(int *)((char *)cells + one);
  return words[1] ? n / (one - 2) : 0;
}";
    let folder = Folder::with(&[("a.c", main)]);
    let said = folder
        .expect("ferry -O2 -fsanitize=undefined -c a.c; ferry -fsanitize=undefined a.o; ./a.out", 0)
        .stderr;
    for report in [
        "a.c:6:11: runtime error: signed integer overflow: 4611686018427387904 * 2 cannot be represented in type 'long'",
        "a.c:7:11: runtime error: signed integer overflow: 2147483647 + 1",
        "signed integer overflow: -2147483648 - 1",
        "shift exponent 32 is too large for 32-bit type 'int'",
        "load of misaligned address",
    ] {
        assert_has(&said, report);
    }
    assert_has(&folder.run("./a.out zero 2>&1 || true"), "division by zero");
    let said = folder.expect("ferry -fsanitize=undefined -fno-sanitize-recover=all a.c; ./a.out", 1).stderr;
    assert_eq!(said.matches("runtime error").count(), 1, "{said}");
}
