//! `ferry profile`.
//!
//! Each C file here is slow in one way, and has that finding's fix under `#ifdef MENDED`. The comment
//! `// SLOW: KIND VARIABLE: TEXT` marks a line that the finding must point to. Its fix must contain `TEXT`.

use std::fs;

use regex_lite::Regex;
use serde_json::{Value, json};

use crate::support::folder::{Folder, assert_has};
use crate::support::{read, root};

fn profile(folder: &Folder, words: &str) -> (Value, String) {
    let finished = folder.ferry(&format!("profile --json=out.json {words}"), 0);
    (serde_json::from_slice(&folder.read("out.json")).unwrap(), finished.stderr)
}

fn kinds(report: &Value) -> Vec<&str> {
    report["findings"].as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap()).collect()
}

fn sample(name: &str) -> String {
    read(&root().join("tests/profile").join(name)).unwrap()
}

/// Tries every program that is marked with this kind.
fn finds_and_mends(kind: &str) {
    let (mark, mut tried) = (Regex::new(&format!(r"// SLOW: {kind} (\S+): (.*)")).unwrap(), 0);
    for entry in fs::read_dir(root().join("tests/profile")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let text = sample(&name);
        let Some((line, mark)) =
            (1..).zip(text.lines()).find_map(|(line, text)| Some((line, mark.captures(text)?)))
        else {
            continue;
        };
        let folder = Folder::with(&[(&name, &text)]);
        let (slow, said) = profile(&folder, &name);
        assert_eq!(kinds(&slow), [kind], "{said}");
        let finding = &slow["findings"][0];
        assert!(finding["locations"].as_array().unwrap().iter().any(|it| it["line"] == line), "{said}");
        assert_eq!(finding["variable"].as_str().unwrap_or("-"), &mark[1], "{said}");
        assert_has(finding["fix"].as_str().unwrap(), &mark[2]);
        assert!(finding["severity"] == "advice" && finding["estimated_gain"].as_f64().unwrap() > 1.1);

        let (mended, said) = profile(&folder, &format!("-DMENDED {name}"));
        assert!(kinds(&mended).is_empty(), "{said}");
        let seconds = |report: &Value| match kind {
            "redundant-transfer" => report["estimated_seconds"].as_f64().unwrap(),
            _ => report["kernels"][0]["estimated_seconds"].as_f64().unwrap(),
        };
        assert!(seconds(&mended) < 0.9 * seconds(&slow), "{name} is no faster when mended");
        tried += 1;
    }
    assert!(tried > 0);
}

#[test]
fn uncoalesced_accesses() {
    finds_and_mends("uncoalesced-access");
}

#[test]
fn bank_conflicts() {
    finds_and_mends("bank-conflict");
}

#[test]
fn divergence() {
    finds_and_mends("divergence");
}

#[test]
fn contended_atomics() {
    finds_and_mends("contended-atomic");
}

#[test]
fn low_parallelism() {
    finds_and_mends("low-parallelism");
}

#[test]
fn stack_traffic() {
    finds_and_mends("stack-traffic");
}

#[test]
fn redundant_transfers() {
    finds_and_mends("redundant-transfer");
}

/// At these sizes `nbody` has 4,096 iterations. `lookup` searches a table at random, and `spmv` gathers from a vector.
#[test]
fn the_tuned_workloads_get_only_what_is_true() {
    let (folder, workloads) = (Folder::with(&[]), root().join("benches/workloads"));
    for entry in fs::read_dir(&workloads).unwrap().map(Result::unwrap).filter(|it| it.path().is_file()) {
        folder.write(entry.file_name().to_str().unwrap(), fs::read(entry.path()).unwrap());
    }
    for line in read(&workloads.join("sizes")).unwrap().lines().filter(|line| !line.starts_with('#')) {
        let [name, _, size, _] = line.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{line}") };
        let (report, said) = profile(&folder, &format!("{name}.c -- {size} 1"));
        let expected: &[&str] = match name {
            "nbody" => &["low-parallelism"],
            "lookup" | "spmv" => &["uncoalesced-access"],
            _ => &[],
        };
        assert_eq!(kinds(&report), expected, "{said}");
    }
}

