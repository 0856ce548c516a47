//! What `ferry check` and the checker in the runtime tell each other.
//!
//! The compiler puts [probes](Probe) around the program's own accesses and constructs. The checker
//! answers with [facts](Fact) about their sites, which the command puts into words.

mod fact;
mod probe;

pub use fact::*;
pub use probe::*;

/// Turns the checker on, and names the file to which it appends one [`Finding`] a line, as JSON.
pub const FINDINGS_VARIABLE: &str = "FERRY_FINDINGS";
