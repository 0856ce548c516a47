//! ferry's IR, its analyses and its passes. This crate knows neither LLVM nor CUDA.

pub mod ir;
mod lower;
mod verify;

pub use lower::lower;
pub use verify::{VerifyError, verify};
