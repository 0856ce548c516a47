//! Each intrinsic of the bundled header gives what the processor's instruction gives.

use std::fmt::Write;

use regex_lite::Regex;

use crate::support::folder::{Folder, KERNEL};

/// Any bits serve the integers. The reals have ties, zeros of both signs, and values too large for an `int`.
const PRELUDE: &str = r#"#include <immintrin.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
static _Alignas(32) union { float f[64]; double d[32]; int i[64]; } floats, doubles, bits, indices, long_indices, written;
static const double reals[] = {1.5, -2.5, 0.0, -0.0, 3e9, 2.5, 0.3, -7.75, 1.5, 16, -3e9, 0.5, 1e-3};
static void fill(unsigned round, int has_nan) {
  for (unsigned k = 0; k < 64; k++) {
    unsigned hash = (k + 64 * round + 1) * 2654435761u;
    hash = (hash ^ hash >> 15) * 2246822519u;
    doubles.d[k / 2] = floats.f[k] = has_nan && hash % 7 == 0 ? NAN : reals[hash % 13];
    bits.i[k] = round % 4 == 0 ? hash % 40 : round % 4 == 1 ? hash & 0x80808080 : hash ^ hash >> 13;
    indices.i[k] = hash % 8;
    long_indices.i[k] = k % 2 ? 0 : hash % 8;
    written.i[k] = 0;
  }
}
static void show(const char *name, const void *result, int size) {
  printf("%s", name);
  for (int k = 0; k < size; k++) printf(" %02x", ((const unsigned char *)result)[k]);
  puts("");
}
"#;

/// Those whose result is approximate, partly undefined, or none.
const UNDEFINED: [&str; 6] = ["rcp", "rsqrt", "undefined", "castps128_", "castpd128_", "castsi128_si256"];
/// Those that say what a NaN gives.
const WITH_NAN: [&str; 4] = ["_cmp", "_min", "_max", "_cvt"];

fn constants(name: &str) -> Vec<u32> {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    match () {
        () if has(&["gather"]) => vec![if name.ends_with("pd") || name.ends_with("64") { 8 } else { 4 }],
        () if has(&["_dp_", "insert_ps"]) => vec![0x31, 0x12, 0xff, 0xe4],
        () if has(&["extract", "insert"]) => vec![0, 1],
        () if has(&["_cmp_"]) => (0..32).collect(),
        () if has(&["round"]) => vec![0, 1, 2, 3, 4, 8],
        () if has(&["blend_p", "_pd", "mm_blend_epi32"]) && !has(&["4x64", "2f128"]) => vec![1, 2],
        () => vec![0, 3, 15, 16, 27, 49, 130],
    }
}

fn argument(name: &str, position: usize, parameter: &str, constant: u32) -> String {
    let ty = parameter.rsplit_once("__").expect("a parameter has a name").0.trim();
    let source = match ty.trim_start_matches("const ").trim_end_matches(['*', ' ']) {
        _ if ty == "const int" => return constant.to_string(),
        _ if ty.ends_with('*') && !ty.starts_with("const") => "written",
        "float" | "__m128" | "__m256" => "floats",
        "double" | "__m128d" | "__m256d" => "doubles",
        _ if name.contains("i32gather") && parameter.ends_with("__a") => "indices",
        _ if name.contains("i64gather") && parameter.ends_with("__a") => "long_indices",
        _ => "bits",
    };
    if ty.ends_with('*') { format!("(void *)&{source}") } else { format!("(({ty} *)&{source})[{position}]") }
}

#[test]
fn they_agree_with_the_processor() {
    let folder = Folder::with(&[("header.c", "#include <immintrin.h>\n")]);
    let header = folder.run("ferry -E -P header.c");
    let definition = Regex::new(r"__always_inline__\)\) ([\w ]+?) (_\w+)\(([^)]*)\)").unwrap();
    let (mut functions, mut calls) = (String::new(), String::new());
    for found in definition.captures_iter(&header) {
        let (result, name, parameters) = (&found[1], &found[2], &found[3]);
        if UNDEFINED.iter().any(|part| name.contains(part)) {
            continue;
        }
        writeln!(functions, "static void try{name}(void) {{").unwrap();
        for constant in if parameters.contains("const int __n") { constants(name) } else { vec![0] } {
            let listed = parameters.split(',').filter(|it| *it != "void").enumerate();
            let arguments =
                Vec::from_iter(listed.map(|(position, it)| argument(name, position, it, constant)));
            let call = format!("{name}({})", arguments.join(", "));
            match result {
                "void" => writeln!(functions, "{call}; show(\"{name}\", &written, 32);"),
                _ => writeln!(
                    functions,
                    "{{ {result} r = {call}; show(\"{name} {constant}\", &r, sizeof r); }}"
                ),
            }
            .unwrap();
        }
        functions += "}\n";
        let has_nan = u8::from(WITH_NAN.iter().any(|part| name.contains(part)));
        writeln!(calls, "fill(round, {has_nan}); try{name}();").unwrap();
    }
    assert!(calls.lines().count() > 700, "{header}");
    folder.write(
        "all.c",
        format!(
            "{PRELUDE}{functions}int main(void) {{ for (int round = 0; round < 8; round++) {{\n{calls}}} }}\n"
        ),
    );
    let own = folder.run("ferry run -O0 -fno-strict-aliasing all.c");
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        let real = folder.run("cc -march=haswell all.c; ./a.out");
        let differing =
            Vec::from_iter(own.lines().zip(real.lines()).filter(|(own, real)| own != real).take(20));
        assert!(own == real, "{differing:#?}");
    }
}

#[test]
fn their_headers_and_gccs_others_can_be_included_together() {
    let names = "xmmintrin pmmintrin immintrin x86intrin mm3dnow cpuid quadmath cross-stdarg";
    let includes = String::from_iter(names.split(' ').map(|name| format!("#include <{name}.h>\n")));
    let uses = "_Static_assert(sizeof(__complex128) == 32 && sizeof(__m256) == 32, \"\");";
    let folder = Folder::with(&[("a.c", &format!("{includes}{uses}\n{KERNEL}"))]);
    assert_eq!(folder.run("ferry a.c; ./a.out"), "42\n");
}
