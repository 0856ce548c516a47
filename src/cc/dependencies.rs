//! The rules for make that `-M` and its kin ask for.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ferry_diagnostics::Sources;
use rustc_hash::FxHashSet;

use crate::failure::Result;
use crate::output::{self, FileMode};

#[derive(Default)]
pub struct Dependencies {
    /// `-MD`: the rule comes with the compilation, not in its place.
    pub are_side_effect: bool,
    pub omits_system_headers: bool,
    /// `-MP`: an empty rule for each header, so that make survives its removal.
    pub has_phony_targets: bool,
    pub file: Option<PathBuf>,
    targets: Vec<Vec<u8>>,
}

impl Dependencies {
    pub fn add_target(&mut self, name: &OsStr, needs_quoting: bool) {
        self.targets.push(if needs_quoting { quoted(name.as_ref()) } else { name.as_bytes().into() });
    }

    /// Writes the rule, if it is wanted as a side effect of making `output`.
    pub fn write_beside(&self, output: &Path, target: &Path, sources: &Sources) -> Result<()> {
        match self.file.clone().unwrap_or_else(|| output.with_extension("d")) {
            _ if !self.are_side_effect => Ok(()),
            file if file == *"-" => output::print(&self.rule(target, sources)),
            file => {
                output::check_is_no_source(&file, sources)?;
                output::write_file(&file, &self.rule(target, sources), FileMode::Text)
            }
        }
    }

    pub fn rule(&self, default_target: &Path, sources: &Sources) -> Vec<u8> {
        let mut seen = FxHashSet::default();
        let read = sources.files().filter(|file| !(file.is_system && self.omits_system_headers));
        // The text that ferry itself supplies has a name such as `<built-in>`, and no file.
        let on_disk =
            read.map(|file| &file.path).filter(|path| !path.as_os_str().as_bytes().starts_with(b"<"));
        let paths =
            on_disk.map(|path| path.strip_prefix(".").unwrap_or(path)).filter(|path| seen.insert(*path));
        let names: Vec<_> = paths.map(quoted).collect();

        let mut rule =
            if self.targets.is_empty() { quoted(default_target) } else { self.targets.join(&b' ') };
        rule.extend([b": ", &names.join(&b" \\\n "[..])[..], b"\n"].concat());
        for header in names.iter().skip(1).filter(|_| self.has_phony_targets) {
            rule.extend([header, &b":\n"[..]].concat());
        }
        rule
    }
}

/// The files after the target, in one rule from `cc`.
pub fn prerequisites(mut rule: &[u8]) -> Vec<PathBuf> {
    let mut words = vec![Vec::new()];
    loop {
        let (byte, rest) = match rule {
            [] => break,
            [b'\\', byte @ (b' ' | b'\t' | b'#' | b':'), rest @ ..] | [b'$', byte @ b'$', rest @ ..] => {
                (Some(*byte), rest)
            }
            [b'\\', b'\n', rest @ ..] | [b' ' | b'\n', rest @ ..] => (None, rest),
            [byte, rest @ ..] => (Some(*byte), rest),
        };
        match (byte, words.last_mut()) {
            (Some(byte), Some(word)) => word.push(byte),
            _ => words.push(Vec::new()),
        }
        rule = rest;
    }
    words.iter().filter(|word| !word.is_empty()).skip(1).map(|word| OsStr::from_bytes(word).into()).collect()
}

pub fn quoted(path: &Path) -> Vec<u8> {
    let mut text = Vec::new();
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b' ' | b'\t' | b'#' | b':' => text.push(b'\\'),
            b'$' => text.push(b'$'),
            _ => {}
        }
        text.push(byte);
    }
    text
}
