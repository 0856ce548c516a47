//! Response files: `@FILE` stands for the words in `FILE`, quoted as for GCC.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use ferry_frontend::preprocess::read_source;

use crate::failure::{Failure, Result};

/// Past this many, the files must be naming each other.
const MOST_FILES: usize = 1000;

pub fn expand(mut pending: Vec<OsString>) -> Result<Vec<OsString>> {
    let (mut words, mut files) = (Vec::new(), 0);
    pending.reverse();
    while let Some(word) = pending.pop() {
        let Some(path) = word.as_bytes().strip_prefix(b"@").map(|name| Path::new(OsStr::from_bytes(name)))
        else {
            words.push(word);
            continue;
        };
        let refuse = |why| Failure::Usage(format!("the response file `{}` {why}", path.display()));
        files += 1;
        if files > MOST_FILES {
            return Err(refuse(format!("is one too many: the limit is {MOST_FILES}. Does it name itself?")));
        }
        let text = read_source(path).map_err(|error| refuse(format!("cannot be read: {error}")))?;
        if text.contains(&0) {
            return Err(refuse("holds a zero byte; save it as UTF-8".into()));
        }
        pending.extend(split(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text)).into_iter().rev());
    }
    Ok(words)
}

/// Unlike a shell's, a backslash works inside both kinds of quotes, and `#` starts no comment.
fn split(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().extend(bytes.next()),
            (b'"' | b'\'', None) => quote = Some(byte),
            (_, Some(open)) if byte == open => quote = None,
            (_, None) if byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}
