//! The embedder's hook.

use crate::buffers::{Buffers, params};
use crate::harness::{DATA_WORDS, Rig, each_thread, kernel};
use ferry_simulator::{Config, Device, Fault, FaultKind, HookCall, Space, TeamWatcher, Watcher, lanes_of};
use std::sync::{Arc, Mutex};

const DECLARATION: &str = ".extern .func note(.param .b32 a, .param .b64 b, .param .b64 c, .param .b64 d);";

fn note(tag: &str, address: &str) -> String {
    format!(
        "{{ .param .b32 a; .param .b64 b; .param .b64 c; .param .b64 d;
            st.param.b32 [a], {tag}; st.param.b64 [b], {address}; st.param.b64 [c], 4; st.param.b64 [d], 0;
            call.uni note, (a, b, c, d); }}"
    )
}

/// Keeps a line for each team's beginning and end, and what `describe` makes of each call.
#[derive(Clone)]
struct Diary {
    lines: Arc<Mutex<Vec<String>>>,
    describe: fn(&HookCall) -> String,
    forgiving: bool,
}

impl Watcher for Diary {
    fn for_teams(&self) -> Box<dyn TeamWatcher> {
        Box::new(self.clone())
    }
}

impl TeamWatcher for Diary {
    fn begin(&mut self, team: u64) {
        self.lines.lock().unwrap().push(format!("begin {team}"));
    }

    fn call(&mut self, call: &HookCall) {
        self.lines.lock().unwrap().push((self.describe)(call));
    }

    fn end(&mut self) {
        self.lines.lock().unwrap().push("end".into());
    }

    fn forgives(&mut self, _: u32, _: u64, _: &FaultKind) -> bool {
        self.forgiving
    }
}

impl Diary {
    fn new(describe: fn(&HookCall) -> String) -> Diary {
        Diary { lines: Arc::default(), describe, forgiving: false }
    }

    fn watch(&self, body: &str, teams: u32, threads: u32) -> Result<Vec<u32>, Fault> {
        let rig = rig(body);
        let count = (teams * threads) as usize;
        let buffers = [rig.device.room::<u32>(count), rig.device.upload(&[7u32; DATA_WORDS])];
        let kernel = rig.module.kernel("test").unwrap();
        rig.device.launch_watched(kernel, [teams, 1, 1], [threads, 1, 1], &params(kernel, &buffers), self)?;
        Ok(rig.device.download(buffers[0], count))
    }

    fn lines(&self) -> Vec<String> {
        self.lines.lock().unwrap().clone()
    }
}

fn config() -> Config {
    Config { hook: Some("note"), ..Config::default() }
}

fn rig(body: &str) -> Rig {
    Rig::with(config(), &kernel(DECLARATION, body))
}

#[test]
fn a_call_brings_the_lanes_that_agree_on_its_tag() {
    let diary = Diary::new(|call| {
        let values: Vec<_> = lanes_of(call.lanes).take(2).map(|lane| call.arguments[0][lane]).collect();
        format!("{} {:x} {} {values:?} {}", call.first_thread, call.lanes, call.tag, call.arguments[1][0])
    });
    let body = format!("and.b32 %r1, %thread, 1; cvt.u64.u32 %rd1, %thread; {}", note("%r1", "%rd1"));
    diary.watch(&body, 1, 36).unwrap();
    let calls = ["0 55555555 0 [0, 2] 4", "0 aaaaaaaa 1 [1, 3] 4", "32 5 0 [32, 34] 4", "32 a 1 [33, 35] 4"];
    assert_eq!(diary.lines(), [&["begin 0"], &calls[..], &["end"]].concat());
}

#[test]
fn an_argument_keeps_the_value_that_was_stored() {
    let diary = Diary::new(|call| call.arguments[0][0].to_string());
    let call = note("1", "%rd1").replace("call.uni", "mov.u64 %rd1, 6; call.uni");
    diary.watch(&format!("mov.u64 %rd1, 5; {call}"), 1, 1).unwrap();
    assert_eq!(diary.lines()[1], "5");
}

