//! `ferry test`, on small suites in which things go wrong.

use std::collections::BTreeMap;
use std::fs;

use crate::support::{Finished, command, ferry, scratch};
use serde_json::Value;
use tempfile::TempDir;

const KERNEL: &str = "\n#pragma omp target map(tofrom: x)\nx = 1;\n";

struct Suite(TempDir);

impl Suite {
    /// A `.c` file's text is the body of its `main`, unless it has a function of its own.
    fn of(files: &[(&str, &str)]) -> Self {
        let suite = Suite(scratch());
        for (name, text) in files {
            let headers =
                ["stdio", "stdlib", "unistd", "omp"].map(|name| format!("#include <{name}.h>\n")).concat();
            let program = format!("{headers}int main(void) {{ int x = 0; {text}\n}}");
            let is_body = name.ends_with(".c") && !text.contains("(void) {");
            fs::write(suite.0.path().join(name), if is_body { &program } else { *text }).unwrap();
        }
        suite
    }

    fn run(&self, options: &[&str]) -> Finished {
        Finished::of(
            ferry()
                .current_dir(self.0.path())
                .args(["test", "--device=sim", "--json=out.json"])
                .args(options)
                .arg("."),
        )
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Each program's entry in the JSON, by its stem.
    fn results(&self) -> BTreeMap<String, Value> {
        let report: Value = serde_json::from_str(&self.read("out.json")).unwrap();
        let stem = |test: &Value| {
            test["name"].as_str().unwrap().trim_start_matches("./").trim_end_matches(".c").to_owned()
        };
        report["tests"].as_array().unwrap().iter().map(|test| (stem(test), test.clone())).collect()
    }

    /// Each program's name starts with the verdict that it must get.
    #[track_caller]
    fn gives_verdicts_as_named(&self, options: &[&str], count: usize) -> Finished {
        let finished = self.run(options);
        let results = self.results();
        assert_eq!(results.len(), count, "{}", finished.stdout);
        for (name, result) in results {
            assert!(name.starts_with(result["verdict"].as_str().unwrap()), "{result:#}");
        }
        finished
    }
}

#[test]
fn the_verdicts_are_told_apart() {
    let suite = Suite::of(&[
        ("passed-kernel.c", KERNEL),
        ("passed-plain.c", "// TODO: an ordinary comment\nreturn 3; // EXIT: 3"),
        ("wrong-result.c", "return 3;"),
        ("crashed.c", "abort();"),
        ("crashed-kernel.c", "int *p = 0;\n#pragma omp target\n*p = 1;"),
        ("not-built.c", "return y;"),
        ("unsupported.c", "\n_Decimal32 money;"),
        ("skipped-status.c", "return 101;"),
        ("skipped-device.c", "// DEVICES: gpu"),
        ("skipped-part.c", "int part(void) { return 1; }"),
    ]);
    let finished = suite.gives_verdicts_as_named(&["--skip-status=101"], 10);
    assert_eq!(finished.status, Some(1));
    let summary = "10 on sim: 2 passed (1 ran a kernel), 1 wrong result, 2 crashed, 1 not built, 1 unsupported, 3 skipped\n";
    assert!(finished.stdout.ends_with(summary), "{}", finished.stdout);
    assert_eq!(suite.run(&["--filter=passed"]).status, Some(0));
    assert_eq!(suite.run(&["--filter=nothing"]).status, Some(2));
}

#[test]
fn an_expectation_that_does_not_hold_fails() {
    let suite = Suite::of(&[
        ("passed-expected.c", r#"puts("a\nb");"#),
        ("passed-expected.c.expected", "\u{feff}a\r\nb\r\n"),
        ("wrong-result-expected.c", r#"puts("a");"#),
        ("wrong-result-expected.expected", "a\nb\n"),
        ("wrong-result-prints.c", "puts(\"a b\"); // PRINTS: a"),
        ("wrong-result-block.c", "puts(\"4\"); /* PRINTS: 3 */"),
        ("passed-block.c", "/* PRINTS: 3 */ puts(\"3\");"),
        ("wrong-result-block-line.c", "puts(\"4\");\n/* About it.\n * PRINTS: 3\n */"),
        ("passed-block-line.c", "/*\r\n\tEXIT: 2\r\n */ puts(\"/* EXIT: 3\"); return 2;"),
        ("wrong-result-stderr.c", "// STDERR: oops"),
        ("passed-error.c", "return y; // ERROR: `y`"),
        ("wrong-result-no-error.c", "return x; // ERROR: `x`"),
        ("wrong-result-error-line.c", "// ERROR: `y`\nreturn y;"),
        ("wrong-result-warning.c", "\n#warning hm"),
        ("wrong-result-fault.c", "int *p = 0;\n#pragma omp target\n*p = 1; // FAULT: deadlock"),
        ("wrong-result-ptx.c", &format!("{KERNEL}// NO-PTX: entry")),
        ("passed-with.c", "int part(void); return part(); // WITH: part.c"),
        ("part.c", "int part(void) { return 0; }"),
    ]);
    suite.gives_verdicts_as_named(&["--deny-warnings"], 15);
}

#[test]
fn a_foreign_suite_is_judged_by_options() {
    let says = |text: &str| format!("{KERNEL}{text};");
    let suite = Suite::of(&[
        (
            "passed-env-7.c",
            &says(r#"puts(atoi(getenv("N")) == SEVEN ? "fine" : ""); // ERROR: not for ferry"#),
        ),
        ("variables", "# comment\r\nenv-(\\d+) N=$1\r\n"),
        ("wrong-result-silent.c", &says("")),
        ("wrong-result-rejected.c", &says(r#"puts("fine"); fputs("on the host", stderr)"#)),
        ("wrong-result-no-kernel.c", r#"puts("fine");"#),
        ("wrong-result-differs.c", &says(r#"printf("fine\n%d\n", omp_get_num_devices())"#)),
    ]);
    let options = "--ignore-comments -DSEVEN=7 --env-file=variables --require=^fine$ --reject=host --require-kernel --compare-host";
    suite.gives_verdicts_as_named(&options.split(' ').collect::<Vec<_>>(), 5);
}

#[test]
fn the_time_limit_ends_the_whole_process_group() {
    let forks = r#"if (!fork()) { printf("%d\n", getpid()); fflush(stdout); } for (;;) pause();"#;
    let suite = Suite::of(&[("timed-out.c", forks)]);
    // The limit covers the build too, which a busy machine may not finish in a short one.
    let ran = ["--timeout=2", "--timeout=20"].into_iter().find_map(|limit| {
        suite.gives_verdicts_as_named(&[limit], 1);
        suite.results()["timed-out"]["stdout"].as_str()?.trim().parse::<u32>().ok()
    });
    // A process that is gone, or dead and not yet reaped, has no executable.
    assert!(fs::read_link(format!("/proc/{}/exe", ran.expect("the child printed its id"))).is_err());
}

#[test]
fn odd_text_stays_text_in_the_report_and_the_command() {
    let body = "printf(\"</failure>\\033&%s\", getenv(\"V\")); return 4; // ENV: 'V=a $(b)'";
    let suite = Suite::of(&[("it's <a>.c", body)]);
    assert!(!suite.run(&["--junit=out.xml"]).stdout.contains('\x1b'));
    let xml = suite.read("out.xml");
    assert!(
        xml.contains(r#"tests="1" failures="1""#) && xml.contains(r#"name="./it's &lt;a&gt;.c""#),
        "{xml}"
    );
    assert!(xml.contains("&lt;/failure&gt;\u{fffd}&amp;a $(b)"), "{xml}");

    let repeat = suite.results()["it's <a>"]["command"].as_str().unwrap().to_owned();
    let repeated = Finished::of(command("sh").current_dir(suite.0.path()).args(["-c", &repeat]));
    assert_eq!((repeated.status, &*repeated.stdout), (Some(4), "</failure>\x1b&a $(b)"));
}
