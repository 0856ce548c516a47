//! What a launch costs. The simulator makes the [`counts`], and a [`Demand`] turns them into an [`Estimate`] for a [`Gpu`].
//!
//! It knows nothing of C, OpenMP or PTX text. `docs/performance.md` gives the model and its sources.

pub mod counts;
mod estimate;
mod gpu;
pub mod overlap;
pub mod run;
pub mod staging;

pub use estimate::{Demand, Estimate, HostMemory, Limit};
pub use gpu::{Gpu, H100, InstructionCost, Occupancy, Resources, Unit};
