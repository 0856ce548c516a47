//! A user's folder, for the tests of the command.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::{Finished, ferry, root, scratch, shell};

/// Prints 42.
pub const KERNEL: &str = r#"#include <stdio.h>
int main(void) {
  int answer = 0;
#pragma omp target map(from: answer)
  answer = 42;
  printf("%d\n", answer);
}
"#;

/// A folder of the user's, and a shell in it that has `ferry` on its path.
pub struct Folder(TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(scratch());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, words: &str) -> Command {
        let mut ferry = ferry();
        ferry.current_dir(self.0.path()).args(words.split_whitespace());
        ferry
    }

    #[track_caller]
    pub fn ferry(&self, words: &str, status: i32) -> Finished {
        let finished = Finished::of(&mut self.command(words));
        assert_eq!(finished.status, Some(status), "ferry {words}\n{}", finished.stderr);
        finished
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn expect(&self, script: &str, status: i32) -> Finished {
        let mut sh = shell(&format!("set -e; {script}"), self.0.path());
        sh.env_remove("MAKEFLAGS").env("FERRY_DEVICE", "sim").env("REPOSITORY", root());
        let finished = Finished::of(&mut sh);
        assert_eq!(finished.status, Some(status), "{script}\n{}{}", finished.stdout, finished.stderr);
        finished
    }

    /// The standard output of a script that must succeed.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        self.expect(script, 0).stdout
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
