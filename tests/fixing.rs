//! `ferry check --fix` and `--sarif`.

use serde_json::{Value, json};

use crate::support::folder::{Folder, assert_has};

/// It has a race on `sum`, and does not fetch `out`.
const WRONG: &str = "int main(void) {\n  int sum = 0, out[1] = {0}; /* é */\n\
                     #pragma omp target teams distribute parallel for map(sum) // adds\n  \
                     for (int i = 0; i < 64; i++) sum += i;\n\
                     #pragma omp target map(to: out)\n  out[0] = 1;\n  return !out[0];\n}";

fn mended(text: &str) -> String {
    text.replace("map(sum)", "map(sum) reduction(+: sum)").replace("map(to:", "map(tofrom:")
}

#[test]
fn the_edits_are_made_and_shown() {
    let folder = Folder::with(&[("real/a.c", WRONG)]);
    let said = folder.expect("chmod 640 real/a.c; ln -s real/a.c a.c; ferry check --fix a.c", 1).stderr;
    assert_has(&said, "\n-#pragma omp target map(to: out)\n+#pragma omp target map(tofrom: out)\n");
    assert_has(&said, "these edits are for 2 of 2 errors");
    assert_eq!(folder.read("real/a.c"), mended(WRONG).as_bytes());
    assert_eq!(folder.run("test -L a.c; stat -c %a real/a.c; ls -A real"), "640\na.c\n");
    assert_has(&folder.expect("ferry check --fix a.c", 0).stderr, "nothing was changed");
}

#[test]
fn all_other_bytes_stay() {
    let saved = |text: &str| {
        let (before, after) = text.split_once('é').unwrap();
        [
            &b"\xef\xbb\xbf"[..],
            before.replace('\n', "\r\n").as_bytes(),
            b"\xe9",
            after.replace('\n', "\r\n").as_bytes(),
        ]
        .concat()
    };
    let folder = Folder::with(&[]);
    folder.write("a.c", saved(WRONG));
    folder.ferry("check --fix a.c", 1);
    assert_eq!(folder.read("a.c"), saved(&mended(WRONG)));
}

#[test]
fn a_header_that_two_files_include_is_edited_once() {
    let header = WRONG.replace("int main", "static int work");
    let folder = Folder::with(&[
        ("work.h", &header),
        ("a.c", "#include \"work.h\"\nint other(void);\nint main(void) { return work() + other(); }"),
        ("b/b.c", "#include \"../work.h\"\nint other(void) { return work(); }"),
    ]);
    folder.expect("ferry -w -c b/b.c; ferry check --fix a.c b.o", 1);
    assert_eq!(folder.read("work.h"), mended(&header).as_bytes());
}

#[test]
fn macros_comments_and_this_runs_lengths_are_left_alone() {
    let text = "#define INPUT map(to: a)\nint main(int argc, char **argv) {\n  int a[1] = {0}, b[1] = {0}, c[9] = {0};\n\
                #pragma omp target INPUT map(to: /* why */ b)\n  a[0] = b[0] = 1;\n\
                #pragma omp target map(c[0:2])\n  c[argc + 1] = 1;\n  return a[0] + b[0];\n}\n";
    let folder = Folder::with(&[("a.c", text)]);
    let said = folder.ferry("check --fix a.c", 1).stderr;
    assert_has(&said, "3 errors");
    assert_has(&said, "nothing was changed");
    assert_eq!(folder.read("a.c"), text.as_bytes());
}

#[test]
fn a_file_that_cannot_be_replaced_safely_is_named() {
    let edits_itself =
        format!("int system();\n{}", WRONG.replace("return", "system(\"echo // more >>a.c\");\n  return"));
    for (text, script, why, added) in [
        (&*edits_itself, "true", "is no longer the text that was checked", "// more\n"),
        (WRONG, "chmod 444 a.c", "is read-only", ""),
        (WRONG, "ln a.c twin", "has other hard links", ""),
    ] {
        let folder = Folder::with(&[("a.c", text)]);
        assert_has(&folder.expect(&format!("{script}; ferry check --fix a.c"), 1).stderr, why);
        assert_eq!(folder.read("a.c"), format!("{text}{added}").as_bytes());
    }
}

