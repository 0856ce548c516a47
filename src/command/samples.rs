//! `ferry samples`: writes out the course, for someone who has only the installed command.

use std::fs;
use std::path::Path;

use ferry_diagnostics::counted;

use crate::failure::{Failure, Result};
use crate::output;

macro_rules! embed {
    ($($folder:literal / $name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../", $folder, "/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embed![
    "docs" / "tutorial.md",
    "samples" / "01_first_target.c",
    "samples" / "02_map_types.c",
    "samples" / "03_data_regions.c",
    "samples" / "04_pointers.c",
    "samples" / "05_teams.c",
    "samples" / "06_private.c",
    "samples" / "07_stack.c",
    "samples" / "08_budget.c",
    "samples" / "09_modes.c",
    "samples" / "10_reductions.c",
    "samples" / "11_making_it_fast.c",
    "samples" / "12_following_the_profile.c",
    "samples" / "13_overlap.c",
    "samples" / "heat.c",
    "samples" / "saxpy.c",
    "samples" / "team_sums.c",
];

/// A file that exists is never written, as it may hold a student's work.
pub fn samples(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(Failure::cannot(format!("make the folder `{}`", folder.display())))?;
    let (mut report, mut written) = (String::new(), 0);
    for (name, text) in FILES {
        // The tutorial's comments are for its test.
        let text: String = text.split_inclusive('\n').filter(|line| !line.starts_with("<!--")).collect();
        let path = folder.join(name);
        if output::write_new_file(&path, text.as_bytes())? {
            written += 1;
        } else if !(path.is_file() && fs::read(&path).is_ok_and(|found| found == text.as_bytes())) {
            report +=
                &format!("kept your {}; to get the original, move it away and ask again\n", path.display());
        }
    }
    let files = counted(written, "file");
    output::print(&format!("{report}wrote {files}; start with {}\n", folder.join(FILES[0].0).display()))
}
