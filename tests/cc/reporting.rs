//! Programs and libraries that `--check` and `--profile` make report on themselves.

use serde_json::Value;

use crate::support::folder::{Folder, KERNEL, assert_has};

const RACE: &str = "int total(int *v, int n) {\n  int sum = 0;\n\
                    #pragma omp target teams distribute parallel for map(to: v[0:n]) map(sum)\n  \
                    for (int i = 0; i < n; i++) sum += v[i];\n  return sum;\n}\n";
const MAIN: &str = "#include <unistd.h>\nint total(int *v, int n);\nint main(int argc, char **argv) {\n  int v[64] = {0}, w[64] = {0};\n\
                    #pragma omp target map(to: v)\n  v[1] = 1;\n  int status = total(w, 64) + v[1];\n  \
                    if (argc == 2) _exit(0);\n  if (argc == 3) __builtin_trap();\n  return status;\n}\n";
const FINDINGS: [&str; 2] =
    ["race.c:4:31: error: thread", "main.c:7:31: error: the host reads an old `v[1]`"];

fn project() -> Folder {
    Folder::with(&[("main.c", MAIN), ("race.c", RACE), ("right.c", KERNEL), ("scratch/.keep", "")])
}

fn json(folder: &Folder, name: &str) -> Value {
    serde_json::from_slice(&folder.read(name)).unwrap()
}

#[track_caller]
fn assert_finds_both(folder: &Folder, script: &str, status: i32) {
    let said = folder.expect(&format!("TMPDIR=$PWD/scratch {script}"), status).stderr;
    FINDINGS.iter().for_each(|finding| assert_has(&said, finding));
    assert_eq!(folder.run("ls scratch"), "");
}

#[test]
fn a_makefile_that_gives_cflags_only_to_compilations_builds_a_checked_program() {
    let folder = project();
    folder.write("Makefile", "program: main.o race.o\n\t$(CC) $^ -o $@\n");
    folder.run("make CC=ferry CFLAGS=--check");
    assert_finds_both(&folder, "FERRY_DEVICE=gpu FERRY_JSON=own.json FERRY_SARIF=own.sarif ./program", 1);
    folder.expect("ferry check --json=whole.json main.c race.c", 1);
    let (own, whole) = (json(&folder, "own.json"), json(&folder, "whole.json"));
    assert_eq!((&own["verdict"], &own["program_status"]), (&whole["verdict"], &0.into()));
    assert_eq!(own["findings"][1], whole["findings"][1]);
    assert_eq!(json(&folder, "own.sarif")["runs"][0]["results"][0]["ruleId"], "data-race");

    folder.run("rm *.c *.o; strip program");
    assert_finds_both(&folder, "./program ends at_once", 132);
    assert_finds_both(&folder, "./program ends", 1);
}

#[test]
fn a_right_program_keeps_its_status_and_one_without_a_device_says_nothing() {
    let folder = Folder::with(&[("a.c", &KERNEL.replace("answer);\n}", "answer);\n  return 3;\n}"))]);
    let run = folder.expect("ferry --check a.c; ./a.out", 3);
    assert_eq!(
        (&*run.stdout, &*run.stderr),
        ("42\n", "ferry: this run shows no errors; the program's own status was 3\n")
    );
    assert_eq!(folder.expect("echo 'int main(void) {}' | ferry --check -; ./a.out", 0).stderr, "");
    assert_has(&folder.expect("ferry --check --profile a.c", 2).stderr, "cannot both be given");
}

#[test]
fn archives_and_other_linkers_take_the_mark_along() {
    let folder = project();
    folder.write(
        "kept.c",
        "#include <stdio.h>\n__attribute__((constructor)) void kept(void) { puts(\"kept\"); }",
    );
    folder.run("ferry --check -c race.c; cc -c kept.c; ar rc libparts.a race.o kept.o");
    folder.run("ferry main.c -Wl,--whole-archive -L. -lparts -Wl,--no-whole-archive -o whole");
    assert_finds_both(&folder, "./whole >printed", 1);
    assert_eq!(folder.read("printed"), b"kept\n");
    folder.run(
        "ferry -c main.c; mkdir bin; ln -s $(command -v ferry) bin/ld; g++ -B bin main.o libparts.a -o mixed",
    );
    assert_finds_both(&folder, "./mixed", 1);
}

#[test]
fn a_file_that_was_handed_over_is_named() {
    let folder = project();
    folder.write("nested.c", "int outer(void) { int inner(void) { return 1; } return inner(); }");
    let said = folder.expect("ferry --check -c nested.c right.c; ferry nested.o right.o; ./a.out", 0).stderr;
    assert_has(&said, "`nested.o`, which ferry handed over");
    assert_has(&said, "the check is incomplete");
}

