//! The compiler's part of `ferry check`: probes for the checker, and warnings for what needs no run.

mod instrument;
mod variables;
mod warn;

pub use instrument::{SiteSource, SiteTable, drop_read_probes, instrument, mark_iterations};
pub use warn::certain_mistakes;
