//! One file for each subcommand.

mod build;
mod doctor;
mod run;

pub use build::build;
pub use doctor::doctor;
pub use run::run;
