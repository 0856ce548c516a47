//! ferry as a stand-in for `ld`, so that `g++` and `gfortran` can link objects that have kernels.
//!
//! Such a compiler runs the `ld` in the folder that `-B` names. CMake passes that option by itself: it reads the
//! libraries that C needs from the output of `ferry -v`, and adds them to each link that another language drives.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{response, run, save};
use crate::compile::Compiler;
use crate::executable::Executable;
use crate::failure::{Failure, Result};
use crate::linker::other_than_ferry;
use crate::reporting;
use crate::settings::Settings;

/// `-fuse-ld=` chooses among them.
const NAMES: [&str; 5] = ["ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold"];

/// With these, no program is made that could load the GPU's driver.
const WITHOUT_RUNTIME: [&str; 5] = ["-r", "-i", "--relocatable", "-static", "--version"];

/// The linker that ferry stands in for, if it was started by such a name.
pub fn called_as(program: &OsStr) -> Option<&'static str> {
    NAMES.into_iter().find(|name| Path::new(program).file_name() == Some(name.as_ref()))
}

pub fn stand_in(name: &str, words: Vec<OsString>) -> Result<()> {
    let linker = other_than_ferry(name);
    let linker =
        linker.ok_or_else(|| Failure::Environment(format!("the system's `{name}` is not on the PATH")))?;
    let mut expanded = response::expand(words.clone())?;
    let has = |options: &[&str]| expanded.iter().any(|word| options.iter().any(|option| word == option));
    let (is_shared, is_plain) = (has(&["-shared"]), has(&WITHOUT_RUNTIME));
    if is_plain {
        return run(Command::new(linker).args(words));
    }
    let mut destination = PathBuf::from("a.out");
    while let Some(option) =
        expanded.iter().position(|word| word == "-o").filter(|at| at + 1 < expanded.len())
    {
        destination = expanded.remove(option + 1).into();
        expanded.remove(option);
    }
    let mut compiler = Compiler::with(Settings::default(), Vec::new());
    let link = &mut compiler.settings.link;
    (link.linker, link.words, link.is_shared, link.searches) = (Some(linker), expanded, is_shared, true);
    let mut executable = match Executable::without_runtime(&compiler)? {
        Some(executable) => return save(&executable, &compiler, &destination),
        None => Executable::link(&mut compiler, Vec::new())?,
    };
    if let Some(mode) = reporting::asked_for_by(&[executable.path()])? {
        executable = reporting::link(compiler.settings.clone(), mode)?;
    }
    save(&executable, &compiler, &destination)
}

/// If CMake is asking how ferry links, makes the folder for `-B` among CMake's own files, and adds the option to
/// what `cc -v` has said. CMake takes a word that starts with `-l` for a library, and passes a library that starts
/// with `-` on as it is.
pub fn announce_to_cmake(said: &str) -> Option<String> {
    let (here, ferry) = (std::env::current_dir().ok()?, std::env::current_exe().ok()?);
    let is_probe =
        here.ends_with("CMakeFiles/CMakeTmp") || here.parent()?.ends_with("CMakeFiles/CMakeScratch");
    let folder = here.ancestors().find(|it| is_probe && it.ends_with("CMakeFiles"))?.join("ferry");
    // CMake copies the name into its scripts and rules without escaping it.
    let name = folder.to_str().filter(|name| !name.contains(['"', '\'', '\\', '$', ';', '#', '\n']))?;
    let link = said.lines().find(|line| line.starts_with(' ') && line.contains(" --trace"))?;
    std::fs::create_dir_all(&folder).ok()?;
    for path in NAMES.map(|name| folder.join(name)) {
        _ = std::fs::remove_file(&path);
        std::os::unix::fs::symlink(&ferry, path).ok()?;
    }
    Some(said.replacen(link, &format!("{link} \"-l-B'{name}/'\""), 1))
}
