//! Writes results. A file appears whole or not at all, and never in the place of a source.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::failure::{Failure, Result};

#[derive(Clone, Copy)]
pub enum Mode {
    Text = 0o666,
    Executable = 0o777,
}

/// Refuses a destination that would destroy a source, or cannot be written, before any work is done.
pub fn check_destination(path: &Path, inputs: &[PathBuf]) -> Result<()> {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let problem =
        if identity(path).is_some_and(|this| inputs.iter().any(|input| identity(input) == Some(this))) {
            "it is one of the inputs"
        } else if resolved(path).extension().is_some_and(|extension| extension == "c" || extension == "h") {
            "that is the name of a C source"
        } else if path.is_dir() {
            "it is a directory"
        } else if !directory_of(path).is_dir() {
            "its directory does not exist"
        } else {
            return Ok(());
        };
    Err(Failure::Usage(format!("will not write to `{}`: {problem}", path.display())))
}

pub fn write_file(path: &Path, content: &[u8], mode: Mode) -> Result<()> {
    // Renaming over `/dev/null` or a pipe would replace it.
    let is_special = path.metadata().is_ok_and(|existing| !existing.is_file());
    let written = if is_special { fs::write(path, content) } else { replace(&resolved(path), content, mode) };
    written.map_err(Failure::cannot(format!("write `{}`", path.display())))
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn print(text: &(impl AsRef<[u8]> + ?Sized)) -> Result<()> {
    match io::stdout().lock().write_all(text.as_ref()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.map_err(Failure::cannot("write to standard output")),
    }
}

fn replace(path: &Path, content: &[u8], mode: Mode) -> io::Result<()> {
    let permissions = Permissions::from_mode(mode as u32);
    let mut file = tempfile::Builder::new()
        .prefix(".ferry-")
        .permissions(permissions)
        .tempfile_in(directory_of(path))?;
    file.write_all(content)?;
    // Closed first: Linux will not run a file that is open for writing.
    Ok(file.into_temp_path().persist(path)?)
}

/// Where a symbolic link leads.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
