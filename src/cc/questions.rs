//! What build systems ask a compiler about itself.

use super::run;
use crate::failure::Result;
use crate::linker::system_compiler;
use crate::output;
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

/// What `-v` says first. CMake reads the search path from these very lines.
pub fn introduction(settings: &Settings) -> String {
    let options = settings.preprocessor_options();
    let list = |directories: &[std::path::PathBuf]| -> String {
        directories.iter().filter(|path| path.is_dir()).map(|path| format!(" {}\n", path.display())).collect()
    };
    format!(
        "{VERSION}\nTarget: {TARGET}\n#include \"...\" search starts here:\n{}#include <...> search starts here:\n\
         {}{}End of search list.\n",
        list(&options.quote_directories),
        list(&options.include_directories),
        list(&options.system_search_path()),
    )
}
