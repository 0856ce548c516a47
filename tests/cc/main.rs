//! ferry as a stand-in for `cc`.

mod build_systems;
mod debugging;
mod linking;
mod options;
mod preprocessing;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;

use support::{FERRY, Finished, command, scratch, toolkit};
use tempfile::TempDir;

/// Prints 42.
const KERNEL: &str = r#"#include <stdio.h>
int main(void) {
  int answer = 0;
#pragma omp target map(from: answer)
  answer = 42;
  printf("%d\n", answer);
}
"#;

/// A folder of the user's, and a shell in it that has `ferry` on its path.
struct Shell(TempDir);

impl Shell {
    fn with(files: &[(&str, &str)]) -> Self {
        let shell = Self(scratch());
        files.iter().for_each(|(name, text)| shell.write(name, text));
        shell
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    #[track_caller]
    fn expect(&self, script: &str, status: i32) -> Finished {
        let inherited = std::env::var_os("PATH").unwrap();
        let own = Path::new(FERRY).parent().unwrap().to_owned();
        let path = std::env::join_paths([own].into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        let mut sh = command("sh");
        sh.args(["-ec", script]).current_dir(self.0.path()).env("PATH", path).env_remove("MAKEFLAGS");
        sh.env("CUDA_HOME", toolkit()).env("FERRY_DEVICE", "sim").env("REPOSITORY", support::root());
        let finished = Finished::of(&mut sh);
        assert_eq!(finished.status, Some(status), "{script}\n{}{}", finished.stdout, finished.stderr);
        finished
    }

    /// The standard output of a script that must succeed.
    #[track_caller]
    fn run(&self, script: &str) -> String {
        self.expect(script, 0).stdout
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
