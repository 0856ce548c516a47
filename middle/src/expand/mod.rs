//! Code that the host and the device expand constructs to alike.

pub mod combine;
pub mod complex;
pub mod emit;
pub mod half;
pub mod iterations;
mod scan;
