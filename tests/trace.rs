//! `--trace` and `--trace-json`, on compiled programs.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Command;

use crate::support::{Finished, command, ferry, install_stand_in_driver, read, scratch, succeed};
use serde_json::Value;
use tempfile::TempDir;

/// A program of `tests/trace`, built.
struct Program(TempDir);

impl Program {
    fn build(name: &str, flags: &[&str]) -> Self {
        let program = Self(scratch());
        let mut ferry = ferry();
        ferry.current_dir(crate::support::root().join("tests/trace")).args(["build", name]).args(flags);
        succeed(ferry.arg("-o").arg(program.path("program"))).unwrap();
        install_stand_in_driver(program.0.path()).unwrap();
        program
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Both of its streams go to standard output, as on a terminal.
    fn command(&self, device: &str, argument: &str) -> Command {
        let mut shell = command("sh");
        shell.args(["-c", "exec \"$0\" \"$1\" 2>&1"]).arg(self.path("program")).arg(argument);
        shell.env("FERRY_DEVICE", device).env("LD_LIBRARY_PATH", self.0.path());
        shell.env("FERRY_TRACE", "1").env("FERRY_TRACE_JSON", self.path("trace.json"));
        shell
    }

    fn trace(&self, device: &str, argument: &str) -> String {
        Finished::of(&mut self.command(device, argument)).stdout
    }

    fn events(&self) -> Vec<Value> {
        let json: Value = serde_json::from_str(&read(&self.path("trace.json")).unwrap()).unwrap();
        json["traceEvents"].as_array().unwrap().clone()
    }
}

/// All but the lines that give times.
fn timeless(trace: &str) -> String {
    let has_time = |line: &&str| line.ends_with(" s") || line.contains(" s in kernels");
    trace.lines().filter(|line| !has_time(line)).flat_map(|line| [line, "\n"]).collect()
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in its place in:\n{text}")).1
    });
}

#[test]
fn each_item_has_its_cause_on_both_devices() {
    let program = Program::build("causes.c", &[]);
    let (simulated, on_gpu) = (program.trace("sim", ""), program.trace("gpu", ""));
    insta::assert_snapshot!("causes", timeless(&simulated));
    assert!(simulated.ends_with("(the simulator's times, not a GPU's)\n"), "{simulated}");

    let entries = |trace: &str| {
        timeless(trace)
            .lines()
            .filter(|line| !line.contains("kernels run") && !line.contains("total: kernel"))
            .collect::<String>()
    };
    assert_eq!(entries(&on_gpu), entries(&simulated));
    assert_in_order(&on_gpu, &["kernels run on the GPU", "total: kernel main_l", " s in copies\n"]);
    assert!(!on_gpu.contains("simulator"), "{on_gpu}");
    assert_in_order(&program.trace("host", ""), &["target, run on the host", "target regions on the host"]);
}

#[test]
fn deep_and_scattered_items_are_told_as_they_are_written() {
    insta::assert_snapshot!("deep", timeless(&Program::build("deep.c", &[]).trace("sim", "")));
}

#[test]
fn each_launch_says_who_chose_its_shape() {
    let launches = |flags| {
        let trace = Program::build("shapes.c", flags).trace("sim", "");
        trace
            .lines()
            .filter(|line| line.contains(" launch "))
            .flat_map(|line| [line, "\n"])
            .collect::<String>()
    };
    insta::assert_snapshot!("shapes", launches(&[]) + "\n" + &launches(&["--teams=3", "--threads=40"]));
}

#[test]
fn loops_fold_and_keep_their_place_in_the_output() {
    let program = Program::build("loops.c", &[]);
    insta::assert_snapshot!("nested", timeless(&program.trace("sim", "nested")));
    insta::assert_snapshot!("growing", timeless(&program.trace("sim", "growing")));
    let threads = program.trace("gpu", "threads");
    assert!(threads.lines().count() < 40, "{threads}");
    assert_in_order(&threads, &["repeated: ", "200 launches"]);
}

