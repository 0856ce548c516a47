//! The files that a command line names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ferry_frontend::preprocess::read_source;

use crate::failure::{Failure, Result};

/// Their endings, in lower case.
const OTHER_LANGUAGES: [(&str, &[&str]); 2] = [
    ("C++", &["cc", "cp", "cpp", "cxx", "c++", "cu", "hh", "hpp", "hxx"]),
    ("Fortran", &["f", "for", "ftn", "f77", "f90", "f95", "f03", "f08"]),
];

/// Refuses a file that can be no input of any kind.
pub fn check(file: &Path) -> Result<()> {
    let why = match (file.metadata(), other_language(file)) {
        (Err(error), _) => format!("cannot be read: {error}"),
        (Ok(metadata), _) if metadata.is_dir() => "is a directory".into(),
        (_, Some(language)) => format!("is named as {language}, and ferry compiles C"),
        (_, None) => return Ok(()),
    };
    Err(Failure::Usage(format!("`{}` {why}", file.display())))
}

/// Whether its name is that of a source or a header, in C or a language that shares folders with it.
pub fn is_source(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ["c", "h", "S"].iter().any(|it| ending == *it))
        || other_language(file).is_some()
}

fn other_language(file: &Path) -> Option<&'static str> {
    let ending = match file.extension()?.to_str()? {
        "C" => "cc".into(),
        other => other.to_lowercase(),
    };
    OTHER_LANGUAGES.iter().find(|(_, endings)| endings.contains(&&*ending)).map(|(language, _)| *language)
}

/// A file's text. It is read once, since it may be a pipe.
pub struct Source {
    /// The name to show.
    pub name: PathBuf,
    pub text: Arc<[u8]>,
}

/// `-` is standard input.
pub fn read(file: &Path) -> Result<Source> {
    let (name, path) = if file == "-" { ("<stdin>".as_ref(), "/dev/stdin".as_ref()) } else { (file, file) };
    let text = read_source(path).map_err(Failure::cannot(format!("read `{}`", name.display())))?;
    Ok(Source { name: name.into(), text })
}
