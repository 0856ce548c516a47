//! One file for each subcommand.

mod build;
mod doctor;
mod explain;
mod run;
mod test;

pub use build::build;
pub use doctor::doctor;
pub use explain::explain;
pub use run::run;
pub use test::{Test, test};