#[test]
fn an_early_end_loses_nothing() {
    let program = Program::build("loops.c", &[]);
    let loop_then =
        |ending: &'static [&'static str]| [&["[1] loops.c", "repeated: [1] × 99\n"], ending].concat();
    for (how, signal) in [("exit", None), ("abort", Some(libc::SIGABRT)), ("crash", Some(libc::SIGSEGV))] {
        let output = program.command("sim", how).output().unwrap();
        assert_eq!(output.status.signal(), signal, "{how}");
        assert_in_order(
            &String::from_utf8_lossy(&output.stdout),
            &loop_then(&["in 100 copies", "not a GPU's"]),
        );
        assert_eq!(program.events().iter().filter(|event| event["cat"] == "kernel").count(), 100);
    }
    for device in ["sim", "gpu"] {
        let ending = &["[2] loops.c", "points to nothing mapped", "launch", "error: ", "total: "];
        assert_in_order(&program.trace(device, "fault"), &loop_then(ending));
        assert_spans_nest(&program.events());
    }
    assert_in_order(&program.trace("sim", "_exit"), &["[1] loops.c", "unmap v"]);
    assert_spans_nest(&program.events());
}

#[track_caller]
fn assert_spans_nest(events: &[Value]) {
    let mut depth = 0u32;
    for event in events {
        assert!(event["ph"] == "M" || event["ts"].is_number() && event["tid"].is_number(), "{event}");
        depth = (depth + u32::from(event["ph"] == "B")).checked_sub((event["ph"] == "E").into()).unwrap();
    }
    assert_eq!(depth, 0);
}

#[test]
fn the_timeline_agrees_with_the_statistics() {
    let program = Program::build("causes.c", &[]);
    for device in ["sim", "gpu"] {
        succeed(program.command(device, "").env("FERRY_STATS", program.path("stats.json"))).unwrap();
        let stats: Value = serde_json::from_str(&read(&program.path("stats.json")).unwrap()).unwrap();
        let events = program.events();
        assert_spans_nest(&events);
        for field in ["bytes_to_device", "bytes_from_device"] {
            assert_eq!(
                events.iter().filter_map(|event| event["args"][field].as_u64()).sum::<u64>(),
                stats[field]
            );
        }
        let kernels = events.iter().filter(|event| event["cat"] == "kernel").map(|event| &event["name"]);
        assert!(kernels.eq(stats["kernels"].as_array().unwrap().iter().map(|kernel| &kernel["name"])));
        assert_eq!(events.iter().rfind(|event| event["ph"] == "C").unwrap()["args"]["bytes"], 0);
        let title = events.iter().rfind(|event| event["ph"] == "M").unwrap()["args"]["name"].to_string();
        assert_eq!(title.contains("not a GPU's"), device == "sim");
    }
    let unwritable =
        Finished::of(program.command("sim", "").env("FERRY_TRACE_JSON", program.path("no/where")));
    assert_eq!(unwritable.status, Some(1));
    assert_in_order(&unwritable.stdout, &["total: ", "cannot write the trace to"]);
}

#[test]
fn run_takes_the_timeline_as_an_option() {
    let program = Program(scratch());
    let mut ferry = ferry();
    ferry.args(["run", "--device=sim", "samples/heat.c", "--trace-json"]).arg(program.path("trace.json"));
    assert_eq!(succeed(&mut ferry).unwrap().stderr, "");
    let through_pipe = ["run", "--device=sim", "--trace-json=/dev/stderr", "samples/heat.c"];
    let piped: Value =
        serde_json::from_str(&succeed(crate::support::ferry().args(through_pipe)).unwrap().stderr).unwrap();
    assert_eq!(piped["traceEvents"].as_array().unwrap().len(), program.events().len());
    assert!(program.events().iter().any(|event| event["name"] == "target data at samples/heat.c:20"));
}
