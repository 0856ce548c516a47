//! The linker writes its map and its rule for make while the program has a temporary name. This corrects them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ferry_abi::stream::is_stream;

use super::dependencies::quoted;
use super::system_cc::replaced;
use crate::failure::Result;
use crate::output::{self, FileMode};

/// If `words` have the linker write a map, gives each temporary file in it the name that goes with it.
pub fn correct_map(words: &[OsString], names: &[(PathBuf, PathBuf)]) -> Result<()> {
    let Some((file, mut map)) = written(words, "Map") else { return Ok(()) };
    for (temporary, name) in names {
        map = replaced(&map, temporary.as_os_str().as_bytes(), name.as_os_str().as_bytes());
    }
    output::write_file(&file, &map, FileMode::Text)
}

/// If `words` have the linker write a rule, makes `destination` its target in place of `linked`, and takes out the
/// temporary files beside that.
pub fn correct_rule(words: &[OsString], linked: &Path, destination: &Path) -> Result<()> {
    let (Some((file, rule)), Some(directory)) = (written(words, "dependency-file"), linked.parent()) else {
        return Ok(());
    };
    let target = [linked.as_os_str().as_bytes(), b":"].concat();
    let Some(rest) = rule.strip_prefix(&target[..]) else { return Ok(()) };
    let is_temporary = |text: &[u8]| text.trim_ascii_start().starts_with(directory.as_os_str().as_bytes());
    let mut corrected = [&quoted(destination)[..], b":"].concat();
    for line in rest.split_inclusive(|&byte| byte == b'\n').filter(|line| !is_temporary(line)) {
        // Some linkers put all the files on one line.
        corrected
            .extend(line.split_inclusive(|&byte| byte == b' ').filter(|word| !is_temporary(word)).flatten());
    }
    output::write_file(&file, &corrected, FileMode::Text)
}

/// The file that the last such `option` names, among the words for a linker or for `cc`, and its content.
fn written(words: &[OsString], option: &str) -> Option<(PathBuf, Vec<u8>)> {
    let words = words.iter().map(|word| word.as_bytes()).filter(|word| *word != b"-Xlinker");
    let words = Vec::from_iter(words.flat_map(|word| match word.strip_prefix(b"-Wl,") {
        Some(list) => list.split(|&byte| byte == b',').collect(),
        None => vec![word],
    }));
    let name = words.iter().enumerate().rev().find_map(|(index, word)| {
        match word.strip_prefix(b"--").or(word.strip_prefix(b"-"))?.strip_prefix(option.as_bytes())? {
            [] => words.get(index + 1).copied(),
            rest => rest.strip_prefix(b"="),
        }
    });
    // A linker that was only asked a question has written none, and a stream cannot be read back.
    let file = Some(PathBuf::from(OsStr::from_bytes(name?))).filter(|it| it.is_file() && !is_stream(it))?;
    std::fs::read(&file).ok().map(|content| (file, content))
}