#[test]
fn sarif_has_places_in_characters_and_the_edits() {
    let folder = Folder::with(&[("my file.c", &WRONG.replace("  return", "  /* é */ return"))]);
    folder.expect("ferry check --sarif=out './my file.c'", 1);
    let sarif: Value = serde_json::from_slice(&folder.read("out")).unwrap();
    let (run, stale) = (&sarif["runs"][0], &sarif["runs"][0]["results"][1]);
    assert_eq!(
        (&sarif["version"], &run["tool"]["driver"]["rules"][1]["id"]),
        (&"2.1.0".into(), &stale["ruleId"])
    );
    assert_eq!((&stale["ruleId"], &stale["level"]), (&"stale-read".into(), &"error".into()));
    let region = json!({"startLine": 7, "startColumn": 19, "endLine": 7, "endColumn": 25});
    assert_eq!(
        stale["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "my%20file.c"}, "region": region})
    );
    let region = json!({"startLine": 5, "startColumn": 20, "endLine": 5, "endColumn": 32});
    assert_eq!(
        stale["fixes"][0]["artifactChanges"][0]["replacements"],
        json!([{"deletedRegion": region, "insertedContent": {"text": "map(tofrom: out)"}}])
    );
    folder.expect("echo '#error' >'my file.c'; ! ferry check --sarif=out 'my file.c'; test ! -e out", 0);
}

#[test]
fn edits_of_an_older_header_are_not_made_in_the_newer() {
    let work = |name: &str| {
        format!(
            "static int get_{name}(void) {{\n  int {name}[1] = {{0}};\n#pragma omp target map(to: {name})\n  \
             {name}[0] = 1;\n  return {name}[0];\n}}\n"
        )
    };
    let header = work("x") + &work("y");
    let folder = Folder::with(&[
        ("work.h", &header),
        ("a.c", "#include \"work.h\"\nint other(void);\nint main(void) { return other() + get_y(); }"),
        ("b.c", "#include \"work.h\"\nint other(void) { return get_x(); }"),
    ]);
    let script = "ferry -w -c b.c; sed -i '1i // newer' work.h; ferry check -w --fix a.c b.o";
    assert_has(&folder.expect(script, 1).stderr, "is no longer the text that was checked");
    assert_eq!(folder.read("work.h"), format!("// newer\n{header}").as_bytes());
}

#[test]
fn a_clause_that_is_spelt_anew_loses_nothing() {
    let text = "#define MORE\n#define WAY to\nstruct s { int *p; };\n\
                #pragma omp declare mapper(struct s m) map(to: m, m.p[0:1])\n\
                int main(void) {\n  int a[1] = {0}, b[1] = {0}, c[1] = {0}, d[1] = {0}, e[1] = {0};\n  \
                struct s own = {e};\n\
                #pragma omp target map(always, to:\\\n a, b)\n  a[0] = b[0] + 1;\n\
                #pragma omp target map(to: c MORE)\n  c[0] = 1;\n\
                #pragma omp target map(WAY: d)\n  d[0] = 1;\n\
                #pragma omp target map(own)\n  own.p[0] = 1;\n  return a[0] + c[0] + d[0] + e[0];\n}\n";
    let folder = Folder::with(&[("a.c", text)]);
    folder.ferry("check --fix a.c", 1);
    assert_eq!(folder.read("a.c"), text.replace("\\\n a, b)", " b) map(always, tofrom: a)").as_bytes());
}

#[test]
fn no_edit_copies_over_what_the_other_side_wrote() {
    let program = |rest: &str| {
        format!(
            "int main(void) {{\n  int v[4] = {{0}}, sum = 0;\n#pragma omp target data map(to: v)\n  {{\n\
             #pragma omp target\n  v[3] = 1;\n  for (int i = 0; i < 2; i++) v[i] = 5;\n{rest}\n  return sum;\n}}\n"
        )
    };
    for rest in [
        "#pragma omp target map(from: sum)\n  sum = v[0] + v[3]; }",
        "sum = v[0] + v[3]; }",
        "} sum = v[0] + v[3];",
    ] {
        let folder = Folder::with(&[("a.c", &program(rest))]);
        assert_has(&folder.ferry("check --fix a.c", 1).stderr, "both sides have written it");
        assert_eq!(folder.read("a.c"), program(rest).as_bytes());
    }
    // Once the device's results are back, the host has all the newer values.
    let fetched = program("#pragma omp target map(from: sum)\n  sum = v[0] + v[3] - 6; }")
        .replace("  for", "#pragma omp target update from(v)\n  for");
    let folder = Folder::with(&[("a.c", &fetched)]);
    folder.expect("! ferry check --fix a.c; ferry run a.c", 0);
}

#[test]
fn a_directive_is_not_joined_to_the_line_above() {
    let text = "int main(void) {\n  int v[1] = {1}, seen;\n#pragma omp target enter data map(to: v)\n\
                #pragma omp target\n  v[0] = 0;\n  seen = 1; \\\n  seen = v[0];\n  return seen;\n}\n";
    Folder::with(&[("a.c", text)]).expect("! ferry check --fix a.c; ferry run a.c", 0);
}
