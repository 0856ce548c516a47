//! One file for each subcommand.

mod build;
mod check;
mod describe;
mod doctor;
mod explain;
mod report;
mod run;
mod samples;
mod test;

pub use build::build;
pub use check::{Check, check};
pub use describe::{completions, manual};
pub use doctor::doctor;
pub use explain::explain;
pub use report::{Report, report};
pub use run::run;
pub use samples::samples;
pub use test::{Test, test};
