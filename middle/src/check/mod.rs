//! The compiler's part of `ferry check`: probes for the checker, and warnings for what needs no run.

mod instrument;
mod variables;
mod warn;

pub use instrument::{Place, Places, instrument, mark_iterations};
pub use warn::certain_mistakes;
