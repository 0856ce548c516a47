//! OpenMP's directives and clauses: their names, their shapes, and which goes with which.
//!
//! Both are enums, and every `match` that gives them a meaning is exhaustive. A new name therefore does not
//! compile until each of those steps says what it means. What ferry lacks is only listed, to be refused by name.

mod clause;
mod context;
mod directive;
mod refused;

pub use clause::*;
pub use context::*;
pub use directive::*;
pub use refused::*;
