//! What build systems ask a compiler about itself.

use std::path::{Path, PathBuf};

use ferry_frontend::preprocess::{BUNDLED_DIRECTORY, OMP_H};

use super::invocation::Stage;
use super::run;
use crate::failure::Result;
use crate::linker::system_compiler;
use crate::output::{self, FileMode};
use crate::settings::Settings;

const VERSION: &str = concat!("ferry ", env!("CARGO_PKG_VERSION"));
const TARGET: &str = "x86_64-linux-gnu";
/// As `__GNUC__` and its kin say. Scripts choose a compiler's options by it.
const GCC_VERSION: &str = "12.2.0";

pub fn is_question(option: &str) -> bool {
    ["--version", "-dumpversion", "-dumpfullversion", "-dumpmachine"].contains(&option)
        || option.trim_start_matches('-').starts_with("print-")
}

pub fn answer(question: &str) -> Result<()> {
    let answer = match question {
        // Meson knows a compiler like GCC by the name of its publisher.
        "--version" => &format!(
            "{VERSION}\nIt stands in for GCC {GCC_VERSION}, the Free Software Foundation's C compiler."
        ),
        "-dumpversion" | "-dumpfullversion" => GCC_VERSION,
        "-dumpmachine" => TARGET,
        // Libraries and tools are those of the compiler that links.
        _ => return run(system_compiler().arg(question)),
    };
    output::print(&format!("{answer}\n"))
}

/// What `-v` says first. CMake reads the search path from these very lines, and so does clangd, which adds `-E`.
pub fn introduction(settings: &Settings, stage: Stage) -> String {
    let options = settings.preprocessor_options();
    let on_disk =
        |directory: PathBuf| match stage == Stage::Preprocess && directory == Path::new(BUNDLED_DIRECTORY) {
            true => headers_for_editors(),
            false => Some(directory),
        };
    let system = Vec::from_iter(options.system_search_path().into_iter().filter_map(on_disk));
    let list = |directories: &[PathBuf]| -> String {
        directories.iter().filter(|path| path.is_dir()).map(|path| format!(" {}\n", path.display())).collect()
    };
    format!(
        "{VERSION}\nTarget: {TARGET}\n#include \"...\" search starts here:\n{}#include <...> search starts here:\n\
         {}{}End of search list.\n",
        list(&options.quote_directories),
        list(&options.include_directories),
        list(&system),
    )
}

/// A folder that holds `omp.h`, since an editor cannot look inside ferry. It has the other bundled headers itself.
fn headers_for_editors() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let cache = named.or_else(|| Some(std::env::home_dir()?.join(".cache")))?;
    let folder = cache.join(concat!("ferry/", env!("CARGO_PKG_VERSION"), "/include"));
    std::fs::create_dir_all(&folder).ok()?;
    output::write_file(&folder.join("omp.h"), OMP_H.as_bytes(), FileMode::Text).ok().map(|()| folder)
}