#[test]
fn every_team_begins_and_ends() {
    let diary = Diary::new(|call| format!("call {}", call.team));
    diary.watch(&note("1", "0"), 3, 1).unwrap();
    let mut lines = diary.lines();
    lines.sort();
    assert_eq!(lines, ["begin 0", "begin 1", "begin 2", "call 0", "call 1", "call 2", "end", "end", "end"]);
}

#[test]
fn a_watcher_can_look_at_each_kind_of_memory() {
    let diary = Diary::new(|call| {
        let (address, mut bytes) = (call.arguments[0][0], [0; 4]);
        match call.block(0, address) {
            Ok(_) if !call.read(0, address, &mut bytes) => "outside".into(),
            Ok(block) if block.space == Space::Local => format!("local {}", u32::from_le_bytes(bytes)),
            Ok(block) => format!("{} {} {}", block.space, block.size, u32::from_le_bytes(bytes)),
            Err(kind) => kind.to_string(),
        }
    });
    let body = ".shared .align 4 .b8 tile[12]; .local .align 4 .b8 own[8];
        st.shared.u32 [tile], 8; st.local.u32 [own], 9; cvta.shared.u64 %rd1, tile; cvta.local.u64 %rd2, own;
        add.u64 %rd3, %rd1, 9; add.u64 %rd4, %rd2, 0x400000;";
    let calls = ["%data", "%rd1", "%rd2", "%rd3", "%rd4", "64"].map(|address| note("1", address)).concat();
    diary.watch(&format!("{body}{calls}"), 1, 1).unwrap();
    let seen = [
        "global 4096 7",
        "shared 12 8",
        "local 9",
        "outside",
        "access to the stack of thread 1 of team 0",
        "access to an address that is not device memory",
    ];
    assert_eq!(diary.lines()[1..7], seen);
}

#[test]
fn a_forgiven_access_reads_zero_and_writes_nothing() {
    // The upper 16 lanes are past the end of `data`.
    let body = "mad.wide.u32 %rd1, %thread, 256, %data; st.global.u32 [%rd1], 5; atom.add.u32 %r1, [%rd1], 1;
        ld.global.u32 %r2, [%rd1]; mov.u64 %rd2, 64; ld.v2.u32 {%r3, %r4}, [%rd2];
        add.u32 %result, %r1, %r2; add.u32 %result, %result, %r4;";
    let strict = Diary::new(|_| String::new());
    assert!(matches!(strict.watch(body, 1, 32).unwrap_err().kind, FaultKind::OutOfBounds { .. }));
    let results = Diary { forgiving: true, ..strict }.watch(body, 1, 32).unwrap();
    assert_eq!(results, each_thread(32, |thread| if thread < 16 { 11 } else { 0 }));
}

#[test]
fn a_loop_that_spins_and_calls_is_a_deadlock() {
    let call = note("1", "%data");
    let body = format!("spin: {call} ld.volatile.u32 %r1, [%data]; setp.eq.u32 %p1, %r1, 7; @%p1 bra spin;");
    let fault = Diary::new(|_| String::new()).watch(&body, 2, 40).unwrap_err();
    assert!(matches!(fault.kind, FaultKind::Deadlock { .. }), "{fault}");
}

#[test]
fn with_no_watcher_a_call_does_nothing() {
    assert_eq!(rig(&format!("{} mov.u32 %result, 3;", note("1", "0"))).results(1, 1).unwrap().0, [3]);
}

#[test]
fn other_uses_of_the_hook_are_refused() {
    let refusal = |config, body: &str| {
        Device::new(config, |_| {}).load(&kernel(DECLARATION, body)).err().unwrap().message
    };
    assert!(refusal(Config::default(), &note("1", "0")).contains("`note` is external"));
    assert!(refusal(config(), "mov.u64 %rd1, note;").contains("`note` is external"));
    assert!(
        refusal(config(), &note("1", "0").replace("st.param.b64 [d], 0;", "")).contains("the hook takes")
    );
}
