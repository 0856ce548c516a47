//! Signals. A named pipe holds each command at a known point, so nothing depends on timing.

use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};

use libc::{SIGINT, SIGSEGV, SIGTERM};

use crate::support::FERRY;
use crate::support::folder::{Folder, KERNEL, assert_has};

/// It keeps the pipe open for as long as it lives.
const WAITING_PROGRAM: &str = r#"#include <fcntl.h>
#include <signal.h>
#include <unistd.h>
void leave(int signal) { _exit(7); }
int main(int count, char **words) {
  if (count > 1) signal(SIGINT, leave);
  open("pipe", O_WRONLY);
  sleep(300);
}
"#;

fn start(folder: &Folder, words: &str) -> Child {
    folder.run("mkdir -p tmp; [ -p pipe ] || mkfifo pipe");
    let path = format!("{}:{}", folder.path("bin").display(), std::env::var("PATH").unwrap());
    let mut ferry = Command::new(FERRY);
    ferry
        .args(words.split(' '))
        .current_dir(folder.path(""))
        .env("TMPDIR", folder.path("tmp"))
        .env("PATH", path);
    // SAFETY: `signal` is safe between `fork` and `exec`. A background job would inherit an ignored SIGINT.
    unsafe {
        ferry.pre_exec(|| {
            libc::signal(SIGINT, libc::SIG_DFL);
            Ok(())
        })
    };
    ferry.stderr(Stdio::piped()).spawn().unwrap()
}

fn finish(ferry: Child, signal: i32) -> (ExitStatus, String) {
    // SAFETY: it takes no pointer.
    unsafe { libc::kill(ferry.id() as i32, signal) };
    let output = ferry.wait_with_output().unwrap();
    (output.status, String::from_utf8_lossy(&output.stderr).into())
}

/// Signals ferry alone, once something that it started has opened the pipe.
fn interrupt(folder: &Folder, words: &str, signal: i32) -> (ExitStatus, String) {
    let ferry = start(folder, words);
    let mut pipe = fs::File::open(folder.path("pipe")).unwrap();
    let leftovers = || fs::read_dir(folder.path("tmp")).unwrap().flatten();
    let mut modes = leftovers().flat_map(|entry| entry.metadata()).map(|entry| entry.permissions().mode());
    assert!(modes.all(|mode| mode & 0o077 == 0), "other users can enter the temporary folder");
    let ended = finish(ferry, signal);
    let mut farewell = String::new();
    pipe.read_to_string(&mut farewell).unwrap();
    assert_eq!((leftovers().count(), &*farewell), (0, ""));
    ended
}

#[test]
fn an_interrupted_link_leaves_no_file_and_no_process() {
    let slow_cc = "#!/bin/sh\n(sleep 60; echo survived) >pipe & wait\n";
    let folder = Folder::with(&[("a.c", KERNEL), ("out", "old"), ("bin/cc", slow_cc)]);
    folder.run("chmod +x bin/cc");
    for (signal, name) in [(SIGINT, "SIGINT"), (SIGTERM, "SIGTERM")] {
        let (status, said) = interrupt(&folder, "build -O0 a.c -o out", signal);
        assert_eq!((status.signal(), said), (Some(signal), format!("ferry: error: interrupted by {name}\n")));
        assert_eq!(folder.read("out"), b"old");
    }
}

#[test]
fn an_interrupt_ends_the_program_unless_that_handles_it() {
    let folder = Folder::with(&[("a.c", WAITING_PROGRAM)]);
    for words in ["run a.c", "test --device=host a.c"] {
        let (status, said) = interrupt(&folder, words, SIGINT);
        assert_eq!(status.signal(), Some(SIGINT));
        assert_has(&said, "interrupted");
    }
    assert_eq!(interrupt(&folder, "run a.c -- handle", SIGINT).0.code(), Some(7));
}

#[test]
fn a_crash_is_called_a_bug_in_ferry() {
    let folder = Folder::with(&[]);
    let ferry = start(&folder, "-x c pipe");
    let _source = fs::File::create(folder.path("pipe")).unwrap();
    let (status, said) = finish(ferry, SIGSEGV);
    assert_eq!(status.code(), Some(70));
    ["internal error", "a bug in ferry", "please report it"].iter().for_each(|part| assert_has(&said, part));
}