#[test]
fn a_program_and_its_library_make_one_report_under_ctest() {
    let folder = project();
    folder.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.18)\nproject(p C)\nenable_testing()\nadd_library(race SHARED race.c)\n\
         add_executable(wrong main.c)\ntarget_link_libraries(wrong race)\nadd_executable(right right.c)\n\
         add_test(wrong wrong)\nadd_test(right right)\n",
    );
    folder.run("cmake -S . -B out -DCMAKE_C_COMPILER=ferry -DCMAKE_C_FLAGS=--check; cmake --build out");
    let printed =
        folder.expect("mkdir all; FERRY_JSON=$PWD/all ctest --test-dir out --output-on-failure", 8).stdout;
    for part in FINDINGS.into_iter().chain(["this run shows 2 errors", "1 tests failed out of 2"]) {
        assert_has(&printed, part);
    }
    assert_eq!(
        folder.run("grep -h verdict all/right.*.json all/wrong.*.json | tr -d ' ,'"),
        "\"verdict\":\"clean\"\n\"verdict\":\"errors\"\n"
    );
}

#[test]
fn a_mistake_that_spans_a_program_and_its_library_is_found() {
    let folder = project();
    folder.write("main.c", MAIN.replace("total(w", "total(v"));
    let said = folder
        .expect("ferry --check -shared race.c -o librace.so; ferry --check main.c ./librace.so; ./a.out", 1);
    assert_has(&said.stderr, "race.c:4:38: error: the device reads an old `v[1]`");
    assert_has(&said.stderr, "write `map(tofrom: v)` at line 5");
}

#[test]
fn a_library_that_python_loads_reports_when_python_ends() {
    let folder = project();
    folder.write(
        "use.py",
        "import ctypes\nprint(ctypes.CDLL('./librace.so').total((ctypes.c_int * 64)(), 64))\n",
    );
    let run = folder.expect("ferry --check -shared race.c -o librace.so; python3 use.py", 1);
    assert_eq!(run.stdout, "0\n");
    assert_has(&run.stderr, FINDINGS[0]);
    let said = folder.expect("LD_LIBRARY_PATH=. ferry check main.c -L. -lrace", 1).stderr;
    assert_has(&said, "librace.so` was linked with `--check`, but the run has begun without that");
}

#[test]
fn each_rank_is_named_and_has_a_file_of_its_own() {
    let folder = Folder::with(&[]);
    folder.run(r#"MPICH_CC=ferry mpicc.mpich --check "$REPOSITORY"/tests/cc/ranks.c -o ranks"#);
    let script = "export UCX_TLS=posix,self FERRY_JSON=out.json
                  mpiexec.mpich -launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1 -n 2 ./ranks";
    let said = folder.expect(script, 1).stderr;
    assert_has(&said, "ferry: rank 0: this run shows no errors");
    assert_has(&said, "error: rank 1: the host reads an old `own`");
    for (rank, verdict) in ["clean", "errors"].into_iter().enumerate() {
        let json = json(&folder, &format!("out.rank{rank}.json"));
        assert_eq!((&json["rank"], &json["verdict"]), (&rank.into(), &verdict.into()));
    }
}

#[test]
fn nans_are_looked_for_on_request() {
    let folder = Folder::with(&[]);
    let said = folder
        .expect(r#"ferry --check=nan -c "$REPOSITORY"/tests/check/first_infinity.c; ferry *.o; ./a.out"#, 1);
    assert_has(&said.stderr, "gets -inf from");
}

#[test]
fn a_profile_covers_a_library_and_leaves_the_status_alone() {
    let folder = project();
    folder.write(
        "race.c",
        "static float grid[256][256];\nint total(int *v, int n) {\n\
         #pragma omp target teams distribute parallel for map(alloc: grid)\n  \
         for (int i = 0; i < 256 * 256; i++) grid[i % 256][i / 256] = i;\n  return 5;\n}\n",
    );
    folder.run("ferry --profile -O3 -shared race.c -o librace.so; ferry --profile -O3 -c main.c; ferry main.o -L. -lrace");
    assert_has(
        &folder.expect("LD_LIBRARY_PATH=. FERRY_JSON=own.json ./a.out", 5).stderr,
        "Estimated for an H100",
    );
    folder.expect("ferry profile --json=whole.json race.c main.c", 5);
    let (own, whole) = (json(&folder, "own.json"), json(&folder, "whole.json"));
    assert_eq!(own["findings"][0]["kind"], "uncoalesced-access");
    assert_eq!(
        (&own["findings"], &own["estimated_seconds"]),
        (&whole["findings"], &whole["estimated_seconds"])
    );
}
