//! One file for each subcommand.

mod build;
mod doctor;
mod explain;
mod run;

pub use build::build;
pub use doctor::doctor;
pub use explain::explain;
pub use run::run;
