//! Writes results. A file appears whole or not at all, and never in the place of a source.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::failure::{Failure, Result};
use crate::process;

const SOURCE_ENDINGS: [&str; 10] = ["c", "h", "C", "cc", "cpp", "cxx", "hpp", "cu", "f90", "F90"];

#[derive(Clone, Copy)]
pub enum Mode {
    Text = 0o666,
    Executable = 0o777,
}

/// Refuses a destination that would destroy a source, or cannot be written, before any work is done.
pub fn check_destination(path: &Path, inputs: &[PathBuf]) -> Result<()> {
    check_is_no_input(path, inputs)?;
    if resolved(path).extension().is_some_and(|ending| SOURCE_ENDINGS.iter().any(|known| ending == *known)) {
        refuse(path, "that is the name of a source file")
    } else if path.is_dir() {
        refuse(path, "it is a directory")
    } else if !directory_of(path).is_dir() {
        refuse(path, "its directory does not exist")
    } else {
        Ok(())
    }
}

pub fn check_is_no_input<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let identity =
        |path: &Path| path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()));
    match identity(path) {
        Some(this) if inputs.into_iter().any(|input| identity(input) == Some(this)) => {
            refuse(path, "it is one of the inputs")
        }
        _ => Ok(()),
    }
}

fn refuse(path: &Path, problem: &str) -> Result<()> {
    Err(Failure::Usage(format!("will not write to `{}`: {problem}", path.display())))
}

pub fn write_file(path: &Path, content: &[u8], mode: Mode) -> Result<()> {
    // Renaming over `/dev/null` or a pipe would replace it.
    let is_special = path.metadata().is_ok_and(|existing| !existing.is_file());
    let written = if is_special {
        fs::write(path, content)
    } else {
        process::uninterrupted(|| replace(&resolved(path), content, mode))
    };
    written.map_err(Failure::cannot(format!("write `{}`", path.display())))
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn print(text: &(impl AsRef<[u8]> + ?Sized)) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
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
