//! ferry's IR, its analyses and its passes. This crate knows neither LLVM nor CUDA.

pub mod check;
pub mod device;
mod expand;
mod host;
pub mod ir;
mod lower;
mod reporting;
mod resolve;
mod split;
#[cfg(test)]
mod testing;
mod verify;

pub use ferry_frontend::ast::INLINE_ASSEMBLY;
pub use host::watch_undefined;
pub use lower::{debug_info, lower, lower_for_checking};
pub use reporting::make_reporting;
pub use resolve::describe_attributes;
pub use split::{DeviceConstructs, Unit, split};
pub use verify::{VerifyError, verify};
