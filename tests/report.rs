//! `ferry report`. The tests of the page itself are in `page/tests`, and run in a browser.

use crate::support::folder::{Folder, assert_has};
use crate::support::{FERRY, command, root, succeed};
use serde_json::Value;

fn test_in_browser(name: &str) {
    assert!(root().join("page/node_modules").is_dir(), "run scripts/setup test");
    let tested = succeed(command("node").arg(format!("page/tests/{name}.test.js")).env("FERRY", FERRY));
    tested.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn the_page_works_in_a_browser() {
    test_in_browser("page");
}

#[test]
fn the_page_tells_the_truth() {
    test_in_browser("truth");
}

#[test]
fn the_page_can_be_used_by_address_finger_and_keyboard() {
    test_in_browser("using");
}

#[test]
fn the_page_agrees_with_what_generated_programs_print() {
    test_in_browser("generated");
}

#[test]
fn no_page_is_written_for_a_wrong_program_or_over_a_source() {
    let folder = Folder::with(&[("a.c", "int main(void) { return x; }")]);
    assert_has(&folder.ferry("report a.c", 1).stderr, "`x` is not declared");
    assert_has(&folder.ferry("report a.c -o a.c", 2).stderr, "one of the inputs");
    assert_eq!(folder.names(), ["a.c"]);
}

/// What the page is drawn from.
fn data(folder: &Folder) -> Value {
    let page = String::from_utf8(folder.read("report.html")).unwrap();
    let (_, json) = page.split_once(r#"<script id="data" type="application/json">"#).unwrap();
    serde_json::from_str(json.split_once("</script>").unwrap().0).unwrap()
}

fn column(list: &Value, field: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[test]
fn a_program_has_its_effects_once() {
    let folder = Folder::with(&[("a.c", include_str!("report/effects.c"))]);
    for words in ["report", "report --compare", "check", "run"] {
        let script = format!("rm -f log; echo 100 | ferry {words} a.c || true; cat log");
        assert_eq!(folder.run(&script), "from the device\n4950\nchild\n", "{words}");
    }
    let data = data(&folder);
    assert_eq!(column(&data["variants"], "message"), [""; 6]);
    assert_eq!(column(&data["findings"], "kind"), ["stale-read"]);
    assert_eq!(column(&data["loops"], "iterations"), [100]);
}

#[test]
fn the_other_builds_leave_nothing_on_the_device() {
    let folder = Folder::with(&[("a.c", include_str!("report/lasting_state.c"))]);
    assert_eq!(folder.run("ferry report --compare a.c"), "calls 192, list 6, pick 21\n");
    let data = data(&folder);
    assert_eq!(column(&data["variants"], "message"), [""; 6]);
    assert_eq!((data["findings"].to_string(), data["unwatched"].to_string()), ("[]".into(), "[]".into()));
}

#[test]
fn counts_are_those_of_separate_runs() {
    let folder = Folder::with(&[]);
    let program = "$REPOSITORY/samples/team_sums.c";
    let printed = folder.run(&format!("ferry report {program}"));
    let data = data(&folder);
    for (variant, flags) in data["variants"].as_array().unwrap().iter().zip(["", "--mode=generic"]) {
        assert_eq!(folder.run(&format!("ferry run --stats=out {flags} {program}")), printed);
        let stats: Value = serde_json::from_slice(&folder.read("out")).unwrap();
        for count in ["warp_instructions", "global_sectors", "barriers"] {
            assert_eq!(variant["kernels"][0]["costs"][count], stats["kernels"][0][count], "{flags} {count}");
        }
    }
}

#[test]
fn a_way_that_gives_other_results_says_where() {
    let program = "int main(void) {\n  unsigned long window;\n#pragma omp target map(from: window)\n  {\n    \
                   int tile[32];\n#pragma omp parallel for\n    for (int i = 0; i < 32; i++) tile[i] = i;\n    \
                   window = (unsigned long)tile >> 60;\n  }\n}\n";
    let folder = Folder::with(&[("a.c", program)]);
    folder.run("ferry report --compare a.c");
    let global = &data(&folder)["variants"][2];
    assert_eq!(global["flags"], "--placement=global");
    assert_eq!(global["message"], "Kernel `main_l3` leaves other bytes in `window`, mapped at a.c:3.");
}

#[test]
fn stale_bytes_are_the_same_with_and_without_the_checker() {
    let folder = Folder::with(&[("a.c", include_str!("report/staleness.c"))]);
    for words in ["report", "report --once"] {
        folder.run(&format!("ferry {words} a.c"));
        let steps = data(&folder)["steps"].as_array().unwrap().clone();
        let parts: Vec<_> = steps.iter().map(|step| step["mappings"][0]["parts"].clone()).collect();
        // Mapped; the kernel's entry, run and exit; the host's writes; the update; unmapped. Each word is stale
        // on the host (1), stale on the device (2), or unwritten there (4).
        assert_eq!(parts, ["4444", "4444", "1144", "1144", "1244", "1204", "1204"], "{words}");
    }
}
