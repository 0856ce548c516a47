//! One file for each subcommand.

mod build;
mod check;
mod describe;
mod doctor;
mod explain;
mod profile;
mod report;
mod run;
mod samples;
mod test;

pub use build::{Build, build};
pub use check::{Check, check};
pub use describe::{completions, manual};
pub use doctor::doctor;
pub use explain::{Explain, explain};
pub use profile::{Profile, profile};
pub use report::{Report, report};
pub use run::{Run, exit_status, run};
pub use samples::samples;
pub use test::{Test, test};