#[test]
fn the_record_has_the_counts_of_each_line_and_says_what_is_estimated() {
    let folder = Folder::with(&[("a.c", &sample("columns.c"))]);
    let (report, said) = profile(&folder, "--lines a.c");
    assert_eq!((&report["version"], &report["estimated_for"]), (&json!(1), &json!("H100")));
    let kernel = &report["kernels"][0];
    let fields = ["name", "file", "line", "launches", "limit", "teams", "threads", "working_warps"];
    assert_eq!(json!(fields.map(|it| &kernel[it])), json!(["main_l6", "a.c", 6, 1, "l2", 1024, 256, 8192]));
    assert!(kernel["registers"].as_u64().unwrap() > 0);
    // Each of 512 * 512 floats is read and written, in a sector of its own where eight could share one.
    let line = kernel["lines"].as_array().unwrap().iter().find(|it| it["line"] == 14).unwrap();
    assert_eq!((&line["global_sectors"], &line["needed_global_sectors"]), (&json!(524_288), &json!(65_536)));
    assert_eq!(report["transfers"][0]["bytes"], 1 << 20);
    for part in [
        "Estimated for an H100",
        "No GPU was timed",
        "524,288 / 65,536",
        "touches 32 sectors a request where 4 would do",
    ] {
        assert_has(&said, part);
    }
}

#[test]
fn a_finding_that_another_hides_comes_after_it() {
    let text = sample("tile.c").replace("sums[t * 64 + y] = sum;", "\n#pragma omp atomic\nsums[0] += sum;");
    let (report, said) = profile(&Folder::with(&[("a.c", &text)]), "a.c");
    assert_eq!(kinds(&report), ["contended-atomic", "bank-conflict"], "{said}");
    assert_has(report["findings"][1]["message"].as_str().unwrap(), "after its other fixes");
}

#[test]
fn a_copy_that_restores_changes_or_keeps_something_is_not_redundant() {
    let text = "static float scratch[100000], input[100000];
        int main(void) {
          for (int step = 0; step < 5; step++) {
            input[step] = 1;
            #pragma omp target teams distribute parallel for map(to: scratch, input)
            for (int i = 0; i < 100000; i++) scratch[i] += input[i];
          }
          static float bordered[100000];
          #pragma omp target teams distribute parallel for
          for (int i = 0; i < 99999; i++) bordered[i] = i;
        }";
    let (report, said) = profile(&Folder::with(&[("a.c", text)]), "a.c");
    assert!(report["transfers"].as_array().unwrap().iter().all(|it| it["needless_bytes"] == 0), "{said}");
}

#[test]
fn objects_are_profiled_and_a_comment_silences_a_finding() {
    let text = sample("columns.c");
    let folder = Folder::with(&[
        ("a.c", &text),
        ("b.c", &text.replace("// SLOW", "// ferry: ignore uncoalesced-access")),
    ]);
    folder.ferry("-O2 -c a.c", 0);
    assert_eq!(kinds(&profile(&folder, "a.o").0), ["uncoalesced-access"]);
    assert!(kinds(&profile(&folder, "b.c").0).is_empty());
}

fn fixes(report: &Value) -> Vec<&str> {
    report["findings"].as_array().unwrap().iter().map(|it| it["fix"].as_str().unwrap()).collect()
}

