//! The ways in which a command can fail, and their exit statuses.

use std::fmt::Display;

use crate::render;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Its diagnostics have been shown.
    #[error("the program was rejected")]
    Rejected,
    #[error("{0}")]
    Usage(String),
    /// A tool or a file that ferry depends on let it down.
    #[error("{0}")]
    Environment(String),
    #[error("this is a bug in ferry, not in your program; please report it with the source\n{0}")]
    Bug(String),
}

impl Failure {
    /// For `map_err`: `doing` completes "cannot ...".
    pub fn cannot<E: Display>(doing: impl Display) -> impl FnOnce(E) -> Failure {
        move |cause| Failure::Environment(format!("cannot {doing}: {cause}"))
    }

    /// Tells the user, and gives the exit status.
    pub fn report(&self) -> u8 {
        let (kind, status) = match self {
            Failure::Rejected => return 1,
            Failure::Environment(_) => ("error", 1),
            Failure::Usage(_) => ("error", 2),
            // EX_SOFTWARE of sysexits.h.
            Failure::Bug(_) => ("internal error", 70),
        };
        render::message(kind, self);
        status
    }
}
