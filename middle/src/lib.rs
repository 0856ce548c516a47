//! ferry's IR, its analyses and its passes. This crate knows neither LLVM nor CUDA.

pub mod ir;
mod lower;

pub use lower::lower;