#[test]
fn constructs_on_one_line_are_told_apart() {
    let both = r#"_Pragma("omp target parallel for map(w)") for (int i = 0; i < 3; i++) w[i] += v[i]; \
        _Pragma("omp target teams distribute parallel for num_teams(2) map(always, tofrom: v)") \
        for (int i = 0; i < 300000; i++) v[i] *= 2;"#
        .replace("\\\n", "");
    for (name, code) in [("plain.c", &*both), ("macro.c", "BOTH")] {
        let text = format!(
            "static float v[300000], w[3];\n#define BOTH {both}\nint main(void) {{\n#pragma omp target data map(v)\n{{ {code} }}\n}}"
        );
        let (report, said) = profile(&Folder::with(&[(name, &text)]), name);
        assert_eq!(kinds(&report), ["low-parallelism", "redundant-transfer", "redundant-transfer"], "{said}");
        assert_has(fixes(&report)[0], "leave out `num_teams");
        assert_has(fixes(&report)[1], "line 5 has copied it back already");
        assert_has(fixes(&report)[2], "leave out `always`");
    }
}

#[test]
fn a_row_sum_is_told_of_simd_reduction_and_a_recurrence_is_not() {
    let advice = |directive: &str, statement: &str| {
        let text = format!(
            "static float table[64][8192], results[64];
            int main(void) {{
              #pragma omp target teams distribute parallel for map(to: table) map(from: results)
              for (int row = 0; row < 64; row++) {{
                float sum = 0, most = 1;
                {directive}
                for (int k = 0; k < 8192; k++) {{ float x = table[row][k]; {statement} }}
                results[row] = sum / most;
              }}
            }}"
        );
        profile(&Folder::with(&[("a.c", &text)]), "a.c").0
    };
    let (sums, simd) =
        ("sum += x; if (x > most) most = x;", "#pragma omp simd reduction(+: sum) reduction(max: most)");
    let slow = advice("", sums);
    assert_eq!(kinds(&slow)[0], "low-parallelism");
    fixes(&slow).iter().for_each(|fix| assert_has(fix, simd));
    assert_eq!(kinds(&advice(simd, sums)), [""; 0]);
    let recurrence = advice("", "sum = sum / 2 + x;");
    assert_has(fixes(&recurrence)[0], "`sum` carries a value");
    assert!(fixes(&recurrence).iter().all(|fix| !fix.contains("reduction")));
}

#[test]
fn a_run_with_no_result_leaves_no_earlier_record() {
    let folder = Folder::with(&[
        ("crash.c", "#include <stdlib.h>\nint main(void) { abort(); }"),
        ("wrong.c", "#include \"kept\"\nint main(void) { return undeclared; }"),
        ("kept", "int kept;"),
    ]);
    for (words, status) in [("profile crash.c", 128 + 6), ("profile wrong.c", 1), ("check wrong.c", 1)] {
        folder.write("out.json", "{}");
        folder.ferry(&format!("{words} --json=out.json"), status);
        folder.expect("test -e out.json", 1);
    }
    folder.ferry("profile wrong.c --json=kept", 1);
    assert_eq!(folder.read("kept"), b"int kept;");
}

#[test]
fn the_status_is_the_programs() {
    let slow = sample("few_teams.c").replace("v[i] += i;", "v[i] += i;\n  return 3;");
    let folder = Folder::with(&[
        ("slow.c", &slow),
        ("host.c", "#include <stdio.h>\nint main(void) { puts(\"only this\"); }"),
        ("crash.c", "#include <stdlib.h>\nint main(void) { abort(); }"),
        ("fault.c", "int main(void) {\n  int *p = 0;\n#pragma omp target\n  *p = 1;\n}"),
    ]);
    assert_has(&folder.ferry("profile slow.c", 3).stderr, "[low-parallelism]");
    let host = folder.ferry("profile host.c", 0);
    assert_eq!(host.stdout, "only this\n");
    assert_has(&host.stderr, "completed no launch");
    assert_has(&folder.ferry("profile crash.c", 128 + 6).stderr, "there is no profile");
    assert_has(&folder.ferry("profile fault.c", 1).stderr, "fault.c:4");
    assert_has(&folder.ferry("profile slow.c --json=slow.c", 2).stderr, "slow.c");
}
