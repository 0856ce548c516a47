//! Writes results. A file appears whole or not at all, and never in the place of a source.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use ferry_abi::stream::{is_stream, open_stream};
use ferry_diagnostics::Sources;
use tempfile::TempPath;

use crate::failure::{Failure, Result};
use crate::{input, process};

#[derive(Clone, Copy)]
pub enum FileMode {
    Text = 0o666,
    Executable = 0o777,
}

/// Refuses a destination that would destroy a source, or cannot be written, before any work is done.
pub fn check_destination(path: &Path, inputs: &[PathBuf]) -> Result<()> {
    check_is_no_input(path, inputs)?;
    if !is_stream(path) && input::is_source(&resolved(path)) {
        refuse(path, "that is the name of a source file")
    } else if path.is_dir() {
        refuse(path, "it is a directory")
    } else if !directory_of(path).is_dir() {
        refuse(path, "its directory does not exist")
    } else {
        Ok(())
    }
}

/// Refuses to write over a file that has been read, such as an included one with an unusual name.
pub fn check_is_no_source(path: &Path, sources: &Sources) -> Result<()> {
    check_is_no_input(path, sources.files().map(|file| &file.path))
}

fn check_is_no_input<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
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

pub fn write_file(path: &Path, content: &[u8], mode: FileMode) -> Result<()> {
    copy_to_file(path, content, mode)
}

pub fn copy_to_file(path: &Path, mut content: impl Read, mode: FileMode) -> Result<()> {
    let written = if is_stream(path) {
        open_stream(path).and_then(|mut stream| io::copy(&mut content, &mut stream).map(drop))
    } else {
        let path = resolved(path);
        process::uninterrupted(|| Ok(written_beside(&path, content, mode)?.persist(&path)?))
    };
    written.map_err(Failure::cannot(format!("write `{}`", path.display())))
}

/// Replaces what one of the user's files holds, and keeps its owner and permissions.
pub fn replace_content(path: &Path, content: &[u8]) -> Result<()> {
    let real = resolved(path);
    let replace = || {
        let (old, mut new) =
            (real.metadata()?, tempfile::Builder::new().prefix(".ferry-").tempfile_in(directory_of(&real))?);
        new.as_file_mut().write_all(content)?;
        std::os::unix::fs::fchown(&new, Some(old.uid()), Some(old.gid()))?;
        new.as_file().set_permissions(old.permissions())?;
        new.as_file().sync_all()?;
        io::Result::Ok(new.into_temp_path().persist(&real)?)
    };
    process::uninterrupted(replace).map_err(Failure::cannot(format!("write `{}`", path.display())))
}

/// For a log that several compilations share.
pub fn append(path: &Path, content: &[u8]) -> Result<()> {
    let log = if is_stream(path) {
        open_stream(path)
    } else {
        File::options().append(true).create(true).open(path)
    };
    log.and_then(|mut log| log.write_all(content))
        .map_err(Failure::cannot(format!("write `{}`", path.display())))
}

/// Removes the result of an earlier run, which could pass for that of a run that has none. A source is left alone.
pub fn discard(path: &Path, sources: &Sources) -> Result<()> {
    if is_stream(path) || !path.exists() || check_is_no_source(path, sources).is_err() {
        return Ok(());
    }
    fs::remove_file(resolved(path)).map_err(Failure::cannot(format!("remove the old `{}`", path.display())))
}

/// Writes nothing, and gives false, if anything has that name already.
pub fn write_new_file(path: &Path, content: &[u8]) -> Result<bool> {
    if path.symlink_metadata().is_ok() {
        return Ok(false);
    }
    let write = || io::Result::Ok(written_beside(path, content, FileMode::Text)?.persist_noclobber(path)?);
    process::uninterrupted(write)
        .map(|()| true)
        .map_err(Failure::cannot(format!("write `{}`", path.display())))
}

/// Reads and removes a file that a program has appended to. There is none if the program ended too early. `what`
/// names its contents.
///
/// If the disk was full, the program has left entries out. That is detected by trying to append a blank.
pub fn take_log(path: &Path, what: &str) -> Result<Vec<u8>> {
    let grown = File::options().append(true).create(true).open(path).and_then(|mut log| log.write_all(b" "));
    let content = grown.and_then(|()| fs::read(path));
    _ = fs::remove_file(path);
    content.map_err(Failure::cannot(format!("keep {what} (TMPDIR says where)")))
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn print(text: &(impl AsRef<[u8]> + ?Sized)) -> Result<()> {
    let _one_at_a_time = io::stdout().lock();
    // Rust's own stream would hide that the descriptor is not open for writing.
    match open_stream("/dev/stdout".as_ref()).and_then(|mut stdout| stdout.write_all(text.as_ref())) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.map_err(Failure::cannot("write to standard output")),
    }
}

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = keep_closed_stdout_unwritable;

/// Rust's start-up code would put a writable `/dev/null` in place of a closed standard output.
extern "C" fn keep_closed_stdout_unwritable() {
    // SAFETY: the path is a C string, and no descriptor is replaced that was open.
    unsafe {
        if libc::fcntl(libc::STDOUT_FILENO, libc::F_GETFD) == -1 {
            libc::dup2(libc::open(c"/dev/null".as_ptr(), libc::O_RDONLY), libc::STDOUT_FILENO);
        }
    }
}

/// It is closed, since Linux will not run a file that is open for writing. Its errors leave out its
/// name, which would mean nothing to the user.
fn written_beside(path: &Path, mut content: impl Read, mode: FileMode) -> io::Result<TempPath> {
    let create = |name: &Path| File::options().write(true).create_new(true).mode(mode as u32).open(name);
    let mut file = tempfile::Builder::new().prefix(".ferry-").make_in(directory_of(path), create)?;
    io::copy(&mut content, file.as_file_mut())?;
    Ok(file.into_temp_path())
}

/// Where a symbolic link leads.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
