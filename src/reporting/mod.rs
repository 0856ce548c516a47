//! `--check` and `--profile` as options of `cc`'s: programs and libraries that report on themselves.
//!
//! The compilation only marks an object. The link compiles the stored units again, as `ferry check` would, and leaves
//! them in the result. When that has run, `run` compiles them a third time, to find what the runtime's numbers mean.

mod run;

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use ferry_abi::reporting::Mode;
use ferry_findings::Unwatched;
use ferry_stored::StoredUnit;
use serde::{Deserialize, Serialize};

pub use self::run::report_on_run;
use crate::checking::CheckedBuild;
use crate::compile::Compiler;
use crate::executable::Executable;
use crate::failure::{Failure, Result};
use crate::settings::Settings;
use crate::whole_program::WholeProgram;

/// What one link leaves for the report.
#[derive(Serialize, Deserialize)]
struct Description {
    /// It comes first, so that any release can read it.
    release: String,
    mode: Mode,
    /// The link's options for device code.
    flags: Vec<String>,
    /// That of its sites, if it has probes.
    fingerprint: u64,
    /// These are the fields of its [`WholeProgram`].
    adopted: Vec<StoredUnit>,
    others: Vec<StoredUnit>,
    unwatched: Vec<Unwatched>,
    watched_elsewhere: Vec<String>,
}

const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// The mode that serves all of these.
pub fn agreed(modes: impl IntoIterator<Item = Mode>) -> Result<Option<Mode>> {
    let modes = Vec::from_iter(modes);
    if modes.iter().any(|mode| mode.checks() != modes[0].checks()) {
        let why =
            "`--check` and `--profile` cannot both be given for one program; rebuild its objects with one";
        return Err(Failure::Usage(why.into()));
    }
    Ok(modes.into_iter().max())
}

/// What these objects, or those in these linked programs, were compiled with.
pub fn asked_for_by(files: &[impl AsRef<Path>]) -> Result<Option<Mode>> {
    let marks = files.iter().flat_map(|file| ferry_stored::reporting_marks(file.as_ref()));
    agreed(marks.filter_map(|mark| Mode::ALL.into_iter().find(|mode| *mode as u8 == mark)))
}

fn compiler(mut settings: Settings, mode: Mode) -> Compiler {
    (settings.reporting, settings.finds_nans) = (Some(mode), mode == Mode::CheckNans);
    Compiler::with(settings, Vec::new())
}

/// Links what `settings` name, which must all be objects and libraries.
pub fn link(settings: Settings, mode: Mode) -> Result<Executable> {
    let compiler = &mut compiler(settings, mode);
    let flags = compiler.settings.code.flags.clone();
    let whole = WholeProgram::parse(compiler)?;
    let (places, mut units) = match mode.checks() {
        true => CheckedBuild::instrument(compiler, &whole).map(|(build, units)| (build.places, units))?,
        false => (Default::default(), whole.split(compiler)?),
    };
    let WholeProgram { adopted, others, unwatched, watched_elsewhere, .. } = whole;
    let (release, fingerprint) = (RELEASE.into(), places.fingerprint());
    let description =
        Description { release, mode, flags, fingerprint, adopted, others, unwatched, watched_elsewhere };
    let description = postcard::to_allocvec(&description).expect("it is plain data");
    let ferry = std::env::current_exe().map_err(Failure::cannot("find ferry's own file"))?;
    ferry_middle::make_reporting(&mut units, mode, places.count(), ferry.as_os_str().as_bytes(), description);
    Executable::link(compiler, units)
}
